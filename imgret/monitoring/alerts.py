"""Putting the watches to the scenes that they have not yet seen."""

import logging
from functools import cache
from typing import Any

from imgret.archive.catalogue import Catalogue
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json, WatchRecord
from imgret.errors import ImgretError
from imgret.monitoring.change_alerts import alerts_of_change
from imgret.monitoring.match_alerts import Matcher, alerts_of_matches
from imgret.monitoring.thing_alerts import ThingMatcher
from imgret.monitoring.watches import Watch, with_whole_counter_examples

log = logging.getLogger(__name__)


def list_alerts(catalogue: Catalogue, watch: str | None) -> list[dict[str, Any]]:
    return [alert | {"undelivered": waiting} for alert, waiting in catalogue.alerts.of(watch)]


def raise_alerts(catalogue: Catalogue) -> tuple[int, list[str]]:
    """Returns how many were raised, and why any watch failed. Needs the writer's lock."""
    last_scene = catalogue.scenes.last_serial()
    records = [record for record in catalogue.watches.all() if record.last_scene < last_scene]
    whole = cache(lambda: Snapshot(catalogue))
    raised = 0
    failures = []
    for record in records:
        try:
            alerts = _alerts(whole(), with_whole_counter_examples(record, catalogue))
        except ImgretError as error:
            failures.append(f"The watch {record.name} could not test the new scenes: {error}")
            continue
        # One transaction, so that a crash neither loses nor repeats an alert.
        with catalogue.transaction():
            for alert in alerts:
                catalogue.alerts.add(alert, record.definition["notify"])
            catalogue.watches.note_tested(record.name, last_scene)
        log.info("The watch %s raised %d alerts", record.name, len(alerts))
        raised += len(alerts)
    return raised, failures


def _alerts(snapshot: Snapshot, record: WatchRecord) -> list[Json]:
    watch = Watch.of(record)
    scenes = [
        scene
        for scene in snapshot.scenes_after(record.last_scene)
        if scene.arrival > watch.since and not scene.damage
    ]
    if not scenes:
        return []
    if (watch.on or watch.min_area) and (cause := snapshot.settings.why_no_heat()):
        raise ImgretError(f"it cannot see heat in this archive: {cause}.")
    scenes.sort(key=lambda scene: scene.date or "")
    if watch.group == "match":
        return alerts_of_matches(snapshot, watch, scenes, ThingMatcher(snapshot, record))
    matcher = Matcher(snapshot, record) if watch.like else None
    if matcher and not watch.on:
        return alerts_of_matches(snapshot, watch, scenes, matcher)
    return alerts_of_change(snapshot, watch, scenes, matcher.matches if matcher else None)

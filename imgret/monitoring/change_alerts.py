"""Alerts on a place's onsets and surges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json
from imgret.io.files import fingerprint
from imgret.monitoring.alert_documents import make_alert
from imgret.monitoring.changes import Change, changes_in
from imgret.monitoring.history import history_of
from imgret.monitoring.sites import Site
from imgret.monitoring.watches import Watch
from imgret.search.events import Events
from imgret.search.filters import Filter
from imgret.search.grouping import ByEvent, passing_events

_GOING_ON = ("rising", "steady", "falling")


def alerts_of_change(snapshot: Snapshot, watch: Watch, scenes: Sequence[SceneRecord]) -> list[Json]:
    """One for each place and date of some new scenes that shows a change, in order of date."""
    events = Events(snapshot)
    serials = {scene.serial for scene in scenes}
    rows = np.concatenate([np.empty(0, int), *map(snapshot.rows_of, sorted(serials))])
    conditions = watch.filter()
    scope = replace(conditions, bbox=None).scope(snapshot)
    tests = conditions.on_figures(snapshot)
    as_lines = ByEvent(snapshot, Filter())
    alerts = []
    for site in _sites(snapshot, watch, events, rows):
        history = history_of(snapshot, site.within(scope), events)
        for change, kind in _news(snapshot, watch, site, list(changes_in(history, watch.min_area))):
            holders = [member.scene for event in change.now.events for member in event.members]
            is_older = any(scene.arrival <= watch.since for scene in holders)
            if is_older or serials.isdisjoint(scene.serial for scene in holders):
                continue
            lines = as_lines.lines_of(change.now.events)
            if lines := lines[passing_events(snapshot, lines, tests)]:
                alert = make_alert(
                    snapshot,
                    watch,
                    _id(watch, site, change),
                    lines[:1],
                    place=site.name,
                    change=kind,
                    change_words=change.words(),
                    times=change.times,
                    place_hot_area=change.now.hot_area,
                    last_clear=change.before and change.before.date,
                )
                alerts.append(alert)
    return sorted(alerts, key=lambda alert: alert["date"])


def _sites(snapshot: Snapshot, watch: Watch, events: Events, rows: np.ndarray) -> Iterator[Site]:
    """The watch's own, or else every place, that has heat in some new rows."""
    heat = list(events.in_tiles(rows))
    if not heat:
        return
    if watch.area:
        yield replace(Site.passing(snapshot, Filter(watch.filter().bbox)), name=watch.name)
        return
    places = snapshot.places
    names = watch.places
    if not names:
        middles = np.reshape([event.middle for event in heat], (-1, 2)).T
        names = sorted(set(filter(None, places.names(places.locate(*middles).index))))
    for name in names:
        site = Site.at(snapshot, places.named(name))
        if site.own(snapshot, heat):
            yield site


def _news(
    snapshot: Snapshot, watch: Watch, site: Site, changes: Sequence[Change]
) -> Iterator[tuple[Change, str]]:
    """The changes that the watch asks for and has not told, each with what it is called."""

    def is_told(change: Change) -> bool:
        return snapshot.catalogue.alerts.has(_id(watch, site, change))

    for index, change in enumerate(changes):
        kinds = {"onset": change.trend == "onset", "surge": change.is_surge}
        kind = next((kind for kind, holds in kinds.items() if holds and kind in watch.on), None)
        if not kind or is_told(change):
            continue
        # A scene that comes late may show the start of what a later one has been the first to tell.
        sequel = takewhile(lambda one: one.trend in _GOING_ON, changes[index + 1 :])
        if not any(map(is_told, sequel)):
            yield change, kind


def _id(watch: Watch, site: Site, change: Change) -> str:
    return fingerprint(watch.name, site.name, change.now.date)

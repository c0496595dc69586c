"""Alerts on a place's onsets and surges."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from imgret.archive.gazetteer import RADIUS_METRES
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json
from imgret.io.files import fingerprint
from imgret.monitoring.alert_documents import largest_of, make_alert, scene_alert_id
from imgret.monitoring.changes import SURGE, Change, changes_in
from imgret.monitoring.history import history_of
from imgret.monitoring.sites import Site
from imgret.monitoring.watches import Watch
from imgret.search.events import Events
from imgret.search.filters import Filter
from imgret.search.grouping import ByEvent, passing_events
from imgret.search.lines import Lines

_GOING_ON = ("rising", "steady", "falling")


def alerts_of_change(
    snapshot: Snapshot,
    watch: Watch,
    scenes: Sequence[SceneRecord],
    matches: Callable[[int], object] | None,
) -> list[Json]:
    """Those that some new scenes bring to light, in order of date.

    If the watch has examples, a scene must be one whose serial `matches`.
    """
    events = Events(snapshot)
    serials = {scene.serial for scene in scenes}
    rows = np.concatenate([np.empty(0, int), *map(snapshot.rows_of, sorted(serials))])
    conditions = watch.filter()
    scope = replace(conditions, bbox=None).scope(snapshot)
    tests = conditions.on_figures(snapshot)
    as_lines = ByEvent(snapshot, Filter())
    earlier = [alert for alert, _ in snapshot.catalogue.alerts.of(watch.name)]
    alerts = []
    for site in _sites(snapshot, watch, rows):
        history = history_of(snapshot, site.within(scope), events)
        changes = list(changes_in(history, watch.min_area))
        told = _told_areas(earlier, site)
        for index, kind in _news(watch, changes, told):
            change = changes[index]
            holders = [member.scene for event in change.now.events for member in event.members]
            if any(scene.arrival <= watch.since for scene in holders):
                continue
            # A late scene or a new place may reveal an old change. It is news while it goes on.
            is_going_on = all(later.now.hot_area for later in changes[index + 1 :])
            if not is_going_on and serials.isdisjoint(scene.serial for scene in holders):
                continue
            if matches and not any(map(matches, {scene.serial for scene in holders})):
                continue
            lines = as_lines.lines_of(change.now.events)
            if lines := lines[passing_events(snapshot, lines, tests)]:
                alerts.append(_alert(snapshot, watch, site, change, kind, lines[:1]))
    alerts.sort(key=lambda alert: alert["date"])
    undated = [one for one in scenes if not one.date and (not matches or matches(one.serial))]
    told_ids = {alert["id"] for alert in earlier}
    if undated := [one for one in undated if scene_alert_id(watch, one) not in told_ids]:
        alerts += _undated_heat(snapshot, watch, undated)
    return alerts


def _undated_heat(
    snapshot: Snapshot, watch: Watch, scenes: Sequence[SceneRecord]
) -> Iterator[Json]:
    """It has no place in a history, and so may be any change."""
    by_event = ByEvent(snapshot, watch.filter())
    for scene in scenes:
        rows = snapshot.rows_of(scene.serial)
        rows = rows[snapshot.tiles(rows)["hot_pixels"] > 0]
        if by_event.allowed is not None:
            rows = rows[by_event.allowed[rows]]
        if not watch.area:
            found = snapshot.places.locate(
                *(snapshot.column(axis)[rows] for axis in ("lon", "lat"))
            )
            names = snapshot.places.names(found.index)
            is_watched = np.array(
                [not watch.places or name in watch.places for name in names], bool
            )
            rows = rows[is_watched & (found.km * 1000 <= RADIUS_METRES)]
        if len(rows) and (lines := by_event.lines(rows, sys.maxsize)):
            largest = largest_of(lines)
            if largest.figures["hot_area"][0] >= watch.min_area:
                yield make_alert(snapshot, watch, scene_alert_id(watch, scene), largest)


def _sites(snapshot: Snapshot, watch: Watch, rows: np.ndarray) -> Iterator[Site]:
    """The watch's own, or else every place, that some new rows show."""
    if watch.area:
        sites = [replace(Site.passing(snapshot, Filter(watch.filter().bbox)), name=watch.name)]
    else:
        places = [snapshot.places.named(name) for name in watch.places] or snapshot.places.near(
            snapshot.column("lon")[rows], snapshot.column("lat")[rows]
        )
        sites = [Site.at(snapshot, place) for place in places]
    return (site for site in sites if np.isin(site.rows, rows).any())


def _told_areas(alerts: Sequence[Json], site: Site) -> dict[str, float]:
    """The largest that the watch has told of a site, for each date."""
    own = [alert for alert in alerts if alert.get("change") and alert["place"] == site.name]
    own.sort(key=lambda alert: alert["place_hot_area"])
    return {alert["date"]: alert["place_hot_area"] for alert in own}


def _news(
    watch: Watch, changes: Sequence[Change], told: Mapping[str, float]
) -> Iterator[tuple[int, str]]:
    """The index of each change that the watch asks for and has not told, and what it is called."""
    for index, change in enumerate(changes):
        is_onset = change.trend == "onset" and "onset" in watch.on
        is_surge = change.is_surge and "surge" in watch.on
        if not (is_onset or is_surge):
            continue
        # A scene that comes late may show the start of what a later one has been the first to tell.
        sequel = takewhile(lambda one: one.trend in _GOING_ON, changes[index + 1 :])
        known = max(told.get(one.now.date, 0) for one in (change, *sequel))
        if is_onset and not known:
            yield index, "onset"
        elif is_surge and (change.now.hot_area or 0) >= SURGE * known:
            yield index, "surge"


def _alert(
    snapshot: Snapshot, watch: Watch, site: Site, change: Change, kind: str, line: Lines
) -> Json:
    return make_alert(
        snapshot,
        watch,
        fingerprint(watch.name, site.name, change.now.date, change.now.hot_area),
        line,
        place=site.name,
        change=kind,
        change_words=change.words(),
        times=change.times,
        place_hot_area=change.now.hot_area,
        last_clear=change.before and change.before.date,
    )

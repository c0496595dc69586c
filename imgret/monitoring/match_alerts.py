"""Alerts on scenes that are like a watch's examples."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json, WatchRecord
from imgret.index.base import CHUNK
from imgret.monitoring.alert_documents import largest_of, make_alert, scene_alert_id
from imgret.monitoring.repeats import is_same_observation, is_shown_whole
from imgret.monitoring.sites import Site, watched_rows
from imgret.monitoring.thing_alerts import ThingMatcher
from imgret.monitoring.watches import Watch
from imgret.search.events import Event
from imgret.search.grouping import ByEvent
from imgret.search.lines import Lines
from imgret.search.rankers import ranker_for
from imgret.search.resolved import vectors_of


class Matcher:
    """One watch's examples, with the metric that it was made under."""

    def __init__(self, snapshot: Snapshot, record: WatchRecord) -> None:
        self._watch = watch = Watch.of(record)
        self._snapshot = snapshot
        self._metric = snapshot.load_metric(record.metric)
        examples = vectors_of(record.descriptors, record.tiles, self._metric, snapshot.settings)
        like, unlike = np.split(examples, [len(watch.like)])
        background = self._metric.background if watch.has_background else None
        self._ranker = ranker_for(like, unlike, background=background)
        self._events = ByEvent(snapshot, watch.filter())
        self._sites = [Site.at(snapshot, snapshot.places.named(name)) for name in watch.places]

    def matches(self, serial: int) -> dict[int, float]:
        """The distance of each of a scene's tiles that matches, by row, the nearest first."""
        snapshot = self._snapshot
        rows = watched_rows(snapshot.rows_of(serial), self._events.allowed, self._sites)
        if self._watch.needs_heat or self._watch.min_area:
            rows = rows[snapshot.tiles(rows)["hot_pixels"] > 0]
        if not len(rows):
            return {}
        distances = self._distances(rows)
        order = np.argsort(distances, kind="stable")
        order = order[distances[order] <= self._watch.threshold]
        return dict(zip(rows[order].tolist(), distances[order].tolist(), strict=True))

    def lines_in(self, serial: int) -> Lines | None:
        """The events of matching tiles that are large enough, and of the watch's own places."""
        if not (distances := self.matches(serial)):
            return None
        lines = self._events.lines(np.array(list(distances)), sys.maxsize)
        nearest = np.array([distances[row] for row in lines.rows.tolist()])
        lines = replace(lines, figures=lines.figures | {"distance": nearest})
        lines = lines[~(lines.figures["hot_area"] < self._watch.min_area)]
        if not self._sites:
            return lines
        events = list(filter(None, lines.events))
        own = {event for site in self._sites for event in site.own(self._snapshot, events)}
        return lines[np.array([not event or event in own for event in lines.events], bool)]

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        snapshot = self._snapshot
        distances = []
        for part in np.array_split(rows, len(rows) // CHUNK + 1):
            descriptors, tiles = snapshot.descriptors(part), snapshot.tiles(part)
            vectors = vectors_of(descriptors, tiles, self._metric, snapshot.settings)
            distances.append(self._ranker.distances(vectors, precise=True))
        return np.concatenate(distances)


def alerts_of_matches(
    snapshot: Snapshot, watch: Watch, scenes: Sequence[SceneRecord], matcher: Matcher | ThingMatcher
) -> list[Json]:
    """One for each matching scene, unless all that matches has been told already."""
    earlier = [alert for alert, _ in snapshot.catalogue.alerts.of(watch.name)]
    told_ids = {alert["id"] for alert in earlier}
    told_files = {(alert["source"], alert["date"]) for alert in earlier if alert["date"]}
    scenes_on = cache(lambda date: snapshot.scenes_on([date]) if date else [])
    reported: set[Event] = set()
    alerts = []

    def is_old(scene: SceneRecord) -> bool:
        is_told = scene_alert_id(watch, scene) in told_ids
        # A file that is saved again gets another key, and is still the same observation.
        is_saved_again = not scene.address and (scene.source, scene.date) in told_files
        return scene.arrival <= watch.since or is_saved_again or is_told

    for scene in scenes:
        if is_old(scene) or not (lines := matcher.lines_in(scene.serial)):
            continue
        old = list(filter(is_old, scenes_on(scene.date)))
        if any(is_same_observation(scene, other) for other in old):
            continue
        is_new = [
            not (event and (event in reported or is_shown_whole(event, old)))
            for event in lines.events
        ]
        if lines := lines[np.array(is_new, bool)]:
            shown = lines[:1] if watch.group == "match" else largest_of(lines)
            reported.update(filter(None, shown.events))
            alert_id = scene_alert_id(watch, scene)
            told_ids.add(alert_id)
            count = {"matches": len(lines)} if watch.group == "match" else {}
            alerts.append(make_alert(snapshot, watch, alert_id, shown, **count))
    return alerts

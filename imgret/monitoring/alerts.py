"""Putting the watches to the scenes that they have not yet seen."""

import logging
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json, WatchRecord
from imgret.index.base import CHUNK
from imgret.io.files import fingerprint, replacing
from imgret.monitoring.repeats import is_same_observation, is_shown_whole
from imgret.monitoring.watches import Watch, with_whole_counter_examples
from imgret.search.events import Event
from imgret.search.grouping import ByEvent
from imgret.search.hits import make_hits
from imgret.search.lines import Lines
from imgret.search.rankers import ranker_for
from imgret.search.resolved import vectors_of
from imgret.search.views import views_of

log = logging.getLogger(__name__)

PICTURE_SIDE = 256
# These belong to a place in a ranking, which an alert does not have.
_NOT_IN_ALERTS = ("rank", "heat_distance", "look_distance")


def picture_path(folder: Path, alert_id: str) -> Path:
    return Path(os.path.abspath(folder), "alerts", f"{alert_id}.png")


def list_alerts(catalogue: Catalogue, watch: str | None) -> list[dict[str, Any]]:
    return [alert | {"undelivered": waiting} for alert, waiting in catalogue.alerts.of(watch)]


def raise_alerts(catalogue: Catalogue) -> int:
    """Raise an alert for each untested scene that matches a watch. Needs the writer's lock."""
    records = catalogue.watches.all()
    if not records:
        return 0
    snapshot = _untested(catalogue, min(record.last_scene for record in records))
    raised = 0
    for record in records:
        if record.last_scene >= snapshot.last_scene:
            continue
        tester = _Tester(snapshot, with_whole_counter_examples(record, catalogue))
        alerts = tester.alerts()
        # One transaction, so that a crash neither loses nor repeats an alert.
        with catalogue.transaction():
            for alert in alerts:
                catalogue.alerts.add(alert, tester.watch.notify)
            catalogue.watches.note_tested(record.name, snapshot.last_scene)
        log.info("The watch %s raised %d alerts", record.name, len(alerts))
        raised += len(alerts)
    return raised


def _untested(catalogue: Catalogue, tested: int) -> Snapshot:
    """The segments with later scenes, and with others of their dates, which may share an event."""
    scenes = catalogue.scenes
    dates = {scene.date for scene in scenes.live_between(tested + 1, scenes.last_serial())}
    earlier = [scene.serial - 1 for scene in scenes.stored_on(filter(None, dates))]
    return Snapshot(catalogue, after=min([tested, *earlier]))


class _Tester:
    """One watch, with the metric that it was made under."""

    def __init__(self, snapshot: Snapshot, record: WatchRecord) -> None:
        self.watch = Watch(**record.definition)
        self._snapshot = snapshot
        self._tested = record.last_scene
        self._metric = snapshot.load_metric(record.metric)
        examples = vectors_of(record.descriptors, record.tiles, self._metric, snapshot.settings)
        like, unlike = np.split(examples, [len(self.watch.like)])
        self._ranker = ranker_for(like, unlike)
        self._events = ByEvent(snapshot, self.watch.filter())
        self._scenes_on = cache(lambda date: snapshot.scenes_on([date]) if date else [])

    def alerts(self) -> list[Json]:
        """One for each matching scene, unless all that matches is another alert's event."""
        snapshot = self._snapshot
        alerts: dict[str, Json] = {}
        reported: set[Event] = set()

        def has_alert(scene: SceneRecord) -> bool:
            alert_id = self._alert_id(scene)
            return alert_id in alerts or snapshot.catalogue.alerts.has(alert_id)

        for scene in snapshot.scenes_after(self._tested):
            if scene.arrival <= self._tested or scene.damage or has_alert(scene):
                continue
            distances = self._matches(scene.serial)
            if not distances:
                continue
            alerted = list(filter(has_alert, self._scenes_on(scene.date)))
            if any(is_same_observation(scene, other) for other in alerted):
                continue
            lines = self._events.lines(np.array(list(distances)), sys.maxsize)
            is_old = [
                bool(event and (event in reported or is_shown_whole(event, alerted)))
                for event in lines.events
            ]
            if lines := lines[~np.array(is_old, bool)]:
                largest = lines[np.argmax(lines.figures["hot_area"], keepdims=True)]
                reported.update(filter(None, largest.events))
                alert = self._alert(self._alert_id(scene), largest, distances[largest.tiles[0][0]])
                alerts[alert["id"]] = alert
        return list(alerts.values())

    def _alert_id(self, scene: SceneRecord) -> str:
        return fingerprint(self.watch.name, scene.key)

    def _matches(self, serial: int) -> dict[int, float]:
        """The distance of each of a scene's tiles that matches, by row, the nearest first."""
        snapshot = self._snapshot
        rows = snapshot.rows_of(serial)
        if self._events.allowed is not None:
            rows = rows[self._events.allowed[rows]]
        if self.watch.needs_heat:
            rows = rows[snapshot.tiles(rows)["hot_pixels"] > 0]
        if not len(rows):
            return {}
        distances = self._distances(rows)
        order = np.argsort(distances, kind="stable")
        order = order[distances[order] <= self.watch.threshold]
        return dict(zip(rows[order].tolist(), distances[order].tolist(), strict=True))

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        snapshot = self._snapshot
        distances = []
        for part in np.array_split(rows, len(rows) // CHUNK + 1):
            descriptors, tiles = snapshot.descriptors(part), snapshot.tiles(part)
            vectors = vectors_of(descriptors, tiles, self._metric, snapshot.settings)
            distances.append(self._ranker.distances(vectors, precise=True))
        return np.concatenate(distances)

    def _alert(self, alert_id: str, line: Lines, distance: float) -> Json:
        from imgret.pictures.rendering import png
        from imgret.pictures.tiles import pictures_of

        snapshot = self._snapshot
        (hit,) = make_hits(snapshot, line, None)
        (picture,) = pictures_of(snapshot, views_of(snapshot, line), size=PICTURE_SIDE)
        path = picture_path(snapshot.folder, alert_id)
        with replacing(path) as temporary:
            temporary.write_bytes(png(picture))
        return {
            "id": alert_id,
            "watch": self.watch.name,
            **{name: value for name, value in vars(hit).items() if name not in _NOT_IN_ALERTS},
            "distance": distance,
            "threshold": self.watch.threshold,
            "metric_version": self.watch.metric_version,
            "picture": str(path),
        }

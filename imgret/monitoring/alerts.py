"""Putting the watches to the scenes that they have not yet seen."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json, WatchRecord
from imgret.features.descriptors import decode
from imgret.index.base import CHUNK
from imgret.io.files import fingerprint, replacing
from imgret.metric.model import STEP
from imgret.monitoring.watches import Watch
from imgret.search.hits import make_hits
from imgret.search.rankers import ranker_for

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
    snapshot = Snapshot(catalogue, after=min(record.last_scene for record in records))
    raised = 0
    for record in records:
        if record.last_scene >= snapshot.last_scene:
            continue
        tester = _Tester(snapshot, record)
        alerts = tester.alerts()
        # One transaction, so that a crash neither loses nor repeats an alert.
        with catalogue.transaction():
            for alert in alerts:
                catalogue.alerts.add(alert, tester.watch.notify)
            catalogue.watches.note_tested(record.name, snapshot.last_scene)
        log.info("The watch %s raised %d alerts", record.name, len(alerts))
        raised += len(alerts)
    return raised


class _Tester:
    """One watch, with the metric that it was made under."""

    def __init__(self, snapshot: Snapshot, record: WatchRecord) -> None:
        self.watch = Watch(**record.definition)
        self._snapshot = snapshot
        self._tested = record.last_scene
        self._metric = snapshot.load_metric(record.metric)
        examples = self._vectors(record.descriptors, record.tiles)
        like, unlike = np.split(examples, [len(self.watch.like)])
        self._ranker = ranker_for(like, unlike)

    def alerts(self) -> list[Json]:
        snapshot = self._snapshot
        allowed = self.watch.filter().mask(snapshot)
        alerts = []
        for scene in snapshot.scenes_after(self._tested):
            rows = snapshot.rows_of(scene.serial)
            if allowed is not None:
                rows = rows[allowed[rows]]
            alert_id = fingerprint(self.watch.name, scene.key)
            if not len(rows) or snapshot.catalogue.alerts.has(alert_id):
                continue
            distances = self._distances(rows)
            if distances.min() <= self.watch.threshold:
                alerts.append(self._alert(alert_id, rows, distances))
        return alerts

    def _vectors(self, descriptors: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        values = decode(self._snapshot.settings.blocks, descriptors)
        vectors, _ = self._metric.vectors(values, tiles)
        return vectors * STEP

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        snapshot = self._snapshot
        distances = []
        for part in np.array_split(rows, len(rows) // CHUNK + 1):
            vectors = self._vectors(snapshot.descriptors(part), snapshot.tiles(part))
            distances.append(self._ranker.distances(vectors, precise=True))
        return np.concatenate(distances)

    def _alert(self, alert_id: str, rows: np.ndarray, distances: np.ndarray) -> Json:
        from imgret.pictures.rendering import png
        from imgret.pictures.tiles import tile_pictures

        best = rows[[distances.argmin()]]
        (hit,) = make_hits(self._snapshot, [best.tolist()], None)
        (picture,) = tile_pictures(self._snapshot, best, size=PICTURE_SIDE)
        path = picture_path(self._snapshot.folder, alert_id)
        with replacing(path) as temporary:
            temporary.write_bytes(png(picture))
        return {
            "id": alert_id,
            "watch": self.watch.name,
            **{name: value for name, value in vars(hit).items() if name not in _NOT_IN_ALERTS},
            "distance": float(distances.min()),
            "tiles": int((distances <= self.watch.threshold).sum()),
            "threshold": self.watch.threshold,
            "metric_version": self.watch.metric_version,
            "picture": str(path),
        }

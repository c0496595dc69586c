"""Saved queries that test each new scene once.

A watch keeps its examples' descriptors and the metric of the day it was made, so a refit cannot move its threshold.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.features.descriptors import decode, record_type
from imgret.heat.pixels import PRESENCE_WEIGHT
from imgret.io.files import fingerprint, replacing
from imgret.metric.model import HEAT, STEP, Metric
from imgret.monitoring.delivery import check_receiver
from imgret.search.examples import Resolved
from imgret.search.filters import Filter, parse_condition
from imgret.search.hits import make_hits
from imgret.search.nearest import CHUNK, Scan
from imgret.search.rankers import Ranker, ranker_for
from imgret.tiles.record import TILE

ALERTS = "alerts"
# With a hot example, the proposed threshold is this share of the way to the nearest possible cold tile.
HEAT_SHARE = 0.6
# With a cold one, it lets this share of the archive's tiles through.
LOOK_SHARE = 0.002


@dataclass(frozen=True)
class Watch:
    """`area` is well-known text in degrees; `notify` the receivers; `declared`, its entry in a config."""

    name: str
    threshold: float
    threshold_from: str
    like: Sequence[str]
    unlike: Sequence[str]
    area: str | None
    where: Sequence[str]
    notify: Sequence[str]
    metric_version: str | None
    declared: str = ""

    def filter(self) -> Filter:
        if self.area is None:
            return Filter(where=self.where)
        import shapely

        return Filter(shapely.from_wkt(self.area), where=self.where)


def propose_threshold(snapshot: Snapshot, probe: Ranker) -> tuple[float, str]:
    if np.linalg.norm(probe.like[:, HEAT], axis=1).min() > PRESENCE_WEIGHT / 2:
        cold = probe.like.copy()
        cold[:, HEAT] = 0
        threshold = HEAT_SHARE * float(probe.distances(cold).min())
        if len(probe.unlike) and threshold > 1:
            return 1.0, "halfway between the examples and the counter-examples"
        return threshold, "the gap between hot and cold tiles"
    distances = Scan.of(snapshot, probe, snapshot.live_rows()).distances
    nearest = np.sort(distances[distances > 0.02])
    if not len(nearest):
        raise InputError("The archive is too small to propose a threshold. Give one with --within.")
    return float(nearest[int(LOOK_SHARE * len(nearest))]), f"the nearest {LOOK_SHARE:.1%} of the archive"


def add_watch(snapshot: Snapshot, watch: Watch, examples: Sequence[Resolved], *, backlog: bool) -> Watch:
    """Save a watch, with its examples before its counter-examples. Needs the writer's lock."""
    if not re.fullmatch(r"\w[\w .-]{0,79}", watch.name):
        raise InputError(f"{watch.name!r} cannot name a watch. Use up to 80 letters, digits, spaces, dots and dashes.")
    tested = snapshot.catalogue.value("SELECT last_scene FROM watches WHERE name = ?", watch.name)
    if tested is None:
        tested = 0 if backlog else snapshot.last_scene
    elif not watch.declared:
        raise InputError(f"There is already a watch {watch.name!r}. Choose another name, or: imgret watch remove")
    watch = replace(watch, notify=[check_receiver(receiver) for receiver in watch.notify])
    watch.filter().mask(snapshot)  # a bad condition should fail now, not at night
    if late := [text for text in watch.where if parse_condition(text)[0] in snapshot.attributes]:
        raise InputError(f"A new scene has no attributes yet, so a watch cannot test {late[0]!r}. Give it a --bbox.")
    descriptors = [
        snapshot.descriptors(np.array([item.row])) if item.descriptor is None else item.descriptor for item in examples
    ]
    blobs = (b"".join(part.tobytes() for part in parts) for parts in (descriptors, [item.tile for item in examples]))
    snapshot.catalogue.insert("watches", (watch.name, json.dumps(asdict(watch)), snapshot.metric_file, *blobs, tested))
    return watch


def list_watches(catalogue: Catalogue) -> list[Watch]:
    return [Watch(**json.loads(text)) for (text,) in catalogue.rows("SELECT definition FROM watches ORDER BY name")]


def remove_watch(catalogue: Catalogue, name: str) -> None:
    if not catalogue.rows("DELETE FROM watches WHERE name = ? RETURNING name", name):
        raise InputError(f"There is no watch {name!r}. See them with: imgret watch list")


def list_alerts(catalogue: Catalogue, name: str | None = None) -> list[dict[str, Any]]:
    count = "SELECT COUNT(*) FROM outbox WHERE alert = id"
    query = f"SELECT json, ({count}) FROM alerts WHERE watch = COALESCE(?, watch) ORDER BY rowid"
    return [json.loads(text) | {"undelivered": waiting} for text, waiting in catalogue.rows(query, name)]


def raise_alerts(catalogue: Catalogue) -> int:
    """Raise an alert for each untested scene that matches a watch, and return how many. Needs the writer's lock.

    The alerts and the note of how far a watch has got are one transaction, so a crash neither loses nor repeats any.
    """
    snapshot, raised = Snapshot(catalogue, after=catalogue.value("SELECT MIN(last_scene) FROM watches") or 0), 0
    for definition, metric_file, descriptors, tiles, tested in catalogue.rows(
        "SELECT definition, metric, descriptors, measures, last_scene FROM watches WHERE last_scene < ?",
        snapshot.last_scene,
    ):
        watch, metric = Watch(**json.loads(definition)), snapshot.load_metric(metric_file)
        examples = _vectors(
            snapshot,
            metric,
            np.frombuffer(descriptors, record_type(snapshot.settings.blocks)),
            np.frombuffer(tiles, TILE),
        )
        probe, mask = ranker_for(examples[: len(watch.like)], examples[len(watch.like) :]), watch.filter().mask(snapshot)
        alerts = []
        for scene in snapshot.find_scenes("serial > ?", tested):
            rows = snapshot.rows_of(scene.serial)
            rows = rows if mask is None else rows[mask[rows]]
            alert_id = fingerprint(watch.name, scene.key)
            if len(rows) and not catalogue.value("SELECT 1 FROM alerts WHERE id = ?", alert_id):
                chunks = np.array_split(rows, len(rows) // CHUNK + 1)
                vectors = (
                    _vectors(snapshot, metric, snapshot.descriptors(part), snapshot.tiles(part)) for part in chunks
                )
                distances = np.concatenate([probe.distances(part, precise=True) for part in vectors])
                if distances.min() <= watch.threshold:
                    alerts.append(_alert(snapshot, watch, alert_id, rows, distances))
        with catalogue.transaction():
            for alert in alerts:
                catalogue.insert("alerts", (alert["id"], watch.name, json.dumps(alert)))
                for receiver in watch.notify:
                    catalogue.insert("outbox", (alert["id"], receiver))
            catalogue.rows("UPDATE watches SET last_scene = ? WHERE name = ?", snapshot.last_scene, watch.name)
        raised += len(alerts)
    return raised


def _vectors(snapshot: Snapshot, metric: Metric, descriptors: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    return metric.vectors(decode(snapshot.settings.blocks, descriptors), tiles)[0] * STEP


def _alert(snapshot: Snapshot, watch: Watch, alert_id: str, rows: np.ndarray, distances: np.ndarray) -> dict[str, Any]:
    from imgret.pictures.tiles import png, tile_pictures

    best = rows[[distances.argmin()]]
    hit = vars(make_hits(snapshot, [best.tolist()], None)[0])
    picture = Path(os.path.abspath(snapshot.folder), ALERTS, f"{alert_id}.png")
    with replacing(picture) as temporary:
        temporary.write_bytes(png(tile_pictures(snapshot, best, size=256)[0]))
    return {
        "id": alert_id,
        "watch": watch.name,
        **{name: value for name, value in hit.items() if name not in ("rank", "heat_distance", "look_distance")},
        "distance": float(distances.min()),
        "tiles": int((distances <= watch.threshold).sum()),
        "threshold": watch.threshold,
        "metric_version": watch.metric_version,
        "picture": str(picture),
    }

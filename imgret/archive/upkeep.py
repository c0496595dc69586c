"""When to refit the metric and merge segments, and how to mend a damaged archive."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.segment import SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.writer import Change
from imgret.features.descriptors import decode
from imgret.geo.sphere import on_sphere
from imgret.metric.model import Metric
from imgret.tiles.settings import Settings

MAX_SEGMENT = 1 << 20
# Up to this size a refit takes seconds, so it is done at every tenth of growth rather than at each doubling.
CHEAP_REFIT = 30_000
NOVEL_LIMIT = 0.02
DEAD_LIMIT = 0.25


def add_segment(change: Change, record: SegmentRecord, *, last: bool) -> None:
    """Give new tiles their vectors, refitting first if they change the archive enough.

    `last` says that no more tiles are coming in this run.
    """
    total, fitted = change.snapshot.tile_count + record.tiles, change.fitted_tiles
    if change.snapshot.tile_count and total < fitted * (1.1 if last and total <= CHEAP_REFIT else 2):
        vectors, novel = change.project(record, change.snapshot.metric)
        # A few tiles in a hundred are novel by chance.
        change.novel_tiles += max(0, novel - record.tiles // 20)
        if not last or change.novel_tiles < max(50, NOVEL_LIMIT * total):
            change.records.append(change.write_vectors(record, vectors))
            return
    change.records.append(record)
    refit(change)


def refit(change: Change) -> None:
    from imgret.metric.fit import SAMPLE, fit_metric

    snapshot = change.snapshot
    dead = list(snapshot.removed)
    total = sum(record.tiles for record in change.records)
    drawn = np.sort(
        np.random.default_rng(0).choice(
            total, min(total, SAMPLE * total // max(1, total - sum(snapshot.removed.values()))), replace=False
        )
    )
    tiles: list[np.ndarray] = []
    descriptors: list[np.ndarray] = []
    for record in change.records:
        segment, rows, drawn = (
            change.segment(record),
            drawn[drawn < record.tiles],
            drawn[drawn >= record.tiles] - record.tiles,
        )
        rows = rows[~np.isin(segment.tiles["scene"][rows], dead)]
        tiles.append(segment.tiles[rows])
        descriptors += segment.descriptors(rows)
    sample = np.concatenate(descriptors)
    order = _content_order(sample)
    values = decode(snapshot.settings.blocks, sample[order])
    fitted = fit_metric(values, snapshot.settings.blocks, places(np.concatenate(tiles)[order], snapshot.settings))
    reproject(change, change.set_metric(fitted, total - sum(snapshot.removed.values())), change.records)


def _content_order(descriptors: np.ndarray) -> np.ndarray:
    """A shuffle that depends on the tiles alone, so that the order and names of files cannot reach the metric."""
    import xxhash

    return np.argsort([xxhash.xxh3_64_intdigest(record.tobytes()) >> 1 for record in descriptors], kind="stable")


def reproject(change: Change, metric: Metric, records: Collection[SegmentRecord]) -> None:
    change.records = [
        change.write_vectors(record, change.project(record, metric)[0]) if record in records else record
        for record in change.records
    ]


def places(tiles: np.ndarray, settings: Settings) -> np.ndarray:
    """Tiles' centres in tile widths. Scenes that are not on the Earth are put far from all others."""
    spots = np.c_[tiles["scene"] * 2.0 + 1e9, tiles["row"] / settings.tile_size, tiles["col"] / settings.tile_size]
    corners = on_sphere(tiles["corners"][:, :2, 0], tiles["corners"][:, :2, 1])
    sides = np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1)
    if (known := np.isfinite(sides + tiles["lon"])).any():
        spots[known] = on_sphere(tiles["lon"][known], tiles["lat"][known]) / max(float(np.median(sides[known])), 1e-3)
    return spots


def merge_segments(catalogue: Catalogue) -> None:
    """Merge like a binary counter, so that there are few segments and each tile is rewritten few times."""
    while run := _next_merge(snapshot := Snapshot(catalogue)):
        change = Change(snapshot)
        change.merge(run)
        change.commit()


def _next_merge(snapshot: Snapshot) -> Sequence[SegmentRecord]:
    records = [segment.record for segment in snapshot.segments]
    live = [
        record.tiles
        - sum(count for serial, count in snapshot.removed.items() if record.first_scene <= serial <= record.last_scene)
        for record in records
    ]
    for end in range(len(records), 0, -1):
        start, total = end - 1, live[end - 1]
        while start and live[start - 1] <= total and total + live[start - 1] <= MAX_SEGMENT:
            start -= 1
            total += live[start]
        if end - start > 1 or total < (1 - DEAD_LIMIT) * records[start].tiles:
            return records[start:end]
    return []


@dataclass(frozen=True)
class CheckResult:
    """`lost` lists the sources whose descriptors were damaged. The next ingest reads them again."""

    files: int
    problems: tuple[str, ...]
    repaired: bool = False
    lost: tuple[str, ...] = ()


def verify(snapshot: Snapshot) -> dict[str, str]:
    """What is wrong with each damaged file."""
    return {
        name: problem
        for name, file in snapshot.files.items()
        if (problem := file.problem(snapshot.folder, thorough=True))
    }


def repair(snapshot: Snapshot, damaged: Collection[str]) -> list[str]:
    """Rebuild what can be derived, and forget the scenes of segments that cannot. Returns their sources."""
    change, catalogue = Change(snapshot), snapshot.catalogue
    ruined = [record for record in change.records if any(name in damaged for name in record.primary_files)]
    change.records = [record for record in change.records if record not in ruined]
    lost = [s for r in ruined for s in catalogue.live_scenes("serial BETWEEN ? AND ?", r.first_scene, r.last_scene)]
    gone = [serial for serial in snapshot.removed if any(r.first_scene <= serial <= r.last_scene for r in ruined)]
    change.purged = [scene.serial for scene in lost] + gone
    if not change.records:
        change.metric_file, change.fitted_tiles = None, 0
    elif snapshot.metric_file in damaged:
        snapshot.removed = {serial: count for serial, count in snapshot.removed.items() if serial not in gone}
        refit(change)
    else:
        reproject(
            change, snapshot.metric, [r for r in change.records if any(name in damaged for name in r.derived_files)]
        )

    def forget() -> None:
        for scene in lost:
            catalogue.rows("DELETE FROM sources WHERE key = ?", scene.key)
        for name in damaged:
            catalogue.rows("UPDATE watches SET metric = ? WHERE metric = ?", change.metric_file or "", name)

    change.commit(forget)
    return [scene.source for scene in lost]


def remove_scene(catalogue: Catalogue, serial: int) -> None:
    """Leave a tombstone, inside the caller's transaction. A merge drops the tiles."""
    catalogue.rows("UPDATE scenes SET removed = ? WHERE serial = ? AND removed IS NULL", time.time(), serial)

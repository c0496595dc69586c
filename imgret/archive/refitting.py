"""When to refit the metric, and on which tiles."""

import logging
from dataclasses import replace

import numpy as np
import xxhash

from imgret.archive.segment import SegmentRecord
from imgret.archive.writer import Change
from imgret.features.descriptors import decode
from imgret.geo.sphere import on_sphere
from imgret.tiles.cells import without_cells
from imgret.tiles.settings import Settings

log = logging.getLogger(__name__)

# A refit rewrites every vector, so it waits until the archive has doubled.
GROWTH = 2
# Up to this many tiles it takes only seconds, and is made at every tenth of growth.
CHEAP_REFIT = 30_000
CHEAP_GROWTH = 1.1
# It is also made when this share of the archive, and at least this many tiles, are novel.
NOVEL_SHARE = 0.02
MIN_NOVEL_TILES = 50
# Up to one tile in this many is novel by chance.
NOVEL_BY_CHANCE = 20
# In tile widths, further than any place on the Earth.
_FAR_AWAY = 1e9


def add_segment(change: Change, record: SegmentRecord, *, last: bool) -> None:
    """Give new tiles their vectors, refitting first if they change the archive enough.

    `last` says that no more tiles are coming in this run.
    """
    held = change.snapshot.tile_count
    total = held + record.tiles
    growth = CHEAP_GROWTH if last and total <= CHEAP_REFIT else GROWTH
    # Such scenes can be searched only for as long as their vectors are kept.
    is_frozen = any(scene.damage == "descriptors" for scene in change.snapshot.damaged)
    if is_frozen or (held and total < change.fit.fitted_tiles * growth):
        vectors, novel = change.project(record, change.snapshot.metric)
        novel = change.fit.novel_tiles + max(0, novel - record.tiles // NOVEL_BY_CHANCE)
        change.fit = replace(change.fit, novel_tiles=novel)
        if is_frozen or not last or novel < max(MIN_NOVEL_TILES, NOVEL_SHARE * total):
            change.records.append(change.write_vectors(record, vectors))
            return
    change.records.append(record)
    refit(change)


def refit(change: Change) -> None:
    """Fit a new metric, and give every segment new vectors. No pixel is read."""
    from imgret.metric.fit import SAMPLE, fit_metric

    settings = change.snapshot.settings
    stored = sum(record.tiles for record in change.records)
    live = stored - sum(change.tombstones.values())
    log.info("Fitting the metric to an archive of %d tiles", live)
    # Removed tiles are drawn too, and dropped afterwards.
    tiles, descriptors = _sample(change, stored, min(stored, SAMPLE * stored // max(1, live)))
    order = _content_order(descriptors)
    values = decode(settings.blocks, descriptors[order])
    metric = fit_metric(values, settings.blocks, places(tiles[order], settings))
    metric = change.set_metric(metric, live)
    change.records = [
        change.write_vectors(record, change.project(record, metric)[0]) for record in change.records
    ]


def _sample(change: Change, stored: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The records and descriptors of the live tiles among a seeded draw."""
    drawn = np.sort(np.random.default_rng(0).choice(stored, size, replace=False))
    removed = list(change.tombstones)
    tiles: list[np.ndarray] = []
    descriptors: list[np.ndarray] = []
    for record in change.records:
        segment = change.segment(record)
        rows = drawn[drawn < record.tiles]
        drawn = drawn[drawn >= record.tiles] - record.tiles
        rows = rows[~np.isin(segment.tiles["scene"][rows], removed)]
        tiles.append(segment.tiles[rows])
        descriptors += map(without_cells, segment.descriptors(rows))
    return np.concatenate(tiles), np.concatenate(descriptors)


def _content_order(descriptors: np.ndarray) -> np.ndarray:
    """A shuffle by content alone, so that the order and names of files cannot reach the metric."""
    hashes = [xxhash.xxh3_64_intdigest(record.tobytes()) >> 1 for record in descriptors]
    return np.argsort(hashes, kind="stable")


def places(tiles: np.ndarray, settings: Settings) -> np.ndarray:
    """Tiles' centres in tile widths. Scenes that are not on the Earth lie apart from all others."""
    size = settings.tile_size
    spots = np.c_[_FAR_AWAY + 2.0 * tiles["scene"], tiles["row"] / size, tiles["col"] / size]
    left_edge = on_sphere(tiles["corners"][:, :2, 0], tiles["corners"][:, :2, 1])
    sides = np.linalg.norm(left_edge[:, 0] - left_edge[:, 1], axis=1)
    on_earth = np.isfinite(sides + tiles["lon"])
    if on_earth.any():
        usual_side = max(float(np.median(sides[on_earth])), 1e-3)
        spots[on_earth] = on_sphere(tiles["lon"][on_earth], tiles["lat"][on_earth]) / usual_side
    return spots

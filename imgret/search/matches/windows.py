"""The mean cells of a shape's zones, at many places of an archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from shapely import affinity

from imgret.archive.snapshot import Snapshot
from imgret.features.cells import AXES, CELL, CENTRE, are_known
from imgret.search.matches.atlas import NO_TILE, Atlas, atlas_of
from imgret.search.matches.shapes import ZONES, Shape, centre_of_cell, reach_of, weights_of

# Windows are made in blocks of this many a side, which share the cells that they are made of.
BLOCK = 4
# A window with less of its core on known ground is passed over.
LEAST_KNOWN = 0.5
# So many cells are worked on at a time, to stay in the processor's cache.
_CHUNK_CELLS = 16_384
# A key holds a scene's serial, and then a row and a column of this many bits each.
_BITS = 20
ROW_UNIT = 1 << _BITS


def keys_of(serials: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """One number for each place, which sorts by scene, row and column."""
    return np.asarray((serials.astype(np.int64) << 2 * _BITS) + rows * np.int64(ROW_UNIT) + cols)


def places_of(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return keys >> 2 * _BITS, (keys >> _BITS) % ROW_UNIT, keys % ROW_UNIT


class Means(NamedTuple):
    """Windows at some places.

    Attributes:
        keys: Of the cell in the middle of each.
        tiles: The row of the tile that holds that cell.
        values: (places, turns, ZONES * AXES).
        known: (places, turns): the share of each that lies on known ground; 0 if it is passed over.
    """

    keys: np.ndarray
    tiles: np.ndarray
    values: np.ndarray
    known: np.ndarray


@dataclass(frozen=True)
class Windows:
    atlas: Atlas
    shape: Shape

    def round_tiles(self, tiles: np.ndarray) -> Iterator[Means]:
        """All whose middles lie in some tiles, and a few beside those; a chunk at a time."""
        blocks = self._blocks_of(tiles)
        size = max(1, _CHUNK_CELLS // self._weights.shape[1])
        for start in range(0, len(blocks), size):
            yield self._in_blocks(blocks[start : start + size])

    def _blocks_of(self, tiles: np.ndarray) -> np.ndarray:
        """The keys of their first cells, in order."""
        span = BLOCK * self.shape.step
        first = self.atlas.first_cells[:, tiles, None]
        reaches = np.append(np.arange(0, self.atlas.side, span), self.atlas.side - 1)
        rows, cols = (first + reaches) // span * span
        serials = self.atlas.serials[tiles, None, None]
        return np.unique(keys_of(serials, rows[:, :, None], cols[:, None]))

    def _in_blocks(self, blocks: np.ndarray) -> Means:
        serials, top, left = (part[:, None, None] for part in places_of(blocks))
        turns, _, side, _ = self.shape.kernels.shape
        offsets = self.shape.step * (np.arange(BLOCK + side - 1) - side // 2)
        cells = self.atlas.cells(serials, top + offsets[:, None], left + offsets)
        cells = cells.reshape(len(blocks), -1, AXES)
        known = are_known(cells).astype(np.float32) @ self._weights.T
        values = self._weights @ cells.astype(np.float32)
        values /= np.maximum(known, 1e-3)[..., None]

        middles = self.shape.step * np.arange(BLOCK)
        rows, cols = top + middles[:, None], left + middles
        tiles = self.atlas.locate(serials, rows, cols)[0].ravel()
        of_core, of_whole = known.reshape(-1, turns, ZONES).transpose(2, 0, 1)
        known = np.where(of_core >= LEAST_KNOWN, of_whole, 0)
        kept = (tiles != NO_TILE) & known.any(1)
        values = values.reshape(-1, turns, ZONES * AXES)
        means = Means(keys_of(serials, rows, cols).ravel(), tiles, values, known)
        return means if kept.all() else Means(*(part[kept] for part in means))

    @cached_property
    def _weights(self) -> np.ndarray:
        """For each place of a block, turn and zone: the weight of each cell round the block."""
        kernels = self.shape.kernels
        side = kernels.shape[-1]
        weights = np.zeros((BLOCK, BLOCK, *kernels.shape[:2], *[BLOCK + side - 1] * 2), np.float32)
        for row, col in np.ndindex(BLOCK, BLOCK):
            weights[row, col, ..., row : row + side, col : col + side] = kernels
        return weights.reshape(-1, (BLOCK + side - 1) ** 2)


def zone_means(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One window's values, from (rows, columns, AXES) cells and (ZONES, rows, columns) weights."""
    weights = weights * are_known(cells)
    sums = np.tensordot(weights, cells.astype(np.float32))
    return np.asarray(sums / np.maximum(weights.sum((1, 2)), 1e-3)[:, None], np.float32).ravel()


def stored_window(snapshot: Snapshot, serial: int, outline: Any) -> np.ndarray:
    """The values of any outline in the frame of one of the archive's scenes."""
    middle = np.array(outline.envelope.centroid.coords[0])
    nearest = np.rint((middle - CENTRE) / CELL).astype(int)
    outline = affinity.translate(outline, *-centre_of_cell(nearest))
    radius = round(reach_of(outline) / CELL)
    around = np.arange(-radius, radius + 1)
    col, row = nearest
    cells = atlas_of(snapshot).cells(np.array(serial), row + around[:, None], col + around)
    return zone_means(cells, weights_of(outline, around))

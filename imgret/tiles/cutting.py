"""From a scene's pixels to whole tiles and their records. Ingest and examples share this."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgret.features.extractor import BATCH_PIXELS
from imgret.features.statistics import looks_cloudy
from imgret.geo.grid import Grid
from imgret.geo.tiling import Frame
from imgret.heat.seams import Findings
from imgret.scenes.infrared import InfraredWindow, infrared_bands
from imgret.scenes.pixels import Reader
from imgret.tiles.heat import SceneHeat
from imgret.tiles.record import AS_OBJECTS, CELLS, NOT_SOUGHT, blank_tiles
from imgret.tiles.settings import Settings

# Open water reflects less infrared than this.
WATER = 0.05
# With room for rounding.
_HALF = 0.4999


@dataclass(frozen=True)
class Cut:
    """`TILE` records, and their (n, bands, tile, tile) reflectance.

    Gaps are filled, and the sides of a tile that is too small are mirrored.

    Attributes:
        known: (n, rows, columns) flags for the pixels that hold data; None if all do.
        cloud: The cloudy share of each of those pixels; None if that is unknown.
    """

    tiles: np.ndarray
    pixels: np.ndarray
    known: np.ndarray | None = None
    cloud: np.ndarray | None = None

    def __getitem__(self, chosen: np.ndarray) -> "Cut":
        known, cloud = (None if mask is None else mask[chosen] for mask in (self.known, self.cloud))
        return Cut(self.tiles[chosen], self.pixels[chosen], known, cloud)


@dataclass(frozen=True)
class _Block:
    """The pixels under some neighbouring tiles. `corner` is its row and column in the frame."""

    corner: np.ndarray
    values: np.ndarray
    cloud: np.ndarray | None
    infrared: InfraredWindow | None
    # The places in `values` of near infrared and the short-wave bands, if heat is sought.
    heat_bands: list[int]


def batch_size(settings: Settings) -> int:
    return max(1, BATCH_PIXELS // settings.tile_size**2)


def cut_tiles(
    read: Reader, heat: SceneHeat, origins: np.ndarray, findings: list[Findings] | None = None
) -> Iterator[Cut]:
    """Cut the tiles at `origins`, a batch at a time, leaving out those that hold nothing.

    Their records have no heat yet. What each block shows of it is added to `findings`, if given.
    """
    frame = heat.frame
    size = batch_size(heat.settings)
    for neighbours in frame.blocks(origins):
        block = _read_block(read, heat, neighbours)
        if block.infrared and findings is not None:
            findings.append(heat.search(block.infrared, neighbours))
        for start in range(0, len(neighbours), size):
            cut = _cut(block, frame, neighbours[start : start + size])
            cut = _padded(_without_fill(cut), frame)
            if len(cut.tiles):
                yield cut


def _read_block(read: Reader, heat: SceneHeat, origins: np.ndarray) -> _Block:
    scene, frame = heat.scene, heat.frame
    corner = origins.min(0)
    rows, cols = (origins.max(0) - corner + frame.tile_shape).tolist()
    box = frame.scene_box(int(corner[0]), int(corner[1]), (rows, cols))
    window = read(box, (rows, cols))
    cloud = window.cloud
    if cloud is None and scene.bands[0].unit == "reflectance":
        cloud = looks_cloudy(window.values, [band.role for band in scene.bands])
    infrared = window.infrared
    if infrared and frame.box != scene.grid.box:
        # A window that is drawn tightly round heat does not hold the ground to judge it by.
        infrared = read(heat.with_surroundings(box), (rows, cols)).infrared
    heat_bands = [scene.bands.index(band) for band in infrared_bands(scene)] if infrared else []
    return _Block(corner, window.values, cloud, infrared, heat_bands)


def _cut(block: _Block, frame: Frame, origins: np.ndarray) -> Cut:
    inside = origins - block.corner
    pixels = _windows(block.values, inside, frame)
    tiles = blank_tiles(len(origins))
    gaps = np.isnan(pixels)
    known = _fill_gaps(pixels, gaps) if gaps.any() else None
    tiles["row"], tiles["col"] = origins.T
    tiles["valid"] = 100 if known is None else np.ceil(100 * known.mean((1, 2)))
    cloud = None if block.cloud is None else _windows(block.cloud[None], inside, frame)[:, 0]
    if cloud is not None:
        tiles["cloud"] = _cloud_cover(cloud, known)
    if block.heat_bands:
        tiles["sought"] = AS_OBJECTS
        if cloud is not None:
            tiles["cloudy_cells"] = _as_cells(cloud)
        if known is not None:
            blind = _blind_pixels(pixels, gaps, block.heat_bands)
            tiles["blind_cells"] = _as_cells(blind)
            tiles["sought"][blind.all((1, 2))] = NOT_SOUGHT
    return Cut(tiles, pixels, known, cloud)


def _blind_pixels(pixels: np.ndarray, gaps: np.ndarray, heat_bands: list[int]) -> np.ndarray:
    """Those that lack one of the three bands, and so could hide any heat."""
    nir, *short_wave = heat_bands
    # Over water the short-wave bands are often clipped to zero, which is also the number for fill.
    is_water = ~gaps[:, nir] & (pixels[:, nir] < WATER)
    # And near infrared may be too, where swir22 shows that there is no heat.
    is_cold = ~gaps[:, short_wave].any(1) & (pixels[:, short_wave[-1]] < WATER)
    return np.asarray(gaps[:, heat_bands].any(1) & ~is_water & ~is_cold)


def _as_cells(shares: np.ndarray) -> np.ndarray:
    """(n, rows, columns) shares as a byte for each row of cells, with a bit for half or more."""
    _, rows, columns = shares.shape
    means = _cell_weights(rows) @ shares.astype(np.float32, copy=False) @ _cell_weights(columns).T
    return np.packbits(means >= _HALF, 2)[..., 0]


@cache
def _cell_weights(side: int) -> np.ndarray:
    """(CELLS, side) weights that average the pixels of each cell. It has at least one."""
    starts = np.arange(CELLS)[:, None] * side // CELLS
    ends = np.maximum(np.arange(1, CELLS + 1)[:, None] * side // CELLS, starts + 1)
    inside = (starts <= np.arange(side)) & (np.arange(side) < ends)
    return np.asarray(inside / (ends - starts), np.float32)


def _without_fill(cut: Cut) -> Cut:
    """A tile of exact zeros is fill that nobody declared."""
    useful = np.asarray(cut.pixels.reshape(len(cut.tiles), -1).any(1))
    return cut if useful.all() else cut[useful]


def _padded(cut: Cut, frame: Frame) -> Cut:
    height, width = frame.tile_shape
    if height == width == frame.tile:
        return cut
    padding = [(0, 0), (0, 0), (0, frame.tile - height), (0, frame.tile - width)]
    return replace(cut, pixels=np.pad(cut.pixels, padding, "symmetric"))


def _windows(values: np.ndarray, origins: np.ndarray, frame: Frame) -> np.ndarray:
    if values.shape[1:] == frame.tile_shape:
        return values[None]
    every_window = sliding_window_view(values, (len(values), *frame.tile_shape))[0]
    return every_window[origins[:, 0], origins[:, 1]]


def _fill_gaps(pixels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Put each band's mean in its gaps. Returns the pixels that had any data."""
    pixels[gaps] = 0
    counts = np.maximum((~gaps).sum((2, 3), keepdims=True), 1)
    means = pixels.sum((2, 3), keepdims=True) / counts
    np.copyto(pixels, means, where=gaps, casting="same_kind")
    return np.asarray(~gaps.all(1))


def _cloud_cover(cloud: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    """The percentage of each tile's known pixels."""
    if known is None:
        return np.rint(100 * cloud.mean((1, 2)))
    return np.rint(100 * (cloud * known).sum((1, 2)) / np.maximum(known.sum((1, 2)), 1))


def locate(tiles: np.ndarray, grid: Grid, frame: Frame) -> None:
    """Fill in the tiles' centres and corners."""
    if not grid.on_earth:
        tiles["lon"] = tiles["lat"] = tiles["corners"] = np.nan
        return
    cols, rows = frame.scene_corners(np.stack([tiles["row"], tiles["col"]], 1))
    # One call for the four corners and, last, the centre.
    lon, lat = grid.to_degrees(np.c_[cols, cols.mean(1)], np.c_[rows, rows.mean(1)])
    tiles["lon"] = lon[:, -1]
    tiles["lat"] = lat[:, -1]
    tiles["corners"] = np.stack([lon[:, :-1], lat[:, :-1]], -1)

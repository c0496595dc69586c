"""From a scene's pixels to whole tiles and what is measured of each. Ingest and query examples share this."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgret.features.extractor import BATCH_PIXELS
from imgret.features.statistics import looks_cloudy
from imgret.geo.grid import Grid
from imgret.geo.tiling import Frame
from imgret.heat.pixels import MEASURES, HotPixels
from imgret.scenes.model import Scene
from imgret.scenes.pixels import Reader
from imgret.tiles.record import TILE, UNKNOWN_CLOUD
from imgret.tiles.settings import Settings

# The pixel size assumed for hot areas where neither the scene nor the archive has one.
ASSUMED_METRES = 20.0


@dataclass(frozen=True)
class Cut:
    """`TILE` records, and their (n, bands, tile, tile) reflectance with gaps filled and short sides mirrored."""

    tiles: np.ndarray
    pixels: np.ndarray


def batch_size(settings: Settings) -> int:
    return max(1, BATCH_PIXELS // settings.tile_size**2)


def cut_tiles(read: Reader, scene: Scene, frame: Frame, origins: np.ndarray, settings: Settings) -> Iterator[Cut]:
    """Cut the tiles at `origins`, a batch at a time, leaving out those that hold nothing."""
    height, width = frame.tile_shape
    metres = scene.grid.pixel_metres() or (settings.resolution or ASSUMED_METRES,) * 2
    for block in frame.blocks(origins):
        corner = block.min(0)
        rows, cols = (block.max(0) - corner + (height, width)).tolist()
        window = read(frame.scene_box(int(corner[0]), int(corner[1]), (rows, cols)), (rows, cols))
        hot = HotPixels.find(window.infrared) if window.infrared else None
        cloud = window.cloud
        if cloud is None and scene.bands[0].unit == "reflectance":
            cloud = looks_cloudy(window.values, settings.bands)
        for start in range(0, len(block), batch_size(settings)):
            part = block[start : start + batch_size(settings)]
            pixels = _windows(window.values, part - corner, frame)
            tiles = np.zeros(len(part), TILE)
            tiles["row"], tiles["col"] = part.T
            known = _fill_gaps(pixels)
            tiles["valid"] = 100 if known is None else np.ceil(100 * known.mean((1, 2)))
            tiles["cloud"] = (
                UNKNOWN_CLOUD
                if cloud is None
                else _cloud_cover(_windows(cloud[None], part - corner, frame)[:, 0], known)
            )
            if hot:
                _measure_heat(tiles, hot, frame, metres, settings.overlap)
            # A tile of exact zeros is fill that nobody declared.
            useful = pixels.reshape(len(part), -1).any(1)
            if not useful.all():
                tiles, pixels = tiles[useful], pixels[useful]
            if (height, width) != (frame.tile, frame.tile):
                pixels = np.pad(
                    pixels, [(0, 0), (0, 0), (0, frame.tile - height), (0, frame.tile - width)], "symmetric"
                )
            if len(tiles):
                yield Cut(tiles, pixels)


def _measure_heat(tiles: np.ndarray, hot: HotPixels, frame: Frame, metres: tuple[float, float], overlap: float) -> None:
    measures = tiles[list(MEASURES.names or ())]
    for index, (row, col) in enumerate(zip(tiles["row"].tolist(), tiles["col"].tolist(), strict=True)):
        count, area, *_ = measures[index] = hot.measure(frame.scene_box(row, col), metres)
        if count:
            tiles["own_area"][index] = area / count * hot.inside(frame.own_box(row, col, overlap)).sum()


def _windows(values: np.ndarray, origins: np.ndarray, frame: Frame) -> np.ndarray:
    if values.shape[1:] == frame.tile_shape:
        return values[None]
    return sliding_window_view(values, (len(values), *frame.tile_shape))[0, origins[:, 0], origins[:, 1]]


def _fill_gaps(pixels: np.ndarray) -> np.ndarray | None:
    """Put each band's mean in its gaps. Returns the pixels that had any data, or None if there were no gaps."""
    gaps = np.isnan(pixels)
    if not gaps.any():
        return None
    pixels[gaps] = 0
    means = pixels.sum((2, 3), keepdims=True) / np.maximum((~gaps).sum((2, 3), keepdims=True), 1)
    np.copyto(pixels, means, where=gaps, casting="same_kind")
    return np.asarray(~gaps.all(1))


def _cloud_cover(cloud: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    if known is None:
        return np.rint(100 * cloud.mean((1, 2)))
    return np.rint(100 * (cloud * known).sum((1, 2)) / np.maximum(known.sum((1, 2)), 1))


def locate(tiles: np.ndarray, grid: Grid, frame: Frame) -> None:
    """Fill in the tiles' centres and corners."""
    if not grid.on_earth:
        tiles["lon"] = tiles["lat"] = tiles["corners"] = np.nan
        return
    cols, rows = frame.scene_corners(np.stack([tiles["row"], tiles["col"]], 1))
    lon, lat = grid.to_degrees(np.c_[cols, cols.mean(1)], np.c_[rows, rows.mean(1)])
    tiles["lon"], tiles["lat"] = lon[:, 4], lat[:, 4]
    tiles["corners"] = np.stack([lon[:, :4], lat[:, :4]], -1)

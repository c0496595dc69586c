"""Grid arithmetic: where the tiles of a scene lie. No I/O."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.geo.grid import Grid

MAX_ENLARGEMENT = 4
MAX_TILE_SPAN = 4096
BLOCK_PIXELS = 4_000_000
BLOCK_ROWS = 512
# Resampling by less than this would only blur.
SAME_RESOLUTION = 0.02


def stride(tile: int, overlap: float) -> int:
    return max(1, round(tile * (1 - overlap)))


def origins(length: int, tile: int, overlap: float) -> np.ndarray:
    """Where tiles start along one side. The last moves back to end at the edge, so that it is whole."""
    last = max(length - tile, 0)
    return np.array([*range(0, last, stride(tile, overlap)), last])


@dataclass(frozen=True)
class Frame:
    """A `box` of a scene, brought to the archive's resolution as `width` x `height` pixels."""

    box: Box
    width: int
    height: int
    tile: int

    @property
    def step(self) -> tuple[float, float]:
        """Scene pixels per frame pixel, across and down."""
        return (self.box[2] - self.box[0]) / self.width, (self.box[3] - self.box[1]) / self.height

    @property
    def tile_shape(self) -> tuple[int, int]:
        return min(self.tile, self.height), min(self.tile, self.width)

    def lattice(self, overlap: float, near: Box | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns at which tiles start: all, or those that reach a box of the scene."""
        rows, cols = origins(self.height, self.tile, overlap), origins(self.width, self.tile, overlap)
        if near:
            left, top, right, bottom = (np.array(near) - self.box[:2] * 2) / (self.step * 2)
            rows, cols = (
                rows[(rows + self.tile >= top) & (rows <= bottom)],
                cols[(cols + self.tile >= left) & (cols <= right)],
            )
        return rows, cols

    def scene_box(self, row: int, col: int, shape: tuple[int, int] | None = None) -> Box:
        """The scene's pixels under a tile, or under a window of another shape."""
        (step_x, step_y), (height, width), (x, y) = self.step, shape or self.tile_shape, self.box[:2]
        return Box(x + col * step_x, y + row * step_y, x + (col + width) * step_x, y + (row + height) * step_y)

    def own_box(self, row: int, col: int, overlap: float) -> Box:
        """The part of a tile that no later tile covers. These parts cover the scene exactly once."""
        shape = [
            min(start + stride(self.tile, overlap), length - self.tile) - start
            if start + self.tile < length
            else length - start
            for start, length in ((row, self.height), (col, self.width))
        ]
        return self.scene_box(row, col, (shape[0], shape[1]))

    def scene_corners(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scene columns and rows, each (n, 4), of the tiles' corners: anticlockwise from the top left."""
        (step_x, step_y), (height, width) = self.step, self.tile_shape
        cols = self.box[0] + (tiles[:, 1:] + np.array([0, 0, width, width])) * step_x
        return cols, self.box[1] + (tiles[:, :1] + np.array([0, height, height, 0])) * step_y

    def blocks(self, tiles: np.ndarray) -> Iterator[np.ndarray]:
        """Group tiles into windows whose pixels, in the scene and in the frame, fit in bounded memory."""
        if len(tiles) == 1:
            yield tiles
            return
        budget = BLOCK_PIXELS / max(1, math.prod(self.step))
        height = max(1, min(BLOCK_ROWS, int(math.sqrt(budget))) // self.tile) * self.tile
        width = max(1, int(budget / height) // self.tile) * self.tile
        block = tiles[:, 0] // height * (self.width // width + 1) + tiles[:, 1] // width
        order = np.argsort(block, kind="stable")
        yield from np.split(tiles[order], np.flatnonzero(np.diff(block[order])) + 1)


def frame_of(grid: Grid, tile: int, resolution: float | None, *, chip: bool = False, box: Box | None = None) -> Frame:
    """Bring a scene, or a box of it, to a ground resolution. A scene with no known pixel size is taken as it is."""
    box = box or Box.of_size(grid.width, grid.height)
    width, height = box[2] - box[0], box[3] - box[1]
    if chip:
        frame = Frame(box, tile, tile, tile)
    else:
        metres = grid.pixel_metres() if resolution else None
        zoom_x, zoom_y = (side / resolution for side in metres) if metres and resolution else (1.0, 1.0)
        if metres and max(zoom_x, zoom_y) > MAX_ENLARGEMENT * (1 + SAME_RESOLUTION):
            raise SceneError(
                f"its {max(metres):.4g} m pixels would be enlarged more than fourfold to the archive's {resolution:g} "
                "m. "
                "Use an archive with a coarser --resolution"
            )
        zoom_x, zoom_y = (1 if abs(zoom - 1) <= SAME_RESOLUTION else zoom for zoom in (zoom_x, zoom_y))
        frame = Frame(box, max(1, round(width * zoom_x)), max(1, round(height * zoom_y)), tile)
    left, top, right, bottom = frame.scene_box(0, 0)
    if max(right - left, bottom - top) > MAX_TILE_SPAN:
        advice = "Ingest it without --chips" if chip else "Use an archive with a finer --resolution"
        raise SceneError(f"one tile would span more than {MAX_TILE_SPAN} of its pixels. {advice}")
    return frame


def crossed(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Every (row, col), row by row."""
    pairs = np.empty((len(rows), len(cols), 2), int)
    pairs[..., 0], pairs[..., 1] = rows[:, None], cols
    return pairs.reshape(-1, 2)


def outline(grid: Grid) -> Any:
    """A scene's footprint in degrees, or the whole Earth where its edge has no place, as on a full disc."""
    import shapely

    from imgret.geo.areas import footprints

    along = np.linspace(0, 1, 8, endpoint=False)
    cols = np.r_[0 * along, along, 0 * along + 1, 1 - along] * grid.width
    rows = np.r_[along, 0 * along + 1, 1 - along, 0 * along] * grid.height
    points = np.stack(grid.to_degrees(cols, rows), 1)
    if not np.isfinite(points).all() or np.abs(points[:, 1]).max() > 89.9:
        return shapely.box(-180, -90, 180, 90)
    return shapely.make_valid(footprints(points[None])[0])


def in_pixels(area: Any, grid: Grid) -> Any:
    """The part of an area that lies in a scene, in the scene's columns and rows."""
    import shapely

    # Cut first: a projection folds what lies far outside its zone back over the scene.
    footprint = _outline(grid)
    near = area.intersection(footprint) if area.intersects(footprint) else shapely.Polygon()
    if near.is_empty:
        return near
    near = shapely.segmentize(near, max(near.length / 64, 1e-9))
    moved = shapely.transform(
        near, lambda lon, lat: np.nan_to_num(grid.to_pixels(lon, lat), posinf=0, neginf=0), interleaved=False
    )
    return shapely.make_valid(moved).intersection(shapely.box(0, 0, grid.width, grid.height))


@lru_cache(maxsize=4096)
def _outline(grid: Grid) -> Any:
    footprint = outline(grid)
    return footprint.buffer(0.01 * math.sqrt(footprint.area), quad_segs=1)


def touching(shape: Any, frame: Frame, tiles: np.ndarray) -> np.ndarray:
    """Which tiles meet a shape in scene pixels. For an area, sharing no more than an edge does not count."""
    import shapely

    cols, rows = frame.scene_corners(tiles)
    inset = 0.05 if shape.area > 1 else 0
    shapely.prepare(shape)
    return np.asarray(
        shapely.intersects(
            shape, shapely.box(cols[:, 0] + inset, rows[:, 0] + inset, cols[:, 2] - inset, rows[:, 2] - inset)
        )
    )

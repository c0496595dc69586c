"""Grid arithmetic: where the tiles of a scene lie. No I/O.

Many tiles are given as an (n, 2) array of the (row, col) at which each starts in its frame.
shapely is imported only by the functions that take an area.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.geo.grid import Coordinates, Grid

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

# Enlarging adds no detail, so a scene much coarser than the archive is refused.
MAX_ENLARGEMENT = 4
# The scene's pixels under one tile are read at once, so their number a side is bounded.
MAX_TILE_SPAN = 4096
# Tiles are read in blocks of about this many pixels (16 MB a band as float32) and rows.
BLOCK_PIXELS = 4_000_000
BLOCK_ROWS = 512
# Resampling by less than this share would only blur.
SAME_RESOLUTION = 0.02

# A straight edge bends when it is projected, so points are added along it first.
_POINTS_PER_SCENE_EDGE = 8
_POINTS_PER_AREA_OUTLINE = 64
# Degrees. A point has no length, and shapely refuses segments of none.
_MIN_SEGMENT = 1e-9
# An edge this near a pole has longitudes that say little of where the scene lies.
_POLE_LATITUDE = 89.9
# A footprint only approximates its scene, so it is widened by this share of its side.
_FOOTPRINT_MARGIN = 0.01
# Scene pixels by which a tile is shrunk, so that an area which ends on its edge does not meet it.
_EDGE_TOLERANCE = 0.05


def stride(tile: int, overlap: float) -> int:
    """The pixels from the start of one tile to the start of the next."""
    return max(1, round(tile * (1 - overlap)))


def origins(length: int, tile: int, overlap: float) -> np.ndarray:
    """Where tiles start along one side. The last moves back to end at the edge, so it is whole."""
    last = max(length - tile, 0)
    return np.array([*range(0, last, stride(tile, overlap)), last])


def crossed(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Every (row, col) that can be made of these rows and columns, row by row."""
    pairs = np.empty((len(rows), len(cols), 2), int)
    pairs[..., 0] = rows[:, None]
    pairs[..., 1] = cols
    return pairs.reshape(-1, 2)


@dataclass(frozen=True)
class Frame:
    """A part of a scene, brought to the archive's resolution to be cut into tiles.

    Attributes:
        box: The part, in the scene's pixels.
        width: Its columns at the archive's resolution.
        height: Its rows at the archive's resolution.
        tile: The side of a tile, in those pixels.
    """

    box: Box
    width: int
    height: int
    tile: int

    @property
    def step(self) -> tuple[float, float]:
        """Scene pixels per frame pixel, across and down."""
        return self.box.width / self.width, self.box.height / self.height

    @property
    def tile_shape(self) -> tuple[int, int]:
        """The rows and columns of a tile, which are fewer than `tile` in a small frame."""
        return min(self.tile, self.height), min(self.tile, self.width)

    def lattice(
        self, overlap: float, near: Sequence[float] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns at which tiles start.

        With `near`, the left, top, right and bottom of a box of the scene, only those that reach
        the box.
        """
        rows = origins(self.height, self.tile, overlap)
        cols = origins(self.width, self.tile, overlap)
        if near:
            wanted = self._in_own_pixels(Box(*near))
            rows = rows[(rows + self.tile >= wanted.top) & (rows <= wanted.bottom)]
            cols = cols[(cols + self.tile >= wanted.left) & (cols <= wanted.right)]
        return rows, cols

    def _in_own_pixels(self, box: Box) -> Box:
        step_x, step_y = self.step
        return Box(
            left=(box.left - self.box.left) / step_x,
            top=(box.top - self.box.top) / step_y,
            right=(box.right - self.box.left) / step_x,
            bottom=(box.bottom - self.box.top) / step_y,
        )

    def scene_box(self, row: int, col: int, shape: tuple[int, int] | None = None) -> Box:
        """The scene's pixels under a tile, or under a window of another shape."""
        step_x, step_y = self.step
        height, width = shape or self.tile_shape
        return Box(
            left=self.box.left + col * step_x,
            top=self.box.top + row * step_y,
            right=self.box.left + (col + width) * step_x,
            bottom=self.box.top + (row + height) * step_y,
        )

    def own_box(self, row: int, col: int, overlap: float) -> Box:
        """The part of a tile that no later tile covers. These parts cover the scene just once."""
        height = self._own_length(row, self.height, overlap)
        width = self._own_length(col, self.width, overlap)
        return self.scene_box(row, col, (height, width))

    def _own_length(self, start: int, length: int, overlap: float) -> int:
        """The pixels from a tile's start to the next tile's, or to the edge if it is the last."""
        last_start = length - self.tile
        if start >= last_start:
            return length - start
        next_start = min(start + stride(self.tile, overlap), last_start)
        return next_start - start

    def unshared_box(self, tiles: np.ndarray, overlap: float) -> Box:
        """The part of the scene under a block of tiles that no tile of another block covers.

        It has no end on the sides where the frame ends.
        """
        (top, left), (last_row, last_col) = tiles.min(0).tolist(), tiles.max(0).tolist()
        every = stride(self.tile, overlap)
        before = self.scene_box((top - 1) // every * every, (left - 1) // every * every)
        last = self.own_box(last_row, last_col, overlap)
        return Box(
            left=before.right if left else -math.inf,
            top=before.bottom if top else -math.inf,
            right=last.right if last_col + self.tile < self.width else math.inf,
            bottom=last.bottom if last_row + self.tile < self.height else math.inf,
        )

    def scene_corners(self, tiles: np.ndarray) -> Coordinates:
        """The scene's columns and rows, each (n, 4), at the tiles' corners.

        The corners run anticlockwise from the top left.
        """
        step_x, step_y = self.step
        height, width = self.tile_shape
        rows = tiles[:, :1] + np.array([0, height, height, 0])
        cols = tiles[:, 1:] + np.array([0, 0, width, width])
        return self.box.left + cols * step_x, self.box.top + rows * step_y

    def blocks(self, tiles: np.ndarray) -> Iterator[np.ndarray]:
        """Group tiles into blocks whose pixels, in the scene and in the frame, fit in memory."""
        if len(tiles) == 1:
            yield tiles
            return
        height, width = self._block_shape()
        blocks_across = self.width // width + 1
        block_of_tile = tiles[:, 0] // height * blocks_across + tiles[:, 1] // width
        order = np.argsort(block_of_tile, kind="stable")
        block_starts = np.flatnonzero(np.diff(block_of_tile[order])) + 1
        yield from np.split(tiles[order], block_starts)

    def _block_shape(self) -> tuple[int, int]:
        """The rows and columns of a block: a whole number of tiles, and at least one."""
        scene_pixels_per_pixel = max(1, math.prod(self.step))
        pixels = BLOCK_PIXELS / scene_pixels_per_pixel
        rows = min(BLOCK_ROWS, int(math.sqrt(pixels)))
        height = max(1, rows // self.tile) * self.tile
        cols = int(pixels / height)
        width = max(1, cols // self.tile) * self.tile
        return height, width


def frame_of(
    grid: Grid, tile: int, resolution: float | None, *, chip: bool = False, box: Box | None = None
) -> Frame:
    """Bring a scene to a ground resolution.

    Args:
        grid: The scene's grid. If its pixel size is not known, its pixels are taken as they are.
        tile: The side of a tile in pixels.
        resolution: Metres a pixel, or None to take the pixels as they are.
        chip: Whether to make the whole into one tile, whatever its size.
        box: The part of the scene to take, if not all.

    Raises:
        SceneError: The scene is too coarse, or one tile would span too many of its pixels.
    """
    box = box or grid.box
    if chip:
        frame = Frame(box, width=tile, height=tile, tile=tile)
    else:
        zoom_x, zoom_y = _zoom(grid, resolution)
        width = max(1, round(box.width * zoom_x))
        height = max(1, round(box.height * zoom_y))
        frame = Frame(box, width, height, tile)
    first_tile = frame.scene_box(0, 0)
    if max(first_tile.width, first_tile.height) > MAX_TILE_SPAN:
        advice = "Ingest it without --chips" if chip else "Use an archive with a finer --resolution"
        raise SceneError(f"one tile would span more than {MAX_TILE_SPAN} of its pixels. {advice}")
    return frame


def _zoom(grid: Grid, resolution: float | None) -> tuple[float, float]:
    """Frame pixels per scene pixel, across and down."""
    if not resolution:
        return 1, 1
    metres = grid.pixel_metres()
    if not metres:
        return 1, 1
    zooms = [side / resolution for side in metres]
    if max(zooms) > MAX_ENLARGEMENT * (1 + SAME_RESOLUTION):
        raise SceneError(
            f"its {max(metres):.4g} m pixels would be enlarged more than fourfold "
            f"to the archive's {resolution:g} m. Use an archive with a coarser --resolution"
        )
    zoom_x, zoom_y = (1 if abs(zoom - 1) <= SAME_RESOLUTION else zoom for zoom in zooms)
    return zoom_x, zoom_y


def outline(grid: Grid) -> "BaseGeometry":
    """A scene's footprint in degrees.

    It is the whole Earth if the scene's edge reaches a pole or has no place, as on a full disc.
    """
    import shapely

    from imgret.geo.areas import WORLD, footprints

    rising = np.linspace(0, 1, _POINTS_PER_SCENE_EDGE, endpoint=False)
    falling = 1 - rising
    zeros = np.zeros_like(rising)
    ones = np.ones_like(rising)
    # Down the left edge, along the bottom, up the right edge and back along the top.
    cols = np.concatenate([zeros, rising, ones, falling]) * grid.width
    rows = np.concatenate([rising, ones, falling, zeros]) * grid.height
    lon, lat = grid.to_degrees(cols, rows)
    points = np.stack([lon, lat], 1)
    if not np.isfinite(points).all() or np.abs(lat).max() > _POLE_LATITUDE:
        return WORLD
    return shapely.make_valid(footprints(points[None])[0])


@lru_cache(maxsize=4096)
def _widened_outline(grid: Grid) -> "BaseGeometry":
    footprint = outline(grid)
    return footprint.buffer(_FOOTPRINT_MARGIN * math.sqrt(footprint.area), quad_segs=1)


def in_pixels(area: "BaseGeometry", grid: Grid) -> "BaseGeometry":
    """The part of an area in degrees that lies in a scene, in the scene's columns and rows."""
    import shapely

    def to_pixels(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        return np.nan_to_num(grid.to_pixels(lon, lat), posinf=0, neginf=0)

    # Cut first: a projection folds what lies far outside its zone back over the scene.
    footprint = _widened_outline(grid)
    if not area.intersects(footprint):
        return shapely.Polygon()
    near = area.intersection(footprint)
    if near.is_empty:
        return near
    near = shapely.segmentize(near, max(near.length / _POINTS_PER_AREA_OUTLINE, _MIN_SEGMENT))
    projected = shapely.make_valid(shapely.transform(near, to_pixels, interleaved=False))
    return projected.intersection(shapely.box(0, 0, grid.width, grid.height))


def touching(shape: "BaseGeometry", frame: Frame, tiles: np.ndarray) -> np.ndarray:
    """Which tiles meet a shape that is given in the scene's pixels.

    For a shape larger than a pixel, sharing no more than an edge does not count.
    """
    import shapely

    cols, rows = frame.scene_corners(tiles)
    left, _, right, _ = cols.T
    top, _, bottom, _ = rows.T
    inset = _EDGE_TOLERANCE if shape.area > 1 else 0
    boxes = shapely.box(left + inset, top + inset, right - inset, bottom - inset)
    shapely.prepare(shape)
    return np.asarray(shapely.intersects(shape, boxes))

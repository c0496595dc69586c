"""The part of a scene that an example points at."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from imgret.errors import InputError, SceneError
from imgret.geo.box import Box
from imgret.geo.grid import Grid
from imgret.geo.tiling import frame_of, in_pixels
from imgret.options.examples import Example
from imgret.scenes.model import Scene
from imgret.tiles.settings import Settings

if TYPE_CHECKING:
    from imgret.scenes.pixels import Reader

# An edge this near to a pixel's, in pixels, lies on it: reprojection is never exact.
_ON_EDGE = 0.01
# A polygon that fills this much of its box is taken for the box. One drawn in degrees is askew.
_BOX_LIKE = 0.9


@dataclass(frozen=True)
class Region:
    """A part of a scene, in its pixels.

    Attributes:
        box: In whole pixels.
        polygon: What was drawn within the box, unless that is all of it.
        is_drawn: Whether the user chose it, rather than a whole file or a point.
    """

    box: Box
    polygon: Any = None
    is_drawn: bool = False


@dataclass(frozen=True)
class Ground:
    """An example's region, and the way to its pixels."""

    scene: Scene
    region: Region
    opened: Callable[[], AbstractContextManager["Reader"]]


def area_of(example: Example) -> Any:
    """An example's place or area, in degrees."""
    from imgret.geo.areas import circle
    from imgret.io.areas import parse_area

    if example.place is not None:
        return circle(*example.place, 0)
    if example.area is not None:
        return parse_area(example.area)
    raise InputError("An example needs a source, a place or an area.")


def region_in(grid: Grid, example: Example, settings: Settings) -> Region:
    if example.window is not None:
        col, row, width, height = example.window
        return _drawn(Box(col, row, col + width, row + height), example.outline, grid)
    if example.area is None and example.place is None:
        return Region(grid.box)
    if not grid.on_earth:
        raise SceneError("it has no place on the Earth. Give a window in pixels instead")
    shape = in_pixels(area_of(example), grid)
    box = Box(0, 0, 0, 0) if shape.is_empty else Box(*shape.bounds)
    if shape.is_empty or box.width or box.height:
        return _drawn(box, shape, grid)
    # A point stands for the tile around it.
    step = frame_of(grid, settings.tile_size, settings.resolution).step
    around = box.grown(*(side * settings.tile_size / 2 for side in step))
    return Region(_in_whole_pixels(Box(*map(round, around)), grid))


def _drawn(box: Box, shape: Any, grid: Grid) -> Region:
    is_polygon = shape is not None and 0 < shape.area < _BOX_LIKE * box.width * box.height
    return Region(_in_whole_pixels(box, grid), shape if is_polygon else None, is_drawn=True)


def _in_whole_pixels(box: Box, grid: Grid) -> Box:
    box = Box(
        left=float(math.floor(box.left + _ON_EDGE)),
        top=float(math.floor(box.top + _ON_EDGE)),
        right=float(math.ceil(box.right - _ON_EDGE)),
        bottom=float(math.ceil(box.bottom - _ON_EDGE)),
    ).within(grid.box)
    if box.width <= 0 or box.height <= 0:
        raise SceneError(
            f"that part lies outside its {grid.width} x {grid.height} pixels. "
            "Check the window or area"
        )
    return box

"""From examples to things: outlines, each with the cells that describe it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from imgret.archive.freshness import is_readable, open_source
from imgret.archive.names import SceneNames
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError, SceneError
from imgret.geo.box import Box
from imgret.geo.tiling import Frame, frame_of
from imgret.options.examples import Example
from imgret.search.matches.views import Patch
from imgret.search.regions import Ground, Region, region_in
from imgret.search.resolved import Resolved
from imgret.search.resolving import resolve, stored
from imgret.search.views import view_of_outline

# The longest side of a thing, in pixels at the archive's resolution. Its square takes a second.
MAX_SIDE = 1024
# A whole file up to this size was cut round its thing. In a larger one, a tile stands for it.
MAX_PATCH = 512
# Of a file with many polygons, the largest are taken.
MAX_PARTS = 32
# A part with less than this share of the largest's area is a sliver, as clipping leaves them.
SLIVER = 1 / 16


@dataclass(frozen=True, eq=False)
class Thing:
    """One outline of an example.

    Attributes:
        outline: In the pixels of its scene's frame.
        scene: The archive's scene that it lies in, if there is one.
        patch: Its pixels. Without them, it is described by that scene's stored cells.
        is_mark: Whether it is an earlier match, of which only the box is known.
    """

    example: Resolved
    outline: Any
    scene: SceneRecord | None
    patch: Patch | None = None
    is_mark: bool = False

    @property
    def is_hot(self) -> bool:
        """Only likely heat counts. A town is full of faint candidates."""
        return not self.is_mark and bool(self.example.tiles["hot_pixels"][0])

    def shown(self, snapshot: Snapshot) -> Resolved:
        """Its example, as results tell of it and sheets show it."""
        left, top, right, bottom = self.outline.bounds
        words = f"a thing of {right - left:.0f} x {bottom - top:.0f} pixels"
        if not self.patch:
            assert self.scene
            outline = affinity.scale(self.outline, *snapshot.frame(self.scene).step, origin=(0, 0))
            view = view_of_outline(self.scene, outline)
            return replace(self.example, stands_for=f"{words}, by its stored cells", view=view)
        words += ", leaving out its cloud" if self.patch.omits_cloud else ""
        return replace(
            self.example, stands_for=words, pixels=self.patch.values, outline=self.patch.outline
        )


def things_of(example: Example, snapshot: Snapshot) -> list[Thing]:
    """No thing if it lacks some of the archive's bands."""
    if (row := _marked_tile(example, snapshot)) is not None:
        return [_stored_thing(example, np.array([row]), snapshot, is_mark=True)]
    try:
        resolved = resolve(example, snapshot)
    except SceneError:
        if (rows := _rows_of_lost_scene(example, snapshot)) is None:
            raise
        return [_stored_thing(example, rows, snapshot)]  # its source has gone or changed
    if resolved.ground is None:
        return _things_in_archive(example, resolved, snapshot)
    if len(resolved.roles) < len(snapshot.settings.bands):
        return []
    scene = snapshot.scene_from(resolved.source)
    return _things_on(resolved.ground, resolved, scene, snapshot)


def is_mark(example: Example, snapshot: Snapshot) -> bool:
    """Whether it is an earlier match."""
    return _marked_tile(example, snapshot) is not None


def _marked_tile(example: Example, snapshot: Snapshot) -> int | None:
    """A match is named by its tile and its window."""
    if example.window is None or not isinstance(example.source, str):
        return None
    return snapshot.find_tile(example.source)


def _rows_of_lost_scene(example: Example, snapshot: Snapshot) -> np.ndarray | None:
    is_drawn = example.window is not None or example.area is not None
    scene = (
        is_drawn and isinstance(example.source, str) and SceneNames(snapshot).find(example.source)
    )
    return snapshot.rows_of(scene.serial) if scene and not is_readable(snapshot, scene) else None


def _stored_thing(
    example: Example, rows: np.ndarray, snapshot: Snapshot, *, is_mark: bool = False
) -> Thing:
    """A drawn region of the scene that holds some tiles. The nearest of them shows it."""
    tiles = snapshot.tiles(rows)
    scene = snapshot.scene(int(tiles["scene"][0]))
    frame = snapshot.frame(scene)
    try:
        region = region_in(scene.scene.grid, example, snapshot.settings)
    except SceneError as error:
        raise SceneError(f"The example {example}: {error}.") from error
    if is_mark and example.window is not None:  # a match may reach past its scene's edge
        col, row, width, height = example.window
        region = replace(region, box=Box(col, row, col + width, row + height))
    outline = _outlines(region, frame, example)[0]
    x, y = shapely.get_coordinates(outline.centroid)[0] - frame.tile / 2
    nearest = np.hypot(tiles["col"] - x, tiles["row"] - y).argmin(keepdims=True)
    return Thing(stored(rows[nearest], example, snapshot, False), outline, scene, is_mark=is_mark)


def _things_in_archive(example: Example, resolved: Resolved, snapshot: Snapshot) -> list[Thing]:
    """A tile, or the ground round a point; from its pixels if those are still there."""
    tile = resolved.tiles[0]
    scene = snapshot.scene(int(tile["scene"]))
    frame = snapshot.frame(scene)
    region = Region(frame.scene_box(int(tile["row"]), int(tile["col"])))
    if example.place is not None or example.area is not None:
        with suppress(SceneError):  # a point just outside the scene still has its tile
            region = region_in(scene.scene.grid, example, snapshot.settings)
    ground = Ground(scene.scene, region, partial(open_source, snapshot, scene))
    resolved = replace(resolved, roles=snapshot.settings.bands, window=region.box)
    try:
        return _things_on(ground, resolved, scene, snapshot)
    except SceneError:
        return [Thing(resolved, outline, scene) for outline in _outlines(region, frame, example)]


def _things_on(
    ground: Ground, resolved: Resolved, scene: SceneRecord | None, snapshot: Snapshot
) -> list[Thing]:
    settings = snapshot.settings
    frame = frame_of(ground.scene.grid, settings.tile_size, settings.resolution)
    region = ground.region
    if not region.is_drawn and max(frame.width, frame.height) > MAX_PATCH and resolved.window:
        region = Region(resolved.window)
    if resolved.tiles["hot_pixels"][0] and _longest_side(_in_frame(region, frame)) > MAX_SIDE:
        region = Region(resolved.window or region.box)
    outlines = _outlines(region, frame, resolved.example)
    return [Thing(resolved, one, scene, Patch.read(ground, frame, one)) for one in outlines]


def _in_frame(region: Region, frame: Frame) -> Any:
    across, down = frame.step
    drawn = shapely.box(*region.box) if region.polygon is None else region.polygon
    return affinity.scale(drawn, 1 / across, 1 / down, origin=(0, 0))


def _outlines(region: Region, frame: Frame, name: object) -> list[Any]:
    """One for each polygon, the largest first, with no finer detail than a pixel."""
    parts = [part for part in shapely.get_parts(_in_frame(region, frame)) if part.area]
    parts = sorted(parts, key=lambda part: -part.area)[:MAX_PARTS]
    parts = [part for part in parts if part.area >= SLIVER * parts[0].area]
    if (longest := max(map(_longest_side, parts))) > MAX_SIDE:
        raise InputError(
            f"The example {name} is {longest:,.0f} pixels long at the archive's resolution, and a "
            f"match can be {MAX_SIDE:,}. Draw round a smaller thing, or drop --group match."
        )
    return [part.simplify(1) for part in parts]


def _longest_side(outline: Any) -> float:
    box = Box(*outline.bounds)
    return max(box.width, box.height)

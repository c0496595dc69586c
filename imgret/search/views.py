"""The part of a scene that shows each line."""

import math
from typing import Any

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box
from imgret.pictures.views import View, tile_views
from imgret.search.events import Event, Events
from imgret.search.lines import Lines

# A picture is this many times as wide as its event, so that the ground round it shows.
_ROOM = 1.2
# And at least this share of a tile: enough to show a vent's setting, but not its neighbours.
_LEAST_SIDE = 0.5
# A picture that stands alone shows this many tiles across: a summit with its flanks.
_SETTING_SIDE = 1.5
# Enough to see whether a match sits on its thing, or only beside it.
_ROOM_ROUND_A_MATCH = 1.8


def window_of(snapshot: Snapshot, tile: Any, event: Event | None) -> Box:
    """The box that holds an event, or else a tile, in the pixels of the tile's scene."""
    scene = snapshot.scene(int(tile["scene"]))
    if event:
        return event.bounds(scene).within(scene.scene.grid.box)
    return snapshot.frame(scene).scene_box(int(tile["row"]), int(tile["col"]))


def views_of(snapshot: Snapshot, lines: Lines, *, tight: bool = False) -> list[View]:
    """A hot event is shown whole. So is the largest one in the tile that shows a scene."""
    rows = lines.rows
    if lines.outlines is not None:
        scenes = snapshot.scenes_of(snapshot.tiles(rows)["scene"].tolist())
        pairs = zip(scenes, lines.outlines, strict=True)
        return [view_of_outline(scene, outline, tight=tight) for scene, outline in pairs]
    events = lines.events
    if lines.group == "scene":
        held = Events(snapshot).in_tiles(rows)
        largest = {row: event for event in reversed(held) for row in held[event]}
        events = [largest.get(row) for row in rows.tolist()]
    views = tile_views(snapshot, rows)
    in_tiles = snapshot.tiles(rows)["hot_pixels"].tolist()
    for index, event in enumerate(events):
        is_just_the_tile = (
            event and len(event.rows) == 1 and event.figures.hot_pixels == in_tiles[index]
        )
        if event and not is_just_the_tile:
            views[index] = _round(event, views[index])
    return views


def view_of_outline(scene: SceneRecord, outline: Any, *, tight: bool = False) -> View:
    """A square with the outline drawn in it or, if `tight`, just its box."""
    bounds = Box(*outline.bounds)
    if tight:
        return View(scene, Box(*map(round, bounds)).within(scene.scene.grid.box))
    side = math.ceil(_ROOM_ROUND_A_MATCH * max(bounds.width, bounds.height))
    left = math.floor((bounds.left + bounds.right - side) / 2)
    top = math.floor((bounds.top + bounds.bottom - side) / 2)
    return View(scene, _moved_into(scene, Box(left, top, left + side, top + side)), outline=outline)


def setting_of(snapshot: Snapshot, row: int, event: Event | None, point: Any = None) -> View:
    """An event whole, or else the ground round a point or a tile, with enough to know it by."""
    (tile,) = tile_views(snapshot, np.array([row]))
    if event:
        return _round(event, tile, _SETTING_SIDE)
    box = tile.box
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    if point:
        x, y = map(float, tile.scene.scene.grid.to_pixels(*point))
    side = math.ceil(_SETTING_SIDE * max(box.width, box.height))
    left, top = math.floor(x - side / 2), math.floor(y - side / 2)
    return View(tile.scene, _moved_into(tile.scene, Box(left, top, left + side, top + side)))


def _round(event: Event, tile: View, least_side: float = _LEAST_SIDE) -> View:
    """A square with the event in its middle, as far as its scene allows."""
    bounds = event.bounds(tile.scene)
    others = {member.scene.serial: member.scene for member in event.members}
    del others[tile.scene.serial]
    side = max(_ROOM * bounds.width, _ROOM * bounds.height, least_side * tile.box.width)
    square = bounds.grown((side - bounds.width) / 2, (side - bounds.height) / 2)
    left, top = math.floor(square.left), math.floor(square.top)
    box = Box(left, top, left + math.ceil(side), top + math.ceil(side))
    return View(tile.scene, box if others else _moved_into(tile.scene, box), [*others.values()])


def _moved_into(scene: SceneRecord, box: Box) -> Box:
    whole = scene.scene.grid.box
    left = max(0, min(box.left, whole.right - box.width))
    top = max(0, min(box.top, whole.bottom - box.height))
    return Box(left, top, left + box.width, top + box.height).within(whole)

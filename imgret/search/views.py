"""The part of a scene that shows each line."""

import math
from typing import Any

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box
from imgret.pictures.views import View, tile_views
from imgret.search.events import Event, Events
from imgret.search.lines import Lines

# A picture is this many times as wide as its event, so that the ground round it shows.
_ROOM = 1.2


def window_of(snapshot: Snapshot, tile: Any, event: Event | None) -> Box:
    """The box that holds an event, or else a tile, in the pixels of the tile's scene."""
    scene = snapshot.scene(int(tile["scene"]))
    if event:
        return event.bounds(scene).within(scene.scene.grid.box)
    return snapshot.frame(scene).scene_box(int(tile["row"]), int(tile["col"]))


def views_of(snapshot: Snapshot, lines: Lines) -> list[View]:
    """A hot event is shown whole. So is the largest one in the tile that shows a scene."""
    rows = lines.rows
    events = lines.events
    if lines.group == "scene":
        held = Events(snapshot).in_tiles(rows)
        largest = {row: event for event in reversed(held) for row in held[event]}
        events = [largest.get(row) for row in rows.tolist()]
    return [
        _whole(event, view) if event else view
        for view, event in zip(tile_views(snapshot, rows), events, strict=True)
    ]


def _whole(event: Event, tile: View) -> View:
    """The tile itself if it holds all of the event; or else a square round it, no smaller."""
    if len(event.rows) == 1:
        return tile
    bounds = event.bounds(tile.scene)
    others = {member.scene.serial: member.scene for member in event.members}
    del others[tile.scene.serial]
    side = max(_ROOM * bounds.width, _ROOM * bounds.height, tile.box.width, tile.box.height)
    square = bounds.grown((side - bounds.width) / 2, (side - bounds.height) / 2)
    left, top = math.floor(square.left), math.floor(square.top)
    box = Box(left, top, left + math.ceil(side), top + math.ceil(side))
    return View(tile.scene, box if others else _moved_into(tile.scene, box), [*others.values()])


def _moved_into(scene: SceneRecord, box: Box) -> Box:
    whole = scene.scene.grid.box
    left = max(0, min(box.left, whole.right - box.width))
    top = max(0, min(box.top, whole.bottom - box.height))
    return Box(left, top, left + box.width, top + box.height).within(whole)

"""From what was pointed at on the page to a tile, a scene or an example."""

import math

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.explorer.messages import Pointer
from imgret.explorer.uploads import Uploads
from imgret.geo.box import Box
from imgret.options.examples import Example
from imgret.pictures.views import View


def scene_at(snapshot: Snapshot, key: str) -> SceneRecord:
    if scene := snapshot.scene_with_key(key):
        return scene
    raise InputError("The archive has no such scene. It may have been removed: reload the page.")


def row_at(snapshot: Snapshot, tile: str) -> np.ndarray:
    """The tile's row, as an array of one."""
    row = snapshot.find_tile(tile)
    if row is None:
        raise InputError("The archive has no such tile. It may have been removed: search again.")
    return np.array([row])


def example_at(snapshot: Snapshot, uploads: Uploads, pointer: Pointer) -> Example:
    if pointer.upload is not None:
        path = uploads.path_of(pointer.upload)
        return Example(path, name=path.name)
    if pointer.scene is None:
        return Example(snapshot.tile_ids(row_at(snapshot, pointer.tile or ""))[0])
    scene = scene_at(snapshot, pointer.scene)
    if pointer.box:
        return _in_box(snapshot, scene, Box(*pointer.box))
    return _under_point(snapshot, scene, *(pointer.point or (0, 0)))


def _in_box(snapshot: Snapshot, scene: SceneRecord, box: Box) -> Example:
    across, down = snapshot.frame(scene).step
    window = (box.left * across, box.top * down, box.width * across, box.height * down)
    return Example(scene.key, window, name=f"a box in {scene.name}")


def _under_point(snapshot: Snapshot, scene: SceneRecord, x: float, y: float) -> Example:
    rows = snapshot.rows_of(scene.serial)
    tiles = snapshot.tiles(rows)
    half = snapshot.settings.tile_size / 2
    from_centre = np.maximum(np.abs(tiles["col"] + half - x), np.abs(tiles["row"] + half - y))
    if from_centre.min() > half:
        raise InputError("The archive has no tile there. Click where the scene has data.")
    return Example(snapshot.tile_ids(rows[[from_centre.argmin()]])[0])


def view_text(view: View) -> str:
    """A view as the page names it: its box, and then the keys of its scenes."""
    return ",".join([*map(str, view.box), view.scene.key, *(one.key for one in view.neighbours)])


def view_at(snapshot: Snapshot, text: str) -> View:
    parts = text.split(",")
    try:
        box = Box(*map(float, parts[:4]))
        scene, *neighbours = (scene_at(snapshot, key) for key in parts[4:])
    except (TypeError, ValueError) as error:
        raise InputError(f"{text!r} is no view of a hit. Search again.") from error
    inside = box.within(scene.scene.grid.box)
    if not (inside.width > 0 and inside.height > 0 and math.isfinite(box.width + box.height)):
        raise InputError(f"{text!r} lies outside its scene. Search again.")
    return View(scene, box if neighbours else inside, neighbours)

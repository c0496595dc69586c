"""What a picture shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box


class View(NamedTuple):
    """A box of a scene. Where it passes the scene's edge, `neighbours` fill it in.

    An `outline` in the scene's pixels is drawn on its picture.
    """

    scene: SceneRecord
    box: Box
    neighbours: Sequence[SceneRecord] = ()
    outline: Any = None


def tile_views(snapshot: Snapshot, rows: np.ndarray) -> list[View]:
    tiles = snapshot.tiles(rows)
    scenes = snapshot.scenes_of(tiles["scene"].tolist())
    origins = tiles[["row", "col"]].tolist()
    return [
        View(scene, snapshot.frame(scene).scene_box(*origin))
        for scene, origin in zip(scenes, origins, strict=True)
    ]

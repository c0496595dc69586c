"""Pictures of an archive's tiles, and of examples."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np
from PIL import Image

from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.pictures.rendering import placeholder, render, render_window, squared
from imgret.scenes.pixels import Pixels, open_pixels

THUMBNAIL = 128


class ExampleTile(Protocol):
    """Either a row of the archive, or (bands, rows, columns) reflectance."""

    @property
    def row(self) -> int | None: ...

    @property
    def pixels(self) -> np.ndarray | None: ...


def tile_pixels(snapshot: Snapshot, rows: np.ndarray) -> Iterator[tuple[int, Pixels, Box]]:
    """The position in `rows`, the pixels and the box of each tile whose source can be read."""
    tiles = snapshot.tiles(rows)
    for serial in np.unique(tiles["scene"]).tolist():  # so that each scene is opened once
        record = snapshot.scene(serial)
        frame = snapshot.frame(record)
        found = []
        with suppress(SceneError), open_pixels(record.scene, snapshot.settings.ranges) as read:
            for index in np.flatnonzero(tiles["scene"] == serial).tolist():
                box = frame.scene_box(int(tiles["row"][index]), int(tiles["col"][index]))
                found.append((index, read(box, frame.tile_shape), box))
        yield from found


def tile_pictures(
    snapshot: Snapshot, rows: np.ndarray, view: str = "auto", size: int = THUMBNAIL
) -> list[Image.Image]:
    """A square picture of each tile, north up; or a placeholder where its source has gone."""
    pictures = [placeholder(size)] * len(rows)
    scenes = snapshot.scenes_of(snapshot.tiles(rows)["scene"].tolist())
    for index, pixels, box in tile_pixels(snapshot, rows):
        picture = render_window(pixels, box, snapshot.settings.bands, view)
        if scenes[index].scene.grid.south_up:
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        pictures[index] = squared(picture, size)
    return pictures


def example_picture(snapshot: Snapshot, example: ExampleTile, view: str, size: int) -> Image.Image:
    if example.pixels is None:
        return tile_pictures(snapshot, np.array([example.row]), view, size)[0]
    return squared(render(example.pixels, snapshot.settings.bands, view), size)

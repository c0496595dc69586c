"""Pictures of tiles, read from their sources. The archive itself keeps no pixels."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageDraw

from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.colours import as_bytes, brightness, channels
from imgret.geo.box import Box
from imgret.heat.pixels import HotPixels
from imgret.scenes.pixels import Pixels, open_pixels
from imgret.search.examples import Resolved

MARK = (0, 255, 255, 255)
_BACKDROP = (43, 47, 54)


def render(values: np.ndarray, roles: Sequence[str], view: str = "auto") -> Image.Image:
    """(bands, rows, columns) reflectance as an RGBA picture, clear where nothing is known.

    Unless `view` is "true", short-wave infrared is shown where there is any: heat is invisible in true colour.
    """
    chosen = channels(roles, infrared=view != "true")
    trio = np.nan_to_num(values[chosen])
    # More headroom than the network's stretch, so that lava keeps its colours and cloud its shape.
    light = brightness(trio * np.float32(0.6)) if roles[chosen[0]] == "swir22" else brightness(trio)
    return Image.fromarray(np.dstack([*as_bytes(light), ~np.isnan(values[chosen]).all(0) * np.uint8(255)]))


def render_window(pixels: Pixels, box: Box, roles: Sequence[str], view: str) -> Image.Image:
    picture = render(pixels.values, roles, view)
    if view == "heat" and pixels.infrared and (hot := HotPixels.find(pixels.infrared)):
        inside, draw = hot.inside(box), ImageDraw.Draw(picture)
        zoom_x, zoom_y = picture.width / (box[2] - box[0]), picture.height / (box[3] - box[1])
        half_x, half_y = (max(0, step * zoom - 1) / 2 for step, zoom in zip(hot.step, (zoom_x, zoom_y), strict=True))
        for x, y in zip((hot.x[inside] - box[0]) * zoom_x, (hot.y[inside] - box[1]) * zoom_y, strict=True):
            draw.rectangle((x - half_x, y - half_y, x + half_x, y + half_y), MARK)
    return picture


def tile_pixels(snapshot: Snapshot, rows: np.ndarray) -> Iterator[tuple[int, Pixels, Box]]:
    """The position in `rows`, pixels and scene box of each tile whose source can be read. A scene is opened once."""
    tiles = snapshot.tiles(rows)
    for serial in np.unique(tiles["scene"]).tolist():
        record, found = snapshot.scene(serial), []
        frame = snapshot.frame(record)
        with suppress(SceneError), open_pixels(record.scene, snapshot.settings.ranges) as read:
            for index in np.flatnonzero(tiles["scene"] == serial).tolist():
                box = frame.scene_box(int(tiles["row"][index]), int(tiles["col"][index]))
                found.append((index, read(box, frame.tile_shape), box))
        yield from found


def tile_pictures(snapshot: Snapshot, rows: np.ndarray, view: str = "auto", size: int = 128) -> list[Image.Image]:
    """A square picture of each tile, or a placeholder where its source has gone."""
    pictures = [placeholder(size)] * len(rows)
    for index, pixels, box in tile_pixels(snapshot, rows):
        picture = render_window(pixels, box, snapshot.settings.bands, view)
        if snapshot.scene(int(snapshot.tiles(rows[[index]])["scene"][0])).scene.grid.south_up:
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        pictures[index] = squared(picture, size)
    return pictures


def example_picture(snapshot: Snapshot, example: Resolved, view: str, size: int) -> Image.Image:
    if example.pixels is None:
        return tile_pictures(snapshot, np.array([example.row]), view, size)[0]
    return squared(render(example.pixels, snapshot.settings.bands, view), size)


def squared(picture: Image.Image, size: int) -> Image.Image:
    zoom = size / max(picture.size)
    picture = picture.resize(
        (max(1, round(picture.width * zoom)), max(1, round(picture.height * zoom))), Image.Resampling.NEAREST
    )
    square = Image.new("RGB", (size, size), _BACKDROP)
    square.paste(picture, ((size - picture.width) // 2, (size - picture.height) // 2), picture)
    return square


def placeholder(size: int) -> Image.Image:
    picture = Image.new("RGB", (size, size), _BACKDROP)
    ImageDraw.Draw(picture).text(
        (size / 2, size / 2), "source missing", (190, 190, 190), anchor="mm", font_size=max(9, size // 10)
    )
    return picture


def png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()

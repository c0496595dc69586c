"""Pictures of an archive's tiles and events, and of examples."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image

from imgret.archive.freshness import open_source
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import ChangedSourceError, SceneError
from imgret.geo.box import Box
from imgret.geo.tiling import MAX_TILE_SPAN
from imgret.pictures.heat import hot_mask
from imgret.pictures.rendering import draw_outline, placeholder, render, render_with_heat, squared
from imgret.pictures.views import View, tile_views
from imgret.scenes.pixels import Reader

log = logging.getLogger(__name__)

THUMBNAIL = 128
# A view of more pixels a side, at the archive's resolution, is shrunk to this many.
MAX_SIDE = 1024


class ExampleTile(Protocol):
    """Either a row of the archive, or (bands, rows, columns) reflectance with its `roles`."""

    @property
    def row(self) -> int | None: ...

    @property
    def pixels(self) -> np.ndarray | None: ...

    @property
    def roles(self) -> Sequence[str]: ...

    @property
    def outline(self) -> Any: ...

    @property
    def view(self) -> View | None: ...


class Seen(NamedTuple):
    """The reflectance of the view at a `position`, and its hot pixels if they matter."""

    position: int
    values: np.ndarray
    hot: np.ndarray | None


class Unseen(NamedTuple):
    """Why the view at a `position` cannot be read."""

    position: int
    error: SceneError


def read_views(
    snapshot: Snapshot, views: Sequence[View], marked: bool = False
) -> Iterator[Seen | Unseen]:
    """An outcome for each view. Each scene is opened once."""
    by_scene = defaultdict(list)
    for position, view in enumerate(views):
        by_scene[view.scene.serial].append(position)
    for positions in by_scene.values():
        found: list[Seen | Unseen] = []
        try:
            with _opened(snapshot, [views[at] for at in positions]) as read:
                for position in positions:
                    view = views[position]
                    if view.neighbours:
                        found.append(Seen(position, *_mosaic(snapshot, view, marked)))
                    else:
                        found.append(Seen(position, *_read(snapshot, view, read, marked)))
        except SceneError as error:
            found += [Unseen(position, error) for position in positions[len(found) :]]
        yield from found


def _opened(snapshot: Snapshot, views: Sequence[View]) -> AbstractContextManager[Reader]:
    """The scene of some views. One that is too large for memory is read by skipping pixels."""
    is_large = any(max(view.box.width, view.box.height) > MAX_TILE_SPAN for view in views)
    return open_source(snapshot, views[0].scene, preview=is_large)


def _shape(snapshot: Snapshot, view: View) -> tuple[int, int]:
    step_x, step_y = snapshot.frame(view.scene).step
    rows, cols = view.box.height / step_y, view.box.width / step_x
    shrink = max(1, max(rows, cols) / max(MAX_SIDE, snapshot.settings.tile_size))
    return max(1, round(rows / shrink)), max(1, round(cols / shrink))


def _read(
    snapshot: Snapshot, view: View, read: Reader, marked: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    values = read(view.box, _shape(snapshot, view)).values
    return values, hot_mask(snapshot, view.scene, view.box, values, marked=marked)


def _mosaic(snapshot: Snapshot, view: View, marked: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel comes from the first scene that has it."""
    height, width = _shape(snapshot, view)
    box = view.box
    rows, cols = np.mgrid[:height, :width] + 0.5
    x, y = box.left + cols * box.width / width, box.top + rows * box.height / height
    lon, lat = view.scene.scene.grid.to_degrees(x, y)
    values = np.full((len(snapshot.settings.bands), height, width), np.nan, np.float32)
    hot = np.zeros((height, width), bool)
    for record in (view.scene, *view.neighbours):
        x, y = record.scene.grid.to_pixels(lon, lat)
        wanted = record.scene.grid.box.holds(x, y) & np.isnan(values).all(0)
        if wanted.any():
            with suppress(SceneError):  # a neighbour's source may have gone
                values[:, wanted], hot[wanted] = _at(snapshot, record, x[wanted], y[wanted], marked)
    return values, hot


def _at(
    snapshot: Snapshot, record: SceneRecord, x: np.ndarray, y: np.ndarray, marked: bool
) -> tuple[np.ndarray, np.ndarray | bool]:
    """The reflectance at some points of a scene, and whether they are hot."""
    box = Box(*(math.floor(edge) for edge in (x.min(), y.min(), x.max() + 1, y.max() + 1)))
    with _opened(snapshot, [View(record, box)]) as read:
        values, hot = _read(snapshot, View(record, box), read, marked)
    _, height, width = values.shape
    rows = ((y - box.top) * height / box.height).astype(int)
    cols = ((x - box.left) * width / box.width).astype(int)
    return values[:, rows, cols], hot is not None and hot[rows, cols]


def pictures_of(
    snapshot: Snapshot, views: Sequence[View], view: str = "auto", size: int = THUMBNAIL
) -> list[Image.Image]:
    """A square picture of each, north up; or a placeholder where its source has gone or changed."""
    pictures = {}
    changes = {}
    for outcome in read_views(snapshot, views, marked=view == "heat"):
        if isinstance(outcome, Unseen):
            pictures[outcome.position] = placeholder(size, outcome.error)
            if isinstance(outcome.error, ChangedSourceError):
                changes[views[outcome.position].scene.serial] = outcome.error
            continue
        picture = render_with_heat(outcome.values, outcome.hot, snapshot.settings.bands, view)
        shown = views[outcome.position]
        south_up = shown.scene.scene.grid.south_up
        if south_up:
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        pictures[outcome.position] = picture = squared(picture, size)
        if shown.outline:
            draw_outline(picture, shown.outline, shown.box, south_up)
    for change in changes.values():
        log.warning("No picture: %s.", change)
    return [pictures[position] for position in range(len(views))]


def tile_pictures(
    snapshot: Snapshot, rows: np.ndarray, view: str = "auto", size: int = THUMBNAIL
) -> list[Image.Image]:
    return pictures_of(snapshot, tile_views(snapshot, rows), view, size)


def example_picture(snapshot: Snapshot, example: ExampleTile, view: str, size: int) -> Image.Image:
    if example.view:
        return pictures_of(snapshot, [example.view], view, size)[0]
    if example.pixels is None:
        return tile_pictures(snapshot, np.array([example.row]), view, size)[0]
    picture = squared(render(example.pixels, example.roles, view), size)
    if example.outline:
        draw_outline(picture, example.outline, Box.of_size(*example.pixels.shape[:0:-1]))
    return picture

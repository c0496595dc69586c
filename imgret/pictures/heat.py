"""Which pixels of a picture are hot."""

from collections.abc import Iterator

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box
from imgret.heat.objects import find_hot_objects
from imgret.scenes.infrared import infrared_bands, infrared_step
from imgret.scenes.pixels import open_pixels
from imgret.tiles.heat import SceneHeat
from imgret.tiles.hot_objects import outline_of

# A scene of format 1 has its heat found anew, which is too slow for a box of more pixels a side.
MAX_SEARCHED_SPAN = 2048


def hot_mask(
    snapshot: Snapshot, record: SceneRecord, box: Box, values: np.ndarray, *, marked: bool
) -> np.ndarray | None:
    """Flags for `values`, which were read from a box of a scene.

    They are None unless heat is to be `marked`, or a band has gaps that may be over its range.
    """
    gaps = np.isnan(values)
    has_gaps = (gaps.any(0) & ~gaps.all(0)).any()
    if not (marked or has_gaps) or not infrared_bands(record.scene):
        return None
    import shapely

    _, height, width = values.shape
    x = box.left + (np.arange(width) + 0.5) * box.width / width
    y = box.top + (np.arange(height) + 0.5) * box.height / height
    half_pixel = np.array([box.width / width, box.height / height]) / 2
    mask = np.zeros((height, width), bool)
    outlines = shapely.from_wkb(list(_outlines(snapshot, record, box)))
    for outline in outlines[shapely.intersects(outlines, shapely.box(*box))]:
        left, top, right, bottom = Box(*outline.bounds).grown(*half_pixel)
        near = np.ix_((y > top) & (y <= bottom), (x > left) & (x <= right))
        inside = shapely.intersects_xy(outline, x[near[1]], y[near[0]])
        # Zoomed out, a small object lies between the pixels' centres.
        mask[near] |= inside if inside.any() else True
    return mask


def _outlines(snapshot: Snapshot, record: SceneRecord, box: Box) -> Iterator[bytes]:
    """Those of a scene's likely objects, or at least of those in a box."""
    if record.format > 1:
        stored = snapshot.catalogue.objects.likely_in([record.serial]).get(record.serial, [])
        yield from (found.outline for found in stored)
    elif max(box.width, box.height) <= MAX_SEARCHED_SPAN:
        heat = SceneHeat(record.scene, snapshot.frame(record), snapshot.settings)
        with open_pixels(record.scene, snapshot.settings.ranges) as read:
            window = read(heat.with_surroundings(box), heat.frame.tile_shape).infrared
        if window is None:
            return
        height, width = window.bands.shape
        rows, cols = window.top + np.arange(height), window.left + np.arange(width)
        for found in find_hot_objects(window.bands, heat.pixel_metres):
            if found.likely:
                yield outline_of(found.renumbered(rows, cols), infrared_step(record.scene)).wkb

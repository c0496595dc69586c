"""An example's window from its pixels: seen among its real surroundings, in several turns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from shapely import affinity

from imgret.features.cells import CELL, CENTRE
from imgret.features.statistics import looks_cloudy
from imgret.geo.box import Box
from imgret.geo.tiling import Frame
from imgret.search.inside import LEAST_CLEAR
from imgret.search.matches.shapes import DOT, pooled, reach_of, zones_at
from imgret.search.matches.windows import zone_means
from imgret.search.regions import Ground
from imgret.tiles.settings import Settings

# Quarter turns, and whether to mirror. Any first few are spread well. Views at 45° added nothing,
# since the cells' axes are chosen to change little with a turn.
VIEWS = [(0, 0), (3, 1), (2, 1), (1, 0), (2, 0), (1, 1), (0, 1), (3, 0)]
# The network takes most of what it knows of a cell from within so many pixels.
SURROUNDINGS = 32


@dataclass(frozen=True)
class Patch:
    """A square round an outline, at the archive's resolution. Past the scene's edge it is mirrored.

    Attributes:
        values: Reflectance, with NaN where nothing is known.
        usable: The pixels that may stand for the example.
        outline: In the square's pixels.
        omits_cloud: Whether some of the outline is left out as cloud.
    """

    values: np.ndarray
    usable: np.ndarray
    outline: Any
    omits_cloud: bool

    @classmethod
    def read(cls, ground: Ground, frame: Frame, outline: Any) -> "Patch":
        """`outline` is in the frame's pixels."""
        left, top, right, bottom = outline.bounds
        x, y = round((left + right) / 2), round((top + bottom) / 2)
        half = side_for(affinity.translate(outline, -x, -y)) // 2
        square = Box(x - half, y - half, x + half, y + half)
        part = Box(*map(int, square.within(Box.of_size(frame.width, frame.height))))
        shape = int(part.height), int(part.width)
        with ground.opened() as read:
            pixels = read(frame.scene_box(int(part.top), int(part.left), shape), shape)
        cloud = pixels.cloud
        if cloud is None and ground.scene.bands[0].unit == "reflectance":
            cloud = looks_cloudy(pixels.values, [band.role for band in ground.scene.bands])

        padding = [
            (int(part.top - square.top), int(square.bottom - part.bottom)),
            (int(part.left - square.left), int(square.right - part.right)),
        ]
        outline = affinity.translate(outline, -square.left, -square.top)
        known = np.pad(~np.isnan(pixels.values).all(0), padding)
        clear = known if cloud is None else known & np.pad(cloud < 0.5, padding)
        core, whole = _zones(outline, 2 * half)
        is_clear = (whole * clear).sum() > LEAST_CLEAR * (whole * known).sum()
        return cls(
            values=np.pad(pixels.values, [(0, 0), *padding], "symmetric"),
            usable=clear if is_clear else known,
            outline=outline,
            omits_cloud=bool(is_clear and (core * (known & ~clear)).any()),
        )

    def window(self, settings: Settings, views: int) -> np.ndarray:
        """The mean of its zones' cells, over the first few `VIEWS`."""
        extractor = settings.extractor()
        picture = extractor.picture(self.values)
        gaps = np.isnan(picture)
        means = np.nansum(picture, (1, 2)) / np.maximum((~gaps).sum((1, 2)), 1)
        picture = np.where(gaps, means[:, None, None].astype(np.float32), picture)
        core, whole = _zones(self.outline, len(self.usable)) * self.usable
        planes = np.array([*picture, core if core.any() else whole, whole])
        windows = []
        for quarters, is_mirrored in VIEWS[:views]:
            view = np.rot90(planes[..., ::-1] if is_mirrored else planes, quarters, (1, 2))
            # A cell describes the pixels round its centre, which is not its middle.
            weights = pooled(np.roll(view[3:], CELL // 2 - CENTRE, (1, 2)), CELL)
            windows.append(zone_means(extractor.cells(view[:3]), weights))
        return np.asarray(np.mean(windows, 0))


def side_for(centred: Any) -> int:
    """The side of a square that holds an outline with its surroundings."""
    return CELL * math.ceil(2 * (reach_of(centred) + SURROUNDINGS) / CELL)


def _zones(outline: Any, side: int) -> np.ndarray:
    dots = np.arange(DOT / 2, side, DOT)
    return zones_at(outline, dots, dots).repeat(DOT, 1).repeat(DOT, 2)

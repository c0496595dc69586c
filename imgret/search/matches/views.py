"""An example's window from its pixels: seen among its real surroundings, in several turns."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from imgret.features.cells import CELL, CENTRE
from imgret.features.statistics import looks_cloudy
from imgret.features.turning import turned
from imgret.geo.box import Box
from imgret.geo.tiling import Frame
from imgret.search.inside import LEAST_CLEAR, mirrored_from, solid_cloud
from imgret.search.matches.shapes import DOT, is_box, pooled, reach_of, zones_at
from imgret.search.matches.windows import zone_means
from imgret.search.regions import Ground
from imgret.tiles.settings import Settings

# Degrees, and whether to mirror. The views of one slant differ by quarter turns and mirrorings,
# which change a thing's cells little, so they are averaged. Another slant changes them much.
VIEWS = [
    *[(0, 0), (270, 1), (45, 0), (180, 1), (22, 0), (135, 1)],
    *[(90, 0), (292, 1), (225, 1), (158, 0), (315, 0), (248, 1)],
]
# Pixels round a window that the network is shown too. It takes little from further out.
SURROUNDINGS = 20


@dataclass(frozen=True)
class Patch:
    """A square round an outline, at the archive's resolution. Past the scene's edge it is mirrored.

    Attributes:
        values: Reflectance, with NaN where nothing is known.
        usable: The pixels that may stand for the example.
        outline: In the square's pixels.
        is_spoilt: Whether it has any cloud or fill.
        omits_cloud: Whether some of the outline is left out as cloud.
    """

    values: np.ndarray
    usable: np.ndarray
    outline: Any
    is_spoilt: bool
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
        clear = known if cloud is None else known & np.pad(~solid_cloud(cloud), padding)
        core, whole = _zones(outline, 2 * half)
        is_clear = (whole * clear).sum() > LEAST_CLEAR * (whole * known).sum()
        usable = clear if is_clear else known
        return cls(
            values=np.pad(pixels.values, [(0, 0), *padding], "symmetric"),
            usable=usable,
            is_spoilt=int(usable.sum()) < math.prod(shape),
            outline=outline,
            omits_cloud=bool(is_clear and (core * (known & ~clear)).any()),
        )

    def windows(self, settings: Settings, views: int) -> list[np.ndarray]:
        """Its zones' mean cells for each slant among the first few `VIEWS`, upright first."""
        picture = settings.extractor().picture(self.values)
        if self.usable.any() and self.is_spoilt:
            picture = mirrored_from(picture, self.usable)
        picture = np.nan_to_num(picture)  # a band may lack a pixel that others have
        core, whole = _zones(self.outline, len(self.usable)) * self.usable
        planes = np.array([*picture, core if core.any() else whole, whole])
        by_slant = defaultdict(list)
        for degrees, is_mirrored in VIEWS[:views]:
            view = turned(planes[..., ::-1] if is_mirrored else planes, degrees)
            slant = min(degrees % 90, -degrees % 90)
            by_slant[slant].append(_window(settings, view))
        windows = [np.mean(windows, 0) for windows in by_slant.values()]
        if views > 1 and not is_box(self.outline) and core.any():
            # A polygon is also drawn round a stuff, such as mud, whatever lies beside it.
            inside = shapely.contains_xy(self.outline, *np.indices(core.shape)[::-1] + 0.5)
            planes[:3] = mirrored_from(picture, (inside & self.usable) | (core > 0))
            windows.append(_window(settings, planes))
        return windows


def _window(settings: Settings, planes: np.ndarray) -> np.ndarray:
    """From the three planes of a picture, and those of its zones."""
    cells = settings.extractor().cells(planes[:3])
    # A cell describes the pixels round its centre, which is not its middle.
    weights = pooled(np.roll(planes[3:], CELL // 2 - CENTRE, (1, 2)), CELL)
    return zone_means(cells, weights)


def side_for(centred: Any) -> int:
    """The side of a square that holds an outline in any turn, with its surroundings."""
    radius = np.hypot(*shapely.get_coordinates(centred).T).max()
    margin = reach_of(centred) - np.abs(centred.bounds).max() + SURROUNDINGS
    return CELL * math.ceil(2 * (radius + margin) / CELL)


def _zones(outline: Any, side: int) -> np.ndarray:
    dots = np.arange(DOT / 2, side, DOT)
    return zones_at(outline, dots, dots).repeat(DOT, 1).repeat(DOT, 2)

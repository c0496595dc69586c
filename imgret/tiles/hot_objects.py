"""What an archive keeps of each hot object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgret.geo.grid import Grid
from imgret.geo.joining import joined
from imgret.heat.figures import Figures
from imgret.heat.objects import HotObject

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

# Crust hides stretches of a flow. So an object joins those within this share of its length in one
# event, though never less than the first of these gaps in metres, nor more than the second.
_GAP_SHARE = 0.5
_EVENT_GAPS = (150, 500)


class Place(NamedTuple):
    """In degrees; NaN if it is not on the Earth."""

    lon: float
    lat: float


@dataclass(frozen=True, eq=False)
class ObjectRecord:
    """A hot object of one scene.

    Attributes:
        event: A number that the objects of one event of the scene share; None for a weak candidate.
        middle: Its pixel that is nearest to its centre.
        hottest: Its hottest pixel.
        outline: In the scene's pixels, as well-known binary.
        footprint: The same in degrees; None if it is not on the Earth.
        tiles: The positions, among the scene's tiles, of those that hold it; the fullest first.
    """

    event: int | None
    figures: Figures
    middle: Place
    hottest: Place
    outline: bytes
    footprint: bytes | None
    tiles: Sequence[int]


def outline_of(found: HotObject, step: tuple[float, float]) -> "BaseGeometry":
    """In the scene's pixels, of which each of the object's measures `step`."""
    import shapely

    rows, cols = found.rows, found.cols
    breaks = np.flatnonzero((np.diff(cols) != 1) | (np.diff(rows) != 0))
    first = np.append(0, breaks + 1)
    last = np.append(breaks, len(rows) - 1)
    step_x, step_y = step
    left, right = cols[first] * step_x, (cols[last] + 1) * step_x
    runs = shapely.box(left, rows[first] * step_y, right, (rows[first] + 1) * step_y)
    return shapely.union_all(runs)


def footprints_of(outlines: Sequence["BaseGeometry"], grid: Grid) -> list[bytes | None]:
    """Outlines in degrees, as well-known binary."""
    import shapely

    from imgret.geo.areas import wrapped

    points, owners = shapely.get_coordinates(outlines, return_index=True)
    lon, lat = grid.to_degrees(*points.T)
    off_earth = np.bincount(owners, np.isnan(lon), len(outlines)) > 0
    # Each outline goes on past the antimeridian, rather than round the globe.
    start = lon[np.searchsorted(owners, owners)]
    lon = np.where(np.abs(lon - start) > 180, lon + np.copysign(360, start), lon)
    shapes = shapely.set_coordinates(np.array(outlines), np.nan_to_num(np.c_[lon, lat]))
    for index in np.unique(owners[np.abs(lon) > 180]):
        shapes[index] = wrapped(shapes[index])
    shapes[off_earth] = None
    return list(shapely.to_wkb(shapes))


def event_gaps(bounds: np.ndarray) -> np.ndarray:
    """The metres across which objects join others, from their (n, 4) bounds in metres."""
    lengths = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T)
    return np.asarray((_GAP_SHARE * lengths).clip(*_EVENT_GAPS))


def event_numbers(outlines: Sequence["BaseGeometry"], gaps: np.ndarray | float) -> list[int]:
    """The event of each outline, when each joins those within its gap."""
    import shapely

    if len(outlines) < 2:
        return [0] * len(outlines)
    pairs = shapely.STRtree(outlines).query(outlines, "dwithin", gaps)
    return joined(len(outlines), pairs.T.tolist())

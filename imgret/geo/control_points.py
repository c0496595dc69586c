"""Positions between ground control points, by GDAL's thin-plate spline.

On a Sentinel-1 scene with 210 points, each left out in turn, the spline missed by 12 m (root mean
square), and GDAL's polynomial by 111 m.

Importing this module loads rasterio, so `Grid` does so only for a grid that has control points.
"""

import logging
import threading
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer

logger = logging.getLogger(__name__)

# The time to fit a spline grows with the cube of its points, so more than this are thinned.
MAX_POINTS = 500

_Pair = tuple[np.ndarray, np.ndarray]


class Spline:
    """The mapping between pixels and map coordinates that passes through the control points.

    Threads may share it. It holds no file, and rasterio frees GDAL's part when it is collected.
    """

    def __init__(self, control: tuple[tuple[float, ...], ...]) -> None:
        points = _thinned(_distinct(np.array(control, float)))
        if len(points) < len(control):
            logger.debug("Using %d of %d control points", len(points), len(control))
        gcps = [GroundControlPoint(row, col, x, y, id="") for row, col, x, y in points.tolist()]
        self._transformer = GCPTransformer(gcps, tps=True)
        self._lock = threading.Lock()

    def to_map(self, cols: np.ndarray, rows: np.ndarray) -> _Pair:
        """The x and y of pixel positions, where (0, 0) is the first pixel's outer corner."""
        return self._apply(partial(self._transformer.xy, offset="ul"), rows, cols)

    def to_pixels(self, x: np.ndarray, y: np.ndarray) -> _Pair:
        """The columns and rows of map coordinates."""
        # np.positive changes nothing. Without an `op`, rasterio rounds down to whole pixels.
        rows, cols = self._apply(partial(self._transformer.rowcol, op=np.positive), x, y)
        return cols, rows

    def _apply(self, transform: Callable[..., _Pair], u: np.ndarray, v: np.ndarray) -> _Pair:
        """Transform arrays of any shape. rasterio takes flat ones, and warns of any not finite."""
        u, v = np.broadcast_arrays(np.asarray(u, float), np.asarray(v, float))
        finite = np.isfinite(u) & np.isfinite(v)
        first = np.full(u.shape, np.nan)
        second = np.full(u.shape, np.nan)
        if finite.any():
            with self._lock:
                first[finite], second[finite] = transform(u[finite], v[finite])
        return first, second


@lru_cache(maxsize=256)
def spline_through(control: tuple[tuple[float, ...], ...]) -> Spline:
    """The spline through (row, col, x, y) points. Recent ones are kept, since fitting is slow."""
    return Spline(control)


def _distinct(points: np.ndarray) -> np.ndarray:
    """Drop each point that repeats a pixel or a place: no spline passes through both of a pair."""
    for columns in (slice(0, 2), slice(2, 4)):
        _, firsts = np.unique(points[:, columns], axis=0, return_index=True)
        points = points[np.sort(firsts)]
    return points


def _thinned(points: np.ndarray) -> np.ndarray:
    """At most `MAX_POINTS`, spread evenly: each next one is the farthest from those before."""
    if len(points) <= MAX_POINTS:
        return points
    rows = points[:, 0]
    cols = points[:, 1]
    chosen = [0]
    gaps = np.full(len(points), np.inf)
    while len(chosen) < MAX_POINTS:
        last = chosen[-1]
        gaps = np.minimum(gaps, np.hypot(rows - rows[last], cols - cols[last]))
        chosen.append(int(gaps.argmax()))
    return points[chosen]

"""Matches as the lines of an answer, under a filter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from imgret.archive.fields import PAST_FIELDS, PLACE_FIELDS, TILE_FIELDS
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.search.conditions import Condition
from imgret.search.figures import DEGREE_DIGITS
from imgret.search.filters import POSITION, Filter, rows_in
from imgret.search.grouping import passing_events
from imgret.search.hits import WINDOW
from imgret.search.lines import Lines
from imgret.search.matches.peaks import Matches
from imgret.search.matches.shapes import Shape
from imgret.search.places import passes_place
from imgret.tiles.hot_objects import footprints_of

# These are tested on the tile under a match. A past is refused there, as for any tile.
_OF_THE_TILE = (*(name for name in TILE_FIELDS if name not in POSITION), *PAST_FIELDS)


class ByMatch:
    """A match is tested by its own position, and by the other figures of the tile under it.

    Attributes:
        allowed: Which rows may lie under a match; None if all that are alive may.
    """

    def __init__(self, snapshot: Snapshot, conditions: Filter) -> None:
        self._snapshot = snapshot
        self._area = conditions.area()
        self._tests = [test for test in conditions.on_figures(snapshot) if test.field in POSITION]
        self.allowed = conditions.scope(snapshot, also=_OF_THE_TILE)
        if self._tests:
            rows = rows_in(self.allowed, snapshot)
            for test in self._tests:
                rows = rows[_may_pass(test, snapshot, snapshot.tiles(rows))]
            self.allowed = np.zeros(len(snapshot), bool)
            self.allowed[rows] = True

    def passing(self, matches: Matches, shape: Shape) -> Matches:
        """Those of some matches on allowed tiles that pass."""
        if not (self._tests or self._area) or not len(matches):
            return matches
        lines = lines_of(self._snapshot, matches, shape)
        passed = passing_events(self._snapshot, lines, self._tests)
        if self._area:
            passed &= shapely.intersects(footprints_of_matches(self._snapshot, lines), self._area)
        return matches[passed]


def _may_pass(test: Condition, snapshot: Snapshot, tiles: np.ndarray) -> np.ndarray:
    """Whether some point of each tile could pass a test of position."""
    if test.field == "place_km":
        km = snapshot.places.locate(tiles["lon"], tiles["lat"]).km
        slack = np.linspace(-1, 1, 3) * snapshot.tile_radius / 1000
        passes = passes_place(test, snapshot, tiles["lon"], tiles["lat"])
        return np.any([passes, *(test.test_numbers((km + more).clip(0)) for more in slack)], 0)
    corners = tiles["corners"].transpose(1, 2, 0)
    if test.field in PLACE_FIELDS:
        return np.any([passes_place(test, snapshot, lon, lat) for lon, lat in corners], 0)
    return np.any([test.test_numbers(at) for at in corners[:, int(test.field == "lat")]], 0)


def lines_of(snapshot: Snapshot, matches: Matches, shape: Shape) -> Lines:
    zooms, limits, degrees = np.zeros((3, len(matches), 2))
    for scene, own in _by_scene(snapshot, matches.serials):
        grid = scene.scene.grid
        zooms[own] = snapshot.frame(scene).step
        limits[own] = grid.width, grid.height
        degrees[own] = np.stack(grid.to_degrees(*(matches.middles[own] * zooms[own]).T), 1)
    outlines = matches.outlines(shape, zooms)
    bounds = shapely.bounds(outlines).reshape(-1, 2, 2)
    corners = bounds[:, 0].round()
    ends = np.minimum(corners + (bounds[:, 1] - bounds[:, 0]).round().clip(1), limits)
    corners = corners.clip(0, ends - 1)

    of_tiles = Lines.of_tiles(snapshot, matches.tiles)
    figures = of_tiles.figures | {"distance": matches.distances}
    figures |= dict(zip(("lon", "lat"), degrees.round(DEGREE_DIGITS).T, strict=True))
    figures |= dict(zip(WINDOW, np.c_[corners, ends - corners].T, strict=True))
    return replace(of_tiles, group="match", figures=figures, outlines=outlines)


def footprints_of_matches(snapshot: Snapshot, lines: Lines) -> np.ndarray:
    """In degrees, as far as they lie in their scenes; None off the Earth."""
    assert lines.outlines is not None
    footprints = np.full(len(lines), None, object)
    for scene, own in _by_scene(snapshot, snapshot.tiles(lines.rows)["scene"]):
        grid = scene.scene.grid
        inside = shapely.intersection(lines.outlines[own], shapely.box(*grid.box))
        footprints[own] = shapely.from_wkb(footprints_of(inside, grid))
    return footprints


def _by_scene(snapshot: Snapshot, serials: np.ndarray) -> Iterator[tuple[SceneRecord, np.ndarray]]:
    """Each scene with its positions."""
    order = np.argsort(serials, kind="stable")
    distinct, starts = np.unique(serials[order], return_index=True)
    return zip(snapshot.scenes_of(distinct.tolist()), np.split(order, starts[1:]), strict=False)

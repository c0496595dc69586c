"""What each query is not allowed to find."""

import datetime
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.items import Items
from imgret.evaluation.queries import Query
from imgret.geo.sphere import on_sphere
from imgret.io.text import folded

if TYPE_CHECKING:
    from pyproj import Geod

# Two tiles show the same ground if their centres are nearer than this many sides of a tile. It is
# just under 1, which leaves out a tile that only adjoins the other.
SAME_GROUND_SIDES = 0.99
# A distance on the sphere is within this share of that on the WGS 84 ellipsoid, whose radii of
# curvature (6,335 to 6,400 km) differ from the sphere's 6,371 km by 0.6% at most.
SPHERE_ERROR = 0.01
METRES_PER_KM = 1000

_NONE = np.empty(0, int)


@dataclass(frozen=True, eq=False, kw_only=True)
class Exclusions:
    """A query never finds what shows its own ground. More can be held out.

    Attributes:
        items: What is ranked.
        groups: Each item's group, or "" if it has none.
        grouped_by: The column that the groups come from.
        hold_out_group: Whether a query's whole group is left out.
        days: Leave out all within this many days of the query.
        km: Leave out all within this distance of the query.
    """

    items: Items
    groups: Sequence[str]
    grouped_by: str
    hold_out_group: bool = False
    days: float | None = None
    km: float | None = None

    def with_group(self, query: Query) -> Query:
        """The query with its group filled in. One that has none is a group of its own."""
        group = self._stated_group(query) or self._group_of_own_item(query)
        if self.hold_out_group and not group:
            raise InputError(
                f"{self._origin_of(query)} has no {self.grouped_by}, "
                "so nothing can be held out for it. Fill that column in."
            )
        return replace(query, group=group or query.id)

    def of(self, query: Query) -> np.ndarray:
        """The items that this query may not find. Some may stand more than once."""
        excluded = [self._sharing_pixels(query), self._same_ground_and_day(query)]
        if self.hold_out_group:
            excluded.append(self._items_by_group.get(query.group, _NONE))
        if self.days is not None:
            excluded.append(self._within_days(query, self.days))
        if self.km is not None:
            excluded.append(self._within_km(query, self.km))
        return np.concatenate(excluded)

    def _stated_group(self, query: Query) -> str:
        """The group that a file of queries gives, spelt as the items spell it."""
        stated = query.attributes.get(self.grouped_by, "")
        return self._group_spellings.get(folded(stated), stated)

    def _group_of_own_item(self, query: Query) -> str:
        if query.item is not None:
            return self.groups[query.item]
        holders = self.items.holding(query.rows[:1])
        return self.groups[holders[0]] if len(holders) else ""

    def _origin_of(self, query: Query) -> str:
        """Where the user can find a query: the annotation of an object, else its id."""
        if query.item is not None and self.items.is_object(query.item):
            return self.items.objects[query.item][0].annotation.where
        return query.id

    def _sharing_pixels(self, query: Query) -> np.ndarray:
        """The query's own items, and those that overlap them in its scene."""
        items = self.items
        # Neither a whole scene nor a chip has a neighbour in its scene.
        if query.item is not None and (items.level == "scene" or items.snapshot.settings.chips):
            return items.holding(query.rows) if items.level == "object" else np.array([query.item])
        if not len(query.rows):
            return _NONE
        return items.holding(self._rows_overlapping(query.rows))

    def _rows_overlapping(self, rows: np.ndarray) -> np.ndarray:
        """The rows of one scene that overlap any of these, which are among them."""
        snapshot = self.items.snapshot
        size = snapshot.settings.tile_size
        own = snapshot.tiles(rows)
        scene_rows = snapshot.rows_of(int(own["scene"][0]))
        others = snapshot.tiles(scene_rows)
        overlap_down = np.abs(others["row"][:, None] - own["row"]) < size
        overlap_across = np.abs(others["col"][:, None] - own["col"]) < size
        return scene_rows[(overlap_down & overlap_across).any(axis=1)]

    def _same_ground_and_day(self, query: Query) -> np.ndarray:
        """The items of other scenes that show the query's tile on its own day."""
        if not query.day or not np.isfinite(query.tile["corners"]).all():
            return _NONE
        same_day = self._positions_by_day.get(query.day, _NONE)
        candidates = same_day[self.items.tiles["scene"][same_day] != query.tile["scene"]]
        corners = on_sphere(*query.tile["corners"].T)
        side = np.linalg.norm(corners[0] - corners[1])
        gaps = np.linalg.norm(self._centres[candidates] - corners.mean(axis=0), axis=1)
        same_ground = candidates[gaps < SAME_GROUND_SIDES * side]
        return self.items.holding(self.items.rows[same_ground])

    def _within_days(self, query: Query, days: float) -> np.ndarray:
        if not query.day:
            raise InputError(
                f"The query {query.id} has no date, so --hold-out-days cannot apply. "
                "Drop that option."
            )
        return np.flatnonzero(np.abs(self._day_numbers - _day_number(query.day)) <= days)

    def _within_km(self, query: Query, km: float) -> np.ndarray:
        """The items with a tile whose centre is this near to the query's, along the ellipsoid."""
        if not np.isfinite(query.tile["lon"]):
            raise InputError(
                f"The query {query.id} has no place, so --hold-out-km cannot apply. "
                "Drop that option."
            )
        limit = km * METRES_PER_KM
        centre = on_sphere(query.tile["lon"], query.tile["lat"])
        radius = float(np.linalg.norm(centre))
        # A geodesic from every query to every tile would be slow, so the sphere settles all tiles
        # but those near the limit. A tile with no place has a NaN chord, and is never near.
        chords = np.linalg.norm(self._centres - centre, axis=1)
        near = chords <= _chord(limit * (1 + SPHERE_ERROR), radius)
        doubtful = np.flatnonzero(near & (chords > _chord(limit * (1 - SPHERE_ERROR), radius)))
        if len(doubtful):
            near[doubtful] = _geodesic_metres(query.tile, self.items.tiles[doubtful]) <= limit
        all_far = self.items.least(~near)
        return np.flatnonzero(~all_far)

    @cached_property
    def _items_by_group(self) -> dict[str, np.ndarray]:
        return _indices_by_value(self.groups)

    @cached_property
    def _group_spellings(self) -> dict[str, str]:
        return {folded(group): group for group in self._items_by_group}

    @cached_property
    def _positions_by_day(self) -> dict[str, np.ndarray]:
        scenes = self.items.snapshot.scenes_of(self.items.tiles["scene"].tolist())
        return _indices_by_value(scene.date for scene in scenes)

    @cached_property
    def _day_numbers(self) -> np.ndarray:
        """Each item's date as a number, or NaN."""
        days = [scene.date for scene in self.items.scenes]
        return np.array([_day_number(day) if day else np.nan for day in days])

    @cached_property
    def _centres(self) -> np.ndarray:
        """The centre of the tile at each position, as a point in space."""
        return on_sphere(self.items.tiles["lon"], self.items.tiles["lat"])


def _indices_by_value(values: Iterable[str | None]) -> dict[str, np.ndarray]:
    """Where each value stands. Empty ones are left out."""
    indices = defaultdict(list)
    for index, value in enumerate(values):
        if value:
            indices[value].append(index)
    return {value: np.array(found) for value, found in indices.items()}


def _day_number(day: str) -> int:
    return datetime.date.fromisoformat(day).toordinal()


def _chord(arc: float, radius: float) -> float:
    """The straight line under an arc of a sphere. An arc past the antipode has no bound."""
    if arc >= math.pi * radius:
        return math.inf
    return 2 * radius * math.sin(arc / (2 * radius))


def _geodesic_metres(tile: np.void, others: np.ndarray) -> np.ndarray:
    """The distance from one tile's centre to each other's."""
    lon = np.full(len(others), tile["lon"], float)
    lat = np.full(len(others), tile["lat"], float)
    _, _, metres = _wgs84().inv(lon, lat, others["lon"].astype(float), others["lat"].astype(float))
    return metres


@cache
def _wgs84() -> "Geod":
    from pyproj import Geod

    return Geod(ellps="WGS84")

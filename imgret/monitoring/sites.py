"""The ground whose history is told: a named place, a point, an area, or what filters pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from imgret.archive.gazetteer import RADIUS_METRES, ground_of
from imgret.archive.place_table import NamedPlace
from imgret.archive.snapshot import Snapshot
from imgret.archive.spots import recurring
from imgret.errors import InputError
from imgret.geo.areas import circle
from imgret.geo.sphere import offsets_from, on_sphere
from imgret.options.history import POINT_RADIUS, PlaceOptions
from imgret.search.events import Event
from imgret.search.filters import POSITION, Filter, rows_in

# Tiles that spread further than any one scene does are no single place.
MAX_PLACE_KM = 200
# Heat that recurs within so many metres of a listed summit is its vent.
VENT_METRES = 3000

# Heat that comes within so many metres of being as near to two summits is of both.
_EQUALLY_NEAR = 300
# No summit further off than this can take a place's heat from it.
_NEIGHBOUR_METRES = 3 * RADIUS_METRES

Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Site:
    """Ground, with its dated tiles.

    Attributes:
        name: What a title calls it.
        rows: Those of its tiles, in order.
        area: What an event must reach, in degrees; None if any event in its tiles counts.
        summit: Its point, if it was given by one.
        centre: The middle of a named outline, which stands for its vent until heat recurs.
        place: The archive's place that it is. Heat that comes nearer to another is not its own.
    """

    name: str
    rows: np.ndarray
    area: Any = None
    summit: Point | None = None
    centre: Point | None = None
    place: NamedPlace | None = None

    @classmethod
    def round(cls, snapshot: Snapshot, point: Point, metres: float | None = None) -> "Site":
        metres = POINT_RADIUS if metres is None else metres
        area = circle(*point, metres)
        rows = snapshot.rows_near(*point, metres) if metres else Filter(area).rows(snapshot)
        name = f"{point[0]:.3f}, {point[1]:.3f}"
        return cls(name, _dated(snapshot, rows), area if metres else None, point)

    @classmethod
    def at(cls, snapshot: Snapshot, place: NamedPlace, metres: float | None = None) -> "Site":
        if place.outline:
            site = cls.passing(snapshot, Filter(ground_of(place)))
            is_in_view = len(snapshot.rows_near(place.lon, place.lat, 0)) > 0
            centre = (place.lon, place.lat) if is_in_view else None
            return replace(site, name=place.name, centre=centre)
        site = cls.round(
            snapshot, (place.lon, place.lat), RADIUS_METRES if metres is None else metres
        )
        return replace(site, name=place.name, place=place)

    @classmethod
    def passing(cls, snapshot: Snapshot, conditions: Filter) -> "Site":
        rows = rows_in(conditions.scope(snapshot, also=POSITION), snapshot)
        name = "; ".join(conditions.where) if conditions.bbox is None else "The area"
        return cls(name, _dated(snapshot, rows), conditions.area())

    def within(self, scope: np.ndarray | None) -> "Site":
        return self if scope is None else replace(self, rows=self.rows[scope[self.rows]])

    def own(self, snapshot: Snapshot, events: Sequence[Event]) -> list[Event]:
        """Those among some events in its tiles that are its own."""
        middles = np.reshape([event.middle for event in events], (-1, 2)).T
        is_own = np.ones(len(events), bool)
        if self.place and events:
            is_own &= _is_nearest(snapshot, self.place, events)
        if self.area is not None:
            # An event's middle is hot, so only those whose middles lie outside need their outlines.
            for index in np.flatnonzero(
                is_own & ~shapely.intersects_xy(self.area, *middles)
            ).tolist():
                is_own[index] = shapely.intersects(self.area, events[index].footprint())
        return [event for event, kept in zip(events, is_own, strict=True) if kept]

    def vent(self, snapshot: Snapshot, events: Sequence[Event]) -> Point | None:
        """Where its heat has most often been, or else its summit.

        A list gives a summit to within a kilometre or two, which may even lie outside every scene.
        Then the nearest tile stands for it.
        """
        middles = np.reshape([event.middle for event in events], (-1, 2))
        dates = np.array([event.members[0].scene.date or "" for event in events])
        is_near = np.isfinite(middles).all(1)
        if self.summit:
            is_near &= np.hypot(*offsets_from(*self.summit, *middles.T).T) <= VENT_METRES
        if spots := recurring(on_sphere(*middles[is_near].T), dates[is_near]):
            lon, lat = middles[is_near][spots[0]].tolist()
            return lon, lat
        point = self.summit or self.centre
        return point and _on_known_ground(snapshot, point)


def site_of(snapshot: Snapshot, options: PlaceOptions) -> Site:
    conditions = Filter.of(options)
    if options.place is None:
        site = Site.passing(snapshot, conditions)
    else:
        if isinstance(options.place, str):
            site = Site.at(snapshot, snapshot.places.named(options.place), options.radius)
        else:
            lon, lat = options.place
            site = Site.round(snapshot, (lon, lat), options.radius)
        site = site.within(conditions.scope(snapshot, also=POSITION))
    if not len(site.rows):
        order = "" if isinstance(options.place, str) else "Longitude comes first. "
        raise InputError(f"No dated tile is there. {order}Compare with: imgret list")
    if options.place is None and options.bbox is None:
        _refuse_scattered(snapshot.tiles(site.rows))
    return site


def _is_nearest(snapshot: Snapshot, place: NamedPlace, events: Sequence[Event]) -> np.ndarray:
    """Whether each event comes as near to a place as to any other. A flow is of where it starts."""
    summits = [one for one in snapshot.places.places if not one.outline and one != place]
    offsets = offsets_from(
        place.lon, place.lat, *np.reshape([(one.lon, one.lat) for one in summits], (-1, 2)).T
    )
    neighbours = offsets[np.hypot(*offsets.T) < _NEIGHBOUR_METRES]
    if not len(neighbours):
        return np.ones(len(events), bool)
    shapes, of_event = outlines_of(events)
    shapes = shapely.transform(shapes, lambda xy: offsets_from(place.lon, place.lat, *xy.T))
    metres = np.full((len(events), 1 + len(neighbours)), np.nan)
    points = shapely.points([(0, 0), *neighbours])
    np.fmin.at(metres, of_event, shapely.distance(shapes[:, None], points))
    return np.asarray(~(metres[:, 0] > metres.min(1) + _EQUALLY_NEAR))


def outlines_of(events: Sequence[Event]) -> tuple[np.ndarray, np.ndarray]:
    """Those of the events' hot objects, in degrees, and the index of the event of each."""
    members = [(number, one) for number, event in enumerate(events) for one in event.members]
    shapes = shapely.from_wkb([member.record.footprint for _, member in members])
    return shapes, np.array([number for number, _ in members])


def _dated(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    return rows[~np.isnat(snapshot.days[snapshot.column("scene")[rows]])]


def _on_known_ground(snapshot: Snapshot, summit: Point) -> Point:
    tiles = snapshot.tiles(snapshot.rows_near(*summit, POINT_RADIUS))
    if not len(tiles):
        return summit
    corners = offsets_from(*summit, tiles["corners"][..., 0], tiles["corners"][..., 1])
    if ((corners.min(1) <= 0) & (corners.max(1) >= 0)).all(1).any():
        return summit
    nearest = tiles[np.hypot(*corners.mean(1).T).argmin()]
    return float(nearest["lon"]), float(nearest["lat"])


def _refuse_scattered(tiles: np.ndarray) -> None:
    centres = np.nan_to_num(on_sphere(tiles["lon"], tiles["lat"]))
    extent_km = np.ptp(centres, 0).max() / 1000
    if extent_km > MAX_PLACE_KM:
        raise InputError(
            f"These tiles lie {extent_km:,.0f} km or more apart. "
            "Narrow --where to one place, or add --place."
        )


def watched_rows(rows: np.ndarray, allowed: np.ndarray | None, sites: Sequence[Site]) -> np.ndarray:
    """Those of some rows that a filter allows and, if there are any sites, that lie at one."""
    if allowed is not None:
        rows = rows[allowed[rows]]
    return rows[np.any([np.isin(rows, site.rows) for site in sites], 0)] if sites else rows

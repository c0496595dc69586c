"""A place over time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from imgret.archive.snapshot import Snapshot
from imgret.geo.sphere import offsets_from
from imgret.heat.figures import FIGURES, combine, table_of
from imgret.monitoring.sites import Point, Site, outlines_of, site_of
from imgret.options.history import HistoryOptions
from imgret.search import figures
from imgret.search.conditions import Condition
from imgret.search.events import Event, Events, acquisition_of
from imgret.search.filters import POSITION, Filter, passing
from imgret.search.hits import shown
from imgret.search.rankers import Ranker
from imgret.search.resolved import ranker_of
from imgret.search.resolving import resolve_all
from imgret.search.sight import CLOUDY, sight_of
from imgret.tiles.record import tile_id

# A vent is seen if most of the ground within so many metres of it is: about a summit crater.
VENT_RADIUS = 300
_FIGURES = (
    "hot_area",
    "cloud",
    "confidence",
    "temperature_k",
    "power_mw",
    "saturated",
    "lower_bound",
    "reach_km",
)


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One date at a place.

    Attributes:
        state: "hot"; "quiet", if the vent was seen; "cloudy", if cloud hid it; or "unknown", if
            heat cannot be measured there.
        hot_area: In square metres, of the whole of each event of the place; None if unknown.
        cloud: The share of the vent, or of a place that has none; None where it is unknown.
        distance: To the example, if there is one.
        tile: The id of the tile that shows the date, in that `scene` of that `sensor`.
        confidence: As for a hit, with the figures after it.
        reach_km: From the vent to the furthest heat of the largest event.
        is_partial: Whether the vent was hidden or missed, so that there may be more heat.
    """

    date: str
    state: str
    hot_area: float | None
    cloud: float | None
    distance: float | None
    sensor: str | None
    scene: str
    tile: str
    confidence: float | None = None
    temperature_k: float | None = None
    power_mw: float | None = None
    saturated: float | None = None
    lower_bound: bool | None = None
    reach_km: float | None = None
    is_partial: bool = field(repr=False, default=False)
    row: int = field(repr=False)
    events: Sequence[Event] = field(repr=False, compare=False, default=())

    @property
    def is_clear(self) -> bool:
        return self.state in ("hot", "quiet")

    def to_dict(self) -> dict[str, Any]:
        inner = ("is_partial", "row", "events")
        return {name: value for name, value in vars(self).items() if name not in inner}


class History(list[Observation]):
    """The dates of a `place` in order, judged at its `vent` if it has one."""

    def __init__(self, place: str, vent: Point | None, dates: Sequence[Observation] = ()) -> None:
        super().__init__(dates)
        self.place = place
        self.vent = vent


def history(snapshot: Snapshot, options: HistoryOptions) -> History:
    examples = resolve_all(options.like, options, snapshot)
    ranker = ranker_of(examples, (), snapshot) if examples else None
    tests = [one for one in Filter.of(options).on_figures(snapshot) if one.field not in POSITION]
    return history_of(snapshot, site_of(snapshot, options), Events(snapshot), tests, ranker)


def history_of(
    snapshot: Snapshot,
    site: Site,
    all_events: Events,
    tests: Sequence[Condition] = (),
    ranker: Ranker | None = None,
) -> History:
    """Each date of a site whose figures pass the tests. Sites may share `all_events`."""
    rows = site.rows
    if not len(rows):
        return History(site.name, site.summit)
    tiles = snapshot.tiles(rows)
    days, owners = np.unique(snapshot.days[tiles["scene"]], return_inverse=True)
    events = site.own(snapshot, list(all_events.in_tiles(rows)))
    vent = site.vent(snapshot, events)
    events_by_day = _hottest_passes(events, days)
    columns = _figures(tiles, owners, events_by_day, vent, site.summit)

    distances = ranker.distances(snapshot.vectors(rows), precise=True) if ranker else None
    best = _first_of_each(owners, _from_vent(tiles, vent) if distances is None else distances)
    shown_rows = rows[best]
    for day, own in events_by_day.items():
        shown_rows[day] = shown_rows[day] if ranker else own[0].members[0].rows[0]
    origins = snapshot.tiles(shown_rows)[["scene", "row", "col"]].tolist()
    scenes = snapshot.scenes_of([serial for serial, _, _ in origins])
    plain = {name: shown(name, columns[name]) for name in _FIGURES}
    dates = [
        Observation(
            date=str(days[day]),
            state=_state(plain["hot_area"][day], plain["cloud"][day]),
            distance=None if distances is None else float(distances[best[day]]),
            sensor=scenes[day].sensor,
            scene=scenes[day].name,
            tile=tile_id(scenes[day].key, *origins[day][1:]),
            is_partial=bool(columns["is_partial"][day]),
            row=int(shown_rows[day]),
            events=events_by_day.get(day, ()),
            **{name: values[day] for name, values in plain.items()},
        )
        for day in np.flatnonzero(passing(columns, tests)).tolist()
    ]
    return History(site.name, vent, dates)


def _hottest_passes(events: Sequence[Event], days: np.ndarray) -> dict[int, list[Event]]:
    """The events of each date that has any, the largest first. Of two passes, the hotter stands."""
    passes = defaultdict(list)
    for event in sorted(events, key=lambda event: -event.figures.hot_area):
        passes[acquisition_of(event.members[0].scene)].append(event)
    ranked = sorted(passes.values(), key=lambda own: sum(one.figures.hot_area for one in own))
    dates = np.array([own[0].members[0].scene.date for own in ranked], days.dtype)
    return dict(zip(np.searchsorted(days, dates).tolist(), ranked, strict=True))


def _figures(
    tiles: np.ndarray,
    owners: np.ndarray,
    events: dict[int, list[Event]],
    vent: Point | None,
    summit: Point | None,
) -> figures.Columns:
    count = owners.max() + 1
    # Likely heat counts by its events, since a tile of the place may hold heat that lies beyond it.
    tiles = tiles.copy()
    tiles["confidence"][tiles["hot_pixels"] > 0] = 0
    columns = figures.of_groups(tiles, owners, count)
    is_seen = np.ones(count, bool)
    if vent:
        columns["cloud"], is_seen = _at_vent(tiles, owners, vent)
        if summit and summit != vent:  # heat on a flank does not vouch for the top
            over_summit, holds_summit = _at_vent(tiles, owners, summit)
            np.fmax(columns["cloud"], over_summit, out=columns["cloud"], where=holds_summit)
        columns["hot_area"][~is_seen] = columns["hot_pixels"][~is_seen] = np.nan

    columns["is_partial"] = ~is_seen | (columns["cloud"] >= CLOUDY)

    hot_days = np.array(list(events), int)
    parts = table_of(event.figures for own in events.values() for event in own)
    of_day = np.repeat(np.arange(len(events)), [len(own) for own in events.values()])
    heat = combine(parts, of_day, len(events)) if events else np.zeros(0, FIGURES)
    for name, values in figures.heat_columns(heat).items():
        columns[name][hot_days] = values
    columns["reach_km"] = np.full(count, np.nan)
    if vent and events:
        columns["reach_km"][hot_days] = _reaches([own[0] for own in events.values()], vent)
    return columns


def _at_vent(tiles: np.ndarray, owners: np.ndarray, vent: Point) -> tuple[np.ndarray, np.ndarray]:
    """For each date, the cloud over the vent in its clearest scene, and whether any held it."""
    cloud = np.full(owners.max() + 1, np.nan)
    is_seen = np.zeros(len(cloud), bool)
    to_corner = offsets_from(*vent, *tiles["corners"][:, 0].T) - _offsets(tiles, vent)
    near = np.flatnonzero(_from_vent(tiles, vent) <= VENT_RADIUS + np.hypot(*to_corner.T))
    if len(near):
        _, first, scenes = np.unique(tiles["scene"][near], return_index=True, return_inverse=True)
        sight = sight_of(tiles[near], scenes, vent, VENT_RADIUS)
        days = owners[near[first]]
        is_seen[days[sight.is_seen]] = True
        counts = sight.is_seen | ~is_seen[days]
        np.fmin.at(cloud, days[counts], sight.cloud[counts])
    return cloud, is_seen


def _offsets(tiles: np.ndarray, point: Point) -> np.ndarray:
    return offsets_from(*point, tiles["lon"], tiles["lat"])


def _from_vent(tiles: np.ndarray, vent: Point | None) -> np.ndarray:
    """Metres to each tile's centre; without a vent, from the first tile."""
    vent = vent or (float(tiles["lon"][0]), float(tiles["lat"][0]))
    return np.asarray(np.hypot(*_offsets(tiles, vent).T))


def _first_of_each(owners: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The index of the least cost in each group."""
    order = np.lexsort((costs, owners))
    return order[np.unique(owners[order], return_index=True)[1]]


def _reaches(events: Sequence[Event], vent: Point) -> np.ndarray:
    shapes, of_event = outlines_of(events)
    points, of_shape = shapely.get_coordinates(shapes, return_index=True)
    metres = np.full(len(events), np.nan)
    np.fmax.at(metres, of_event[of_shape], np.hypot(*offsets_from(*vent, *points.T).T))
    return (metres / 1000).round(2)


def _state(hot_area: float | None, cloud: float | None) -> str:
    if hot_area is None:
        return "unknown"
    if hot_area:
        return "hot"
    return "cloudy" if (cloud or 0) >= CLOUDY else "quiet"

"""A place over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.sphere import on_sphere
from imgret.heat.figures import combine, table_of
from imgret.metric.model import LOOK
from imgret.options.history import HistoryOptions, PlaceOptions
from imgret.search import figures
from imgret.search.events import Event, Events, acquisition_of
from imgret.search.filters import POSITION, Filter, passing, rows_in
from imgret.search.hits import shown
from imgret.search.rankers import Ranker
from imgret.search.resolved import most_distinctive, ranker_of
from imgret.search.resolving import resolve_all

# With this share of a place under cloud, heat could be hidden.
CLOUDY = 0.5
# Tiles that spread further than any one scene does are no single place.
MAX_PLACE_KM = 200
# Before any satellite. As a filter, it leaves out the scenes that have no date.
_ANY_DATE = "1900"
_FIGURES = (
    "hot_area",
    "cloud",
    "confidence",
    "temperature_k",
    "power_mw",
    "saturated",
    "lower_bound",
)


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One date at a place.

    Attributes:
        state: "hot", "quiet", "cloudy" (heat could be hidden) or "unknown" (it cannot be measured).
        hot_area: In square metres, of the whole of each event that reaches the place; None if
            unknown.
        cloud: A fraction; None where it is unknown.
        distance: To the example, if there is one.
        tile: The id of the tile that shows the date, in that `scene` of that `sensor`.
        confidence: As for a hit, with the figures after it.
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
    row: int = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "row"}


def history(snapshot: Snapshot, options: HistoryOptions) -> list[Observation]:
    examples = resolve_all(options.like, options, snapshot)
    ranker = ranker_of(examples) if examples else None
    place = place_filter(options)
    return observations(snapshot, place_rows(snapshot, place), place, ranker)


def place_filter(options: PlaceOptions) -> Filter:
    """One place on its dates, named by a point or by the filters alone."""
    conditions = replace(Filter.of(options), after=options.after or _ANY_DATE)
    if options.place is None:
        return conditions
    from imgret.geo.areas import circle

    lon, lat = map(float, options.place)
    return replace(conditions, bbox=circle(lon, lat, options.radius))


def place_rows(snapshot: Snapshot, conditions: Filter) -> np.ndarray:
    rows = rows_in(conditions.scope(snapshot, also=POSITION), snapshot)
    if not len(rows):
        raise InputError("No dated tile is there. Longitude comes first; compare with: imgret list")
    if conditions.bbox is None:
        _refuse_scattered(snapshot.tiles(rows))
    return rows


def _refuse_scattered(tiles: np.ndarray) -> None:
    centres = np.nan_to_num(on_sphere(tiles["lon"], tiles["lat"]))
    extent_km = np.ptp(centres, 0).max() / 1000
    if extent_km > MAX_PLACE_KM:
        raise InputError(
            f"These tiles lie {extent_km:,.0f} km or more apart. "
            "Narrow --where to one place, or add --place."
        )


def observations(
    snapshot: Snapshot,
    rows: np.ndarray,
    place: Filter,
    ranker: Ranker | None = None,
) -> list[Observation]:
    """One for each date of a place's ascending rows, if its figures pass the place's filter."""
    tests = [test for test in place.on_figures() if test.field not in POSITION]
    scenes = snapshot.scenes_of(snapshot.tiles(rows)["scene"].tolist())
    dates = np.array([scene.date or "" for scene in scenes])
    rows = rows[dates != ""]
    days, owners = np.unique(dates[dates != ""], return_inverse=True)
    tiles = snapshot.tiles(rows)
    # Likely heat counts by its events, since a tile of the place may hold heat that lies beyond it.
    tiles["confidence"][tiles["hot_pixels"] > 0] = 0
    columns = figures.of_groups(tiles, owners, len(days))
    heat = _heat_by_day(list(Events(snapshot, place.area()).in_tiles(rows)), days)
    is_hot = heat["hot_area"] > 0
    for name, values in figures.heat_columns(heat).items():
        columns[name][is_hot] = values[is_hot]
    plain = {name: shown(name, columns[name]) for name in _FIGURES}
    by_day = np.split(rows[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum())
    return [
        _observation(snapshot, by_day[day], {name: plain[name][day] for name in _FIGURES}, ranker)
        for day in np.flatnonzero(passing(columns, tests)).tolist()
    ]


def _heat_by_day(events: Sequence[Event], days: np.ndarray) -> np.ndarray:
    """The `FIGURES` of each date's events. Of two passes on one date, the hotter stands."""
    passes: dict[object, int] = {}
    scenes = [event.members[0].scene for event in events]
    owners = np.array([passes.setdefault(acquisition_of(s), len(passes)) for s in scenes], int)
    by_pass = combine(table_of(event.figures for event in events), owners, len(passes))
    day_of_pass = np.zeros(len(passes), int)
    day_of_pass[owners] = np.searchsorted(days, [scene.date or "" for scene in scenes])
    by_day = np.zeros(len(days), by_pass.dtype)
    for index in np.argsort(by_pass["hot_area"]):
        by_day[day_of_pass[index]] = by_pass[index]
    return by_day


def _observation(
    snapshot: Snapshot, rows: np.ndarray, own_figures: dict[str, Any], ranker: Ranker | None
) -> Observation:
    """A date is shown by its tile that is nearest to the example, else its most distinctive."""
    tiles = snapshot.tiles(rows)
    vectors = snapshot.vectors(rows)
    if ranker:
        distances = ranker.distances(vectors, precise=True)
        best = int(distances.argmin())
    else:
        best = most_distinctive(tiles, vectors[:, LOOK])
    scene = snapshot.scene(int(tiles["scene"][best]))
    return Observation(
        date=str(scene.date),
        state=_state(own_figures["hot_area"], own_figures["cloud"]),
        distance=float(distances[best]) if ranker else None,
        sensor=scene.sensor,
        scene=scene.name,
        tile=snapshot.tile_ids(rows[[best]])[0],
        row=int(rows[best]),
        **own_figures,
    )


def _state(hot_area: float | None, cloud: float | None) -> str:
    if hot_area is None:
        return "unknown"
    if hot_area:
        return "hot"
    return "cloudy" if (cloud or 0) >= CLOUDY else "quiet"

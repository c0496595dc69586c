"""A place over time, and the episodes elsewhere that ran a similar course."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.sphere import on_sphere
from imgret.metric.model import HEAT, LOOK, SIZE
from imgret.search.examples import most_distinctive
from imgret.search.filters import Filter
from imgret.search.grouping import hot_area
from imgret.search.nearest import Scan
from imgret.search.rankers import Ranker, ranker_for
from imgret.tiles.record import UNKNOWN_CLOUD

CLOUDY = 0.5
MAX_PLACES = 100
MAX_PLACE_KM = 200
# Episodes are compared at this many evenly spaced moments.
MOMENTS = 32
# What it costs to know nothing near a moment: about the distance from a vent to a flow.
GAP_COST = 5.0


@dataclass(frozen=True)
class Observation:
    """One date at a place. `state` is "hot", "cloudy" (heat could be hidden) or "quiet"."""

    date: str
    state: str
    hot_area: float
    cloud: float | None
    distance: float | None
    sensor: str | None
    scene: str
    tile: str
    row: int = field(repr=False)


@dataclass(frozen=True)
class Episode:
    rank: int
    start: str
    end: str
    distance: float
    lon: float
    lat: float
    dates: int
    max_hot_area: float
    scene: str
    tile: str


def place_rows(
    snapshot: Snapshot, place: str | Sequence[float] | None, radius: float, conditions: Filter
) -> np.ndarray:
    """The dated tiles of one place, named by a point or by the filter alone."""
    if (place is not None) == (conditions.bbox is not None) and (place is not None or not conditions.where):
        raise InputError("Name the place with one of --place LON,LAT and --bbox, or with --where.")
    if place is not None:
        from imgret.geo.areas import circle

        try:
            lon, lat = map(float, place.split(",") if isinstance(place, str) else place)
        except (TypeError, ValueError):
            raise InputError(f"{place!r} is not a place. Write longitude,latitude, as in 15.00,37.75.") from None
        conditions = replace(conditions, bbox=circle(lon, lat, abs(radius)))
    rows = replace(conditions, after=conditions.after or "1900").rows(snapshot)
    if not len(rows):
        raise InputError("No dated tile is there. Longitude comes first; compare with: imgret list")
    centres = np.nan_to_num(on_sphere(snapshot.column("lon")[rows], snapshot.column("lat")[rows]))
    if conditions.bbox is None and (extent := np.ptp(centres, 0).max() / 1000) > MAX_PLACE_KM:
        raise InputError(
            f"These tiles lie {extent:,.0f} km or more apart. Narrow --where to one place, or add --place."
        )
    return rows


def observations(snapshot: Snapshot, rows: np.ndarray, probe: Ranker | None = None) -> list[Observation]:
    """The dates of some ascending rows. Each is shown by its tile nearest to `probe`, else its most distinctive."""
    tiles, vectors = snapshot.tiles(rows), snapshot.vectors(rows)
    serials, starts = np.unique(tiles["scene"], return_index=True)
    by_date: dict[str, list[np.ndarray]] = {}
    for scene, members in zip(
        snapshot.scenes_of(serials.tolist()), np.split(np.arange(len(rows)), starts[1:]), strict=False
    ):
        if scene.date:
            by_date.setdefault(scene.date, []).append(members)
    series = []
    for day in sorted(by_date):
        members = np.concatenate(by_date[day])
        here = tiles[members]
        distances = probe.distances(vectors[members], precise=True) if probe else None
        best = members[most_distinctive(here, vectors[members, LOOK]) if distances is None else distances.argmin()]
        judged = here[here["cloud"] != UNKNOWN_CLOUD]
        cloud = round(float(np.average(judged["cloud"], weights=judged["valid"])) / 100, 2) if len(judged) else None
        state = "hot" if here["hot_pixels"].any() else "cloudy" if (cloud or 0) >= CLOUDY else "quiet"
        scene, distance = (
            snapshot.scene(int(tiles["scene"][best])),
            None if distances is None else float(distances.min()),
        )
        tile = snapshot.tile_ids(rows[[best]])[0]
        series.append(
            Observation(
                day, state, round(hot_area(here)), cloud, distance, scene.sensor, scene.name, tile, int(rows[best])
            )
        )
    return series


@dataclass(frozen=True)
class _Course:
    """The clear dates of a place, as day numbers and vectors."""

    seen: list[Observation]
    days: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, rows: np.ndarray) -> "_Course":
        seen = [observation for observation in observations(snapshot, rows) if observation.state != "cloudy"]
        days = np.array([datetime.date.fromisoformat(observation.date).toordinal() for observation in seen])
        return cls(seen, days, snapshot.vectors(np.array([observation.row for observation in seen], int)))

    def at(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vectors interpolated in time, and the days from each moment to the nearest observation."""
        position = np.interp(moments, self.days, np.arange(len(self.days)))
        before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
        share = (position - before).astype(np.float32)[..., None]
        gap = np.minimum(np.abs(moments - self.days[before]), np.abs(moments - self.days[after]))
        return self.vectors[before] * (1 - share) + self.vectors[after] * share, gap


def similar_episodes(snapshot: Snapshot, example_rows: np.ndarray, radius: float, k: int) -> list[Episode]:
    """Stretches of time, as long as the example's, whose course of heat and look is most like it."""
    example = _Course.of(snapshot, example_rows)
    if len(example.days) < 2:
        raise InputError("An episode needs two or more clear dates at its place. Widen --after and --before.")
    span = int(example.days[-1] - example.days[0])
    offsets = np.linspace(0, span, MOMENTS)
    wanted, own_gaps = example.at(example.days[0] + offsets)
    found = []
    for rows in _places(snapshot, example, radius):
        course = _Course.of(snapshot, rows)
        if len(course.days) < 2:
            continue
        # A window may start or end on any observation.
        starts = np.unique(np.r_[course.days, course.days - span])
        vectors, gaps = course.at(starts[:, None] + offsets)
        unknown = np.clip((gaps - own_gaps) / (span / 4), 0, 1)
        distances = np.sqrt((np.square(vectors - wanted).sum(-1) + np.square(GAP_COST * unknown)).mean(1))
        used = [int(example.days[0])] if np.intersect1d(rows, example_rows).size else []
        for index in np.argsort(distances, kind="stable"):
            start = int(starts[index])
            inside = [seen for seen, day in zip(course.seen, course.days, strict=True) if start <= day <= start + span]
            if len(inside) > 1 and all(abs(start - other) > span for other in used):
                used.append(start)
                found.append(_episode(snapshot, inside, start, span, float(distances[index])))
    found.sort(key=lambda episode: episode.distance)
    return [replace(episode, rank=rank) for rank, episode in enumerate(found[:k], 1)]


def _episode(snapshot: Snapshot, inside: list[Observation], start: int, span: int, distance: float) -> Episode:
    peak = max(inside, key=lambda observation: observation.hot_area)
    tile = snapshot.tiles(np.array([peak.row]))[0]
    first, last = (datetime.date.fromordinal(day).isoformat() for day in (start, start + span))
    lon, lat = round(float(tile["lon"]), 5), round(float(tile["lat"]), 5)
    return Episode(0, first, last, distance, lon, lat, len(inside), peak.hot_area, peak.scene, peak.tile)


def _places(snapshot: Snapshot, example: _Course, radius: float) -> list[np.ndarray]:
    """The rows of each place that has, at some time, looked like the example at its height."""
    from imgret.geo.areas import circle

    height = example.vectors[[np.argmax(np.linalg.norm(example.vectors[:, HEAT], axis=1))]]
    ranking = Scan.of(snapshot, ranker_for(height, np.empty((0, SIZE), np.float32)), snapshot.live_rows()).top(
        50 * MAX_PLACES
    )
    tiles = snapshot.tiles(ranking.rows)
    tiles = tiles[np.isfinite(tiles["corners"]).all((1, 2)) & ((tiles["hot_pixels"] > 0) | ~height[:, HEAT].any())]
    places: list[Any] = []
    while len(tiles) and len(places) < MAX_PLACES:
        centres, first = on_sphere(tiles["lon"], tiles["lat"]), tiles[0]
        places.append(Filter(circle(float(first["lon"]), float(first["lat"]), radius)).rows(snapshot))
        reach = np.linalg.norm(on_sphere(*first["corners"][0]) - centres[0])
        tiles = tiles[np.linalg.norm(centres - centres[0], axis=1) > 2 * (radius + reach)]
    return places

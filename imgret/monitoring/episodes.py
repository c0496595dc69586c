"""Episodes: stretches of time, anywhere, that ran a course like one place's."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.sphere import on_sphere
from imgret.index.scan import Scan
from imgret.metric.model import HEAT
from imgret.monitoring.history import Observation, history_of
from imgret.monitoring.sites import Site, site_of
from imgret.options.history import POINT_RADIUS, EpisodesOptions
from imgret.search.events import Events
from imgret.search.figures import DEGREE_DIGITS
from imgret.search.rankers import ranker_for
from imgret.search.sight import CLOUDY

# So many places are compared, which keeps a search to about a second. They are drawn from the
# nearest tiles, of which a place may have many, on as many dates.
MAX_PLACES = 100
TILES_PER_PLACE = 50
# Episodes are compared at this many evenly spaced moments.
MOMENTS = 32
# What it costs to know nothing near a moment: about the distance from a vent to a flow. It is
# paid in full where the nearest observation is this share of the episode away.
GAP_COST = 5.0
FULL_GAP = 0.25


@dataclass(frozen=True, kw_only=True)
class Episode:
    """A stretch of time at one place.

    Attributes:
        distance: From the example's course.
        dates: How many clear dates it has.
        max_hot_area: Square metres on its hottest date, which `scene` and `tile` show.
    """

    rank: int
    start: str
    end: str
    distance: float
    lon: float
    lat: float
    dates: int
    max_hot_area: float | None
    scene: str
    tile: str
    place: str | None


@dataclass(frozen=True)
class _Course:
    """The clear dates of a place, as day numbers and vectors."""

    seen: list[Observation]
    days: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, site: Site, events: Events) -> "_Course":
        seen = [one for one in history_of(snapshot, site, events) if _is_clear(one, snapshot)]
        days = np.array([datetime.date.fromisoformat(one.date).toordinal() for one in seen])
        return cls(seen, days, snapshot.vectors(np.array([one.row for one in seen], int)))

    @property
    def span(self) -> int:
        return int(self.days[-1] - self.days[0])

    def at(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vectors interpolated in time, and the days from each moment to an observation."""
        position = np.interp(moments, self.days, np.arange(len(self.days)))
        before = np.floor(position).astype(int)
        after = np.ceil(position).astype(int)
        share = (position - before).astype(np.float32)[..., None]
        gap = np.minimum(np.abs(moments - self.days[before]), np.abs(moments - self.days[after]))
        return self.vectors[before] * (1 - share) + self.vectors[after] * share, gap

    def between(self, first: int, last: int) -> list[Observation]:
        return [one for one, day in zip(self.seen, self.days, strict=True) if first <= day <= last]


def _is_clear(observation: Observation, snapshot: Snapshot) -> bool:
    """Where no heat can be measured at all, episodes go by look."""
    if observation.state == "unknown":
        return bool(snapshot.settings.why_no_heat()) and (observation.cloud or 0) < CLOUDY
    return observation.state != "cloudy"


def similar_episodes(snapshot: Snapshot, options: EpisodesOptions) -> list[Episode]:
    """Stretches as long as the example's, whose course of heat and look is most like it."""
    own_site = site_of(snapshot, options)
    events = Events(snapshot)
    example = _Course.of(snapshot, own_site, events)
    if len(example.days) < 2:
        raise InputError(
            "An episode needs two or more clear dates at its place. Widen --after and --before."
        )
    found: list[Episode] = []
    for site in _sites(snapshot, example, options.radius):
        course = _Course.of(snapshot, site, events)
        if len(course.days) > 1:
            is_own_place = bool(np.intersect1d(site.rows, own_site.rows).size)
            found += _episodes_in(snapshot, course, example, is_own_place)
    found.sort(key=lambda episode: episode.distance)
    return [replace(episode, rank=rank) for rank, episode in enumerate(found[: options.k], 1)]


def _episodes_in(
    snapshot: Snapshot, course: _Course, example: _Course, is_own_place: bool
) -> Iterator[Episode]:
    """The best stretches of one place that do not overlap each other, or the example."""
    span = example.span
    # A stretch may start or end on any observation.
    starts = np.unique(np.r_[course.days, course.days - span])
    distances = _distances(course, starts, example)
    taken = [int(example.days[0])] if is_own_place else []
    for index in np.argsort(distances, kind="stable"):
        start = int(starts[index])
        if any(abs(start - other) <= span for other in taken):
            continue
        inside = course.between(start, start + span)
        if len(inside) > 1:
            taken.append(start)
            yield _episode(snapshot, inside, start, span, float(distances[index]))


def _distances(course: _Course, starts: np.ndarray, example: _Course) -> np.ndarray:
    offsets = np.linspace(0, example.span, MOMENTS)
    wanted, own_gaps = example.at(example.days[0] + offsets)
    vectors, gaps = course.at(starts[:, None] + offsets)
    unknown = np.clip((gaps - own_gaps) / (example.span * FULL_GAP), 0, 1)
    squares = np.square(vectors - wanted).sum(-1) + np.square(GAP_COST * unknown)
    return np.sqrt(squares.mean(1))


def _episode(
    snapshot: Snapshot, inside: list[Observation], start: int, span: int, distance: float
) -> Episode:
    peak = max(inside, key=lambda observation: observation.hot_area or 0)
    tile = snapshot.tiles(np.array([peak.row]))[0]
    (place,) = snapshot.places.names(
        snapshot.places.locate(tile["lon"][None], tile["lat"][None]).index
    )
    return Episode(
        rank=0,
        start=datetime.date.fromordinal(start).isoformat(),
        end=datetime.date.fromordinal(start + span).isoformat(),
        distance=distance,
        lon=round(float(tile["lon"]), DEGREE_DIGITS),
        lat=round(float(tile["lat"]), DEGREE_DIGITS),
        dates=len(inside),
        max_hot_area=peak.hot_area,
        scene=peak.scene,
        tile=peak.tile,
        place=place,
    )


def _sites(snapshot: Snapshot, example: _Course, radius: float | None) -> Iterator[Site]:
    """Each place that has, at some time, looked like the example at its hottest."""
    radius = POINT_RADIUS if radius is None else radius
    hottest = example.vectors[[np.argmax(np.linalg.norm(example.vectors[:, HEAT], axis=1))]]
    scan = Scan(snapshot, ranker_for(hottest), snapshot.live_rows())
    tiles = snapshot.tiles(scan.nearest(TILES_PER_PLACE * MAX_PLACES).rows)
    tiles = tiles[np.isfinite(tiles["corners"]).all((1, 2))]
    if hottest[:, HEAT].any():
        tiles = tiles[tiles["hot_pixels"] > 0]
    for _ in range(MAX_PLACES):
        if not len(tiles):
            return
        best = tiles[0]
        yield Site.round(snapshot, (float(best["lon"]), float(best["lat"])), radius)
        # The next place must share no tile with this one.
        centres = on_sphere(tiles["lon"], tiles["lat"])
        half_diagonal = np.linalg.norm(on_sphere(*best["corners"][0]) - centres[0])
        tiles = tiles[np.linalg.norm(centres - centres[0], axis=1) > 2 * (radius + half_diagonal)]

"""A place over time."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.sphere import on_sphere
from imgret.metric.model import LOOK
from imgret.options.history import HistoryOptions, PlaceOptions
from imgret.search.filters import Filter
from imgret.search.grouping import hot_area
from imgret.search.rankers import Ranker
from imgret.search.resolved import most_distinctive, ranker_of
from imgret.search.resolving import resolve_all
from imgret.tiles.record import UNKNOWN_CLOUD

# With this share of a place under cloud, heat could be hidden.
CLOUDY = 0.5
# Tiles that spread further than any one scene does are no single place.
MAX_PLACE_KM = 200
# Before any satellite. As a filter, it leaves out the scenes that have no date.
_ANY_DATE = "1900"


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One date at a place.

    Attributes:
        state: "hot", "cloudy" (heat could be hidden) or "quiet".
        hot_area: In square metres.
        cloud: A fraction; None where it is unknown.
        distance: To the example, if there is one.
        tile: The id of the tile that shows the date, in that `scene` of that `sensor`.
    """

    date: str
    state: str
    hot_area: float
    cloud: float | None
    distance: float | None
    sensor: str | None
    scene: str
    tile: str
    row: int = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "row"}


def history(snapshot: Snapshot, options: HistoryOptions) -> list[Observation]:
    examples = resolve_all(options.like, options, snapshot)
    ranker = ranker_of(examples) if examples else None
    return observations(snapshot, place_rows(snapshot, options), ranker)


def place_rows(snapshot: Snapshot, options: PlaceOptions) -> np.ndarray:
    """The dated tiles of one place, named by a point or by the filters alone."""
    conditions = replace(Filter.of(options), after=options.after or _ANY_DATE)
    if options.place is not None:
        from imgret.geo.areas import circle

        lon, lat = map(float, options.place)
        conditions = replace(conditions, bbox=circle(lon, lat, options.radius))
    rows = conditions.rows(snapshot)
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
    snapshot: Snapshot, rows: np.ndarray, ranker: Ranker | None = None
) -> list[Observation]:
    """One for each date of some ascending rows."""
    serials, starts = np.unique(snapshot.tiles(rows)["scene"], return_index=True)
    scenes = snapshot.scenes_of(serials.tolist())
    by_date = defaultdict(list)
    for scene, own_rows in zip(scenes, np.split(rows, starts[1:]), strict=False):
        if scene.date:
            by_date[scene.date].append(own_rows)
    return [
        _observation(snapshot, day, np.concatenate(by_date[day]), ranker) for day in sorted(by_date)
    ]


def _observation(
    snapshot: Snapshot, day: str, rows: np.ndarray, ranker: Ranker | None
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
    cloud = _cloud_share(tiles)
    return Observation(
        date=day,
        state=_state(tiles, cloud),
        hot_area=round(hot_area(tiles)),
        cloud=cloud,
        distance=float(distances[best]) if ranker else None,
        sensor=scene.sensor,
        scene=scene.name,
        tile=snapshot.tile_ids(rows[[best]])[0],
        row=int(rows[best]),
    )


def _cloud_share(tiles: np.ndarray) -> float | None:
    known = tiles[tiles["cloud"] != UNKNOWN_CLOUD]
    if not len(known):
        return None
    return round(float(np.average(known["cloud"], weights=known["valid"])) / 100, 2)


def _state(tiles: np.ndarray, cloud: float | None) -> str:
    if tiles["hot_pixels"].any():
        return "hot"
    return "cloudy" if (cloud or 0) >= CLOUDY else "quiet"

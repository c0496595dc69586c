"""One line of a query's answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.search.grouping import Groups, hot_area
from imgret.search.rankers import Ranker, heat_and_look
from imgret.tiles.record import UNKNOWN_CLOUD, tile_id

# Decimals of a degree: about a metre.
DEGREE_DIGITS = 5
_SHOWN = ["row", "col", "hot_pixels", "hot_area", "lon", "lat", "cloud", "valid"]


@dataclass(frozen=True)
class Hit:
    """A tile, or the nearest tile of a scene or an event.

    Attributes:
        rank: From 1.
        tile: The tile's id, which survives moves, merges and refits.
        scene: The scene's name.
        source: The scene's path or URL.
        date: The scene's date, as in 2017-03-16.
        sensor: Such as sentinel-2.
        distance: To the examples; None for an exact match.
        heat_distance: The part of `distance` that is due to heat.
        look_distance: The rest of it.
        hot_pixels: On the scene's own grid; for an event, over all its tiles.
        hot_area: The same in square metres.
        lon: Of the tile's centre; None if it has no place on the Earth.
        lat: See `lon`.
        cloud: A fraction; None where it is unknown.
        valid: The fraction of the tile that holds data.
        tiles: How many tiles an event has.
        attributes: The user's own columns for the scene.
    """

    rank: int
    tile: str
    scene: str
    source: str
    date: str | None
    sensor: str | None
    distance: float | None
    heat_distance: float | None
    look_distance: float | None
    hot_pixels: int
    hot_area: float
    lon: float | None
    lat: float | None
    cloud: float | None
    valid: float
    tiles: int = 1
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)


def make_hits(snapshot: Snapshot, groups: Groups, ranker: Ranker | None) -> tuple[Hit, ...]:
    rows = np.array([group[0] for group in groups], int)
    tiles = snapshot.tiles(rows)
    scenes = snapshot.scenes_of(tiles["scene"].tolist())
    distances = _distances(snapshot, rows, ranker)
    hits = []
    for index, (row, col, pixels, area, lon, lat, cloud, valid) in enumerate(
        tiles[_SHOWN].tolist()
    ):
        scene = scenes[index]
        members = groups[index]
        if len(members) > 1 and pixels:
            whole = hot_area(snapshot.tiles(np.array(members)))
            pixels = round(pixels * whole / area)
            area = whole
        distance, heat_distance, look_distance = distances[index]
        hit = Hit(
            rank=index + 1,
            tile=tile_id(scene.key, row, col),
            scene=scene.name,
            source=scene.source,
            date=scene.date,
            sensor=scene.sensor,
            distance=distance,
            heat_distance=heat_distance,
            look_distance=look_distance,
            hot_pixels=pixels,
            hot_area=round(area),
            lon=degrees(lon),
            lat=degrees(lat),
            cloud=None if cloud == UNKNOWN_CLOUD else cloud / 100,
            valid=valid / 100,
            tiles=len(members),
            attributes=_attributes(snapshot, scene.key),
        )
        hits.append(hit)
    return tuple(hits)


def degrees(value: float) -> float | None:
    return None if math.isnan(value) else round(value, DEGREE_DIGITS)


def _distances(
    snapshot: Snapshot, rows: np.ndarray, ranker: Ranker | None
) -> list[list[float | None]]:
    """Each row's distance, and its two parts."""
    if not (ranker and len(rows)):
        return [[None, None, None]] * len(rows)
    vectors = snapshot.vectors(rows)
    total = ranker.distances(vectors, precise=True)
    return np.array([total, *heat_and_look(ranker, vectors, total)], float).T.tolist()


def _attributes(snapshot: Snapshot, key: str) -> dict[str, str]:
    return {name: values[key] for name, values in snapshot.attributes.items() if key in values}

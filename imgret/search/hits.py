"""One line of a query's answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box
from imgret.search.figures import DEGREE_DIGITS
from imgret.search.lines import Lines
from imgret.search.persistence import past_of
from imgret.search.rankers import Ranker, heat_and_look
from imgret.tiles.record import tile_id

WINDOW = ("col", "row", "width", "height")
# Only some kinds of line have these, and tables of other kinds leave them out.
OCCASIONAL = ("probability", "match")
# Every other figure is a float.
_TYPES = {
    "hot_pixels": int,
    "hot_area": int,
    "temperature_k": int,
    "lower_bound": bool,
    "earlier_hot": int,
    "earlier_clear": int,
    **dict.fromkeys(WINDOW, int),
}


@dataclass(frozen=True)
class Hit:
    """A tile, scene, event or match. Its figures are those of the whole; None stands for unknown.

    A match has its own position and distance, and the other figures of the tile under its middle.

    Attributes:
        rank: From 1.
        tile: The id of the tile, or of the nearest one. It survives moves, merges and refits.
        scene: The name of that tile's scene.
        source: The scene's path or URL.
        date: The scene's date, as in 2017-03-16.
        sensor: Such as sentinel-2.
        distance: From that tile to the examples, or further for an event beside a larger one;
            None for an exact match.
        heat_distance: The part of `distance` that is due to heat.
        look_distance: The rest of it.
        hot_pixels: Of likely heat, on the grid of the scene's swir22.
        hot_area: The same in square metres.
        lon: Of a hot event's middle, or else of the tile's centre.
        lat: See `lon`.
        cloud: A fraction.
        valid: The fraction that holds data.
        tiles: How many tiles an event has.
        attributes: The user's own columns for the scene.
        confidence: From 0 to 1, that the surest object is heat. From 0.5 it counts as hot.
        temperature_k: Of the incandescent part, by the pixels that are not saturated.
        power_mw: What that part radiates.
        saturated: The share of `hot_area` that is saturated.
        lower_bound: Whether `power_mw` is only a lower bound. With saturated pixels, the hottest
            part is missing from `temperature_k` too.
        hottest_lon: Of the hottest pixel of an event's largest object.
        hottest_lat: See `hottest_lon`.
        place: The nearest of the archive's places, within 30 km; or the attribute of that name.
        place_km: The distance to the nearest place, however far.
        whereabouts: Both in words, as in "Etna, 1.2 km SE".
        earlier_hot: On how many earlier dates a hot event's spot had heat.
        earlier_clear: On how many it was seen, with heat or without.
        probability: On a map, that it is of the kind that is sought.
        match: The id of a match, which stands for it as an example.
        col: The box of a match in its scene's pixels, with `row`, `width` and `height`.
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
    hot_pixels: int | None
    hot_area: float | None
    lon: float | None
    lat: float | None
    cloud: float | None
    valid: float
    tiles: int = 1
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    confidence: float | None = None
    temperature_k: float | None = None
    power_mw: float | None = None
    saturated: float | None = None
    lower_bound: bool | None = None
    hottest_lon: float | None = None
    hottest_lat: float | None = None
    place: str | None = None
    place_km: float | None = None
    whereabouts: str | None = None
    earlier_hot: int | None = None
    earlier_clear: int | None = None
    probability: float | None = None
    match: str | None = None
    col: float | None = None
    row: float | None = None
    width: float | None = None
    height: float | None = None


def make_hits(snapshot: Snapshot, lines: Lines, ranker: Ranker | None) -> tuple[Hit, ...]:
    rows = lines.rows
    tiles = snapshot.tiles(rows)
    scenes = snapshot.scenes_of(tiles["scene"].tolist())
    distances = _distances(snapshot, lines, ranker)
    columns = lines.figures | past_of(snapshot, lines.events)
    figures = {name: shown(name, values) for name, values in columns.items()}
    figures.pop("distance", None)
    figures |= _places(snapshot, lines, scenes)
    if lines.outlines is not None:
        figures["match"] = ids_of(snapshot, lines)
    hits = []
    for index, (row, col) in enumerate(tiles[["row", "col"]].tolist()):
        scene = scenes[index]
        event = lines.events[index]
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
            tiles=len(lines.tiles[index]),
            attributes=_attributes(snapshot, scene.key),
            hottest_lon=_degrees(event.hottest.lon) if event else None,
            hottest_lat=_degrees(event.hottest.lat) if event else None,
            **{name: values[index] for name, values in figures.items()},
        )
        hits.append(hit)
    return tuple(hits)


def shown(name: str, values: np.ndarray) -> list[Any]:
    """A column of figures as plain values."""
    plain = _TYPES.get(name, float)
    return [None if math.isnan(value) else plain(value) for value in values.tolist()]


def _places(snapshot: Snapshot, lines: Lines, scenes: list[SceneRecord]) -> dict[str, list[Any]]:
    lon, lat = lines.figures["lon"], lines.figures["lat"]
    found = snapshot.places.locate(lon, lat)
    own = snapshot.attributes.get("place")
    points = zip(found.index.tolist(), found.km.tolist(), lon.tolist(), lat.tolist(), strict=True)
    return {
        "place": [own.get(s.key) for s in scenes] if own else snapshot.places.names(found.index),
        "place_km": shown("place_km", found.km),
        "whereabouts": [snapshot.places.words(*point) for point in points],
    }


def ids_of(snapshot: Snapshot, lines: Lines) -> list[str]:
    """A match's holds its whole box, even past its scene's edge, so that its middle can be told."""
    tile_ids = snapshot.tile_ids(lines.rows)
    if lines.outlines is None:
        return tile_ids
    boxes = (Box(*outline.bounds) for outline in lines.outlines)
    return [
        f"{tile}@{round(box.left)},{round(box.top)},"
        f"{max(1, round(box.width))},{max(1, round(box.height))}"
        for tile, box in zip(tile_ids, boxes, strict=True)
    ]


def _degrees(value: float) -> float | None:
    return None if math.isnan(value) else round(value, DEGREE_DIGITS)


def _distances(snapshot: Snapshot, lines: Lines, ranker: Ranker | None) -> list[list[float | None]]:
    """Each line's distance, and its two parts."""
    if "distance" in lines.figures:  # a match is all look
        return [[total, 0, total] for total in lines.figures["distance"].tolist()]
    if not (ranker and lines):
        return [[None, None, None]] * len(lines)
    vectors = snapshot.vectors(lines.rows) if lines.vectors is None else lines.vectors
    total = ranker.distances(vectors, precise=True)
    return np.array([total, *heat_and_look(ranker, vectors, total)], float).T.tolist()


def _attributes(snapshot: Snapshot, key: str) -> dict[str, str]:
    return {name: values[key] for name, values in snapshot.attributes.items() if key in values}

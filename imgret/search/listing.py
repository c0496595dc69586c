"""Exact matches with no example, one by one or rolled up."""

import sys
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from imgret.archive.fields import PLACE_NAMES, is_of_lines, scene_values
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.options.kinds import split_at_commas
from imgret.options.search import ListOptions, RollUpOptions
from imgret.search.filters import Filter, rows_in
from imgret.search.grouping import ByScene, grouping
from imgret.search.hits import make_hits
from imgret.search.places import indexes_of_rows
from imgret.search.results import Results
from imgret.tiles.record import NOT_SOUGHT


def list_matches(snapshot: Snapshot, options: ListOptions) -> Results:
    """Matches in order of date, the hottest first within a date."""
    groups = grouping(options.group, snapshot, Filter.of(options))
    rows = rows_in(groups.allowed, snapshot)
    day_of_scene = np.zeros(snapshot.last_scene + 1, np.int32)
    for scene in snapshot.scenes:
        day_of_scene[scene.serial] = int((scene.date or "0").replace("-", ""))

    def days(rows: np.ndarray) -> np.ndarray:
        return day_of_scene[snapshot.column("scene")[rows]]

    rows = rows[np.lexsort((-snapshot.column("hot_area")[rows], days(rows)))]
    lines = groups.lines(rows, options.k or sys.maxsize)
    if options.group != "tile" and len(lines) == options.k:
        # A scene or an event may be hotter than another of its date that has a hotter tile.
        lines = groups.lines(rows[days(rows) <= days(lines.rows).max()], sys.maxsize)
    lines = lines[np.lexsort((-lines.figures["hot_area"], days(lines.rows)))[: options.k]]
    return Results(
        hits=make_hits(snapshot, lines, None),
        method="exact",
        metric_version=snapshot.metric_version,
        snapshot=snapshot,
        lines=lines,
    )


def roll_up(snapshot: Snapshot, options: RollUpOptions) -> list[dict[str, Any]]:
    """Totals of the scenes that a list would show, for each combination of some fields."""
    fields = split_at_commas(options.by)
    if not fields:
        raise InputError("--by names no field. Give one, such as sensor or year.")
    rows = rows_in(ByScene(snapshot, Filter.of(options)).allowed, snapshot)
    parts = _parts_of_scenes(snapshot, rows, fields)

    def by_part(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(parts.owners, weights, len(parts.keys))

    tiles = by_part()
    hot_tiles = by_part(snapshot.column("hot_pixels")[rows] > 0)
    hot_areas = by_part(snapshot.column("own_area")[rows])
    measured = by_part(snapshot.column("sought")[rows] != NOT_SOUGHT)
    groups = defaultdict(list)
    for part, key in enumerate(parts.keys):
        groups[key].append(part)

    totals = []
    for key in sorted(groups, key=lambda values: [value or "" for value in values]):
        own = groups[key]
        figures: dict[str, int | None] = {
            "scenes": len(own),
            "hot_scenes": int(np.count_nonzero(hot_tiles[own])),
            "tiles": int(tiles[own].sum()),
            "hot_tiles": int(hot_tiles[own].sum()),
            "max_hot_area": round(float(hot_areas[own].max())),
        }
        if not measured[own].any():
            figures |= dict.fromkeys(("hot_scenes", "hot_tiles", "max_hot_area"))
        totals.append(dict(zip(fields, key, strict=True)) | figures)
    return totals[: options.k]


class _Parts(NamedTuple):
    """The part that `owners` gives each row, and the values of some fields for each part."""

    owners: np.ndarray
    keys: list[tuple[str | None, ...]]


def _parts_of_scenes(snapshot: Snapshot, rows: np.ndarray, fields: list[str]) -> _Parts:
    """A scene is one part or, when rolled up by place, one for each place that it shows."""
    fields = [field.lower() for field in fields]
    by_place = [field for field in fields if field in PLACE_NAMES and is_of_lines(field, snapshot)]
    indexes = indexes_of_rows(snapshot, rows, by_place[0]) if by_place else np.full(len(rows), -1)
    count = len(snapshot.places.places) + 1 if by_place else 1
    codes = snapshot.column("scene")[rows].astype(int) * count + indexes + 1
    codes, owners = np.unique(codes, return_inverse=True)
    serials, places = np.divmod(codes, count)
    positions = np.searchsorted([scene.serial for scene in snapshot.scenes], serials).tolist()

    def values(field: str) -> list[str | None]:
        if field in by_place:
            return snapshot.places.names(places - 1)
        of_scenes = scene_values(snapshot, field)
        return [of_scenes[position] for position in positions]

    return _Parts(owners, list(zip(*map(values, fields), strict=True)))

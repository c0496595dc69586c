"""Exact matches with no example, one by one or rolled up."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np

from imgret.archive.fields import scene_values
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.options.kinds import split_at_commas
from imgret.options.search import ListOptions, RollUpOptions
from imgret.search.filters import Filter, rows_in
from imgret.search.grouping import ByScene, grouping
from imgret.search.hits import make_hits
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

    def by_scene(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(snapshot.column("scene")[rows], weights, snapshot.last_scene + 1)

    tiles = by_scene()
    hot_tiles = by_scene(snapshot.column("hot_pixels")[rows] > 0)
    hot_areas = by_scene(snapshot.column("own_area")[rows])
    measured = by_scene(snapshot.column("sought")[rows] != NOT_SOUGHT)
    columns = [scene_values(snapshot, field.lower()) for field in fields]
    groups = defaultdict(list)
    for scene, *values in zip(snapshot.scenes, *columns, strict=True):
        if tiles[scene.serial]:
            groups[tuple(values)].append(scene.serial)

    totals = []
    for key in sorted(groups, key=lambda values: [value or "" for value in values]):
        serials = groups[key]
        figures: dict[str, int | None] = {
            "scenes": len(serials),
            "hot_scenes": int(np.count_nonzero(hot_tiles[serials])),
            "tiles": int(tiles[serials].sum()),
            "hot_tiles": int(hot_tiles[serials].sum()),
            "max_hot_area": round(float(hot_areas[serials].max())),
        }
        if not measured[serials].any():
            figures |= dict.fromkeys(("hot_scenes", "hot_tiles", "max_hot_area"))
        totals.append(dict(zip(fields, key, strict=True)) | figures)
    return totals[: options.k]

"""Exact matches with no example, one by one or rolled up."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.search.filters import Filter, scene_values
from imgret.search.grouping import GROUPS, group_rows
from imgret.search.hits import Results, make_hits
from imgret.search.nearest import Ranking


def list_matches(snapshot: Snapshot, conditions: Filter, group: str, k: int | None) -> Results:
    """Matches in order of date, the hottest first within a date."""
    if group not in GROUPS or (k is not None and k < 1):
        raise InputError(f"Group by {', '.join(GROUPS)}, and ask for at least one match.")
    rows = conditions.rows(snapshot)
    day = np.zeros(snapshot.last_scene + 1, np.int32)
    day[[scene.serial for scene in snapshot.scenes]] = [
        int((scene.date or "0").replace("-", "")) for scene in snapshot.scenes
    ]
    rows = rows[np.lexsort((-snapshot.column("hot_area")[rows], day[snapshot.column("scene")[rows]]))]
    groups = group_rows(snapshot, Ranking(rows, np.zeros(len(rows))), group, k or len(rows))
    return Results(make_hits(snapshot, groups, None), "exact", snapshot.metric_version, (), (), snapshot, groups)


def roll_up(snapshot: Snapshot, conditions: Filter, by: Sequence[str]) -> list[dict[str, Any]]:
    """Totals of the matches for each combination of scene fields."""
    rows = conditions.rows(snapshot)
    serials, size = snapshot.column("scene")[rows], snapshot.last_scene + 1
    tiles = np.bincount(serials, minlength=size)
    hot_tiles = np.bincount(serials, snapshot.column("hot_pixels")[rows] > 0, size)
    areas = np.bincount(serials, snapshot.column("own_area")[rows], size)
    groups = defaultdict(list)
    for scene, *values in zip(
        snapshot.scenes, *(scene_values(snapshot, name.strip().lower()) for name in by), strict=True
    ):
        if tiles[scene.serial]:
            groups[tuple(values)].append(scene.serial)
    return [
        dict(zip(by, values, strict=True))
        | {
            "scenes": len(members),
            "hot_scenes": int(np.count_nonzero(hot_tiles[members])),
            "tiles": int(tiles[members].sum()),
            "hot_tiles": int(hot_tiles[members].sum()),
            "max_hot_area": round(float(areas[members].max())),
        }
        for values, members in sorted(groups.items(), key=lambda entry: [value or "" for value in entry[0]])
    ]

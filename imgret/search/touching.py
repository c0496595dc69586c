"""Joining tiles that touch in one scene, or overlap in neighbouring scenes of one acquisition."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.geo.joining import Joins
from imgret.search.events import acquisition_of


def touching_groups(snapshot: Snapshot, rows: np.ndarray, room: np.ndarray) -> list[list[int]]:
    """Walk down ranked rows, joining each to those before it that it touches.

    The walk ends at a row that touches none, when there are as many groups as it has `room` for.
    """
    tiles = snapshot.tiles(rows)
    elsewhere = _overlaps(snapshot, tiles)
    joins = Joins(len(rows))
    count = 0
    taken = 0
    for index, beside in enumerate(_neighbours(tiles, snapshot.settings.tile_size)):
        touched = beside + elsewhere.get(index, [])
        if not touched and count >= room[index]:
            break
        count += 1 - sum(joins.join(index, other) for other in touched)
        taken += 1
    groups = defaultdict(list)
    for index, row in enumerate(rows[:taken].tolist()):
        groups[joins.group_of(index)].append(row)
    return list(groups.values())


def _neighbours(tiles: np.ndarray, size: int) -> Iterator[list[int]]:
    """For each tile, those before it in its scene that it touches."""
    by_cell: dict[tuple[int, ...], list[tuple[int, int, int]]] = defaultdict(list)
    for index, (scene, row, col) in enumerate(tiles[["scene", "row", "col"]].tolist()):
        down, across = row // size, col // size
        yield [
            other
            for cell_row in (down - 1, down, down + 1)
            for cell_col in (across - 1, across, across + 1)
            for other, other_row, other_col in by_cell.get((scene, cell_row, cell_col), ())
            if abs(other_row - row) <= size and abs(other_col - col) <= size
        ]
        by_cell[scene, down, across].append((index, row, col))


def _overlaps(snapshot: Snapshot, tiles: np.ndarray) -> dict[int, list[int]]:
    """For each tile, those before it that it meets in other scenes of its acquisition."""
    serials = tiles["scene"].tolist()
    by_acquisition = defaultdict(list)
    is_placed = np.isfinite(tiles["corners"]).all((1, 2)).tolist()
    for index, scene in enumerate(snapshot.scenes_of(serials)):
        if is_placed[index]:
            by_acquisition[acquisition_of(scene)].append(index)
    earlier = defaultdict(list)
    for indexes in by_acquisition.values():
        if len({serials[index] for index in indexes}) > 1:
            for later, other in _meeting(tiles[indexes]):
                earlier[indexes[later]].append(indexes[other])
    return earlier


def _meeting(tiles: np.ndarray) -> list[list[int]]:
    """The pairs of tiles of different scenes whose footprints meet, the later first."""
    import shapely

    from imgret.geo.areas import footprints

    shapes = shapely.make_valid(footprints(tiles["corners"]))
    later, other = shapely.STRtree(shapes).query(shapes)
    apart = (later > other) & (tiles["scene"][later] != tiles["scene"][other])
    pairs = np.stack([later, other])[:, apart]
    return list(pairs.T[shapely.intersects(*shapes[pairs])].tolist())

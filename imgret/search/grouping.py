"""Joining ranked tiles into scenes or events. Each group is a list of rows, the nearest first."""

from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot

Groups = list[list[int]]


def group_rows(snapshot: Snapshot, ranked: np.ndarray, group: str, limit: int) -> Groups:
    if group == "event":
        return _events(snapshot, ranked, limit)
    if group == "scene":
        _, firsts = np.unique(snapshot.tiles(ranked)["scene"], return_index=True)
        ranked = ranked[np.sort(firsts)]
    return [[row] for row in ranked[:limit].tolist()]


def _events(snapshot: Snapshot, rows: np.ndarray, limit: int) -> Groups:
    """Walk down the ranking. A hot tile brings all the heat that it is joined to."""
    events: Groups = []
    by_acquisition: dict[object, Groups] = {}
    taken: set[int] = set()
    for row, tile in zip(rows.tolist(), snapshot.tiles(rows), strict=True):
        if row in taken:
            continue
        scene = snapshot.scene(int(tile["scene"]))
        is_hot = bool(tile["hot_pixels"])
        members = _joined_heat(snapshot, row, scene.serial) if is_hot else [row]
        is_placed = scene.date and np.isfinite(tile["corners"]).all()
        acquisition = (scene.date, scene.sensor) if is_placed else scene.serial
        peers = by_acquisition.setdefault((acquisition, is_hot), [])
        touched = [event for event in peers if event and _touch(snapshot, event, members)]
        if not touched and len(events) == limit:
            break
        taken.update(members)
        if not touched:
            events.append(members)
            peers.append(members)
            continue
        first, *others = touched
        first += members
        for other in others:
            first += other
            events.remove(other)
            other.clear()
    return events


def _adjacent(tiles: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    rows, cols = (np.abs(tiles[axis][:, None] - others[axis]) <= size for axis in ("row", "col"))
    return np.asarray(rows & cols & (tiles["scene"][:, None] == others["scene"]))


def _joined_heat(snapshot: Snapshot, row: int, serial: int) -> list[int]:
    rows = snapshot.rows_of(serial)
    rows = rows[snapshot.tiles(rows)["hot_pixels"] > 0]
    tiles = snapshot.tiles(rows)
    front = reached = rows == row
    while front.any():
        front = _adjacent(tiles, tiles[front], snapshot.settings.tile_size).any(1) & ~reached
        reached = reached | front
    return [row, *rows[reached & (rows != row)].tolist()]


def _touch(snapshot: Snapshot, event: list[int], members: list[int]) -> bool:
    ours = snapshot.tiles(np.array(event))
    theirs = snapshot.tiles(np.array(members))
    if _adjacent(ours, theirs, snapshot.settings.tile_size).any():
        return True
    # Neighbouring scenes of one pass overlap, and would show one eruption twice.
    elsewhere = ours[ours["scene"] != theirs["scene"][0]]
    return bool(len(elsewhere) and footprint(elsewhere).intersects(footprint(theirs)))


def footprint(tiles: np.ndarray) -> Any:
    """The tiles' joint outline in degrees, or None if they have no place on the Earth."""
    import shapely

    from imgret.geo.areas import footprints

    corners = tiles["corners"][np.isfinite(tiles["corners"]).all((1, 2))]
    return shapely.union_all(shapely.make_valid(footprints(corners))) if len(corners) else None


def hot_area(tiles: np.ndarray) -> float:
    """Square metres of heat on one date. What overlapping tiles or scenes share counts once."""
    _, scenes = np.unique(tiles["scene"], return_inverse=True)
    return float(max(np.bincount(scenes, tiles["own_area"]).max(), tiles["hot_area"].max()))

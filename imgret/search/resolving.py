"""From an example to its tile: one of the archive's own, or one cut from pixels."""

import os
from contextlib import nullcontext

import numpy as np

from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.io.remote import is_remote
from imgret.metric.model import LOOK
from imgret.scenes.pixels import array_reader, open_pixels
from imgret.search.examples import (
    Example,
    ExampleLike,
    Resolved,
    most_distinctive,
    parse_example,
    why_chosen,
)
from imgret.search.filters import Filter
from imgret.search.patches import array_scene, as_bands, from_pixels, open_example


def resolve(given: ExampleLike, snapshot: Snapshot) -> Resolved:
    example = parse_example(given)
    label = given if isinstance(given, str) else str(example)
    try:
        if example.source is None:
            return _at_place(example, label, snapshot)
        if not isinstance(example.source, str | os.PathLike):
            values = as_bands(example, snapshot)
            scene = array_scene(values, example, snapshot)
            return from_pixels(
                scene, nullcontext(array_reader(scene, values, snapshot.settings.ranges)), example, label, snapshot
            )
        source = os.fspath(example.source)
        if (row := snapshot.find_tile(source)) is not None:
            return _stored(np.array([row]), label, snapshot, source.strip().lower())
        if os.path.exists(source) or is_remote(source):
            scene = open_example(source, example, snapshot)
        elif not (record := SceneNames(snapshot).find(source)):
            raise SceneError("it is no file, and no tile or scene of the archive. Check the path or the id")
        elif example.window is None and example.area is None and example.place is None:
            return _stored(snapshot.rows_of(record.serial), label, snapshot)
        else:
            scene = record.scene
        return from_pixels(scene, open_pixels(scene, snapshot.settings.ranges), example, label, snapshot)
    except SceneError as error:
        raise SceneError(f"The example {label}: {error}.") from error


def _stored(rows: np.ndarray, label: str, snapshot: Snapshot, tile_id: str | None = None) -> Resolved:
    tiles, vectors = snapshot.tiles(rows), snapshot.vectors(rows)
    best = most_distinctive(tiles, vectors[:, LOOK]) if len(rows) > 1 else 0
    name = snapshot.scene(int(tiles["scene"][best])).name
    stands_for = f"tile {tile_id or snapshot.tile_ids(rows[[best]])[0]} of {name}" + why_chosen(len(rows), tiles[best])
    return Resolved(label, stands_for, tiles[best : best + 1], vectors[best], int(rows[best]))


def _at_place(example: Example, label: str, snapshot: Snapshot) -> Resolved:
    area = example.region()
    rows = Filter(area, example.date, example.date).rows(snapshot)
    if not len(rows):
        seen = sorted(
            {
                scene.date or ""
                for scene in snapshot.scenes_of(snapshot.tiles(Filter(area).rows(snapshot))["scene"].tolist())
            }
            - {""}
        )
        hint = (
            f"It was seen on {len(seen)} dates from {seen[0]} to {seen[-1]}; imgret history lists them"
            if seen
            else "Write longitude first"
        )
        raise SceneError(f"the archive has no tile there{' then' if example.date else ''}. {hint}")
    stored = _stored(rows, label, snapshot)
    if example.place:
        return stored
    scene = snapshot.scene(int(stored.tile["scene"][0])).scene
    try:
        reader = open_pixels(scene, snapshot.settings.ranges)
        return from_pixels(scene, reader, example, f"{label} in {scene.name}", snapshot)
    except SceneError:  # the source has gone, but its tiles are still known
        return stored

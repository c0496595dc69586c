"""From an example to its tile: one of the archive's own, or one cut from pixels."""

import os

import numpy as np

from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.io.remote import is_remote
from imgret.metric.model import LOOK
from imgret.options.examples import Example, ExampleFiles, ExampleLike, Examples, parse_example
from imgret.search.filters import Filter
from imgret.search.resolved import Resolved, most_distinctive, region_of, why_chosen
from imgret.tiles.record import tile_id


def resolve_all(given: Examples, files: ExampleFiles, snapshot: Snapshot) -> tuple[Resolved, ...]:
    return tuple(resolve(example, snapshot) for example in files.examples(given))


def resolve(given: ExampleLike, snapshot: Snapshot) -> Resolved:
    example = parse_example(given)
    try:
        if example.source is None:
            return _at_place(example, snapshot)
        if isinstance(example.source, str | os.PathLike):
            return _named(os.fspath(example.source), example, snapshot)
        from imgret.search.patches import from_array

        return from_array(example, snapshot)
    except SceneError as error:
        raise SceneError(f"The example {example}: {error}.") from error


def _named(source: str, example: Example, snapshot: Snapshot) -> Resolved:
    """A tile id, a file or URL, or the name of a scene."""
    row = snapshot.find_tile(source)
    if row is not None:
        return _stored(np.array([row]), example, snapshot)
    from imgret.search.patches import from_file, from_scene  # a query by tile starts without them

    if os.path.exists(source) or is_remote(source):
        return from_file(source, example, snapshot)
    record = SceneNames(snapshot).find(source)
    if not record:
        raise SceneError(
            "it is no file, and no tile or scene of the archive. Check the path or the id"
        )
    if example.window is None and example.area is None and example.place is None:
        return _stored(snapshot.rows_of(record.serial), example, snapshot)
    return from_scene(record.scene, example, str(example), snapshot)


def _stored(rows: np.ndarray, example: Example, snapshot: Snapshot) -> Resolved:
    tiles = snapshot.tiles(rows)
    vectors = snapshot.vectors(rows)
    best = most_distinctive(tiles, vectors[:, LOOK]) if len(rows) > 1 else 0
    tile = tiles[best]
    scene = snapshot.scene(int(tile["scene"]))
    name = tile_id(scene.key, tile["row"], tile["col"])
    return Resolved(
        example=str(example),
        stands_for=f"tile {name} of {scene.name}{why_chosen(len(rows), tile)}",
        tile=tiles[best : best + 1],
        vector=vectors[best],
        row=int(rows[best]),
    )


def _at_place(example: Example, snapshot: Snapshot) -> Resolved:
    area = region_of(example)
    rows = Filter(area, after=example.date, before=example.date).rows(snapshot)
    if not len(rows):
        when = " then" if example.date else ""
        advice = _when_seen(Filter(area).rows(snapshot), snapshot)
        raise SceneError(f"the archive has no tile there{when}. {advice}")
    stored = _stored(rows, example, snapshot)
    if example.place:
        return stored
    from imgret.search.patches import from_scene

    scene = snapshot.scene(int(stored.tile["scene"][0])).scene
    try:
        return from_scene(scene, example, f"{example} in {scene.name}", snapshot)
    except SceneError:  # the source has gone, but its tiles are still known
        return stored


def _when_seen(rows: np.ndarray, snapshot: Snapshot) -> str:
    scenes = snapshot.scenes_of(snapshot.tiles(rows)["scene"].tolist())
    dates = sorted({scene.date for scene in scenes if scene.date})
    if not dates:
        return "Write longitude first"
    return (
        f"It was seen on {len(dates)} dates from {dates[0]} to {dates[-1]}; "
        "imgret history lists them"
    )

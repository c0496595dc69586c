"""From an example to its tile: one of the archive's own, or one cut from pixels."""

import os

import numpy as np

from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.io.remote import is_remote
from imgret.metric.model import LOOK
from imgret.options.examples import Example, ExampleFiles, ExampleLike, Examples, parse_example
from imgret.search.events import Events
from imgret.search.filters import Filter
from imgret.search.regions import area_of
from imgret.search.resolved import (
    Resolved,
    most_distinctive,
    why_chosen,
    with_other_heat,
)
from imgret.tiles.record import tile_id


def resolve_all(
    given: Examples, files: ExampleFiles, snapshot: Snapshot, *, counter: bool = False
) -> tuple[Resolved, ...]:
    return tuple(resolve(example, snapshot, counter=counter) for example in files.examples(given))


def resolve(given: ExampleLike, snapshot: Snapshot, *, counter: bool = False) -> Resolved:
    """A `counter`-example stands for all its tiles that hold heat."""
    example = parse_example(given)
    try:
        if example.source is None:
            return _at_place(example, snapshot, counter)
        if isinstance(example.source, str | os.PathLike):
            return _named(os.fspath(example.source), example, snapshot, counter)
        from imgret.search.patches import from_array

        return from_array(example, snapshot, counter)
    except SceneError as error:
        raise SceneError(f"The example {example}: {error}.") from error


def _named(source: str, example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    """A tile id, a file or URL, or the name of a scene."""
    row = snapshot.find_tile(source)
    if row is not None and example.window is None:
        return stored(np.array([row]), example, snapshot, counter)
    from imgret.search.patches import from_file, from_source  # a query by tile starts without them

    if row is not None:  # a match
        scene = snapshot.scene(int(snapshot.tiles(np.array([row]))["scene"][0]))
        try:
            return from_source(scene, example, str(example), snapshot, counter)
        except SceneError:  # the source has gone or changed, but its tiles are still known
            return stored(np.array([row]), example, snapshot, counter)
    if os.path.exists(source) or is_remote(source):
        return from_file(source, example, snapshot, counter)
    record = SceneNames(snapshot).find(source)
    if not record:
        raise SceneError(
            "it is no file, and no tile or scene of the archive. Check the path or the id"
        )
    if example.window is None and example.area is None and example.place is None:
        return stored(snapshot.rows_of(record.serial), example, snapshot, counter)
    return from_source(record, example, str(example), snapshot, counter)


def stored(rows: np.ndarray, example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    count = len(rows)
    first = most_distinctive(snapshot.tiles(rows), snapshot.vectors(rows)[:, LOOK])
    if counter:  # what is rejected is each event as a whole, in whatever tiles it lies
        beyond = [row for event in Events(snapshot).in_tiles(rows) for row in event.rows]
        rows = np.append(rows, np.setdiff1d(beyond, rows).astype(int))
    rows = rows[with_other_heat(snapshot.tiles(rows), first) if counter else [first]]
    tiles = snapshot.tiles(rows)
    scene = snapshot.scene(int(tiles["scene"][0]))
    name = tile_id(scene.key, tiles["row"][0], tiles["col"][0])
    return Resolved(
        example=str(example),
        stands_for=f"tile {name} of {scene.name}{why_chosen(count, tiles)}",
        tiles=tiles,
        vectors=snapshot.vectors(rows),
        rows=rows,
    )


def _at_place(example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    area = area_of(example)
    rows = Filter(area, after=example.date, before=example.date).rows(snapshot)
    if not len(rows):
        when = " then" if example.date else ""
        advice = _when_seen(Filter(area).rows(snapshot), snapshot)
        raise SceneError(f"the archive has no tile there{when}. {advice}")
    tile = stored(rows, example, snapshot, counter)
    if example.place:
        return tile
    from imgret.search.patches import from_source

    scene = snapshot.scene(int(tile.tiles["scene"][0]))
    try:
        return from_source(scene, example, f"{example} in {scene.name}", snapshot, counter)
    except SceneError:  # the source has gone or changed, but its tiles are still known
        return tile


def _when_seen(rows: np.ndarray, snapshot: Snapshot) -> str:
    scenes = snapshot.scenes_of(snapshot.tiles(rows)["scene"].tolist())
    dates = sorted({scene.date for scene in scenes if scene.date})
    if not dates:
        return "Write longitude first"
    return (
        f"It was seen on {len(dates)} dates from {dates[0]} to {dates[-1]}; "
        "imgret history lists them"
    )

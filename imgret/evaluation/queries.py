"""The queries of an evaluation: the relevant items themselves, or examples that a file lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import ImgretError, InputError
from imgret.evaluation.items import Items
from imgret.io.paths import PathLike
from imgret.io.tables import Row, read_rows
from imgret.io.text import folded
from imgret.labels.columns import ALIASES
from imgret.metric.model import LOOK
from imgret.search.resolved import most_distinctive
from imgret.search.resolving import resolve

_QUERY_ALIASES = ALIASES | {
    "like": "example",
    "query_id": "query",
    "qid": "query",
    "id": "query",
    "name": "query",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Query:
    """One example to search with.

    Attributes:
        id: What results and TREC files call it.
        label: What it should find.
        example: The example as a user would give it to `--like`.
        vector: The vector of the one tile that stands for it.
        tile: That tile's record.
        row: That tile's row in the archive. None if it was cut from a file.
        rows: The archive's rows that it is made of, or was cut from.
        day: Its ISO date.
        item: Its number among the items, if it is one of them.
        attributes: The cells of its line in a file of queries.
        group: Its site, or its value in the column that is held out.
    """

    id: str
    label: str
    example: str
    vector: np.ndarray
    tile: np.void
    row: int | None
    rows: np.ndarray
    day: str | None
    item: int | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    group: str = ""


def representative_position(items: Items, item: int) -> int:
    """The position of the one tile that stands for an item."""
    own = items.positions_of(item)
    if own.stop - own.start == 1:
        return own.start
    if items.is_object(item) and not items.tiles["hot_pixels"][own].any():
        return own.start  # a cold object is shown by its most central tile, which comes first
    return own.start + most_distinctive(items.tiles[own], items.vectors[own, LOOK])


def item_query(items: Items, item: int, label: str, id_prefix: str = "") -> Query:
    """The query that searches with one of the items."""
    position = representative_position(items, item)
    scene = items.scenes[item]
    item_id = items.ids[item]
    return Query(
        id=id_prefix + item_id,
        label=label,
        example=scene.key if items.level == "scene" else item_id.partition("#")[0],
        vector=items.vectors[position],
        tile=items.tiles[position],
        row=int(items.rows[position]),
        rows=items.rows[items.positions_of(item)],
        day=scene.date,
        item=item,
    )


def example_query(example: str, snapshot: Snapshot, *, query_id: str, label: str) -> Query:
    """The query for a user's example.

    If the example is cut from one of the archive's scenes, its `rows` are that whole scene's, so
    that it is not allowed to find them.
    """
    resolved = resolve(example, snapshot)
    if resolved.row is not None:
        rows = np.array([resolved.row])
        day = snapshot.scene(int(resolved.tiles["scene"][0])).date
    else:
        scene = snapshot.scene_from(resolved.source)
        rows = snapshot.rows_of(scene.serial) if scene else np.empty(0, int)
        day = str(resolved.date) if resolved.date else None
    return Query(
        id=query_id,
        label=label,
        example=example,
        vector=resolved.vectors[0],
        tile=resolved.tiles[0],
        row=resolved.row,
        rows=rows,
        day=day,
    )


def read_queries(path: PathLike, snapshot: Snapshot, label: str | None) -> list[Query]:
    """Read a CSV file of queries.

    Each line has an `example` (or a `scene`, or a `tile`), and optionally its `query` id, its
    `label` and its site. `label` is for the lines that name none.
    """
    lines = read_rows(path, ["example", "scene", "tile"], _QUERY_ALIASES)
    queries = [_query_of_line(line, Path(path).parent, snapshot, label) for line in lines]
    distinct_ids = {query.id for query in queries}
    if not queries or len(distinct_ids) < len(queries):
        raise InputError(
            f"{path} must list at least one query, and none twice. "
            "Give each an id in a column named query."
        )
    return queries


def _query_of_line(line: Row, folder: Path, snapshot: Snapshot, label: str | None) -> Query:
    example = line.cells.get("example") or line.cells.get("tile") or line.cells.get("scene")
    if not example:
        raise line.error("it has no example. Fill one in.")
    try:
        query = example_query(
            _in_folder_if_there(example, folder),
            snapshot,
            query_id=line.cells.get("query", example),
            label=folded(line.cells.get("label") or label or ""),
        )
    except ImgretError as error:
        raise line.error(error) from error
    return replace(query, attributes=line.cells)


def _in_folder_if_there(example: str, folder: Path) -> str:
    """An example's path is taken from the folder of the queries file, if it exists there."""
    in_folder = str(folder / example.replace("\\", "/"))
    file = in_folder.rpartition("@")[0] or in_folder  # a window or a date may follow an @
    return in_folder if Path(file).exists() else example

"""The user's own facts about scenes, such as a volcano's name. They filter and group, and never rank."""

from dataclasses import dataclass
from pathlib import Path

from imgret.archive.names import SCENE_COLUMNS, SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.archive.writer import writing
from imgret.errors import InputError
from imgret.io.files import PathLike
from imgret.io.tables import read_rows
from imgret.search.filters import SCENE_FIELDS, TILE_FIELDS


@dataclass(frozen=True)
class Joined:
    scenes: int
    attributes: tuple[str, ...]
    unmatched: tuple[str, ...]


def join_attributes(folder: Path, table: PathLike, wait: float) -> Joined:
    """Store each column of a CSV file for the scenes that it names. Built-in fields, such as date, are left alone."""
    rows = read_rows(table, ["scene"], SCENE_COLUMNS)
    with writing(folder, wait) as catalogue:
        names = SceneNames(Snapshot(catalogue))
        matches = [(row, names.find(row.cells.get("scene", ""))) for row in rows]
        values: dict[tuple[str, str], str] = {}
        for row, scene in matches:
            for name, value in row.cells.items():
                if (
                    scene
                    and name not in (*SCENE_FIELDS, *TILE_FIELDS)
                    and values.setdefault((scene.key, name), value) != value
                ):
                    raise row.error(
                        f"{scene.name} already has the {name} {values[scene.key, name]!r}. Keep one row a scene."
                    )
        if not values:
            raise InputError(
                f"{table} gives no attribute to any scene of the archive. Compare its names with: imgret list"
            )
        with catalogue.transaction():
            for (key, name), value in values.items():
                catalogue.insert("attributes", (key, name, value))
    unmatched = tuple(row.cells.get("scene", row.where) for row, scene in matches if not scene)
    return Joined(len({key for key, _ in values}), tuple(sorted({name for _, name in values})), unmatched)

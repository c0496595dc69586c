"""Joining the user's own facts to scenes, such as a volcano's name. They never affect a rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imgret.archive.fields import SCENE_FIELDS
from imgret.archive.locking import writing
from imgret.archive.names import SCENE_COLUMNS, SceneNames
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.io.tables import Row, read_rows

# Columns of these names only repeat what the archive knows. A table's confidence may be another.
_ARCHIVES_OWN = {*SCENE_FIELDS, "hot_pixels", "hot_area", "cloud", "valid", "lon", "lat"}
# By the scene's key and the attribute's name.
Values = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Joined:
    """How many `scenes` got which `attributes`, and the names that matched no scene."""

    scenes: int
    attributes: tuple[str, ...]
    unmatched: tuple[str, ...]


def read_attributes(table: PathLike) -> Sequence[Row]:
    return read_rows(table, ["scene"], SCENE_COLUMNS)


def join_attributes(folder: Path, table: PathLike, wait: float) -> Joined:
    """Store each column of a CSV file for the scenes that it names."""
    rows = read_attributes(table)
    values: Values = {}
    unmatched = []
    with writing(folder, wait) as catalogue:
        names = SceneNames(Snapshot(catalogue))
        for row in rows:
            if scene := names.find(row.cells.get("scene", "")):
                _collect(row, scene, values)
            else:
                unmatched.append(row.cells.get("scene", row.where))
        if not values:
            raise InputError(
                f"{table} gives no attribute to any scene of the archive. "
                "Compare its names with: imgret list"
            )
        with catalogue.transaction():
            for (key, name), value in values.items():
                catalogue.attributes.put(key, name, value)
    return Joined(
        scenes=len({key for key, _ in values}),
        attributes=tuple(sorted({name for _, name in values})),
        unmatched=tuple(unmatched),
    )


def _collect(row: Row, scene: SceneRecord, values: Values) -> None:
    for name, value in row.cells.items():
        if name in _ARCHIVES_OWN:
            continue
        earlier = values.setdefault((scene.key, name), value)
        if earlier != value:
            raise row.error(
                f"{scene.name} already has the {name} {earlier!r}. Keep one row a scene."
            )

"""Reading annotations as people have them: tables, polygons, masks, class folders and qrels."""

import os
from collections.abc import Mapping
from pathlib import Path

from imgret.archive.names import SceneNames
from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.io.tables import Row, column_name, read_rows
from imgret.io.text import folded
from imgret.io.vector_files import VECTOR_SUFFIXES, read_features
from imgret.labels.annotations import Annotation
from imgret.labels.columns import ALIASES
from imgret.labels.masks import MASK_SUFFIXES, from_masks
from imgret.labels.rows import from_rows
from imgret.labels.trec import read_qrels
from imgret.options.shared import FOLDERS

# A table's header is the first line that names one of these.
_KEY_COLUMNS = ("scene", "tile", "match", "lon", "x")
# An empty text, number or date of a vector file, once it is turned into text.
_EMPTY = ("", "nan", "NaT")


def read_annotations(
    source: PathLike, names: SceneNames, label: str | None = None, *, may_be_empty: bool = False
) -> list[Annotation]:
    """Read annotations of any kind. The source's name tells which.

    Args:
        source: A CSV, vector, mask or qrels file, a folder of masks, or the word "folders".
        names: The archive's scenes.
        label: The label that will be scored, which helps to find its column. Annotations of
            other labels are returned too.
    """
    if source == FOLDERS:
        return _from_folders(names)
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in MASK_SUFFIXES:
        annotations = from_masks(path, names)
    elif "qrel" in path.name.lower() and suffix != ".csv":
        annotations = _from_qrels(path)
    elif suffix in VECTOR_SUFFIXES:
        annotations = _from_vector_file(path, label)
    else:
        rows = read_rows(path, _KEY_COLUMNS, ALIASES)
        annotations = from_rows(rows, [None] * len(rows), label)
    if not (annotations or may_be_empty):
        raise InputError(
            f'{path} holds no annotation. For class folders, write "--annotations {FOLDERS}".'
        )
    return annotations


def _from_folders(names: SceneNames) -> list[Annotation]:
    """A folder's name can hold anything, so it is not split into several labels as a cell is."""
    annotations = []
    for source, scene in names.sources:
        folder = os.path.basename(os.path.dirname(source))
        annotations.append(Annotation(where=source, label=folded(folder), scene=scene.key))
    return annotations


def _from_qrels(path: Path) -> list[Annotation]:
    """Each query id is a label."""
    return [
        Annotation(
            where=f"{path}, {query} {item}", label=folded(query), grade=max(grade, 0), scene=item
        )
        for query, grades in read_qrels(path).items()
        for item, grade in grades.items()
    ]


def _from_vector_file(path: Path, label: str | None) -> list[Annotation]:
    rows = []
    shapes = []
    for number, (shape, fields) in enumerate(read_features(path), 1):
        rows.append(Row(f"{path}, feature {number}", _as_cells(fields)))
        shapes.append(shape)
    return from_rows(rows, shapes, label)


def _as_cells(fields: Mapping[str, object]) -> dict[str, str]:
    """A feature's fields as a CSV file would hold them."""
    texts = {
        column_name(name): _as_text(value) for name, value in fields.items() if value is not None
    }
    return {
        ALIASES.get(name, name): text.removesuffix(".0")
        for name, text in texts.items()
        if text not in _EMPTY
    }


def _as_text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return ";".join(map(str, parts)).strip()

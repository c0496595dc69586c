"""Annotations from the rows of a table, or from the features of a vector file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import shapely
from shapely import Geometry

from imgret.errors import InputError
from imgret.io.tables import Row, column_name
from imgret.io.text import folded
from imgret.labels.annotations import RELEVANT, Annotation
from imgret.labels.columns import filled_columns, with_label_and_date
from imgret.labels.locations import located
from imgret.options.examples import parse_example

# Yes and no as people and their spreadsheets write them, in English, German and French.
_YES = ("1", "1.0", "1,0", "true", "yes", "y", "wahr", "vrai")
_NO = ("0", "0.0", "0,0", "false", "no", "n", "falsch", "faux")
_YES_NO_GRADES = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
# The grade of a question that has not been answered. An empty grade means relevant.
UNJUDGED = "?"
_LABEL_SEPARATOR = re.compile(r"[;|]")


@dataclass(frozen=True)
class _Layout:
    """Where a table keeps its labels and grades. Without a `label`, each row names its own."""

    label: str | None
    grade_column: str


def from_rows(
    rows: list[Row], shapes: Sequence[Geometry | None], label: str | None
) -> list[Annotation]:
    """An annotation for each label of each row.

    Args:
        rows: The records of the file.
        shapes: Each row's shape in degrees, or None where only its cells can tell.
        label: The label that the user asked for, if any.
    """
    rows = with_label_and_date(rows, label)
    layout = _layout_of(rows, label)
    annotations = []
    for row, shape in zip(rows, shapes, strict=True):
        annotations += _from_row(row, shape, layout)
    return annotations


def _layout_of(rows: Sequence[Row], label: str | None) -> _Layout:
    columns = filled_columns(rows)
    wanted = folded(label or RELEVANT)
    if "label" not in columns:
        if label and column_name(label) in columns:  # the table has a column for each label
            return _Layout(wanted, grade_column=column_name(label))
        return _Layout(wanted, grade_column="grade")
    labels = [row.cells["label"] for row in rows if "label" in row.cells]
    only_yes_or_no = all(text.casefold() in _YES_NO_GRADES for text in labels)
    if only_yes_or_no and "grade" not in columns and wanted not in _YES_NO_GRADES:
        return _Layout(wanted, grade_column="label")
    return _Layout(None, grade_column="grade")


def _from_row(row: Row, shape: Geometry | None, layout: _Layout) -> list[Annotation]:
    # An empty `grade` means relevant, but an empty cell for yes or no means unjudged.
    if layout.grade_column != "grade" and layout.grade_column not in row.cells:
        return []
    if row.cells.get(layout.grade_column) == UNJUDGED:
        return []
    unlabelled = Annotation(
        where=row.where,
        label="",
        grade=_grade(row, layout.grade_column),
        assessor=folded(row.cells.get("assessor", "")),
        tile=row.cells.get("tile"),
        scene=row.cells.get("scene"),
        attributes=row.cells,
    )
    if match := _match_of(row):
        unlabelled = replace(unlabelled, tile=match[0], shape=match[1], space="pixels")
    elif not unlabelled.tile:
        unlabelled = located(unlabelled, row, shape)
    labels = [layout.label] if layout.label else _LABEL_SEPARATOR.split(row.cells.get("label", ""))
    return [replace(unlabelled, label=folded(text)) for text in labels if text.strip()]


def _match_of(row: Row) -> tuple[str, Geometry] | None:
    """The tile and the box in a match's id."""
    match = parse_example(row.cells.get("match", ""))
    if match.window is None:
        return None
    left, top, width, height = match.window
    return match.source, shapely.box(left, top, left + width, top + height)


def _grade(row: Row, column: str) -> float:
    text = row.cells.get(column, "yes").casefold()
    if text in _YES_NO_GRADES:
        return _YES_NO_GRADES[text]
    try:
        return max(0.0, row.number(column) or 0.0)
    except InputError:
        raise row.error(
            f"its {column} is {row.cells[column]!r}. Write yes, no, a number, or {UNJUDGED}."
        ) from None

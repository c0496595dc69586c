"""Annotations as people have them: tables, polygons, masks, class folders and qrels."""

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from imgret.archive.names import SCENE_COLUMNS, SceneNames
from imgret.errors import InputError, SceneError
from imgret.geo.areas import circle
from imgret.io.dates import Period, date_in_name, parse_period
from imgret.io.files import PathLike
from imgret.io.tables import Row, column_name, read_rows
from imgret.io.text import folded
from imgret.io.vector_files import VECTOR_SUFFIXES, in_degrees, read_features
from imgret.labels.trec import read_qrels

FOLDERS = "folders"
# The label of annotations that name none.
RELEVANT = "relevant"
ALIASES = SCENE_COLUMNS | {
    alias: name
    for name, aliases in {
        "tile": "tile_id",
        "label": "labels class category",
        "grade": "relevance relevant rel",
        "assessor": "annotator judge labeller labeler",
        "lon": "longitude lng long",
        "lat": "latitude",
        "col": "column",
        "radius": "radius_m radius_px",
        "date": "datetime acquisition_date",
        "start": "start_date date_start date_from from begin",
        "end": "end_date date_end date_to to until",
        "crs": "epsg",
    }.items()
    for alias in aliases.split()
}
_TRUTH = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "wahr", "vrai"), 1.0) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no", "n", "falsch", "faux"), 0.0
)
_MASK_SUFFIXES = (".tif", ".tiff", ".png")


@dataclass(frozen=True)
class Annotation:
    """A judgement on a tile, a whole scene or a shape. A grade of 0 says "not this label".

    `space` tells what a shape is measured in: "degrees", a scene's "pixels" or "map" units, or 0 to 1 as "shares".
    """

    where: str
    label: str
    grade: float = 1.0
    assessor: str = ""
    tile: str | None = None
    scene: str | None = None
    shape: Any = None
    space: str = "degrees"
    period: Period | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


def read_annotations(source: PathLike, names: SceneNames, label: str | None = None) -> list[Annotation]:
    path, suffix = Path(source), Path(source).suffix.lower()
    if source == FOLDERS:
        # By folder, a name can hold anything: it is not split into several labels as a cell is.
        return [
            Annotation(text, folded(os.path.basename(os.path.dirname(text))), scene=scene.key)
            for text, scene in names.sources
        ]
    if path.is_dir() or suffix in _MASK_SUFFIXES:
        files = (
            sorted(file for file in path.iterdir() if file.suffix.lower() in _MASK_SUFFIXES)
            if path.is_dir()
            else [path]
        )
        annotations = [annotation for file in files for annotation in _from_mask(file, names)]
    elif "qrel" in path.name.lower() and suffix != ".csv":
        annotations = [
            Annotation(f"{path}, {query} {item}", folded(query), max(grade, 0), scene=item)
            for query, grades in read_qrels(path).items()
            for item, grade in grades.items()
        ]
    elif suffix in VECTOR_SUFFIXES:
        features = read_features(path)
        rows = [Row(f"{path}, feature {number}", _cells(values)) for number, (_, values) in enumerate(features, 1)]
        annotations = _from_rows(rows, [shape for shape, _ in features], label)
    else:
        rows = read_rows(path, ["scene", "tile", "lon", "x"], ALIASES)
        annotations = _from_rows(rows, [None] * len(rows), label)
    if not annotations:
        raise InputError(f'{path} holds no annotation. For class folders, write "--annotations {FOLDERS}".')
    return annotations


def _cells(values: Mapping[str, Any]) -> dict[str, str]:
    texts = {
        column_name(name): (";".join(map(str, value)) if isinstance(value, list) else str(value)).strip()
        for name, value in values.items()
        if value is not None
    }
    return {
        ALIASES.get(name, name): text.removesuffix(".0")
        for name, text in texts.items()
        if text not in ("", "nan", "NaT")
    }


def _with_known_columns(rows: list[Row], label: str | None) -> list[Row]:
    """Find the label and the date under other names, such as status and acq_date. Missing either would mislead."""
    columns = {name for row in rows for name in row.cells}
    found = {}
    if rows and label and not columns & {"label", column_name(label)} and folded(label) != RELEVANT:
        found["label"] = {name for row in rows for name, text in row.cells.items() if folded(text) == folded(label)}
        if not found["label"] and "grade" not in columns:
            raise rows[0].error(f"no column holds the label {label!r}. Add one named label, or drop --label.")
    if not columns & {"date", "start", "end", "scene", "tile"}:
        found["date"] = {name for name in columns if re.search(r"(?<!up)(?<!vali)dat(e|um)|(^|_)(day|time)$", name)}
    for meaning, names in found.items():
        if len(names) > 1:
            raise rows[0].error(f"{' or '.join(sorted(names))} could be the {meaning}. Rename one to {meaning}.")
        for name in names:
            rows = [
                replace(row, cells={**row.cells, meaning: row.cells[name]}) if name in row.cells else row
                for row in rows
            ]
    return rows


def _from_rows(rows: list[Row], shapes: list[Any], label: str | None) -> list[Annotation]:
    rows = _with_known_columns(rows, label)
    columns = {name for row in rows for name in row.cells}
    flags = all(row.cells["label"].casefold() in _TRUTH for row in rows if "label" in row.cells)
    if "label" not in columns and label and column_name(label) in columns:
        name, grade_column = folded(label), column_name(label)  # one column for each label
    elif "label" in columns and flags and "grade" not in columns and folded(label or RELEVANT) not in _TRUTH:
        name, grade_column = folded(label or RELEVANT), "label"
    else:
        name, grade_column = "" if "label" in columns else folded(label or RELEVANT), "grade"
    annotations = []
    for row, shape in zip(rows, shapes, strict=True):
        if grade_column != "grade" and grade_column not in row.cells:
            continue
        grade = _TRUTH.get(row.cells.get(grade_column, "1").casefold())
        located = Annotation(
            row.where,
            name,
            max(0.0, row.number(grade_column) or 0.0) if grade is None else grade,
            folded(row.cells.get("assessor", "")),
            row.cells.get("tile"),
            row.cells.get("scene"),
            attributes=row.cells,
        )
        if not located.tile:
            located = _with_shape(located, row, shape)
        labels = [name] if name else re.split(r"[;|]", row.cells.get("label", ""))
        annotations += [replace(located, label=folded(text)) for text in labels if text.strip()]
    return annotations


def _with_shape(annotation: Annotation, row: Row, shape: Any) -> Annotation:
    space, radius = "degrees", row.number("radius") or 0.0
    if radius < 0:
        raise row.error("the radius is negative. Correct it.")
    for kind, across, down in (
        () if shape is not None else (("pixels", "col", "row"), ("degrees", "lon", "lat"), ("map", "x", "y"))
    ):
        x, y = row.number(across), row.number(down)
        if (x is None) != (y is None) and kind != "pixels":
            raise row.error(f"it has only one of {across} and {down}. Fill in both.")
        if x is not None and y is not None:
            shape, space = shapely.Point(x, y), kind
            break
    try:
        if space == "map" and "crs" in row.cells:
            shape, space = _in_degrees(shape, row.cells["crs"]), "degrees"
        if shape is not None and shape.geom_type == "Point":
            shape = (
                circle(shape.x, shape.y, radius) if space == "degrees" else shape.buffer(radius) if radius else shape
            )
    except InputError as error:
        raise row.error(error) from None
    if annotation.scene:
        return replace(annotation, shape=shape, space=space)
    if shape is None or space != "degrees":
        raise row.error("it names no scene, tile or place. Give a scene, or lon and lat, or x and y with a crs column.")
    return replace(annotation, shape=shape, period=_period(row))


def _in_degrees(point: Any, crs: str) -> Any:
    from pyproj.exceptions import ProjError

    try:
        return in_degrees(point, crs)
    except ProjError:
        raise InputError(f"{crs!r} is not a known CRS. Write it as EPSG:32633.") from None


def _period(row: Row) -> Period | None:
    def span(column: str) -> Period | None:
        text = row.cells.get(column, "")
        if ".." in text or re.fullmatch(r"\d{4}(-\d\d)?", text):
            try:
                return parse_period(text)
            except InputError as error:
                raise row.error(error) from None
        day = row.day(column)
        return (day, day) if day else None

    start, end = span("start"), span("end")
    if start and end and start[0] > end[1]:
        raise row.error("it ends before it starts. Swap the dates.")
    if start or end:
        return start[0] if start else datetime.date.min, end[1] if end else datetime.date.max
    return span("date")


def _from_mask(path: Path, names: SceneNames) -> Iterator[Annotation]:
    """A mask belongs to the scene whose name it bears or, if it has a place, to those of its date that lie there."""
    from imgret.scenes.header import read_header
    from imgret.scenes.masks import mask_regions

    try:
        header, regions = read_header(str(path.absolute())), mask_regions(str(path.absolute()))
    except SceneError as error:
        raise InputError(f"The mask {path}: {error}.") from error
    grid, name = header.grid, re.sub(r"[-_. ]?(mask|label|labels|gt)$", "", path.stem, flags=re.IGNORECASE)
    day = header.date or date_in_name(path.name)
    template = Annotation(str(path), RELEVANT, scene=name)
    if grid.on_earth and not names.find(name):
        template = replace(template, scene=None, period=(day, day) if day else None)
    elif not regions:
        yield replace(template, grade=0)
    for region, value in regions:
        if grid.on_earth:
            shape, space = shapely.transform(region, grid.to_degrees, interleaved=False), "degrees"
        else:
            shape, space = (
                shapely.transform(region, lambda points: points / np.array([grid.width, grid.height])),
                "shares",
            )
        yield replace(template, label=RELEVANT if value in (1, 255) else str(value), shape=shape, space=space)

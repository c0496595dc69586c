"""The columns of an annotation table, under the names that people give them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from imgret.archive.names import SCENE_COLUMNS
from imgret.io.tables import Row, column_name
from imgret.io.text import folded
from imgret.labels.annotations import RELEVANT

_SYNONYMS = {
    "tile": ["tile_id"],
    "label": ["labels", "class", "category"],
    "grade": ["relevance", "relevant", "rel"],
    "assessor": ["annotator", "judge", "labeller", "labeler"],
    "lon": ["longitude", "lng", "long"],
    "lat": ["latitude"],
    "col": ["column"],
    **{
        f"{axis}{end}": [f"{axis}_{end}", f"{end}_{axis}"]
        for axis in "xy"
        for end in ("min", "max")
    },
    "radius": ["radius_m", "radius_px"],
    "date": ["datetime", "acquisition_date"],
    "start": ["start_date", "date_start", "date_from", "from", "begin"],
    "end": ["end_date", "date_end", "date_to", "to", "until"],
    "crs": ["epsg"],
}
# From each synonym to the name that the code uses.
ALIASES = SCENE_COLUMNS | {alias: name for name, aliases in _SYNONYMS.items() for alias in aliases}

# Any of these tells when an annotation applies: a scene or a tile has its own date.
_DATING_COLUMNS = {"date", "start", "end", "scene", "tile"}
# Such as acq_date, datum and obs_time, but not updated or validated.
_LIKE_A_DATE = re.compile(r"(?<!up)(?<!vali)dat(e|um)|(^|_)(day|time)$")


def standard_name(name: str) -> str:
    """The name that the code uses for a column, however the user spells it."""
    name = column_name(name)
    return ALIASES.get(name, name)


def filled_columns(rows: Sequence[Row]) -> set[str]:
    """The columns that at least one row fills in."""
    return {name for row in rows for name in row.cells}


def with_label_and_date(rows: list[Row], label: str | None) -> list[Row]:
    """Find the label and the date under other names, such as status and acq_date.

    Missing either would mislead: every row would be relevant, or would apply to every date.
    """
    columns = filled_columns(rows)
    if rows and label:
        rows = _copy_column(rows, _columns_holding(label, rows), "label")
    if not columns & _DATING_COLUMNS:
        candidates = {name for name in columns if _LIKE_A_DATE.search(name)}
        rows = _copy_column(rows, candidates, "date")
    return rows


def _columns_holding(label: str, rows: Sequence[Row]) -> set[str]:
    """The columns that have the label among their values, unless the table needs no such one."""
    columns = filled_columns(rows)
    wanted = folded(label)
    if "label" in columns or column_name(label) in columns or wanted == RELEVANT:
        return set()
    holding = {name for row in rows for name, text in row.cells.items() if folded(text) == wanted}
    if not holding and "grade" not in columns:
        raise rows[0].error(
            f"no column holds the label {label!r}. Add one named label, or drop --label."
        )
    return holding


def _copy_column(rows: list[Row], candidates: set[str], meaning: str) -> list[Row]:
    """Give the one candidate column, if there is one, the name `meaning` as well."""
    if not candidates:
        return rows
    if len(candidates) > 1:
        names = " or ".join(sorted(candidates))
        raise rows[0].error(f"{names} could be the {meaning}. Rename one to {meaning}.")
    (name,) = candidates
    return [
        replace(row, cells={**row.cells, meaning: row.cells[name]}) if name in row.cells else row
        for row in rows
    ]

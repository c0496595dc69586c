"""TREC run and qrels files."""

import math
from collections.abc import Iterable
from urllib.parse import quote, unquote

from imgret.errors import InputError
from imgret.io.files import output_file
from imgret.io.paths import PathLike
from imgret.io.tables import read_text

# Each item's score, by query and then by item.
Run = dict[str, dict[str, float]]
# Each item's grade, by query and then by item.
Qrels = dict[str, dict[str, float]]

_RUN_LAYOUT = "QUERY Q0 ITEM RANK SCORE SYSTEM"
_QRELS_LAYOUT = "QUERY 0 ITEM GRADE"
# How much of a bad line its message quotes: a file of the wrong kind may be one long line.
_QUOTED_CHARACTERS = 80
# URLs' reserved punctuation stays as it is, so that ids such as "lava:tile#1" stay readable.
_UNESCAPED = "!#$&'()*+,/:;=?@[]"


def read_run(path: PathLike) -> Run:
    """Read a run. Only its scores count, not its ranks."""
    return _read(path, _RUN_LAYOUT, "SCORE", allow_repeats=False)


def read_qrels(path: PathLike) -> Qrels:
    """Read qrels. An item may stand twice for a query if its grade is the same."""
    return _read(path, _QRELS_LAYOUT, "GRADE", allow_repeats=True)


def _read(
    path: PathLike, layout: str, value_field: str, *, allow_repeats: bool
) -> dict[str, dict[str, float]]:
    names = layout.split()
    query_at = names.index("QUERY")
    item_at = names.index("ITEM")
    value_at = names.index(value_field)
    by_query: dict[str, dict[str, float]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        value = _finite_number(fields[value_at]) if len(fields) == len(names) else None
        if value is None:
            raise InputError(
                f"{path}, line {number}: {line[:_QUOTED_CHARACTERS]!r} is not of the form "
                f"{layout}. Correct it."
            )
        values = by_query.setdefault(unquote(fields[query_at]), {})
        item = unquote(fields[item_at])
        if item in values and not (allow_repeats and values[item] == value):
            raise InputError(
                f"{path}, line {number}: {item} stands twice for the query {fields[query_at]}. "
                "Keep one."
            )
        values[item] = value
    return by_query


def _finite_number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def token(text: str) -> str:
    """An id as one field of a line: percent-encoded, and so without white space."""
    return quote(text, safe=_UNESCAPED)


def write_run(path: PathLike, rankings: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Write each query's items, best first.

    The score is minus the rank, so that every tool sees this very order, ties included.
    """
    lines = (
        f"{token(query)} Q0 {token(item)} {rank} {-rank} imgret\n"
        for query, items in rankings
        for rank, item in enumerate(items, 1)
    )
    _write(path, lines)


def write_qrels(path: PathLike, judgements: Iterable[tuple[str, str, float]]) -> None:
    """Write (query, item, grade) lines. Grades are rounded up, so that 0.5 stays relevant."""
    lines = (
        f"{token(query)} 0 {token(item)} {math.ceil(grade)}\n" for query, item, grade in judgements
    )
    _write(path, lines)


def _write(path: PathLike, lines: Iterable[str]) -> None:
    with output_file(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.writelines(lines)

"""TREC run and qrels files."""

import math
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from imgret.errors import InputError
from imgret.io.files import PathLike, output_file
from imgret.io.tables import read_text

# By query, then by item: a score in a run, a grade in qrels.
Table = dict[str, dict[str, float]]


def read_run(path: PathLike) -> Table:
    return _read(path, "QUERY Q0 ITEM RANK SCORE SYSTEM", 4)


def read_qrels(path: PathLike) -> Table:
    return _read(path, "QUERY 0 ITEM GRADE", 3)


def _read(path: PathLike, layout: str, value_at: int) -> Table:
    table: Table = {}
    width = len(layout.split())
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        try:
            value = float(fields[value_at]) if len(fields) == width else math.nan
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{path}, line {number}: {line[:80]!r} is not of the form {layout}. Correct it.")
        items, item = table.setdefault(unquote(fields[0]), {}), unquote(fields[2])
        if item in items and (value_at == 4 or items[item] != value):
            raise InputError(f"{path}, line {number}: {item} stands twice for the query {fields[0]}. Keep one.")
        items[item] = value
    return table


def token(text: str) -> str:
    """An id without white space."""
    return quote(text, safe="!#$&'()*+,/:;=?@[]")


def write_run(path: PathLike, rankings: Iterable[tuple[str, Iterable[str]]]) -> None:
    """The score is minus the rank, so that every tool sees this very order, ties included."""
    _write(
        path,
        (
            f"{token(q)} Q0 {token(item)} {rank} {-rank} imgret\n"
            for q, items in rankings
            for rank, item in enumerate(items, 1)
        ),
    )


def write_qrels(path: PathLike, judgements: Iterable[tuple[str, str, float]]) -> None:
    _write(path, (f"{token(query)} 0 {token(item)} {math.ceil(grade)}\n" for query, item, grade in judgements))


def _write(path: PathLike, lines: Iterator[str]) -> None:
    with output_file(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.writelines(lines)

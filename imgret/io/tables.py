"""Text and CSV files as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from imgret.errors import InputError
from imgret.io.dates import readings
from imgret.io.files import PathLike, output_file

MAX_BYTES = 1 << 30
HEADER_SEARCH_LINES = 30
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    try:
        if Path(path).stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit >> 20} MB. Check that it is the right file.")
        guesses = from_bytes(Path(path).read_bytes(), cp_isolation=ENCODINGS, threshold=0.5)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not guesses:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text (from a spreadsheet, as CSV).")
    decoded = max(guesses, key=lambda guess: guess.encoding == "utf_8")  # UTF-8 is never valid by chance
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def column_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


@dataclass(frozen=True)
class Row:
    """One record. `cells` holds only what is filled in, under lower-case column names."""

    where: str
    cells: Mapping[str, str]
    day_first: bool | None = None

    def error(self, problem: object) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def number(self, column: str) -> float | None:
        text = self.cells.get(column)
        if text is None:
            return None
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) and column not in ("lon", "lat"):
            raise self.error(f"{column} {text!r} is ambiguous. Use a decimal point and no thousands separator.")
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}. Write a plain number, such as 12.5.")
        return value

    def day(self, column: str) -> date | None:
        if column not in self.cells:
            return None
        try:
            month_first, day_first = readings(self.cells[column])
        except InputError as error:
            raise self.error(error) from None
        if month_first != day_first and self.day_first is None:
            raise self.error(
                f"{column} {self.cells[column]!r} is ambiguous: {month_first} or {day_first}. Write it in that form."
            )
        return day_first if self.day_first else month_first


def read_rows(path: PathLike, keys: Collection[str], aliases: Mapping[str, str]) -> list[Row]:
    """Read a CSV file whose header is the first line to name one of `keys`, directly or by an alias."""
    lines = read_text(path).split("\n")
    start, delimiter, header = _find_header(path, lines, keys, aliases)
    if twice := sorted({name for name in header if name and header.count(name) > 1}):
        raise InputError(f"{path}: two columns both mean {twice[0]!r}. Rename or remove one.")
    reader = csv.reader(
        io.StringIO("\n".join(lines[start + 1 :])), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    records = []
    try:
        for raw in reader:
            where = f"{path}, line {start + 1 + reader.line_num}"
            cells = [_unguarded(cell.strip()) for cell in raw]
            if not any(cells) or _names(cells, aliases) == header or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[len(header) :]):
                raise InputError(f"{where}: more cells than columns. Put quotes round text that holds {delimiter!r}.")
            records.append((where, {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}. Check its quotes.") from error
    day_first = _day_first(cell for _, cells in records for cell in cells.values())
    return [Row(where, cells, day_first) for where, cells in records]


def _names(cells: Iterable[str], aliases: Mapping[str, str]) -> list[str]:
    return [aliases.get(name, name) for name in (column_name(cell.lstrip("# ")) for cell in cells)]


def _find_header(
    path: PathLike, lines: list[str], keys: Collection[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    candidates = [
        (
            number,
            delimiter,
            _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)), aliases),
        )
        for number, line in enumerate(lines[:HEADER_SEARCH_LINES])
        for delimiter in ",;\t|"
    ]
    headers = [candidate for candidate in candidates if any(name in keys for name in candidate[2])]
    if not headers:
        raise InputError(f"{path} has no header line that names one of these columns: {', '.join(keys)}. Add one.")
    known = {*keys, *aliases.values()}
    return max(headers, key=lambda candidate: len(known.intersection(candidate[2])))


def _day_first(cells: Iterable[str]) -> bool | None:
    """Whether a file's dates, such as 16/03/2017, settle the order of day and month."""
    matches = [match for cell in cells if (match := re.match(r"(\d\d?)[/-](\d\d?)[/-]\d\d", cell))]
    day_first, month_first = (any(int(match[group]) > 12 for match in matches) for group in (1, 2))
    return day_first if day_first != month_first else None


def _guarded(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_START) else cell


def write_csv(path: PathLike, records: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_rows` removes."""
    columns = columns or list(dict.fromkeys(name for record in records for name in record))
    with output_file(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_guarded, columns))
        writer.writerows([_guarded(record.get(name)) for name in columns] for record in records)

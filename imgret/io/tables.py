"""Text and CSV files as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import logging
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from charset_normalizer import from_bytes

from imgret.errors import InputError
from imgret.io.dates import readings
from imgret.io.files import output_file
from imgret.io.paths import PathLike

logger = logging.getLogger(__name__)

# A text file is read whole, so its size is bounded.
MAX_BYTES = 1 << 30
# A title or notes may stand above the header.
HEADER_SEARCH_LINES = 30
# Unicode's encodings, and the one that Windows uses in Western Europe and America.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]

# The share of odd characters at which charset-normalizer rejects an encoding. Its default is 0.2.
_MAX_MESS = 0.5
_DELIMITERS = ",;\t|"
# Keeps a line that is tried as the header below the csv module's limit for a field.
_MAX_HEADER_CHARACTERS = 10_000
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
# 1,234 may be a thousand and more, or one and a fraction. Degrees never reach a thousand.
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DEGREE_COLUMNS = ("lon", "lat")
_YEAR_LAST_DATE = re.compile(r"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]\d\d")


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    """Read a text file of up to `limit` bytes, in any of `ENCODINGS` and with any line endings."""
    try:
        if Path(path).stat().st_size > limit:
            raise InputError(
                f"{path} is larger than the limit of {limit >> 20} MB. "
                "Check that it is the right file."
            )
        guesses = from_bytes(Path(path).read_bytes(), cp_isolation=ENCODINGS, threshold=_MAX_MESS)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not guesses:
        raise InputError(
            f"{path} is not a text file. Save it as UTF-8 text (from a spreadsheet, as CSV)."
        )
    # Other text is hardly ever valid UTF-8 by chance, so that guess beats a better-ranked one.
    best = max(guesses, key=lambda guess: guess.encoding == "utf_8")
    logger.debug("Reading %s as %s", path, best.encoding)
    return str(best).replace("\r\n", "\n").replace("\r", "\n")


def column_name(text: str) -> str:
    """A heading in lower case, with underscores for its spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


@dataclass(frozen=True)
class Row:
    """One record of a table.

    Attributes:
        where: Its file and line, for error messages.
        cells: The cells that are filled in, by `column_name`.
        day_first: Whether its file writes the day before the month; None if no date there tells.
    """

    where: str
    cells: Mapping[str, str]
    day_first: bool | None = None

    def error(self, problem: object) -> InputError:
        """An error that names this row, for the caller to raise."""
        return InputError(f"{self.where}: {problem}")

    def number(self, column: str) -> float | None:
        """The finite number in a column, with a decimal point or comma; None if it is empty."""
        text = self.cells.get(column)
        if text is None:
            return None
        if _AMBIGUOUS_NUMBER.fullmatch(text) and column not in _DEGREE_COLUMNS:
            raise self.error(
                f"{column} {text!r} is ambiguous. Use a decimal point and no thousands separator."
            )
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}. Write a plain number, such as 12.5.")
        return value

    def day(self, column: str) -> date | None:
        """The date in a column; None if it is empty."""
        text = self.cells.get(column)
        if text is None:
            return None
        try:
            read = readings(text)
        except InputError as error:
            raise self.error(error) from None
        if read.ambiguous and self.day_first is None:
            raise self.error(
                f"{column} {text!r} is ambiguous: {read.month_first} or {read.day_first}. "
                "Write it in that form."
            )
        return read.day_first if self.day_first else read.month_first


@dataclass(frozen=True)
class _Header:
    """The line that names a table's columns. Lines count from 1."""

    line_number: int
    delimiter: str
    columns: list[str]


def read_rows(path: PathLike, keys: Collection[str], aliases: Mapping[str, str]) -> list[Row]:
    """Read a CSV file, whatever its encoding and delimiter.

    Args:
        path: The file.
        keys: Columns of which the header must name at least one, directly or by an alias.
        aliases: The column that each other heading stands for.
    """
    lines = read_text(path).split("\n")
    header = _find_header(path, lines, keys, aliases)
    repeated = [name for name in header.columns if name and header.columns.count(name) > 1]
    if repeated:
        raise InputError(f"{path}: two columns both mean {min(repeated)!r}. Rename or remove one.")
    rows = list(_rows_below(header, path, lines, aliases))
    day_first = _is_day_first(cell for row in rows for cell in row.cells.values())
    if day_first is None:
        return rows
    return [replace(row, day_first=day_first) for row in rows]


def _find_header(
    path: PathLike, lines: list[str], keys: Collection[str], aliases: Mapping[str, str]
) -> _Header:
    """Of the lines that name a key, the first with the most known columns."""
    candidates = []
    for line_number, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        start = line[:_MAX_HEADER_CHARACTERS]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            columns = _as_columns(cells, aliases)
            if any(name in keys for name in columns):
                candidates.append(_Header(line_number, delimiter, columns))
    if not candidates:
        raise InputError(
            f"{path} has no header line that names one of these columns: {', '.join(keys)}. "
            "Add one."
        )
    known = {*keys, *aliases.values()}
    return max(candidates, key=lambda header: len(known.intersection(header.columns)))


def _as_columns(cells: Iterable[str], aliases: Mapping[str, str]) -> list[str]:
    """The columns that these cells would name, as a header that may be commented out."""
    names = (column_name(cell.lstrip("# ")) for cell in cells)
    return [aliases.get(name, name) for name in names]


def _rows_below(
    header: _Header, path: PathLike, lines: list[str], aliases: Mapping[str, str]
) -> Iterator[Row]:
    """The records, without blank lines, comments and repeats of the header."""
    body = io.StringIO("\n".join(lines[header.line_number :]))
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)

    def where() -> str:
        return f"{path}, line {header.line_number + reader.line_num}"

    try:
        for record in reader:
            cells = [_unescaped(cell.strip()) for cell in record]
            if _is_blank_or_comment(cells) or _as_columns(cells, aliases) == header.columns:
                continue
            if any(cells[len(header.columns) :]):
                raise InputError(
                    f"{where()}: more cells than columns. "
                    f"Put quotes round text that holds {header.delimiter!r}."
                )
            named = zip(header.columns, cells, strict=False)
            yield Row(where(), {name: cell for name, cell in named if name and cell})
    except csv.Error as error:
        raise InputError(f"{where()}: {error}. Check its quotes.") from error


def _is_blank_or_comment(cells: list[str]) -> bool:
    if not any(cells):
        return True
    return cells[0].startswith("#") and not any(cells[1:])


def _is_day_first(cells: Iterable[str]) -> bool | None:
    """Whether a file's dates put the day first, as 16/03/2017 does. None if none or both show."""
    dates = [match for cell in cells if (match := _YEAR_LAST_DATE.match(cell))]
    day_first = any(int(match["first"]) > 12 for match in dates)
    month_first = any(int(match["second"]) > 12 for match in dates)
    return day_first if day_first != month_first else None


def write_csv(
    path: PathLike, records: Sequence[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write records as CSV, with the given columns or else all that they have.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_rows`
    removes.
    """
    columns = columns or list(dict.fromkeys(name for record in records for name in record))
    with (
        output_file(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8") as stream,
    ):
        writer = csv.writer(stream)
        writer.writerow(map(_escaped, columns))
        writer.writerows([_escaped(record.get(name)) for name in columns] for record in records)


def _escaped(value: object) -> object:
    if isinstance(value, str) and value.startswith(_FORMULA_START):
        return f"'{value}"
    return value


def _unescaped(cell: str) -> str:
    if cell.startswith("'") and cell[1:].startswith(_FORMULA_START):
        return cell[1:]
    return cell

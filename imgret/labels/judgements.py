"""Judgements made on the page, kept as a CSV file that `evaluate` reads as annotations."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from imgret.errors import InputError
from imgret.io.tables import read_rows, write_csv
from imgret.io.text import folded

COLUMNS = ("tile", "label", "grade", "assessor", "scene", "date")


@dataclass(frozen=True)
class Judgements:
    """The file of judgements at `path`, which need not exist yet."""

    path: Path

    def of(self, assessor: str, label: str) -> dict[str, bool]:
        """Whether each tile that this assessor has judged for this label is relevant, by its id."""
        wanted = (folded(assessor), folded(label))
        own = [row for row in self._read() if _assessor_and_label(row) == wanted]
        return {row["tile"]: row.get("grade") != "0" for row in own}

    def record(self, entry: dict[str, str], relevant: bool | None) -> None:
        """Replace what an assessor said of a tile and a label.

        Args:
            entry: The row's cells, but for its grade: `tile`, `label`, `assessor` and any others.
            relevant: The judgement. None takes an earlier one back.
        """
        lock = self.path.with_name(f".{self.path.name}.lock")
        try:
            with FileLock(lock):  # two pages may share the file
                rows = [row for row in self._read() if not _same_question(row, entry)]
                if relevant is not None:
                    rows.append(entry | {"grade": "1" if relevant else "0"})
                self._write(rows)
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. "
                "Start again with --judgements FILE.csv."
            ) from error

    def _read(self) -> list[dict[str, str]]:
        if not self.path.exists():
            return []
        return [{"tile": "", **row.cells} for row in read_rows(self.path, ["tile"], {})]

    def _write(self, rows: list[dict[str, str]]) -> None:
        """Columns that the user has added are kept, after the standard ones."""
        filled = [name for row in rows for name in row]
        columns = list(dict.fromkeys([*COLUMNS, *filled]))
        write_csv(self.path, rows, columns)


def _assessor_and_label(row: dict[str, str]) -> tuple[str, str]:
    return folded(row.get("assessor", "")), folded(row.get("label", ""))


def _same_question(row: dict[str, str], other: dict[str, str]) -> bool:
    return row["tile"] == other["tile"] and _assessor_and_label(row) == _assessor_and_label(other)

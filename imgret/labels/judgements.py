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
    path: Path

    def of(self, assessor: str, label: str) -> dict[str, bool]:
        own = (row for row in self._rows() if _owner(row) == (folded(assessor), folded(label)))
        return {row["tile"]: row.get("grade") != "0" for row in own}

    def record(self, entry: dict[str, str], relevant: bool | None) -> None:
        """Replace what this assessor said of this tile and label. None takes it back."""
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):  # two pages may share the file
                rows = [row for row in self._rows() if (row["tile"], _owner(row)) != (entry["tile"], _owner(entry))]
                if relevant is not None:
                    rows.append(entry | {"grade": str(int(relevant))})
                write_csv(self.path, rows, list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])))
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Start again with --judgements FILE.csv."
            ) from error

    def _rows(self) -> list[dict[str, str]]:
        return [{"tile": "", **row.cells} for row in read_rows(self.path, ["tile"], {})] if self.path.exists() else []


def _owner(row: dict[str, str]) -> tuple[str, str]:
    return folded(row.get("assessor", "")), folded(row.get("label", ""))

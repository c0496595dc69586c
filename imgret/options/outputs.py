"""The options that name files to write."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from imgret.errors import InputError
from imgret.io.paths import PathLike, check_suffix
from imgret.options.declaration import Option, Options
from imgret.options.kinds import Choice, File, Flag, Many, listed
from imgret.options.shared import Paths


class Output(File):
    """A file whose ending chooses its format; or, if allowed, a folder."""

    def __init__(self, *suffixes: str, or_folder: bool = False) -> None:
        super().__init__()
        self.suffixes = suffixes
        self.or_folder = or_folder

    def checked(self, value: Any) -> Any:
        path = super().checked(value)
        if not (self.or_folder and is_folder(path)):
            check_suffix(path, self.suffixes)
        return path


def is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def is_parquet(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".parquet"


def refuse_overwriting(outputs: Iterable[PathLike], inputs: Iterable[object]) -> None:
    """Refuse, before any work, to write over a file that is also read."""
    texts = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    for path in outputs:
        read = (part for text in texts for part in (text, *text.split("@")) if part)
        if os.path.realpath(path) in map(os.path.realpath, read):
            raise InputError(
                f"{path} is also an input, and would be overwritten. Choose another name."
            )


HITS_FILE = Output(".png", ".csv", ".json", ".geojson", ".gpkg", ".parquet", or_folder=True)
_HITS_FORMATS = (
    "a contact sheet (.png), .csv, .json, .geojson, .gpkg, .parquet, or chips in FOLDER/"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class HitFormat(Options):
    view: Annotated[
        str,
        Option(
            Choice("auto", "true", "heat"),
            "A sheet's colours: short-wave infrared if there is any, true colour, or heat marked.",
        ),
    ] = "auto"
    vectors: Annotated[bool, Option(Flag(), "Put each tile's vector into the .parquet file.")] = (
        False
    )

    def _check_vectors(self, paths: list[PathLike]) -> None:
        if self.vectors and paths and not any(map(is_parquet, paths)):
            raise InputError(
                f"--vectors go only into GeoParquet, which {paths[0]} is not. "
                "End its name in .parquet."
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class HitOutputs(HitFormat):
    output: Annotated[
        Paths, Option(Many(HITS_FILE), f"Also write {_HITS_FORMATS}.", short="-o")
    ] = ()

    def check(self) -> None:
        super().check()
        self._check_vectors(listed(self.output))


@dataclass(frozen=True, eq=False)
class ExportOptions(HitFormat):
    path: Annotated[PathLike, Option(HITS_FILE, f"Where to write {_HITS_FORMATS}.")]

    def check(self) -> None:
        self._check_vectors([self.path])

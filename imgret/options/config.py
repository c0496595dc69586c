"""The TOML config. Its tables hold the verbs' options, and paths are relative to the file."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imgret.errors import InputError
from imgret.io.tables import read_text
from imgret.options.bulletin import ScheduledBulletinOptions
from imgret.options.evaluate import EvaluateOptions
from imgret.options.ingest import IngestFlowOptions
from imgret.options.kinds import File, listed
from imgret.options.mapping import MapOptions
from imgret.options.places import AddPlacesOptions
from imgret.options.search import QueryOptions
from imgret.options.serving import ScheduleOptions
from imgret.options.spelling import as_keywords
from imgret.options.tables import Checked, from_config, with_known_keys
from imgret.options.watch import WatchOptions

# A real config has a few hundred bytes.
MAX_BYTES = 1 << 20
_KEYS = ("archive", "places", "ingest", "watch", "query", "map", "evaluate", "bulletin", "schedule")


@dataclass(frozen=True)
class Config:
    """`folder` is where its relative paths start."""

    folder: Path
    archive: str
    places: tuple[AddPlacesOptions, ...]
    ingest: IngestFlowOptions | None
    watches: tuple[WatchOptions, ...]
    queries: tuple[QueryOptions, ...]
    maps: tuple[MapOptions, ...]
    evaluate: EvaluateOptions | None
    bulletin: ScheduledBulletinOptions | None
    schedule: ScheduleOptions | None


def load_config(path: Path) -> Config:
    try:
        document = tomllib.loads(read_text(path, MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. "
            "Text needs straight quotes, and a Windows path single ones."
        ) from error
    with _located(str(path)):
        return parse_config(document, path.absolute().parent)


def parse_config(document: Mapping[str, Any], folder: Path) -> Config:
    """Check the whole config now, so that nothing in it is first refused at night."""
    tables = with_known_keys(document, _KEYS)
    archive = File().from_config(tables.get("archive"), folder)
    archive = os.fspath(folder / archive) if isinstance(archive, os.PathLike) else archive
    if not (archive and isinstance(archive, str)):
        raise InputError('It names no archive. Start it with a line such as archive = "archive".')

    def read(key: str, options: type[Checked], table: Any, **fixed: Any) -> Checked:
        with _located(key):
            return from_config(options, table, folder, **fixed)

    def one(key: str, options: type[Checked], **fixed: Any) -> Checked | None:
        return read(key, options, tables[key], **fixed) if key in tables else None

    def several(key: str, options: type[Checked]) -> tuple[Checked, ...]:
        return tuple(read(key, options, table) for table in listed(tables.get(key, [])))

    scored_archive = None if _scores_a_run(tables.get("evaluate")) else archive
    config = Config(
        folder=folder,
        archive=archive,
        places=tuple(
            read("places", AddPlacesOptions, _of_places(entry))
            for entry in listed(tables.get("places", []))
        ),
        ingest=one("ingest", IngestFlowOptions, archive=archive),
        watches=several("watch", WatchOptions),
        queries=several("query", QueryOptions),
        maps=several("map", MapOptions),
        evaluate=one("evaluate", EvaluateOptions, archive=scored_archive),
        bulletin=one("bulletin", ScheduledBulletinOptions),
        schedule=one("schedule", ScheduleOptions),
    )
    _check_whole(config)
    return config


def _of_places(entry: Any) -> Any:
    """A file may stand alone, and the source of one place may be called its name."""
    if not isinstance(entry, Mapping):
        return {"source": entry}
    return {"source" if key.lower() in ("name", "file") else key: entry[key] for key in entry}


def _scores_a_run(table: Any) -> bool:
    return isinstance(table, Mapping) and "run" in map(str.lower, table)


def _check_whole(config: Config) -> None:
    if not (config.ingest or config.queries or config.maps or config.evaluate or config.bulletin):
        raise InputError("There is nothing to do. Add [ingest], [query], [evaluate] or [bulletin].")
    if config.ingest and not config.ingest.sources:
        raise InputError("ingest: `sources` is empty. Name a folder, a file or a URL.")
    if len({watch.name for watch in config.watches}) < len(config.watches):
        raise InputError("Two watches have the same name. Rename one.")


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {as_keywords(str(error))}") from None

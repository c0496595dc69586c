"""The TOML config. Keys are the commands' options, and paths are relative to the file."""

import datetime
import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from imgret.errors import InputError
from imgret.io.files import check_outputs
from imgret.io.tables import read_text
from imgret.labels.annotations import FOLDERS
from imgret.monitoring.delivery import BLOCK, check_receiver
from imgret.options.evaluate import EvaluateOptions
from imgret.options.ingest import IngestOptions
from imgret.report.exports import check_targets
from imgret.search.distance import Distance
from imgret.search.query import Search

MAX_BYTES = 1 << 20
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _path(text: str, info: ValidationInfo) -> str:
    if "://" in text or text.startswith(BLOCK):
        return text
    return os.path.join(str((info.context or {})["folder"]), os.path.expanduser(text))


def _path_if_there(text: str, info: ValidationInfo) -> str:
    """For values that may or may not be files, such as an example: a tile id, or scene.tif@area.geojson."""
    parts = [_path(part, info) if part and os.path.exists(_path(part, info)) else part for part in text.split("@")]
    return _path(text, info) if os.path.exists(_path(text, info)) else "@".join(parts)


def _many(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _interval(value: Any) -> Any:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(s|sec|second|m|min|minute|h|hour|d|day)s?\s*", str(value).lower())
    return float(match[1]) * _SECONDS[match[2][0]] if match else value


Many = BeforeValidator(_many)
File = Annotated[str, Field(min_length=1), AfterValidator(_path)]
MaybeFile = Annotated[str, AfterValidator(_path_if_there)]
Texts = Annotated[list[str], Many]
Examples = Annotated[list[MaybeFile], Many]
Area = MaybeFile | list[float] | None
Day = (
    Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | datetime.date) else value)]
    | None
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _spelled_any_way(cls, table: Any) -> Any:
        """tile-size, as on the command line, is tile_size."""
        if not isinstance(table, dict):
            return table
        renamed = {key.lower().replace("-", "_"): value for key, value in table.items()}
        if len(renamed) < len(table):
            raise ValueError("a key stands twice, in two spellings")
        for key in renamed.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(key, cls.model_fields, 1)
            raise ValueError(
                f"{key} is no key here. "
                + (f"Did you mean {close[0]}?" if close else f"Use {', '.join(cls.model_fields)}")
            )
        return renamed

    @model_validator(mode="after")
    def _checked(self) -> Self:
        try:
            self.check()
        except InputError as error:
            raise ValueError(re.sub(r"--([\w-]+)", lambda flag: flag[1].replace("-", "_"), str(error))) from None
        return self

    def check(self) -> None:
        """Let the library refuse now what it would refuse at night."""

    def given(self, *without: str) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude=set(without))


class Ingest(Section):
    sources: Annotated[list[File], Many, Field(min_length=1)]
    attributes: File | None = None
    dask: str | None = None
    chips: bool | None = None
    tile_size: int | None = None
    overlap: float | None = None
    resolution: float | None = None
    bands: str | list[str] | None = None
    features: MaybeFile | None = None
    weights: File | None = None
    scale: float | None = None
    offset: float | None = None
    bbox: Area = None
    after: Day = None
    before: Day = None
    collection: Texts | None = None
    max_cloud: float | None = None
    workers: int | None = None
    wait: float = IngestOptions.wait

    def options(self) -> IngestOptions:
        return IngestOptions(**self.given("sources", "attributes", "dask"))

    def check(self) -> None:
        self.options().selection()


class Query(Section):
    like: Annotated[Examples, Field(min_length=1)]
    unlike: Examples = []
    k: int | None = None
    within: float | None = None
    group: str = "tile"
    metric: str = "euclidean"
    weight: dict[str, float] = {}
    exact: bool = False
    other_scenes: bool = False
    bbox: Area = None
    after: Day = None
    before: Day = None
    where: Texts = []
    output: Annotated[list[File], Many] = []

    def check(self) -> None:
        Search(self.k, self.within, self.group, Distance(self.metric, self.weight))
        check_targets(self.output, [*self.like, *self.unlike, self.bbox])


class Evaluate(Section):
    annotations: Annotated[str, AfterValidator(lambda text, info: text if text == FOLDERS else _path(text, info))]
    report: File | None = None
    note: str = ""
    output: Annotated[list[File], Many] = []
    fail_under: float | None = Field(None, ge=0, le=1)
    label: str | None = None
    level: str | None = None
    queries: File | None = None
    unjudged: str = "irrelevant"
    assessor: str | None = None
    hold_out: str | None = None
    hold_out_days: float | None = None
    hold_out_km: float | None = None
    k: int = 10
    within: float | None = None
    dev: float | None = None
    feedback: int | None = None
    rounds: int = 1
    metric: str = "euclidean"
    weight: dict[str, float] = {}
    compare: Examples = []

    def check(self) -> None:
        EvaluateOptions(**self.given("annotations", "report", "note", "output", "fail_under"))
        check_outputs(self.output, (".json", ".csv"), [self.annotations, self.queries])
        Distance(self.metric, self.weight)


class Watch(Section):
    name: str
    like: Annotated[Examples, Field(min_length=1)]
    unlike: Examples = []
    within: float | None = Field(None, ge=0)
    bbox: Area = None
    where: Texts = []
    notify: Annotated[list[File], Many] = []

    def check(self) -> None:
        for receiver in self.notify:
            check_receiver(receiver)


class Schedule(Section):
    cron: str | None = None
    interval: Annotated[float, BeforeValidator(_interval), Field(ge=1, le=1e9)] | None = None
    timezone: str = "UTC"

    def check(self) -> None:
        if (self.cron is None) == (self.interval is None):
            raise InputError('give either cron, such as "0 * * * *", or interval, such as "15m"')
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError):
            raise InputError(f"timezone {self.timezone!r} is unknown. Write it as Europe/Rome") from None


class Config(Section):
    archive: File
    ingest: Ingest | None = None
    query: Annotated[list[Query], Many] = []
    evaluate: Evaluate | None = None
    watch: Annotated[list[Watch], Many] = []
    schedule: Schedule | None = None

    def check(self) -> None:
        if not (self.ingest or self.query or self.evaluate):
            raise InputError("there is nothing to do. Add an [ingest], [query] or [evaluate] table")
        if len({watch.name for watch in self.watch}) < len(self.watch):
            raise InputError("two watches have the same name. Rename one")


def load_config(path: Path) -> Config:
    try:
        table = tomllib.loads(read_text(path, MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a Windows path single ones."
        ) from error
    return parse_config(table, path)


def parse_config(table: dict[str, Any], path: Path) -> Config:
    try:
        return Config.model_validate(table, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = {}
        for problem in error.errors():
            key = ".".join(
                part
                for part in problem["loc"]
                if isinstance(part, str) and part.isidentifier() and part not in ("str", "float")
            )
            problems[key] = f"{key or 'top level'}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}"
        raise InputError(f"{path}: {'; '.join(problems.values())}".removesuffix(".") + ".") from None

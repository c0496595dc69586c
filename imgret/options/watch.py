"""The options of watches."""

import os
import re
import unicodedata
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, Options
from imgret.options.examples import ExampleFiles, Like, Unlike
from imgret.options.kinds import File, Flag, Kind, Many, Number
from imgret.options.shared import FOLDERS, Bbox, Paths, Where, Writing

BLOCK = "block:"
WEBHOOK = ("http://", "https://")


def check_receiver(receiver: str) -> str:
    """A receiver as it is stored: a file by its whole path, so that any folder finds it."""
    is_block = receiver.startswith(BLOCK) and "/" in receiver
    if is_block or receiver.startswith(WEBHOOK):
        return receiver
    if receiver.endswith((".jsonl", ".ndjson")) and "://" not in receiver:
        return os.path.abspath(os.path.expanduser(receiver))
    raise InputError(
        f"{receiver!r} is not a receiver. Give a .jsonl file, an http(s) URL, or block:TYPE/NAME."
    )


class Receiver(File):
    metavar = "RECEIVER"

    def checked(self, value: Any) -> str:
        receiver = os.fspath(super().checked(value))
        check_receiver(receiver)
        return str(receiver)

    def from_config(self, value: Any, folder: Path) -> Any:
        return value if str(value).startswith(BLOCK) else super().from_config(value, folder)


class WatchName(Kind):
    metavar = "NAME"

    def checked(self, value: Any) -> str:
        value = unicodedata.normalize("NFC", super().checked(value))
        if not re.fullmatch(r"\w[\w .-]{0,79}", value):
            raise ValueError("Use up to 80 letters, digits, spaces, dots and dashes")
        return str(value)


@dataclass(frozen=True, eq=False)
class WatchOptions(ExampleFiles, Writing):
    arguments = ("name",)

    name: Annotated[str, Option(WatchName(), "What its alerts are called.")]
    like: Like
    unlike: Unlike = ()
    _: KW_ONLY
    within: Annotated[
        float | None,
        Option(Number(0), "The distance that raises an alert.", metavar="T", otherwise="proposed"),
    ] = None
    annotations: Annotated[
        PathLike | None,
        Option(File(FOLDERS), "Propose the distance that best fits these annotations."),
    ] = None
    label: Annotated[str | None, Option(Kind(), "The label in --annotations to watch for.")] = None
    bbox: Bbox = None
    where: Where = ()
    notify: Annotated[
        Paths,
        Option(Many(Receiver()), "FILE.jsonl, a webhook's URL, or a Prefect block:TYPE/NAME."),
    ] = ()
    backlog: Annotated[
        bool, Option(Flag(), "At the next ingest, test the scenes already there too.")
    ] = False

    def check(self) -> None:
        if not self.like:
            raise InputError("A watch needs an example. Give one with --like.")
        if self.annotations and self.within is not None:
            raise InputError("Give --within or --annotations, not both.")


@dataclass(frozen=True, eq=False)
class RemoveWatchOptions(Writing):
    arguments = ("name",)

    name: Annotated[str, Option(Kind(), "The watch's name.", metavar="NAME")]


@dataclass(frozen=True, eq=False)
class AlertsOptions(Options):
    arguments = ("watch",)

    watch: Annotated[
        str | None, Option(Kind(), "The watch's name.", metavar="NAME", otherwise="all watches")
    ] = None

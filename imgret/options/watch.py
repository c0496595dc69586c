"""The options of watches."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, Options
from imgret.options.examples import ExampleFiles, Like, Unlike
from imgret.options.kinds import Choice, File, Flag, Kind, Many, Names, Number, as_names
from imgret.options.receivers import Notify
from imgret.options.shared import FOLDERS, Bbox, Where, Writing

CHANGES = ("onset", "surge")
WatchOrAll = Annotated[
    str | None, Option(Kind(), "The watch's name.", metavar="NAME", otherwise="all watches")
]


class Changes(Names):
    metavar = "onset,surge"

    def checked(self, value: Any) -> tuple[str, ...]:
        changes = as_names(",".join(super().checked(value)).lower())
        if not set(changes) <= set(CHANGES):
            raise ValueError(f"Use {' or '.join(CHANGES)}, or both")
        return changes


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
    like: Like = ()
    unlike: Unlike = ()
    _: KW_ONLY
    group: Annotated[
        str,
        Option(
            Choice("tile", "match"), "Match: look for things of the example's own size and shape."
        ),
    ] = "tile"
    place: Annotated[
        Sequence[str],
        Option(Many(Kind()), "Watch only this place of the archive.", metavar="NAME"),
    ] = ()
    on: Annotated[
        Sequence[str],
        Option(
            Changes(),
            "Alert only on heat after quiet, or far above the recent level. It needs no --like.",
            otherwise="both, for a place without --like",
        ),
    ] = ()
    min_area: Annotated[
        float, Option(Number(0), "Heat of a smaller area raises no alert.", metavar="M2")
    ] = 0.0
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
    notify: Notify = ()
    backlog: Annotated[
        bool, Option(Flag(), "At the next ingest, test the scenes already there too.")
    ] = False

    def check(self) -> None:
        if not (self.like or self.place or self.on):
            raise InputError("A watch needs an example or a place. Give --like, or --place.")
        if not self.like and (self.unlike or self.annotations or self.within is not None):
            raise InputError("--unlike, --within and --annotations need an example. Give --like.")
        if self.group == "match" and (not self.like or self.on or self.min_area):
            raise InputError(
                "--group match is for cold things. Give --like, and no --on or --min-area."
            )
        if self.place and self.bbox is not None:
            raise InputError("Give --place or --bbox, not both.")
        if self.annotations and self.within is not None:
            raise InputError("Give --within or --annotations, not both.")


@dataclass(frozen=True, eq=False)
class RemoveWatchOptions(Writing):
    arguments = ("name",)

    name: Annotated[str, Option(Kind(), "The watch's name.", metavar="NAME")]


@dataclass(frozen=True, eq=False)
class DismissOptions(Writing):
    arguments = ("watch",)

    watch: WatchOrAll = None


@dataclass(frozen=True, eq=False)
class AlertsOptions(Options):
    arguments = ("watch",)

    watch: WatchOrAll = None

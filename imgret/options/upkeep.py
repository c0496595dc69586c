"""The options of the verbs that look after an archive."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, Options
from imgret.options.kinds import Duration, File, Flag, Many
from imgret.options.shared import Paths, Writing


@dataclass(frozen=True, eq=False)
class AttributesOptions(Writing):
    arguments = ("table",)

    table: Annotated[
        PathLike, Option(File(), "A CSV file with a column named scene.", metavar="FILE.csv")
    ]


@dataclass(frozen=True, eq=False)
class RemoveOptions(Writing):
    arguments = ("scenes",)

    scenes: Annotated[
        Paths, Option(Many(File()), "Scenes, by name, source or folder.", metavar="SCENE")
    ]


@dataclass(frozen=True, eq=False)
class CheckOptions(Writing):
    _: KW_ONLY
    repair: Annotated[bool, Option(Flag(), "Rebuild what is damaged.")] = True
    drop: Annotated[bool, Option(Flag(), "Remove the scenes whose damage cannot be mended.")] = (
        False
    )

    def check(self) -> None:
        if self.drop and not self.repair:
            raise InputError("--drop is a repair. Leave it out, or leave out --no-repair.")


MaxAge = Annotated[
    float | None,
    Option(
        Duration(1, 1e9),
        "It is a problem if no new scene has come for so long, as in 6d.",
        metavar="TIME",
    ),
]


@dataclass(frozen=True, eq=False)
class StatusOptions(Options):
    max_age: MaxAge = None

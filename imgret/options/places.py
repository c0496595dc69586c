"""The options of the verbs that keep an archive's places."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.io.paths import PathLike
from imgret.options.declaration import Option
from imgret.options.kinds import FileOrText, Kind, Many, Point
from imgret.options.shared import Writing


@dataclass(frozen=True, eq=False)
class AddPlacesOptions(Writing):
    arguments = ("source",)

    source: Annotated[
        PathLike,
        Option(
            FileOrText(),
            "A table of names and coordinates, a file of points or polygons, or one name.",
            metavar="FILE|NAME",
        ),
    ]
    _: KW_ONLY
    at: Annotated[
        str | Sequence[float] | None, Option(Point(), "Where the place of that one name lies.")
    ] = None


@dataclass(frozen=True, eq=False)
class RemovePlacesOptions(Writing):
    arguments = ("names",)

    names: Annotated[Sequence[str], Option(Many(Kind()), "The places' names.", metavar="NAME")]

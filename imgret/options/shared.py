"""The options that several verbs have in common."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol, TypeAlias

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, Options
from imgret.options.kinds import Area, Day, Kind, Many, Number

# Long enough for another command's commit, short enough not to look like a hang.
DEFAULT_WAIT = 10.0
# Far more than anyone types. Each condition is a pass over every tile.
MAX_CONDITIONS = 100
# As annotations, this word means that each scene is labelled by its folder's name.
FOLDERS = "folders"


class Geometry(Protocol):
    """A shapely geometry."""

    @property
    def geom_type(self) -> str: ...


Paths: TypeAlias = PathLike | Sequence[PathLike]
AreaLike: TypeAlias = PathLike | Sequence[float] | Geometry
DayLike: TypeAlias = str | datetime.date

Bbox = Annotated[
    AreaLike | None, Option(Area(), "west,south,east,north in degrees, or a file of polygons.")
]
Where = Annotated[
    Sequence[str],
    Option(
        Many(Kind(), most=MAX_CONDITIONS),
        'A test, such as "site = Etna" or "hot_pixels > 10".',
        metavar="TEST",
    ),
]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dates(Options):
    after: Annotated[
        DayLike | None, Option(Day(), "From this day, month or year on; 7d is a week ago.")
    ] = None
    before: Annotated[
        DayLike | None, Option(Day(), "Up to and including this day, month or year.")
    ] = None

    def check(self) -> None:
        super().check()
        first, last = self.days()
        if first and last and first > last:
            raise InputError(
                f"--after {self.after} is later than --before {self.before}. Swap the two."
            )

    def days(self) -> tuple[datetime.date | None, datetime.date | None]:
        """The first and the last day that are taken; None where there is no limit."""
        if not (self.after or self.before):
            return None, None
        from imgret.io.dates import parse_period

        first = parse_period(self.after)[0] if self.after else None
        last = parse_period(self.before)[1] if self.before else None
        return first, last


@dataclass(frozen=True, eq=False, kw_only=True)
class AreaAndDates(Dates):
    bbox: Bbox = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Filters(AreaAndDates):
    where: Where = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling(Options):
    # The limits only keep out what would overflow; real scales are near 1e-4.
    scale: Annotated[
        float | None,
        Option(
            Number(1e-12, 1e12),
            "Reflectance = scale * value + offset. SAFE and MTL metadata are never overridden.",
        ),
    ] = None
    offset: Annotated[float | None, Option(Number(-1e12, 1e12), "See --scale.")] = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Writing(Options):
    wait: Annotated[
        float, Option(Number(0), "How long to wait for another writer.", metavar="SECONDS")
    ] = DEFAULT_WAIT

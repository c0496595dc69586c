"""The options of a bulletin."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option
from imgret.options.kinds import Duration, Kind, Many
from imgret.options.outputs import Output
from imgret.options.receivers import Notify
from imgret.options.shared import Dates

DAY = 86_400


@dataclass(frozen=True, eq=False)
class BulletinOptions(Dates):
    output: Annotated[
        PathLike | None,
        Option(
            Output(".html"),
            "The page. {date} in its name stands for the period's last day.",
            metavar="FILE.html",
            short="-o",
        ),
    ] = None
    _: KW_ONLY
    last: Annotated[
        float | None,
        Option(
            Duration(DAY, 1e9),
            "The days up to today, or to --before, as in 7d.",
            metavar="TIME",
            otherwise="each place's latest pass",
        ),
    ] = None
    place: Annotated[Sequence[str], Option(Many(Kind()), "Only this place.", metavar="NAME")] = ()
    note: Annotated[str | None, Option(Kind(), "A sentence for the top of the page.")] = None
    notify: Notify = ()

    def check(self) -> None:
        super().check()
        if self.last and self.after:
            raise InputError("Give --last or --after, not both.")

    def days(self) -> tuple[datetime.date | None, datetime.date | None]:
        from imgret.io.dates import today

        first, last = super().days()
        if not self.last:
            return first, last
        last = last or today()
        # A pass of so many days ago is among them: it may have come after the last bulletin.
        return last - datetime.timedelta(math.ceil(self.last / DAY)), last


@dataclass(frozen=True, eq=False, kw_only=True)
class ScheduledBulletinOptions(BulletinOptions):
    every: Annotated[
        float | None,
        Option(Duration(1, 1e9), "The time between bulletins.", otherwise="--last, or else 7d"),
    ] = None

    def check(self) -> None:
        super().check()
        if not (self.output or self.notify):
            raise InputError("A bulletin needs somewhere to go. Give --output or --notify.")

    @property
    def interval(self) -> float:
        return self.every or self.last or 7 * DAY

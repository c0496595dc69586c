"""The options of the verbs that run until they are stopped."""

from dataclasses import dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, Options
from imgret.options.kinds import Count, Duration, File, Flag, Kind
from imgret.options.receivers import Notify
from imgret.options.upkeep import MaxAge


@dataclass(frozen=True, eq=False, kw_only=True)
class ExploreOptions(Options):
    port: Annotated[int, Option(Count(0, 65535), "On 127.0.0.1; 0 takes any free one.")] = 0
    judgements: Annotated[
        PathLike | None,
        Option(
            File(),
            "Where judgements are saved.",
            metavar="FILE.csv",
            otherwise="judgements.csv in the archive",
        ),
    ] = None
    browser: Annotated[bool, Option(Flag(), "Open the page.")] = True


@dataclass(frozen=True, eq=False, kw_only=True)
class ScheduleOptions(Options):
    cron: Annotated[str | None, Option(Kind(), 'When to run, as in "0 * * * *".')] = None
    interval: Annotated[
        float | None, Option(Duration(1, 1e9), 'The time between runs, as in "15m".')
    ] = None
    timezone: Annotated[str, Option(Kind(), "The zone of the times in --cron.")] = "UTC"
    notify: Notify = ()
    max_age: MaxAge = None

    def check(self) -> None:
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        if (self.cron is None) == (self.interval is None):
            raise InputError(
                'Give either --cron, such as "0 * * * *", or --interval, such as "15m".'
            )
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown. Write it as Europe/Rome."
            ) from None

"""The geometry of a small plot of hot area, which the bulletin draws as SVG.

Matplotlib would take a fifth of a second for each place, and its text would not scale to a phone.
"""

import datetime
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from imgret.monitoring.history import Observation

WIDTH = 360
HEIGHT = 170
LEFT = 52
RIGHT = WIDTH - 10
TOP = 10
# The rows of the hottest dates, of the faintest, of quiet dates and of hidden ones.
FAINTEST = 108
QUIET = 126
HIDDEN = 140
# A year, so that single passes can be told apart.
DAYS = 365
_LEAST_DAYS = 30
# The axis runs over whole powers of ten of square metres, from less than one pixel.
_LOWEST_POWER = 2
_LEAST_TOP_POWER = 5
_MAX_TICKS = 5


@dataclass(frozen=True)
class Sparkline:
    """Positions in a `WIDTH` by `HEIGHT` box.

    Attributes:
        marks: The x and y of each date, by its state and its sensor.
        levels: The y and the label of each line of the grid.
        ticks: The x and the label of some dates.
        period: The x at which the bulletin's period starts, if it has one.
    """

    marks: dict[tuple[str, str | None], list[tuple[float, float]]]
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    period: float | None


def sparkline(history: Sequence[Observation], start: str | None, end: str) -> Sparkline:
    """The year up to a place's last pass, or to the period's `end` if that is soon after."""
    newest = _day(history[-1].date)
    last = _day(end) if _day(end) - newest < DAYS // 2 else newest
    shown = [one for one in history if _day(one.date) > last - DAYS]
    first = min(_day(shown[0].date), last - _LEAST_DAYS)
    top = max(_LEAST_TOP_POWER, *(math.ceil(math.log10(one.hot_area or 1)) for one in shown))

    def x(day: int) -> float:
        return round(LEFT + 6 + (RIGHT - LEFT - 6) * (day - first) / (last - first), 1)

    def y(power: float) -> float:
        share = max(0, power - _LOWEST_POWER) / (top - _LOWEST_POWER)
        return round(FAINTEST - (FAINTEST - TOP) * share, 1)

    marks = defaultdict(list)
    for one in shown:
        row = y(math.log10(one.hot_area)) if one.hot_area else QUIET if one.is_clear else HIDDEN
        marks[one.state, one.sensor].append((x(_day(one.date)), row))
    is_shown = start and first < _day(start) <= last
    return Sparkline(
        marks=marks,
        levels=[(y(power), _area_label(power)) for power in range(_LOWEST_POWER + 1, top + 1)],
        ticks=[(x(day.toordinal()), f"{day:%b %Y}") for day in _months(first, last)],
        period=x(_day(start)) if start and is_shown else None,
    )


def _day(date: str) -> int:
    return datetime.date.fromisoformat(date).toordinal()


def _area_label(power: int) -> str:
    return f"{10 ** (power - 4):g} ha" if power < 6 else f"{10 ** (power - 6):g} km²"


def _months(first: int, last: int) -> list[datetime.date]:
    """The first days of some months between two days, few enough that their labels stay apart."""
    days = map(datetime.date.fromordinal, range(first, last + 1))
    months = [day for day in days if day.day == 1]
    return months[:: math.ceil(len(months) / (_MAX_TICKS - 1)) or 1]

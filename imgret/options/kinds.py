"""The kinds of value that an option can take, each with its own check.

Every kind also reads text, since that is all that a command line can give.
"""

import datetime
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from imgret.errors import InputError

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = r"(\d+\.?\d*)\s*(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?"

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Kind:
    """Any text."""

    metavar = "TEXT"
    # The value's type in JSON, which is how a flow's parameters travel.
    plain: Any = str

    def checked(self, value: Any) -> Any:
        """The value in its tidy form. `ValueError` says what to give instead."""
        if not isinstance(value, str):
            raise ValueError("Give text, in quotes")
        return value

    def from_config(self, value: Any, folder: Path) -> Any:
        """What a value means in a config file that lies in `folder`."""
        return value

    def reaches_out(self, value: Any) -> bool:
        """Whether a value names a file or a URL, which the explorer's page may never do."""
        return False


class Flag(Kind):
    plain = bool

    def checked(self, value: Any) -> bool:
        if isinstance(value, str):
            value = _TRUTHS.get(value.lower())
        if value not in (True, False):
            raise ValueError("Give true or false")
        return bool(value)


class Choice(Kind):
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def checked(self, value: Any) -> str:
        if value not in self.choices:
            raise ValueError(f"Use {', '.join(self.choices)}")
        return str(value)


class Number(Kind):
    """A number between inclusive limits."""

    metavar = "NUMBER"
    plain: Any = float

    def __init__(self, low: float = -math.inf, high: float = math.inf) -> None:
        self.low = low
        self.high = high

    def checked(self, value: Any) -> float:
        number = _as_number(value)
        if self.low <= number <= self.high:
            return number
        if self.high == math.inf:
            raise ValueError(f"It must be {self.low:g} or more")
        raise ValueError(f"It must lie between {self.low:g} and {self.high:g}")

    def from_config(self, value: Any, folder: Path) -> Any:
        return float(value) if type(value) is int else value


class Count(Number):
    """A whole number between inclusive limits."""

    metavar = "N"
    plain = int

    def checked(self, value: Any) -> int:
        number = super().checked(value)
        if not float(number).is_integer():
            raise ValueError("Give a whole number")
        return int(number)

    def from_config(self, value: Any, folder: Path) -> Any:
        return value


class Duration(Number):
    """Seconds, or a number with its unit."""

    plain = float | str

    def checked(self, value: Any) -> float:
        match = re.fullmatch(_DURATION, str(value).strip().lower())
        try:
            seconds = float(match[1]) * _SECONDS_IN[match[2][0]] if match else _as_number(value)
        except ValueError:
            raise ValueError('Give seconds, or a time such as "15m", "6h" or "1d"') from None
        return super().checked(seconds)


class Day(Kind):
    """A day, a month or a year."""

    metavar = "DATE"

    def checked(self, value: Any) -> str | None:
        from imgret.io.dates import parse_period

        is_numpys = hasattr(value, "dtype")  # such as its datetime64
        if not (is_numpys or isinstance(value, str | int | datetime.date)):
            raise ValueError("Write a date, such as 2017-03-16")
        if value == "":
            return None
        parse_period(str(value))
        return str(value)


class Names(Kind):
    """Names as a list, or as one text with commas."""

    metavar = "A,B,..."
    plain = list[str] | str

    def checked(self, value: Any) -> tuple[str, ...]:
        names = as_names(value) if isinstance(value, str | Iterable) else None
        if names is None or not all(isinstance(name, str) for name in names):
            raise ValueError("Give names, in a list or with commas between them")
        return names


class File(Kind):
    """A path or a URL. One of the `words` stands for itself."""

    metavar = "FILE"

    def __init__(self, *words: str) -> None:
        self.words = words

    def checked(self, value: Any) -> Any:
        if not isinstance(value, str | os.PathLike) or value == "":
            raise ValueError("Give a path")
        return value

    def from_config(self, value: Any, folder: Path) -> Any:
        if not isinstance(value, str) or value in ("", *self.words) or "://" in value:
            return value
        return os.path.join(folder, os.path.expanduser(value))

    def reaches_out(self, value: Any) -> bool:
        return True


class FileOrText(File):
    """A value that is a path only if that file is there, such as a model or a model's name."""

    def from_config(self, value: Any, folder: Path) -> Any:
        def if_there(text: str) -> str:
            path = File().from_config(text, folder)
            return path if os.path.exists(path) else text

        if not isinstance(value, str):
            return value
        if (whole := if_there(value)) != value:
            return whole
        return "@".join(map(if_there, value.split("@")))  # as in scene.tif@area.geojson


class Area(FileOrText):
    """West, south, east and north in degrees; a file of polygons; or a shapely geometry."""

    metavar = "AREA"
    plain = list[float] | str

    def checked(self, value: Any) -> Any:
        from imgret.io.areas import parse_area
        from imgret.io.vector_files import VECTOR_SUFFIXES

        is_file = Path(str(value)).suffix.lower() in VECTOR_SUFFIXES
        if not is_file:  # a file is read once, when it is used
            parse_area(value)
        return value

    def reaches_out(self, value: Any) -> bool:
        return not isinstance(value, list) or not all(type(edge) in (int, float) for edge in value)


class Point(Kind):
    """A longitude and a latitude."""

    metavar = "LON,LAT"
    plain = list[float] | str

    def checked(self, value: Any) -> tuple[float, float]:
        try:
            lon, lat = map(float, value.split(",") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            raise ValueError("Write longitude,latitude, as in 15.00,37.75") from None
        return lon, lat


class PlaceOrPoint(Point):
    """The name of one of an archive's places, or a longitude and a latitude."""

    metavar = "NAME|LON,LAT"

    def checked(self, value: Any) -> Any:
        is_name = isinstance(value, str) and re.search(r"[^\W\d]", value)
        return value if is_name else super().checked(value)


class Many(Kind):
    """Any number of values of one kind. A lone value needs no list round it."""

    def __init__(self, each: Kind, *, most: float = math.inf) -> None:
        self.each = each
        self.most = most
        self.metavar = each.metavar
        self.plain = list[str] | str

    def checked(self, value: Any) -> tuple[Any, ...]:
        values = listed(value)
        if len(values) > self.most:
            raise InputError(
                f"There are {len(values):,}, past the limit of {self.most:,}. Give fewer."
            )
        return tuple(map(self.each.checked, values))

    def from_config(self, value: Any, folder: Path) -> list[Any]:
        return [self.each.from_config(one, folder) for one in listed(value)]

    def reaches_out(self, value: Any) -> bool:
        return any(map(self.each.reaches_out, listed(value)))


def listed(value: Any) -> list[Any]:
    """The values of an option that takes one or many. Text and an array of pixels are one value."""
    is_pixels = getattr(value, "ndim", 0) > 1
    if is_pixels or isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def as_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Names given as a list, or as one text with commas or spaces."""
    if isinstance(names, str):
        return tuple(re.findall(r"[^,;\s]+", names))
    return () if names is None else tuple(names)


def split_at_commas(texts: Sequence[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _as_number(value: Any) -> float:
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            raise ValueError("Give a number") from None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
        raise ValueError("Give a number")
    return int(value) if isinstance(value, numbers.Integral) else float(value)

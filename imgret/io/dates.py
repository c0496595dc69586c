"""Dates as people type them and as product names spell them."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from imgret.errors import InputError

# The first and the last day, both included.
Period = tuple[date, date]

# 2017-03-16 or 20170316, perhaps with six digits of time straight after it.
_CALENDAR_DATE = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
    r"(?:\d{6})?(?!\d)"
)
_DAY_OF_YEAR = re.compile(
    r"(?<=[._]A)((?:19|20)\d\d)(\d{3})(?!\d)"  # MODIS: .A2017075
    r"|(?<=\.)((?:19|20)\d\d)(\d{3})(?=T\d{6})"  # HLS: .2017075T100031
    r"|(?<=doy)((?:19|20)\d\d)(\d{3})"  # AppEEARS: doy2017075
)
_YEAR_OR_MONTH = re.compile(r"(?P<year>\d{4})(?:-(?P<month>\d\d))?")
# Such as 7d and "2 weeks ago". A month has no letter of its own, since m is also a minute.
_AGO = re.compile(r"(\d{1,3}) ?(d|days?|w|weeks?|months?|y|years?)( ago)?")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}
# Four digits outside this range are not taken for a year.
_YEARS = range(1900, 3000)
# A spreadsheet counts days from its epoch. Days 20000 to 69999 fall in 1954 to 2091.
_SPREADSHEET_DAY = re.compile(r"[2-6]\d{4}(\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# dateutil takes what a text lacks from a default. These two share no year, month or day, so a
# text that reads the same with both is a whole date.
_UNLIKE_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class Readings(NamedTuple):
    """The two ways to read a typed date. They are equal unless it is ambiguous."""

    month_first: date
    day_first: date

    @property
    def ambiguous(self) -> bool:
        return self.month_first != self.day_first


def date_in_name(name: str) -> date | None:
    """The first date in a file name: 2017-03-16, 20170316, or a year and its day."""
    if match := _DAY_OF_YEAR.search(name):
        year, day = (int(part) for part in match.groups() if part)
        if 1 <= day <= 366:
            return date(year, 1, 1) + timedelta(days=day - 1)
    for match in _CALENDAR_DATE.finditer(name):
        try:
            return date(int(match["year"]), int(match["month"]), int(match["day"]))
        except ValueError:
            continue
    return None


def readings(text: str) -> Readings:
    """Read a typed date both month first and day first."""
    text = text.strip()
    if _SPREADSHEET_DAY.fullmatch(text):
        day = _SPREADSHEET_EPOCH + timedelta(days=int(float(text)))
        return Readings(day, day)
    try:
        return _written_readings(text)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date. Write it as 2017-03-16.") from None


def _written_readings(text: str) -> Readings:
    from dateutil import parser

    month_first, with_other_default = (
        parser.parse(text, default=default, ignoretz=True).date() for default in _UNLIKE_DEFAULTS
    )
    if month_first != with_other_default:
        raise ValueError(f"{text} lacks its day, month or year")
    if re.match(r"\d{4}", text):  # after a leading year, the month comes first
        return Readings(month_first, month_first)
    day_first = parser.parse(text, dayfirst=True, ignoretz=True).date()
    if re.match(r"\d\d?\.", text):  # with dots, as in 03.04.2017, the day comes first
        return Readings(day_first, day_first)
    return Readings(month_first, day_first)


def parse_date(text: str | date) -> date:
    """Read one date. An ambiguous one, such as 03/04/2017, is refused."""
    read = readings(str(text))
    if read.ambiguous:
        raise InputError(
            f"{text!r} is ambiguous: {read.month_first} or {read.day_first}. Write it in that form."
        )
    return read.day_first


def parse_period(text: str | date) -> Period:
    """The first and last day of a year, a month, a day, or a range such as 2017-03..2017-04-15.

    A time such as 7d is the day so long before today.
    """
    start, _, end = str(text).strip().partition("..")
    if end:
        first, _ = parse_period(start)
        _, last = parse_period(end)
        if first > last:
            raise InputError(f"The period {text!r} ends before it starts. Swap its dates.")
        return first, last
    if period := _year_or_month(start):
        return period
    day = _days_ago(start) or parse_date(start)
    return day, day


def today() -> date:
    """In UTC, as the dates of scenes are."""
    return datetime.now(UTC).date()


def _days_ago(text: str) -> date | None:
    text = {"today": "0d", "yesterday": "1d"}.get(text.lower(), text.lower())
    match = _AGO.fullmatch(text)
    return today() - timedelta(int(match[1]) * _DAYS_IN[match[2][0]]) if match else None


def _year_or_month(text: str) -> Period | None:
    match = _YEAR_OR_MONTH.fullmatch(text)
    if not match or int(match["year"]) not in _YEARS:
        return None
    year = int(match["year"])
    if not match["month"]:
        return date(year, 1, 1), date(year, 12, 31)
    month = int(match["month"])
    if not 1 <= month <= 12:
        return None
    next_month = date(year + 1, 1, 1) if month == 12 else date(year, month + 1, 1)
    return date(year, month, 1), next_month - timedelta(days=1)

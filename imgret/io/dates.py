"""Dates as people type them and as product names spell them."""

import re
from datetime import date, datetime, timedelta

from dateutil import parser

from imgret.errors import InputError

Period = tuple[date, date]

_CALENDAR_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:\d{6})?(?!\d)")
_DAY_OF_YEAR = re.compile(r"(?<=[._]A)((?:19|20)\d\d)(\d{3})(?!\d)|(?<=\.)((?:19|20)\d\d)(\d{3})(?=T\d{6})")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")
_SPREADSHEET_DAY = re.compile(r"[2-6]\d{4}(\.\d+)?")


def date_in_name(name: str) -> date | None:
    """The first date in a file name: 2017-03-16, 20170316, or the day of year of MODIS and HLS."""
    if match := _DAY_OF_YEAR.search(name):
        year, day = (int(part) for part in match.groups() if part)
        if 1 <= day <= 366:
            return date(year, 1, 1) + timedelta(day - 1)
    for match in _CALENDAR_DATE.finditer(name):
        try:
            return date(int(match[1]), int(match[3]), int(match[4]))
        except ValueError:
            continue
    return None


def readings(text: str) -> tuple[date, date]:
    """A typed date read month first and day first. The two are equal unless it is ambiguous."""
    text = text.strip()
    if _SPREADSHEET_DAY.fullmatch(text):
        day = date(1899, 12, 30) + timedelta(int(float(text)))
        return day, day
    try:
        # Two defaults expose a date that lacks its day, month or year.
        first, second = (
            parser.parse(text, default=datetime(y, m, m), ignoretz=True) for y, m in ((2000, 1), (2004, 3))
        )
        if first.date() != second.date():
            raise ValueError(text)
        if re.match(r"\d{4}", text):
            return first.date(), first.date()
        day_first = parser.parse(text, dayfirst=True, ignoretz=True).date()
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date. Write it as 2017-03-16.") from None
    return (day_first if re.match(r"\d\d?\.", text) else first.date()), day_first


def parse_date(text: str | date) -> date:
    month_first, day_first = readings(str(text))
    if month_first != day_first:
        raise InputError(f"{text!r} is ambiguous: {month_first} or {day_first}. Write it in that form.")
    return day_first


def parse_period(text: str | date) -> Period:
    """The first and last day of a year, a month, a day, or a range of those: 2017-03..2017-04-15."""
    start, _, end = str(text).strip().partition("..")
    if end:
        period = parse_period(start)[0], parse_period(end)[1]
        if period[0] > period[1]:
            raise InputError(f"The period {text!r} ends before it starts. Swap its dates.")
        return period
    match = _YEAR_OR_MONTH.fullmatch(start)
    if match and 1900 <= int(match[1]) < 3000 and 1 <= int(match[2] or 1) <= 12:
        year, last_month = int(match[1]), int(match[2] or 12)
        return date(year, int(match[2] or 1), 1), date(year + last_month // 12, last_month % 12 + 1, 1) - timedelta(1)
    day = parse_date(start)
    return day, day

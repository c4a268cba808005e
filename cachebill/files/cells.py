"""Numbers and dates as people type them. Whatever could mean two things is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial

from dateutil import parser

from cachebill.files.times import moment, zone_of

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_SERIAL_ZERO = datetime(1899, 12, 30)  # spreadsheets count days from here


def _digits(text: str) -> str:
    joined = re.sub(r"[\s'’\u066c]", "", text).replace("\uff0e", ".")
    plain = re.sub(r"(?i)^(us)?\$|(\$|usd)$|^usd", "", joined)
    return plain.replace("\u2212", "-").replace("\u066b", ",")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that all of a table's unambiguous numbers use, if there is one."""
    numbers = (digits for digits in map(_digits, cells) if not _GROUPED.fullmatch(digits))
    marks = {found[1] for text in numbers if (found := re.search(r"([.,])\d+$", text))}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: str | None = None) -> float:
    """A number of 0 or more. 1,250 passes only where `mark` shows the comma to be a decimal one."""
    digits = _digits(text)
    if (grouped := _GROUPED.fullmatch(digits)) and grouped[1] != mark:
        raise ValueError(f"could be a decimal or a thousand: write {digits}0 for the decimal")
    if found := re.fullmatch(r"(\d{1,3}(?:([.,])\d{3})+)(?!\2)[.,](\d+)", digits):
        digits = f"{found[1].replace(found[2], '')}.{found[3]}"
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", digits):
        raise ValueError("is negative" if re.match(r"[-(].*\d", digits) else "is not a number")
    return float(digits.replace(",", "."))


def whole_number(text: str) -> int:
    """A count, in which 200.000 and 200,000 can only be thousands."""
    if text.isdecimal():
        return int(text)
    grouped = _GROUPED.fullmatch(_digits(text))
    value = number(grouped[0].replace(grouped[1], "") if grouped else text)
    if not value.is_integer():
        raise ValueError("is not a whole number")
    return int(value)


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether a table's dates are day/month or month/day, if one of them shows it."""
    dates = filter(None, map(_NUMERIC_DATE.match, cells))
    orders = {int(d[1]) > 12 for d in dates if max(int(d[1]), int(d[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def time_in(text: str, day_first: bool | None, zone: tzinfo | None = UTC) -> datetime:
    """A date or a time, in UTC: written out, as time since 1970, or as a spreadsheet's serial."""
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        when = _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        return moment(when.date() if text.isdecimal() else when, zone)
    with suppress(ValueError):
        return moment(number(text) if re.fullmatch(r"\d{10,}([.,]\d+)?", text) else text, zone)
    try:
        readings = _readings(text, day_first)
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) > 1:
        raise ValueError("could be day/month or month/day, or lacks a part: write it as 2026-09-26")
    if not readings:
        raise ValueError("is not a whole date of the calendar: write it as 2026-09-26")
    return moment(readings.pop(), zone)


def _readings(text: str, day_first: bool | None) -> set[datetime]:
    """Each time that the text could stand for."""
    text = re.sub(r"(GMT|UTC)(?=[-+])", "", text)  # dateutil would turn this offset's sign round
    read = partial(parser.parse, text, default=datetime(2000, 1, 1, 12), tzinfos=_named_zone)
    if not (numeric := _NUMERIC_DATE.match(text)):
        when = read()
        # A part that the text leaves out comes from the default, so another default shows it.
        # A weekday moves the default's day on by up to six.
        if when.year == 2000 or when.month == 1 or when.day <= 7:
            return {when, read(default=datetime(2004, 3, 10, 12))}
        return {when}
    separator, year = numeric[2], numeric[4]
    if separator == ".":  # the day comes first, unless the table's other dates cast doubt on it
        day_first = None if day_first is False else True
    orders = (True, False) if day_first is None else (day_first,)
    readings = {read(dayfirst=order) for order in orders}
    if len(year) == 4:
        return readings
    if separator == "-":
        readings.add(read(yearfirst=True))
    return {when for when in readings if when.year >= 2020}


def _named_zone(name: str | None, offset: int | None) -> tzinfo | int | None:
    return zone_of(name) if offset is None else offset

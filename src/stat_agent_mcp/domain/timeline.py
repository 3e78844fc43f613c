"""Dates as numbers, and the calendar's periods.

A time's number is its seconds on a calendar whose every month has 31 days. That keeps the order
and nearly the spacing, and any engine can work it out from the parts of a date or of ISO text.
"""

import calendar
import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

Period = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year", "decade"]

PART_SECONDS = (12 * 31 * 86_400, 31 * 86_400, 86_400, 3600, 60, 1)
"""What one year, month, day, hour, minute and second each add to a time's number."""

NO_SUCH_DAYS = ("02-30", "02-31", "04-31", "06-31", "09-31", "11-31")

_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_MONTH_AND_DAY = (
    "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
)
REAL_DAY_PATTERN = f"([0-9]{{4}}-({_MONTH_AND_DAY})|({_LEAP_YEAR})-02-29)"
OFFSET_TIME_PATTERN = (
    f"{REAL_DAY_PATTERN}[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
    " *[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?"
)
"""Only real days match, since an engine's failed cast would end the whole statement."""
SHIFTABLE_DAYS = "0001-01-02", "9999-12-30"
"""The first and last days from which no offset leads out of the calendar."""

_OFFSET_TIME = re.compile(OFFSET_TIME_PATTERN)
_ISO = re.compile(
    r"(?!0000)(\d{4})-(0[1-9]|1[0-2])(?:-(0[1-9]|[12]\d|3[01])"
    r"(?:[T ]([01]\d|2[0-3]):(\d\d)(?::(\d\d))?[^+-]*(?:\+00:00)?)?)?",
    re.ASCII,
)
_END_OF_TIME = float((dt.MAXYEAR + 1) * PART_SECONDS[0])
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_WRITTEN_LENGTH = {"second": 19, "minute": 16, "hour": 16}


def in_utc(text: str) -> str:
    """ISO text that ends in an offset as the time in UTC, without one. Other text is unchanged."""
    if not (_OFFSET_TIME.fullmatch(text) and SHIFTABLE_DAYS[0] <= text[:10] <= SHIFTABLE_DAYS[1]):
        return text
    seconds, sign, offset = re.split(" *([+-])", text[16:])
    ahead = dt.timedelta(hours=int(offset[:2]), minutes=int(offset[2:].lstrip(":") or 0))
    minute = dt.datetime.fromisoformat(text[:16]) - (ahead if sign == "+" else -ahead)
    return minute.isoformat(text[10], "minutes") + seconds


def has_offsets(cells: Iterable[object]) -> bool:
    """Whether any is text whose clock is not that of UTC."""
    return any(isinstance(x, str) and in_utc(x)[:16] != x[:16] for x in cells)


def number_of_time(cell: object) -> float | None:
    """None for anything but a date, a timestamp or ISO text. One with an offset counts in UTC."""
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        cell = cell.astimezone(dt.UTC)
    text = cell.isoformat() if isinstance(cell, dt.date) else cell
    found = _ISO.fullmatch(in_utc(text)) if isinstance(text, str) else None
    if found is None or found[0][5:10] in NO_SUCH_DAYS:
        return None
    year, month, day, *clock = found.groups()
    parts = [int(year), int(month) - 1, int(day or 1) - 1, *(int(part or 0) for part in clock)]
    return float(sum(part * seconds for part, seconds in zip(parts, PART_SECONDS, strict=True)))


def time_of(number: float) -> dt.datetime:
    months, seconds = divmod(int(number), PART_SECONDS[1])
    year, month = min(months // 12, dt.MAXYEAR), months % 12 + 1
    last_second = calendar.monthrange(year, month)[1] * 86_400 - 1
    return dt.datetime(year, month, 1) + dt.timedelta(seconds=min(seconds, last_second))


def start_of(period: Period, time: dt.datetime) -> dt.datetime:
    if period in _MONTHS:
        months = time.year * 12 + time.month - 1
        return _month(max(12, months - months % _MONTHS[period]))
    # The calendar's first day was a Monday, so weeks start on one.
    return time - (time - dt.datetime.min) % dt.timedelta(seconds=_SECONDS[period])


def starts(period: Period, first: dt.datetime, last: dt.datetime) -> Iterator[dt.datetime]:
    """The start of each period from that of `first` to that of `last`."""
    start: dt.datetime | None = start_of(period, first)
    while start and start <= last:
        yield start
        start = _following(period, start)


def edges(period: Period, starts: Sequence[dt.datetime]) -> list[float]:
    """The numbers at which consecutive periods start, and at which the last one ends."""
    bounds = [*starts, _following(period, starts[-1])]
    return [number_of_time(bound) or _END_OF_TIME for bound in bounds]


def written(time: dt.datetime, period: Period) -> str:
    return time.isoformat()[: _WRITTEN_LENGTH.get(period, 10)]


def _following(period: Period, start: dt.datetime) -> dt.datetime | None:
    with suppress(OverflowError, ValueError):  # The calendar ends with the year 9999.
        if period in _MONTHS:
            return start_of(period, _month(start.year * 12 + start.month - 1 + _MONTHS[period]))
        return start + dt.timedelta(seconds=_SECONDS[period])
    return None


def _month(since_year_zero: int) -> dt.datetime:
    return dt.datetime(since_year_zero // 12, since_year_zero % 12 + 1, 1)

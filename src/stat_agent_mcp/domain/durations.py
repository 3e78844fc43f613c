"""Durations, which are numbers of seconds."""

import re
from collections.abc import Iterable

from stat_agent_mcp.domain.tables import Kind, Table
from stat_agent_mcp.domain.values import Scalar, alias, quoted

DAY = 86_400
MONTH, YEAR = 30 * DAY, 365 * DAY + DAY // 4
"""As in the epoch of an interval in PostgreSQL and DuckDB."""

_UNITS = {
    "year": YEAR, "month": MONTH, "mon": MONTH, "week": 7 * DAY, "day": DAY, "hour": 3600,
    "minute": 60, "min": 60, "second": 1, "sec": 1,
}  # fmt: skip
_AMOUNT = re.compile(rf"([+-]?\d{{1,12}}(?:\.\d+)?) ?({'|'.join(_UNITS)})s?[, ]*", re.ASCII)
_DURATION = re.compile(
    rf"(?:{_AMOUNT.pattern})*"
    r"(?:(?P<sign>[+-]?)(?P<h>\d{1,12}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?)?",
    re.ASCII,
)


def in_seconds(value: Scalar) -> Scalar:
    """A caller's '1:30:00' or '2 days' as an alias of its seconds, and anything else as it is."""
    found = _DURATION.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if not (found and found[0]):
        return value
    clock = sum(float(found[part] or 0) * size for part, size in (("h", 3600), ("m", 60), ("s", 1)))
    amounts = sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(found[0]))
    seconds = round(amounts + (-clock if found["sign"] == "-" else clock), 6)
    return alias(value, int(seconds) if seconds.is_integer() else seconds)


def as_clock(seconds: float) -> str:
    """Such as 26:30:00, which each engine's SQL takes for a duration."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    text = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").rstrip(".")
    return f"-{text}" if seconds < 0 else text


def unit_warnings(table: Table, columns: Iterable[str]) -> list[str]:
    """For a reply that rests on these columns."""
    return [
        f"Read {quoted(name)} as durations in seconds."
        for name in dict.fromkeys(columns)
        if table.column(name).kind is Kind.DURATION
    ]

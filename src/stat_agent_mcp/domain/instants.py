"""Times as microseconds since 1970 in UTC, for the analyses that add and subtract them."""

import datetime as dt
import re

from stat_agent_mcp.domain.filters import padded
from stat_agent_mcp.domain.timeline import REAL_DAY_PATTERN

DAY = 86_400 * 10**6
"""In microseconds."""
TIME_PATTERN = (
    f"{REAL_DAY_PATTERN}([T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{{1,6}})?Z?)?"
)
"""The usual forms, to which all others are first padded."""

_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
_TIME = re.compile(TIME_PATTERN)


def instant_of(cell: object) -> int | None:
    """None for anything but a date, a timestamp or ISO text."""
    text = cell.isoformat() if isinstance(cell, dt.date) else cell
    if not isinstance(text, str):
        return None
    found = _TIME.fullmatch(text) or _TIME.fullmatch(padded(text))
    if found is None or found[0] < "0001":
        return None
    return (dt.datetime.fromisoformat(found[0].removesuffix("Z")) - _EPOCH) // _MICROSECOND


def moment_at(instant: int) -> dt.datetime:
    return _EPOCH + min(instant * _MICROSECOND, dt.datetime.max - _EPOCH)


def written(instant: int) -> str:
    """In ISO, and midnight as its date."""
    return moment_at(instant).isoformat().removesuffix("T00:00:00")

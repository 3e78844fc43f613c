"""Putting dates in order for the checks, however they are written. No figure rests on a guess."""

import re
import warnings
from collections.abc import Sequence

from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.timeline import number_of_time

_YEAR = r"(?:1[89]|20)\d\d"
_PERIOD = re.compile(rf"({_YEAR})\W?[QWMH]\W?(\d\d?)|[QWH](\d\d?)\W+({_YEAR})", re.IGNORECASE)
_WRITTEN = re.compile(rf"\d\d?[/.-]\d\d?[/.-]\d\d|{_YEAR}[/.-]\d|[\w ,.-]{{3,14}}\b{_YEAR}\b")
_EPOCH_SECONDS = (6e8, 2.2e9)


def look_like_dates(cells: Sequence[object]) -> bool:
    texts = [str(cell) for cell in cells]
    if not all(_PERIOD.fullmatch(x) or _WRITTEN.match(x) or number_of_time(x) for x in texts):
        return False
    return bool(texts) and bool(np.isfinite(places_in_time(texts)).all())


def places_in_time(texts: Sequence[str]) -> Array:
    """Evenly spaced where the dates are, and NaN for a text that is no date."""
    periods = [_PERIOD.fullmatch(text) for text in texts]
    if found := [(int(x[1] or x[4]), int(x[2] or x[3])) for x in periods if x]:
        per_year, places = max(part for _, part in found), iter(found)
        return np.array([np.dot(next(places), (per_year, 1)) if x else np.nan for x in periods])
    # 01/02/2024 has two readings. The right one reads more dates, or else packs them closer.
    readings = [_seconds(texts, "ISO8601")]
    if np.isnan(readings[0]).mean() > 0.5:
        with warnings.catch_warnings(action="ignore"):
            guess = pd.tseries.api.guess_datetime_format
            forms = {
                guess(x, dayfirst=first) for x in sorted(texts)[-3:] for first in (False, True)
            }
        readings += [_seconds(texts, form) for form in sorted(filter(None, forms))]
    return min(readings, key=lambda x: (np.isnan(x).sum(), np.ptp(np.nan_to_num(x, nan=x[0]))))


def are_epoch_times(numbers: Array) -> bool:
    """Seconds or milliseconds since 1970."""
    low, high = _EPOCH_SECONDS
    return any(low < np.nanmin(numbers) / x <= np.nanmax(numbers) / x < high for x in (1, 1000))


def are_calendar_numbers(numbers: Array) -> bool:
    """Years, or the likes of 202401 and 20240131."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return any(1800 <= low / x <= high / x < 2100 for x in (1, 100, 10_000))


def _seconds(texts: Sequence[str], form: str) -> Array:
    stamps = pd.to_datetime(
        pd.Index(list(texts), dtype=object), format=form, errors="coerce", utc=True
    )
    moments = stamps.tz_localize(None).to_numpy().astype("datetime64[s]")
    return np.where(np.isnat(moments), np.nan, moments.astype(float))

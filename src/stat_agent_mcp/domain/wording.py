"""Figures as a summary says them, for a reader who is no statistician."""

import math
from collections.abc import Callable

from stat_agent_mcp.domain.findings import Interval

Written = Callable[[float], str]


def plain(number: float, digits: int = 3) -> str:
    """Without an exponent, unless it is very large or very small."""
    if not number or not 1e-5 <= abs(number) < 1e15:
        return f"{number:.{digits}g}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(number))))
    text = f"{number:,.{places}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def apart(*numbers: float) -> list[str]:
    """With digits enough to show how they differ: 10,001.2 and 10,001.9, not 10,001 twice."""
    largest, gap = max(map(abs, numbers)), max(numbers) - min(numbers)
    extra = math.floor(math.log10(largest)) - math.floor(math.log10(gap)) if gap else 0
    return [plain(number, min(15, max(3, 2 + extra))) for number in numbers]


def percents(*shares: float) -> list[str]:
    return [f"{text}%" for text in apart(*(100 * share for share in shares))]


def points(difference: float) -> str:
    """A difference between two rates."""
    size = plain(100 * difference)
    return f"{size} {'point' if size == '1' else 'points'}"


def higher_or_lower(difference: float, written: Written = plain) -> str:
    return f"{written(abs(difference))} {'lower' if difference < 0 else 'higher'}"


def range_of_differences(interval: Interval, written: Written = plain) -> str:
    """Such as "3.7 lower to 1.4 higher", "0.3 to 1.3 points lower" or "at least 2 higher"."""
    lower, upper = interval.lower, interval.upper
    if lower is not None and upper is not None:
        if lower < 0 < upper:
            return f"{higher_or_lower(lower, written)} to {higher_or_lower(upper, written)}"
        near, far = sorted((lower, upper), key=abs)
        if written is plain:
            return f"{' to '.join(apart(abs(near), abs(far)))} {'lower' if far < 0 else 'higher'}"
        return f"{written(abs(near)).split()[0]} to {higher_or_lower(far, written)}"
    end = lower if upper is None else upper
    if end is None:
        return "any difference"
    is_floor = (end > 0) == (upper is None)
    return f"{'at least' if is_floor else 'at most'} {higher_or_lower(end, written)}"


def range_of_values(interval: Interval, written: Written = plain) -> str:
    lower, upper = interval.lower, interval.upper
    if lower is None:
        return "any value" if upper is None else f"at most {written(upper)}"
    if upper is None:
        return f"at least {written(lower)}"
    ends = apart(lower, upper) if written is plain else (written(lower), written(upper))
    return " to ".join(ends)


def percent(share: float) -> str:
    """99.97%, where three digits would say 100%."""
    return percents(share, 1)[0] if 0.99 < share < 1 else percents(share)[0]


def level(interval: Interval) -> str:
    return f"{100 * interval.level:.10g}% interval"


def p_in_words(p_value: float, alpha: float, name: str = "p") -> str:
    """Never rounded across alpha: 0.0496 is not shown as 0.05."""
    if p_value < 1e-300:
        return f"{name} < 1e-300"
    for digits in range(2, 17):
        shown = float(text := f"{p_value:.{digits}g}")
        if (shown < alpha, shown > alpha) == (p_value < alpha, p_value > alpha):
            break
    return f"{name} = {text}"


def excludes(interval: Interval, value: float) -> bool:
    lower, upper = interval.lower, interval.upper
    return (lower is not None and lower > value) or (upper is not None and upper < value)

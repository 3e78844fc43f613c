"""Choosing what an axis covers, and where its bins end."""

import math
from collections.abc import Collection, Iterable
from decimal import Decimal

from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.summarising.distributions import Box, Range
from stat_agent_mcp.domain.values import rounded

_ROUND_STEPS = (1, 2, 5, 10)
_SLACK = 0.5
_FINEST_STEP = 1e-12
_LARGEST = 1e140


def span(values: Iterable[float]) -> Range:
    ascending = sorted(values)
    return ascending[0], ascending[-1]


def extremes(boxes: Iterable[Box]) -> Range:
    return span(end for box in boxes for end in box.order_statistics.extremes)


def view_of(boxes: Collection[Box]) -> Range:
    """Every group's bulk, and the strays too unless they would flatten it."""
    bulk = span(end for box in boxes for end in (box.bulk.lowest, box.bulk.highest))
    return fitting(bulk, extremes(boxes))


def fitting(needed: Range, wanted: Range) -> Range:
    """The narrower range, stretched to each end of the wider one that costs it little room."""
    slack = _SLACK * (needed[1] - needed[0]) or math.inf
    low, high = (
        far if abs(far - near) <= slack else near for near, far in zip(needed, wanted, strict=True)
    )
    view = low, high
    if max(map(abs, view)) > _LARGEST:
        raise degenerate_data(
            "The values are too large to draw. Rescale the column, or leave placeholder values "
            "out with where."
        )
    return view


def look_whole(boxes: Iterable[Box]) -> bool:
    return all(
        value.is_integer() for box in boxes for value in box.order_statistics.at_rank.values()
    )


def round_edges(view: Range, most: int, *, whole: bool) -> list[float]:
    """About `most` bins at the most, of a round width. The last edge is past the view."""
    low, high = view
    least = max((high - low) / most, _FINEST_STEP * max(abs(low), abs(high)), float(whole))
    if low == high and not whole:
        least = abs(low) / 10
    # In decimal, so that an edge is the 0.3 that the data holds and not 0.30000000000000004.
    power = Decimal(10) ** Decimal(least).adjusted()
    step = next(size * power for size in _ROUND_STEPS if float(size * power) >= least)
    first, last = (math.floor(Decimal(repr(end)) / step) for end in view)
    return [float(count * step) for count in range(first, last + 2)]


def beyond(view: Range, whole: Range) -> str:
    """In words, how far the values go outside the view. Empty if they do not."""
    ends = [f"down to {rounded(whole[0])}"] if whole[0] < view[0] else []
    return " and ".join(ends + ([f"up to {rounded(whole[1])}"] if whole[1] > view[1] else []))

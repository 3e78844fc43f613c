"""Cutting a trend's time axis into periods."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import get_args

from stat_agent_mcp.domain import timeline
from stat_agent_mcp.domain.charts import scales
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.summarising.distributions import Box
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import Scalar, rounded

_PERIODS: tuple[Period, ...] = get_args(Period)
_USUAL_MOST = 100
_FEWEST_RANGES, _ROWS_PER_RANGE = 12, 20


@dataclass(frozen=True)
class Periods:
    unit: Scalar
    edges: Sequence[float]
    starts: Sequence[Scalar]
    """Where each period starts, as a reply writes it."""
    places: Sequence[dt.datetime | float]
    """Where each period is drawn."""
    description: str


def of_numbers(boxes: Collection[Box], room: int) -> Periods:
    view, is_whole, most = scales.view_of(boxes), scales.look_whole(boxes), min(room, _USUAL_MOST)
    if not is_whole:
        rows = max(box.order_statistics.n for box in boxes)
        most = min(most, max(rows // _ROWS_PER_RANGE, _FEWEST_RANGES))
    edges = scales.round_edges(view, most, whole=is_whole)
    width = float(f"{edges[1] - edges[0]:.1g}")
    if is_whole and width == 1:
        return Periods(1, edges, edges[:-1], edges[:-1], "value")
    middles = [(low + high) / 2 for low, high in pairwise(edges)]
    return Periods(width, edges, edges[:-1], middles, f"range of {rounded(width)}")


def of_dates(boxes: Collection[Box], room: int, chosen: Period | None) -> Periods:
    first, last = map(timeline.time_of, scales.view_of(boxes))

    def fits(period: Period, most: int) -> bool:
        return len(list(islice(timeline.starts(period, first, last), most + 1))) <= most

    usual = (p for p in _no_finer_than_the_data(boxes) if fits(p, min(room, _USUAL_MOST)))
    period = chosen or next(usual, _PERIODS[-1])
    if not fits(period, room):
        raise StatError(
            Code.INVALID_REQUEST,
            f"From {first.date()} to {last.date()} there are more than the {room} {period}s that "
            "this chart can hold. Choose a longer period, or narrow the dates with where.",
        )
    starts = list(timeline.starts(period, first, last))
    written = [timeline.written(start, period) for start in starts]
    return Periods(period, timeline.edges(period, starts), written, starts, period)


def _no_finer_than_the_data(boxes: Collection[Box]) -> Sequence[Period]:
    """Dates are not cut into hours, nor the firsts of months into weeks."""
    seen = {
        timeline.time_of(number)
        for box in boxes
        for number in box.order_statistics.at_rank.values()
    }
    grains: list[Period] = ["month", "day", "hour", "minute", "second"]
    grain = next(p for p in grains if all(timeline.start_of(p, time) == time for time in seen))
    return _PERIODS[_PERIODS.index(grain) :]

"""The mean of an amount in each period."""

import datetime as dt
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import get_args

from stat_agent_mcp.domain import timeline
from stat_agent_mcp.domain.charts import scales, sentences
from stat_agent_mcp.domain.charts.drawing import ChartData, Drawing
from stat_agent_mcp.domain.charts.figures import TrendFigures, TrendSeries
from stat_agent_mcp.domain.charts.means import Intervals
from stat_agent_mcp.domain.charts.specifications import Line, PeriodMean, Trend
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.summarising.distributions import BinMomentsOf, Box, BoxesOf, Range
from stat_agent_mcp.domain.summarising.summaries import Key, Moments
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import Scalar, quoted, rounded

_MOST_MEANS, _MOST_IN_FULL = 400, 220
"""What a reply has room for over all the groups: to `_FEW_DIGITS`, and with every digit."""
_FEW_DIGITS = 6

Steps = dict[int, PeriodMean]
"""A group's periods that hold rows, by the index of their bin."""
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


def trend(data: ChartData) -> Drawing:
    boxes = [*data.source.summary(BoxesOf(**data.same_rows)).values()]
    axis = _periods(data, boxes)
    bins = data.source.summary(BinMomentsOf(**data.same_rows, edges=tuple(axis.edges)))
    intervals = Intervals.suiting((m for own in bins.values() for m in own.values()), data.alpha)
    steps = {key: _steps(bins[key], axis, intervals) for key in data.sizes}
    used = sorted({index for own in steps.values() for index in own})
    figures = TrendFigures(
        period=axis.unit,
        starts=[axis.starts[index - 1] for index in used],
        level=1 - data.alpha,
        method=intervals.method,
        groups=[_series(data, key, bins[key], steps[key], used, axis) for key in steps],
    )
    view = _view([[*own.values()] for own in steps.values()])
    warnings = [*_stray_times(data, figures, boxes), *_stray_means(data, steps, view, axis)]
    chart = Trend(
        title=data.titled(f"Mean {data.outcome} over {data.second}"),
        x_label=data.second,
        y_label=f"Mean {data.outcome}",
        series=[Line(data.label(key), [*own.values()]) for key, own in steps.items()],
        view=view,
        as_percent=intervals.of_shares,
        note=" ".join([_key(data, axis, intervals), *warnings]),
    )
    summary = sentences.trends(data.outcome, figures, of_shares=intervals.of_shares)
    return Drawing(chart, figures, [axis.edges, bins], warnings, summary)


def _periods(data: ChartData, boxes: list[Box]) -> Periods:
    room = (_MOST_MEANS if data.period else _MOST_IN_FULL) // len(boxes)
    if data.rows.times:
        return of_dates(boxes, room, data.period)
    if data.period:
        raise invalid_request(
            f"period applies to dates, and {quoted(data.second)} holds numbers. Leave it out."
        )
    return of_numbers(boxes, room)


def _steps(bins: Mapping[int, Moments], axis: Periods, intervals: Intervals) -> Steps:
    return {
        index: PeriodMean(place, bins[index].mean, intervals.around(bins[index]))
        for index, place in enumerate(axis.places, 1)
        if index in bins
    }


def _series(
    data: ChartData,
    key: Key,
    bins: Mapping[int, Moments],
    steps: Steps,
    used: list[int],
    axis: Periods,
) -> TrendSeries:
    sizes = {index: moments.n for index, moments in bins.items()}
    ends: list[Sequence[float | None]]
    ends = [(steps[i].interval if i in steps else None) or (None, None) for i in used]
    means = [steps[index].mean if index in steps else None for index in used]
    if len(used) * len(data.sizes) > _MOST_IN_FULL:
        means, ends = _shortened(means), [tuple(_shortened(pair)) for pair in ends]
    return TrendSeries(
        **data.series(key),
        sizes=[sizes.get(index, 0) for index in used],
        means=means,
        lower=[lower for lower, _ in ends],
        upper=[upper for _, upper in ends],
        rows_before=sizes.get(0, 0),
        rows_after=sizes.get(len(axis.edges), 0),
    )


def _shortened(figures: Sequence[float | None]) -> list[float | None]:
    return [figure and float(f"{figure:.{_FEW_DIGITS}g}") for figure in figures]


def _view(lines: list[list[PeriodMean]]) -> Range:
    """The means but for wild ones, and room for an interval of the usual width around them."""
    means = scales.view_of([Box.of(sorted(step.mean for step in line)) for line in lines])
    shown = [step for line in lines for step in line if means[0] <= step.mean <= means[1]]
    ends = [step.interval for step in shown if step.interval]
    if not ends:
        return means
    margin = sorted(upper - lower for lower, upper in ends)[(len(ends) - 1) // 2]
    low, high = scales.span([*means, *(end for pair in ends for end in pair)])
    return max(low, means[0] - margin), min(high, means[1] + margin)


def _key(data: ChartData, axis: Periods, intervals: Intervals) -> str:
    return (
        f"One mean for each {axis.description}, with its {data.level} {intervals.method} "
        "interval where the rows give one."
    )


def _stray_times(data: ChartData, figures: TrendFigures, boxes: list[Box]) -> Iterator[str]:
    if hidden := sum(group.rows_before + group.rows_after for group in figures.groups):
        first, last = (
            timeline.time_of(end).date() if data.rows.times else rounded(end)
            for end in scales.extremes(boxes)
        )
        yield (
            f"{hidden:,} {'row lies' if hidden == 1 else 'rows lie'} too far from the rest in "
            f"time to draw: {quoted(data.second)} runs from {first} to {last}."
        )


def _stray_means(
    data: ChartData, steps: Mapping[Key, Steps], view: Range, axis: Periods
) -> Iterator[str]:
    strays = [
        (step.mean, axis.starts[index - 1])
        for own in steps.values()
        for index, step in own.items()
        if not view[0] <= step.mean <= view[1]
    ]
    if strays:
        mean, start = max(strays, key=lambda stray: abs(stray[0] - view[0]))
        yield (
            f"{len(strays):,} {'mean lies' if len(strays) == 1 else 'means lie'} off the scale, "
            f"marked at its edge; the furthest is {rounded(mean)}, at {start}. "
            f"Check {quoted(data.outcome)} for outliers there."
        )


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
        raise invalid_request(
            f"From {first.date()} to {last.date()} there are more than the {room} {period}s that "
            "this chart can hold. Choose a longer period, or narrow the dates with where."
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

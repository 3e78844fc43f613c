"""The mean of an amount in each period."""

from collections.abc import Iterator, Mapping

from stat_agent_mcp.domain import timeline
from stat_agent_mcp.domain.charts import periods, scales
from stat_agent_mcp.domain.charts.figures import TrendFigures, TrendSeries
from stat_agent_mcp.domain.charts.intervals import Intervals
from stat_agent_mcp.domain.charts.periods import Periods
from stat_agent_mcp.domain.charts.specifications import Line, PeriodMean, Trend
from stat_agent_mcp.domain.charts.subject import ChartData, Drawing
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.summarising.distributions import BinMomentsOf, Box, BoxesOf, Range
from stat_agent_mcp.domain.summarising.summaries import Key, Moments
from stat_agent_mcp.domain.values import quoted, rounded

_MOST_MEANS = 220
"""What a reply has room for, over all the groups."""

Steps = dict[int, PeriodMean]
"""A group's periods that hold rows, by the index of their bin."""


def trend(subject: ChartData) -> Drawing:
    boxes = [*subject.source.summary(BoxesOf(**subject.same_rows)).values()]
    axis = _periods(subject, boxes)
    bins = subject.source.summary(BinMomentsOf(**subject.same_rows, edges=tuple(axis.edges)))
    intervals = Intervals.suiting((m for own in bins.values() for m in own.values()), subject.alpha)
    steps = {key: _steps(bins[key], axis, intervals) for key in subject.sizes}
    used = sorted({index for own in steps.values() for index in own})
    figures = TrendFigures(
        period=axis.unit,
        starts=[axis.starts[index - 1] for index in used],
        level=1 - subject.alpha,
        method=intervals.method,
        groups=[_series(subject, key, bins[key], steps[key], used, axis) for key in steps],
    )
    view = _view([[*own.values()] for own in steps.values()])
    warnings = [*_stray_times(subject, figures, boxes), *_stray_means(subject, steps, view, axis)]
    chart = Trend(
        title=subject.titled(f"Mean {subject.outcome} over {subject.second}"),
        x_label=subject.second,
        y_label=f"Mean {subject.outcome}",
        series=[Line(subject.label(key), [*own.values()]) for key, own in steps.items()],
        view=view,
        as_percent=intervals.of_shares,
        note=" ".join([_key(subject, axis, intervals), *warnings]),
    )
    return Drawing(chart, figures, [axis.edges, bins], warnings)


def _periods(subject: ChartData, boxes: list[Box]) -> Periods:
    room = _MOST_MEANS // len(boxes)
    if subject.rows.times:
        return periods.of_dates(boxes, room, subject.period)
    if subject.period:
        raise StatError(
            Code.INVALID_REQUEST,
            f"period applies to dates, and {quoted(subject.second)} holds numbers. Leave it out.",
        )
    return periods.of_numbers(boxes, room)


def _steps(bins: Mapping[int, Moments], axis: Periods, intervals: Intervals) -> Steps:
    return {
        index: PeriodMean(place, bins[index].mean, intervals.around(bins[index]))
        for index, place in enumerate(axis.places, 1)
        if index in bins
    }


def _series(
    subject: ChartData,
    key: Key,
    bins: Mapping[int, Moments],
    steps: Steps,
    used: list[int],
    axis: Periods,
) -> TrendSeries:
    sizes = {index: moments.n for index, moments in bins.items()}
    ends = [(steps[i].interval if i in steps else None) or (None, None) for i in used]
    return TrendSeries(
        **subject.series(key),
        sizes=[sizes.get(index, 0) for index in used],
        means=[steps[index].mean if index in steps else None for index in used],
        lower=[lower for lower, _ in ends],
        upper=[upper for _, upper in ends],
        rows_before=sizes.get(0, 0),
        rows_after=sizes.get(len(axis.edges), 0),
    )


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


def _key(subject: ChartData, axis: Periods, intervals: Intervals) -> str:
    return (
        f"One mean for each {axis.description}, with its {subject.level} {intervals.method} "
        "interval where the rows give one."
    )


def _stray_times(subject: ChartData, figures: TrendFigures, boxes: list[Box]) -> Iterator[str]:
    if hidden := sum(group.rows_before + group.rows_after for group in figures.groups):
        first, last = (
            timeline.time_of(end).date() if subject.rows.times else rounded(end)
            for end in scales.extremes(boxes)
        )
        yield (
            f"{hidden:,} row(s) lie too far from the rest in time to draw: "
            f"{quoted(subject.second)} runs from {first} to {last}."
        )


def _stray_means(
    subject: ChartData, steps: Mapping[Key, Steps], view: Range, axis: Periods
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
            f"{len(strays):,} mean(s) lie off the scale, marked at its edge; the furthest is "
            f"{rounded(mean)}, at {start}. Check {quoted(subject.outcome)} for outliers there."
        )

"""What a chart shows, in words. They describe the rows and claim no difference."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from stat_agent_mcp.domain.charts.figures import (
    FitSeries,
    MeanSeries,
    Series,
    TrendFigures,
    TrendSeries,
)
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wording import apart, percents, plain

G = TypeVar("G", bound=Series)
_MOST_NAMED = 3
_NO_TEST = "A chart does not show whether that is more than chance."


def medians(column: str, quartiles: Sequence[tuple[Series, Sequence[float]]]) -> str:
    groups = [
        (median, group, "middle half {} to {}".format(*apart(first, third)))
        for group, (first, median, third) in quartiles
    ]
    return _ranked(f"The median of {quoted(column)}", groups, apart)


def means(column: str, groups: Sequence[MeanSeries], level: str, *, of_shares: bool) -> str:
    written = percents if of_shares else apart

    def interval(group: MeanSeries) -> str:
        if group.lower is None or group.upper is None:
            return "no interval"
        return f"{level} interval {' to '.join(written(group.lower, group.upper))}"

    subject = f"The {'rate' if of_shares else 'mean'} of {quoted(column)}"
    return _ranked(subject, [(x.mean, x, interval(x)) for x in groups], written)


def fits(outcome: str, second: str, groups: Sequence[FitSeries]) -> str:
    def fit(group: FitSeries) -> str:
        if group.slope is None:
            return f"No line can be fitted{_within(group)}, as {quoted(second)} has one value."
        if not group.slope or group.correlation is None:
            return (
                f"The line of {quoted(outcome)} against {quoted(second)} is flat{_within(group)}."
            )
        return (
            f"The line of {quoted(outcome)} {'rises' if group.slope > 0 else 'falls'} by "
            f"{plain(abs(group.slope))} for each 1 of {quoted(second)}{_within(group)} "
            f"(correlation {plain(group.correlation, 2)})."
        )

    return _each(groups, fit)


def trends(column: str, figures: TrendFigures, *, of_shares: bool) -> str:
    subject = f"The {'rate' if of_shares else 'mean'} of {quoted(column)}"

    def trend(group: TrendSeries) -> str:
        starts = (f"{x:.15g}" if isinstance(x, float) else x for x in figures.starts)
        steps = [(x, at) for x, at in zip(group.means, starts, strict=True) if x is not None]
        if not steps:
            return f"No period is drawn{_within(group)}."
        values = [mean for mean, _ in steps]
        first, last, low, high = (percents if of_shares else apart)(
            values[0], values[-1], min(values), max(values)
        )
        if len(steps) == 1:
            return f"{subject}{_within(group)} is {first} at {steps[0][1]}, its only period."
        return (
            f"{subject}{_within(group)} goes from {first} at {steps[0][1]} to {last} at "
            f"{steps[-1][1]}, and ranges from {low} to {high}."
        )

    return _each(figures.groups, trend)


def _ranked(
    subject: str, groups: Sequence[tuple[float, Series, str]], written: Callable[..., list[str]]
) -> str:
    """Each group has its value and a word on its spread. The highest and lowest are named."""
    ranked = sorted(groups, key=lambda group: -group[0])
    ends = ranked[0], ranked[-1]
    high, low = (
        f"{value}{_within(group)} ({spread})"
        for value, (_, group, spread) in zip(written(*(x[0] for x in ends)), ends, strict=True)
    )
    if len(groups) == 1:
        return f"{subject} is {high}."
    if ends[0][0] == ends[1][0]:
        return f"{subject} is {written(ends[0][0])[0]} in every group."
    if len(groups) == 2:
        return f"{subject} is {high} against {low}. {_NO_TEST}"
    return f"{subject} runs from {low} to {high}, over {len(groups)} groups. {_NO_TEST}"


def _each(groups: Sequence[G], sentence: Callable[[G], str]) -> str:
    more = [f"The chart has {len(groups)} groups in all."] if len(groups) > _MOST_NAMED else []
    return " ".join([*map(sentence, groups[:_MOST_NAMED]), *more, _NO_TEST])


def _within(group: Series) -> str:
    return "" if group.group_value is None else f" in {quoted(group.group_value)}"

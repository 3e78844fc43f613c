"""Questions that were put to a test or model, and that another tool answers soundly."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.question import Question
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire.results import ToolCall

_SHARED = (*RowArguments.model_fields, "count_column", "alpha", "on_invalid")
_NEARLY_ALL, _MATERIAL_SHARE, _FEWEST_ROWS = 0.98, 0.1, 30


def referred(
    structure: Iterable[Caveat], sample: Sample, question: Question, call: ToolCall
) -> Iterator[Caveat]:
    """The same caveats, and any of unequal follow-up, each with the call that would mend it."""
    unequal = _unequal_follow_up(sample, question, call)
    yield from filter(None, [unequal])
    for caveat in structure:
        if caveat.code != "serial_dependence" or not caveat.column:
            yield caveat
        elif not unequal:  # Older cohorts having left more is that same fault.
            yield replace(caveat, referral=_as_a_series(sample, caveat.column, question, call))


def _call(tool: str, call: ToolCall, **arguments: Any) -> ToolCall:
    shared = {name: call.arguments[name] for name in _SHARED if name in call.arguments}
    given = {name: value for name, value in arguments.items() if value is not None}
    return ToolCall(tool=tool, arguments=shared | given)


def _as_a_series(sample: Sample, time: str, question: Question, call: ToolCall) -> ToolCall | None:
    """An impact where a column tells before from after, and a trend where time is the predictor."""
    [outcome, *_] = question.outcomes
    if outcome.minus:
        return None
    measure = {
        "time_column": time,
        "function": "rate" if outcome.is_category else "mean",
        "outcome_column": outcome.column,
        "success_value": call.arguments.get("success_value") if outcome.is_category else None,
        "weight_column": question.weight,
    }
    for column in (sample[x] for x in (*question.categories, *question.numbers) if x != time):
        if (event := _first_row_after(column, sample[time].times)) is not None:
            when = shown(sample.cells[time][event])
            return _call("analyze_series", call, question="impact", **measure, event_time=when)
    is_trend = time in question.numbers
    return _call("analyze_series", call, question="trend", **measure) if is_trend else None


def _first_row_after(column: SampledColumn, times: Any) -> int | None:
    """Where a column has two values, and all of one come before all of the other."""
    codes, labels = column.labels
    sides = [np.flatnonzero((codes == at) & ~np.isnan(times)) for at in range(len(labels))]
    if len(sides) != 2 or not all(map(len, sides)):
        return None
    before, after = sorted(sides, key=lambda rows: times[rows].min())
    return int(after[times[after].argmin()]) if times[before].max() < times[after].min() else None


def _unequal_follow_up(sample: Sample, question: Question, call: ToolCall) -> Caveat | None:
    """The outcome is whether an end has come, and the groups started at different times."""
    if not (question.outcomes and question.categories and sample.size >= _FEWEST_ROWS):
        return None
    outcome, group = sample[question.outcomes[0].column], sample[question.categories[0]]
    if outcome.distinct != 2:
        return None
    dates = [column for column in sample.besides([outcome.name]) if column.is_date]
    is_first = outcome.labels[0] == 0
    for end in dates:
        has_ended = ~np.isnan(end.times)
        if max((has_ended == is_first).mean(), (has_ended != is_first).mean()) < _NEARLY_ALL:
            continue
        for start in sorted(dates, key=lambda column: -column.distinct):
            precedes = (
                start is not end and (start.times <= end.times)[has_ended].mean() >= _NEARLY_ALL
            )
            if precedes and _share_between(group, start.times) >= _MATERIAL_SHARE:
                spells = {"start_column": start.name, "end_column": end.name}
                return Caveat(
                    f"The groups of {quoted(group.name)} began at different times, by "
                    f"{quoted(start.name)}, and older ones have had longer to reach "
                    f"{quoted(end.name)}. Compare them at the same age, by survival curves.",
                    "the groups have been followed for different lengths of time",
                    "unequal_follow_up",
                    referral=_call("analyze_retention", call, **spells, **_grouping(group, start)),
                )
    return None


def _grouping(group: SampledColumn, start: SampledColumn) -> dict[str, str]:
    return {"cohort_period": "month"} if group is start else {"grouping_column": group.name}


def _share_between(group: SampledColumn, times: Any) -> float:
    """Of the times' variance, beyond what chance puts between so many groups."""
    is_known = (group.codes >= 0) & ~np.isnan(times)
    codes, centred = group.codes[is_known], times[is_known] - times[is_known].mean()
    between = (np.bincount(codes, centred) ** 2 / np.maximum(np.bincount(codes), 1)).sum()
    chance = 4 * group.distinct / len(centred)
    return float(between / (centred @ centred) - chance) if centred.any() else 0

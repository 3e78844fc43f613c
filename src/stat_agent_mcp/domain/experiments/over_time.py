"""The lift among the units exposed so far, period by period."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from stat_agent_mcp.domain.charts.scales import fitting, span
from stat_agent_mcp.domain.charts.specifications import Line, PeriodMean, Trend
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.experiments.covariates import pooled
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.effects import Effect
from stat_agent_mcp.domain.experiments.evidence import Breakdown
from stat_agent_mcp.domain.experiments.exposures import Calendar
from stat_agent_mcp.domain.experiments.metric_arguments import ROLES
from stat_agent_mcp.domain.experiments.metrics import MeasuredMetric
from stat_agent_mcp.domain.experiments.results import Readout
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments
from stat_agent_mcp.domain.values import Label

MOST_LINES = 4


def cumulative_lift(
    experiment: Experiment, readout: Readout, by_period: Breakdown, calendar: Calendar
) -> Trend | None:
    """Primary metrics come first. Quantiles do not add up over periods, so they have no line."""
    arms: dict[object, Label] = {shown(arm): arm for arm, _ in by_period.sizes}
    metrics = {x.metric.label: x for x in by_period.metrics if isinstance(x, MeasuredMetric)}
    drawable = [
        x for x in readout.comparisons if x.metric in metrics and x.relative_lift is not None
    ]
    drawable.sort(key=lambda x: ROLES.index(metrics[x.metric].metric.family))
    periods, lines = sorted({int(period) for _, period in by_period.sizes}), []
    for x in drawable[:MOST_LINES]:
        pair = arms[readout.control_value], arms[x.treatment]
        steps = [
            PeriodMean(calendar.start_of(period), effect.lift, _ends(effect, experiment))
            for period, effect in _effects(metrics[x.metric], pair, periods)
            if effect.lift is not None
        ]
        lines.append(Line(f"{x.metric}: {x.treatment}", steps))
    if not (lines := [line for line in lines if line.steps]):
        return None
    # The first periods have few units, and their intervals would flatten the rest.
    late = [step for line in lines for step in line.steps[len(line.steps) // 3 :]]
    every = [step for line in lines for step in line.steps]
    needed, wanted = (
        span([0, *(end for x in steps for end in (x.mean, *(x.interval or ())))])
        for steps in (late, every)
    )
    hidden = len(readout.comparisons) - len(lines)
    return Trend(
        title=f"Cumulative lift over {readout.control_value}",
        x_label=f"Units exposed up to this {calendar.period_name}",
        y_label=f"Relative lift, with {100 * (1 - readout.alpha):g}% interval",
        series=lines,
        view=fitting(needed, wanted),
        as_percent=True,
        reference=0,
        note="Each point uses all that is now known of those units."
        + ("" if experiment.sequential else " Only the last interval is a test.")
        + (f" Comparisons not drawn: {hidden}." if hidden else ""),
    )


def _effects(
    metric: MeasuredMetric, arms: tuple[Label, Label], periods: Sequence[int]
) -> Iterator[tuple[int, Effect]]:
    complete: GroupedMoments = {}
    lacking: GroupedMoments = {}
    parts = (complete, metric.measured.moments or {}), (lacking, metric.measured.lacking)
    for period in periods:
        for so_far, groups in parts:
            for arm in arms:
                if both := pooled(so_far.get((arm,)), groups.get((arm, period))):
                    so_far[arm,] = both
        measured = replace(metric.measured, moments=dict(complete), lacking=dict(lacking))
        with suppress(StatError):  # There are too few units yet.
            yield period, replace(metric, measured=measured).effect((arms[0],), (arms[1],))


def _ends(effect: Effect, experiment: Experiment) -> tuple[float, float] | None:
    alpha = experiment.alpha
    ends = effect.at_every_look(experiment.planned_size, alpha).lift_interval(alpha)
    if ends is None or ends.lower is None or ends.upper is None:
        return None
    return ends.lower, ends.upper

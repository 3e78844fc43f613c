"""A verdict on each treatment, by the first rule that fits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.evidence import Comparable
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.metrics import RARE_CHANCE, MeasuredMetric
from stat_agent_mcp.domain.experiments.results import Decision, MetricComparison
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.values import Label, Scalar, listed, quoted
from stat_agent_mcp.domain.wording import percent, plain

Standing = Literal["holds", "breached", "open"]
_MOST_NAMED = 3


def decide(
    experiment: Experiment,
    treatment: Scalar,
    comparisons: Sequence[MetricComparison],
    doubts: Sequence[str],
    units: int,
    stark: Mapping[str, str],
) -> Decision:
    """`comparisons` and `stark` harms are the treatment's own. `units` counts the control too."""
    found, name = {x.metric: x for x in comparisons}, quoted(treatment)
    primary = [x for x in experiment.metrics if x.family == "primary"]
    clear = [(x, own) for x in primary if (own := found.get(x.label)) and own.significant]
    better, worse = (
        [_moved(x, own) for x, own in clear if side * x.sign * own.estimate > 0] for side in (1, -1)
    )
    worse += [stark[x.label] for x in primary if x.label in stark]
    guardrails = [x for x in experiment.metrics if x.family == "guardrail"]
    breached, unsettled = (
        [
            stark.get(x.label) or _guardrail(x, found.get(x.label))
            for x in guardrails
            if _standing(x, found.get(x.label)) == s
        ]
        for s in ("breached", "open")
    )
    if doubts:
        reason = f"No decision on {name} can rest on this, because {doubts[0]}."
        return Decision(treatment=treatment, verdict="invalid", reason=reason)
    if worse or breached:
        reason = f"Do not ship {name}: {_and([*worse, *breached])}."
        return Decision(treatment=treatment, verdict="do_not_ship", reason=reason)
    if better and not unsettled:
        held = ", and no guardrail is harmed beyond its margin" if guardrails else ""
        if assumed := [x.label for x in guardrails if not x.direction]:
            held += f" (taking higher as better for {listed(assumed, _MOST_NAMED)})"
        if untested := [x.label for x in primary if x.label not in found]:
            held += f", though {listed(untested, _MOST_NAMED)} could not be tested"
        reason = f"Ship {name}: {_and(better)}{held}."
        return Decision(treatment=treatment, verdict="ship", reason=reason)
    why = f"{_and(better)}, but {_and(unsettled)}" if better else _nothing_clear(primary, found)
    if (planned := experiment.planned_size) and units < planned:
        reason = f"Keep running {name}: {why}. It has {units:,} of the {planned:,} units planned."
        return Decision(treatment=treatment, verdict="keep_running", reason=reason)
    reason = f"The result for {name} is inconclusive: {why}."
    return Decision(treatment=treatment, verdict="inconclusive", reason=reason)


def stark_harms(
    untested: Sequence[Comparable], control: Label, treatment: Label
) -> Iterator[tuple[str, str]]:
    """The rates that are plainly worse by Fisher's test, as when nobody in an arm could buy.

    Those are the very ones that have too few successes or failures for Welch's.
    """
    for x in untested:
        if not (isinstance(x, MeasuredMetric) and x.is_proportion):
            continue
        arms = [own for arm in (control, treatment) if (own := x.outcomes.get((arm,)))]
        if len(arms) < 2 or x.metric.sign * (arms[1].mean - arms[0].mean) >= 0:
            continue
        counts = [[round(arm.n * arm.mean), round(arm.n * (1 - arm.mean))] for arm in arms]
        if stats.fisher_exact(counts).pvalue < RARE_CHANCE:
            before, after = (f"{k:,} of {k + others:,}" for k, others in counts)
            name = f"{'the guardrail ' * (x.metric.family == 'guardrail')}{quoted(x.metric.label)}"
            yield (
                x.metric.label,
                f"{name} went from {before} to {after}, which is clearly worse{_assumed(x.metric)}",
            )


def _harm(metric: Metric, found: MetricComparison | None) -> tuple[float, float] | None:
    """The least and the most relative harm that the data fit."""
    ends = found.relative_confidence_interval if found else None
    if ends is None or ends.lower is None or ends.upper is None:
        return None
    least, most = sorted(-metric.sign * end for end in (ends.lower, ends.upper))
    return least, most


def _standing(metric: Metric, found: MetricComparison | None) -> Standing:
    if (harm := _harm(metric, found)) is None:
        return "open"
    margin = metric.margin or 0
    return "breached" if harm[0] > margin else "holds" if harm[1] < margin else "open"


def _guardrail(metric: Metric, found: MetricComparison | None) -> str:
    name, margin = f"the guardrail {quoted(metric.label)}", f"{plain(100 * (metric.margin or 0))}%"
    if (harm := _harm(metric, found)) is None:
        return f"{name} {'has no baseline to judge it by' if found else 'could not be tested'}"
    past = f"worse{_assumed(metric)}, past its margin of {margin}"
    if _standing(metric, found) == "breached":
        return f"{name} is at least {percent(harm[0])} {past}"
    return f"{name} may be up to {percent(harm[1])} {past}"


def _moved(metric: Metric, found: MetricComparison) -> str:
    moved = f"{quoted(metric.label)} is clearly {'higher' if found.estimate > 0 else 'lower'}"
    return moved + _assumed(metric)


def _assumed(metric: Metric) -> str:
    return "" if metric.direction else " (taking higher as better)"


def _nothing_clear(primary: Sequence[Metric], found: dict[str, MetricComparison]) -> str:
    if not primary:
        return "no metric is primary, so none can show a gain"
    if untested := [x.label for x in primary if x.label not in found]:
        rest = ", and no other primary metric" if len(untested) < len(primary) else ", so nothing"
        return f"{listed(untested, _MOST_NAMED)} could not be tested{rest} shows a clear change"
    subject = (
        f"{quoted(primary[0].label)} shows no" if len(primary) == 1 else "no primary metric shows a"
    )
    return f"{subject} clear change"


def _and(clauses: Sequence[str]) -> str:
    more = len(clauses[_MOST_NAMED:])
    return ", and ".join([*clauses[:_MOST_NAMED], *([f"likewise {more} more"] if more else [])])

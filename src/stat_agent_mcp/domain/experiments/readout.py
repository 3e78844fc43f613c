"""From what was read of an experiment to its readout, with the check of its split."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark, assessed
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.experiments import assignment, wording
from stat_agent_mcp.domain.experiments.assignment import Strata
from stat_agent_mcp.domain.experiments.comparisons import Comparisons
from stat_agent_mcp.domain.experiments.decisions import decide, stark_harms
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.evidence import Comparable, Evidence, Preparation
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.metrics import RARE_CHANCE
from stat_agent_mcp.domain.experiments.results import ArmSize, MetricAccount, Readout, SampleRatio
from stat_agent_mcp.domain.instants import written
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, too_many_groups
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.values import Label, label_of, label_order, listed, quoted
from stat_agent_mcp.domain.wire.results import ToolCall

MAX_COMPARISONS = 3000
_SUGGESTED_CAP = 0.99


def read_out(
    experiment: Experiment, evidence: Evidence, remarks: Iterable[Remark], call: ToolCall
) -> Readout:
    """`remarks` are what was noticed of the rows, and `call` is what a better call amends."""
    arms, whole = arms_of(experiment, evidence.arms), evidence.whole
    ratio = sample_ratio(arms, whole.sizes, experiment.expected_proportions)
    overall, segmented = _compared(experiment, evidence, arms)
    of_rows = _about_the_rows(experiment, evidence, overall, ratio, list(remarks))
    of_metrics = [(x, _mended(experiment, x, caveat, overall)) for x, caveat in overall.remarks]
    decisive = [*of_rows, *(caveat for x, caveat in of_metrics if x.family != "secondary")]
    doubts = [x.doubt for x in decisive if isinstance(x, Caveat) and x.doubt]
    comparisons, control = overall.results(), ratio.arms[0]
    decisions = [
        decide(
            experiment,
            arm.group_value,
            [x for x in comparisons if x.treatment == arm.group_value],
            doubts,
            control.sample_size + arm.sample_size,
            dict(stark_harms(_too_few(overall, whole.metrics, label), arms[0], label)),
        )
        for label, arm in zip(arms[1:], ratio.arms[1:], strict=True)
    ]
    within, heterogeneity = segmented.results(), segmented.heterogeneity()
    rates = {x.metric.label for x in whole.metrics if x.is_proportion}
    summary = wording.summary(
        experiment, comparisons, within, overall.not_tested, rates, heterogeneity, decisions
    )
    remarks = [*of_rows, *(caveat for _, caveat in (*of_metrics, *segmented.remarks))]
    as_of = written(evidence.calendar.as_of) if evidence.calendar else None
    return Readout(
        **assessed(summary, remarks, call),
        decisions=decisions,
        control_value=control.group_value,
        alpha=experiment.alpha,
        correction=experiment.correction,
        sample_ratio=ratio,
        planned_sample_size=experiment.planned_size,
        as_of=as_of,
        units_in_several_arms=evidence.crossed_units if experiment.unit_column else None,
        immature_units=evidence.immature_units,
        comparisons=comparisons,
        segment_comparisons=within,
        heterogeneity=heterogeneity if evidence.by_segment else None,
        not_tested=[*overall.not_tested, *segmented.not_tested],
        metrics=[_account(x, evidence.prepared[x.metric.label]) for x in whole.metrics],
        assumptions=wording.assumptions(experiment),
    )


def _compared(
    experiment: Experiment, evidence: Evidence, arms: Sequence[Label]
) -> tuple[Comparisons, Comparisons]:
    overall, segmented = Comparisons(experiment, arms), Comparisons(experiment, arms)
    metrics, prepared = evidence.whole.metrics, evidence.prepared
    sound = [at for at, x in enumerate(metrics) if overall.admits(x, prepared[x.metric.label])]
    for at in sound:
        overall.compare(metrics[at], ())
    overall.require_some()
    adjusted = (x for x in metrics if x.metric.covariate_column or _has_past(experiment, x.metric))
    pairs = [
        (x, y) for x, y in product(adjusted, arms[1:]) if overall.has_tested(x.metric.label, y)
    ]
    for metric, treatment in pairs:
        chance = RARE_CHANCE / len(pairs)
        overall.warn(metric, metric.covariate_doubts((arms[0],), (treatment,), chance))
    if parts := evidence.by_segment:
        for segment, at in product(_segments(experiment, parts.sizes, len(arms)), sound):
            segmented.compare(parts.metrics[at], (segment,))
    return overall, segmented


def _too_few(
    overall: Comparisons, metrics: Sequence[Comparable], treatment: Label
) -> list[Comparable]:
    """The metrics that are sound, but that could not be compared for this treatment."""
    refused = {x.metric for x in overall.not_tested if x.treatment == shown(treatment)}
    return [x for x in metrics if x.metric.label in refused]


def _has_past(experiment: Experiment, metric: Metric) -> bool:
    return bool(experiment.pre_period_days and metric.function)


def _about_the_rows(
    experiment: Experiment,
    evidence: Evidence,
    overall: Comparisons,
    ratio: SampleRatio,
    remarks: Sequence[Remark],
) -> list[Remark]:
    are_units = not any(
        isinstance(x, Caveat) and x.code == "repeated_units" and x.doubt for x in remarks
    )

    def uneven() -> Iterator[Caveat]:
        arms, sizes, tested = overall.arms, evidence.whole.sizes, overall.has_tested
        if evidence.by_segment and experiment.segment_column:
            strata = Strata.of_column(experiment.segment_column)
            yield from assignment.uneven_allocation(
                strata, arms, sizes, evidence.by_segment, tested
            )
        if evidence.by_period and evidence.calendar:
            strata = Strata.of_periods(evidence.calendar)
            yield from assignment.uneven_allocation(strata, arms, sizes, evidence.by_period, tested)

    split = assignment.allocation(ratio, evidence, are_units, evidence.immature_units or 0)
    return [*split, *remarks, *uneven()]


def _mended(experiment: Experiment, metric: Metric, caveat: Caveat, overall: Comparisons) -> Caveat:
    """With the change to the metrics that mends it, if there is one."""
    at_fault = [x for x, own in overall.remarks if own.code == caveat.code and own.doubt]
    if caveat.code == "missing_covariate":
        gappy = {x.covariate_column for x in at_fault}
        changed = [x for x in experiment.metrics if x.covariate_column in gappy]
        update: dict[str, object] = {"covariate_column": None}
    elif caveat.code == "outliers" and caveat.doubt and metric.table and not metric.cap_quantile:
        changed, update = at_fault, {"cap_quantile": _SUGGESTED_CAP}
    elif caveat.code == "repeated_units" and metric.trials_column:
        ratios = [
            x.model_copy(update={"trials_column": None, "denominator_column": x.trials_column})
            for x in experiment.metrics
        ]
        return _with_metrics(caveat, ratios)
    else:
        return caveat
    metrics = (x.model_copy(update=update) if x in changed else x for x in experiment.metrics)
    return _with_metrics(caveat, metrics)


def _with_metrics(caveat: Caveat, metrics: Iterable[Metric]) -> Caveat:
    return replace(caveat, changes={"metrics": [x.model_dump(exclude_none=True) for x in metrics]})


def _account(metric: Comparable, prepared: Preparation) -> MetricAccount:
    rows = dict(prepared.rows) if prepared.rows else {}
    return metric.account().model_copy(update={**rows, "events": prepared.events})


def _segments(experiment: Experiment, sizes: Counts, arms: int) -> list[Label]:
    found = sorted({key[1] for key in sizes}, key=label_order)
    require_few_segments(experiment, len(found), arms)
    return found


def require_few_segments(experiment: Experiment, segments: int, arms: int) -> None:
    advice = "Choose a coarser segment_column, or fewer metrics."
    if segments > MAX_GROUPS:
        raise too_many_groups(experiment.segment_column or "", segments, advice)
    if (count := segments * len(experiment.metrics) * (arms - 1)) > MAX_COMPARISONS:
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"That makes {count:,} comparisons, and the limit is {MAX_COMPARISONS:,}. {advice}",
        )


def arms_of(experiment: Experiment, found: Sequence[Label]) -> list[Label]:
    """Control, then the treatments, each spelled as the data spells it."""
    spelled = {label: label for label in sorted(found, key=label_order)}
    control = spelled.get(label_of(experiment.control_value))
    column = quoted(experiment.grouping_column)
    if control is None:
        raise StatError(
            Code.INVALID_GROUP_VALUES,
            f"control_value {quoted(experiment.control_value)} never occurs in column {column}. "
            f"Its values include {listed(spelled)}.",
        )
    named = [spelled[label_of(value)] for value in experiment.treatment_values or ()]
    if not (treatments := named or [label for label in spelled if label != control]):
        raise StatError(
            Code.INVALID_GROUP_VALUES,
            f"Column {column} holds only {quoted(control)}, so there is no treatment. Widen where.",
        )
    return [control, *treatments]


def sample_ratio(
    arms: Sequence[Label], sizes: Counts, planned: Sequence[float] | None
) -> SampleRatio:
    weights = planned or [1.0] * len(arms)
    if len(weights) != len(arms):
        raise invalid_request(
            f"expected_proportions needs {len(arms)} values, for {listed(arms)} in that order."
        )
    counts = [sizes.get((arm,), 0) for arm in arms]
    if not (total := sum(counts)):
        raise StatError(
            Code.INSUFFICIENT_OBSERVATIONS,
            "Every unit is in more than one arm. Give the unit that was randomised as unit_column.",
        )
    shares = [weight / sum(weights) for weight in weights]
    p_value = float(stats.chisquare(counts, [total * share for share in shares]).pvalue)
    return SampleRatio(
        p_value=p_value,
        mismatch=p_value < RARE_CHANCE,
        arms=[
            ArmSize(
                group_value=shown(arm),
                sample_size=n,
                proportion=n / total,
                expected_proportion=share,
            )
            for arm, n, share in zip(arms, counts, shares, strict=True)
        ],
    )

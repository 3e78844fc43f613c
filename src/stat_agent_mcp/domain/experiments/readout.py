"""From an experiment's measurements to its readout, with the check of its split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark, assessed
from stat_agent_mcp.domain.checks.vetting import vet
from stat_agent_mcp.domain.corrections import benjamini_hochberg, holm
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.experiments import assignment, wording
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.effects import Effect
from stat_agent_mcp.domain.experiments.metrics import RARE_CHANCE, MeasuredMetric
from stat_agent_mcp.domain.experiments.results import (
    ArmSize,
    MetricComparison,
    NotTested,
    Readout,
    SampleRatio,
    Subject,
)
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.measures import Measurements
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, Summarised, too_many_groups
from stat_agent_mcp.domain.summarising.summaries import Counts, Key
from stat_agent_mcp.domain.values import Label, label_of, label_order, listed, quoted
from stat_agent_mcp.domain.wire.results import ToolCall

MAX_COMPARISONS = 3000

_METHODS = {"holm": holm, "benjamini_hochberg": benjamini_hochberg}

Read = Summarised[Measurements]


def readout(
    experiment: Experiment,
    whole: Read,
    segments: Read | None,
    glimpse: Glimpse,
    remarks: Iterable[Remark] = (),
    call: ToolCall | None = None,
) -> Readout:
    """`remarks` are what was noticed of the rows, and `call` is what a better call amends."""
    arms = arms_of(experiment, list(whole.census.spellings[experiment.grouping_column]))
    ratio = sample_ratio(arms, whole.summary.sizes, experiment.expected_proportions)
    metrics = _metrics(experiment, whole, by_segment=False)
    overall, segmented = _Family(experiment, arms), _Family(experiment, arms)
    sound = [position for position, metric in enumerate(metrics) if overall.admits(metric, glimpse)]
    for position in sound:
        overall.compare(metrics[position], ())
    overall.require_some()
    if segments and experiment.segment_column:
        parts = _metrics(experiment, segments, by_segment=True)
        for segment, position in product(_segments(experiment, segments, len(arms)), sound):
            segmented.compare(parts[position], (segment,))
        segmented.remarks += vet(experiment.need(by_segment=True), segments.census, "error")
        segmented.remarks += wording.segments(whole.census.account, segments.census.account)
        segmented.remarks += assignment.uneven_allocation(
            experiment.segment_column,
            arms,
            whole.summary.sizes,
            segments.summary.sizes,
            {arm: [x for x in parts if overall.has_tested(x, arm)] for arm in arms},
        )
    comparisons, within = overall.comparisons(), segmented.comparisons()
    rates = {x.metric.label for x in metrics if x.is_proportion}
    summary = wording.summary(experiment, comparisons, within, overall.not_tested, rates)
    remarks = list(remarks)
    are_units = not any(
        isinstance(x, Caveat) and x.code == "repeated_units" and x.doubt for x in remarks
    )
    remarks = [
        *assignment.allocation(ratio, whole.summary, are_units),
        *remarks,
        *overall.remarks,
        *_covariate_doubts(experiment, overall, metrics),
        *segmented.remarks,
    ]
    return Readout(
        **assessed(summary, remarks, call or ToolCall.of("analyze_experiment", experiment)),
        control_value=shown(arms[0]),
        alpha=experiment.alpha,
        correction=experiment.correction,
        sample_ratio=ratio,
        units_in_several_arms=whole.summary.crossed_units if experiment.unit_column else None,
        comparisons=comparisons,
        segment_comparisons=within,
        not_tested=[*overall.not_tested, *segmented.not_tested],
        metrics=[metric.account() for metric in metrics],
        assumptions=wording.assumptions(experiment),
    )


@dataclass
class _Family:
    """Comparisons whose p-values are adjusted together."""

    experiment: Experiment
    arms: Sequence[Label]
    effects: list[tuple[Subject, Effect]] = field(default_factory=list)
    not_tested: list[NotTested] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def admits(self, metric: MeasuredMetric, glimpse: Glimpse) -> bool:
        try:
            self._warn(
                metric,
                metric.vetted(self.experiment.on_invalid, glimpse, self.experiment.unit_column),
            )
        except StatError as error:
            self._refuse(Subject(metric=metric.metric.label), error)
            return False
        return True

    def compare(self, metric: MeasuredMetric, segment: Key) -> None:
        control, *treatments = ((arm, *segment) for arm in self.arms)
        for treatment in treatments:
            subject = Subject(
                metric=metric.metric.label,
                treatment=shown(treatment[0]),
                segment=shown(segment[0]) if segment else None,
            )
            try:
                self.effects.append((subject, metric.effect(control, treatment)))
            except StatError as error:
                self._refuse(subject, error)
            else:
                self._warn(metric, metric.cautions(control, treatment), in_segment=bool(segment))

    def has_tested(self, metric: MeasuredMetric, treatment: Label) -> bool:
        subject = Subject(metric=metric.metric.label, treatment=shown(treatment))
        return any(tested == subject for tested, _ in self.effects)

    def require_some(self) -> None:
        if not self.effects:
            reasons = {f"Metric {quoted(x.metric)}: {x.reason}": None for x in self.not_tested}
            message = f"No metric can be tested. {' '.join(list(reasons)[:5])}"
            raise StatError(Code(self.not_tested[0].code), message)

    def comparisons(self) -> list[MetricComparison]:
        alpha, method = self.experiment.alpha, _METHODS.get(self.experiment.correction)
        raw = [effect.p_value for _, effect in self.effects]
        adjusted = method(raw) if method else raw
        return [
            MetricComparison(
                **dict(subject),
                control_mean=effect.control.mean,
                treatment_mean=effect.treatment.mean,
                control_size=effect.control.n,
                treatment_size=effect.treatment.n,
                estimate=effect.estimate,
                confidence_interval=effect.interval(alpha),
                relative_lift=effect.lift,
                relative_confidence_interval=effect.lift_interval(alpha),
                p_value=p_value,
                adjusted_p_value=corrected,
                significant=bool(corrected < alpha),
                variance_reduction=effect.variance_reduction,
            )
            for (subject, effect), p_value, corrected in zip(
                self.effects, raw, adjusted, strict=True
            )
        ]

    def _warn(
        self, metric: MeasuredMetric, remarks: Iterable[Remark], in_segment: bool = False
    ) -> None:
        subject = f"Metric {quoted(metric.metric.label)}{', in a segment' if in_segment else ''}"
        self.remarks += [(Caveat(x) if isinstance(x, str) else x).about(subject) for x in remarks]

    def _refuse(self, subject: Subject, error: StatError) -> None:
        self.not_tested.append(NotTested(**dict(subject), code=error.code, reason=error.message))


def _covariate_doubts(
    experiment: Experiment, overall: _Family, metrics: Sequence[MeasuredMetric]
) -> list[Caveat]:
    control, *treatments = overall.arms
    adjusted = [metric for metric in metrics if metric.measure.covariate]
    pairs = [pair for pair in product(adjusted, treatments) if overall.has_tested(*pair)]
    found = [
        (metric.metric, caveat.about(f"Metric {quoted(metric.metric.label)}"))
        for metric, treatment in pairs
        for caveat in metric.covariate_doubts((control,), (treatment,), RARE_CHANCE / len(pairs))
    ]
    # Whether an imbalanced covariate is from before the experiment, only the user can know.
    gappy = {x.covariate_column for x, caveat in found if caveat.code == "missing_covariate"}
    unadjusted = [
        x.model_dump(
            exclude_none=True, exclude={"covariate_column"} if x.covariate_column in gappy else None
        )
        for x in experiment.metrics
    ]
    return [
        replace(x, changes={"metrics": unadjusted}) if x.code == "missing_covariate" else x
        for _, x in found
    ]


def _metrics(experiment: Experiment, read: Read, *, by_segment: bool) -> list[MeasuredMetric]:
    parts = experiment.need(by_segment=by_segment).parts
    return [
        MeasuredMetric(metric, measure, measured, by_unit=bool(experiment.unit_column))
        for metric, measure, measured in zip(
            experiment.metrics, parts, read.summary.measured, strict=True
        )
    ]


def _segments(experiment: Experiment, read: Read, arms: int) -> list[Label]:
    found = sorted({key[1] for key in read.summary.sizes}, key=label_order)
    advice = "Choose a coarser segment_column, or fewer metrics."
    if len(found) > MAX_GROUPS:
        raise too_many_groups(experiment.segment_column or "", len(found), advice)
    if (count := len(found) * len(experiment.metrics) * (arms - 1)) > MAX_COMPARISONS:
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"That makes {count:,} comparisons, and the limit is {MAX_COMPARISONS:,}. {advice}",
        )
    return found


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

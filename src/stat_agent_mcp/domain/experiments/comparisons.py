"""Comparing each treatment with the control, and correcting for how many comparisons that makes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.corrections import benjamini_hochberg, holm
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.effects import Effect
from stat_agent_mcp.domain.experiments.evidence import Comparable, Preparation
from stat_agent_mcp.domain.experiments.metric_arguments import ROLES, Metric
from stat_agent_mcp.domain.experiments.results import (
    Heterogeneity,
    MetricComparison,
    NotTested,
    Subject,
)
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.values import Label, quoted

_METHODS: dict[str, Callable[[Sequence[float]], list[float]]] = {
    "holm": holm,
    "benjamini_hochberg": benjamini_hochberg,
    "none": list,
}
FEWEST_FOR_HETEROGENEITY = 10
"""In each arm of a segment. Cochran's Q takes each variance as known."""


@dataclass
class Comparisons:
    """Those overall, or those within segments. Each role is corrected as a family of its own."""

    experiment: Experiment
    arms: Sequence[Label]
    effects: list[tuple[Subject, Effect]] = field(default_factory=list)
    not_tested: list[NotTested] = field(default_factory=list)
    remarks: list[tuple[Metric, Caveat]] = field(default_factory=list)

    def admits(self, metric: Comparable, prepared: Preparation) -> bool:
        on_invalid, unit = self.experiment.on_invalid, self.experiment.unit_column
        try:
            if prepared.refusal:
                raise prepared.refusal
            self.warn(
                metric, [*prepared.remarks, *metric.vetted(on_invalid, prepared.sample, unit)]
            )
        except StatError as error:
            self._refuse(Subject(metric=metric.metric.label), error)
            return False
        return True

    def compare(self, metric: Comparable, segment: Key) -> None:
        control, *treatments = ((arm, *segment) for arm in self.arms)
        looks = self.experiment.planned_size, self.experiment.alpha
        for treatment in treatments:
            subject = Subject(
                metric=metric.metric.label,
                treatment=shown(treatment[0]),
                segment=shown(segment[0]) if segment else None,
            )
            try:
                effect = metric.effect(control, treatment).at_every_look(*looks)
            except StatError as error:
                self._refuse(subject, error)
            else:
                self.effects.append((subject, effect))
                self.warn(metric, metric.cautions(control, treatment), in_segment=bool(segment))

    def warn(self, metric: Comparable, remarks: Iterable[Remark], in_segment: bool = False) -> None:
        subject = f"Metric {quoted(metric.metric.label)}{', in a segment' if in_segment else ''}"
        caveats = (Caveat(x) if isinstance(x, str) else x for x in remarks)
        self.remarks += [(metric.metric, caveat.about(subject)) for caveat in caveats]

    def has_tested(self, metric: str, treatment: Label) -> bool:
        subject = Subject(metric=metric, treatment=shown(treatment))
        return any(tested == subject for tested, _ in self.effects)

    def require_some(self) -> None:
        if self.effects:
            return
        metrics: dict[str, str] = {}
        for x in self.not_tested:
            metrics.setdefault(x.reason, x.metric)
        reasons = [f"Metric {quoted(metric)}: {reason}" for reason, metric in metrics.items()]
        message = f"No metric can be tested. {' '.join(reasons[:5])}"
        raise StatError(Code(self.not_tested[0].code), message)

    def results(self) -> list[MetricComparison]:
        alpha, signs = self.experiment.alpha, {x.label: x.sign for x in self.experiment.metrics}
        raw = [(subject, effect.p_value) for subject, effect in self.effects]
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
                adjusted_p_value=adjusted,
                significant=bool(adjusted < alpha),
                variance_reduction=effect.variance_reduction,
                chance_to_win=effect.chance_to_win(signs[subject.metric]),
                expected_loss=effect.expected_loss(signs[subject.metric]),
            )
            for (_, effect), (subject, p_value, adjusted) in zip(
                self.effects, self._adjusted(raw), strict=True
            )
        ]

    def heterogeneity(self) -> list[Heterogeneity]:
        by_segment: dict[Subject, list[Effect]] = {}
        for subject, effect in self.effects:
            if min(effect.control.n, effect.treatment.n) >= FEWEST_FOR_HETEROGENEITY:
                by_segment.setdefault(subject.model_copy(update={"segment": None}), []).append(
                    effect
                )
        raw = [(subject, _cochrans_q(own)) for subject, own in by_segment.items() if len(own) > 1]
        return [
            Heterogeneity(
                **dict(subject),
                p_value=p_value,
                adjusted_p_value=adjusted,
                significant=bool(adjusted < self.experiment.alpha),
            )
            for subject, p_value, adjusted in self._adjusted(raw)
        ]

    def _adjusted(
        self, raw: Sequence[tuple[Subject, float]]
    ) -> Iterator[tuple[Subject, float, float]]:
        roles = {metric.label: metric.family for metric in self.experiment.metrics}
        method = _METHODS[self.experiment.correction]
        families = {x: iter(method([p for at, p in raw if roles[at.metric] == x])) for x in ROLES}
        return ((subject, p, next(families[roles[subject.metric]])) for subject, p in raw)

    def _refuse(self, subject: Subject, error: StatError) -> None:
        self.not_tested.append(NotTested(**dict(subject), code=error.code, reason=error.message))


def _cochrans_q(effects: Sequence[Effect]) -> float:
    """The p-value of one effect common to all."""
    estimates, errors = np.array([(x.estimate, x.error) for x in effects]).T
    common = np.average(estimates, weights=(errors.min() / errors) ** 2)
    return float(special.chdtrc(len(effects) - 1, (((estimates - common) / errors) ** 2).sum()))

"""The sentences and the picture of a readout."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.experiments.comparisons import FEWEST_FOR_HETEROGENEITY
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.metric_arguments import ROLES
from stat_agent_mcp.domain.experiments.results import (
    Decision,
    Heterogeneity,
    MetricComparison,
    NotTested,
    Readout,
)
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.domain.wording import (
    apart,
    excludes,
    higher_or_lower,
    p_in_words,
    percents,
    plain,
    points,
    range_of_differences,
)

_CORRECTIONS = {
    "holm": "after Holm's correction",
    "benjamini_hochberg": "after the Benjamini-Hochberg correction",
    "none": "without correction",
}
_MOST_NAMED = 3


def summary(
    experiment: Experiment,
    comparisons: Sequence[MetricComparison],
    within_segments: Sequence[MetricComparison] = (),
    not_tested: Sequence[NotTested] = (),
    rates: Collection[str] = (),
    heterogeneity: Sequence[Heterogeneity] = (),
    decisions: Sequence[Decision] = (),
) -> str:
    """`rates` names the metrics that are shares, which are given in percent."""
    in_segments = sorted((x for x in within_segments if x.significant), key=lambda x: x.p_value)
    varying = sorted((x for x in heterogeneity if x.significant), key=lambda x: x.p_value)
    where = " overall" if in_segments or varying else ""
    said = [*_verdicts(experiment, decisions)]
    roles = {metric.label: metric.family for metric in experiment.metrics}
    families = {x: [own for own in comparisons if roles[own.metric] == x] for x in ROLES}
    for at, (role, family) in enumerate(x for x in families.items() if x[1]):
        sentences = _Sentences(experiment, rates, len(family))
        ranked = sorted(family, key=lambda x: x.p_value)
        clear, unclear = ([x for x in ranked if x.significant == y] for y in (True, False))
        if at:
            said += sentences.of_lesser_role(role, clear, unclear)
        elif clear:
            said += [*sentences.changes(clear), *sentences.others(unclear, where)]
        else:
            said += sentences.nothing_clear(unclear, where)
    segmented = _Sentences(experiment, rates, len(within_segments))
    said += (segmented.variation(x, within_segments, len(heterogeneity)) for x in varying[:2])
    # That a clear overall change also shows in a segment is no news.
    settled = {(x.metric, x.treatment) for x in comparisons if x.significant}
    settled &= {(x.metric, x.treatment) for x in heterogeneity if not x.significant}
    said += segmented.changes([x for x in in_segments if (x.metric, x.treatment) not in settled])
    if in_segments and heterogeneity and not varying:
        said.append("There is no clear evidence that the effect differs between the segments.")
    if untested := dict.fromkeys(x.metric for x in not_tested):
        said.append(f"Not every comparison of {listed(untested, _MOST_NAMED)} could be tested.")
    return " ".join(x[0].upper() + x[1:] for x in said)


def _verdicts(experiment: Experiment, decisions: Sequence[Decision]) -> Iterator[str]:
    """They lead only if the caller asked for a decision, since a rise is not always a gain."""
    if not (experiment.sequential or any(x.role or x.direction for x in experiment.metrics)):
        return
    valid = [x for x in decisions if x.verdict != "invalid"]
    valid.sort(key=lambda x: x.verdict not in {"ship", "do_not_ship"})
    yield from (x.reason for x in valid[:_MOST_NAMED])
    if more := len(valid[_MOST_NAMED:]):
        yield f"See decisions for {more:,} more."


@dataclass(frozen=True)
class _Sentences:
    """For one family of comparisons, which are given with the smallest p-value first."""

    experiment: Experiment
    rates: Collection[str]
    count: int

    def changes(self, clear: Sequence[MetricComparison]) -> Iterator[str]:
        for x in clear[:_MOST_NAMED]:
            before, after = self._values(x)
            column = quoted(self.experiment.segment_column)
            yield (
                f"{'' if x.segment is None else f'Where {column} is {quoted(x.segment)}, '}"
                f"{self._name(x)} {'rose' if x.estimate > 0 else 'fell'} from {before} to {after} "
                f"({self._range(x)}; {self._p(x)})."
            )
        if more := len(clear[_MOST_NAMED:]):
            where = "" if clear[0].segment is None else " within segments"
            yield f"{more:,} more {_comparisons(more)}{where} showed a clear change."

    def others(self, unclear: Sequence[MetricComparison], where: str) -> Iterator[str]:
        if count := len(unclear):
            subject = "comparison" if count == 1 else f"{count:,} comparisons"
            yield f"The other {subject} showed no clear change{where}."
        for x in unclear[:1]:
            if excludes(x.confidence_interval, 0):
                yield self._unclear(x)

    def of_lesser_role(
        self, role: str, clear: Sequence[MetricComparison], unclear: Sequence[MetricComparison]
    ) -> Iterator[str]:
        subject = "guardrails" if role == "guardrail" else "secondary metrics"
        if not clear:
            yield f"The {subject} showed no clear change."
            return
        first, *rest = self.changes(clear)
        yield from (f"Among the {subject}, {first}", *rest, *self.others(unclear, ""))

    def variation(
        self, found: Heterogeneity, within: Sequence[MetricComparison], tests: int
    ) -> str:
        own = [
            x
            for x in within
            if (x.metric, x.treatment) == (found.metric, found.treatment)
            and min(x.control_size, x.treatment_size) >= FEWEST_FOR_HETEROGENEITY
        ]
        written = points if found.metric in self.rates else plain
        least, most = (
            f"{higher_or_lower(x.estimate, written)} in {quoted(x.segment)}"
            for x in (end(own, key=lambda x: x.estimate) for end in (min, max))
        )
        return (
            f"The effect of {quoted(found.treatment)} on {quoted(found.metric)} differs by "
            f"{quoted(self.experiment.segment_column)} ({replace(self, count=tests)._p(found)}), "
            f"from {least} to {most}."
        )

    def nothing_clear(self, unclear: Sequence[MetricComparison], where: str) -> Iterator[str]:
        if self.count == 1:
            [x] = unclear
            before, after = self._values(x)
            yield f"No clear difference{where} in {self._name(x)}: {after} against {before}."
            yield f"The data fit anything from {self._range(x)} ({self._p(x)})."
            return
        yield f"No clear difference{where} in any of the {self.count:,} comparisons."
        yield from map(self._unclear, unclear[:_MOST_NAMED])
        if more := len(unclear[_MOST_NAMED:]):
            yield f"The evidence in the other {_comparisons(more)} is no stronger."

    def _unclear(self, x: MetricComparison) -> str:
        """An interval is not adjusted, so it may exclude 0 where the p-value is not significant."""
        before, after = self._values(x)
        values = f"{self._name(x)} was {after} against {before}"
        if excludes(x.confidence_interval, 0):
            return (
                f"{values}: taken alone that is {self._range(x)}, but among {self.count:,} "
                f"comparisons it could be chance ({self._p(x)})."
            )
        return f"{values}, and the data fit anything from {self._range(x)} ({self._p(x)})."

    def _name(self, x: MetricComparison) -> str:
        metric, unit = self.experiment.metric(x.metric), self.experiment.unit_column
        if metric.quantile:
            return f"the {metric.quantile:g} quantile of {quoted(x.metric)}"
        is_total = unit and not metric.denominator_column and x.metric not in self.rates
        name = f"total {quoted(x.metric)} per {quoted(unit)}" if is_total else quoted(x.metric)
        return f"capped {name}" if metric.cap_quantile else name

    def _values(self, x: MetricComparison) -> tuple[str, str]:
        written = percents if x.metric in self.rates else apart
        before, after = written(x.control_mean, x.treatment_mean)
        control = quoted(self.experiment.control_value)
        return f"{before} in {control}", f"{after} in {quoted(x.treatment)}"

    def _range(self, x: MetricComparison) -> str:
        return range_of_differences(
            x.confidence_interval, points if x.metric in self.rates else plain
        )

    def _p(self, x: MetricComparison | Heterogeneity) -> str:
        is_adjusted = self.count > 1 and self.experiment.correction != "none"
        name = "adjusted p" if is_adjusted else "p"
        return p_in_words(x.adjusted_p_value, self.experiment.alpha, name)


def _comparisons(count: int) -> str:
    return "comparison" if count == 1 else "comparisons"


def segments(whole: RowAccount, segmented: RowAccount, cases: str = "Rows") -> Iterator[str]:
    if lost := whole.rows_included - segmented.rows_included:
        yield f"{cases} with no segment ({lost:,}) count only in the overall results."


def assumptions(experiment: Experiment) -> list[str]:
    unit = f"value of {quoted(experiment.unit_column)}" if experiment.unit_column else "row"
    unit = f"unit that {quoted(x)} counts" if (x := experiment.metrics[0].trials_column) else unit
    said = [
        f"Each {unit} was assigned to its arm at random, independently of the others.",
        "Intervals, p-values and verdicts hold however often you look, if planned_sample_size "
        "stays the same. chance_to_win, expected_loss and heterogeneity do not."
        if experiment.sequential
        else "This holds for one look, at a time fixed in advance. To look every day and stop "
        "early, pass sequential.",
        "Arms are large enough for their means to be roughly normal.",
        "The correction applies to p-values; each interval is at its own level.",
    ]
    if experiment.pre_period_days or any(x.covariate_column for x in experiment.metrics):
        said.append("Covariates are from before the experiment. Means are shown adjusted for them.")
    if experiment.segment_column:
        said.append(
            "Segment results are corrected as a family of their own. That one segment is "
            "significant and another is not does not show that their effects differ; "
            "heterogeneity tests that."
        )
    if experiment.sequential:
        said.append("An effect that is found early tends to be overstated.")
    if experiment.event_metrics:
        said.append("Both tables keep time in one zone, and a unit with no events did nothing.")
    if any(metric.cap_quantile for metric in experiment.metrics):
        said.append("A capped metric leaves out any effect on values above its cap.")
    return said


def forest(readout: Readout) -> Forest:
    """Relative lifts, since they put metrics in different units on one axis."""
    rows = []
    for x in [*readout.comparisons, *readout.segment_comparisons]:
        label = f"{x.metric}: {x.treatment}" + ("" if x.segment is None else f", {x.segment}")
        interval = x.relative_confidence_interval
        ends = (interval.lower, interval.upper) if interval else (None, None)
        if x.relative_lift is not None:
            rows.append(ForestRow(f"{label} *" if x.significant else label, x.relative_lift, *ends))
    return Forest(
        title=f"Lift over {readout.control_value}",
        axis_label=f"Relative lift, with {100 * (1 - readout.alpha):g}% interval. "
        f"* Significant {_CORRECTIONS[readout.correction]}",
        rows=rows,
        as_percent=True,
    )

"""The sentences and the picture of a readout."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.results import MetricComparison, NotTested, Readout
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.domain.wording import (
    apart,
    excludes,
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
) -> str:
    """`rates` names the metrics that are shares, which are given in percent."""
    overall = _Sentences(experiment, rates, len(comparisons))
    ranked = sorted(comparisons, key=lambda x: x.p_value)
    clear, unclear = ([x for x in ranked if x.significant == wanted] for wanted in (True, False))
    in_segments = sorted((x for x in within_segments if x.significant), key=lambda x: x.p_value)
    where = " overall" if in_segments else ""
    if clear:
        said = [*overall.changes(clear), *overall.others(unclear, where)]
    else:
        said = [*overall.nothing_clear(unclear, where)]
    said += _Sentences(experiment, rates, len(within_segments)).changes(in_segments)
    if untested := dict.fromkeys(x.metric for x in not_tested):
        said.append(f"Not every comparison of {listed(untested, _MOST_NAMED)} could be tested.")
    return " ".join(said)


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
        [metric] = (metric for metric in self.experiment.metrics if metric.label == x.metric)
        unit = self.experiment.unit_column
        is_total = unit and not metric.denominator_column and x.metric not in self.rates
        return f"total {quoted(x.metric)} per {quoted(unit)}" if is_total else quoted(x.metric)

    def _values(self, x: MetricComparison) -> tuple[str, str]:
        written = percents if x.metric in self.rates else apart
        before, after = written(x.control_mean, x.treatment_mean)
        control = quoted(self.experiment.control_value)
        return f"{before} in {control}", f"{after} in {quoted(x.treatment)}"

    def _range(self, x: MetricComparison) -> str:
        return range_of_differences(
            x.confidence_interval, points if x.metric in self.rates else plain
        )

    def _p(self, x: MetricComparison) -> str:
        is_adjusted = self.count > 1 and self.experiment.correction != "none"
        name = "adjusted p" if is_adjusted else "p"
        return p_in_words(x.adjusted_p_value, self.experiment.alpha, name)


def _comparisons(count: int) -> str:
    return "comparison" if count == 1 else "comparisons"


def segments(whole: RowAccount, segmented: RowAccount) -> Iterator[str]:
    if lost := whole.rows_included - segmented.rows_included:
        yield f"Rows with no segment ({lost:,}) count only in the overall results."


def assumptions(experiment: Experiment) -> list[str]:
    unit = f"value of {quoted(experiment.unit_column)}" if experiment.unit_column else "row"
    said = [
        f"Each {unit} was assigned to its arm at random, independently of the others.",
        "The experiment's length was fixed in advance; stopping on a small p-value inflates "
        "errors.",
        "Arms are large enough for their means to be roughly normal.",
        "The correction applies to p-values; each interval is at its own level.",
    ]
    if any(metric.covariate_column for metric in experiment.metrics):
        said.append("Covariates are from before the experiment. Means are shown adjusted for them.")
    if experiment.segment_column:
        said.append(
            "Segment results are corrected as a family of their own. That one segment is "
            "significant and another is not does not show that their effects differ."
        )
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

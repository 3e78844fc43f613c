"""Tests of a single mean: of a column, or of the differences between two."""

import math
from collections.abc import Iterator
from typing import Any

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.checks.outliers import is_binary, unreliable_means
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.procedures import base, designs, means, sentences
from stat_agent_mcp.domain.procedures.arguments import Alternative, NullValue, OutcomeColumn, Side
from stat_agent_mcp.domain.procedures.inference import compared, t_interval, t_tail
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments
from stat_agent_mcp.domain.summarising.terms import Difference, Number
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import quoted


class OneSampleTTest(base.Procedure):
    test_id = "one_sample_t_test"
    guide = base.Guide(
        name="One-sample t-test",
        question="Does a column's mean differ from a given value?",
        when_not="yes/no outcomes",
        assumptions=(base.INDEPENDENT_ROWS, "The values are roughly normal, or there are many."),
        method="The estimate is the mean itself, with a t interval, and Cohen's d.",
        example={"outcome_column": "spend", "null_value": 50},
    )

    outcome_column: OutcomeColumn
    null_value: NullValue
    alternative: Alternative = "two_sided"

    def need(self) -> MomentsOf:
        return MomentsOf(numbers=(self.outcome_column,))

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        sample, outcome = read.summary[()], quoted(self.outcome_column)
        designs.require_rows(sample.n, 2)
        if sample.is_constant:
            raise designs.no_variation(f"Column {outcome}")
        return Finding(
            **compared(f"The mean of {outcome}", f"{self.null_value:.15g}", self.alternative),
            **_t_test(sample, self.null_value, self.alpha, self.alternative),
            estimate_name="mean",
            effect_size_name="cohens_d",
            effect_size_direction="positive when the mean is above null_value",
            group_summaries=means.mean_summaries([self.outcome_column], [sample]),
        )

    def totals_need(self) -> TotalsOf:
        return means.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        outcome = quoted(self.outcome_column)
        return Finding(
            **compared(f"The mean of {outcome}", f"{self.null_value:.15g}", self.alternative),
            **design.t_test(design.mean(()), self.null_value, self.alpha, self.alternative),
            estimate_name="mean",
            group_summaries=[design.mean_summary(self.outcome_column, ())],
        )

    def summary(self, finding: Finding) -> str:
        outcome, null = quoted(self.outcome_column), f"{self.null_value:,.15g}"
        mean, _ = wording.apart(finding.estimate or 0, self.null_value)
        return sentences.Answer(
            claim=lambda way: f"the mean of {outcome} is {way} than {null}",
            topic=f"difference between the mean of {outcome} and {null}",
            values=f"it is {mean}",
            null=self.null_value,
            is_difference=False,
        ).of(finding, self.alpha, self.alternative)

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        binary = "binomial_test"
        yield from means.outcome_warnings(self, self.need(), read.summary, glimpse, binary=binary)
        yield from means.small_sample(read.summary)


class PairedTTest(designs.TwoColumns):
    test_id = "paired_t_test"
    guide = base.Guide(
        name="Paired t-test",
        question="Do two measurements in the same row (before, after) differ in mean?",
        when_not="independent groups",
        assumptions=(
            base.INDEPENDENT_PAIRS,
            "The differences are roughly normal, or there are many.",
        ),
        method="A t interval for the mean difference, and Cohen's d of the differences.",
        example=designs.PAIRED_EXAMPLE,
    )

    def need(self) -> MomentsOf:
        first, second = map(Number, self.columns)
        return MomentsOf(numbers=self.columns, terms=(Difference(first, second), first, second))

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        difference, *columns = (read.summary[()].of(variable) for variable in range(3))
        designs.require_rows(difference.n, 2)
        # 0.3 - 0.2 and 0.2 - 0.1 differ by rounding alone, which must not count as variation.
        noise = 4 * max(math.ulp(end[0]) for c in columns for end in (c.minimum, c.maximum))
        if difference.maximum[0] - difference.minimum[0] <= noise:
            raise designs.no_variation(f"The difference {self.contrast}", "Check the two columns.")
        first, second = (f"mean of {quoted(column)}" for column in self.columns)
        return Finding(
            **compared(f"The {first}", f"the {second}", self.alternative),
            **_t_test(difference, 0, self.alpha, self.alternative),
            estimate_name=f"mean of {self.contrast}",
            effect_size_name="cohens_dz",
            effect_size_direction=designs.OUTCOME_IS_HIGHER,
            group_summaries=means.mean_summaries(self.columns, columns),
        )

    def totals_need(self) -> TotalsOf:
        return means.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        first, second = (f"mean of {quoted(column)}" for column in self.columns)
        return Finding(
            **compared(f"The {first}", f"the {second}", self.alternative),
            **design.t_test(design.mean(()), 0, self.alpha, self.alternative),
            estimate_name=f"mean of {self.contrast}",
            group_summaries=[design.mean_summary(x, (), i) for i, x in enumerate(self.columns, 1)],
        )

    def summary(self, finding: Finding) -> str:
        first, second = map(quoted, self.columns)
        values = wording.apart(*(group.mean or 0 for group in finding.group_summaries))
        return sentences.Answer(
            claim=lambda way: f"{first} is {way} than {second}",
            topic=f"difference between {first} and {second}",
            values=f"a mean of {' against '.join(values)}",
        ).of(finding, self.alpha, self.alternative)

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        if is_binary(self.need(), read.summary, glimpse, variables=(1, 2)):
            yield "Both columns are binary: they hold only two values. Use mcnemar_test."
        else:
            yield from unreliable_means(self.need(), read.summary, glimpse, [self.contrast])
        yield from means.small_sample(read.summary)


def _t_test(sample: Moments, null: float, alpha: float, side: Side) -> dict[str, Any]:
    effect = sample.means_above(null)[0] / sample.standard_deviation
    error, df = sample.standard_deviation / math.sqrt(sample.n), sample.n - 1
    statistic = effect * math.sqrt(sample.n)
    return {
        "statistic": statistic,
        "degrees_of_freedom": [df],
        "p_value": t_tail(statistic, df, side),
        "estimate": sample.mean,
        "confidence_interval": t_interval(sample.mean, error, df, alpha, side, "t"),
        "effect_size": effect,
    }

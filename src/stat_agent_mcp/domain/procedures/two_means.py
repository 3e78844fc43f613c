"""Tests of the means of two independent groups."""

import math
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.checks.diagnostics import unequal_variances
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.libraries import meta_analysis
from stat_agent_mcp.domain.procedures import means, sentences
from stat_agent_mcp.domain.procedures.arguments import Alpha, EquivalenceMargin, NoDirection, Side
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.designs import FIRST_IS_HIGHER, TWO_GROUPS_EXAMPLE, TwoGroups
from stat_agent_mcp.domain.procedures.inference import t_interval, t_tail, welch
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import quoted


class TwoMeans(TwoGroups):
    pools_variances: ClassVar[bool] = False

    def need(self) -> MomentsOf:
        return MomentsOf(
            numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups
        )

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        first, second = means.varying_groups(read.summary, self.group_values, self.outcome_column)
        difference = first.mean_minus(second)
        statistic, p_value = self.t_test(first, second, 0, self.alternative)
        error, df = self.standard_error(first, second)
        method = "pooled_t" if self.pools_variances else "welch_t"
        return Finding(
            **self.hypotheses(f"mean of {quoted(self.outcome_column)}"),
            statistic=statistic,
            degrees_of_freedom=[df],
            p_value=p_value,
            estimate_name=f"mean of {self.contrast}",
            estimate=difference,
            confidence_interval=t_interval(
                difference, error, df, self.alpha, self.alternative, method
            ),
            effect_size_name="hedges_g",
            effect_size=meta_analysis.effectsize_smd(*_as_samples(first, second))[0],
            effect_size_direction=FIRST_IS_HIGHER,
            group_summaries=means.mean_summaries(self.group_values, [first, second]),
        )

    def t_test(
        self, first: Moments, second: Moments, null: float, side: Side
    ) -> tuple[float, float]:
        # SciPy's Welch test squares the variances, and quietly takes df = 1 if that overflows.
        error, df = self.standard_error(first, second)
        statistic = (first.mean_minus(second) - null) / error
        return statistic, t_tail(statistic, df, side)

    def standard_error(self, first: Moments, second: Moments) -> tuple[float, float]:
        """The difference's standard error, and its degrees of freedom."""
        if not self.pools_variances:
            return welch((first.variance, first.n), (second.variance, second.n))
        df = first.n + second.n - 2
        pooled = (first.comoments[0, 0] + second.comoments[0, 0]) / df
        return math.sqrt(pooled * (1 / first.n + 1 / second.n)), df

    def totals_need(self) -> TotalsOf | None:
        return None if self.pools_variances else means.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        design.require_groups(self.group_values)
        first, second = (design.mean((group,)) for group in self.groups)
        pairs = zip(self.group_values, self.groups, strict=True)
        return Finding(
            **self.hypotheses(f"mean of {quoted(self.outcome_column)}"),
            **design.t_test(first - second, 0, self.alpha, self.alternative),
            estimate_name=f"mean of {self.contrast}",
            group_summaries=[design.mean_summary(name, (group,)) for name, group in pairs],
        )

    def summary(self, finding: Finding) -> str:
        outcome = quoted(self.outcome_column)
        return sentences.Answer(
            claim=lambda way: f"{outcome} is {way} in {quoted(self.group_values[0])}",
            topic=f"difference in {outcome}",
            values=sentences.means(finding),
        ).of(finding, self.alpha, self.alternative)

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        binary = "two_proportion_z_test"
        yield from means.outcome_warnings(self, self.need(), read.summary, glimpse, binary=binary)
        if self.pools_variances:
            yield from unequal_variances(list(read.summary.values()), "welch_t_test")
        yield from means.small_sample(read.summary)


def _as_samples(first: Moments, second: Moments) -> tuple[float, ...]:
    """Mean, deviation and size of each, with the means measured from the second's."""
    lead = first.mean_minus(second)
    return lead, first.standard_deviation, first.n, 0, second.standard_deviation, second.n


class WelchTTest(TwoMeans):
    test_id = "welch_t_test"
    guide = Guide(
        name="Welch's t-test",
        question="Do two independent groups have different means? The usual choice.",
        when_not="yes/no outcomes or paired rows",
        assumptions=(INDEPENDENT_ROWS, means.NEAR_NORMAL),
        method="Satterthwaite's degrees of freedom, a t interval for the difference, and "
        "Hedges' g.",
        example=TWO_GROUPS_EXAMPLE,
    )


class StudentTTest(TwoMeans):
    test_id = "student_t_test"
    instead = "welch_t_test"
    pools_variances = True
    guide = Guide(
        name="Student's t-test",
        question="Do two groups with equal variances have different means?",
        when_not="groups whose spreads may differ; prefer Welch's",
        assumptions=(INDEPENDENT_ROWS, means.NEAR_NORMAL, means.EQUAL_VARIANCES),
        method="Pooled variance, a t interval for the difference, and Hedges' g.",
        example=TWO_GROUPS_EXAMPLE,
    )


class EquivalenceTest(TwoMeans):
    test_id = "equivalence_test"
    guide = Guide(
        name="Equivalence test (two one-sided Welch tests)",
        question="Are two groups' means the same to within a margin?",
        when_not="a margin that was chosen after seeing the data",
        assumptions=(INDEPENDENT_ROWS, means.NEAR_NORMAL),
        method="The one-sided test with the larger p, and an interval at level 1 - 2 alpha.",
        example={**TWO_GROUPS_EXAMPLE, "equivalence_margin": 2},
    )

    equivalence_margin: EquivalenceMargin
    alternative: NoDirection = "two_sided"
    alpha: Annotated[Alpha, Field(lt=0.5)] = 0.05

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        first, second = means.varying_groups(read.summary, self.group_values, self.outcome_column)
        error, _ = self.standard_error(first, second)
        return self._within_margin(super().conclude(read), error)

    def conclude_by_design(self, design: Linearised) -> Finding:
        finding = super().conclude_by_design(design)
        first, second = (design.mean((group,)) for group in self.groups)
        return self._within_margin(finding, design.error(first - second))

    def summary(self, finding: Finding) -> str:
        assert finding.confidence_interval
        span = wording.range_of_differences(finding.confidence_interval)
        subject, margin = quoted(self.outcome_column), f"{self.equivalence_margin:.15g}"
        verdict = f"{subject} is the same in both groups to within {margin}"
        if finding.p_value >= self.alpha:
            verdict = f"It is not shown that {verdict}"
        return (
            f"{verdict}: {sentences.means(finding)}. The data fit anything from {span} "
            f"({wording.p_in_words(finding.p_value, self.alpha)})."
        )

    def _within_margin(self, plain: Finding, error: float) -> Finding:
        """From the finding of a difference: the one-sided test of the nearer margin."""
        assert plain.estimate is not None
        assert plain.confidence_interval
        margin, [df] = self.equivalence_margin, plain.degrees_of_freedom
        nearer = margin if plain.estimate > 0 else -margin
        statistic = (plain.estimate - nearer) / error
        groups = " and ".join(map(quoted, self.group_values))
        subject = f"The means of {quoted(self.outcome_column)} in {groups}"
        method = plain.confidence_interval.method
        changes = {
            "null_hypothesis": f"{subject} differ by {margin:.15g} or more.",
            "alternative_hypothesis": f"{subject} lie within {margin:.15g} of each other.",
            "statistic": statistic,
            "p_value": t_tail(statistic, df, "less" if nearer > 0 else "greater"),
            "confidence_interval": t_interval(
                plain.estimate, error, df, 2 * self.alpha, "two_sided", method
            ),
        }
        return plain.model_copy(update=changes)

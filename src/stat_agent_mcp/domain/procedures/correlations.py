"""Tests of whether two columns move together."""

import math
from collections.abc import Iterator
from dataclasses import replace

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.procedures import sentences
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.designs import TwoColumns, no_variation, require_rows
from stat_agent_mcp.domain.procedures.inference import compared, interval, t_tail
from stat_agent_mcp.domain.procedures.linearised import Estimate, Linearised, transformed
from stat_agent_mcp.domain.procedures.means import mean_summaries, totals_like
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, RankProductsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Products
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import quoted

_EXAMPLE = {"outcome_column": "spend", "second_column": "age"}
_FEWEST_FOR_APPROXIMATION = 10


class Correlation(TwoColumns):
    second_is = "correlated"
    instead = "pearson_correlation"

    def summary(self, finding: Finding) -> str:
        first, second = map(quoted, self.columns)
        return sentences.Answer(
            claim=lambda way: f"{first} tends to be {way} where {second} is higher",
            topic=f"link between {first} and {second}",
            values=f"their correlation is {_coefficient(finding.estimate or 0)}",
            written=_coefficient,
            is_difference=False,
        ).of(finding, self.alpha, self.alternative)

    def finding(self, products: Products, name: str, method: str) -> Finding:
        n = products.n
        require_rows(n, 3)
        for column, squares in zip(self.columns, (products.first, products.second), strict=True):
            if not squares:
                raise no_variation(f"Column {quoted(column)}", "Choose another column.")
        r = products.cross / math.sqrt(products.first) / math.sqrt(products.second)
        is_perfect = abs(r) >= 1 - 1e-15
        r = math.copysign(1, r) if is_perfect else r
        statistic = r * (math.inf if is_perfect else math.sqrt((n - 2) / ((1 - r) * (1 + r))))

        def fisher_z(tail: float) -> tuple[float, float]:
            if is_perfect:
                return r, r
            margin = stats.norm.isf(tail) * math.sqrt(self.variance_factor(r) / (n - 3))
            return math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin)

        pair = " and ".join(map(quoted, self.columns))
        return Finding(
            **compared(f"The correlation of {pair}", "zero", self.alternative),
            statistic=statistic,
            degrees_of_freedom=[n - 2],
            p_value=t_tail(statistic, n - 2, self.alternative),
            estimate_name="correlation",
            estimate=r,
            confidence_interval=interval(fisher_z, self.alpha, self.alternative, method, (-1, 1))
            if n > 3
            else None,
            effect_size_name=name,
            effect_size=r,
            effect_size_direction="positive when the columns rise together",
        )

    def variance_factor(self, r: float) -> float:
        return 1


class PearsonCorrelation(Correlation):
    test_id = "pearson_correlation"
    guide = Guide(
        name="Pearson's correlation",
        question="Do two numeric columns rise or fall together in a straight line?",
        when_not="curved relations or outliers",
        assumptions=(INDEPENDENT_ROWS, "The relation is linear, with roughly normal scatter."),
        method="The estimate is r and the statistic t, with Fisher's z interval.",
        example=_EXAMPLE,
    )

    def need(self) -> MomentsOf:
        return MomentsOf(numbers=self.columns)

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        both = read.summary[()]
        (first, cross), (_, second) = both.comoments.tolist()
        finding = self.finding(Products(both.n, first, second, cross), "pearson_r", "fisher_z")
        summaries = mean_summaries(self.columns, [both.of(0), both.of(1)])
        return finding.model_copy(update={"group_summaries": summaries})

    def totals_need(self) -> TotalsOf:
        return replace(totals_like(self.need()), second_order=True)

    def conclude_by_design(self, design: Linearised) -> Finding:
        """A t test on Fisher's z scale, so that the interval stays between -1 and 1."""
        r = design.correlation()
        if abs(r.value) >= 1 - 1e-12:
            raise no_variation("Given one column, the other", "Check the two columns.")
        z = Estimate(math.atanh(r.value), r.gradient / (1 - r.value**2))
        test = design.t_test(z, 0, self.alpha, self.alternative)
        ends = transformed(test["confidence_interval"], math.tanh, "linearised_fisher_z")
        pair = " and ".join(map(quoted, self.columns))
        return Finding(
            **compared(f"The correlation of {pair}", "zero", self.alternative),
            **test | {"estimate": r.value, "confidence_interval": ends},
            estimate_name="correlation",
            group_summaries=[design.mean_summary(x, (), i) for i, x in enumerate(self.columns)],
        )

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        subjects, robust = list(map(quoted, self.columns)), "spearman_correlation"
        for remark in unreliable_means(self.need(), read.summary, glimpse, subjects, robust):
            if isinstance(remark, Caveat) and not self.weight_column:
                yield replace(remark, changes={"test_id": robust})
            else:
                yield remark


class SpearmanCorrelation(Correlation):
    test_id = "spearman_correlation"
    guide = Guide(
        name="Spearman's rank correlation",
        question="Do two columns rise or fall together, even with outliers or a curve?",
        when_not="relations that rise and then fall",
        assumptions=(INDEPENDENT_ROWS, "The relation, if any, goes in one direction."),
        method="The t approximation, except that a perfect order has the chance 1 in n factorial. "
        "Fisher's z interval with Bonett and Wright's variance.",
        example=_EXAMPLE,
    )

    def need(self) -> RankProductsOf:
        return RankProductsOf(numbers=self.columns)

    def conclude(self, read: Summarised[Products]) -> Finding:
        finding = self.finding(read.summary, "spearman_rho", "fisher_z_bonett_wright")
        if finding.statistic is not None:
            return finding
        # The t approximation calls a perfect order impossible, yet one shuffle in n! gives it.
        sides = 2 if self.alternative == "two_sided" else 1
        p_value = max(finding.p_value, sides * math.exp(-math.lgamma(read.summary.n + 1)))
        return finding.model_copy(update={"p_value": p_value, "confidence_interval": None})

    def variance_factor(self, r: float) -> float:
        return 1 + r * r / 2

    def diagnose(self, read: Summarised[Products], glimpse: Glimpse) -> Iterator[Remark]:
        if read.summary.n < _FEWEST_FOR_APPROXIMATION:
            yield Caveat(
                f"With {read.summary.n} rows the p-value is a rough approximation. If the relation "
                "is linear with normal scatter, pearson_correlation is exact.",
                code="small_counts",
            )


def _coefficient(r: float) -> str:
    """0.9996, where two digits would say 1."""
    return wording.apart(r, math.copysign(1, r))[0] if 0.99 < abs(r) < 1 else wording.plain(r, 2)

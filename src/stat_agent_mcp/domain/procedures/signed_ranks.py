"""The rank test of paired differences."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import arguments, designs, inference, sentences
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_PAIRS, Guide, Procedure
from stat_agent_mcp.domain.procedures.inference import SCIPY_SIDE, compared
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import SignedRanksOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import RankedGroup, Ranks
from stat_agent_mcp.domain.summarising.terms import Constant, Number, RoundedDifference
from stat_agent_mcp.domain.values import quoted

_NO_ROWS = RankedGroup(0, 0.0, 0.0)


class WilcoxonSignedRankTest(Procedure):
    test_id = "wilcoxon_signed_rank_test"
    guide = Guide(
        name="Wilcoxon signed-rank test",
        question="Does a column tend to exceed another in the same row, or a given value?",
        when_not="independent groups",
        assumptions=(INDEPENDENT_PAIRS, "The differences are roughly symmetric."),
        method="Give `second_column` or `null_value`. V is the sum of the positive ranks, with "
        "zeros dropped and differences compared to 15 digits: exact under 50 rows without ties or "
        "zeros, else normal with continuity correction. The estimate is V's share of all the "
        "ranks, with a U-statistic interval on the logit scale.",
        example=designs.PAIRED_EXAMPLE,
    )

    instead = "paired_t_test"

    outcome_column: arguments.OutcomeColumn
    second_column: arguments.SecondColumn | None = None
    null_value: arguments.NullValue | None = None
    alternative: arguments.Alternative = "two_sided"

    @model_validator(mode="after")
    def _has_one_reference(self) -> Self:
        if (self.second_column is None) == (self.null_value is None):
            raise ValueError("Give second_column for pairs, or else null_value for one column")
        return self

    def need(self) -> SignedRanksOf:
        second = self.second_column
        reference = Number(second) if second else Constant(self.null_value or 0)
        return SignedRanksOf(
            numbers=(self.outcome_column, *([second] if second else [])),
            term=RoundedDifference(Number(self.outcome_column), reference),
        )

    def conclude(self, read: Summarised[Ranks]) -> Finding:
        ranks, n = read.summary, read.summary.n
        contrast = (
            f"{quoted(self.outcome_column)} minus {quoted(self.second_column or self.null_value)}"
        )
        if not n:
            raise designs.no_variation(f"Being zero in every row, {contrast}", "Check the columns.")
        up, down = (ranks.groups.get((sign,), _NO_ROWS) for sign in (1, -1))
        zeros = RankedGroup(read.census.cases - n, 0.0, 0.0)
        share = up.rank_sum / (n * (n + 1) / 2)
        summaries = designs.rank_summaries(["positive", "negative", "zero"], [up, down, zeros])
        return Finding(
            **compared(f"The centre of {contrast}", "zero", self.alternative),
            statistic=up.rank_sum,
            p_value=self._exact_tail(up, n) if _is_exact(read) else self._normal_tail(up, ranks),
            estimate_name="share of the ranks that is positive",
            estimate=share,
            confidence_interval=inference.probability_interval(
                share,
                _variance_of_share(up, down),
                n - 1,
                self.alpha,
                self.alternative,
                "u_statistic_logit",
            ),
            effect_size_name="rank_biserial",
            effect_size=2 * share - 1,
            effect_size_direction="positive when outcome_column is the higher",
            group_summaries=[*summaries[:2], summaries[2].model_copy(update={"mean_rank": None})],
        )

    def summary(self, finding: Finding) -> str:
        first = quoted(self.outcome_column)
        second = quoted(self.second_column) if self.second_column else f"{self.null_value:,.15g}"
        up, down, level = (group.sample_size for group in finding.group_summaries)
        return sentences.Answer(
            claim=lambda way: f"{first} tends to be {way} than {second}",
            topic=f"tendency of {first} to be higher or lower than {second}",
            values=f"it is higher in {up:,} cases, lower in {down:,} and equal in {level:,}",
            null=0.5,
            written=wording.percent,
            is_difference=False,
            measure="a share of the ranks on the high side",
        ).of(finding, self.alpha, self.alternative)

    def diagnose(self, read: Summarised[Ranks], glimpse: Glimpse) -> Iterator[Remark]:
        if not _is_exact(read):
            yield from inference.rough_approximation(read.summary.n, "Compare with paired_t_test.")

    def _exact_tail(self, up: RankedGroup, n: int) -> float:
        ranks = np.arange(1, n + 1)
        is_up = np.isin(ranks, inference.ranks_adding_up_to(round(up.rank_sum), up.n, n))
        side = SCIPY_SIDE[self.alternative]
        return float(
            stats.wilcoxon(np.where(is_up, ranks, -ranks), alternative=side, method="exact").pvalue
        )

    def _normal_tail(self, up: RankedGroup, ranks: Ranks) -> float:
        n = ranks.n
        variance = n * (n + 1) * (2 * n + 1) / 24 - ranks.ties / 48
        return inference.normal_tail(up.rank_sum - n * (n + 1) / 4, variance, self.alternative)


def _is_exact(read: Summarised[Ranks]) -> bool:
    """Only with no ties, and no zeros."""
    return not read.summary.ties and read.census.cases == read.summary.n < inference.EXACT_BELOW


def _variance_of_share(up: RankedGroup, down: RankedGroup) -> float:
    """The share is a U-statistic of pairs with a positive sum, so its variance follows from each
    row's number of such pairs: the positive rows, plus or minus the opposite rows it outranks.
    """
    n = up.n + down.n
    squares = up.squared_wins + down.squared_wins - (up.wins - down.wins) ** 2 / n
    return 4 * squares / (n**3 * (n - 1)) if n > 1 else 0.0

"""Rank tests of independent groups."""

import math
from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.clusters import MATERIAL_DESIGN_EFFECT
from stat_agent_mcp.domain.corrections import holm
from stat_agent_mcp.domain.findings import Comparison, Finding
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs, inference, post_hoc, sentences
from stat_agent_mcp.domain.procedures.arguments import OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.inference import SCIPY_SIDE
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import RanksOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import RankedGroup, Ranks
from stat_agent_mcp.domain.values import Label, label_of, quoted

_SAME_SHAPE = "To be read as a shift in location, the groups have similar spreads."
_TENDENCIES = {"two_sided": "higher or lower", "less": "lower", "greater": "higher"}
_FEWEST_FOR_CHI_SQUARE = 5
_OTHER_TESTS = "Compare with welch_t_test, or for two values use fisher_exact_test."


class MannWhitneyUTest(designs.TwoGroups):
    test_id = "mann_whitney_u_test"
    guide = Guide(
        name="Mann-Whitney U test",
        question="Does one of two groups tend to be higher? Suits skewed or ordinal data.",
        when_not="questions about totals or means, or paired rows",
        assumptions=(INDEPENDENT_ROWS, _SAME_SHAPE),
        method="U of the first group: exact when both have under 50 rows and none tie, else normal "
        "with continuity correction. The estimate is the chance that a row of the first group "
        "beats one of the second, ties counting half, with DeLong's interval on the logit scale.",
        example=designs.TWO_GROUPS_EXAMPLE,
    )

    def need(self) -> RanksOf:
        return RanksOf(numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups)

    def conclude(self, read: Summarised[Ranks]) -> Finding:
        ranks = read.summary
        first, second = _ranked_groups(ranks, self.group_values, self.outcome_column)
        superiority = first.wins / (first.n * second.n)
        variance = _variance_of_superiority(first, second)
        outcome, (a, b) = quoted(self.outcome_column), map(quoted, self.group_values)
        tendency = _TENDENCIES[self.alternative]
        return Finding(
            null_hypothesis=f"The values of {outcome} tend to be no {tendency} in {a} than in {b}.",
            alternative_hypothesis=f"The values of {outcome} tend to be {tendency} in {a} than "
            f"in {b}.",
            statistic=first.wins,
            p_value=self._exact_tail(first, ranks.n)
            if _is_exact(ranks)
            else self._normal_tail(first, ranks),
            estimate_name=f"chance that a row of {a} is higher than one of {b}",
            estimate=superiority,
            confidence_interval=inference.probability_interval(
                superiority,
                variance,
                min(first.n, second.n) - 1,
                self.alpha,
                self.alternative,
                "delong_logit",
            ),
            effect_size_name="rank_biserial",
            effect_size=2 * superiority - 1,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            group_summaries=designs.rank_summaries(self.group_values, [first, second]),
        )

    def summary(self, finding: Finding) -> str:
        outcome, (a, b) = quoted(self.outcome_column), map(quoted, self.group_values)
        share = wording.percent(finding.estimate or 0)
        return sentences.Answer(
            claim=lambda way: f"{outcome} tends to be {way} in {a} than in {b}",
            topic=f"tendency of {outcome} to be higher in {a} or in {b}",
            values=f"of one value from each, that of {a} is the higher {share} of the time",
            null=0.5,
            written=wording.percent,
            is_difference=False,
        ).of(finding, self.alpha, self.alternative)

    def diagnose(self, read: Summarised[Ranks], glimpse: Glimpse) -> Iterator[Remark]:
        ranks = read.summary
        if not _is_exact(ranks):
            yield from _roughness(ranks, _OTHER_TESTS, inference.ROUGH_BELOW)
        first, second = groups = list(ranks.groups.values())
        assumed = ranks.variance / (first.n * second.n * ranks.n)
        is_large = min(group.n for group in groups) >= inference.ROUGH_BELOW
        if is_large and _variance_of_superiority(first, second) > MATERIAL_DESIGN_EFFECT * assumed:
            finding = self.conclude(read)
            interval = finding.confidence_interval
            misleads = (
                finding.p_value < self.alpha and interval and not wording.excludes(interval, 0.5)
            )
            yield Caveat(
                "The groups have unequal spreads, which makes this test's p-value too small. Go by "
                "the interval, which allows for that.",
                "the groups' spreads differ, which the p-value does not allow for"
                if misleads
                else None,
                "unequal_variances",
            )

    def _exact_tail(self, first: RankedGroup, n: int) -> float:
        own = inference.ranks_adding_up_to(round(first.rank_sum), first.n, n)
        others = np.setdiff1d(np.arange(1, n + 1), own)
        side = SCIPY_SIDE[self.alternative]
        return float(stats.mannwhitneyu(own, others, alternative=side, method="exact").pvalue)

    def _normal_tail(self, first: RankedGroup, ranks: Ranks) -> float:
        pairs = first.n * (ranks.n - first.n)
        variance = pairs * ranks.variance / ranks.n
        return inference.normal_tail(first.wins - pairs / 2, variance, self.alternative)


class KruskalWallisTest(designs.SeveralGroups):
    test_id = "kruskal_wallis_test"
    guide = Guide(
        name="Kruskal-Wallis test",
        question="Do some of several groups tend to be higher? Suits skewed or ordinal data.",
        when_not="questions about totals or means",
        assumptions=(INDEPENDENT_ROWS, _SAME_SHAPE),
        method="Corrected for ties. Epsilon squared, and Dunn's comparisons of mean ranks with "
        "Holm's adjustment.",
        example={"outcome_column": "spend", "grouping_column": "arm"},
    )

    instead = "welch_anova"

    outcome_column: OutcomeColumn

    def need(self) -> RanksOf:
        return RanksOf(numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups)

    def conclude(self, read: Summarised[Ranks]) -> Finding:
        ranks, names = read.summary, self.names_in(read.summary.groups)
        groups = _ranked_groups(ranks, names, self.outcome_column)
        statistic = (
            sum(g.n * (g.mean_rank - (ranks.n + 1) / 2) ** 2 for g in groups) / ranks.variance
        )
        pairs = post_hoc.contrasts(
            names,
            groups,
            lambda a, b: (
                a.mean_rank - b.mean_rank,
                math.sqrt(ranks.variance * (1 / a.n + 1 / b.n)),
            ),
        )
        adjusted = holm(2 * stats.norm.sf([pair.strength for pair in pairs]))
        positions, warnings = post_hoc.strongest(pairs)
        return Finding(
            **self.hypotheses(f"typical rank of {quoted(self.outcome_column)}"),
            statistic=statistic,
            degrees_of_freedom=[len(groups) - 1],
            p_value=stats.chi2.sf(statistic, len(groups) - 1),
            effect_size_name="epsilon_squared",
            effect_size=statistic / (ranks.n - 1),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=designs.rank_summaries(names, groups),
            comparisons=[
                Comparison(
                    first=designs.shown(pairs[i].first),
                    second=designs.shown(pairs[i].second),
                    estimate=pairs[i].estimate,
                    confidence_interval=None,
                    adjusted_p_value=adjusted[i],
                )
                for i in positions
            ],
            warnings=warnings,
        )

    def summary(self, finding: Finding) -> str:
        n = sum(group.sample_size for group in finding.group_summaries)
        places = [((group.mean_rank or 0) - 0.5) / n for group in finding.group_summaries]
        kind = "the share of all values that lie below a typical one"
        spread = sentences.extremes(finding, places, kind, as_rates=True)
        return sentences.of_several(
            finding, self.alpha, quoted(self.outcome_column), self.among, spread
        )

    def diagnose(self, read: Summarised[Ranks], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        exact = "For two small groups without ties, mann_whitney_u_test is exact."
        yield from _roughness(read.summary, exact, _FEWEST_FOR_CHI_SQUARE)


def _is_exact(ranks: Ranks) -> bool:
    return not ranks.ties and max(x.n for x in ranks.groups.values()) < inference.EXACT_BELOW


def _variance_of_superiority(first: RankedGroup, second: RankedGroup) -> float:
    """DeLong's, which holds whatever the groups' spreads."""
    return sum(a.variance_of_wins / (a.n * b.n**2) for a, b in ((first, second), (second, first)))


def _roughness(ranks: Ranks, better: str, fewest: int) -> list[Caveat]:
    smallest = min(group.n for group in ranks.groups.values())
    return inference.nearly_all_tied(ranks) or inference.rough_approximation(
        smallest, better, fewest
    )


def _ranked_groups(ranks: Ranks, names: Sequence[Label], column: str) -> list[RankedGroup]:
    designs.require_group_sizes(names, {key[0]: g.n for key, g in ranks.groups.items()}, fewest=1)
    if ranks.distinct == 1:
        raise designs.no_variation(f"Column {quoted(column)}")
    return [ranks.groups[label_of(name),] for name in names]

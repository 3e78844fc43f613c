"""The test of two groups' rates within strata."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs, proportions, ratios, sentences
from stat_agent_mcp.domain.procedures.arguments import SecondColumn, SuccessValue
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised, not_binary
from stat_agent_mcp.domain.summarising.summaries import Array, Counts
from stat_agent_mcp.domain.values import Label, label_order, quoted

_LEAST_ROOM = 5
_UNEQUAL_CHANCE = 0.01
_UNMATCHED_SHARE = 0.2


@dataclass(frozen=True)
class _Strata:
    """Each stratum's 2 by 2 table: the first group's successes a and failures b, then c and d."""

    labels: list[Label]
    cells: Array

    def where(self, kept: Any) -> "_Strata":
        return _Strata([self.labels[i] for i in np.flatnonzero(kept)], self.cells[:, kept])

    @property
    def margins(self) -> tuple[Array, Array, Array, Array]:
        """The sizes of the two groups, then the successes and the failures."""
        a, b, c, d = self.cells
        return a + b, c + d, a + c, b + d

    @property
    def informative(self) -> "_Strata":
        """With an empty margin, a stratum's table is fixed and adds 0 to every sum."""
        return self.where(np.all(self.margins, axis=0))

    @property
    def products(self) -> tuple[Array, Array]:
        """Their sums are the numerator and denominator of the common odds ratio."""
        (a, b, c, d), n = self.cells, self.cells.sum(axis=0)
        return a * d / n, b * c / n

    @property
    def z(self) -> float:
        (r, s), n = self.products, self.cells.sum(axis=0)
        variance = (np.prod(self.margins, axis=0) / (n**2 * (n - 1))).sum()
        return float((r - s).sum() / math.sqrt(variance))

    @property
    def odds_ratio(self) -> float:
        r, s = (float(x.sum()) for x in self.products)
        return r / s if s else math.inf

    @property
    def log_error(self) -> float:
        """Robins, Breslow and Greenland's, which holds for many small strata as for a few large."""
        (a, _, _, d), (r, s) = self.cells, self.products
        agreeing = (a + d) / self.cells.sum(axis=0)
        weights = agreeing / r.sum() + (1 - agreeing) / s.sum()
        return math.sqrt(weights @ (r / r.sum() + s / s.sum()) / 2)

    @property
    def room(self) -> float:
        """Mantel and Fleiss's criterion: how far the expected total of a is from its limits."""
        first, second, successes, failures = self.margins
        expected = [
            x * y / (first + second) for x in (first, second) for y in (successes, failures)
        ]
        a, b, c, d = expected
        return float(min(np.minimum(a, d).sum(), np.minimum(b, c).sum()))

    def fitted(self, odds_ratio: float) -> Array:
        """The tables that have these margins and this odds ratio."""
        first, second, successes, _ = self.margins
        linear = odds_ratio * (first + successes) + second - successes
        constant = odds_ratio * first * successes
        # The form of the quadratic's root that still holds at a ratio of 1.
        root = np.sqrt(np.maximum(linear**2 - 4 * (odds_ratio - 1) * constant, 0))
        a = 2 * constant / (linear + root)
        return np.array([a, first - a, successes - a, second - successes + a])


class MantelHaenszelTest(designs.TwoGroups):
    test_id = "mantel_haenszel_test"
    second_is = "strata"
    instead = "two_proportion_z_test within each stratum"
    guide = Guide(
        name="Cochran-Mantel-Haenszel test",
        question="Do two groups' rates differ within strata (second_column)?",
        when_not="effects that vary by stratum",
        assumptions=(INDEPENDENT_ROWS, "The odds ratio is about the same in every stratum."),
        method="No continuity correction. The estimate is the common odds ratio, with the "
        "Robins-Breslow-Greenland interval; the group summaries pool the strata. It warns when "
        f"Breslow and Day's test finds unequal odds ratios (p < {_UNEQUAL_CHANCE}), and raises "
        "`small_counts` by Mantel and Fleiss's criterion.",
        example={**proportions.EXAMPLE, "second_column": "age"},
    )

    second_column: SecondColumn
    success_value: SuccessValue = None

    def need(self) -> CountsOf:
        return CountsOf(
            by=self.grouping_column,
            groups=self.groups,
            categories=(self.outcome_column, self.second_column),
        )

    def conclude(self, read: Summarised[Counts]) -> Finding:
        every = self._strata(read.summary)
        a, b, c, d = map(round, every.cells.sum(axis=1))
        sizes = dict(zip(self.groups, (a + b, c + d), strict=True))
        designs.require_group_sizes(self.group_values, sizes, fewest=1)
        if not (strata := every.informative).labels:
            raise degenerate_data(
                f"No value of {quoted(self.second_column)} has both groups and both outcomes, so "
                "there is nothing to compare within it. Choose a column of broader strata."
            )
        z, odds_ratio, ends, log_ratio = strata.z, strata.odds_ratio, None, None
        if 0 < odds_ratio < math.inf:
            log_ratio, method = math.log(odds_ratio), "robins_breslow_greenland"
            ends = ratios.log_interval(
                log_ratio, strata.log_error, self.alpha, self.alternative, method
            )
        tails = {"less": stats.norm.cdf(z), "greater": stats.norm.sf(z)}
        pooled = map(proportions.Trials, self.group_values, (a, c), sizes.values())
        return Finding(
            **self.hypotheses(f"rate of {self._success}, within {quoted(self.second_column)},"),
            statistic=z**2,
            degrees_of_freedom=[1],
            p_value=tails.get(self.alternative, 2 * min(tails.values())),
            estimate_name=f"common odds ratio of {' to '.join(map(quoted, self.group_values))}",
            estimate=odds_ratio,
            confidence_interval=ends,
            effect_size_name="log_odds_ratio",
            effect_size=log_ratio,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            success_value=designs.shown(self.success_value),
            group_summaries=[group.summary() for group in pooled],
        )

    def summary(self, finding: Finding) -> str:
        first, second = map(quoted, self.group_values)
        within = f"among rows with the same {quoted(self.second_column)}"
        odds = "the odds ratio is infinite"
        if finding.estimate is not None:
            times = ratios.written(finding.estimate)
            odds = f"the odds in {first} are {times} times those in {second}"
        answer = sentences.Answer(
            claim=lambda way: f"the rate of {self._success} is {way} in {first} {within}",
            topic=f"difference in the rate of {self._success} {within}",
            values=odds,
            null=1,
            written=ratios.written,
            is_difference=False,
            measure="an odds ratio",
        ).of(finding, self.alpha, self.alternative)
        own, other = wording.percents(*(x.proportion or 0 for x in finding.group_summaries))
        pooled = f"Pooled, the rates are {own} in {first} and {other} in {second}"
        if self._is_reversed(finding):
            pooled += (
                ", which points the other way (Simpson's paradox): the groups differ in their mix "
                f"of {quoted(self.second_column)}"
            )
        return f"{answer} {pooled}."

    def diagnose(self, read: Summarised[Counts], glimpse: Glimpse) -> Iterator[Remark]:
        every = self._strata(read.summary)
        if every.informative.room < _LEAST_ROOM:
            yield Caveat(
                "The strata hold too few of one outcome, so the p-value is a rough approximation. "
                "If they can be pooled, use fisher_exact_test.",
                code="small_counts",
            )
        first, second, _, _ = every.margins
        unmatched = (first + second)[first * second == 0].sum() / every.cells.sum()
        if unmatched >= _UNMATCHED_SHARE:
            yield (
                f"{unmatched:.0%} of the rows have a value of {quoted(self.second_column)} that "
                "only one group has, so the comparison says nothing about them."
            )
        yield from self._unequal_odds_ratios(every.informative)

    @property
    def _success(self) -> str:
        return f"{quoted(self.outcome_column)} = {quoted(self.success_value)}"

    def _strata(self, counts: Counts) -> _Strata:
        outcomes = {outcome for _, outcome, _ in counts}
        success = proportions.success_among(outcomes, self.success_value, self.outcome_column)
        if len(outcomes) < 2:
            raise not_binary([self.outcome_column], f"only {quoted(success)}")
        [failure] = outcomes - {success}
        labels = sorted({stratum for _, _, stratum in counts}, key=label_order)
        cells = [
            [counts.get((group, outcome, stratum), 0) for stratum in labels]
            for group in self.groups
            for outcome in (success, failure)
        ]
        return _Strata(labels, np.array(cells, dtype=float))

    def _is_reversed(self, finding: Finding) -> bool:
        """Two differences that are both noise often have opposite signs, which is no paradox."""
        pooled = _pooled(finding.group_summaries).z
        within = 1 if finding.estimate is None else finding.estimate - 1
        chance = min(finding.p_value, 2 * stats.norm.sf(abs(pooled)))
        return bool(pooled * within < 0 and chance < self.alpha)

    def _unequal_odds_ratios(self, strata: _Strata) -> Iterator[str]:
        """Breslow and Day's test with Tarone's correction, on the strata large enough for it."""
        if not 0 < (common := strata.odds_ratio) < math.inf:
            return
        strata = strata.where(strata.fitted(common).min(axis=0) >= 1)
        if len(strata.labels) < 2:
            return
        fitted, n = strata.fitted(common), strata.cells.sum(axis=0)
        # Without n / (n - 1), thousands of small strata would add up to a false alarm.
        variance = n / (n - 1) / (1 / fitted).sum(axis=0)
        excess = strata.cells[0] - fitted[0]
        residuals = (excess - variance * excess.sum() / variance.sum()) / np.sqrt(variance)
        if (chance := stats.chi2.sf(residuals @ residuals, len(n) - 1)) < _UNEQUAL_CHANCE:
            high, low = (self._rates(strata, int(x)) for x in np.argsort(residuals)[[-1, 0]])
            yield (
                f"The odds ratio differs between values of {quoted(self.second_column)} "
                f"(Breslow-Day {wording.p_in_words(chance, _UNEQUAL_CHANCE)}), so the common one "
                f"is only an average: {quoted(self.group_values[0])} has {high}, but {low}. Test "
                "them one at a time with where."
            )

    @staticmethod
    def _rates(strata: _Strata, at: int) -> str:
        a, b, c, d = strata.cells[:, at]
        own, other = wording.percents(a / (a + b), c / (c + d))
        return f"{own} against {other} in {quoted(strata.labels[at])}"


def _pooled(groups: list[GroupSummary]) -> _Strata:
    cells = [[n] for x in groups for n in (x.successes, x.sample_size - (x.successes or 0))]
    return _Strata(["all"], np.array(cells, dtype=float))

"""Exact tests of yes/no outcomes, valid however small the counts."""

import math
from collections.abc import Callable, Sequence

from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.findings import Finding, Interval
from stat_agent_mcp.domain.libraries import np, optimize, proportion, special, stats
from stat_agent_mcp.domain.procedures import arguments, base, designs, proportions
from stat_agent_mcp.domain.procedures.inference import SCIPY_SIDE, compared, interval
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Counts
from stat_agent_mcp.domain.values import quoted

_WIDEST_LOG_ODDS = 700.0


class BinomialTest(base.Procedure):
    test_id = "binomial_test"
    guide = base.Guide(
        name="Exact binomial test",
        question="Does the rate of a yes/no outcome differ from a given proportion?",
        when_not="comparing groups",
        assumptions=(base.INDEPENDENT_ROWS,),
        method="The statistic counts successes. Clopper-Pearson interval, and Cohen's h.",
        example={"outcome_column": "converted", "success_value": 1, "null_value": 0.3},
    )

    outcome_column: arguments.OutcomeColumn
    success_value: arguments.SuccessValue = None
    null_value: arguments.NullProportion
    alternative: arguments.Alternative = "two_sided"

    def need(self) -> CountsOf:
        return CountsOf(categories=(self.outcome_column,), binary=True)

    def conclude(self, read: Summarised[Counts]) -> Finding:
        counts = {label: count for (label,), count in read.summary.items()}
        success = proportions.success_among(counts, self.success_value, self.outcome_column)
        trials = proportions.Trials(self.outcome_column, counts[success], sum(counts.values()))
        test = stats.binomtest(
            trials.successes, trials.n, self.null_value, SCIPY_SIDE[self.alternative]
        )
        lower, upper = test.proportion_ci(1 - self.alpha)
        subject = (
            f"The proportion with {quoted(self.outcome_column)} = {quoted(self.success_value)}"
        )
        return Finding(
            **compared(subject, f"{self.null_value:.15g}", self.alternative),
            statistic=trials.successes,
            p_value=test.pvalue,
            estimate_name="proportion",
            estimate=trials.proportion,
            confidence_interval=Interval(
                lower=lower, upper=upper, level=1 - self.alpha, method="clopper_pearson"
            ),
            effect_size_name="cohens_h",
            effect_size=proportion.proportion_effectsize(trials.proportion, self.null_value),
            effect_size_direction="positive when the proportion is above null_value",
            success_value=designs.shown(self.success_value),
            group_summaries=[trials.summary()],
        )


class FisherExactTest(proportions.TwoProportions):
    test_id = "fisher_exact_test"
    guide = base.Guide(
        name="Fisher's exact test",
        question="Do two groups differ in a yes/no outcome that is rare or has small counts?",
        when_not="paired rows or more than two values",
        assumptions=(base.INDEPENDENT_ROWS,),
        method="The statistic is the sample odds ratio. The estimate is the conditional one with "
        "its exact interval.",
        example=proportions.EXAMPLE,
    )

    def conclude(self, read: Summarised[Counts]) -> Finding:
        first, second = groups = self.trials(read.summary)
        table = [[group.successes, group.failures] for group in groups]
        test = stats.fisher_exact(table, alternative=SCIPY_SIDE[self.alternative])
        odds = ConditionalOdds(table, self.alpha)
        return Finding(
            **self.hypotheses(self.rate),
            statistic=test.statistic,
            p_value=test.pvalue,
            estimate_name=f"odds ratio of {' to '.join(map(quoted, self.group_values))}",
            estimate=odds.estimate,
            confidence_interval=interval(
                odds.ends, self.alpha, self.alternative, "conditional_exact", (0, math.inf)
            ),
            effect_size_name="risk_difference",
            effect_size=first.proportion - second.proportion,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            success_value=designs.shown(self.success_value),
            group_summaries=[group.summary() for group in groups],
        )


class McNemarTest(designs.TwoColumns):
    test_id = "mcnemar_test"
    guide = base.Guide(
        name="McNemar's exact test",
        question="Do two yes/no answers in the same row (before, after) differ in rate?",
        when_not="independent groups",
        assumptions=(base.INDEPENDENT_PAIRS,),
        method="A binomial test of the pairs that disagree; the statistic counts those where only "
        "the outcome is a success. Bonett and Price's interval for the difference.",
        example={"outcome_column": "converted", "second_column": "clicked", "success_value": 1},
    )

    success_value: arguments.SuccessValue = None

    def need(self) -> CountsOf:
        return CountsOf(categories=self.columns, binary=True)

    def conclude(self, read: Summarised[Counts]) -> Finding:
        counts = read.summary
        success = proportions.success_among(
            [x for key in counts for x in key], self.success_value, *self.columns
        )
        n, both = sum(counts.values()), counts.get((success, success), 0)
        first, second = (
            proportions.Trials(
                column, sum(count for key, count in counts.items() if key[i] == success), n
            )
            for i, column in enumerate(self.columns)
        )
        gains, losses = first.successes - both, second.successes - both
        if not gains + losses:
            raise degenerate_data(
                "The two columns agree in every row, and this test looks only at rows where they "
                "differ. Check that they are the columns you meant."
            )

        def bonett_price(tail: float) -> tuple[float, float]:
            up, down = (gains + 1) / (n + 2), (losses + 1) / (n + 2)
            margin = stats.norm.isf(tail) * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
            return max(-1, up - down - margin), min(1, up - down + margin)

        subject = (
            f"The proportion with {quoted(self.success_value)} in {quoted(self.outcome_column)}"
        )
        return Finding(
            **compared(subject, f"that in {quoted(self.second_column)}", self.alternative),
            statistic=gains,
            p_value=stats.binomtest(
                gains, gains + losses, 0.5, SCIPY_SIDE[self.alternative]
            ).pvalue,
            estimate_name=f"proportion in {self.contrast}",
            estimate=(gains - losses) / n,
            confidence_interval=interval(
                bonett_price, self.alpha, self.alternative, "bonett_price", (-1, 1)
            ),
            effect_size_name="risk_difference",
            effect_size=(gains - losses) / n,
            effect_size_direction=designs.OUTCOME_IS_HIGHER,
            success_value=designs.shown(self.success_value),
            group_summaries=[first.summary(), second.summary()],
        )


class ConditionalOdds:
    """The conditional odds ratio of a 2x2 table, with its exact interval.

    SciPy sums over every table with the same margins, which takes minutes once those are large.
    Only tables near the observed one carry any weight, so this sums over those.
    """

    def __init__(self, table: Sequence[Sequence[int]], alpha: float) -> None:
        (a, b), (c, d) = table
        deviation = sum(1 / (count + 1) for count in (a, b, c, d)) ** -0.5
        z = abs(stats.norm.isf(alpha / 2))
        reach = math.ceil((z + 10) * (deviation + z))
        # A table is known by its shift: how far its first cell lies above the observed one.
        self._shifts = np.arange(-min(a, d, reach), min(b, c, reach) + 1, dtype=float)
        s = self._shifts[:-1]
        steps = np.log((b - s) * (c - s) / ((a + s + 1) * (d + s + 1)))
        self._log_weights = np.append(0, np.cumsum(steps))
        self._is_lowest, self._is_highest = not min(a, d), not min(b, c)

    @property
    def estimate(self) -> float:
        if self._is_lowest or self._is_highest:
            return 0.0 if self._is_lowest else math.inf
        return self._odds_where(lambda chances: chances @ self._shifts)

    def ends(self, tail: float) -> tuple[float, float]:
        """The odds ratios that leave this chance of a table as high, and of one as low."""

        def end(as_extreme: Array) -> float:
            return self._odds_where(lambda chances: chances @ as_extreme - tail)

        lower = 0.0 if self._is_lowest else end((self._shifts >= 0).astype(float))
        return lower, math.inf if self._is_highest else end((self._shifts <= 0).astype(float))

    def _odds_where(self, gap: Callable[[Array], Array]) -> float:
        def gap_at(log_odds: float) -> float:
            return float(gap(special.softmax(self._log_weights + log_odds * self._shifts)))

        return math.exp(optimize.brentq(gap_at, -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS, maxiter=500))

"""Exact tests of yes/no outcomes, valid however small the counts."""

import math
from dataclasses import replace

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.errors import degenerate_data, invalid_request
from stat_agent_mcp.domain.findings import Finding, Interval
from stat_agent_mcp.domain.libraries import proportion, special, stats
from stat_agent_mcp.domain.procedures import arguments, base, designs, proportions, sentences
from stat_agent_mcp.domain.procedures.inference import SCIPY_SIDE, Hypotheses, compared, interval
from stat_agent_mcp.domain.procedures.linearised import Estimate, Linearised, transformed
from stat_agent_mcp.domain.procedures.odds_ratio import ConditionalOdds
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import Label, folded, label_of, quoted

_MOST_FOR_FISHER = 10**10
_OPPOSITES = ({0, 1}, {"yes", "no"}, {"y", "n"}, {"t", "f"})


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
        trials = self._trials(read.summary)
        test = stats.binomtest(
            trials.successes, trials.n, self.null_value, SCIPY_SIDE[self.alternative]
        )
        lower, upper = test.proportion_ci(1 - self.alpha)
        return Finding(
            **self._hypotheses(),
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

    def totals_need(self) -> TotalsOf:
        return proportions.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        """A t test on the logit scale, whose interval is that of R's `svyciprop`."""
        proportions.require_both_outcomes(trials := self._trials(design.totals.cases))
        rate = design.share(lambda key: key[0] == label_of(self.success_value))
        odds = Estimate(special.logit(rate.value), rate.gradient / (rate.value * (1 - rate.value)))
        test = design.t_test(odds, special.logit(self.null_value), self.alpha, self.alternative, 1)
        ends = transformed(test["confidence_interval"], special.expit, "linearised_logit")
        return Finding(
            **self._hypotheses(),
            **test | {"estimate": rate.value, "confidence_interval": ends},
            estimate_name="proportion",
            success_value=designs.shown(self.success_value),
            group_summaries=[trials.summary(rate.value)],
        )

    def summary(self, finding: Finding) -> str:
        rate = proportions.rate_of(self.outcome_column, self.success_value)
        null, [trials] = f"{100 * self.null_value:.12g}%", finding.group_summaries
        share, _ = wording.percents(finding.estimate or 0, self.null_value)
        cases = (
            "weighted" if self.weight_column else f"{trials.successes:,} of {trials.sample_size:,}"
        )
        return sentences.Answer(
            claim=lambda way: f"{rate} is {way} than {null}",
            topic=f"difference between {rate} and {null}",
            values=f"it is {share}, {cases}",
            null=self.null_value,
            written=wording.percent,
            is_difference=False,
        ).of(finding, self.alpha, self.alternative)

    def _trials(self, summary: Counts) -> proportions.Trials:
        counts = {label: count for (label,), count in summary.items()}
        success = label_of(self.success_value)
        # Only beside its own opposite is an absent value surely no slip of the pen.
        if len(counts) == 1 and {folded(success), *map(folded, counts)} in _OPPOSITES:
            counts[success] = 0
        success = proportions.success_among(counts, self.success_value, self.outcome_column)
        return proportions.Trials(self.outcome_column, counts[success], sum(counts.values()))

    def _hypotheses(self) -> Hypotheses:
        subject = (
            f"The proportion with {quoted(self.outcome_column)} = {quoted(self.success_value)}"
        )
        return compared(subject, f"{self.null_value:.15g}", self.alternative)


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
        if first.n + second.n > _MOST_FOR_FISHER:
            raise invalid_request(
                f"This test takes up to {_MOST_FOR_FISHER:,} cases. Use two_proportion_z_test."
            )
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

    def answer(self, finding: Finding) -> sentences.Answer:
        plain = super().answer(finding)
        return replace(
            plain, null=1, written=wording.plain, is_difference=False, measure="an odds ratio"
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
        success, (first, second) = self._trials(read.summary)
        n, both = first.n, read.summary.get((success, success), 0)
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

        return Finding(
            **self._hypotheses(),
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

    def totals_need(self) -> TotalsOf:
        return proportions.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        success, columns = self._trials(design.totals.cases)
        for column in columns:
            proportions.require_both_outcomes(column)
        first = design.share(lambda key: key[0] == success)
        second = design.share(lambda key: key[1] == success)
        return Finding(
            **self._hypotheses(),
            **design.t_test(first - second, 0, self.alpha, self.alternative),
            estimate_name=f"proportion in {self.contrast}",
            success_value=designs.shown(self.success_value),
            group_summaries=[columns[0].summary(first.value), columns[1].summary(second.value)],
        )

    def summary(self, finding: Finding) -> str:
        first, second = map(quoted, self.columns)
        rate = f"the rate of {quoted(self.success_value)}"
        return sentences.Answer(
            claim=lambda way: f"{rate} is {way} in {first}",
            topic=f"difference in {rate} between {first} and {second}",
            values=sentences.rates(finding),
            written=wording.points,
        ).of(finding, self.alpha, self.alternative)

    def _trials(self, counts: Counts) -> tuple[Label, list[proportions.Trials]]:
        found = [label for key in counts for label in key]
        success = proportions.success_among(found, self.success_value, *self.columns)
        successes = (sum(n for key, n in counts.items() if key[i] == success) for i in (0, 1))
        pairs = zip(self.columns, successes, strict=True)
        return success, [proportions.Trials(name, x, sum(counts.values())) for name, x in pairs]

    def _hypotheses(self) -> Hypotheses:
        subject = (
            f"The proportion with {quoted(self.success_value)} in {quoted(self.outcome_column)}"
        )
        return compared(subject, f"that in {quoted(self.second_column)}", self.alternative)

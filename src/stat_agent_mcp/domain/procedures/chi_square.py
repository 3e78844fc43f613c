"""Tests of counts against what a hypothesis expects."""

import math
from typing import Self

from pydantic import model_validator

from stat_agent_mcp.domain.findings import Finding, GroupSummary, ValueCount
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import ExpectedProportions, OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.summarising import needs
from stat_agent_mcp.domain.summarising.summaries import Array, Counts
from stat_agent_mcp.domain.values import label_of, label_order, quoted, to_json

_FEWEST_EXPECTED = 5
_LARGE_EXPECTED_COUNTS = f"Expected counts are {_FEWEST_EXPECTED} or more."


class ChiSquareTest(designs.SeveralGroups):
    test_id = "chi_square_test"
    guide = Guide(
        name="Chi-square test of independence",
        question="Is a categorical outcome distributed differently across groups?",
        when_not="small expected counts or paired rows",
        assumptions=(INDEPENDENT_ROWS, _LARGE_EXPECTED_COUNTS),
        method="No Yates correction. Cramér's V.",
        example={"outcome_column": "converted", "grouping_column": "arm"},
    )

    outcome_column: OutcomeColumn

    def need(self) -> needs.CountsOf:
        return needs.CountsOf(
            by=self.grouping_column, groups=self.groups, categories=(self.outcome_column,)
        )

    def conclude(self, read: needs.Summarised[Counts]) -> Finding:
        counts, names = read.summary, self.names_in(read.summary)
        outcomes = sorted({outcome for _, outcome in counts}, key=label_order)
        if len(outcomes) > needs.MAX_GROUPS:
            raise needs.too_many_groups(
                self.outcome_column, len(outcomes), "For amounts, use welch_anova."
            )
        if len(outcomes) < 2:
            raise designs.no_variation(f"Column {quoted(self.outcome_column)}")
        rows = {label_of(x): [counts.get((label_of(x), y), 0) for y in outcomes] for x in names}
        designs.require_group_sizes(names, {group: sum(row) for group, row in rows.items()}, 1)
        table = np.array(list(rows.values()), dtype=float)
        test = stats.chi2_contingency(table, correction=False)
        better = "Use fisher_exact_test" + (
            "." if table.size == 4 else " on two groups and two values, or merge rare ones."
        )
        return Finding(
            **self.hypotheses(f"distribution of {quoted(self.outcome_column)}"),
            statistic=test.statistic,
            degrees_of_freedom=[test.dof],
            p_value=test.pvalue,
            effect_size_name="cramers_v",
            effect_size=math.sqrt(test.statistic / table.sum() / (min(table.shape) - 1)),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=sum(row),
                    counts=[
                        ValueCount(value=to_json(y), count=n)
                        for y, n in zip(outcomes, row, strict=True)
                    ],
                )
                for name, row in zip(names, rows.values(), strict=True)
            ],
            warnings=_small_counts(test.expected_freq, better),
        )


class GoodnessOfFitTest(designs.SeveralGroups):
    test_id = "goodness_of_fit_test"
    guide = Guide(
        name="Chi-square goodness-of-fit test",
        question="Do the groups' sizes match expected proportions, such as a planned split?",
        when_not="small expected counts",
        assumptions=(INDEPENDENT_ROWS, _LARGE_EXPECTED_COUNTS),
        method="Equal proportions unless others are given. Cohen's w.",
        example={
            "grouping_column": "arm",
            "group_values": ["A", "B"],
            "expected_proportions": [0.5, 0.5],
        },
    )

    expected_proportions: ExpectedProportions | None = None

    @model_validator(mode="after")
    def _one_proportion_per_group(self) -> Self:
        if self.expected_proportions and len(self.expected_proportions) != len(
            self.group_values or ()
        ):
            raise ValueError(
                "expected_proportions needs group_values, in the same number and order"
            )
        return self

    def need(self) -> needs.CountsOf:
        return needs.CountsOf(by=self.grouping_column, groups=self.groups)

    def conclude(self, read: needs.Summarised[Counts]) -> Finding:
        names = self.names_in(read.summary)
        observed = [read.summary[label_of(name),] for name in names]
        shares, n = np.array(self.expected_proportions or [1.0] * len(names)), sum(observed)
        expected = n * shares / shares.sum()
        test = stats.chisquare(observed, expected)
        subject = f"The proportions of the groups of {quoted(self.grouping_column)}"
        reference = "the expected ones" if self.expected_proportions else "an equal split"
        return Finding(
            null_hypothesis=f"{subject} match {reference}.",
            alternative_hypothesis=f"{subject} differ from {reference}.",
            statistic=test.statistic,
            degrees_of_freedom=[len(names) - 1],
            p_value=test.pvalue,
            effect_size_name="cohens_w",
            effect_size=math.sqrt(test.statistic / n),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=count,
                    proportion=count / n,
                    expected=due,
                )
                for name, count, due in zip(names, observed, expected, strict=True)
            ],
            warnings=_small_counts(
                expected, "Use binomial_test on two groups, or merge rare ones."
            ),
        )


def _small_counts(expected: Array, better: str) -> list[str]:
    small = int((expected < _FEWEST_EXPECTED).sum())
    warning = (
        f"{small} of {expected.size} expected counts are below {_FEWEST_EXPECTED} (the smallest is "
        f"{expected.min():.2g}), so the p-value is a rough approximation. {better}"
    )
    return [warning] if small else []

"""Tests of counts against what a hypothesis expects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import model_validator

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.findings import Finding, GroupSummary, ValueCount
from stat_agent_mcp.domain.libraries import contingency, np, stats
from stat_agent_mcp.domain.procedures import designs, sentences
from stat_agent_mcp.domain.procedures.arguments import ExpectedProportions, OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.procedures.proportions import totals_like
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising import needs
from stat_agent_mcp.domain.summarising.summaries import Array, Counts
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import Label, label_of, label_order, quoted, to_json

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
        names, outcomes, table = self._table(read.summary)
        test = stats.chi2_contingency(table, correction=False)
        return Finding(
            **self.hypotheses(f"distribution of {quoted(self.outcome_column)}"),
            statistic=test.statistic,
            degrees_of_freedom=[test.dof],
            p_value=test.pvalue,
            effect_size_name="cramers_v",
            effect_size=math.sqrt(test.statistic / table.sum() / (min(table.shape) - 1)),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=_rows(names, outcomes, table),
        )

    def totals_need(self) -> TotalsOf:
        return totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        names, outcomes, table = self._table(design.totals.cases)
        design.require_groups(names)
        cells = [design.share((label_of(x), y).__eq__) for x in names for y in outcomes]
        shares = np.reshape([cell.value for cell in cells], table.shape)
        pearson = stats.chi2_contingency(shares, correction=False).statistic
        interactions = np.kron(*map(_contrasts, table.shape)).astype(float)
        return Finding(
            **self.hypotheses(f"distribution of {quoted(self.outcome_column)}"),
            **design.rao_scott(pearson, cells, interactions, shares.ravel()),
            effect_size_name="cramers_v",
            effect_size=math.sqrt(pearson / (min(table.shape) - 1)),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=_rows(names, outcomes, table, shares / shares.sum(axis=1)[:, None]),
        )

    def summary(self, finding: Finding) -> str:
        """It tells of the value whose share differs most clearly between the groups."""
        groups = finding.group_summaries
        sizes = np.array([group.sample_size for group in groups])
        shares = np.array([[_share(x, group) for x in group.counts or ()] for group in groups])
        overall = sizes @ shares / sizes.sum()
        at = int(np.argmax(sizes @ (shares - overall) ** 2 / overall))
        value = (groups[0].counts or [])[at].value
        spread = sentences.extremes(
            finding, shares[:, at].tolist(), f"the share of {quoted(value)}", True
        )
        return sentences.of_several(
            finding, self.alpha, quoted(self.outcome_column), self.among, spread
        )

    def diagnose(self, read: needs.Summarised[Counts], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        names, outcomes, table = self._table(read.summary)
        expected = contingency.expected_freq(table)
        if table.size > 4:
            advice = "Use fisher_exact_test on two groups and two values, or merge rare ones."
            yield from _small_counts(expected, advice)
            return
        exact = {
            "test_id": "fisher_exact_test",
            "group_values": [*map(designs.shown, names)],
            "success_value": designs.shown(outcomes[1]),
        }
        yield from _small_counts(expected, "Use fisher_exact_test.", exact)

    def _table(self, counts: Counts) -> tuple[Sequence[Label], list[Label], Array]:
        names = self.names_in(counts)
        outcomes = sorted({outcome for _, outcome in counts}, key=label_order)
        if len(outcomes) > needs.MAX_GROUPS:
            raise needs.too_many_groups(
                self.outcome_column, len(outcomes), "For amounts, use welch_anova."
            )
        if len(outcomes) < 2:
            raise designs.no_variation(f"Column {quoted(self.outcome_column)}")
        rows = {label_of(x): [counts.get((label_of(x), y), 0) for y in outcomes] for x in names}
        designs.require_group_sizes(names, {group: sum(row) for group, row in rows.items()}, 1)
        return names, outcomes, np.array(list(rows.values()), dtype=float)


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
        names, observed, planned = self._sizes(read.summary)
        test = stats.chisquare(observed, observed.sum() * planned)
        figures = {"statistic": test.statistic, "p_value": test.pvalue}
        shares = observed / observed.sum()
        return self._finding(read.summary, shares, degrees_of_freedom=[len(names) - 1], **figures)

    def totals_need(self) -> TotalsOf:
        return totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        names, _, planned = self._sizes(design.totals.cases)
        cells = [design.share((label_of(name),).__eq__) for name in names]
        shares = np.array([cell.value for cell in cells])
        pearson = float(((shares - planned) ** 2 / planned).sum())
        test = design.rao_scott(pearson, cells, _contrasts(len(names)), planned)
        return self._finding(design.totals.cases, shares, **test)

    def summary(self, finding: Finding) -> str:
        n = sum(group.sample_size for group in finding.group_summaries)
        shares = [(x.proportion or 0, (x.expected or 0) / n, x) for x in finding.group_summaries]
        seen, due, group = max(shares, key=lambda x: (x[0] - x[1]) ** 2 / x[1])
        values = "{} makes up {}, where {} was expected".format(
            quoted(group.group_value), *wording.percents(seen, due)
        )
        subject = f"the split of {quoted(self.grouping_column)}"
        return sentences.of_several(finding, self.alpha, subject, f"from {self._reference}", values)

    def diagnose(self, read: needs.Summarised[Counts], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        _, observed, planned = self._sizes(read.summary)
        advice = "Use binomial_test on two groups, or merge rare ones."
        yield from _small_counts(observed.sum() * planned, advice)

    @property
    def _reference(self) -> str:
        return "the expected proportions" if self.expected_proportions else "an equal split"

    def _sizes(self, counts: Counts) -> tuple[Sequence[Label], Array, Array]:
        """The groups, their cases, and the shares that they were expected to have."""
        names = self.names_in(counts)
        planned = np.array(self.expected_proportions or [1.0] * len(names))
        observed = np.array([counts.get((label_of(name),), 0) for name in names], dtype=float)
        return names, observed, planned / planned.sum()

    def _finding(self, counts: Counts, shares: Array, **figures: Any) -> Finding:
        names, observed, planned = self._sizes(counts)
        subject = f"The proportions of the groups of {quoted(self.grouping_column)}"
        return Finding(
            null_hypothesis=f"{subject} match {self._reference}.",
            alternative_hypothesis=f"{subject} differ from {self._reference}.",
            **figures,
            effect_size_name="cohens_w",
            effect_size=math.sqrt(((shares - planned) ** 2 / planned).sum()),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=int(count),
                    proportion=share,
                    expected=due * observed.sum(),
                )
                for name, count, share, due in zip(names, observed, shares, planned, strict=True)
            ],
        )


def _rows(
    names: Sequence[Label], outcomes: Sequence[Label], table: Array, shares: Array | None = None
) -> list[GroupSummary]:
    return [
        GroupSummary(
            group_value=designs.shown(name),
            sample_size=int(table[i].sum()),
            counts=[
                ValueCount(
                    value=to_json(y),
                    count=int(table[i, j]),
                    proportion=None if shares is None else shares[i, j],
                )
                for j, y in enumerate(outcomes)
            ],
        )
        for i, name in enumerate(names)
    ]


def _share(cell: ValueCount, group: GroupSummary) -> float:
    return cell.count / group.sample_size if cell.proportion is None else cell.proportion


def _contrasts(levels: int) -> Array:
    """Each level against the first, as a column."""
    return np.vstack([-np.ones(levels - 1), np.eye(levels - 1)])


def _small_counts(
    expected: Array, advice: str, changes: Mapping[str, object] | None = None
) -> Iterator[Caveat]:
    if small := int((expected < _FEWEST_EXPECTED).sum()):
        is_serious = expected.min() < 1 and small > expected.size / 5
        yield Caveat(
            f"{small} of {expected.size} expected counts are below {_FEWEST_EXPECTED} (the "
            f"smallest is {expected.min():.2g}), so the p-value is a rough approximation. {advice}",
            "the counts are too small for this test" if is_serious else None,
            "small_counts",
            changes,
        )

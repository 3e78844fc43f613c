"""Tests of how often a yes/no outcome occurs."""

from collections.abc import Collection
from dataclasses import dataclass

from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import proportion
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import SuccessValue
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.inference import STATSMODELS_SIDE, interval
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised, not_binary
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.values import Label, Scalar, label_of, label_order, listed, quoted

EXAMPLE = {**designs.TWO_GROUPS_EXAMPLE, "outcome_column": "converted", "success_value": 1}

_FEWEST_COUNT, _COMFORTABLE_COUNT = 5, 10


@dataclass(frozen=True)
class Trials:
    name: Scalar
    successes: int
    n: int

    @property
    def failures(self) -> int:
        return self.n - self.successes

    @property
    def proportion(self) -> float:
        return self.successes / self.n

    def summary(self) -> GroupSummary:
        return GroupSummary(
            group_value=designs.shown(self.name),
            sample_size=self.n,
            successes=self.successes,
            proportion=self.proportion,
        )


def success_among(found: Collection[Label], success_value: Scalar | None, *columns: str) -> Label:
    """The label that counts as a success, once the column is known to be binary and to hold it."""
    labels = sorted(set(found), key=label_order)
    if len(labels) > 2:
        raise not_binary(columns, f"{len(labels):,}: {listed(labels, most=8)}")
    if success_value is None or label_of(success_value) not in labels:
        fault = "is required" if success_value is None else f"{quoted(success_value)} never occurs"
        raise StatError(
            Code.INVALID_SUCCESS_VALUE,
            f"success_value {fault}. Say which value of {listed(columns)} counts as a success; the "
            f"rows included hold {listed(labels)}.",
        )
    return label_of(success_value)


class TwoProportions(designs.TwoGroups):
    success_value: SuccessValue = None

    def need(self) -> CountsOf:
        return CountsOf(
            by=self.grouping_column,
            groups=self.groups,
            categories=(self.outcome_column,),
            binary=True,
        )

    def trials(self, counts: Counts) -> list[Trials]:
        outcomes = {outcome for _, outcome in counts}
        success = success_among(outcomes, self.success_value, self.outcome_column)
        if len(outcomes) < 2:
            raise not_binary([self.outcome_column], f"only {quoted(success)}")
        sizes = {g: sum(counts.get((g, outcome), 0) for outcome in outcomes) for g in self.groups}
        designs.require_group_sizes(self.group_values, sizes, fewest=1)
        return [
            Trials(name, counts.get((group, success), 0), sizes[group])
            for name, group in zip(self.group_values, self.groups, strict=True)
        ]

    @property
    def rate(self) -> str:
        return f"proportion with {quoted(self.outcome_column)} = {quoted(self.success_value)}"


class TwoProportionZTest(TwoProportions):
    test_id = "two_proportion_z_test"
    guide = Guide(
        name="Two-proportion z-test",
        question="Do two independent groups have different rates of a yes/no outcome?",
        when_not="counts below 5 or paired rows",
        assumptions=(INDEPENDENT_ROWS, "Each group has at least 5 successes and 5 failures."),
        method="Pooled, with Newcombe's interval for the difference.",
        example=EXAMPLE,
    )

    def conclude(self, read: Summarised[Counts]) -> Finding:
        first, second = groups = self.trials(read.summary)
        sparsest = min(groups, key=lambda group: min(group.successes, group.failures))
        counts = (
            f"{quoted(sparsest.name)} has {sparsest.successes:,} successes and "
            f"{sparsest.failures:,} failures"
        )
        fewest = min(sparsest.successes, sparsest.failures)
        if fewest < _FEWEST_COUNT:
            raise insufficient_observations(
                f"Group {counts}, and the z-test needs {_FEWEST_COUNT} of each. Use "
                "fisher_exact_test with the same arguments."
            )
        statistic, p_value = proportion.proportions_ztest(
            [first.successes, second.successes],
            [first.n, second.n],
            alternative=STATSMODELS_SIDE[self.alternative],
        )

        def newcombe(tail: float) -> tuple[float, float]:
            lower, upper = proportion.confint_proportions_2indep(
                first.successes, first.n, second.successes, second.n, "newcomb", alpha=2 * tail
            )
            return lower, upper

        difference = first.proportion - second.proportion
        borderline = (
            f"The normal approximation is borderline: group {counts}. Confirm with "
            "fisher_exact_test."
        )
        return Finding(
            **self.hypotheses(self.rate),
            statistic=statistic,
            p_value=p_value,
            estimate_name=f"proportion in {self.contrast}",
            estimate=difference,
            confidence_interval=interval(
                newcombe, self.alpha, self.alternative, "newcombe", bounds=(-1, 1)
            ),
            effect_size_name="risk_difference",
            effect_size=difference,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            success_value=designs.shown(self.success_value),
            group_summaries=[group.summary() for group in groups],
            warnings=[borderline] if fewest < _COMFORTABLE_COUNT else [],
        )

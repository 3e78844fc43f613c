"""Tests of how often a yes/no outcome occurs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import proportion
from stat_agent_mcp.domain.procedures import designs, sentences
from stat_agent_mcp.domain.procedures.arguments import SuccessValue
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.inference import STATSMODELS_SIDE, interval
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised, not_binary
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.summarising.totals import TotalsOf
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

    def summary(self, weighted: float | None = None) -> GroupSummary:
        return GroupSummary(
            group_value=designs.shown(self.name),
            sample_size=self.n,
            successes=self.successes,
            proportion=self.proportion if weighted is None else weighted,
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


def rate_of(column: str, success_value: Scalar | None) -> str:
    """Such as "the rate of 'converted'", or "the rate of 'Admitted' in 'outcome'"."""
    is_plain = label_of(success_value) == 1 or str(success_value).lower() == "yes"
    return f"the rate of {'' if is_plain else f'{quoted(success_value)} in '}{quoted(column)}"


def totals_like(need: CountsOf) -> TotalsOf:
    return TotalsOf(by=need.by, groups=need.groups, categories=need.categories, binary=need.binary)


def require_both_outcomes(trials: Trials) -> None:
    """Errors by design come from the scatter between units, which a few cases do not show."""
    if min(trials.successes, trials.failures) < _FEWEST_COUNT:
        raise insufficient_observations(
            f"{quoted(trials.name)} has {trials.successes:,} successes and {trials.failures:,} "
            f"failures, and with units or weights the test needs {_FEWEST_COUNT} of each. Widen "
            "where, or test one unweighted row for each unit."
        )


class TwoProportions(designs.TwoGroups):
    instead = "two_proportion_z_test"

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

    def summary(self, finding: Finding) -> str:
        return self.answer(finding).of(finding, self.alpha, self.alternative)

    def answer(self, finding: Finding) -> sentences.Answer:
        rate = rate_of(self.outcome_column, self.success_value)
        return sentences.Answer(
            claim=lambda way: f"{rate} is {way} in {quoted(self.group_values[0])}",
            topic=f"difference in {rate}",
            values=sentences.rates(finding),
            written=wording.points,
        )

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
        fewest, counts = _sparsest(groups)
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
        )

    def totals_need(self) -> TotalsOf:
        return totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        groups, success = self.trials(design.totals.cases), label_of(self.success_value)
        design.require_groups(self.group_values)
        for group in groups:
            require_both_outcomes(group)
        first, second = rates = [
            design.share(lambda key: key[1] == success, x) for x in self.groups
        ]
        return Finding(
            **self.hypotheses(self.rate),
            **design.t_test(first - second, 0, self.alpha, self.alternative),
            estimate_name=f"proportion in {self.contrast}",
            effect_size_name="risk_difference",
            effect_size=(first - second).value,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            success_value=designs.shown(self.success_value),
            group_summaries=[x.summary(rate.value) for x, rate in zip(groups, rates, strict=True)],
        )

    def diagnose(self, read: Summarised[Counts], glimpse: Glimpse) -> Iterator[Remark]:
        fewest, counts = _sparsest(self.trials(read.summary))
        if fewest < _COMFORTABLE_COUNT:
            yield Caveat(
                f"The normal approximation is borderline: group {counts}. Confirm with "
                "fisher_exact_test.",
                code="small_counts",
                changes={"test_id": "fisher_exact_test"},
            )


def _sparsest(groups: list[Trials]) -> tuple[int, str]:
    group = min(groups, key=lambda x: min(x.successes, x.failures))
    counts = f"{group.successes:,} successes and {group.failures:,} failures"
    return min(group.successes, group.failures), f"{quoted(group.name)} has {counts}"

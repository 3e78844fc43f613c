"""What the tests of means share."""

from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain.checks import outliers
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.findings import GroupSummary
from stat_agent_mcp.domain.procedures.base import Procedure
from stat_agent_mcp.domain.procedures.designs import no_variation, require_group_sizes, shown
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import Label, label_of, quoted

NEAR_NORMAL = "Each group is roughly normal, or large enough for its mean to be."
EQUAL_VARIANCES = "The groups have equal variances."

_SMALL_SAMPLE = 30


def varying_groups(summary: GroupedMoments, names: Sequence[Label], column: str) -> list[Moments]:
    """Each group's moments, in order, provided that they can give a standard error."""
    require_group_sizes(names, {key[0]: moments.n for key, moments in summary.items()}, fewest=2)
    groups = [summary[label_of(name),] for name in names]
    if all(group.is_constant for group in groups):
        raise no_variation(f"Within the groups, {quoted(column)}")
    return groups


def mean_summaries(names: Sequence[Label], groups: Sequence[Moments]) -> list[GroupSummary]:
    return [
        GroupSummary(
            group_value=shown(name),
            sample_size=group.n,
            mean=group.mean,
            standard_deviation=group.standard_deviation,
        )
        for name, group in zip(names, groups, strict=True)
    ]


def small_sample(summary: GroupedMoments) -> Iterator[str]:
    if (fewest := min(group.n for group in summary.values())) < _SMALL_SAMPLE:
        yield (
            f"The sample is small ({fewest}, fewer than {_SMALL_SAMPLE}), so the result leans on "
            "the outcome being roughly normal."
        )


def outcome_warnings(
    test: Procedure, need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse, *, binary: str
) -> Iterator[Remark]:
    """`binary` is the test to turn to for a yes/no outcome."""
    outcome = quoted(need.numbers[0])
    if outliers.is_binary(need, summary, glimpse, [0]):
        yield f"Column {outcome} is binary: it holds only two values. Use {binary}."
    can_filter = test.unit_column is None
    yield from outliers.unreliable_means(need, summary, glimpse, [outcome], can_filter=can_filter)


def totals_like(need: MomentsOf) -> TotalsOf:
    return TotalsOf(numbers=need.numbers, by=need.by, groups=need.groups, terms=need.variables)

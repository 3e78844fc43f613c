"""The study designs that tests share: who is compared with whom."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.findings import GroupSummary
from stat_agent_mcp.domain.procedures import arguments
from stat_agent_mcp.domain.procedures.base import Procedure
from stat_agent_mcp.domain.procedures.inference import Hypotheses, compared
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Key, RankedGroup
from stat_agent_mcp.domain.values import (
    Label,
    Scalar,
    label_of,
    label_order,
    listed,
    quoted,
    to_json,
)
from stat_agent_mcp.domain.wire.models import MAX_TEXT_ARGUMENT

FIRST_IS_HIGHER = "positive when the first group is higher"
OUTCOME_IS_HIGHER = "positive when outcome_column is higher than second_column"
UNSIGNED = "unsigned: 0 is no difference"

TWO_GROUPS_EXAMPLE = {
    "outcome_column": "spend",
    "grouping_column": "arm",
    "group_values": ["B", "A"],
}
PAIRED_EXAMPLE = {"outcome_column": "after", "second_column": "before"}


class TwoGroups(Procedure):
    outcome_column: arguments.OutcomeColumn
    grouping_column: arguments.GroupingColumn
    group_values: arguments.TwoGroupValues
    alternative: arguments.Alternative = "two_sided"

    @property
    def groups(self) -> tuple[Label, ...]:
        return tuple(label_of(value) for value in self.group_values)

    @property
    def contrast(self) -> str:
        return " minus ".join(quoted(value) for value in self.group_values)

    def hypotheses(self, quantity: str) -> Hypotheses:
        first, second = (quoted(value) for value in self.group_values)
        return compared(f"The {quantity} in {first}", f"that in {second}", self.alternative)


class SeveralGroups(Procedure):
    grouping_column: arguments.GroupingColumn
    group_values: arguments.GroupValues | None = None
    alternative: arguments.NoDirection = "two_sided"

    @property
    def groups(self) -> tuple[Label, ...] | None:
        return tuple(label_of(value) for value in self.group_values) if self.group_values else None

    @property
    def among(self) -> str:
        return f"between the groups of {quoted(self.grouping_column)}"

    def names_in(self, keys: Collection[Key]) -> Sequence[Label]:
        """The groups as the caller named them, or else all that have usable rows, in order."""
        found: Sequence[Label] = sorted({key[0] for key in keys}, key=label_order)
        names = self.group_values or found
        if len(names) < 2:
            raise StatError(
                Code.INSUFFICIENT_OBSERVATIONS,
                f"The usable rows are all in group {listed(names)} of "
                f"{quoted(self.grouping_column)}. A comparison needs two or more; widen where.",
            )
        return names

    def hypotheses(self, quantity: str) -> Hypotheses:
        groups = quoted(self.grouping_column)
        return Hypotheses(
            null_hypothesis=f"The {quantity} is the same in every group of {groups}.",
            alternative_hypothesis=f"The {quantity} differs between groups of {groups}.",
        )

    def diagnose(self, read: Summarised[Any], glimpse: Glimpse) -> Iterator[Remark]:
        lost = set(read.census.spellings[self.grouping_column]) - {key[0] for key in read.summary}
        if lost and self.group_values is None:
            yield (
                "Left out, for having no usable row: group "
                f"{listed(sorted(lost, key=label_order))}."
            )


class TwoColumns(Procedure):
    outcome_column: arguments.OutcomeColumn
    second_column: arguments.SecondColumn
    alternative: arguments.Alternative = "two_sided"

    @property
    def columns(self) -> tuple[str, str]:
        return self.outcome_column, self.second_column

    @property
    def contrast(self) -> str:
        return " minus ".join(map(quoted, self.columns))


def shown(value: object) -> Scalar:
    """A group or success value in a reply, whole so that it can be sent back."""
    return to_json(value, MAX_TEXT_ARGUMENT)


def rank_summaries(names: Sequence[Label], groups: Sequence[RankedGroup]) -> list[GroupSummary]:
    return [
        GroupSummary(
            group_value=shown(name), sample_size=g.n, mean_rank=g.mean_rank if g.n else None
        )
        for name, g in zip(names, groups, strict=True)
    ]


def require_group_sizes(names: Sequence[Label], sizes: Mapping[Label, int], fewest: int) -> None:
    for name in names:
        if (rows := sizes.get(label_of(name), 0)) < fewest:
            raise StatError(
                Code.INSUFFICIENT_OBSERVATIONS,
                f"Group {quoted(name)} has {rows} usable row(s), and this test needs {fewest} or "
                "more in each group. Choose other groups with group_values, or widen where.",
            )


def require_rows(rows: int, fewest: int) -> None:
    if rows < fewest:
        raise StatError(
            Code.INSUFFICIENT_OBSERVATIONS,
            f"There are {rows} usable row(s), and this test needs {fewest} or more. Widen where.",
        )


def no_variation(subject: str, advice: str = "Choose another outcome.") -> StatError:
    return StatError(
        Code.DEGENERATE_DATA,
        f"{subject} does not vary, so there is no noise to judge a difference against. {advice}",
    )

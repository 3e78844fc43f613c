"""The need for any summary of amounts, over each unit's means in place of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.terms import Constant, Number, RoundedDifference, Term
from stat_agent_mcp.domain.values import Label, label_order

S = TypeVar("S")
CROSSED = -1
"""In place of a group's position, for a unit with rows in several groups."""
_LAST_DIGIT = 12


@dataclass(frozen=True, kw_only=True)
class UnitMeansOf(Need[S]):
    """Its census is of the rows. A unit in several groups is counted there, and not summarised."""

    need: Need[S]
    unit: str

    takes = ("count",)

    @classmethod
    def of(cls, need: Need[S], unit: str) -> Self:
        own = replace(need, count=None)
        return cls(
            numbers=need.numbers,
            by=need.by,
            groups=need.groups,
            count=need.count,
            need=own,
            unit=unit,
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return *super().columns, self.unit

    @staticmethod
    def rounded(column: str) -> Term:
        """A mean's last digits depend on the order of its rows, which must not break a tie."""
        return RoundedDifference(Number(column), Constant(0), _LAST_DIGIT)

    def group_labels(self, found: Sequence[tuple[Label, ...]]) -> list[Label]:
        """The rolled-up rows hold positions in this list, so that 1 and '1' stay one group."""
        return [*(self.groups or sorted({x for key in found for x in key}, key=label_order))]

    def over_positions(self, labels: Sequence[Label]) -> Need[S]:
        return replace(self.need, groups=tuple(range(len(labels)))) if self.by else self.need

    def answer(
        self, of_units: Summarised[S], labels: Sequence[Label], census: Census
    ) -> Summarised[S]:
        """From the answer to `over_positions`, and the census of the rows."""
        account, summary = of_units.census.account, of_units.summary
        if self.by:
            summary = self.need.rekeyed(summary, lambda key: (labels[int(key[0])],))
        crossed = account.unselected_group_rows_excluded
        counted = replace(census, units=account.rows_examined, crossed_units=crossed)
        return Summarised(summary, counted, of_units.extraction)

"""What every kind of chart is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Need, S
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wire.models import Model


class ChartRows(Protocol):
    def summary(self, need: Need[S]) -> S:
        """Of every selected row."""

    def sample(self, need: Need[S], rows: int) -> S:
        """Of about this many of the selected rows, drawn at random, unless they are few anyway."""

    @property
    def glimpse(self) -> Glimpse: ...


@dataclass(frozen=True)
class ChartData:
    source: ChartRows
    rows: Need[object]
    """Its numbers are the second column, if there is one, and then the outcome."""
    sizes: Mapping[Key, int]
    """The rows in each group, in the order to show them."""
    alpha: float
    period: Period | None

    @property
    def outcome(self) -> str:
        """As it is named to a reader."""
        column = self.rows.numbers[-1]
        success = self.rows.success_of(column)
        return column if success in {None, 1} else f"{column} = {shown(success)}"

    @property
    def second(self) -> str:
        return self.rows.numbers[0]

    @property
    def n(self) -> int:
        return sum(self.sizes.values())

    @property
    def level(self) -> str:
        return f"{100 * (1 - self.alpha):.10g}%"

    @property
    def same_rows(self) -> dict[str, Any]:
        """The arguments with which another need includes the same rows."""
        return vars(self.rows)

    def titled(self, title: str) -> str:
        return title if self.rows.by is None else f"{title}, by {self.rows.by}"

    def label(self, key: Key) -> str:
        return f"{name_of(key) if key else 'All rows'} (n = {self.sizes[key]:,})"

    def series(self, key: Key) -> dict[str, Any]:
        """The fields that every group's figures start with."""
        return {"group_value": name_of(key) if key else None, "sample_size": self.sizes[key]}


@dataclass(frozen=True)
class Drawing:
    chart: Chart
    figures: Model
    evidence: object
    """The summary that the figures follow from, for the receipt."""
    warnings: Sequence[Remark] = ()
    summary: str = ""


def name_of(key: Key) -> Scalar:
    return shown(key[0])

"""The kinds of chart that `plot` offers, and whether a caller's columns can make one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stat_agent_mcp.domain.charts.drawing import ChartData, Drawing
from stat_agent_mcp.domain.charts.means import means
from stat_agent_mcp.domain.charts.scatter import scatter
from stat_agent_mcp.domain.charts.spread import box, histogram
from stat_agent_mcp.domain.charts.trend import trend
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import CountsOf
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import label_order, listed, quoted

KindName = Literal["histogram", "box", "means", "scatter", "trend"]

_MOST_COLOURS, _MOST_ROWS = 8, 40


@dataclass(frozen=True)
class ChartKind:
    draw: Callable[[ChartData], Drawing]
    most_groups: int
    takes: tuple[str, ...] = ()
    """Its arguments, among those that not every kind has."""


KINDS: dict[KindName, ChartKind] = {
    "histogram": ChartKind(histogram, _MOST_COLOURS),
    "box": ChartKind(box, _MOST_ROWS),
    "means": ChartKind(means, _MOST_ROWS, ("alpha", "success_value")),
    "scatter": ChartKind(scatter, _MOST_COLOURS, ("second_column",)),
    "trend": ChartKind(trend, _MOST_COLOURS, ("second_column", "alpha", "period", "success_value")),
}


def readings(table: Table, need: CountsOf) -> list[CountsOf]:
    """The ways to read a trend's time. In SQLite, a declared type binds no cell."""
    as_dates = replace(need, times=need.numbers[:1])
    return [need] if table.column(need.numbers[0]).kind.is_numeric else [as_dates, need]


def ordered(need: CountsOf, counts: Counts, kind: KindName) -> Counts:
    """The groups in the order to draw them, provided that the chart has room."""
    if len(counts) > (most := KINDS[kind].most_groups):
        roomier = f", or draw box or means, which take {KINDS['box'].most_groups}"
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"Column {quoted(need.by)} has {len(counts):,} values, and a {kind} chart can show "
            f"{most}. Name some in "
            f"group_values{roomier if most < KINDS['box'].most_groups else ''}.",
        )
    if need.groups:
        return {key: counts[key] for group in need.groups for key in counts if key == (group,)}
    return dict(sorted(counts.items(), key=lambda item: [*map(label_order, item[0])]))


def empty_groups(need: CountsOf, census: Census, counts: Counts) -> Iterator[str]:
    wanted = need.groups or sorted(census.spellings.get(need.by or "", ()), key=label_order)
    if empty := [group for group in wanted if (group,) not in counts]:
        yield f"{listed(empty, most=5)} has no usable rows, and is not drawn."

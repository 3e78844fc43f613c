"""Every kind of chart that `plot` offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from stat_agent_mcp.domain.charts.box import box
from stat_agent_mcp.domain.charts.histogram import histogram
from stat_agent_mcp.domain.charts.means import means
from stat_agent_mcp.domain.charts.scatter import scatter
from stat_agent_mcp.domain.charts.subject import ChartData, Drawing
from stat_agent_mcp.domain.charts.trend import trend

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
    "means": ChartKind(means, _MOST_ROWS, ("alpha",)),
    "scatter": ChartKind(scatter, _MOST_COLOURS, ("second_column",)),
    "trend": ChartKind(trend, _MOST_COLOURS, ("second_column", "alpha", "period")),
}

"""Charts as plain data: the numbers to show and the words around them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain.summarising.distributions import Box, Point, Range


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: float
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Forest:
    """Estimates with their intervals. With `as_percent`, 0.05 is shown as 5%."""

    title: str
    axis_label: str
    rows: Sequence[ForestRow]
    reference: float | None = 0
    as_percent: bool = False
    log_scale: bool = False
    note: str = ""
    view: Range | None = None
    """By default, all of every row."""


@dataclass(frozen=True)
class Bars:
    label: str
    heights: Sequence[float]


@dataclass(frozen=True)
class Histogram:
    """One panel for each series, on the same bins and the same scale."""

    title: str
    axis_label: str
    height_label: str
    edges: Sequence[float]
    series: Sequence[Bars]
    as_percent: bool = False
    note: str = ""


@dataclass(frozen=True)
class BoxRow:
    label: str
    box: Box


@dataclass(frozen=True)
class BoxPlot:
    title: str
    axis_label: str
    rows: Sequence[BoxRow]
    view: Range
    note: str = ""


@dataclass(frozen=True)
class Cloud:
    label: str
    points: Sequence[Point]
    line: Sequence[Point]
    """The two ends of the fitted line, or nothing."""


@dataclass(frozen=True)
class Scatter:
    """A point outside the views is marked at the edge."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Cloud]
    x_view: Range
    y_view: Range
    note: str = ""


@dataclass(frozen=True)
class PeriodMean:
    time: dt.datetime | float
    mean: float
    interval: Range | None


@dataclass(frozen=True)
class Line:
    label: str
    steps: Sequence[PeriodMean]


@dataclass(frozen=True)
class Trend:
    """A mean outside the view is marked at the edge."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Line]
    view: Range
    as_percent: bool = False
    note: str = ""
    reference: float | None = None


Chart = Forest | Histogram | BoxPlot | Scatter | Trend

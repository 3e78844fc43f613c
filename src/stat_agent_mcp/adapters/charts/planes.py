"""The charts with a scale on both axes."""

import datetime as dt
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator

from stat_agent_mcp.adapters.charts import canvas
from stat_agent_mcp.adapters.charts.canvas import COLOURS, MARKERS
from stat_agent_mcp.domain.charts.specifications import Cloud, Histogram, Line, Scatter, Trend
from stat_agent_mcp.domain.summarising.distributions import Point, Range

_HEIGHT = 4.6
_FILL = 0.95
_NUDGE = 0.07
_CROWD = 300
_FEW_PERIODS = 6


def histogram(chart: Histogram) -> Figure:
    figure = canvas.sheet(chart, max(_HEIGHT, 1.15 * len(chart.series)))
    panels = figure.subplots(len(chart.series), sharex=True, sharey=True, squeeze=False)[:, 0]
    widths = [high - low for low, high in pairwise(chart.edges)]
    middles = [(low + high) / 2 for low, high in pairwise(chart.edges)]
    for axes, bars, colour in zip(panels, chart.series, COLOURS, strict=False):
        axes.bar(middles, bars.heights, [_FILL * width for width in widths], color=colour)
        axes.set_title(canvas.wrapped(bars.label, 90, 1), loc="left", fontsize=9.5)
        axes.grid(axis="y")
    panels[-1].set_xlabel(canvas.wrapped(chart.axis_label, 80))
    canvas.number_axis(panels[-1].xaxis, whole=min(widths) >= 1)
    canvas.number_axis(panels[-1].yaxis, as_percent=chart.as_percent, whole=not chart.as_percent)
    figure.supylabel(chart.height_label, fontsize=10)
    return figure


def scatter(chart: Scatter) -> Figure:
    figure, axes = _plane(chart)
    is_crowded = sum(len(cloud.points) for cloud in chart.series) > _CROWD
    for position, cloud in enumerate(chart.series):
        _cloud(axes, chart, cloud, position, is_crowded=is_crowded)
    canvas.show_range(axes, "x", chart.x_view)
    canvas.show_range(axes, "y", chart.y_view)
    canvas.number_axis(axes.xaxis)
    canvas.number_axis(axes.yaxis)
    return figure


def trend(chart: Trend) -> Figure:
    figure, axes = _plane(chart)
    times = [step.time for line in chart.series for step in line.steps]
    gap = min((b - a for a, b in pairwise(sorted({*map(_across, times)}))), default=0)
    for position, line in enumerate(chart.series):
        # Side by side, so that the groups' intervals do not hide one another.
        nudge = gap * _NUDGE * (position - (len(chart.series) - 1) / 2)
        _line(axes, line, position, chart.view, nudge)
    if chart.reference is not None:
        axes.axhline(chart.reference, color="black", linewidth=0.8, zorder=1)
    canvas.show_range(axes, "y", chart.view)
    canvas.number_axis(axes.yaxis, as_percent=chart.as_percent)
    if moments := sorted({time for time in times if isinstance(time, dt.datetime)}):
        _date_axis(axes, moments)
    else:
        canvas.number_axis(axes.xaxis, whole=all(float(_across(x)).is_integer() for x in times))
    return figure


def _plane(chart: Scatter | Trend) -> tuple[Figure, Axes]:
    figure = canvas.sheet(chart, _HEIGHT)
    axes = figure.subplots()
    axes.set(xlabel=canvas.wrapped(chart.x_label, 64), ylabel=canvas.wrapped(chart.y_label, 44))
    axes.grid()
    handles = [Line2D([], [], **_look(position)) for position in range(len(chart.series))]
    labels = [canvas.wrapped(series.label, 24) for series in chart.series]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return figure, axes


def _look(position: int) -> dict[str, Any]:
    """A shape as well as a colour, for print and for readers who see no colour."""
    return {"color": COLOURS[position], "marker": MARKERS[position]}


def _cloud(axes: Axes, chart: Scatter, cloud: Cloud, position: int, *, is_crowded: bool) -> None:
    inside = []
    for x, y in cloud.points:
        at = canvas.clipped(x, chart.x_view), canvas.clipped(y, chart.y_view)
        if at == (x, y):
            inside.append(at)
        else:
            _arrowhead(axes, (x, y), at, position)
    size, opacity = (3, 0.35) if is_crowded else (5, 0.7)
    axes.plot(*_columns(inside), ls="", ms=size, mew=0, alpha=opacity, **_look(position))
    axes.plot(*_columns(cloud.line), color="white", linewidth=4, zorder=3)
    axes.plot(*_columns(cloud.line), color=COLOURS[position], linewidth=2, zorder=4)


def _line(axes: Axes, line: Line, position: int, view: Range, nudge: float) -> None:
    points = [(_across(step.time) + nudge, step.mean) for step in line.steps]
    inside = [(x, y if view[0] <= y <= view[1] else math.nan) for x, y in points]
    axes.plot(*_columns(inside), linewidth=1.5, markersize=4, **_look(position))
    for (x, y), step in zip(points, line.steps, strict=True):
        if (edge := canvas.clipped(y, view)) != y:
            _arrowhead(axes, (x, y), (x, edge), position)
        elif step.interval:
            axes.plot([x, x], step.interval, color=COLOURS[position], alpha=0.3, linewidth=2)


def _arrowhead(axes: Axes, point: Point, edge: Point, position: int) -> None:
    (x, y), (edge_x, edge_y) = point, edge
    marker = ">" if x > edge_x else "<" if x < edge_x else "^" if y > edge_y else "v"
    axes.plot(*edge, marker, color=COLOURS[position], markerfacecolor="white", markersize=7)


def _date_axis(axes: Axes, moments: Sequence[dt.datetime]) -> None:
    first, last = _across(moments[0]), _across(moments[-1])
    margin = (last - first) * max(0.03, 0.4 / len(moments)) or 1
    calendar = _across(dt.datetime.min), _across(dt.datetime(dt.MAXYEAR, 12, 31, 23, 59, 59))
    axes.set_xlim(canvas.clipped(first - margin, calendar), canvas.clipped(last + margin, calendar))
    # With few periods, automatic ticks would mark hours between days.
    few = FixedLocator([*map(_across, moments)])
    ticks = few if len(moments) <= _FEW_PERIODS else dates.AutoDateLocator(maxticks=9)
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))


def _across(time: dt.datetime | float) -> float:
    return float(dates.date2num(time)) if isinstance(time, dt.datetime) else time


def _columns(points: Sequence[Point]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]

"""The charts with one labelled row for each group or estimate."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from stat_agent_mcp.adapters.charts import canvas
from stat_agent_mcp.adapters.charts.canvas import COLOURS, MUTED
from stat_agent_mcp.domain.charts.specifications import (
    BarChart,
    BoxPlot,
    Forest,
    ForestRow,
    Waterfall,
)
from stat_agent_mcp.domain.summarising.distributions import Box, Range
from stat_agent_mcp.domain.values import rounded

MOST_ROWS = 60

_INK = COLOURS[0]
_FURTHEST = 1e100


def forest(chart: Forest) -> Figure:
    rows = chart.rows[:MOST_ROWS]
    note = left_out(chart) if len(rows) < len(chart.rows) else ""
    figure, axes = labelled(chart, [row.label for row in rows], note)
    view = _view(chart, rows)
    _scale(axes, chart, view)
    if chart.reference is not None and _is_drawable(chart.reference, chart):
        axes.axvline(chart.reference, color=MUTED, linewidth=1, linestyle="--")
    for place, row in enumerate(rows):
        _estimate(axes, place, row, axes.get_xlim())
    right_column(axes, [_in_words(row, chart) for row in rows])
    return figure


def left_out(chart: Forest) -> str:
    return f"The chart shows the first {MOST_ROWS} of {len(chart.rows):,} estimates."


def boxes(chart: BoxPlot) -> Figure:
    figure, axes = labelled(chart, [row.label for row in chart.rows])
    for place, row in enumerate(chart.rows):
        _box(axes, place, row.box, chart.view)
    canvas.show_range(axes, "x", chart.view)
    canvas.number_axis(axes.xaxis)
    right_column(axes, [_box_in_words(row.box) for row in chart.rows])
    return figure


def labelled(
    chart: Forest | BoxPlot | BarChart | Waterfall, labels: Sequence[str], note: str = ""
) -> tuple[Figure, Axes]:
    labels = [canvas.wrapped(label, 32) for label in labels]
    is_roomy = len(labels) <= 12 or any("\n" in label for label in labels)
    figure = canvas.sheet(chart, 1.1 + len(labels) * (0.42 if is_roomy else 0.26), note)
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set(ylim=(max(len(labels), 1) - 0.4, -0.6), xlabel=canvas.wrapped(chart.axis_label, 56))
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure, axes


def right_column(axes: Axes, texts: Sequence[str]) -> None:
    column = axes.secondary_yaxis("right")
    column.set_yticks(range(len(texts)), texts, fontsize=8.5, color=MUTED)
    column.tick_params(length=0, pad=8)
    column.spines["right"].set_visible(False)


def _is_drawable(value: float, chart: Forest) -> bool:
    return (1 / _FURTHEST if chart.log_scale else -_FURTHEST) < value < _FURTHEST


def _view(chart: Forest, rows: Sequence[ForestRow]) -> Range:
    figures = chart.view or [x for row in rows for x in (row.estimate, row.lower, row.upper)]
    values = [chart.reference, *figures]
    drawable = [value for value in values if value is not None and _is_drawable(value, chart)]
    low, high = min(drawable, default=1.0), max(drawable, default=1.0)
    if chart.log_scale:
        factor = (high / low) ** 0.06 if low < high else 2
        return low / factor, high * factor
    margin = 0.06 * (high - low) or abs(low) / 10 or 1
    return low - margin, high + margin


def _scale(axes: Axes, chart: Forest, view: Range) -> None:
    axes.set(xscale="log" if chart.log_scale else "linear", xlim=view)
    canvas.number_axis(axes.xaxis, as_percent=chart.as_percent)
    if chart.log_scale:
        decades = math.log10(view[1] / view[0])
        ticks = LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=6)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]) if decades < 0.8 else ticks)
        axes.xaxis.set_minor_locator(NullLocator())


def _estimate(axes: Axes, place: int, row: ForestRow, view: Range) -> None:
    if row.lower is not None or row.upper is not None:
        lower = -math.inf if row.lower is None else row.lower
        upper = math.inf if row.upper is None else row.upper
        ends = [canvas.clipped(end, view) for end in (lower, upper)]
        axes.plot(ends, [place, place], color=_INK, linewidth=2)
        for end in (end for end in (lower, upper) if not view[0] <= end <= view[1]):
            _mark(axes, place, end, view)
    _mark(axes, place, row.estimate, view)


def _mark(axes: Axes, place: int, value: float, view: Range, *, filled: bool = True) -> None:
    """A dot, or an arrowhead at the edge for a value beyond it."""
    marker = "<" if value < view[0] else ">" if value > view[1] else "o"
    face = _INK if filled else "white"
    axes.plot(canvas.clipped(value, view), place, marker, color=_INK, mfc=face, clip_on=False)


def _in_words(row: ForestRow, chart: Forest) -> str:
    scale, unit = (100, "%") if chart.as_percent else (1, "")
    width = 0 if row.lower is None or row.upper is None else scale * (row.upper - row.lower)

    def written(value: float | None, unbounded: str = "∞") -> str:
        return (
            unbounded
            if value is None or math.isinf(value)
            else _to_suit(scale * value, width) + unit
        )

    if row.lower is None and row.upper is None:
        return written(row.estimate)
    least = "0" if chart.log_scale else "-∞"
    return f"{written(row.estimate)}  ({written(row.lower, least)} to {written(row.upper)})"


def _to_suit(number: float, width: float) -> str:
    """With the decimals that an interval of this width deserves."""
    if not 1e-5 < width < 1e12 or abs(number) > 1e15 or 0 < abs(number) < width / 100:
        return f"{number:.3g}"
    return f"{number:z,.{max(0, 2 - math.floor(math.log10(width * 9)))}f}"


def _box(axes: Axes, place: int, box: Box, view: Range) -> None:
    first, median, third = (canvas.clipped(x, view) for x in box.order_statistics.quartiles)
    whiskers, (minimum, maximum) = box.whiskers, box.order_statistics.extremes
    axes.plot([whiskers.lowest, whiskers.highest], [place, place], "|-", color=_INK, zorder=1)
    axes.barh(place, third - first, 0.55, first, color="#CCE3F0", edgecolor=_INK, zorder=2)
    axes.vlines(median, place - 0.275, place + 0.275, color="black", linewidth=2, zorder=3)
    for count, furthest in ((whiskers.below, minimum), (whiskers.above, maximum)):
        if count:
            _mark(axes, place, furthest, view, filled=False)


def _box_in_words(box: Box) -> str:
    beyond = box.whiskers.below + box.whiskers.above
    median = f"median {rounded(box.order_statistics.quartiles[1])}"
    return f"{median}, {beyond:,} beyond" if beyond else median

"""The charts that are made of filled shapes: bars, a waterfall and a triangle of cohorts."""

import math
from itertools import accumulate

from matplotlib.figure import Figure

from stat_agent_mcp.adapters.charts import canvas
from stat_agent_mcp.adapters.charts.canvas import COLOURS, MUTED
from stat_agent_mcp.adapters.charts.rows import labelled, right_column
from stat_agent_mcp.domain.charts.specifications import BarChart, Triangle, Waterfall
from stat_agent_mcp.domain.wording import apart, percent, percents, plain, points

_THICKNESS = 0.62
_MOST_WRITTEN_COLUMNS = 16


def bars(chart: BarChart) -> Figure:
    figure, axes = labelled(chart, [row.label for row in chart.rows])
    for place, row in enumerate(chart.rows):
        axes.barh(place, row.estimate, _THICKNESS, color=COLOURS[0])
        if row.lower is not None and row.upper is not None:
            axes.plot([row.lower, row.upper], [place, place], color="black", linewidth=1.2)
    canvas.number_axis(axes.xaxis, as_percent=chart.as_percent)
    written = percent if chart.as_percent else plain
    right_column(axes, [written(row.estimate) for row in chart.rows])
    return figure


def waterfall(chart: Waterfall) -> Figure:
    """The levels are marks and not bars, since the axis need not start from 0."""
    figure, axes = labelled(chart, [row.label for row in (chart.start, *chart.steps, chart.end)])
    levels = [*accumulate((row.estimate for row in chart.steps), initial=chart.start.estimate)]
    for place, (level, row) in enumerate(zip(levels, chart.steps, strict=False), 1):
        axes.barh(place, row.estimate, _THICKNESS, level, color=COLOURS[row.estimate < 0])
        if row.lower is not None and row.upper is not None:
            axes.plot([level + row.lower, level + row.upper], [place] * 2, "k", linewidth=1.2)
    for place, level in enumerate(levels):
        axes.plot([level, level], [place, place + 1], color=MUTED, linewidth=0.8)
    ends = chart.start.estimate, chart.end.estimate
    axes.plot(ends, [0, len(levels)], "D", color="black")
    axes.use_sticky_edges = False
    axes.autoscale(axis="x")
    canvas.number_axis(axes.xaxis, as_percent=chart.as_percent)
    start, end = (percents if chart.as_percent else apart)(*ends)
    written = points if chart.as_percent else plain
    steps = (f"{'−' if x.estimate < 0 else '+'}{written(abs(x.estimate))}" for x in chart.steps)
    right_column(axes, [start, *steps, end])
    return figure


def triangle(chart: Triangle) -> Figure:
    figure = canvas.sheet(chart, 1.1 + 0.28 * len(chart.rows))
    axes = figure.subplots()
    highest = max((x for row in chart.shares for x in row if x < 1), default=1) or 1
    image = axes.imshow(chart.shares, cmap="Blues", vmin=0, vmax=highest, aspect="auto")
    axes.set_yticks(
        range(len(chart.rows)), [canvas.wrapped(x, 32, 1) for x in chart.rows], fontsize=9
    )
    every = math.ceil(len(chart.columns) / _MOST_WRITTEN_COLUMNS)
    axes.set_xticks(range(0, len(chart.columns), every), chart.columns[::every], fontsize=9)
    axes.set(xlabel=chart.x_label)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if every > 1:
        figure.colorbar(image, format=lambda share, _: f"{share:.0%}")
        return figure
    for y, row in enumerate(chart.shares):
        for x, share in enumerate(row):
            ink = "white" if share > 0.6 * highest else "black"
            text = "" if math.isnan(share) else f"{share:.0%}"
            axes.text(x, y, text, ha="center", va="center", fontsize=8.5, color=ink)
    return figure

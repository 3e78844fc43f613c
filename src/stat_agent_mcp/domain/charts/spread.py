"""How an amount is spread: the histogram and the box plot."""

import math
from collections.abc import Mapping
from typing import Any

from stat_agent_mcp.domain.charts import scales, sentences
from stat_agent_mcp.domain.charts.drawing import ChartData, Drawing
from stat_agent_mcp.domain.charts.figures import (
    BoxFigures,
    BoxSeries,
    HistogramFigures,
    HistogramSeries,
    Series,
)
from stat_agent_mcp.domain.charts.specifications import Bars, BoxPlot, BoxRow, Histogram
from stat_agent_mcp.domain.summarising.distributions import BinCountsOf, Box, BoxesOf
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.values import quoted

_FEWEST_BINS, _MOST_BINS = 12, 80
_KEY = (
    "A box holds the middle half, split at the median. Whiskers reach the last values within 1.5 "
    "box lengths; of the rows beyond them, only the furthest is marked."
)


def histogram(data: ChartData) -> Drawing:
    spreads = data.source.summary(BoxesOf(**data.same_rows))
    boxes = spreads.values()
    most = min(max(round(4 * data.n ** (1 / 3)), _FEWEST_BINS), _MOST_BINS)
    is_whole = scales.look_whole(boxes)
    edges = scales.round_edges(scales.view_of(boxes), most, whole=is_whole)
    counts = data.source.summary(BinCountsOf(**data.same_rows, edges=tuple(edges)))
    groups = [
        HistogramSeries(
            **data.series(key),
            counts=[counts[key].get(index, 0) for index in range(1, len(edges))],
            rows_below=counts[key].get(0, 0),
            rows_above=counts[key].get(len(edges), 0),
        )
        for key in data.sizes
    ]
    warnings = []
    if hidden := sum(group.rows_below + group.rows_above for group in groups):
        how_far = scales.beyond(
            (edges[0], math.nextafter(edges[-1], -math.inf)), scales.extremes(boxes)
        )
        warnings.append(
            f"{hidden:,} {'row lies' if hidden == 1 else 'rows lie'} too far out to draw: "
            f"{quoted(data.outcome)} goes {how_far}."
        )
    if (ends := scales.extremes(boxes))[0] == ends[1]:
        warnings.append(f"Every value of {quoted(data.outcome)} is {quoted(ends[0])}.")
    figures = HistogramFigures(edges=edges, groups=groups)
    chart = _chart(data, figures, is_whole, warnings)
    return Drawing(chart, figures, [spreads, counts], warnings, _summary(data, spreads))


def _chart(
    data: ChartData, figures: HistogramFigures, is_whole: bool, notes: list[str]
) -> Histogram:
    edges, as_shares = figures.edges, len(figures.groups) > 1
    # A bar that stands for one whole number is centred on it.
    shift = 0.5 if is_whole and edges[1] - edges[0] == 1 else 0
    series = [
        Bars(data.label(key), [n / (g.sample_size if as_shares else 1) for n in g.counts])
        for key, g in zip(data.sizes, figures.groups, strict=True)
    ]
    return Histogram(
        title=data.titled(f"Distribution of {data.outcome}"),
        axis_label=data.outcome,
        height_label="Share of the group's rows" if as_shares else "Rows",
        edges=[edge - shift for edge in edges],
        series=series,
        as_percent=as_shares,
        note=" ".join(notes),
    )


def box(data: ChartData) -> Drawing:
    boxes = data.source.summary(BoxesOf(**data.same_rows))
    whiskers = scales.span(
        end for b in boxes.values() for end in (b.whiskers.lowest, b.whiskers.highest)
    )
    bulk = scales.view_of(boxes.values())
    view = scales.span([*whiskers, *bulk])
    warnings = []
    if how_far := scales.beyond(view, scales.extremes(boxes.values())):
        warnings.append(
            f"Some rows lie too far out to draw: {quoted(data.outcome)} goes {how_far}."
        )
    chart = BoxPlot(
        title=data.titled(f"Spread of {data.outcome}"),
        axis_label=data.outcome,
        rows=[BoxRow(data.label(key), boxes[key]) for key in data.sizes],
        view=view,
        note=" ".join([_KEY, *warnings]),
    )
    groups = [BoxSeries(**data.series(key), **_figures(boxes[key])) for key in data.sizes]
    return Drawing(chart, BoxFigures(groups=groups), boxes, warnings, _summary(data, boxes))


def _summary(data: ChartData, boxes: Mapping[Key, Box]) -> str:
    groups = [
        (Series(**data.series(key)), boxes[key].order_statistics.quartiles) for key in data.sizes
    ]
    return sentences.medians(data.outcome, groups)


def _figures(box: Box) -> dict[str, Any]:
    first, median, third = box.order_statistics.quartiles
    minimum, maximum = box.order_statistics.extremes
    return {
        "minimum": minimum,
        "lower_whisker": box.whiskers.lowest,
        "first_quartile": first,
        "median": median,
        "third_quartile": third,
        "upper_whisker": box.whiskers.highest,
        "maximum": maximum,
        "rows_below": box.whiskers.below,
        "rows_above": box.whiskers.above,
    }

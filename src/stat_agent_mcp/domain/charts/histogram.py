"""How an amount is distributed."""

import math

from stat_agent_mcp.domain.charts import scales
from stat_agent_mcp.domain.charts.figures import HistogramFigures, HistogramSeries
from stat_agent_mcp.domain.charts.specifications import Bars, Histogram
from stat_agent_mcp.domain.charts.subject import ChartData, Drawing
from stat_agent_mcp.domain.summarising.distributions import BinCountsOf, BoxesOf
from stat_agent_mcp.domain.values import quoted

_FEWEST_BINS, _MOST_BINS = 12, 80


def histogram(subject: ChartData) -> Drawing:
    spreads = subject.source.summary(BoxesOf(**subject.same_rows))
    boxes = spreads.values()
    most = min(max(round(4 * subject.n ** (1 / 3)), _FEWEST_BINS), _MOST_BINS)
    is_whole = scales.look_whole(boxes)
    edges = scales.round_edges(scales.view_of(boxes), most, whole=is_whole)
    counts = subject.source.summary(BinCountsOf(**subject.same_rows, edges=tuple(edges)))
    groups = [
        HistogramSeries(
            **subject.series(key),
            counts=[counts[key].get(index, 0) for index in range(1, len(edges))],
            rows_below=counts[key].get(0, 0),
            rows_above=counts[key].get(len(edges), 0),
        )
        for key in subject.sizes
    ]
    warnings = []
    if hidden := sum(group.rows_below + group.rows_above for group in groups):
        how_far = scales.beyond(
            (edges[0], math.nextafter(edges[-1], -math.inf)), scales.extremes(boxes)
        )
        warnings.append(
            f"{hidden:,} row(s) lie too far out to draw: {quoted(subject.outcome)} goes {how_far}."
        )
    if (ends := scales.extremes(boxes))[0] == ends[1]:
        warnings.append(f"Every value of {quoted(subject.outcome)} is {quoted(ends[0])}.")
    figures = HistogramFigures(edges=edges, groups=groups)
    return Drawing(
        _chart(subject, figures, is_whole, warnings), figures, [spreads, counts], warnings
    )


def _chart(
    subject: ChartData, figures: HistogramFigures, is_whole: bool, notes: list[str]
) -> Histogram:
    edges, as_shares = figures.edges, len(figures.groups) > 1
    # A bar that stands for one whole number is centred on it.
    shift = 0.5 if is_whole and edges[1] - edges[0] == 1 else 0
    series = [
        Bars(subject.label(key), [n / (g.sample_size if as_shares else 1) for n in g.counts])
        for key, g in zip(subject.sizes, figures.groups, strict=True)
    ]
    return Histogram(
        title=subject.titled(f"Distribution of {subject.outcome}"),
        axis_label=subject.outcome,
        height_label="Share of the group's rows" if as_shares else "Rows",
        edges=[edge - shift for edge in edges],
        series=series,
        as_percent=as_shares,
        note=" ".join(notes),
    )

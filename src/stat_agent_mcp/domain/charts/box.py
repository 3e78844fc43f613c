"""The middle and the spread of an amount in each group."""

from typing import Any

from stat_agent_mcp.domain.charts import scales
from stat_agent_mcp.domain.charts.figures import BoxFigures, BoxSeries
from stat_agent_mcp.domain.charts.specifications import BoxPlot, BoxRow
from stat_agent_mcp.domain.charts.subject import ChartData, Drawing
from stat_agent_mcp.domain.summarising.distributions import Box, BoxesOf
from stat_agent_mcp.domain.values import quoted

_KEY = (
    "A box holds the middle half, split at the median. Whiskers reach the last values within 1.5 "
    "box lengths; of the rows beyond them, only the furthest is marked."
)


def box(subject: ChartData) -> Drawing:
    boxes = subject.source.summary(BoxesOf(**subject.same_rows))
    whiskers = scales.span(
        end for b in boxes.values() for end in (b.whiskers.lowest, b.whiskers.highest)
    )
    bulk = scales.view_of(boxes.values())
    view = scales.span([*whiskers, *bulk])
    warnings = []
    if how_far := scales.beyond(view, scales.extremes(boxes.values())):
        warnings.append(
            f"Some rows lie too far out to draw: {quoted(subject.outcome)} goes {how_far}."
        )
    chart = BoxPlot(
        title=subject.titled(f"Spread of {subject.outcome}"),
        axis_label=subject.outcome,
        rows=[BoxRow(subject.label(key), boxes[key]) for key in subject.sizes],
        view=view,
        note=" ".join([_KEY, *warnings]),
    )
    groups = [BoxSeries(**subject.series(key), **_figures(boxes[key])) for key in subject.sizes]
    return Drawing(chart, BoxFigures(groups=groups), boxes, warnings)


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

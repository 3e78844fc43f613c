"""Drawing a chart."""

from collections.abc import Iterator
from itertools import pairwise

from stat_agent_mcp.adapters.tools.tool import AnyTool, Command, Tool
from stat_agent_mcp.domain.charts.figures import Series
from stat_agent_mcp.domain.procedures.base import Guide
from stat_agent_mcp.presentation.document import Document, Picture, notes, result_document
from stat_agent_mcp.presentation.figures import Record, grid, label
from stat_agent_mcp.use_cases.plot import PlotRequest, PlotResult


def _chart(request: PlotRequest, result: PlotResult) -> Document:
    groups: list[Series] = getattr(result, result.kind).groups
    totals = ({name: x for name, x in group if not isinstance(x, list)} for group in groups)
    series = grid("", _series(result))
    return result_document(
        f"Chart: {result.title}",
        result.summary,
        *([Picture(result.image, result.title, series)] if result.image else series),
        *grid("What is drawn", totals),
        *notes(result.note),
    )


def _series(result: PlotResult) -> Iterator[Record]:
    """A row for each bin or period."""
    if bins := result.histogram:
        for i, (low, high) in enumerate(pairwise(bins.edges)):
            counts = {_rows_of(group): group.counts[i] for group in bins.groups}
            yield {"from": low, "below": high, **counts}
    if trend := result.trend:
        for group in trend.groups:
            columns = trend.starts, group.sizes, group.means, group.lower, group.upper
            for row in zip(*columns, strict=True):
                period = zip(("from", "rows", "mean", "lower", "upper"), row, strict=True)
                yield {"group_value": group.group_value, **dict(period)}


def _rows_of(group: Series) -> str:
    return "rows" if group.group_value is None else f"rows in {label(group.group_value)}"


TOOLS: list[AnyTool] = [
    Tool(
        name="plot",
        title="Draw a chart",
        description="Draw a histogram, box plot, means with intervals, scatter or trend from every "
        "row. Returns an image and the plotted numbers: quote those, never a reading of the "
        "picture, and relay the warnings. A chart is not a test.",
        request=PlotRequest,
        result=PlotResult,
        document=_chart,
        command=Command("plot", "Draw a chart."),
        no_script="There is no script for a chart. Use `verify` instead.",
        guide=Guide(
            name="Draw a chart",
            question="What does an amount look like: by group, against another, or over time?",
            when_not="A chart cannot say whether a difference is real; that takes a test.",
            assumptions=("The intervals of means and trend take the rows to be independent.",),
            method="histogram, box, means and trend are worked out from every selected row. So is "
            "a scatter's line, while its points are a sample.",
            example={
                "table": "trial",
                "kind": "box",
                "outcome_column": "spend",
                "grouping_column": "arm",
            },
        ),
    )
]

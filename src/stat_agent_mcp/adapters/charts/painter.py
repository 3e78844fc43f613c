"""From a chart's specification to the bytes of a picture."""

import io
from collections.abc import Iterator
from typing import assert_never

from matplotlib import style
from matplotlib.figure import Figure

from stat_agent_mcp.adapters.charts import canvas, fonts, planes, rows
from stat_agent_mcp.domain.charts import specifications
from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.wire.results import Image

_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_MOST_NAMED = 8


def paint(chart: Chart, image_format: str) -> Image:
    lettering, output = fonts.lettering_for(chart), io.BytesIO()
    # Starting from the defaults shuts out a matplotlibrc, which could hand labels to LaTeX.
    with style.context(["default", canvas.STYLE, {"font.family": lettering.families}]):
        _figure(lettering.legible(chart)).savefig(output, format=image_format)
    return Image(_MEDIA_TYPES[image_format], output.getvalue())


def warnings(chart: Chart) -> Iterator[str]:
    if missing := sorted(fonts.lettering_for(chart).missing):
        yield (
            f"No installed font has {len(missing)} of the chart's characters (such as "
            f"{' '.join(missing[:_MOST_NAMED])}), so each is drawn as {fonts.STAND_IN}. Install a "
            "font that has them, such as Noto Sans CJK, and clear matplotlib's font cache."
        )
    if isinstance(chart, specifications.Forest) and len(chart.rows) > rows.MOST_ROWS:
        yield rows.left_out(chart)


def _figure(chart: Chart) -> Figure:
    match chart:
        case specifications.Forest():
            return rows.forest(chart)
        case specifications.BoxPlot():
            return rows.boxes(chart)
        case specifications.Histogram():
            return planes.histogram(chart)
        case specifications.Scatter():
            return planes.scatter(chart)
        case specifications.Trend():
            return planes.trend(chart)
        case _:
            assert_never(chart)

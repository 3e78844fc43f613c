"""From a chart's specification to the bytes of a picture, in fonts that have its characters."""

import io
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from typing import Any, assert_never

from matplotlib import font_manager, style
from matplotlib.figure import Figure

from stat_agent_mcp.adapters.charts import bars, canvas, planes, rows
from stat_agent_mcp.domain.charts import specifications
from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.wire.results import Image

STAND_IN = "\N{REPLACEMENT CHARACTER}"

_BUNDLED = "DejaVu Sans"
_REGULAR = 400, "normal"
_NOT_FOR_TEXT = ("Last Resort", "STIX", "cm")
_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_MOST_NAMED = 8


@dataclass(frozen=True)
class Lettering:
    families: list[str]
    missing: frozenset[str]

    def legible(self, chart: Chart) -> Chart:
        """The chart with no character that would draw as nothing."""

        def drawable(text: str) -> str:
            return "".join(STAND_IN if c in self.missing else c for c in _on_one_line(text))

        changed: Chart = _reworded(chart, drawable)
        return changed


def lettering_for(chart: Chart) -> Lettering:
    texts: list[str] = []
    _reworded(chart, texts.append)
    missing, families = set(_on_one_line("".join(texts))), []
    for family in _families():
        if covered := {character for character in missing if _has(family, character)}:
            families.append(family)
        if not (missing := missing - covered):
            break
    return Lettering(list(dict.fromkeys([_BUNDLED, *families])), frozenset(missing))


def _on_one_line(text: str) -> str:
    return "".join(" " if unicodedata.category(c) in {"Cc", "Zl", "Zp"} else c for c in text)


def _reworded(part: Any, change: Callable[[str], object]) -> Any:
    """A copy of a specification with each of its texts changed."""
    if isinstance(part, str):
        return change(part)
    if isinstance(part, list | tuple):
        return [_reworded(item, change) for item in part]
    if is_dataclass(part) and not isinstance(part, type):
        return replace(
            part, **{f.name: _reworded(getattr(part, f.name), change) for f in fields(part)}
        )
    return part


@cache
def _families() -> list[str]:
    """The font that matplotlib ships, then the plainest of the others first."""
    regular = (
        font for font in font_manager.fontManager.ttflist if (font.weight, font.style) == _REGULAR
    )
    names = {font.name for font in regular if not font.name.startswith(_NOT_FOR_TEXT)}
    return sorted(names, key=lambda name: (name != _BUNDLED, "Sans" not in name, len(name), name))


def _has(family: str, character: str) -> bool:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return bool(font_manager.get_font(path).get_char_index(ord(character)))


def paint(chart: Chart, image_format: str) -> Image:
    lettering, output = lettering_for(chart), io.BytesIO()
    # Starting from the defaults shuts out a matplotlibrc, which could hand labels to LaTeX.
    with style.context(["default", canvas.STYLE, {"font.family": lettering.families}]):
        _figure(lettering.legible(chart)).savefig(output, format=image_format)
    return Image(_MEDIA_TYPES[image_format], output.getvalue())


def warnings(chart: Chart) -> Iterator[str]:
    if missing := sorted(lettering_for(chart).missing):
        yield (
            f"No installed font has {len(missing)} of the chart's characters (such as "
            f"{' '.join(missing[:_MOST_NAMED])}), so each is drawn as {STAND_IN}. Install a "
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
        case specifications.Lines():
            return planes.lines(chart)
        case specifications.BarChart():
            return bars.bars(chart)
        case specifications.Waterfall():
            return bars.waterfall(chart)
        case specifications.Triangle():
            return bars.triangle(chart)
        case _:
            assert_never(chart)

"""The Charts port. matplotlib is imported by the first picture, not by a tool that may draw one."""

import importlib
import threading
from typing import Any

from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.wire.results import Image

# matplotlib's settings and font objects belong to the whole process.
_drawing = threading.Lock()


class MatplotlibCharts:
    def __init__(self, image_format: str) -> None:
        self._format = image_format

    def load(self) -> None:
        with _drawing:
            _painter()

    def draw(self, chart: Chart) -> Image:
        with _drawing:
            image: Image = _painter().paint(chart, self._format)
        return image

    def warnings(self, chart: Chart) -> list[str]:
        with _drawing:
            return list(_painter().warnings(chart))


def _painter() -> Any:
    return importlib.import_module(f"{__package__}.painter")

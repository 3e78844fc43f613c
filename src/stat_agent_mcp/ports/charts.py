"""The port through which a chart becomes a picture."""

from typing import Protocol

from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.wire.results import Image


class Charts(Protocol):
    def draw(self, chart: Chart) -> Image: ...

    def warnings(self, chart: Chart) -> list[str]:
        """What the picture of this chart cannot show."""

import pytest

from stat_agent_mcp.domain.wire.results import Image
from tests.support import calling


class RecordingCharts:
    """Keeps the charts, since drawing takes far longer than working out their numbers."""

    def __init__(self):
        self.charts = []

    def draw(self, chart):
        self.charts.append(chart)
        return Image("image/png", b"")

    def warnings(self, chart):
        return []


@pytest.fixture
def drawn():
    recorder = RecordingCharts()
    with calling._container().charts.override(recorder):
        yield recorder.charts

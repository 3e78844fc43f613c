"""The plotted numbers, as a reply carries them."""

from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wire.models import Figure, Model, Sparse


class Series(Model):
    group_value: Sparse[Scalar] = None
    sample_size: int


class HistogramSeries(Series):
    counts: list[int]
    rows_below: int
    rows_above: int


class HistogramFigures(Model):
    edges: list[float]
    """A bin holds its lower edge, and not its upper one."""
    groups: list[HistogramSeries]


class BoxSeries(Series):
    minimum: float
    lower_whisker: float
    first_quartile: float
    median: float
    third_quartile: float
    upper_whisker: float
    maximum: float
    rows_below: int
    rows_above: int


class BoxFigures(Model):
    groups: list[BoxSeries]


class MeanSeries(Series):
    mean: float
    lower: Figure
    upper: Figure


class MeansFigures(Model):
    level: float
    method: str
    groups: list[MeanSeries]


class FitSeries(Series):
    slope: Figure
    intercept: Figure
    correlation: Figure
    sizes: list[int] = []
    """This and the next two are of the outcome, in each band between the chart's `edges`."""
    means: list[Figure] = []
    standard_deviations: list[Figure] = []


class ScatterFigures(Model):
    points_drawn: int
    points_sampled: bool
    groups: list[FitSeries]
    edges: list[float] = []
    """Bands of the second column, which show the cloud's shape to a host that drops the image."""


class TrendSeries(Series):
    """Each list has one item for each of the chart's `starts`."""

    sizes: list[int]
    means: list[Figure]
    lower: list[Figure]
    upper: list[Figure]
    rows_before: int
    rows_after: int


class TrendFigures(Model):
    period: Scalar
    """A unit of the calendar, or the width of a range of numbers."""
    starts: list[Scalar]
    level: float
    method: str
    groups: list[TrendSeries]

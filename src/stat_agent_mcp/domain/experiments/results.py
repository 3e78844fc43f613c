"""What a readout says."""

from typing import Literal

from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wire.models import Figure, Model, Sparse
from stat_agent_mcp.domain.wire.results import Concern


class ArmSize(Model):
    group_value: Scalar
    sample_size: int
    proportion: float
    expected_proportion: float


class SampleRatio(Model):
    p_value: float
    mismatch: bool
    arms: list[ArmSize]


class Subject(Model):
    metric: str
    treatment: Sparse[Scalar] = None
    segment: Sparse[Scalar] = None

    @property
    def label(self) -> str:
        parts = self.metric, self.treatment, self.segment
        return ", ".join(str(part) for part in parts if part is not None)


class MetricComparison(Subject):
    control_mean: float
    treatment_mean: float
    control_size: int
    treatment_size: int
    estimate: float
    confidence_interval: Interval
    relative_lift: Figure
    relative_confidence_interval: Interval | None
    p_value: float
    adjusted_p_value: float
    significant: bool
    variance_reduction: Sparse[float] = None
    chance_to_win: Sparse[float] = None
    expected_loss: Sparse[float] = None


class Heterogeneity(Subject):
    """Whether the effect differs between the segments."""

    p_value: float
    adjusted_p_value: float
    significant: bool


class Decision(Model):
    treatment: Scalar
    verdict: Literal["invalid", "do_not_ship", "ship", "keep_running", "inconclusive"]
    reason: str


class NotTested(Subject):
    code: str
    reason: str


class MetricName(Model):
    name: str
    kind: Literal["mean", "proportion", "ratio", "quantile"]


class EventAccount(Model):
    """An event falls in the first class that fits, and they add up to those examined."""

    table_name: str
    examined: int
    filtered_out: int
    without_time: int
    of_unknown_units: int
    of_excluded_units: int
    before_exposure: int
    outside_window: int
    without_value: int
    used: int


class MetricAccount(RowAccount, MetricName):
    cap: Sparse[float] = None
    events: Sparse[EventAccount] = None


class Readout(Model):
    summary: str
    decisions: list[Decision] = []
    control_value: Scalar
    alpha: float
    correction: str
    sample_ratio: SampleRatio
    planned_sample_size: Sparse[int] = None
    """Set in a sequential readout."""
    as_of: Sparse[str] = None
    units_in_several_arms: Sparse[int] = None
    immature_units: Sparse[int] = None
    comparisons: list[MetricComparison]
    segment_comparisons: list[MetricComparison]
    heterogeneity: Sparse[list[Heterogeneity]] = None
    not_tested: list[NotTested]
    metrics: list[MetricAccount]
    warnings: list[str]
    assumptions: list[str]
    concerns: list[Concern] = []

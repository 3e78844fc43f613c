"""What a fitted model says, in the one shape that all models share."""

from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wire.models import Figure, Model, Sparse


class Ratio(Model):
    estimate: Figure
    lower: Figure
    upper: Figure


class Coefficient(Model):
    term: str
    estimate: float
    standard_error: Figure
    statistic: Figure
    p_value: Figure
    confidence_interval: Interval | None
    odds_ratio: Sparse[Ratio] = None
    rate_ratio: Sparse[Ratio] = None


class JointTest(Model):
    name: str
    statistic: float
    degrees_of_freedom: list[int | float]
    p_value: float


class FirstStage(Model):
    term: str
    f_statistic: Figure
    partial_r_squared: float


class RandomIntercept(Model):
    column: str
    groups: int
    standard_deviation: float
    intraclass_correlation: float


class FixedEffect(Model):
    column: str
    levels: int


class ReferenceLevel(Model):
    column: str
    value: Scalar


class FitStatistics(Model):
    n_observations: int
    residual_degrees_of_freedom: int
    r_squared: Figure = None
    log_likelihood: Figure = None
    adjusted_r_squared: Sparse[float] = None
    within_r_squared: Sparse[float] = None
    pseudo_r_squared: Sparse[float] = None
    aic: Sparse[float] = None
    residual_standard_error: Sparse[float] = None
    dispersion: Sparse[float] = None
    theta: Sparse[float] = None
    n_clusters: Sparse[int] = None
    first_stage: Sparse[list[FirstStage]] = None
    cragg_donald_f: Sparse[Figure] = None
    overidentification: Sparse[JointTest] = None
    random_intercept: Sparse[RandomIntercept] = None


class Estimates(Model):
    model: str
    model_name: str
    summary: str
    outcome_column: str
    success_value: Scalar | None
    standard_errors: str
    alpha: float
    coefficients: list[Coefficient]
    joint_test: JointTest | None
    reference_levels: list[ReferenceLevel]
    fixed_effects: list[FixedEffect]
    dropped_terms: list[str]
    warnings: list[str]
    assumptions: list[str]


class ModelReport(FitStatistics, Estimates):
    pass

"""What a statistical test concludes, in the one shape that all tests share."""

import math
from typing import Any

from pydantic import field_validator

from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.values import Scalar, rounded
from stat_agent_mcp.domain.wire.models import Figure, Model, Sparse


class Interval(Model):
    lower: Figure
    upper: Figure
    level: float
    method: str

    def __str__(self) -> str:
        return f"{100 * self.level:.10g}% interval {self.ends}"

    @property
    def ends(self) -> str:
        if self.lower is None:
            return f"up to {rounded(self.upper)}"
        if self.upper is None:
            return f"from {rounded(self.lower)} up"
        return f"{self.written(self.lower)} to {self.written(self.upper)}"

    def written(self, number: float) -> str:
        """A number with enough digits to tell the ends apart."""
        width = 0 if self.lower is None or self.upper is None else self.upper - self.lower
        if not 0 < width < abs(number) / 100:
            return rounded(number)
        return f"{number:,.{max(0, 1 - math.floor(math.log10(width)))}f}"


class ValueCount(Model):
    value: Scalar
    count: int
    proportion: Sparse[float] = None
    """Its weighted share of its group, where that is not simply the count's."""


class GroupSummary(Model):
    group_value: Scalar
    sample_size: int
    mean: Sparse[Figure] = None
    standard_deviation: Sparse[Figure] = None
    successes: Sparse[int] = None
    proportion: Sparse[float] = None
    median: Sparse[Figure] = None
    quantile: Sparse[Figure] = None
    mean_absolute_deviation: Sparse[Figure] = None
    mean_rank: Sparse[float] = None
    events: Sparse[int] = None
    expected: Sparse[float] = None
    counts: Sparse[list[ValueCount]] = None


class Comparison(Model):
    first: Scalar
    second: Scalar
    estimate: float
    confidence_interval: Interval | None
    adjusted_p_value: float


def p_is(p_value: float) -> str:
    return f"p = {p_value:.3g}" if p_value >= 1e-300 else "p < 1e-300"


class Finding(Model):
    null_hypothesis: str
    alternative_hypothesis: str
    statistic: Figure
    degrees_of_freedom: list[float] = []
    p_value: float
    estimate_name: str | None = None
    estimate: Figure = None
    confidence_interval: Interval | None = None
    effect_size_name: str | None = None
    effect_size: Figure = None
    effect_size_direction: str | None = None
    success_value: Scalar | None = None
    group_summaries: list[GroupSummary] = []
    comparisons: list[Comparison] = []
    warnings: list[str] = []

    @field_validator("p_value", mode="before")
    @classmethod
    def _is_a_probability(cls, p_value: Any) -> float:
        if math.isnan(p_value):
            raise degenerate_data(
                "The test is undefined for these rows. Check them with profile_table."
            )
        return min(1.0, float(p_value))

    def in_one_sentence(self, alpha: float) -> str:
        """The verdict, claiming no cause and never taking a large p for proof of the null."""
        claim = self.alternative_hypothesis[0].lower() + self.alternative_hypothesis[1:-1]
        figures = [p_is(self.p_value)]
        if self.estimate is not None:
            written = self.confidence_interval.written if self.confidence_interval else rounded
            figures.append(f"{self.estimate_name}: {written(self.estimate)}")
        if self.confidence_interval:
            figures.append(str(self.confidence_interval))
        evidence = f"evidence at the {alpha:g} level that {claim} ({'; '.join(figures)})"
        if self.p_value < alpha:
            return f"There is {evidence}."
        return f"There is not enough {evidence}, which does not rule it out."

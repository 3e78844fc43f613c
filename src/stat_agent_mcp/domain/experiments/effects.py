"""The effect of one treatment on one metric, from the two arms' moments.

A ratio is made linear by the delta method, and CUPED subtracts a multiple of the covariate, so
every metric ends as a mean with a variance, and Welch's test serves them all.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np, special, stats
from stat_agent_mcp.domain.procedures.inference import t_interval, t_tail, welch
from stat_agent_mcp.domain.summarising.summaries import Array, Moments

_ROUNDING_NOISE = 1e-11
"""A variance this small beside the terms that it is the difference of is no variance."""


@dataclass(frozen=True)
class Arm:
    n: int
    mean: float
    variance: float

    @property
    def error(self) -> float:
        return math.sqrt(self.variance / self.n)


@dataclass(frozen=True)
class ConfidenceSequence:
    """The asymptotic one of Waudby-Smith and others (2024), with a normal mixture's boundary."""

    information: float
    """What the sample knows, in units of the mixture's own precision."""

    @classmethod
    def tuned(cls, progress: float, alpha: float) -> Self:
        """Narrowest where `progress`, the sample's size over the planned one, is 1."""
        surprise = -2 * math.log(alpha)
        return cls(progress * (surprise + math.log1p(surprise)))

    def critical(self, alpha: float) -> float:
        k = self.information
        return math.sqrt((k + 1) / k * (math.log1p(k) - 2 * math.log(alpha)))

    def p_value(self, z: float) -> float:
        k = self.information
        return math.exp(min(0, math.log1p(k) - z * z * k / (k + 1)) / 2)


@dataclass(frozen=True)
class Effect:
    control: Arm
    treatment: Arm
    estimate: float
    variance_reduction: float | None
    sequence: ConfidenceSequence | None = None
    """Set where the figures must hold at every look."""

    @property
    def _error_and_df(self) -> tuple[float, float]:
        return welch(*((arm.variance, arm.n) for arm in (self.control, self.treatment)))

    @property
    def error(self) -> float:
        return self._error_and_df[0]

    @property
    def p_value(self) -> float:
        error, df = self._error_and_df
        if self.sequence:
            return self.sequence.p_value(self.estimate / error)
        return t_tail(self.estimate / error, df, "two_sided")

    def interval(self, alpha: float) -> Interval:
        error, df = self._error_and_df
        if not self.sequence:
            return t_interval(self.estimate, error, df, alpha, "two_sided", "welch_t")
        lower, upper = (
            self.estimate + side * self._critical(alpha, df) * error for side in (-1, 1)
        )
        return Interval(lower=lower, upper=upper, level=1 - alpha, method="confidence_sequence")

    def at_every_look(self, planned_size: int | None, alpha: float) -> "Effect":
        if planned_size is None:
            return self
        progress = (self.control.n + self.treatment.n) / planned_size
        return replace(self, sequence=ConfidenceSequence.tuned(progress, alpha))

    def chance_to_win(self, sign: int) -> float:
        """Under a flat prior. `sign` turns a difference into a gain."""
        return float(special.ndtr(sign * self.estimate / self.error))

    def expected_loss(self, sign: int) -> float:
        """The mean harm of choosing the treatment, where a gain counts as no harm."""
        z = sign * self.estimate / self.error
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return max(0.0, self.error * (density - z * float(special.ndtr(-z))))

    def _critical(self, alpha: float, df: float) -> float:
        return self.sequence.critical(alpha) if self.sequence else float(stats.t.isf(alpha / 2, df))

    @property
    def lift(self) -> float | None:
        """Over the baseline's size, so that a rise is positive even from a negative baseline."""
        return self.estimate / abs(self.control.mean) if self.control.mean else None

    def lift_interval(self, alpha: float) -> Interval | None:
        """None where the baseline could be zero, since any lift is then possible."""
        control, treatment = self.control, self.treatment
        critical = self._critical(alpha, self._error_and_df[1])
        if abs(control.mean) <= critical * control.error:
            return None
        ratio = treatment.mean / control.mean
        if ratio > 0 and abs(treatment.mean) > critical * treatment.error:
            error, df = welch(
                *((arm.variance / arm.mean**2, arm.n) for arm in (control, treatment))
            )
            factor = math.exp(self._critical(alpha, df) * error)
            ends, method = (ratio / factor, ratio * factor), "log_ratio_delta"
        else:
            ends, method = _fieller(control, treatment, critical), "fieller"
        lower, upper = sorted((end - 1) * math.copysign(1, control.mean) for end in ends)
        return Interval(lower=lower, upper=upper, level=1 - alpha, method=method)


def effect_of(control: Moments, treatment: Moments, *, ratio: bool, cuped: bool) -> Effect:
    """The variables are the metric, then its denominator and its covariate if it has them."""
    plain = [plain_arm(arm, ratio=ratio) for arm in (control, treatment)]
    estimate = plain[1].mean - plain[0].mean if ratio else treatment.mean_minus(control)
    require_noise(plain, "Within the arms, it does not vary")
    if not cuped:
        return Effect(plain[0], plain[1], estimate, None)
    pooled = control.pooled_with(treatment)
    spread = pooled.comoments[-1, -1]
    theta = float(_gradient(pooled, ratio) @ pooled.comoments[:, -1] / spread) if spread else 0.0
    leads = [
        float(arm.means_above(pooled.origin)[-1] - pooled.offset[-1])
        for arm in (control, treatment)
    ]
    first, second = (
        _arm(arm, ratio, np.append(_gradient(arm, ratio)[:-1], -theta), shift=-theta * lead)
        for arm, lead in zip((control, treatment), leads, strict=True)
    )
    require_noise([first, second], "The covariate predicts it exactly, so it cannot be from before")
    remaining = (first.error**2 + second.error**2) / sum(arm.error**2 for arm in plain)
    return Effect(first, second, estimate - theta * (leads[1] - leads[0]), 1 - remaining)


def plain_arm(moments: Moments, *, ratio: bool) -> Arm:
    """With no adjustment for a covariate."""
    return _arm(moments, ratio, _gradient(moments, ratio))


def _gradient(moments: Moments, ratio: bool) -> Array:
    """How the metric moves with each variable's mean."""
    gradient, means = np.zeros_like(moments.means), moments.means
    if not ratio:
        gradient[0] = 1
    elif abs(means[1]) > 1e-12 * max(abs(moments.minimum[1]), abs(moments.maximum[1])):
        gradient[:2] = 1 / means[1], -means[0] / means[1] ** 2
    else:
        raise degenerate_data("Its denominator adds up to zero. Choose another denominator.")
    return gradient


def _arm(moments: Moments, ratio: bool, weights: Array, shift: float = 0) -> Arm:
    squares = float(weights @ moments.comoments @ weights)
    is_real = squares > _ROUNDING_NOISE * float(weights**2 @ np.diag(moments.comoments))
    mean = moments.mean / float(moments.means[1]) if ratio else moments.mean
    return Arm(moments.n, mean + shift, squares / (moments.n - 1) if is_real else 0.0)


def require_noise(arms: list[Arm], cause: str) -> None:
    if not any(arm.variance for arm in arms):
        raise degenerate_data(
            f"{cause}, which leaves no noise to judge a difference against. Check the columns."
        )


def _fieller(control: Arm, treatment: Arm, critical: float) -> tuple[float, float]:
    a = control.mean**2 - (critical * control.error) ** 2
    b = control.mean * treatment.mean
    c = treatment.mean**2 - (critical * treatment.error) ** 2
    root = math.sqrt(max(0.0, b * b - a * c))
    return (b - root) / a, (b + root) / a

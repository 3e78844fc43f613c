"""Maximum likelihood by Newton's method, on distinct rows weighted by their counts."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np, optimize, special
from stat_agent_mcp.domain.summarising.summaries import Array

_MOST_STEPS, _MOST_HALVINGS = 100, 50
_SETTLED = 1e-13
"""Newton's method stops at a step whose squared length, in standard errors, is below this."""
_LARGEST_THETA_OVER_MEAN, _SMALLEST_THETA = 1e4, 1e-9


class Family(Protocol):
    """The likelihood of one row, as a function of its linear predictor `eta`."""

    def link(self, mean: float) -> Any: ...

    def log_likelihood(self, y: Array, eta: Array) -> Any: ...

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """The log-likelihood's slope, and its curvature with the sign turned."""

    def information(self, eta: Array) -> Any:
        """The expected curvature, from which R takes standard errors."""


class Logit:
    def link(self, mean: float) -> Any:
        return special.logit(mean)

    def log_likelihood(self, y: Array, eta: Array) -> Any:
        return special.log_expit((2 * y - 1) * eta)

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        sign = 2 * y - 1
        return sign * special.expit(-sign * eta), self.information(eta)

    def information(self, eta: Array) -> Any:
        return special.expit(eta) * special.expit(-eta)


class Probit:
    def link(self, mean: float) -> Any:
        return special.ndtri(mean)

    def log_likelihood(self, y: Array, eta: Array) -> Any:
        return special.log_ndtr((2 * y - 1) * eta)

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        sign = 2 * y - 1
        slope = sign * _inverse_mills(sign * eta)
        return slope, slope * (slope + eta)

    def information(self, eta: Array) -> Any:
        return _inverse_mills(eta) * _inverse_mills(-eta)


class Poisson:
    def link(self, mean: float) -> Any:
        return math.log(mean)

    def log_likelihood(self, y: Array, eta: Array) -> Any:
        return y * eta - np.exp(eta) - special.gammaln(y + 1)

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        return y - np.exp(eta), np.exp(eta)

    def information(self, eta: Array) -> Any:
        return np.exp(eta)


@dataclass(frozen=True)
class NegativeBinomial:
    theta: float

    def link(self, mean: float) -> Any:
        return math.log(mean)

    def log_likelihood(self, y: Array, eta: Array) -> Any:
        theta, odds = self.theta, eta - math.log(self.theta)
        ways = -np.log(y + theta) - special.betaln(theta, y + 1)
        return ways + y * special.log_expit(odds) + theta * special.log_expit(-odds)

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        mean = np.exp(eta)
        inflation = 1 + mean / self.theta
        return (y - mean) / inflation, mean * (1 + y / self.theta) / inflation**2

    def information(self, eta: Array) -> Any:
        return self.theta * special.expit(eta - math.log(self.theta))

    def slope_in_theta(self, y: Array, eta: Array) -> Any:
        theta, mean = self.theta, np.exp(eta)
        rising = special.digamma(y + theta) - special.digamma(theta)
        return rising - np.log1p(mean / theta) + (mean - y) / (theta + mean)


def _inverse_mills(z: Array) -> Any:
    return math.sqrt(2 / math.pi) / special.erfcx(-z / math.sqrt(2))


@dataclass(frozen=True)
class Maximum:
    family: Family
    coefficients: Array
    eta: Array
    log_likelihood: float
    converged: bool


@dataclass(frozen=True)
class Likelihood:
    matrix: Array
    """Orthonormal under the counts, with the constant first."""
    y: Array
    counts: Array
    """With any sampling weights, scaled so that they add up to the number of cases."""
    deadline: Deadline

    @property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.counts))

    def at(self, family: Family, coefficients: Array, *, converged: bool = False) -> Maximum:
        eta = self.matrix @ coefficients
        with np.errstate(all="ignore"):
            value = float(self.counts @ family.log_likelihood(self.y, eta))
        return Maximum(family, coefficients, eta, value, converged)

    def of_constant(self, family: Family) -> Maximum:
        coefficients = np.zeros(self.matrix.shape[1])
        coefficients[0] = family.link(self.mean) / self.matrix[0, 0]
        return self.at(family, coefficients)

    def maximised(self, family: Family, start: Array | None = None) -> Maximum:
        point = self.of_constant(family) if start is None else self.at(family, start)
        for _ in range(_MOST_STEPS):
            self.deadline.check()
            slopes, curvatures = family.derivatives(self.y, point.eta)
            gradient = self.matrix.T @ (self.counts * slopes)
            hessian = (self.matrix.T * (self.counts * curvatures)) @ self.matrix
            if not np.isfinite(hessian).all():
                break
            step = np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0].astype(float)
            if gradient @ step < _SETTLED:
                return self.at(family, point.coefficients + step, converged=True)
            if (better := self._uphill(point, step)) is None:
                break
            point = better
        return point

    def with_best_theta(self, poisson: Maximum) -> Maximum | None:
        """The negative binomial's maximum, or None where it is the Poisson's."""
        latest = poisson

        def slope(log_theta: float) -> float:
            nonlocal latest
            family = NegativeBinomial(math.exp(log_theta))
            latest = self.maximised(family, latest.coefficients)
            if not latest.converged:
                raise not_converged()
            return float(self.counts @ family.slope_in_theta(self.y, latest.eta))

        high = math.log(_LARGEST_THETA_OVER_MEAN * max(self.mean, 1))
        if slope(high) >= 0:
            return None
        while slope(high - 2) < 0:
            high -= 2
            if high < math.log(_SMALLEST_THETA):
                raise not_converged()
        slope(optimize.brentq(slope, high - 2, high, xtol=1e-12))
        return latest

    def _uphill(self, point: Maximum, step: Array) -> Maximum | None:
        # Large counts make large terms that cancel, so the sum is noisier than its size suggests.
        noise = 1e-12 * (abs(point.log_likelihood) + self.counts @ abs(self.y * point.eta))
        for halvings in range(_MOST_HALVINGS):
            trial = self.at(point.family, point.coefficients + step / 2**halvings)
            if trial.log_likelihood >= point.log_likelihood - noise:
                return trial
        return None


def not_converged() -> StatError:
    return degenerate_data(
        "The fit did not converge, so there are no estimates to report. Fit fewer terms, or "
        "leave out extreme values with where."
    )

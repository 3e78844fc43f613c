"""Linear regression, and the least-squares steps that two-stage estimation shares with it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stat_agent_mcp.domain.errors import StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression.cross_products import CrossProducts
from stat_agent_mcp.domain.regression.design_matrix import OUTCOME
from stat_agent_mcp.domain.regression.fit import Covariance, Fit, require_spare_rows, sandwich_meat
from stat_agent_mcp.domain.regression.needs import Between, Influence
from stat_agent_mcp.domain.regression.regressors import Role
from stat_agent_mcp.domain.regression.result import FitStatistics
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import quoted

# Below this share of the total, a residual sum taken by subtraction has lost too many digits.
_SAFE_RESIDUAL_SHARE = 1e-4
_EXACT_FIT_SHARE, _STORED_PRECISION = 1e-22, 2e-16


class Scans(Protocol):
    """The further passes over a model's rows. Only an estimator's `fit_` function makes them."""

    def between(self, unit: str, *, by_size: bool) -> dict[int, Between]:
        """See `BetweenOf`."""

    def influence(self, point: PointEstimate) -> Influence:
        """See `InfluenceOf`."""


def fit_ols(products: CrossProducts, scans: Scans) -> Fit:
    offered = products.design.at(Role.CONSTANT, Role.FIXED_EFFECT, Role.PREDICTOR)
    inflation = products.factor.inflation_factors(offered)
    columns = list(inflation)
    point = solve(products, OUTCOME, columns, instruments=columns)
    influence = scans.influence(point) if point.needs_scan else None
    solution = with_errors(products, point, influence)
    return linear_fit(products, inflation, solution, **_ols_statistics(products, columns, solution))


@dataclass(frozen=True, kw_only=True)
class PointEstimate:
    """A regression before its errors. "Weights" combine the design's columns, row by row."""

    target: int
    estimates: Array
    """The coefficients of the reported terms."""
    parameters: int
    """How many parameters were fitted, with the absorbed levels."""
    covariance_factor: Array
    """The square root of the classical covariance, for a residual variance of 1."""
    residual: Array
    """The weights that give a row's residual."""
    directions: Array
    """The weights that give the reported terms, orthonormalised."""
    leverage: Array | None
    """For HC3: the weights that give every fitted term, orthonormalised."""
    residual_squares: float
    needs_scan: bool
    """For robust errors, or for a fit so close that X'X cannot give its residual sum."""


@dataclass(frozen=True)
class Solution:
    point: PointEstimate
    covariance: Covariance
    residual_squares: float
    residual_df: int
    df: int
    """For t and F."""


def solve(
    products: CrossProducts, target: int, columns: Sequence[int], instruments: Sequence[int]
) -> PointEstimate:
    """Regress one column on others, as the instruments predict them. In OLS they are their own."""
    design, spec, factor = products.design, products.design.specification, products.factor.matrix
    require_spare_rows(products.n, len(instruments) + products.absorbed_levels)
    products.require_precision(columns)

    first_q, first_r = np.linalg.qr(factor[:, instruments])
    second_q, second_r = np.linalg.qr(first_q.T @ factor[:, columns])
    slopes = np.linalg.solve(second_r, second_q.T @ first_q.T @ factor[:, target])
    identity = np.eye(factor.shape[1])
    residual = identity[:, target] - identity[:, columns] @ slopes
    orthonormal = identity[:, instruments] @ np.linalg.solve(first_r, second_q)
    squares = float(((factor @ residual) ** 2).sum())

    uncentring = design.uncentring(columns)
    estimates, reported = uncentring @ slopes, slice(-len(uncentring), None)
    if not spec.fixed_effects:
        estimates[0] += design.regressors[target].centre
    is_close_fit = squares < _SAFE_RESIDUAL_SHARE * products.matrix[target, target]
    return PointEstimate(
        target=target,
        estimates=estimates,
        parameters=len(columns) + products.absorbed_levels,
        covariance_factor=(uncentring @ np.linalg.inv(second_r))[:, reported],
        residual=residual,
        directions=orthonormal[:, reported],
        leverage=orthonormal if spec.errors == "hc3" else None,
        residual_squares=squares,
        needs_scan=spec.errors != "classical" or is_close_fit,
    )


def with_errors(
    products: CrossProducts, point: PointEstimate, influence: Influence | None
) -> Solution:
    spec, residual_df = products.design.specification, products.n - point.parameters
    squares = (influence or point).residual_squares
    _require_residual_error(products, point.target, squares)
    variance = squares / residual_df
    factor = variance**0.5 * point.covariance_factor
    if influence is None or spec.errors == "classical":
        return Solution(point, Covariance.classical(factor), squares, residual_df, residual_df)
    meat = sandwich_meat(spec, influence, products.n, point.parameters) / variance
    df = influence.clusters - 1 if spec.cluster_column else residual_df
    return Solution(point, Covariance(factor, meat, influence), squares, residual_df, df)


def linear_fit(
    products: CrossProducts, inflation: dict[int, float], solution: Solution, **statistics: Any
) -> Fit:
    return Fit(
        design=products.design,
        inflation_factors=inflation,
        estimates=solution.point.estimates,
        covariance=solution.covariance,
        degrees_of_freedom=[solution.df] * len(solution.point.estimates),
        statistics=FitStatistics(
            n_observations=products.n,
            residual_degrees_of_freedom=solution.residual_df,
            r_squared=1 - solution.residual_squares / products.total_squares,
            residual_standard_error=math.sqrt(solution.residual_squares / solution.residual_df),
            **statistics,
        ),
        absorbed_levels=products.absorbed_levels,
    )


def exact_fit(outcome: str) -> StatError:
    return degenerate_data(
        f"The model reproduces {quoted(outcome)} exactly, so there is no error to measure. A "
        "predictor or fixed effect probably restates the outcome: leave it out."
    )


def _ols_statistics(
    products: CrossProducts, columns: list[int], solution: Solution
) -> dict[str, float]:
    n, squares, df = products.n, solution.residual_squares, solution.residual_df
    log_likelihood = -n / 2 * (math.log(2 * math.pi * squares / n) + 1)
    statistics = {
        "log_likelihood": log_likelihood,
        "aic": 2 * (n - df + 1 - log_likelihood),
        "adjusted_r_squared": 1 - squares / df / (products.total_squares / (n - 1)),
    }
    if products.design.specification.fixed_effects:
        effects = [x for x in columns if x not in products.design.at(Role.PREDICTOR)]
        within = products.factor.residual_squares(OUTCOME, effects)
        statistics["within_r_squared"] = 1 - squares / within
    return statistics


def _require_residual_error(products: CrossProducts, target: int, squares: float) -> None:
    regressor = products.design.regressors[target]
    rounding = products.n * (_STORED_PRECISION * regressor.centre) ** 2
    if squares > _EXACT_FIT_SHARE * products.matrix[target, target] + rounding:
        return
    if target == OUTCOME:
        raise exact_fit(regressor.name)
    raise degenerate_data(
        f"The instruments reproduce {quoted(regressor.name)} exactly, so they are as confounded "
        "as it is. Choose other instruments, or use ols."
    )

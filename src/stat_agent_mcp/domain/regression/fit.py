"""What every estimator returns, and the corrections and refusals that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.errors import degenerate_data, insufficient_observations
from stat_agent_mcp.domain.libraries import np, special, stats
from stat_agent_mcp.domain.regression.design_matrix import DesignMatrix
from stat_agent_mcp.domain.regression.needs import Influence
from stat_agent_mcp.domain.regression.residuals import LinearForm, Residuals
from stat_agent_mcp.domain.regression.result import FitStatistics, JointTest
from stat_agent_mcp.domain.regression.specification import Specification
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import quoted

_ROUNDING = 1e-10


@dataclass(frozen=True)
class Covariance:
    """The sandwich `factor @ meat @ factor.T`, in parts: multiplying out halves its digits."""

    factor: Array
    """Upper triangular. `factor @ factor.T` is the classical covariance."""
    meat: Array
    influence: Influence | None = None

    @classmethod
    def classical(cls, factor: Array) -> Self:
        return cls(factor, np.eye(len(factor)))

    @cached_property
    def variance_ratios(self) -> Array:
        """Each term's variance over its classical variance."""
        directions = self.factor / np.linalg.norm(self.factor, axis=1, keepdims=True)
        return np.asarray((directions @ self.meat * directions).sum(axis=1))

    @cached_property
    def errors(self) -> Array:
        """NaN where only rounding is left, as for a dummy that marks one cluster: its residuals
        sum to zero by construction."""
        ratios = np.where(self.variance_ratios > _ROUNDING, self.variance_ratios, np.nan)
        return np.asarray(np.linalg.norm(self.factor, axis=1) * np.sqrt(ratios))

    def wald(self, estimates: Array, count: int, df: float | None) -> JointTest | None:
        """The test that the last `count` estimates are zero, if their covariance has full rank."""
        if not count or (self.influence and self.influence.clusters <= count):
            return None
        last = slice(-count, None)
        values, vectors = np.linalg.eigh(self.meat[last, last])
        if values[0] < _ROUNDING:
            return None
        whitened = np.linalg.solve(self.factor[last, last], estimates[last])
        wald = float(((whitened @ vectors) ** 2 / values).sum())
        if df is None:
            return chi_square("Wald chi-square", wald, count)
        p_value = stats.f.sf(wald / count, count, df)
        return JointTest(
            name="F", statistic=wald / count, degrees_of_freedom=[count, df], p_value=p_value
        )


@dataclass(frozen=True, kw_only=True)
class Fit:
    design: DesignMatrix
    inflation_factors: dict[int, float]
    """By position in the design, for each column that was fitted."""
    estimates: Array
    """Of the reported terms."""
    covariance: Covariance
    degrees_of_freedom: Sequence[float] | None
    """For each reported term's t, or None for z."""
    statistics: FitStatistics
    absorbed_levels: int = 0
    caveats: Sequence[Caveat] = ()
    joint_degrees_of_freedom: float | None = None
    """The denominator's in the F of every slope, where it is not that of each t."""
    effective_clusters: Mapping[int, float] = field(default_factory=dict)
    """By index among the reported terms. See `Influence`."""
    form: LinearForm | None = None
    """A linear model's, from which the residuals of any rows follow."""
    residuals: Residuals | None = None

    @cached_property
    def terms(self) -> list[int]:
        return self.design.reported(list(self.inflation_factors))

    @property
    def slopes(self) -> list[int]:
        """The indices of the reported terms, but for the intercept."""
        return [index for index, position in enumerate(self.terms) if position]

    def names(self, indices: Sequence[int]) -> list[str]:
        return self.design.names([self.terms[index] for index in indices])

    def statistic(self, index: int) -> float:
        return float(self.estimates[index] / self.covariance.errors[index])

    def is_clear(self, index: int, variance_ratio: float = 1, df: float | None = None) -> bool:
        """Whether a term is a finding, or would be with a larger variance or fewer degrees."""
        df = df or (self.degrees_of_freedom[index] if self.degrees_of_freedom else None)
        tail = self.design.specification.alpha / 2
        critical = -special.stdtrit(df, tail) if df else -special.ndtri(tail)
        return bool(abs(self.statistic(index)) > critical * variance_ratio**0.5)

    @cached_property
    def joint_test(self) -> JointTest | None:
        """That every reported term but the intercept is zero."""
        dfs = self.degrees_of_freedom
        df = self.joint_degrees_of_freedom or (dfs[-1] if dfs else None)
        return self.covariance.wald(self.estimates, len(self.slopes), df)


def chi_square(name: str, statistic: float, df: int) -> JointTest:
    p_value = stats.chi2.sf(statistic, df)
    return JointTest(name=name, statistic=statistic, degrees_of_freedom=[df], p_value=p_value)


def sandwich_meat(specification: Specification, influence: Influence, n: int, k: int) -> Array:
    """The meat of a robust covariance, with its small-sample correction."""
    if influence.self_fitting_rows:
        raise degenerate_data(
            f"hc3 is undefined, because {influence.self_fitting_rows:,} row(s) have a term to "
            "themselves, as the only row of a level does. Leave those out with where, or use hc1."
        )
    if specification.errors != "cluster":
        return influence.products * (n / (n - k) if specification.errors == "hc1" else 1)
    if (clusters := influence.clusters) < 2:
        raise insufficient_observations(
            f"Column {quoted(specification.cluster_column)} has one value in the included rows, "
            "and clustered errors need many. Choose another cluster_column."
        )
    return influence.products * (clusters / (clusters - 1) * (n - 1) / (n - k))


def counted_parameters(
    spec: Specification,
    levels: Mapping[str, int],
    fitted: int,
    terms: int,
    clusters: int,
    pairs: Callable[[str], int],
) -> int:
    """K in the correction of robust errors, from the number of parameters and reported terms.

    A fixed effect whose every level lies in one cluster costs the clusters nothing, so it is left
    out, as in fixest. `levels` counts each effect's levels, and `pairs` its combinations with the
    clusters.
    """
    if not spec.may_nest_effects or spec.count_nested_effects:
        return fitted
    crossed = [
        count
        for name, count in levels.items()
        if name != spec.cluster_column and (count < clusters or pairs(name) > count)
    ]
    if len(crossed) == len(levels):
        return fitted
    return min(fitted, terms + 1 + sum(count - 1 for count in crossed))


def require_spare_rows(n: int, k: int) -> None:
    if n <= k:
        raise insufficient_observations(
            f"The {n:,} usable row(s) are used up by the model's terms and fixed effects, which "
            "leaves none to measure the error. Fit fewer terms, or more rows."
        )

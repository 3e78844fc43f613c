"""Estimates from weighted or clustered totals, with errors by Taylor linearisation.

The conventions are those of R's `survey` package, for sampling units drawn with replacement.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain.errors import degenerate_data, insufficient_observations
from stat_agent_mcp.domain.findings import GroupSummary, Interval
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import Side
from stat_agent_mcp.domain.procedures.inference import t_interval, t_tail
from stat_agent_mcp.domain.summarising.summaries import Array, Key
from stat_agent_mcp.domain.summarising.totals import Totals
from stat_agent_mcp.domain.values import Label, label_of, quoted

_ROUNDING_NOISE = 1e-13


@dataclass(frozen=True)
class Estimate:
    value: float
    gradient: Array
    """How it moves with each of the totals."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.gradient - other.gradient)


class Linearised:
    def __init__(self, totals: Totals) -> None:
        self.totals, self.keys, self.units = totals, list(totals.cases), totals.unit_count
        self._width = len(totals.products) // len(self.keys)
        self._sums = totals.sums[:, : self._width].ravel()

    def require_groups(self, names: Sequence[Label]) -> None:
        for name in names:
            if (
                max((n for k, n in self.totals.units.items() if k[0] == label_of(name)), default=0)
                < 2
            ):
                raise insufficient_observations(
                    f"Group {quoted(name)} has too few independent units to measure its error. "
                    "Choose other groups with group_values, or widen where."
                )

    def mean(self, key: Key, term: int = 0) -> Estimate:
        row = self.keys.index(key)
        weight, total = self._unit_vector(row, 0), self._unit_vector(row, 1 + term)
        above = self._ratio(total, weight)
        return Estimate(self.totals.origins[row, term] + above.value, above.gradient)

    def share(self, part: Callable[[Key], bool], group: Label | None = None) -> Estimate:
        """The weighted share of a group, or else of everything, whose keys are in `part`."""
        whole = np.array([group is None or key[0] == group for key in self.keys], dtype=float)
        return self._ratio(whole * [part(key) for key in self.keys], whole)

    def cases(self, part: Callable[[Key], bool]) -> int:
        return sum(n for key, n in self.totals.cases.items() if part(key))

    def correlation(self) -> Estimate:
        weight, *sums = self._sums
        x, y, xx, xy, yy = means = np.array(sums) / weight
        first, cross, second = xx - x * x, xy - x * y, yy - y * y
        if not (first > _ROUNDING_NOISE * xx and second > _ROUNDING_NOISE * yy):
            raise designs.no_variation("One of the two columns", "Choose another column.")
        r = cross / (scale := math.sqrt(first) * math.sqrt(second))
        slopes = np.array([r * x / first - y / scale, r * y / second - x / scale])
        slopes = np.append(slopes, [-r / first / 2, 1 / scale, -r / second / 2])
        return Estimate(r, np.append(-slopes @ means, slopes) / weight)

    def standard_deviation(self, key: Key, term: int = 0) -> float:
        row, terms = self.keys.index(key), self.totals.origins.shape[1]
        square = 1 + terms + sum(range(terms - term + 1, terms + 1))
        weight, total, squares = self.totals.sums[row, [0, 1 + term, square]]
        n = self.totals.cases[key]
        return math.sqrt(max(0, squares / weight - (total / weight) ** 2) * n / max(1, n - 1))

    def mean_summary(self, name: Label, key: Key, term: int = 0) -> GroupSummary:
        return GroupSummary(
            group_value=designs.shown(name),
            sample_size=self.totals.cases[key],
            mean=self.mean(key, term).value,
            standard_deviation=self.standard_deviation(key, term),
        )

    def covariance(self, estimates: Sequence[Estimate]) -> Array:
        """A ratio's scores add up to zero, so they need no centring."""
        gradients = np.array([estimate.gradient for estimate in estimates])
        products: Array = gradients @ self.totals.products @ gradients.T
        return products * self.units / (self.units - 1)

    def error(self, estimate: Estimate) -> float:
        if self.units < 3:
            raise insufficient_observations(
                f"There are {self.units} independent unit(s), and this test needs 3 or more. Check "
                "unit_column, or widen where."
            )
        variance = float(self.covariance([estimate])[0, 0])
        if variance <= _ROUNDING_NOISE * estimate.gradient**2 @ np.diag(self.totals.products):
            raise designs.no_variation("From one unit to the next, the outcome")
        return math.sqrt(variance)

    def t_test(
        self, estimate: Estimate, null: float, alpha: float, side: Side, lost: int = 2
    ) -> dict[str, Any]:
        """A finding's figures, as `svyttest` gives them. `lost` counts degrees of freedom."""
        error, df = self.error(estimate), self.units - lost
        statistic = (estimate.value - null) / error
        return {
            "statistic": statistic,
            "degrees_of_freedom": [df],
            "p_value": t_tail(statistic, df, side),
            "estimate": estimate.value,
            "confidence_interval": t_interval(
                estimate.value, error, df, alpha, side, "linearised_t"
            ),
        }

    def wald(self, contrasts: Sequence[Estimate]) -> dict[str, Any]:
        """The F test that all the contrasts are zero."""
        count, values = len(contrasts), np.array([contrast.value for contrast in contrasts])
        scales = np.array([self.error(contrast) for contrast in contrasts])
        correlations = self.covariance(contrasts) / np.outer(scales, scales)
        if (df := self.units - 1 - count) < 1 or np.linalg.matrix_rank(correlations, 1e-10) < count:
            raise degenerate_data(
                "There are too few independent units to compare this many groups. Name fewer in "
                "group_values."
            )
        statistic = float(values / scales @ np.linalg.solve(correlations, values / scales)) / count
        return _f_test(statistic, count, df)

    def rao_scott(
        self, pearson: float, cells: Sequence[Estimate], contrasts: Array, shares: Array
    ) -> dict[str, Any]:
        """Pearson's statistic for one case, over its design effects: `svychisq`'s F.

        The columns of `contrasts` are the combinations of the cells' log `shares` that are tested.
        """
        scaled = contrasts * np.divide(1, shares, np.zeros(len(shares)), where=shares > 0)[:, None]
        effects = np.linalg.pinv(contrasts.T @ scaled) @ scaled.T @ self.covariance(cells) @ scaled
        if (total := float(np.trace(effects))) <= _ROUNDING_NOISE / self.units:
            raise designs.no_variation("From one unit to the next, the outcome")
        df = total**2 / float(np.trace(effects @ effects))
        return _f_test(pearson / total, df, df * (self.units - 1))

    def _unit_vector(self, row: int, column: int) -> Array:
        return np.eye(1, len(self._sums), row * self._width + column).ravel()

    def _ratio(self, numerator: Array, denominator: Array) -> Estimate:
        below = float(denominator @ self._sums)
        value = float(numerator @ self._sums) / below
        return Estimate(value, (numerator - value * denominator) / below)


def transformed(interval: Interval, back: Callable[[float], float], method: str) -> Interval:
    lower = back(-math.inf if interval.lower is None else interval.lower)
    upper = back(math.inf if interval.upper is None else interval.upper)
    return Interval(lower=lower, upper=upper, level=interval.level, method=method)


def _f_test(statistic: float, *df: float) -> dict[str, Any]:
    p_value = stats.f.sf(statistic, *df)
    return {"statistic": statistic, "degrees_of_freedom": list(df), "p_value": p_value}

"""The few numbers that stand in for the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from stat_agent_mcp.domain.errors import StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.values import Label

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[np.float64]
else:
    Array = Any  # So that a module can import the name without loading NumPy.

Key = tuple[Label, ...]
Counts = dict[Key, int]

# Outside these spreads, squares overflow or lose their digits.
_SMALLEST_SPREAD, _LARGEST_SPREAD = 1e-140, 1e140


@dataclass(frozen=True)
class Moments:
    """One group's first two moments, over one or more variables.

    A mean is `origin + offset`. The parts stay apart because near 1e12 their sum has lost the
    digits in which two groups differ.
    """

    n: int
    """The number of cases: rows, or the sum of their counts."""
    origin: Array
    offset: Array
    comoments: Array
    """Sums of products of deviations from the means."""
    minimum: Array
    maximum: Array
    weight: float = math.nan
    """What the rows weigh together: the divisor in all the algebra. By default each weighs 1."""

    def __post_init__(self) -> None:
        if math.isnan(self.weight):
            object.__setattr__(self, "weight", self.n)

    @classmethod
    def from_sums(
        cls,
        n: int,
        origin: Array,
        sums: Array,
        products: Array,
        minimum: Array,
        maximum: Array,
        weight: float | None = None,
    ) -> Self:
        """Build from the sums, and the sums of products, of deviations from `origin`."""
        weight = weight or n
        # Constants are told by min = max, since rounding leaves them a variance above zero.
        varies = minimum != maximum
        with np.errstate(all="ignore"):
            spread = (maximum - minimum)[varies]
            centred = products - np.outer(sums, sums) / weight
        if ((spread < _SMALLEST_SPREAD) | (spread > _LARGEST_SPREAD)).any():
            raise out_of_range()
        origin, offset = np.where(varies, origin, minimum), np.where(varies, sums / weight, 0)
        comoments = np.where(np.outer(varies, varies), centred, 0)
        return cls(n, origin, offset, comoments, minimum, maximum, weight)

    @classmethod
    def from_rows(
        cls, matrix: Array, counts: Array | None = None, weights: Array | None = None
    ) -> Self:
        counts = np.ones(len(matrix)) if counts is None else counts
        weights = counts if weights is None else counts * weights
        # A median of the cases, not of the rows, or a rare far value could cost digits.
        origin = np.array(
            [np.quantile(x, 0.5, weights=weights, method="inverted_cdf") for x in matrix.T]
        )
        shifted, ends = matrix - origin, (matrix.min(0), matrix.max(0))
        products = (shifted.T * weights) @ shifted
        return cls.from_sums(
            round(counts.sum()), origin, weights @ shifted, products, *ends, float(weights.sum())
        )

    def of(self, variable: int) -> Moments:
        """The moments of one variable alone. `mean`, `variance` and the like mean the first."""
        return self.over([variable])

    def over(self, variables: list[int]) -> Moments:
        return Moments(
            self.n,
            self.origin[variables],
            self.offset[variables],
            self.comoments[np.ix_(variables, variables)],
            self.minimum[variables],
            self.maximum[variables],
            self.weight,
        )

    def pooled_with(self, other: Moments) -> Moments:
        """The moments of both groups' rows together."""
        weight, gap = self.weight + other.weight, other.means_above(self.origin) - self.offset
        between = np.outer(gap, gap) * (self.weight * other.weight / weight)
        return Moments(
            self.n + other.n,
            self.origin,
            self.offset + gap * other.weight / weight,
            self.comoments + other.comoments + between,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
            weight,
        )

    @property
    def means(self) -> Array:
        return self.origin + self.offset

    def means_above(self, origin: Array | float) -> Array:
        return (self.origin - origin) + self.offset

    @property
    def mean(self) -> float:
        return float(self.means[0])

    @property
    def variance(self) -> float:
        return float(self.comoments[0, 0]) / (self.weight - 1) if self.weight > 1 else math.nan

    @property
    def standard_deviation(self) -> float:
        return math.sqrt(self.variance)

    @property
    def is_constant(self) -> bool:
        return bool(self.minimum[0] == self.maximum[0])

    def mean_minus(self, other: Moments) -> float:
        return float(self.means_above(other.origin)[0] - other.offset[0])


@dataclass(frozen=True)
class RankedGroup:
    """A group among ranked rows. A row's wins are the other groups' rows below it, ties half."""

    n: int
    rank_sum: float
    squared_wins: float
    """Summed over the rows where there are two groups, and otherwise zero."""

    @property
    def mean_rank(self) -> float:
        return self.rank_sum / self.n

    @property
    def wins(self) -> float:
        return self.rank_sum - self.n * (self.n + 1) / 2

    @property
    def variance_of_wins(self) -> float:
        return (self.squared_wins - self.wins**2 / self.n) / (self.n - 1) if self.n > 1 else 0.0


@dataclass(frozen=True)
class Ranks:
    groups: dict[Key, RankedGroup]
    ties: float
    """The sum of t^3 - t over the sizes of the sets of equal values."""
    distinct: int

    def __iter__(self) -> Iterator[Key]:
        return iter(self.groups)

    @property
    def n(self) -> int:
        return sum(group.n for group in self.groups.values())

    @property
    def variance(self) -> float:
        """The sample variance of all the ranks."""
        return (self.n**3 - self.n - self.ties) / (12 * (self.n - 1))


@dataclass(frozen=True)
class Products:
    """Sums of squares of two variables about their means, and of their product."""

    n: int
    first: float
    second: float
    cross: float


GroupedMoments = dict[Key, Moments]
GroupedValues = dict[Key, Array]
"""Each key's values, sorted."""


def out_of_range() -> StatError:
    return degenerate_data(
        "The values are too large or too small to square in floating point. Rescale the column, "
        "or leave placeholder values out with where."
    )

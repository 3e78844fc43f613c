"""The needs that rest on values in order: quantiles, distances from a median, cumulative gaps."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Array, Key, Moments

# In standard errors of a rank: close together where verdicts are decided, and sparse beyond.
_STEPS = (*(quarter / 4 for quarter in range(15)), 4, 5, 6.5, 8.5, 12, 18, 27, 38)


class TieSet(NamedTuple):
    """The cases that share a value. Ranks count from 1."""

    first_rank: int
    last_rank: int
    value: float


@dataclass(frozen=True)
class RankedValues:
    """Some of a group's tie sets, in order, always with the lowest and the highest."""

    n: int
    tie_sets: tuple[TieSet, ...]

    def at(self, rank: int) -> float:
        return next(x.value for x in self.tie_sets if x.first_rank <= rank <= x.last_rank)

    def quantile(self, share: float, origin: float = 0) -> float:
        """R's type 7, less an origin."""
        below, above = (self.at(rank) - origin for rank in ranks_around(self.n, share))
        return below + (above - below) * ((self.n - 1) * share % 1)


def ranks_around(n: int, share: float) -> tuple[int, int]:
    """The ranks between which a quantile is interpolated."""
    return 1 + math.floor((n - 1) * share), 1 + math.ceil((n - 1) * share)


@dataclass(frozen=True, kw_only=True)
class QuantilesOf(Need[dict[Key, RankedValues]]):
    """For each key, the values at a grid of ranks about one quantile of a number."""

    quantile: float

    takes = ("count",)

    def ranks(self, n: int) -> list[int]:
        centre, error = n * self.quantile, math.sqrt(n * self.quantile * (1 - self.quantile))
        grid = (1 + math.floor(centre + sign * z * error) for z in _STEPS for sign in (-1, 1))
        return sorted({1, n, *ranks_around(n, self.quantile), *(x for x in grid if 1 < x < n)})


@dataclass(frozen=True)
class Deviations:
    """How far a group's values lie from their median."""

    median: float
    moments: Moments
    """Of two variables: the deviation, and its absolute value."""

    @classmethod
    def from_rows(cls, values: Array, counts: Array | None = None) -> Self:
        counts = np.ones(len(values)) if counts is None else counts
        order = np.argsort(values)
        middle = np.searchsorted(counts[order].cumsum(), ranks_around(round(counts.sum()), 0.5))
        low, high = values[order][middle].tolist()
        # In two steps, since near 1e12 the median itself may fall between two doubles.
        deviations = values - low - (high - low) / 2
        both = np.column_stack([deviations, abs(deviations)])
        return cls(low / 2 + high / 2, Moments.from_rows(both, counts))

    @property
    def signed(self) -> Moments:
        return self.moments.of(0)

    @property
    def absolute(self) -> Moments:
        return self.moments.of(1)


@dataclass(frozen=True, kw_only=True)
class DeviationsOf(Need[dict[Key, Deviations]]):
    """For each key, the moments of a number's deviations from its median."""

    takes = ("count",)


class CumulativeCount(NamedTuple):
    """A group's `n` cases, of which `up_to` are at or below `value`."""

    n: int
    value: float
    up_to: int
    tied: int
    """The cases of both groups that have this very value."""


@dataclass(frozen=True, kw_only=True)
class WidestGapOf(Need[dict[Key, CumulativeCount]]):
    """Two groups' counts at the lowest value where their cumulative shares are furthest apart.

    Unless both of `groups` have cases, there is no gap and the summary is empty.
    """

    sign: int = 0
    """1 counts only gaps in which the first group's share is the larger, and -1 the others."""

    takes = ("count",)

    @property
    def keys(self) -> list[Key]:
        return [(label,) for label in self.groups or ()]

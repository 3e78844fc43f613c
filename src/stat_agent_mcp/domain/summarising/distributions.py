"""The needs that describe how values are spread, and their summaries."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Key, Moments

S = TypeVar("S")
Range = tuple[float, float]
Point = tuple[float, float]
Bins = dict[Key, dict[int, S]]
"""For each key, a summary of each bin that has rows."""

_QUARTERS = (0.25, 0.5, 0.75)
_WHISKER_REACH = 1.5
_TAIL_SHARE, _SHORTEST_TAIL = 0.01, 3


@dataclass(frozen=True)
class OrderStatistics:
    """A group's values at the few ranks, counted from 1, from which its quartiles follow."""

    n: int
    at_rank: Mapping[int, float]

    @staticmethod
    def ranks(n: int) -> list[int]:
        places = [1 + (n - 1) * share for share in _QUARTERS]
        around = [rounding(place) for place in places for rounding in (math.floor, math.ceil)]
        return sorted({1, 1 + _tail(n), *around, n - _tail(n), n})

    @property
    def extremes(self) -> Range:
        return self.at_rank[1], self.at_rank[self.n]

    @property
    def quartiles(self) -> list[float]:
        """Interpolated as NumPy and R do by default."""
        return [self._at(1 + (self.n - 1) * share) for share in _QUARTERS]

    @property
    def fences(self) -> list[Range]:
        """The furthest that a box's `whiskers` and its `bulk` may reach."""
        first, _, third = self.quartiles
        low, high = self.at_rank[1 + _tail(self.n)], self.at_rank[self.n - _tail(self.n)]
        bulk = self._widened(low, high, 1) if low < high else self.extremes
        return [self._widened(first, third, _WHISKER_REACH), bulk]

    def _at(self, place: float) -> float:
        below, above = self.at_rank[math.floor(place)], self.at_rank[math.ceil(place)]
        share = place % 1
        return below if below == above else below * (1 - share) + above * share

    def _widened(self, low: float, high: float, by: float) -> Range:
        (least, most), margin = self.extremes, by * (high - low)
        return max(low - margin, least), min(high + margin, most)


def _tail(n: int) -> int:
    """How many values at each end may be left out of the `bulk`."""
    return max(int(n * _TAIL_SHARE), min(_SHORTEST_TAIL, n // 5))


@dataclass(frozen=True)
class FencedRange:
    """The furthest values inside a pair of fences, and how many lie outside."""

    lowest: float
    highest: float
    below: int
    above: int


@dataclass(frozen=True)
class Box:
    order_statistics: OrderStatistics
    whiskers: FencedRange
    bulk: FencedRange
    """All but the values so far out that showing them would flatten the rest."""

    @classmethod
    def of(cls, ascending: list[float]) -> Self:
        n = len(ascending)
        order_statistics = OrderStatistics(
            n, {rank: ascending[rank - 1] for rank in OrderStatistics.ranks(n)}
        )
        return cls(
            order_statistics, *(_fenced(ascending, *fence) for fence in order_statistics.fences)
        )


def _fenced(ascending: list[float], low: float, high: float) -> FencedRange:
    below, up_to = bisect_left(ascending, low), bisect_right(ascending, high)
    return FencedRange(ascending[below], ascending[up_to - 1], below, len(ascending) - up_to)


@dataclass(frozen=True, kw_only=True)
class BoxesOf(Need[dict[Key, Box]]):
    """The quartiles, whiskers and bulk of the first number, for each key."""


@dataclass(frozen=True, kw_only=True)
class BinCountsOf(Need[Bins[int]]):
    """For each key, the rows in each bin of the first number.

    A bin's index is the number of edges at or below its values, so 0 is below them all.
    """

    edges: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class BinMomentsOf(Need[Bins[Moments]]):
    """For each key, the moments of the second number in each bin of the first."""

    edges: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class PointsOf(Need[dict[Key, list[Point]]]):
    """Two numbers of each row, for each key. Ask with a capped scope, as these are rows."""

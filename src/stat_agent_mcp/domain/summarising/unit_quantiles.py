"""Quantiles in an experiment, where rows may share a unit. A unit in several groups is left out."""

import math
from dataclasses import dataclass
from typing import Self

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import Need, S_co
from stat_agent_mcp.domain.summarising.order_statistics import RankedValues, ranks_around
from stat_agent_mcp.domain.summarising.summaries import Key

ERRORS_APART = 1.959963984540054
"""The interval that a quantile's standard error is read from is the one at 95%."""


@dataclass(frozen=True, kw_only=True)
class UnitQuantile(Need[S_co]):
    quantile: float
    unit: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return *super().columns, *filter(None, [self.unit])

    def ranks(self, n: int) -> list[int]:
        return sorted({*ranks_around(n, self.quantile), n})


@dataclass(frozen=True, kw_only=True)
class CapOf(UnitQuantile[float | None]):
    """A quantile of the first number, or of each unit's total, over all groups and without 0."""


@dataclass(frozen=True)
class ShareBelow:
    """Sums over a group's units of n, their rows, and b, those at or below its quantile."""

    units: int
    b: int
    n: int
    bb: int
    bn: int
    nn: int

    @classmethod
    def of_rows(cls, below: int, rows: int) -> Self:
        return cls(rows, below, rows, below, below, rows)

    @property
    def design_effect(self) -> float:
        """The variance of the share over what independent rows would give, and at least 1."""
        if self.units in {1, self.n} or self.b in {0, self.n}:
            return self.nn / self.n  # Nothing shows how alike a unit's rows are, so wholly.
        squares = self.bb * self.n**2 - 2 * self.bn * self.b * self.n + self.nn * self.b**2
        independent = self.b * (self.n - self.b) * self.n
        return max(1, squares / independent * self.units / (self.units - 1))


@dataclass(frozen=True)
class QuantileSpread:
    """A group's quantile, and the values between which its true one lies (Woodruff's interval)."""

    share: ShareBelow
    value: float
    ends: tuple[float, float] | None
    """None where the interval reaches past the rows."""
    step: float
    """Where so many rows are tied that the values count as discrete: the gap to the next one."""


@dataclass(frozen=True, kw_only=True)
class QuantileSpreadOf(UnitQuantile[dict[Key, QuantileSpread]]):
    """It takes a sort for the quantile, a scan for `ShareBelow`, and a sort for `further_ranks`."""

    def threshold(self, ranked: RankedValues) -> float:
        """The same rows are at or below this as the quantile, and it needs no arithmetic."""
        return ranked.at(ranks_around(ranked.n, self.quantile)[0])

    def further_ranks(self, ranked: RankedValues, share: ShareBelow) -> list[int]:
        ranks = *self._ends(share), *self._neighbours(ranked), ranked.n
        return sorted({rank for rank in ranks if 1 <= rank <= ranked.n})

    def spread(
        self, ranked: RankedValues, share: ShareBelow, further: RankedValues
    ) -> QuantileSpread:
        (low, high), (below, above) = self._ends(share), self._neighbours(ranked)
        ends = (further.at(low), further.at(high)) if low >= 1 and high <= ranked.n else None
        others = [further.at(rank) for rank in (below, above) if 1 <= rank <= ranked.n]
        gaps = abs(np.array(others) - self.threshold(ranked))
        is_discrete = others and above - below - 1 > max(1, self._rank_error(share) / 2)
        step = float(gaps.min()) if is_discrete else 0.0
        return QuantileSpread(share, ranked.quantile(self.quantile), ends, step)

    def _rank_error(self, share: ShareBelow) -> float:
        return math.sqrt(share.n * self.quantile * (1 - self.quantile) * share.design_effect)

    def _ends(self, share: ShareBelow) -> tuple[int, int]:
        centre, reach = 1 + (share.n - 1) * self.quantile, ERRORS_APART * self._rank_error(share)
        return round(centre - reach), round(centre + reach)

    def _neighbours(self, ranked: RankedValues) -> tuple[int, int]:
        [tied] = (x for x in ranked.tie_sets if x.value == self.threshold(ranked))
        return tied.first_rank - 1, tied.last_rank + 1

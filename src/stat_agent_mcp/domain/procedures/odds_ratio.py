"""The odds ratio that Fisher's exact test reports."""

import math
from collections.abc import Callable, Sequence

from stat_agent_mcp.domain.libraries import np, optimize, special, stats
from stat_agent_mcp.domain.summarising.summaries import Array

_WIDEST_LOG_ODDS = 700.0


class ConditionalOdds:
    """The conditional odds ratio of a 2x2 table, with its exact interval.

    SciPy sums over every table with the same margins, which takes minutes once those are large.
    Only tables near the observed one carry any weight, so this sums over those.
    """

    def __init__(self, table: Sequence[Sequence[int]], alpha: float) -> None:
        (a, b), (c, d) = table
        deviation = sum(1 / (count + 1) for count in (a, b, c, d)) ** -0.5
        z = abs(stats.norm.isf(alpha / 2))
        reach = math.ceil((z + 10) * (deviation + z))
        # A table is known by its shift: how far its first cell lies above the observed one.
        self._shifts = np.arange(-min(a, d, reach), min(b, c, reach) + 1, dtype=float)
        s = self._shifts[:-1]
        steps = np.log((b - s) * (c - s) / ((a + s + 1) * (d + s + 1)))
        self._log_weights = np.append(0, np.cumsum(steps))
        self._is_lowest, self._is_highest = not min(a, d), not min(b, c)

    @property
    def estimate(self) -> float:
        if self._is_lowest or self._is_highest:
            return 0.0 if self._is_lowest else math.inf
        return self._odds_where(lambda chances: chances @ self._shifts)

    def ends(self, tail: float) -> tuple[float, float]:
        """The odds ratios that leave this chance of a table as high, and of one as low."""

        def end(as_extreme: Array) -> float:
            return self._odds_where(lambda chances: chances @ as_extreme - tail)

        lower = 0.0 if self._is_lowest else end((self._shifts >= 0).astype(float))
        return lower, math.inf if self._is_highest else end((self._shifts <= 0).astype(float))

    def _odds_where(self, gap: Callable[[Array], Array]) -> float:
        def gap_at(log_odds: float) -> float:
            return float(gap(special.softmax(self._log_weights + log_odds * self._shifts)))

        return math.exp(optimize.brentq(gap_at, -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS, maxiter=500))

"""The largest t among all pairs of several groups: Tukey's studentized range over root two.

SciPy's adaptive integral would keep Games-Howell busy for many seconds, and its far tail is noise.
These integrands are smooth and die away, so sums over even grids match it and are far quicker.
"""

import math
from functools import lru_cache

from stat_agent_mcp.domain.libraries import np, optimize, special, stats
from stat_agent_mcp.domain.summarising.summaries import Array

# The grids do not reach further out, where Bonferroni's bound is safe and nearly tight.
_SMALLEST_INTEGRATED_TAIL = 1e-10
_NEGLIGIBLE_LOG_DENSITY = 50


def tail(t: float, groups: int, df: float) -> float:
    """The chance that some pair's t is this large, if all the means are equal."""
    bonferroni = math.comb(groups, 2) * 2 * float(special.stdtr(df, -t))
    if groups == 2 or bonferroni < _SMALLEST_INTEGRATED_TAIL:
        return bonferroni
    depth, step = _NEGLIGIBLE_LOG_DENSITY / df, min(0.05, 0.4 / math.sqrt(df))
    log_scale = np.arange(-depth - math.sqrt(depth), math.sqrt(depth), step)
    density = np.exp(df * (log_scale - np.expm1(2 * log_scale) / 2))
    wider = _normal_range_tail(t * math.sqrt(2) * np.exp(log_scale), groups)
    return min(1.0, float(np.average(wider, weights=density)))


@lru_cache(maxsize=256)
def critical_t(alpha: float, groups: int, df: float) -> float:
    lowest, highest = stats.t.isf([alpha / 2, alpha / 2 / math.comb(groups, 2)], df)
    if groups == 2 or alpha < _SMALLEST_INTEGRATED_TAIL:
        return float(highest)
    # The tail's logarithm is nearly straight, so the search takes few steps.
    return float(
        optimize.brentq(lambda t: math.log(tail(t, groups, df) / alpha), lowest, highest, xtol=1e-8)
    )


def _normal_range_tail(widths: Array, groups: int) -> Array:
    """The chance that the range of standard normals passes each width."""
    largest = np.arange(-6, 11, 0.2)
    below = special.ndtr(largest)
    density = np.exp(-(largest**2) / 2) * below ** (groups - 1)
    far_below = np.minimum(special.ndtr(largest - widths[:, None]) / below, 1)
    any_is_far = -np.expm1(special.xlog1py(groups - 1, -far_below))
    chances: Array = any_is_far @ density / density.sum()
    return chances

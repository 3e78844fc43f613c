"""Pairwise comparisons that keep the family-wise error at alpha."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import TypeVar

from stat_agent_mcp.domain.findings import Comparison, Interval
from stat_agent_mcp.domain.libraries import np, optimize, special, stats
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import Label

MAX_COMPARISONS = 66
"""Every pair of twelve groups."""

G = TypeVar("G")
# The grids do not reach further out, where Bonferroni's bound is safe and nearly tight.
_SMALLEST_INTEGRATED_TAIL = 1e-10
_NEGLIGIBLE_LOG_DENSITY = 50


@dataclass(frozen=True)
class Contrast:
    first: Label
    second: Label
    estimate: float
    error: float
    df: float = math.inf

    @property
    def strength(self) -> float:
        return abs(self.estimate) / self.error


def contrasts(
    names: Sequence[Label], groups: Sequence[G], measure: Callable[[G, G], tuple[float, ...]]
) -> list[Contrast]:
    """`measure` gives a pair's estimate, its standard error and perhaps its degrees of freedom."""
    pairs = combinations(zip(names, groups, strict=True), 2)
    return [Contrast(a, b, *measure(first, second)) for (a, first), (b, second) in pairs]


def strongest(pairs: Sequence[Contrast]) -> tuple[list[int], list[str]]:
    """The positions of the pairs to show, and a warning if that is not all of them."""
    ranked = sorted(range(len(pairs)), key=lambda position: -pairs[position].strength)
    warning = (
        f"Only the {MAX_COMPARISONS} clearest of {len(pairs):,} pairs are shown, adjusted for all "
        "of them. Name fewer groups in group_values to see others."
    )
    return sorted(ranked[:MAX_COMPARISONS]), [warning] * (len(pairs) > MAX_COMPARISONS)


def by_studentized_range(pair: Contrast, groups: int, alpha: float, method: str) -> Comparison:
    margin = critical_t(alpha, groups, pair.df) * pair.error
    return Comparison(
        first=shown(pair.first),
        second=shown(pair.second),
        estimate=pair.estimate,
        confidence_interval=Interval(
            lower=pair.estimate - margin,
            upper=pair.estimate + margin,
            level=1 - alpha,
            method=method,
        ),
        adjusted_p_value=tail(pair.strength, groups, pair.df),
    )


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

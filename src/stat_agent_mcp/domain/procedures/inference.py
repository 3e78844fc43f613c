"""Hypotheses, tails and intervals for each alternative. ADR 6 says why those of ranks are ours."""

import math
from collections.abc import Callable
from typing import TypedDict

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np, special, stats
from stat_agent_mcp.domain.procedures.arguments import Side
from stat_agent_mcp.domain.summarising.summaries import Array, Ranks

SCIPY_SIDE = {"two_sided": "two-sided", "less": "less", "greater": "greater"}
STATSMODELS_SIDE = {"two_sided": "two-sided", "less": "smaller", "greater": "larger"}

_RELATIONS = {
    "two_sided": ("equals", "differs from"),
    "less": ("is at least", "is less than"),
    "greater": ("is at most", "is greater than"),
}
EXACT_BELOW = 50
ROUGH_BELOW = 10
_FEWEST_UNTIED = 5


class Hypotheses(TypedDict):
    null_hypothesis: str
    alternative_hypothesis: str


def compared(subject: str, reference: str, side: Side) -> Hypotheses:
    null, alternative = _RELATIONS[side]
    return Hypotheses(
        null_hypothesis=f"{subject} {null} {reference}.",
        alternative_hypothesis=f"{subject} {alternative} {reference}.",
    )


def interval(
    ends: Callable[[float], tuple[float, float]],
    alpha: float,
    side: Side,
    method: str,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Interval:
    """The interval that matches the alternative, from `ends(probability in each tail)`."""
    tail = alpha / 2 if side == "two_sided" else alpha
    lower, upper = ends(tail) if tail <= 0.5 else ends(1 - tail)[::-1]
    return Interval(
        lower=bounds[0] if side == "less" else lower,
        upper=bounds[1] if side == "greater" else upper,
        level=1 - alpha,
        method=method,
    )


def t_interval(
    estimate: float, error: float, df: float, alpha: float, side: Side, method: str
) -> Interval:
    def ends(tail: float) -> tuple[float, float]:
        margin = stats.t.isf(tail, df) * error
        return estimate - margin, estimate + margin

    return interval(ends, alpha, side, method)


def t_tail(statistic: float, df: float, side: Side) -> float:
    if side == "two_sided":
        return 2 * float(stats.t.sf(abs(statistic), df))
    return float(stats.t.sf(statistic if side == "greater" else -statistic, df))


def welch(*samples: tuple[float, int]) -> tuple[float, float]:
    """A difference's standard error and Satterthwaite's df, from each (variance, n)."""
    parts = [variance / n for variance, n in samples]
    total = sum(parts)
    df = 1 / sum((part / total) ** 2 / (n - 1) for part, (_, n) in zip(parts, samples, strict=True))
    return math.sqrt(total), df


def ranks_adding_up_to(total: int, size: int, highest: int) -> Array:
    """Some `size` different ranks up to `highest` with this sum.

    An exact p-value depends on the sum alone, so SciPy can be asked about these instead.
    """
    ranks = np.arange(1.0, size + 1)
    spare = total - size * (size + 1) // 2
    for position in reversed(range(size)):
        step = min(spare, highest - size)
        ranks[position] += step
        spare -= step
    return ranks


def normal_tail(excess: float, variance: float, side: Side) -> float:
    """The p-value of a statistic that is `excess` above its mean, with continuity correction."""
    distance = {"two_sided": abs(excess), "greater": excess, "less": -excess}[side]
    tail = float(stats.norm.sf((distance - 0.5) / math.sqrt(variance)))
    return 2 * tail if side == "two_sided" else tail


def probability_interval(
    probability: float, variance: float, df: float, alpha: float, side: Side, method: str
) -> Interval | None:
    """A logit interval, which does not exist where the samples do not overlap."""
    if not (0 < probability < 1 and variance > 0 and df > 0):
        return None
    centre = special.logit(probability)
    error = math.sqrt(variance) / (probability * (1 - probability))

    def ends(tail: float) -> tuple[float, float]:
        margin = stats.t.isf(tail, df) * error
        return special.expit(centre - margin), special.expit(centre + margin)

    return interval(ends, alpha, side, method, bounds=(0, 1))


def rough_approximation(rows: int, better: str, fewest: int = ROUGH_BELOW) -> list[Caveat]:
    warning = f"With only {rows} row(s) to go on, the p-value is a rough approximation. {better}"
    return [Caveat(warning, code="small_counts")] if rows < fewest else []


def nearly_all_tied(ranks: Ranks) -> list[Caveat]:
    """If 9,997 of 10,000 rows are 0, the test rests on 3 rows, however large the groups are."""
    untied = ranks.n - ranks.ties ** (1 / 3)
    expected = untied * min(group.n for group in ranks.groups.values()) / ranks.n
    warning = (
        "Nearly all rows hold the same value, so the p-value is a rough approximation. Compare "
        "how many differ from it with fisher_exact_test."
    )
    is_sparse = untied < ranks.n / 4 and expected < _FEWEST_UNTIED
    return [Caveat(warning, code="small_counts")] if is_sparse else []

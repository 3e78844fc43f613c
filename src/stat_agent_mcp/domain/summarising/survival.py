"""The need for sums over risk sets, from which the log-rank test and a hazard ratio follow."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.libraries import np, optimize, special
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, Need, too_many_groups
from stat_agent_mcp.domain.summarising.summaries import Array, Counts, Key
from stat_agent_mcp.domain.values import Label, label_order

HALF_REACHED, HALF_PASSED = 0.5 + 1e-9, 0.5 - 1e-9
"""A survival curve is a long product, so one that rests on one half does so only to rounding."""

# Over this reach of log ratios, a polynomial of this degree matches the score to 12 digits.
_REACH, _DEGREE = 0.25, 8
_LONGEST_STEP, _MOST_STEPS = 2.0, 40


class CoxFit(NamedTuple):
    log_hazard_ratio: float
    standard_error: float


@dataclass(frozen=True)
class Survival:
    """The lists and the matrix follow `groups`."""

    outcomes: Counts
    """The cases of each group and outcome."""
    shortest_time: float
    expected: list[float]
    """The events that each group would have if all had the same hazard."""
    covariance: Array
    """Of the groups' numbers of events, in that case."""
    medians: list[float | None]
    """Kaplan-Meier's, where the curve falls that far."""
    cox: CoxFit | None
    """Of the first group to the second, where there are two and the ratio is finite."""

    def __iter__(self) -> Iterator[Key]:
        return iter(self.outcomes)

    @property
    def groups(self) -> list[Label]:
        return _groups(self.outcomes)

    def log_rank(self, events: Sequence[float]) -> tuple[float, int]:
        """The statistic and its degrees of freedom. A group never at risk takes no part."""
        spread = self.covariance.diagonal()
        # The excesses add up to 0, so one is left out: the largest group's loses the fewest digits.
        kept = np.array([at for at in np.argsort(spread) if spread[at] > 0][:-1], int)
        excess = (np.array(events) - self.expected)[kept]
        return excess @ np.linalg.solve(self.covariance[np.ix_(kept, kept)], excess), len(kept)

    @classmethod
    def of_nobody(cls) -> Self:
        return cls({}, 0, [], np.zeros((0, 0)), [], None)


@dataclass(frozen=True, kw_only=True)
class SurvivalOf(Need[Survival]):
    """The number is a time, and the one category says how it ended."""

    event: Label | None
    """The outcome that is the event. All others are censored."""

    takes = ("count",)

    def groups_in(self, outcomes: Counts) -> list[Label]:
        if len(groups := _groups(outcomes)) > MAX_GROUPS:
            raise too_many_groups(self.labels[0], len(groups))
        return groups

    def from_rows(self, cells: dict[Key, tuple[Array, Array]]) -> Survival:
        """From each key's times, and the number of cases that each time stands for."""
        if not cells:
            return Survival.of_nobody()
        outcomes = {key: round(counts.sum()) for key, (_, counts) in cells.items()}
        groups = self.groups_in(outcomes)
        times = np.unique(np.concatenate([own for own, _ in cells.values()]))
        leaving, events = np.zeros((2, len(groups), len(times)))
        for (group, outcome), (own, counts) in cells.items():
            tied = np.bincount(np.searchsorted(times, own), counts, len(times))
            leaving[groups.index(group)] += tied
            events[groups.index(group)] += tied * (outcome == self.event)
        at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]
        n, d = at_risk.sum(axis=0), events.sum(axis=0)
        share, weight = at_risk / n, d * (n - d) / np.maximum(n - 1, 1)
        curves = np.cumprod(1 - events / np.maximum(at_risk, 1), axis=1)
        medians = [
            median_of(*(next(iter(times[curve < x]), None) for x in (HALF_REACHED, HALF_PASSED)))
            for curve in curves
        ]
        cox = _cox_from_rows(at_risk[:, d > 0], events[:, d > 0]) if len(groups) == 2 else None
        covariance = covariance_of((share * weight) @ share.T)
        expected = (share @ d).tolist()
        return Survival(outcomes, float(times[0]), expected, covariance, medians, cox)


def _groups(outcomes: Counts) -> list[Label]:
    return sorted({key[0] for key in outcomes}, key=label_order)


def median_of(reached: float | None, passed: float | None) -> float | None:
    """Where the curve rests on one half, the median is the middle of that step, as in R."""
    if reached is None:
        return None
    return float(reached if passed is None else reached / 2 + passed / 2)


def covariance_of(products: Array) -> Array:
    """From the weighted products of the groups' shares of each risk set, above the diagonal."""
    pairs = np.triu(products, 1) + np.triu(products, 1).T
    return np.asarray(np.diag(pairs.sum(axis=1)) - pairs)


def fit_cox(
    mantel_haenszel: Sequence[float], scores: Callable[[Array], Sequence[float]]
) -> CoxFit | None:
    """The root of the score, which falls as the ratio rises. Newton's steps alone can run away.

    `mantel_haenszel` has each group's events, weighted by the other's share of those at risk. Their
    ratio is the first guess, and is finite just where Cox's is. `scores` takes several hazard
    ratios at once, since in a database each call is a scan.
    """
    if not all(mantel_haenszel):
        return None
    centre, low, high = math.log(mantel_haenszel[0] / mantel_haenszel[1]), -math.inf, math.inf
    for _ in range(_MOST_STEPS):
        left, right = window = centre - _REACH, centre + _REACH
        score = np.polynomial.Chebyshev.interpolate(
            lambda logs: np.array(scores(np.exp(logs)), dtype=float), _DEGREE, window
        )
        slope = score.deriv()
        if not slope(centre) < 0:
            break
        if score(left) >= 0 >= score(right):
            root = optimize.brentq(score, left, right, xtol=1e-14)
            return CoxFit(root, 1 / math.sqrt(-slope(root)))
        low, high = (right, high) if score(right) > 0 else (low, left)
        step = float(-score(centre) / slope(centre))
        centre += math.copysign(min(max(abs(step), 1.5 * _REACH), _LONGEST_STEP), step)
        if not low < centre < high:
            centre = (low + high) / 2
    raise degenerate_data(
        "The hazard ratio did not converge. Check the time and event columns, or compare just how "
        "many had the event with fisher_exact_test."
    )


def _cox_from_rows(at_risk: Array, events: Array) -> CoxFit | None:
    """Efron takes a time's d events away in d equal steps.

    With j steps left, the first group's share of the risk is q + k / (z + j). The sum over j has a
    closed form, so a million tied events cost no more than two.
    """
    (d0, d1), (left0, left1), d = events, at_risk - events, events.sum(axis=0)

    def score(ratio: float) -> float:
        risk = ratio * d0 + d1
        q, z = ratio * d0 / risk, (ratio * left0 + left1) * d / risk
        k = ratio * (left0 * d1 - left1 * d0) * d / risk**2
        return float((d0 - d * q - k * _harmonic(z, d)).sum())

    weighted = (events * at_risk[::-1] / at_risk.sum(axis=0)).sum(axis=1)
    return fit_cox(weighted.tolist(), lambda ratios: [*map(score, ratios)])


def _harmonic(z: Array, terms: Array) -> Array:
    """1 / (z + 1) + ... + 1 / (z + terms). For a large z, the digammas' digits would cancel."""
    start, end = z + 0.5, z + 0.5 + terms
    series = np.log1p(terms / start) + (end**-2 - start**-2) / 24
    return np.where(z > 1000, series, special.digamma(z + terms + 1) - special.digamma(z + 1))

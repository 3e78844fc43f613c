"""Whether a few values drive a mean: from its exact moments and a random sample of its rows."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import (
    Array,
    GroupedMoments,
    GroupedValues,
    Key,
    Moments,
)
from stat_agent_mcp.domain.summarising.terms import Number
from stat_agent_mcp.domain.values import rounded

_OUTLIER_CHANCE, _OUTLIER_SHARE = 1e-4, 0.1
_NOTABLE_SKEW, _HEAVY_SKEW = 1.5, 3.0
_FEWEST_FOR_SKEW, _FEWEST_FOR_BULK = 8, 20
_INFLATED_SPREAD = 3
_WILD_SHARE, _FEWEST_UNSAMPLED = 0.5, 500
_WIDEST_NATURAL_GAP, _TAIL_LENGTHS = 10, 7
_TAIL, _NORMAL_INDEX = 20, 0.17
"""Ties at the top of a scale leave no spacing, so the index is at least a normal tail's."""
_FEW, _MANY, _HANDFUL = 0.02, 0.4, 10
_FEWEST_FOR_A_SCALE = 10
_PLACEHOLDER = re.compile(r"-?9+[789]|-[19]")


def unreliable_means(
    need: MomentsOf,
    summary: GroupedMoments,
    glimpse: Glimpse,
    subjects: Sequence[str],
    robust: str = "",
    can_filter: bool = True,
) -> Iterator[Remark]:
    """`subjects` names each of the need's variables, and `robust` a method to compare with."""
    for variable, subject in enumerate(subjects):
        groups = {key: moments.of(variable) for key, moments in summary.items()}
        if any(map(_is_coarser_than_its_spread, groups.values())):
            yield (
                f"The values of {subject} need more than the 15 digits that a double holds, so "
                "the figures are approximate. Subtract a constant from them first."
            )
        if is_binary(need, summary, glimpse, [variable]):
            continue
        seen, term = sampled_values(need, variable, glimpse), need.variables[variable]
        advice = f" Compare with {robust}." if robust else ""
        if wild := _wild_values(groups, seen):
            column = term.column if isinstance(term, Number) and can_filter else None
            yield wild.caveat(subject, column, advice)
        elif (fault := _one_outlier(groups, subject)) and not _has_long_tail(groups, seen):
            yield Caveat(fault + advice, code="outliers")
        elif fault := _heavy_skew(groups, seen, subject):
            yield Caveat(fault + advice, code="skew")
        elif fault := _several_outliers(groups, seen, subject):
            yield Caveat(fault + advice, code="outliers")


@dataclass(frozen=True)
class _WildValues:
    """Values cut off from the rest by a gap that the tail of the others does not explain."""

    farthest: float
    is_alone: bool
    share: float
    bounds: Mapping[str, float]
    """The filters that leave them out and keep the rest."""

    def caveat(self, subject: str, column: str | None, advice: str) -> Caveat:
        value = rounded(self.farthest)
        seen = (
            f"An outlier drives the result: the value {value} of {subject} makes up"
            if self.is_alone
            else f"A few outliers drive the result: values of {subject} as far as {value} make up"
        )
        where = [{"column": column, "op": op, "value": x} for op, x in self.bounds.items()]
        return Caveat(
            f"{seen} {self.share:.0%} of the variance. If that is a placeholder or a slip, correct "
            f"it or leave it out with where.{advice}",
            f"{subject} holds the outlier {value}, which drives it",
            "outliers",
            {"where": where} if column and where else None,
        )


def _wild_values(groups: GroupedMoments, seen: GroupedValues) -> _WildValues | None:
    """Groups are pooled about their medians, so that a small one borrows the others' tail."""
    squares = sum(float(group.comoments[0, 0]) for group in groups.values())
    if not seen:  # With no sample, one value that outweighs hundreds of others must do.
        large = (x for x in groups.values() if x.n >= _FEWEST_UNSAMPLED and _grubbs(x))
        found = [(x.means_above(_farthest(x))[0] ** 2 / squares, _farthest(x)) for x in large]
        share, value = max(found, default=(0, 0))
        return _WildValues(value, True, share, {}) if share >= _WILD_SHARE else None
    overall = float(np.median(np.concatenate(list(seen.values()))))
    centres = {key: float(np.median(seen.get(key, overall))) for key in groups}
    points = []
    for key, group in groups.items():
        own = seen.get(key, np.empty(0))
        values = np.append(own, np.setdiff1d([group.minimum[0], group.maximum[0]], own))
        points.append(np.column_stack([abs(values - centres[key]), values, values - centres[key]]))
    table = np.vstack(points)
    distances, values, signed = table[np.argsort(-table[:, 0])].T
    if not (count := _count_beyond_a_gap(distances, values)):
        return None
    if len(distances) > count and np.ptp(values[count:]) >= distances[count - 1]:
        return None  # The groups lie as far apart, so no one filter would serve them all.
    cases = sum(group.n for group in groups.values())
    if not squares or (share := 1 - cases * signed[count:].var() / squares) < _WILD_SHARE:
        return None
    wild, rest = values[:count], values[count:]
    bounds = {
        "lt": wild[wild > rest.max()].min(initial=np.inf),
        "gt": wild[wild < rest.min()].max(initial=-np.inf),
    }
    finite = {op: float(x) for op, x in bounds.items() if np.isfinite(x)}
    is_alone = count == 1 and distances[0] ** 2 > squares / 2
    return _WildValues(float(values[0]), bool(is_alone), share, finite) if finite else None


def _count_beyond_a_gap(falling: Array, values: Array) -> int:
    """In a tail, the k-th gap between logs is exponential with a mean of Hill's index over k."""
    logs = np.log(falling[falling > 0])
    gaps, length = -np.diff(logs[:-4]), max(4, min(_TAIL, len(logs) // 3))
    for count in np.flatnonzero(gaps > _TAIL_LENGTHS * _NORMAL_INDEX)[::-1] + 1:
        tail, is_vast = logs[count:][:length], gaps[count - 1] > math.log(_WIDEST_NATURAL_GAP)
        is_unexplained = is_vast or gaps[count - 1] > _TAIL_LENGTHS * (tail.mean() - tail[-1])
        if is_unexplained and _may_be_errors(values[:count], values[count:], is_vast):
            return int(count)
    return 0


def _may_be_errors(wild: Array, rest: Array, is_vast: bool) -> bool:
    """Many rows at one far value are a placeholder, unless all the values are a few prices."""
    if len(wild) <= 2:
        return True
    found, share = set(wild.tolist()), len(wild) / (len(wild) + len(rest))
    is_code = all(_PLACEHOLDER.fullmatch(f"{value:.15g}") for value in found)
    if not is_code and len(np.unique(rest)) < _FEWEST_FOR_A_SCALE:
        return False
    if len(found) <= 2 and (is_code or is_vast):
        return share <= _MANY
    return share <= _FEW or (is_vast and len(wild) <= _HANDFUL and share <= 1 / _HANDFUL)


def is_binary(
    need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse, variables: Sequence[int]
) -> bool:
    """A variance reaches (mean - min)(max - mean) only if all values lie at those two ends."""
    groups = [moments.of(variable) for moments in summary.values() for variable in variables]
    low, high = min(g.minimum[0] for g in groups), max(g.maximum[0] for g in groups)
    bound = sum(-g.weight * g.means_above(low)[0] * g.means_above(high)[0] for g in groups)
    squares = sum(group.comoments[0, 0] for group in groups)
    if sum(g.n for g in groups) <= 2 or not math.isclose(squares, bound, rel_tol=1e-10):
        return False
    # Beside one vast placeholder, all the other values look like one.
    seen = (values for v in variables for values in sampled_values(need, v, glimpse).values())
    return not any(((low < values) & (values < high)).any() for values in seen)


def sampled_values(need: MomentsOf, variable: int, glimpse: Glimpse) -> GroupedValues:
    """A variable's values in the sampled rows that the need includes."""
    sample = Sample({column: glimpse[column] for column in (*need.labels, *need.numbers)}, 1)
    numbers = {column: sample[column].numbers for column in need.numbers}
    with np.errstate(all="ignore"):
        values = need.variables[variable].evaluate(numbers)
    found: dict[Key, Any] = {
        (): np.flatnonzero(np.isfinite([values, *numbers.values()]).all(axis=0))
    }
    for codes, labels in (sample[column].labels for column in need.labels):
        found = {
            (*key, labels[code]): rows[codes[rows] == code]
            for key, rows in found.items()
            for code in np.unique(codes[rows])
            if code >= 0
        }
    return {key: values[rows] for key, rows in found.items() if len(rows) and need.selects(key)}


def _is_coarser_than_its_spread(group: Moments) -> bool:
    return not group.is_constant and math.ulp(group.mean) > 0.01 * group.standard_deviation


def _one_outlier(groups: GroupedMoments, subject: str) -> str | None:
    share, value = max(filter(None, map(_grubbs, groups.values())), default=(0.0, 0.0))
    warning = (
        f"An outlier drives the result: the value {rounded(value)} of {subject} makes up "
        f"{share:.0%} of its group's variance. Check it."
    )
    return warning if share >= _OUTLIER_SHARE else None


def _grubbs(group: Moments) -> tuple[float, float] | None:
    """The farthest value's share of the variance, and that value, if Grubbs's test is sure."""
    if group.n < 4 or group.is_constant:
        return None
    value = _farthest(group)
    squared = group.means_above(value)[0] ** 2 * group.n / (group.n - 1)
    share = min(1.0, squared / group.comoments[0, 0])
    chance = group.n * special.betaincc(0.5, (group.n - 2) / 2, share)
    return (share, value) if chance < _OUTLIER_CHANCE else None


def _farthest(group: Moments) -> float:
    ends = float(group.minimum[0]), float(group.maximum[0])
    return max(ends, key=lambda end: abs(group.means_above(end)[0]))


def _heavy_skew(groups: GroupedMoments, seen: GroupedValues, subject: str) -> str | None:
    centred = [values - values.mean() for values in seen.values()]
    residuals = np.concatenate([np.empty(0), *centred])
    if len(residuals) < _FEWEST_FOR_SKEW or not (spread := residuals.std()):
        return None
    skew = float(np.mean((residuals / spread) ** 3))
    # Its standard error under normality, which grows when a small group has most of the spread.
    error = math.sqrt(6 * sum(len(x) * (x.std() / spread) ** 6 for x in centred)) / len(residuals)
    is_real = abs(skew) > max(_NOTABLE_SKEW, 3.5 * error)
    # Cochran's rule: a mean is near normal once n passes 25 times the squared skewness.
    matters = abs(skew) > _HEAVY_SKEW or min(g.n for g in groups.values()) < 25 * skew**2
    warning = (
        f"The values of {subject} are heavily skewed (skewness about {skew:.1f}), so a few rows "
        "drive the mean, and its interval is rough."
    )
    return warning if is_real and matters else None


def _has_long_tail(groups: GroupedMoments, seen: GroupedValues) -> bool:
    """Skewed with or without each group's extremes, so that the farthest value is no surprise."""
    inner = {key: np.sort(values)[1:-1] for key, values in seen.items() if len(values) > 2}
    return all(_heavy_skew(groups, values, "") for values in (seen, inner))


def _several_outliers(groups: GroupedMoments, seen: GroupedValues, subject: str) -> str | None:
    """Outliers that hide one another, by sharing the variance or by lying on both sides."""
    bulks = {key: _bulk_spread(x) for key, x in seen.items() if len(x) >= _FEWEST_FOR_BULK}
    for key, group in groups.items():
        bulk = bulks.get(key, max(bulks.values(), default=math.inf))
        # A sample can miss a long tail, so then Grubbs's test must agree.
        is_credible = (key in bulks and len(seen[key]) == group.n) or _grubbs(group)
        if is_credible and group.standard_deviation > _INFLATED_SPREAD * bulk:
            return (
                f"A few outliers drive the result: values of {subject} as far out as "
                f"{rounded(_farthest(group))} make up most of their group's variance. Check them."
            )
    return None


def _bulk_spread(values: Array) -> float:
    """The standard deviation without the twentieth, and at least the two, farthest out."""
    nearest_first = values[np.argsort(abs(values - np.median(values)))]
    return float(nearest_first[: -max(2, len(values) // 20)].std())

"""Warnings that a statistician would give, from a summary and a glimpse of the rows.

Nothing here adds to the scan. The thresholds are set so that healthy data hears nothing.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, count

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np, special, stats
from stat_agent_mcp.domain.names import is_like_an_id, is_secret, may_name_a_unit
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import (
    Array,
    GroupedMoments,
    GroupedValues,
    Key,
    Moments,
)
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import label_of, number_of, quoted, rounded

_MOST_UNIT_COLUMNS = 4
_FEWEST_UNITS = 4
_OUTLIER_CHANCE, _OUTLIER_SHARE = 1e-4, 0.1
_NOTABLE_SKEW, _HEAVY_SKEW = 1.5, 3.0
_FEWEST_FOR_SKEW, _FEWEST_FOR_BULK = 8, 20
_INFLATED_SPREAD = 3


def unit_columns(table: Table, need: Need[object]) -> list[str]:
    """The columns in which a repeat would suggest that rows are not independent."""
    names = (column.name for column in table.columns if table.primary_key != (column.name,))
    found = [x for x in names if may_name_a_unit(x) and not is_secret(x) and x not in need.columns]
    return found[:_MOST_UNIT_COLUMNS]


def repeated_units(columns: Sequence[str], glimpse: Glimpse, remedy: str) -> Iterator[str]:
    for column in columns:
        ids = [cell for cell in glimpse[column] if not values.is_missing_number(cell)]
        if _FEWEST_UNITS <= (distinct := len(set(ids))) < len(ids):
            yield (
                f"Column {quoted(column)} repeats ({distinct:,} values in {len(ids):,} rows looked "
                "at), so the rows are probably not independent and the p-value may be far too "
                f"small. {remedy}"
            )
            return


def identifiers_as_outcomes(columns: Sequence[str]) -> Iterator[str]:
    for column in filter(is_like_an_id, columns):
        yield f"Column {quoted(column)} is named like an id, and ids are rarely amounts to compare."


def lax_alpha(alpha: float) -> Iterator[str]:
    if alpha >= 0.5:
        yield f"alpha is {alpha:g}. For {alpha:.0%} confidence, pass alpha={1 - alpha:.3g} instead."


def unequal_variances(groups: Sequence[Moments], better: str) -> Iterator[str]:
    calm, wild = min(groups, key=lambda g: g.variance), max(groups, key=lambda g: g.variance)
    ratio = wild.variance / calm.variance if calm.variance else math.inf
    chance = stats.f.sf(ratio, wild.n - 1, calm.n - 1) * len(groups) * (len(groups) - 1)
    # Pooling forgives unequal variances only between groups of about the same size.
    is_balanced = max(g.n for g in groups) < 2 * min(g.n for g in groups)
    if ratio > (2 if is_balanced else 1.3) and chance < 0.01:
        yield (
            f"The groups have unequal variances (standard deviations from "
            f"{rounded(calm.standard_deviation)} to {rounded(wild.standard_deviation)}), which "
            f"this test assumes away. Use {better}."
        )


def unreliable_means(
    need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse, subjects: Sequence[str], robust: str
) -> Iterator[str]:
    """`subjects` names each of the need's variables, and `robust` the test to turn to."""
    for variable, subject in enumerate(subjects):
        groups = {key: moments.of(variable) for key, moments in summary.items()}
        if any(map(_is_coarser_than_its_spread, groups.values())):
            yield (
                f"The values of {subject} need more than the 15 digits that a double holds, so "
                "the figures are approximate. Subtract a constant from them first."
            )
        if is_binary(need, summary, glimpse, [variable]):
            continue
        seen = _glimpsed(need, variable, glimpse)
        if fault := (
            _one_outlier(groups, subject)
            or _heavy_skew(groups, seen, subject)
            or _several_outliers(groups, seen, subject)
        ):
            yield f"{fault} Compare with {robust}."


def is_binary(
    need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse, variables: Sequence[int]
) -> bool:
    """A variance reaches (mean - min)(max - mean) only if all values lie at those two ends."""
    groups = [moments.of(variable) for moments in summary.values() for variable in variables]
    low, high = min(g.minimum[0] for g in groups), max(g.maximum[0] for g in groups)
    bound = sum(-g.n * g.means_above(low)[0] * g.means_above(high)[0] for g in groups)
    squares = sum(group.comoments[0, 0] for group in groups)
    if sum(g.n for g in groups) <= 2 or not math.isclose(squares, bound, rel_tol=1e-10):
        return False
    # Beside one vast placeholder, all the other values look like one.
    seen = (values for v in variables for values in _glimpsed(need, v, glimpse).values())
    return not any(((low < values) & (values < high)).any() for values in seen)


def _glimpsed(need: MomentsOf, variable: int, glimpse: Glimpse) -> GroupedValues:
    """A variable's values in the glimpsed rows that the test includes."""
    numbers = {c: np.array([number_of(x) for x in glimpse[c]], float) for c in need.numbers}
    with np.errstate(all="ignore"):
        values = need.variables[variable].evaluate(numbers)
    usable = np.isfinite(np.array([values, *numbers.values()])).all(axis=0)
    rows_by_cells: dict[tuple[object, ...], list[int]] = {}
    for found in compress(zip(count(), *(glimpse[c] for c in need.labels), strict=False), usable):
        rows_by_cells.setdefault(found[1:], []).append(found[0])
    rows: dict[Key, list[int]] = {}
    for cells, found_at in rows_by_cells.items():
        if None not in cells and need.selects(key := tuple(map(label_of, cells))):
            rows.setdefault(key, []).extend(found_at)
    return {key: values[positions] for key, positions in rows.items()}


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
        "drive the mean."
    )
    return warning if is_real and matters else None


def _several_outliers(groups: GroupedMoments, seen: GroupedValues, subject: str) -> str | None:
    """Outliers that hide one another, by sharing the variance or by lying on both sides."""
    bulks = {key: _bulk_spread(x) for key, x in seen.items() if len(x) >= _FEWEST_FOR_BULK}
    for key, group in groups.items():
        bulk = bulks.get(key, max(bulks.values(), default=math.inf))
        # The leading rows of a sorted table are narrow too, so then Grubbs's test must agree.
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

"""Signs that units did not reach their arms as planned: in all, by segment or over time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.experiments.covariates import pooled
from stat_agent_mcp.domain.experiments.effects import plain_arm
from stat_agent_mcp.domain.experiments.evidence import Breakdown
from stat_agent_mcp.domain.experiments.exposures import Calendar
from stat_agent_mcp.domain.experiments.metrics import RARE_CHANCE, MeasuredMetric
from stat_agent_mcp.domain.experiments.results import SampleRatio
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.summarising.summaries import Counts, Moments
from stat_agent_mcp.domain.values import Label, label_order, quoted
from stat_agent_mcp.domain.wording import higher_or_lower, p_in_words, percent, plain, points

_MANY_CROSSED = 0.05
_FEWEST_EXPECTED = 5
_MOST_SPANNING = 1.1
"""Units counted once in each of their segments, over units."""
_MATERIAL_ERRORS, _BEYOND_NOISE = 0.5, 2


class Crossings(Protocol):
    @property
    def crossed_units(self) -> int: ...

    @property
    def crossed_rows(self) -> int: ...


def allocation(
    ratio: SampleRatio, measurements: Crossings, are_units: bool = True, others: int = 0
) -> Iterator[Caveat]:
    """Where rows repeat a unit, their numbers say nothing of how the units were split.

    `others` counts the units that were left out for being too new.
    """
    if ratio.mismatch and not are_units:
        yield Caveat("The arms have unequal numbers of rows. Their units may still be as planned.")
    elif ratio.mismatch:
        arm = max(ratio.arms, key=lambda x: abs(x.proportion - x.expected_proportion))
        yield Caveat(
            f"Sample ratio mismatch ({p_in_words(ratio.p_value, RARE_CHANCE)}): "
            f"{quoted(arm.group_value)} has {percent(arm.proportion)} of the sample, where "
            f"{percent(arm.expected_proportion)} was expected. That usually means faulty "
            "assignment or logging, and biased results. If the split was meant to be uneven, pass "
            "expected_proportions.",
            doubt="the arms' sizes do not match the planned split",
            code="sample_ratio_mismatch",
        )
    if crossed := measurements.crossed_units:
        units = crossed + sum(arm.sample_size for arm in ratio.arms) + others
        doubt = f"{percent(crossed / units)} of the units were in more than one arm"
        yield Caveat(
            f"Units seen in more than one arm: {crossed:,} of {units:,}. Their rows "
            f"({measurements.crossed_rows:,}) were excluded as invalid; check the assignment.",
            doubt=doubt if crossed >= _MANY_CROSSED * units else None,
            code="units_in_several_arms",
        )


@dataclass(frozen=True)
class Strata:
    """What the split is compared across, in words."""

    name: str
    shown: Callable[[Label], str]
    if_misleading: str
    advice: str

    @classmethod
    def of_column(cls, column: str) -> Self:
        return cls(
            quoted(column),
            quoted,
            f"If the treatment cannot change {quoted(column)}, go by segment_comparisons.",
            "Check the assignment, and that the treatment cannot change it.",
        )

    @classmethod
    def of_periods(cls, calendar: Calendar) -> Self:
        return cls(
            f"{calendar.period_name} of exposure",
            lambda period: f"those from {calendar.start_of(int(period)).date()}",
            "Keep to a time with one split, by a where on exposure_time_column.",
            "If that was no planned ramp-up, check the assignment and its logging at that time.",
        )


def uneven_splits(
    arms: Sequence[Label], sizes: Counts
) -> Iterator[tuple[Label, dict[Label, float]]]:
    """Each treatment whose share beside the control differs between strata, with those shares."""
    control, *treatments = arms
    strata = sorted({stratum for _, stratum in sizes}, key=label_order)
    for treatment in treatments:
        pairs = {x: [sizes.get((arm, x), 0) for arm in (control, treatment)] for x in strata}
        if _chance_of_one_split([*pairs.values()]) < RARE_CHANCE / len(treatments):
            yield treatment, {x: both[1] / sum(both) for x, both in pairs.items() if sum(both)}


def uneven_allocation(
    strata: Strata,
    arms: Sequence[Label],
    whole: Counts,
    parts: Breakdown,
    was_tested: Callable[[str, Label], bool],
) -> Iterator[Caveat]:
    """`was_tested` takes a metric's label and a treatment."""
    control = arms[0]
    # A unit with rows in many segments was not assigned within any of them.
    is_nested = sum(parts.sizes.values()) <= _MOST_SPANNING * sum(whole.values())
    means = [x for x in parts.metrics if isinstance(x, MeasuredMetric)]
    for treatment, shares in uneven_splits(arms, parts.sizes):
        low, high = min(shares, key=shares.__getitem__), max(shares, key=shares.__getitem__)
        seen = (
            f"The split between {quoted(control)} and {quoted(treatment)} differs by "
            f"{strata.name}: {quoted(treatment)} has {percent(shares[low])} of "
            f"{strata.shown(low)} and {percent(shares[high])} of {strata.shown(high)}."
        )
        tested = (x for x in means if was_tested(x.metric.label, treatment))
        found = (_misled(metric, control, treatment, list(shares)) for metric in tested)
        if is_nested and (harm := next(filter(None, found), None)):
            yield Caveat(
                f"{seen} Pooling misleads: {harm}. {strata.if_misleading}",
                doubt=f"the split between the arms differs by {strata.name}, which distorts "
                "the overall comparison",
                code="uneven_allocation",
            )
        else:
            yield Caveat(f"{seen} {strata.advice}", code="uneven_allocation")


def _chance_of_one_split(sizes: Sequence[Sequence[int]]) -> float:
    """A chi-square test, in which the segments that are too small for it count as one."""
    table = np.array(sizes).reshape(-1, 2)
    if not table.sum(axis=0).all():
        return 1.0
    fewest = _FEWEST_EXPECTED * table.sum() / table.sum(axis=0).min()
    is_small = table.sum(axis=1) < fewest
    table = np.vstack([table[~is_small], table[is_small].sum(axis=0)])
    if table[-1].sum() < fewest:  # Still too small, so it joins the smallest of the others.
        table, rest = table[:-1], table[-1]
        if len(table):
            table[table.sum(axis=1).argmin()] += rest
    return float(stats.chi2_contingency(table).pvalue) if len(table) > 1 else 1.0


def _misled(
    metric: MeasuredMetric, control: Label, treatment: Label, segments: Sequence[Label]
) -> str | None:
    """How the pooled difference departs from the stratified one, if it does so materially."""
    is_ratio = bool(metric.metric.denominator_column)
    cells = [[metric.outcomes.get((arm, x)) for x in segments] for arm in (control, treatment)]
    wholes = [whole for own in cells if (whole := pooled(*own))]
    totals = np.array([[_totals(cell, is_ratio) for cell in own] for own in cells])
    sizes = totals[..., 1]
    if len(wholes) < 2 or min(x.n for x in wholes) < 2 or (sizes < 0).any():
        return None
    if not (is_shared := (sizes > 0).all(axis=0)).any():
        return "no segment has both arms, so the arm's effect cannot be told from the segment's"
    shared = sizes[:, is_shared]
    weights = shared.prod(axis=0) / shared.sum(axis=0)  # Mantel and Haenszel's.
    weights /= weights.sum()
    means = totals[:, is_shared, 0] / shared
    within = float(weights @ (means[1] - means[0]))
    arms = [plain_arm(whole, ratio=is_ratio) for whole in wholes]
    overall, variances = arms[1].mean - arms[0].mean, np.array([x.error**2 for x in arms])
    # Where segments do not bear on the metric, the two estimates still differ by this much noise.
    inflation = (weights**2 / shared).sum(axis=1) * sizes.sum(axis=1) - 1
    noise = math.sqrt(max(0.0, float(variances @ inflation)))
    least = max(_MATERIAL_ERRORS * math.sqrt(variances.sum()), _BEYOND_NOISE * noise)
    if abs(overall - within) <= least:
        return None
    written = points if metric.is_proportion else plain
    return (
        f"{quoted(metric.metric.label)} is {higher_or_lower(overall, written)} in "
        f"{quoted(treatment)} when they are pooled, but "
        f"{higher_or_lower(round(within / least, 9) * least, written)} within segments"
    )


def _totals(cell: Moments | None, is_ratio: bool) -> tuple[float, float]:
    """The metric's numerator and denominator."""
    if cell is None:
        return 0, 0
    return cell.n * cell.mean, cell.n * (float(cell.means[1]) if is_ratio else 1)

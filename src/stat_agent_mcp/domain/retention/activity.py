"""Retention from an activity log: the share of each cohort that is active so many periods on."""

import math
from collections.abc import Iterator, Mapping, Sequence

from stat_agent_mcp.domain.charts.specifications import Triangle
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np, proportion, stats
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.retention.results import Findings, Retention, RetentionGroup
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import Tabulation
from stat_agent_mcp.domain.values import Scalar, listed
from stat_agent_mcp.domain.wording import counted

Active = Mapping[tuple[int, int, int], int]
"""Units by group, cohort and age."""
_FEWEST_EXPECTED, _MOST_DRAWN, _SWOLLEN, _BUSY = 5, 40, 2, 20


def findings(
    active: Active,
    periods: Periods,
    finished: int,
    names: Sequence[Scalar] | None,
    horizons: Sequence[int],
    alpha: float,
) -> Findings:
    """So many periods are `finished`. Without the `names` of groups, the cohorts are the groups."""
    sizes: dict[int, int] = {}
    counts: dict[int, Array] = {}
    for (group, cohort, age), size in sorted(active.items()):
        if age == 0 and group >= 0:
            key = group if names else cohort
            own = np.array([active.get((group, cohort, x), 0) for x in horizons])
            is_observed = (cohort + np.array(horizons) < finished) | (np.array(horizons) == 0)
            sizes[key] = sizes.get(key, 0) + size
            counts[key] = (
                counts.get(key, np.zeros(1))
                + np.column_stack([own, np.full(len(own), size)]) * is_observed[:, None]
            )
    groups = [
        RetentionGroup(
            group_value=names[key] if names else periods.label(key),
            sample_size=size,
            events=None,
            median=None,
            retention=[
                _retention(x, own[0], own[1], alpha)
                for x, own in zip(horizons, counts[key], strict=True)
            ],
        )
        for key, size in sizes.items()
    ]
    p_value = _chance_of_one_rate(np.array([*counts.values()]))
    remarks = [
        *_first_cohort(
            active, periods, is_a_group=not names, differs=p_value is not None and p_value < alpha
        )
    ]
    if lacking := sum(n for (group, _, age), n in active.items() if group < 0 and age == 0):
        remarks.append(f"{lacking:,} units have no group on their first row, and are in no figure.")
    drawn = groups[-_MOST_DRAWN:]
    chart = Triangle(
        title="Share of each group that is active",
        x_label=f"{periods.name.capitalize()}s since the first",
        rows=[f"{group.name} (n = {group.sample_size:,})" for group in drawn],
        columns=[*map(str, horizons)],
        shares=[
            [math.nan if x.estimate is None else x.estimate for x in y.retention] for y in drawn
        ],
        note="A blank has not been observed yet."
        + (f" These are the last {len(drawn)} groups." if len(drawn) < len(groups) else ""),
    )
    return Findings(
        groups, p_value, chart, remarks, f"were active in {periods.name} {{}} after their first"
    )


def empty_periods(periods: Periods, by_period: Tabulation) -> Iterator[Caveat]:
    """In a busy log, a period with no row at all was not recorded. Weekends may be closed."""
    places, cycle = periods.places_in(by_period), 7 if periods.period == "day" else 1
    phases = {place % cycle for place in places}
    empty = [x for x in range(len(periods)) if x % cycle in phases and x not in places]
    if empty and np.median(by_period.quantities[0].rows) >= _BUSY:
        yield Caveat(
            f"The log has no rows at all in {counted(len(empty), periods.name)}: "
            f"{listed([*map(periods.label, empty)], most=5)}. Everyone counts as inactive then. If "
            "they were not recorded, keep to the time before or after with where.",
            "the log has a gap, in which everyone counts as gone",
            "empty_periods",
        )


def _retention(horizon: int, active: float, size: float, alpha: float) -> Retention:
    if not size:
        return Retention(horizon=horizon, estimate=None, confidence_interval=None)
    lower, upper = proportion.proportion_confint(active, size, alpha, "wilson")
    ends = Interval(lower=lower, upper=upper, level=1 - alpha, method="wilson")
    return Retention(horizon=horizon, estimate=active / size, confidence_interval=ends)


def _chance_of_one_rate(counts: Array) -> float | None:
    """A chi-square test of the larger groups at each horizon, with Bonferroni's correction."""
    p_values = []
    for active, sizes in np.moveaxis(counts, 0, -1):
        share = active.sum() / max(sizes.sum(), 1)
        is_large = sizes * min(share, 1 - share) >= _FEWEST_EXPECTED
        table = np.array([active, sizes - active])[:, is_large]
        if is_large.sum() > 1 and table.sum(axis=1).all():
            p_values.append(stats.chi2_contingency(table, correction=False).pvalue)
    return float(min(1, min(p_values) * len(p_values))) if p_values else None


def _first_cohort(
    active: Active, periods: Periods, *, is_a_group: bool, differs: bool
) -> Iterator[Remark]:
    """A log that starts in mid-life puts everyone who was there already in its first cohort."""
    sizes = np.zeros(len(periods))
    for (_, cohort, age), units in active.items():
        sizes[cohort] += units * (age == 0)
    if len(sizes) > 2 and sizes[0] > _SWOLLEN * np.median(sizes[1:]):
        is_misleading = is_a_group and differs
        yield Caveat(
            f"The first cohort has {sizes[0]:,.0f} units, far more than later ones. If the log "
            "starts after they did, they are not new, and they stay longer than new ones do.",
            "the first cohort may hold everyone from before the log began"
            if is_misleading
            else None,
            "first_cohort_not_new",
        )

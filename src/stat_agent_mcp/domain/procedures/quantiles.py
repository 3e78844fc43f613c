"""The test of a difference in medians, or in any other quantile.

Whatever the distribution, the chance that a group's r-th value lies above its true quantile is
binomial. So each rank has a z-score, and the pairs of quantiles that fit the data are those whose
two z-scores lie within a circle. The interval is the range of their difference, as in Nordin and
Schultzberg's likelihood-ratio interval, and the p-value comes from the circle that just reaches 0.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.errors import insufficient_observations
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, special, stats
from stat_agent_mcp.domain.procedures import designs, sentences
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.inference import interval
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.order_statistics import QuantilesOf, RankedValues
from stat_agent_mcp.domain.summarising.summaries import Array, Key
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire.models import Probability

_FEWEST_BEYOND, _COMFORTABLY_BEYOND = 5, 10
_LARGEST_Z = 37.5  # Past this, a tail's chance is too small for a double.
_ANGLES, _HALVINGS = 361, 55
_TIED_SHARE = 0.05

Quantile = Annotated[Probability, Field(description="Such as 0.95. Default 0.5, the median.")]


class QuantileTest(designs.TwoGroups):
    test_id = "quantile_test"
    guide = Guide(
        name="Quantile test",
        question="Do two groups differ in a median or percentile?",
        when_not="totals or means",
        assumptions=(INDEPENDENT_ROWS,),
        method="The estimate is a difference of type 7 quantiles. The interval comes from order "
        "statistics (Nordin and Schultzberg's likelihood ratio, with binomial tails), so it "
        "allows unequal spreads, and errs on the wide side with ties. The statistic is the "
        f"z-score of the p-value, at most {_LARGEST_Z}. Each group needs {_FEWEST_BEYOND} rows "
        f"beyond the quantile, and under {_COMFORTABLY_BEYOND} raise `small_counts`.",
        example={**designs.TWO_GROUPS_EXAMPLE, "quantile": 0.6},
    )

    quantile: Quantile = 0.5

    @property
    def quantile_name(self) -> str:
        if self.quantile == 0.5:
            return "median"
        number = f"{100 * self.quantile:.10g}"
        ending = "th" if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(number[-1])
        return f"{number}{ending or 'th'} percentile"

    def need(self) -> QuantilesOf:
        return QuantilesOf(
            numbers=(self.outcome_column,),
            by=self.grouping_column,
            groups=self.groups,
            quantile=self.quantile,
        )

    def conclude(self, read: Summarised[dict[Key, RankedValues]]) -> Finding:
        self._require_rows(read.summary)
        groups = [read.summary[label,] for label in self.groups]
        if len({tie_set.value for group in groups for tie_set in group.tie_sets}) == 1:
            raise designs.no_variation(f"Column {quoted(self.outcome_column)}")
        origin = groups[0].quantile(self.quantile)
        first, second = (_Bounds.of(group, self.quantile, origin) for group in groups)
        estimate = first.estimate - second.estimate
        z = _z_of_lead(first, second) if estimate > 0 else 0.0 - _z_of_lead(second, first)
        tails = {"two_sided": 2 * stats.norm.sf(abs(z)), "greater": stats.norm.sf(z)}

        def ends(tail: float) -> tuple[float, float]:
            radius = stats.norm.isf(tail)
            return _least_lead(first, second, radius), 0.0 - _least_lead(second, first, radius)

        return Finding(
            **self.hypotheses(f"{self.quantile_name} of {quoted(self.outcome_column)}"),
            statistic=z,
            p_value=tails.get(self.alternative, stats.norm.cdf(z)) if estimate else 1,
            estimate_name=f"{self.quantile_name} of {self.contrast}",
            estimate=estimate,
            confidence_interval=interval(ends, self.alpha, self.alternative, "order_statistics"),
            effect_size_name="quantile_difference",
            effect_size=estimate,
            effect_size_direction=designs.FIRST_IS_HIGHER,
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=group.n,
                    quantile=group.quantile(self.quantile),
                )
                for name, group in zip(self.group_values, groups, strict=True)
            ],
        )

    def summary(self, finding: Finding) -> str:
        own, other = wording.apart(*(x.quantile or 0 for x in finding.group_summaries))
        subject = f"{self.quantile_name} of {quoted(self.outcome_column)}"
        if (ends := finding.confidence_interval) and ends.lower == ends.upper == 0:
            return (
                f"The {subject} is {own} in both groups, and so many rows have that value that "
                f"the {wording.level(ends)} for the difference holds only 0 (p = 1)."
            )
        return sentences.Answer(
            claim=lambda way: f"the {subject} is {way} in {quoted(self.group_values[0])}",
            topic=f"difference in the {subject}",
            values=sentences.two_values(finding, own, other),
        ).of(finding, self.alpha, self.alternative)

    def diagnose(
        self, read: Summarised[dict[Key, RankedValues]], glimpse: Glimpse
    ) -> Iterator[Remark]:
        groups = [read.summary[label,] for label in self.groups]
        if (smallest := min(group.n for group in groups)) < self._rows_for(_COMFORTABLY_BEYOND):
            yield Caveat(
                f"A group of {smallest:,} has fewer than {_COMFORTABLY_BEYOND} values beyond its "
                f"{self.quantile_name}, so only a large difference could be seen.",
                code="small_counts",
            )
        elif all(self._is_heavily_tied(group) for group in groups):
            yield (
                f"Many rows share the value at the {self.quantile_name}, so it moves in steps and "
                "can hide a shift between the groups. welch_t_test compares their means."
            )

    def _is_heavily_tied(self, group: RankedValues) -> bool:
        value = group.at(math.ceil(group.n * self.quantile))
        [size] = (x.last_rank - x.first_rank + 1 for x in group.tie_sets if x.value == value)
        return size > max(_COMFORTABLY_BEYOND, _TIED_SHARE * group.n)

    def _rows_for(self, beyond: int) -> float:
        # Rounded, since 1 - 0.9 is a little under 0.1.
        return float(np.ceil(round(beyond / min(self.quantile, 1 - self.quantile), 6)))

    def _require_rows(self, groups: dict[Key, RankedValues]) -> None:
        needed = self._rows_for(_FEWEST_BEYOND)
        for name, label in zip(self.group_values, self.groups, strict=True):
            if (rows := groups[label,].n if (label,) in groups else 0) < needed:
                other = "use welch_t_test" if self.quantile == 0.5 else "take a quantile nearer 0.5"
                raise insufficient_observations(
                    f"Group {quoted(name)} has {rows:,} usable row(s). The {self.quantile_name} "
                    f"needs {wording.plain(needed)} in each group, so that {_FEWEST_BEYOND} lie "
                    f"beyond it. Widen where, or {other}."
                )


@dataclass(frozen=True)
class _Bounds:
    """A group's one-sided confidence bounds for its quantile, as (z-scores, values) to join up."""

    estimate: float
    lower_knots: tuple[Array, Array]
    upper_knots: tuple[Array, Array]

    @classmethod
    def of(cls, group: RankedValues, share: float, origin: float) -> Self:
        def knots(outward: int) -> tuple[Array, Array]:
            points = set()
            for first, last, value in group.tie_sets:
                # Nothing lies between ratings of 3 and 4, so a bound jumps, on the safe side.
                beside = [] if first == last else [first - 1 if outward > 0 else last + 1]
                points |= {(r, value - origin) for r in (first, last, *beside) if 0 < r <= group.n}
            ranks, values = np.array(sorted(points)).T
            return _z_of_ranks(ranks, group.n, share), values

        return cls(group.quantile(share, origin), knots(-1), knots(1))

    def lower(self, z: Array) -> Array:
        return np.minimum(np.interp(-z, *self.lower_knots, left=-math.inf), self.estimate)

    def upper(self, z: Array) -> Array:
        return np.maximum(np.interp(z, *self.upper_knots, right=math.inf), self.estimate)


def _z_of_ranks(ranks: Array, n: int, share: float) -> Array:
    """The normal quantile of the chance that the value at each rank is above the true quantile."""
    above, below = (f(ranks, n - ranks + 1, share) for f in (special.betaincc, special.betainc))
    z = np.where(above < below, special.ndtri(above), -special.ndtri(below))
    return np.asarray(np.clip(z, -_LARGEST_Z - 1, _LARGEST_Z + 1))


def _least_lead(first: _Bounds, second: _Bounds, radius: float) -> float:
    """The lowest that the first quantile minus the second can be, within a circle of z-scores."""
    angles = np.linspace(0, math.pi / 2, _ANGLES)
    return float(min(first.lower(radius * np.cos(angles)) - second.upper(radius * np.sin(angles))))


def _z_of_lead(first: _Bounds, second: _Bounds) -> float:
    """The largest radius at which the first is still ahead. Ties make steps, hence bisection."""
    ahead, level = 0.0, _LARGEST_Z
    for _ in range(_HALVINGS):
        middle = (ahead + level) / 2
        ahead, level = (
            (middle, level) if _least_lead(first, second, middle) > 0 else (ahead, middle)
        )
    return ahead

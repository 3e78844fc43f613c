"""The test of any difference between two distributions."""

import math
import warnings
from collections.abc import Iterator

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.errors import insufficient_observations
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.order_statistics import CumulativeCount, WidestGapOf
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.values import quoted

_MOST_FOR_EXACT = 10_000
_TIED_SHARE, _FEWEST_TIED = 0.05, 5
# Where a group's values are lower, its cumulative share is greater, and SciPy names the share.
_SIGN = {"two_sided": 0, "less": 1, "greater": -1}
_SCIPY_SIDE = {"two_sided": "two-sided", "less": "greater", "greater": "less"}


class KolmogorovSmirnovTest(designs.TwoGroups):
    test_id = "kolmogorov_smirnov_test"
    guide = Guide(
        name="Kolmogorov-Smirnov test",
        question="Do two groups' distributions differ in any way?",
        when_not="ratings or means",
        assumptions=(INDEPENDENT_ROWS, "The values are continuous; ties make the p-value larger."),
        method="D is the widest gap between the cumulative shares. Each group's summary gives the "
        "value at that gap as `quantile`, and its share at or below it as `proportion`. The "
        f"p-value is SciPy's, exact up to {_MOST_FOR_EXACT:,} rows in each group. As in every test "
        "here, `greater` means that the first group's values are higher; R and SciPy call that "
        "`less`.",
        example=designs.TWO_GROUPS_EXAMPLE,
    )

    def need(self) -> WidestGapOf:
        return WidestGapOf(
            numbers=(self.outcome_column,),
            by=self.grouping_column,
            groups=self.groups,
            sign=_SIGN[self.alternative],
        )

    def conclude(self, read: Summarised[dict[Key, CumulativeCount]]) -> Finding:
        outcome, (one, other) = quoted(self.outcome_column), map(quoted, self.group_values)
        if not read.summary:
            raise insufficient_observations(
                f"Group {one} or {other} has no usable row. Choose other groups with "
                "group_values, or widen where."
            )
        designs.require_group_sizes(
            self.group_values, {label: x.n for (label,), x in read.summary.items()}, 2
        )
        first, second = groups = [read.summary[label,] for label in self.groups]
        if first.tied == first.n + second.n:
            raise designs.no_variation(f"Column {outcome}")
        gap = (first.up_to * second.n - second.up_to * first.n) / (first.n * second.n)
        null, alternative = {
            "two_sided": ("the same as", "different from"),
            "less": ("nowhere lower than", "somewhere lower than"),
            "greater": ("nowhere higher than", "somewhere higher than"),
        }[self.alternative]
        subject = f"The distribution of {outcome} in {one} is"
        return Finding(
            null_hypothesis=f"{subject} {null} that in {other}.",
            alternative_hypothesis=f"{subject} {alternative} that in {other}.",
            statistic=abs(gap),
            p_value=self._p_value(abs(gap), first, second),
            effect_size_name="widest_gap",
            effect_size=0.0 - gap,
            effect_size_direction="positive when the first group is higher at that point",
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=group.n,
                    quantile=group.value,
                    proportion=group.up_to / group.n,
                )
                for name, group in zip(self.group_values, groups, strict=True)
            ],
        )

    def summary(self, finding: Finding) -> str:
        outcome, (first, second) = quoted(self.outcome_column), map(quoted, self.group_values)
        own, other = wording.percents(*(x.proportion or 0 for x in finding.group_summaries))
        value = wording.plain(finding.group_summaries[0].quantile or 0, digits=6)
        p = wording.p_in_words(finding.p_value, self.alpha)
        gap = f"is at {value}: {own} of {first} are at or below it, against {other} of {second}"
        if finding.p_value < self.alpha:
            return (
                f"The distribution of {outcome} differs between {first} and {second} ({p}). The "
                f"widest gap {gap}."
            )
        opening = {
            "two_sided": f"No clear difference in the distribution of {outcome}",
            "less": f"{outcome} is nowhere clearly lower in {first} than in {second}",
            "greater": f"{outcome} is nowhere clearly higher in {first} than in {second}",
        }[self.alternative]
        way = "" if self.alternative == "two_sided" else " that way"
        widest = f" The widest gap{way} {gap}." if finding.statistic else ""
        return f"{opening} ({p}), which does not show that they are alike.{widest}"

    def diagnose(
        self, read: Summarised[dict[Key, CumulativeCount]], glimpse: Glimpse
    ) -> Iterator[Remark]:
        first, second = read.summary.values()
        if first.tied > max(_FEWEST_TIED, _TIED_SHARE * (first.n + second.n)):
            yield (
                f"{first.tied:,} rows share the value at the widest gap. Ties make this p-value "
                "too large, so a difference may be missed. For ratings or other few values, use "
                "chi_square_test."
            )

    def _p_value(self, gap: float, first: CumulativeCount, second: CumulativeCount) -> float:
        small, large = sorted((float(first.n), float(second.n)))
        if large <= _MOST_FOR_EXACT:
            # It depends on the gap and the sizes alone, so SciPy can be asked about 0s and 1s.
            samples = (np.repeat([0, 1], [x.up_to, x.n - x.up_to]) for x in (first, second))
            with warnings.catch_warnings(action="ignore"):  # That it fell back on the limit.
                test = stats.ks_2samp(*samples, alternative=_SCIPY_SIDE[self.alternative])
            return float(test.pvalue)
        size = small * large / (small + large)
        if self.alternative == "two_sided":
            return _two_sided_tail(gap, round(size))
        # Hodges's approximation, as in SciPy.
        z = math.sqrt(size) * gap
        skew = (large + 2 * small) / math.sqrt(small * large * (small + large))
        return math.exp(-2 * z**2 - 2 * z * skew / 3)


def _two_sided_tail(gap: float, size: int) -> float:
    if size < 2**31:
        return float(stats.kstwo.sf(gap, size))
    return float(stats.kstwobign.sf(gap * math.sqrt(size)))  # SciPy's sizes are 32-bit integers.

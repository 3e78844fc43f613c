"""Each group's mean, and the interval to draw around a mean."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low
from typing import Self

from stat_agent_mcp.domain.charts import scales, sentences
from stat_agent_mcp.domain.charts.drawing import ChartData, Drawing, name_of
from stat_agent_mcp.domain.charts.figures import MeanSeries, MeansFigures
from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.describing import extreme_values
from stat_agent_mcp.domain.libraries import proportion, stats
from stat_agent_mcp.domain.summarising.distributions import Range
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key, Moments
from stat_agent_mcp.domain.values import listed, quoted

_WILD_SPREAD = 50


@dataclass(frozen=True)
class Intervals:
    alpha: float
    of_shares: bool
    """Every value is 0 or 1, for which a t interval would stray below 0 or shrink to nothing."""

    @classmethod
    def suiting(cls, groups: Iterable[Moments], alpha: float) -> Self:
        return cls(alpha, all(map(_is_zeros_and_ones, groups)))

    @property
    def method(self) -> str:
        return "Wilson" if self.of_shares else "t"

    def around(self, group: Moments) -> Range | None:
        """None where the rows give no measure of the mean's uncertainty."""
        if self.of_shares:
            ones = round(group.n * group.mean)
            lower, upper = proportion.proportion_confint(ones, group.n, self.alpha, "wilson")
            return float(lower), float(upper)
        if group.is_constant:
            return None
        margin = float(stats.t.isf(self.alpha / 2, group.n - 1)) * math.sqrt(
            group.variance / group.n
        )
        return group.mean - margin, group.mean + margin


def _is_zeros_and_ones(group: Moments) -> bool:
    """Between 0 and 1, only such values have the largest variance that their mean allows."""
    largest = group.n * group.mean * (1 - group.mean)
    has_ends = {float(group.minimum[0]), float(group.maximum[0])} <= {0, 1}
    return has_ends and math.isclose(group.comoments[0, 0], largest, rel_tol=1e-9)


def means(data: ChartData) -> Drawing:
    need = MomentsOf(**data.same_rows)
    moments = data.source.summary(need)
    intervals = Intervals.suiting(moments.values(), data.alpha)
    ends = {key: intervals.around(moments[key]) for key in data.sizes}
    rows = {
        key: ForestRow(data.label(key), moments[key].mean, *(ends[key] or (None, None)))
        for key in data.sizes
    }
    glimpse = data.source.glimpse
    extremes = extreme_values(need, moments, glimpse, [quoted(data.outcome)], "a box chart")
    warnings = [] if need.successes else [*extremes]
    if bare := [name_of(key) if key else data.outcome for key in ends if ends[key] is None]:
        warnings.append(f"No interval is drawn for {listed(bare, most=5)}, where no values differ.")
    groups = [
        MeanSeries(**data.series(key), mean=row.estimate, lower=row.lower, upper=row.upper)
        for key, row in rows.items()
    ]
    figures = MeansFigures(level=1 - data.alpha, method=intervals.method, groups=groups)
    summary = sentences.means(data.outcome, groups, data.level, of_shares=intervals.of_shares)
    chart = _chart(data, rows, _wild(moments), intervals)
    return Drawing(chart, figures, moments, warnings, summary)


def _wild(moments: GroupedMoments) -> set[Key]:
    """The groups so much more spread out than is usual that they would flatten the others."""
    spreads = {key: m.standard_deviation for key, m in moments.items() if not m.is_constant}
    usual = median_low(spreads.values()) if spreads else 0
    return {key for key, spread in spreads.items() if spread > _WILD_SPREAD * usual}


def _chart(
    data: ChartData, rows: dict[Key, ForestRow], wild: set[Key], intervals: Intervals
) -> Forest:
    calm = (row for key, row in rows.items() if key not in wild)
    shown = (x for row in calm for x in (row.estimate, row.lower, row.upper) if x is not None)
    notes = [f"Lines are {data.level} {intervals.method} intervals."]
    notes += ["Groups can differ even where their intervals overlap."] if len(rows) > 1 else []
    notes += ["An arrowhead marks what lies off the scale."] if wild else []
    return Forest(
        title=data.titled(f"Mean {data.outcome}"),
        axis_label=f"Mean {data.outcome}",
        rows=[*rows.values()],
        reference=None,
        as_percent=intervals.of_shares,
        note=" ".join(notes),
        view=scales.span(shown),
    )

"""Each group's mean, with its interval."""

from statistics import median_low

from stat_agent_mcp.domain.charts import scales
from stat_agent_mcp.domain.charts.figures import MeanSeries, MeansFigures
from stat_agent_mcp.domain.charts.intervals import Intervals
from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.charts.subject import ChartData, Drawing, name_of
from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key
from stat_agent_mcp.domain.values import listed, quoted

_WILD_SPREAD = 50


def means(subject: ChartData) -> Drawing:
    need = MomentsOf(**subject.same_rows)
    moments = subject.source.summary(need)
    intervals = Intervals.suiting(moments.values(), subject.alpha)
    ends = {key: intervals.around(moments[key]) for key in subject.sizes}
    rows = {
        key: ForestRow(subject.label(key), moments[key].mean, *(ends[key] or (None, None)))
        for key in subject.sizes
    }
    glimpse = subject.source.glimpse
    warnings = [*unreliable_means(need, moments, glimpse, [quoted(subject.outcome)], "a box chart")]
    if bare := [name_of(key) if key else subject.outcome for key in ends if ends[key] is None]:
        warnings.append(f"No interval is drawn for {listed(bare, most=5)}, where no values differ.")
    groups = [
        MeanSeries(**subject.series(key), mean=row.estimate, lower=row.lower, upper=row.upper)
        for key, row in rows.items()
    ]
    figures = MeansFigures(level=1 - subject.alpha, method=intervals.method, groups=groups)
    return Drawing(_chart(subject, rows, _wild(moments), intervals), figures, moments, warnings)


def _wild(moments: GroupedMoments) -> set[Key]:
    """The groups so much more spread out than is usual that they would flatten the others."""
    spreads = {key: m.standard_deviation for key, m in moments.items() if not m.is_constant}
    usual = median_low(spreads.values()) if spreads else 0
    return {key for key, spread in spreads.items() if spread > _WILD_SPREAD * usual}


def _chart(
    subject: ChartData, rows: dict[Key, ForestRow], wild: set[Key], intervals: Intervals
) -> Forest:
    calm = (row for key, row in rows.items() if key not in wild)
    shown = (x for row in calm for x in (row.estimate, row.lower, row.upper) if x is not None)
    notes = [f"Lines are {subject.level} {intervals.method} intervals."]
    notes += ["Groups can differ even where their intervals overlap."] if len(rows) > 1 else []
    notes += ["An arrowhead marks what lies off the scale."] if wild else []
    return Forest(
        title=subject.titled(f"Mean {subject.outcome}"),
        axis_label=f"Mean {subject.outcome}",
        rows=[*rows.values()],
        reference=None,
        as_percent=intervals.of_shares,
        note=" ".join(notes),
        view=scales.span(shown),
    )

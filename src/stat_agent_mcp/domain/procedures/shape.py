"""Tests of a distribution's spread and shape."""

from collections.abc import Mapping
from typing import Any

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import NoDirection, OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide, Procedure, Summarise
from stat_agent_mcp.domain.procedures.rows_or_summary import rows_or_summary
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.order_statistics import Deviations, DeviationsOf
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedValues, Key
from stat_agent_mcp.domain.values import Label, label_of, quoted

_MOST_ROWS_FOR_SHAPIRO = 5000
_MANY_ROWS = 1000
_NOTABLE_SKEWNESS = 0.5


class LeveneTest(designs.SeveralGroups):
    test_id = "levene_test"
    guide = Guide(
        name="Levene's test (Brown-Forsythe)",
        question="Do groups differ in spread?",
        when_not="choosing a t-test; just use Welch's",
        assumptions=(INDEPENDENT_ROWS,),
        method="Compares each group's `mean_absolute_deviation` from its median. The effect size "
        "is eta squared of those deviations.",
        example={"outcome_column": "spend", "grouping_column": "arm"},
    )

    outcome_column: OutcomeColumn

    def need(self) -> RowsOf:
        return RowsOf(numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups)

    def read(self, summarise: Summarise) -> Summarised[Any]:
        rows = self.need()
        summary = DeviationsOf(numbers=rows.numbers, by=rows.by, groups=rows.groups)
        return rows_or_summary(summarise, rows, summary)

    def conclude(self, read: Summarised[Mapping[Key, Array | Deviations]]) -> Finding:
        names = self.names_in(read.summary)
        found = {
            label: x if isinstance(x, Deviations) else Deviations.from_rows(x)
            for (label,), x in read.summary.items()
        }
        designs.require_group_sizes(names, {label: x.moments.n for label, x in found.items()}, 2)
        groups = [found[label_of(name)] for name in names]
        distances = [group.absolute for group in groups]
        noise = 4 * max(np.spacing(abs(x.median) + x.absolute.maximum[0]) for x in groups)
        if all(x.maximum[0] - x.minimum[0] <= noise for x in distances):
            raise designs.no_variation("Within the groups, the distance from the median")
        sizes = np.array([x.n for x in distances], dtype=float)
        leads = np.array([x.mean_minus(distances[0]) for x in distances])
        between = sizes @ (leads - np.average(leads, weights=sizes)) ** 2
        within = sum(x.comoments[0, 0] for x in distances)
        df = [len(groups) - 1, sizes.sum() - len(groups)]
        statistic = between / df[0] / (within / df[1])
        return Finding(
            **self.hypotheses(f"spread of {quoted(self.outcome_column)}"),
            statistic=statistic,
            degrees_of_freedom=df,
            p_value=stats.f.sf(statistic, *df),
            effect_size_name="eta_squared",
            effect_size=between / (between + within),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=[*map(_spread_summary, names, groups)],
        )

    def summary(self, finding: Finding) -> str:
        ordered = sorted(finding.group_summaries, key=lambda x: x.mean_absolute_deviation or 0)
        narrow, wide = (quoted(ordered[end].group_value) for end in (0, -1))
        least, most = wording.apart(*(ordered[x].mean_absolute_deviation or 0 for x in (0, -1)))
        outcome, p = quoted(self.outcome_column), wording.p_in_words(finding.p_value, self.alpha)
        figures = f"on average, values lie {most} from the median in {wide} and {least} in {narrow}"
        if len(ordered) > 2:
            figures += f", the widest and narrowest of {len(ordered)} groups"
        if finding.p_value >= self.alpha:
            return (
                f"No clear difference in the spread of {outcome}: {figures} ({p}). That does not "
                "show that the spreads are equal."
            )
        if len(ordered) > 2:
            return f"The spread of {outcome} differs between the groups: {figures} ({p})."
        return f"{outcome} is more spread out in {wide} than in {narrow}: {figures} ({p})."


def _spread_summary(name: Label, group: Deviations) -> GroupSummary:
    return GroupSummary(
        group_value=designs.shown(name),
        sample_size=group.moments.n,
        mean=group.median + group.signed.mean,
        standard_deviation=group.signed.standard_deviation,
        median=group.median,
        mean_absolute_deviation=group.absolute.mean,
    )


class ShapiroWilkTest(Procedure):
    test_id = "shapiro_wilk_test"
    guide = Guide(
        name="Shapiro-Wilk test",
        question="Does a column depart from a normal distribution?",
        when_not="large samples, where harmless departures are significant",
        assumptions=(INDEPENDENT_ROWS, "The values are continuous."),
        method=f"From 3 to {_MOST_ROWS_FOR_SHAPIRO:,} rows; past that it asks for a sample. The "
        "effect size is the skewness.",
        example={"outcome_column": "spend"},
    )

    outcome_column: OutcomeColumn
    alternative: NoDirection = "two_sided"

    def need(self) -> RowsOf:
        return RowsOf(numbers=(self.outcome_column,), most=_MOST_ROWS_FOR_SHAPIRO)

    def conclude(self, read: Summarised[GroupedValues]) -> Finding:
        sample, outcome = read.summary[()], quoted(self.outcome_column)
        designs.require_rows(len(sample), 3)
        if not np.ptp(sample):
            raise designs.no_variation(f"Column {outcome}")
        scaled = (sample - sample[0]) / np.ptp(sample)
        test = stats.shapiro(scaled)
        harmless = (
            "With this many rows even a harmless departure is significant. Judge by the skewness; "
            "welch_t_test and welch_anova do not need normal data at this size."
        )
        return Finding(
            null_hypothesis=f"The values of {outcome} follow a normal distribution.",
            alternative_hypothesis=f"The values of {outcome} depart from a normal distribution.",
            statistic=test.statistic,
            p_value=test.pvalue,
            effect_size_name="skewness",
            effect_size=stats.skew(scaled, bias=False),
            effect_size_direction="positive when the long tail is on the high side",
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(self.outcome_column),
                    sample_size=len(sample),
                    mean=sample.mean(),
                    standard_deviation=(sample - sample[0]).std(ddof=1),
                    median=float(np.median(sample)),
                )
            ],
            warnings=[harmless] if len(sample) >= _MANY_ROWS and test.pvalue < self.alpha else [],
        )

    def summary(self, finding: Finding) -> str:
        outcome, skewness = quoted(self.outcome_column), finding.effect_size or 0
        p = wording.p_in_words(finding.p_value, self.alpha)
        figures = f"skewness {wording.plain(round(skewness, 2))}; {p}"
        if finding.p_value >= self.alpha:
            return (
                f"No clear departure from a normal distribution in {outcome} ({figures}). That "
                f"does not show that its {finding.group_summaries[0].sample_size:,} values are "
                "normal."
            )
        shape = f"with a long tail of {'high' if skewness > 0 else 'low'} values"
        if abs(skewness) < _NOTABLE_SKEWNESS:
            shape = "though it is not very lopsided"
        return f"{outcome} does not follow a normal distribution, {shape} ({figures})."

"""Tests of a distribution's spread and shape, which need the rows themselves."""

from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import NoDirection, OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide, Procedure
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedValues
from stat_agent_mcp.domain.values import Label, label_of, quoted

_MOST_ROWS_FOR_SHAPIRO = 5000
_MANY_ROWS = 1000


class LeveneTest(designs.SeveralGroups):
    test_id = "levene_test"
    guide = Guide(
        name="Levene's test (Brown-Forsythe)",
        question="Do groups differ in spread?",
        when_not="choosing between Student's and Welch's tests; just use Welch's",
        assumptions=(INDEPENDENT_ROWS,),
        method="Centred on medians, with eta squared of the absolute deviations. It needs the "
        "rows, so past the hard limit it asks for a sample.",
        example={"outcome_column": "spend", "grouping_column": "arm"},
    )

    outcome_column: OutcomeColumn

    def need(self) -> RowsOf:
        return RowsOf(numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups)

    def conclude(self, read: Summarised[GroupedValues]) -> Finding:
        names = self.names_in(read.summary)
        designs.require_group_sizes(names, {k[0]: len(v) for k, v in read.summary.items()}, 2)
        samples = [read.summary[label_of(name),] for name in names]
        noise = 4 * max(np.spacing(abs(sample).max()) for sample in samples)
        if all(np.ptp(abs(sample - np.median(sample))) <= noise for sample in samples):
            raise designs.no_variation("Within the groups, the distance from the median")
        test = stats.levene(*(sample - sample[0] for sample in samples), center="median")
        between, within = len(samples) - 1, sum(map(len, samples)) - len(samples)
        return Finding(
            **self.hypotheses(f"spread of {quoted(self.outcome_column)}"),
            statistic=test.statistic,
            degrees_of_freedom=[between, within],
            p_value=test.pvalue,
            effect_size_name="eta_squared",
            effect_size=test.statistic * between / (test.statistic * between + within),
            effect_size_direction=designs.UNSIGNED,
            group_summaries=[_summary(name, read.summary, (label_of(name),)) for name in names],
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
            group_summaries=[_summary(self.outcome_column, read.summary, ())],
            warnings=[harmless] if len(sample) >= _MANY_ROWS and test.pvalue < self.alpha else [],
        )


def _summary(name: Label, values: GroupedValues, key: tuple[Label, ...]) -> GroupSummary:
    sample = values[key]
    return GroupSummary(
        group_value=designs.shown(name),
        sample_size=len(sample),
        mean=sample.mean(),
        standard_deviation=(sample - sample[0]).std(ddof=1),
        median=float(np.median(sample)),
    )

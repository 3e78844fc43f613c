"""The test of time until an event."""

import warnings
from typing import Any

from stat_agent_mcp.domain.errors import Code, StatError, degenerate_data
from stat_agent_mcp.domain.findings import Finding, GroupSummary, Interval
from stat_agent_mcp.domain.libraries import hazard_regression, np, stats, survfunc
from stat_agent_mcp.domain.procedures import designs
from stat_agent_mcp.domain.procedures.arguments import OutcomeColumn, SecondColumn, SuccessValue
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.proportions import success_among
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedValues
from stat_agent_mcp.domain.values import Label, label_of, quoted

_FEWEST_EVENTS = 10


class LogRankTest(designs.SeveralGroups):
    test_id = "log_rank_test"
    guide = Guide(
        name="Log-rank test",
        question="Do groups differ in time to an event, such as churn, that some have not had yet?",
        when_not="survival curves that cross",
        assumptions=(
            INDEPENDENT_ROWS,
            "Leaving observation is unrelated to the risk of the event.",
        ),
        method="The time is `outcome_column`; `second_column` equals `success_value` where the "
        "event happened. Kaplan-Meier medians and, for two groups, Cox's hazard ratio with Efron's "
        "ties. It needs the rows, so past the hard limit it asks for a sample.",
        example={
            "outcome_column": "days",
            "second_column": "churned",
            "success_value": 1,
            "grouping_column": "arm",
        },
    )

    outcome_column: OutcomeColumn
    second_column: SecondColumn
    success_value: SuccessValue = None

    def need(self) -> RowsOf:
        return RowsOf(
            numbers=(self.outcome_column,),
            by=self.grouping_column,
            groups=self.groups,
            categories=(self.second_column,),
            binary=True,
        )

    def conclude(self, read: Summarised[GroupedValues]) -> Finding:
        names = self.names_in(read.summary)
        time, ended, group = self._columns(read.summary, [label_of(name) for name in names])
        designs.require_group_sizes(
            names, {label_of(x): (group == i).sum() for i, x in enumerate(names)}, 1
        )
        statistic = self._statistic(time, ended, group, len(names))
        few = (
            f"With only {ended.sum():.0f} events the p-value is a rough approximation. To compare "
            "just how many had one, use fisher_exact_test."
        )
        return Finding(
            **self.hypotheses(f"survival curve of {quoted(self.outcome_column)}"),
            **(self._hazard_ratio(time, ended, group == 0, names) if len(names) == 2 else {}),
            statistic=statistic,
            degrees_of_freedom=[len(names) - 1],
            p_value=stats.chi2.sf(statistic, len(names) - 1),
            success_value=designs.shown(self.success_value),
            group_summaries=[
                _summary(x, time[group == i], ended[group == i]) for i, x in enumerate(names)
            ],
            warnings=[few] if ended.sum() < _FEWEST_EVENTS else [],
        )

    def _columns(self, values: GroupedValues, labels: list[Label]) -> tuple[Array, Array, Array]:
        event = success_among(
            [status for _, status in values], self.success_value, self.second_column
        )
        sizes = [len(times) for times in values.values()]
        time = np.concatenate(list(values.values()))
        if time.min() < 0:
            raise StatError(
                Code.INVALID_OUTCOME_VALUE,
                f"Column {quoted(self.outcome_column)} holds negative times. Correct them, or "
                "leave them out with where.",
            )
        ended = np.repeat([float(status == event) for _, status in values], sizes)
        return time, ended, np.repeat([float(labels.index(name)) for name, _ in values], sizes)

    def _statistic(self, time: Array, ended: Array, group: Array, groups: int) -> float:
        first_event = time[ended == 1].min()
        is_comparable = len(set(group[time >= first_event])) == groups
        if (
            not is_comparable
            or ((time == first_event) & (ended == 1)).sum() == (time >= first_event).sum()
        ):
            raise degenerate_data(
                "A group has nobody at risk when the events happen, or they all happen at once, so "
                "there is nothing to compare. Check the time and event columns."
            )
        return float(survfunc.survdiff(time, ended, group)[0])

    def _hazard_ratio(self, time: Array, ended: Array, is_first: Any, names: Any) -> dict[str, Any]:
        # The ratio is finite only if each group has an event while the other is still at risk.
        for own in (is_first, ~is_first):
            if not (ended[own] * (time[own] <= time[~own].max())).any():
                return {}
        with warnings.catch_warnings(action="ignore"):
            fit = hazard_regression.PHReg(time, is_first[:, None] * 1.0, ended, ties="efron").fit()
        lower, upper = np.exp(fit.conf_int(self.alpha)[0])
        return {
            "estimate_name": f"hazard ratio of {' to '.join(map(quoted, names))}",
            "estimate": np.exp(fit.params[0]),
            "confidence_interval": Interval(
                lower=lower, upper=upper, level=1 - self.alpha, method="cox_wald"
            ),
            "effect_size_name": "log_hazard_ratio",
            "effect_size": fit.params[0],
            "effect_size_direction": "positive when the first group has the event sooner",
        }


def _summary(name: Label, time: Array, ended: Array) -> GroupSummary:
    curve = stats.ecdf(stats.CensoredData.right_censored(time, ended == 0)).sf
    # Where the curve rests on one half exactly, the median is the middle of that step, as in R.
    reached, passed = (curve.quantiles[curve.probabilities < 0.5 + e][:1] for e in (1e-9, -1e-9))
    return GroupSummary(
        group_value=designs.shown(name),
        sample_size=len(time),
        events=int(ended.sum()),
        median=float(np.append(reached, passed).mean()) if len(reached) else None,
    )

"""The test of time until an event."""

from collections.abc import Iterator, Sequence
from typing import Any

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.errors import Code, StatError, degenerate_data
from stat_agent_mcp.domain.findings import Finding, GroupSummary
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures import designs, ratios, sentences
from stat_agent_mcp.domain.procedures.arguments import OutcomeColumn, SecondColumn, SuccessValue
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide, Summarise
from stat_agent_mcp.domain.procedures.rows_or_summary import rows_or_summary
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedValues
from stat_agent_mcp.domain.summarising.survival import Survival, SurvivalOf
from stat_agent_mcp.domain.values import (
    Label,
    is_absent,
    is_missing_number,
    label_of,
    label_order,
    listed,
    quoted,
)

_FEWEST_EVENTS = 10
_FEWEST_EXPECTED = 2
_NOTABLE_MISSING_SHARE = 0.05


class LogRankTest(designs.SeveralGroups):
    test_id = "log_rank_test"
    second_is = "status"
    instead = "two_proportion_z_test on who had the event by a fixed time"
    guide = Guide(
        name="Log-rank test",
        question="Do groups differ in time to an event, such as churn?",
        when_not="survival curves that cross",
        assumptions=(
            INDEPENDENT_ROWS,
            "Leaving observation is unrelated to the risk of the event.",
        ),
        method="The time is `outcome_column`; `second_column` equals `success_value` where the "
        "event happened, and every other value is censored. Kaplan-Meier medians and, for two "
        "groups, Cox's hazard ratio with Efron's ties. `small_counts` is raised under "
        f"{_FEWEST_EVENTS} events, or if a group is expected to have under {_FEWEST_EXPECTED}.",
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

    @property
    def event(self) -> Label | None:
        return None if self.success_value is None else label_of(self.success_value)

    def need(self) -> RowsOf:
        return RowsOf(**self._columns())

    def read(self, summarise: Summarise) -> Summarised[Any]:
        return rows_or_summary(summarise, self.need(), self._sums())

    def conclude(self, read: Summarised[GroupedValues | Survival]) -> Finding:
        survival = self._survival(read.summary)
        names = self.names_in(survival.outcomes)
        self._require_events_and_times(survival)
        sizes, events = _per_group(survival.outcomes), self._events(survival)
        designs.require_group_sizes(names, sizes, 1)
        if not survival.covariance.diagonal().all():
            raise degenerate_data(
                "A group has nobody at risk when the events happen, or they all happen at once, so "
                "there is nothing to compare. Check the time and event columns."
            )
        statistic, _ = survival.log_rank([events[label] for label in survival.groups])
        places = [survival.groups.index(label_of(name)) for name in names]
        return Finding(
            **self.hypotheses(f"survival curve of {quoted(self.outcome_column)}"),
            **self._hazard_ratio(survival, names),
            statistic=statistic,
            degrees_of_freedom=[len(names) - 1],
            p_value=stats.chi2.sf(statistic, len(names) - 1),
            success_value=designs.shown(self.success_value),
            group_summaries=[
                GroupSummary(
                    group_value=designs.shown(name),
                    sample_size=sizes[label_of(name)],
                    events=events[label_of(name)],
                    expected=survival.expected[place],
                    median=survival.medians[place],
                )
                for name, place in zip(names, places, strict=True)
            ],
        )

    def summary(self, finding: Finding) -> str:
        risk = f"the risk of {quoted(self.second_column)} = {quoted(self.success_value)}"
        groups = finding.group_summaries
        if finding.estimate is not None:
            first, second = (quoted(x.group_value) for x in groups)
            times = ratios.written(finding.estimate)
            answer = sentences.Answer(
                claim=lambda way: f"{risk} is {way} in {first}",
                topic=f"difference in {risk}",
                values=f"at any moment, that in {first} is {times} times that in {second}",
                null=1,
                written=ratios.written,
                is_difference=False,
                measure="a hazard ratio",
            )
            return answer.of(finding, self.alpha, "two_sided") + self._medians(groups)
        by_risk = sorted(groups, key=lambda x: (x.events or 0) / (x.expected or 1))
        ends = by_risk[-1], by_risk[0]
        counts = ", and ".join(
            f"{quoted(x.group_value)} had {x.events:,} event(s) where equal risks would give "
            f"{wording.plain(x.expected or 0)}"
            for x in ends
        )
        counts = f"at the extremes, {counts}" if len(groups) > 2 else counts
        answer_of_all = sentences.of_several(finding, self.alpha, risk, self.among, counts)
        return answer_of_all + self._medians(ends)

    def diagnose(
        self, read: Summarised[GroupedValues | Survival], glimpse: Glimpse
    ) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        survival = self._survival(read.summary)
        fewest, name = min(zip(survival.expected, map(quoted, survival.groups), strict=True))
        if (events := sum(self._events(survival).values())) < _FEWEST_EVENTS:
            yield Caveat(
                f"With only {events} events the p-value is a rough approximation. To compare just "
                "how many had one, use fisher_exact_test.",
                code="small_counts",
            )
        elif fewest < _FEWEST_EXPECTED:
            yield Caveat(
                f"At equal risks, group {name} would have only {wording.plain(fewest, 2)} "
                "event(s), so the p-value is a rough approximation and may be too small.",
                code="small_counts",
            )
        if len(censored := [x for x in _outcomes(survival) if x != self.event]) > 1:
            yield (
                f"In {quoted(self.second_column)}, {listed(censored, most=8)} were all censored: "
                f"counted as not having had {quoted(self.success_value)} yet. If one of them rules "
                "it out, the risks are among those still able to have it, and the medians are "
                "too short."
            )
        yield from self._missing_outcomes(glimpse)

    def _missing_outcomes(self, glimpse: Glimpse) -> Iterator[str]:
        """A column such as a reason for leaving is often empty for those who stayed."""
        rows = zip(glimpse[self.outcome_column], glimpse[self.second_column], strict=True)
        lacking = [is_absent(x) for time, x in rows if not is_missing_number(time)]
        if sum(lacking) > _NOTABLE_MISSING_SHARE * len(lacking):
            yield (
                f"About {np.mean(lacking):.0%} of the rows have a time but no value in "
                f"{quoted(self.second_column)}, and were left out. If that means the event has not "
                "happened, fill in a value: without those rows every risk looks too high."
            )

    def _columns(self) -> dict[str, Any]:
        return {
            "numbers": (self.outcome_column,),
            "by": self.grouping_column,
            "groups": self.groups,
            "categories": (self.second_column,),
        }

    def _sums(self) -> SurvivalOf:
        return SurvivalOf(**self._columns(), event=self.event)

    def _survival(self, summary: GroupedValues | Survival) -> Survival:
        if isinstance(summary, Survival):
            return summary
        return self._sums().from_rows({key: (x, np.ones(len(x))) for key, x in summary.items()})

    def _events(self, survival: Survival) -> dict[Label, int]:
        return _per_group({key: n * (key[1] == self.event) for key, n in survival.outcomes.items()})

    def _require_events_and_times(self, survival: Survival) -> None:
        if self.event not in (outcomes := _outcomes(survival)):
            value = self.success_value
            fault = "is required" if value is None else f"{quoted(value)} never occurs"
            raise StatError(
                Code.INVALID_SUCCESS_VALUE,
                f"success_value {fault}. Say which value of {quoted(self.second_column)} is the "
                f"event; the rows included hold {listed(outcomes)}.",
            )
        if survival.shortest_time < 0:
            raise StatError(
                Code.INVALID_OUTCOME_VALUE,
                f"Column {quoted(self.outcome_column)} holds negative times. Correct them, or "
                "leave them out with where.",
            )

    def _hazard_ratio(self, survival: Survival, names: Sequence[Label]) -> dict[str, Any]:
        if survival.cox is None:
            return {}
        log_ratio, error = survival.cox
        if label_of(names[0]) != survival.groups[0]:
            log_ratio = -log_ratio
        return {
            "estimate_name": f"hazard ratio of {' to '.join(map(quoted, names))}",
            "estimate": np.exp(log_ratio),
            "confidence_interval": ratios.log_interval(
                log_ratio, error, self.alpha, "two_sided", "cox_wald"
            ),
            "effect_size_name": "log_hazard_ratio",
            "effect_size": log_ratio,
            "effect_size_direction": "positive when the first group has the event sooner",
        }

    def _medians(self, groups: Sequence[GroupSummary]) -> str:
        if not (known := [x.median for x in groups if x.median is not None]):
            return ""
        written = dict(zip(known, wording.apart(*known), strict=True))
        medians = (
            f"{'not reached' if x.median is None else written[x.median]} in {quoted(x.group_value)}"
            for x in groups
        )
        return (
            f" The median time to it, in {quoted(self.outcome_column)}, is {' and '.join(medians)}."
        )


def _outcomes(survival: Survival) -> list[Label]:
    return sorted({outcome for _, outcome in survival}, key=label_order)


def _per_group(counts: Counts) -> dict[Label, int]:
    totals: dict[Label, int] = {}
    for (group, _), cases in counts.items():
        totals[group] = totals.get(group, 0) + cases
    return totals

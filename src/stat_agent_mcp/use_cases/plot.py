from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from stat_agent_mcp.domain import describing
from stat_agent_mcp.domain.charts import figures, kinds
from stat_agent_mcp.domain.charts.drawing import ChartData
from stat_agent_mcp.domain.charts.kinds import KINDS, KindName
from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import assessed
from stat_agent_mcp.domain.checks.missingness import uneven_missingness
from stat_agent_mcp.domain.checks.vetting import OnInvalid
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import Scope
from stat_agent_mcp.domain.measuring.measures import Measure, success_in
from stat_agent_mcp.domain.procedures.arguments import OutcomeColumn, all_different
from stat_agent_mcp.domain.selection import Glimpse, RowArguments
from stat_agent_mcp.domain.summarising.accounting import RowAccount, require_same_rows
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, CountsOf, Need, S, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts
from stat_agent_mcp.domain.summarising.tabulation import TabulationOf
from stat_agent_mcp.domain.timeline import Period, has_offsets
from stat_agent_mcp.domain.values import is_truth_word, label_of, quoted
from stat_agent_mcp.domain.wire.models import Many, Model, Name, Probability, Sparse, Value
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import Examination, examining
from stat_agent_mcp.use_cases.measuring import Measuring
from stat_agent_mcp.use_cases.selecting import SelectRows

_USUAL_ALPHA = 0.05
_Groups = Annotated[
    Many[Value], Field(min_length=1, max_length=MAX_GROUPS), AfterValidator(all_different)
]


class PlotRequest(RowArguments):
    kind: KindName = Field(
        description="histogram: the outcome's distribution. box: its quartiles. means: its mean, "
        "with an interval. scatter: against second_column, with a fitted line. trend: its mean "
        "over the time in second_column."
    )
    outcome_column: OutcomeColumn
    success_value: Value | None = Field(
        None, description="For means and trend of a yes/no outcome: the value whose share to draw."
    )
    grouping_column: Name | None = Field(None, description="Draw each of its values separately.")
    group_values: _Groups | None = Field(
        None, description="The groups to draw, in order. Default: all."
    )
    second_column: Name | None = Field(
        None, description="For scatter, the numbers across. For trend, the dates or numbers."
    )
    period: Period | None = Field(
        None, description="For a trend over dates. Default: one that suits their range."
    )
    alpha: Probability | None = Field(
        None, description="For means and trend: intervals cover 1 - alpha. Default 0.05."
    )
    on_invalid: OnInvalid = Field(
        "error",
        description="When a column of numbers or dates holds something else: refuse (error, the "
        "default), or leave those rows out and count them (exclude).",
    )

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        takes = KINDS[self.kind].takes
        for name in ("second_column", "period", "alpha", "success_value"):
            if getattr(self, name) is not None and name not in takes:
                raise ValueError(f"A {self.kind} chart takes no {name}; leave it out")
        if "second_column" in takes and self.second_column is None:
            raise ValueError(f"A {self.kind} chart needs second_column, which goes across")
        if self.group_values and self.grouping_column is None:
            raise ValueError("group_values needs grouping_column")
        return self


class PlotHeading(Model):
    kind: KindName
    summary: str
    title: str
    note: str
    histogram: Sparse[figures.HistogramFigures] = None
    box: Sparse[figures.BoxFigures] = None
    means: Sparse[figures.MeansFigures] = None
    scatter: Sparse[figures.ScatterFigures] = None
    trend: Sparse[figures.TrendFigures] = None
    warnings: list[str]


class PlotResult(Illustrated, Trace, PlotHeading, Analysis):
    def p_values(self) -> list[PValue]:
        return []


@dataclass(frozen=True)
class Plot:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: PlotRequest, deadline: Deadline) -> PlotResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            request = request.model_copy(update=rows.table.columns_named(request))
            need, read = _count(rows, request)
            rows.vet(need, read, request.on_invalid, outcomes=())  # An id may well be an axis.
            sizes = kinds.ordered(need, read.summary, request.kind)
            structure = rows.understand(describing.question_of(need, request.outcome_column), read)
            source = _CountedRows(rows, read.census.account)
            data = ChartData(source, need, sizes, request.alpha or _USUAL_ALPHA, request.period)
            drawing = KINDS[request.kind].draw(data)
            evidence = Summarised(drawing.evidence, read.census, read.extraction)
            trace = rows.trace("plot", request.own_arguments(), evidence)

        chart = _scoped(drawing.chart, read.extraction.warnings())
        remarks = [
            *rows.warnings,
            *describing.of_rows(structure, has_errors=request.kind == "means"),
            *uneven_missingness(read.census.tallies, need.by or ""),
            *kinds.empty_groups(need, read.census, sizes),
            *diagnostics.lax_alpha(data.alpha),
            *drawing.warnings,
            *self.charts.warnings(chart),
        ]
        return PlotResult(
            **dict(trace) | {request.kind: drawing.figures},
            **assessed(drawing.summary, remarks, ToolCall.of("plot", request)),
            kind=request.kind,
            title=chart.title,
            note=chart.note,
            image=self.charts.draw(chart),
        )


def _count(
    rows: Examination[Summaries], request: PlotRequest
) -> tuple[CountsOf, Summarised[Counts]]:
    """The rows in each group, with a trend's time read in whichever way finds some."""
    second = () if request.second_column is None else (request.second_column,)
    need = CountsOf(numbers=(*second, request.outcome_column), by=request.grouping_column)
    rows.admit(need)
    if groups := rows.naming(request, need.by, "group_values").group_values:
        need = replace(need, groups=tuple(map(label_of, groups)))
    if "success_value" in KINDS[request.kind].takes:
        need = _of_a_share(rows, request, need)
    if request.kind != "trend":
        return need, rows.summarise(need)
    tried = []
    for reading in kinds.readings(rows.table, need):
        read = rows.summarise(reading)
        if read.census.numbers[need.numbers[0]].numbers:
            if has_offsets(rows.glimpse[time := need.numbers[0]]):
                rows.warnings.append(
                    f"The times in {quoted(time)} have offsets, and are in UTC here."
                )
            return reading, read
        tried.append((reading, read))
    return tried[0]


def _of_a_share(rows: Examination[Summaries], request: PlotRequest, need: CountsOf) -> CountsOf:
    """Where the outcome is a yes or no. One of 0 and 1 is an amount already."""
    column = request.outcome_column
    cells, success = rows.glimpse[column], request.success_value
    if success is None and any(map(is_truth_word, cells)):
        success = success_in(cells)
    if success is None:
        return need
    measuring = Measuring(rows, request.on_invalid)
    measure = measuring.resolved(Measure("rate", column, success))
    measuring.tabulate(
        TabulationOf(quantities=(measure.quantity,)), [measure]
    )  # It vets the value.
    return replace(need, successes=((column, label_of(measure.success_value)),))


def _scoped(chart: Chart, cautions: Sequence[str]) -> Chart:
    """A picture travels without its reply, so it says itself if it shows only some rows."""
    return replace(chart, note=" ".join(filter(None, [chart.note, *cautions])))


@dataclass(frozen=True)
class _CountedRows:
    rows: Examination[Summaries]
    account: RowAccount

    def summary(self, need: Need[S]) -> S:
        read = self.rows.summarise(need)
        require_same_rows(self.account, read.census.account)
        return read.summary

    def sample(self, need: Need[S], rows: int) -> S:
        selection = self.rows.selection
        if selection.scope.name != "all":
            return self.summary(need)
        to_examine = rows * self.account.rows_examined // self.account.rows_included
        sampled = Scope("sample", selection.scope.hard_limit, to_examine, seed=0)
        return self.rows.data.summarise(replace(selection, scope=sampled), need).summary

    @property
    def glimpse(self) -> Glimpse:
        return self.rows.sample.cells

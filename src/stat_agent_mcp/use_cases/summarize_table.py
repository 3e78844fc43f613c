import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, takewhile
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from stat_agent_mcp.domain import describing
from stat_agent_mcp.domain.checks.caveats import Remark, assessed
from stat_agent_mcp.domain.checks.vetting import OnInvalidNumber
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.measuring.measures import (
    CountColumn,
    Function,
    Measure,
    UnitColumn,
    WeightColumn,
)
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.measuring.summary_table import Column, SummaryTable, headings_of
from stat_agent_mcp.domain.procedures.arguments import Alpha
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.tabulation import Tabulation, TabulationOf
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire import models, results
from stat_agent_mcp.domain.wire.models import Many, Model, Name, Sparse
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import examining, with_tried_calls
from stat_agent_mcp.use_cases.measuring import Measuring, outcomes_of
from stat_agent_mcp.use_cases.selecting import SelectRows

MAX_MEASURES = 20
_TOOL, _USUAL_PERIODS = "summarize_table", 120
_REST_OF_A_REPLY = 3000
"""Besides the receipt: the summary, the warnings and the accounts."""


class MeasureArguments(models.Arguments):
    name: Sparse[Name] = Field(None, description="Its column in the result.")
    function: Function
    column: Sparse[Name] = Field(None, description="count needs none.")
    success_value: Sparse[models.Value] = Field(None, description="For rate: the value to count.")
    denominator_column: Sparse[Name] = Field(None, description="For ratio, of the two totals.")
    quantile: Sparse[models.Probability] = Field(None, description="For quantile, such as 0.9.")

    @model_validator(mode="after")
    def _suits_its_function(self) -> Self:
        self.measure.checked("column")
        return self

    @property
    def measure(self) -> Measure:
        return Measure(**{name: value for name, value in self if name != "name"})

    @property
    def label(self) -> str:
        function = f"p{100 * self.quantile:g}" if self.quantile else self.function
        return self.name or "_".join(filter(None, [function, self.column]))


class SummarizeTableRequest(RowArguments):
    measures: Many[MeasureArguments] = Field(min_length=1, max_length=MAX_MEASURES)
    group_by: Annotated[Many[Name], Field(max_length=3)] = Field(
        [], description="Missing values form a group, null."
    )
    time_column: Name | None = Field(None, description="Gives a row for each period.")
    period: Period | None = Field(None, description="Default: one that suits the dates.")
    unit_column: UnitColumn = None
    count_column: CountColumn = None
    weight_column: WeightColumn = None
    alpha: Annotated[Alpha, Field(description="Intervals cover 1 - alpha. Default 0.05.")] = 0.05
    on_invalid: OnInvalidNumber = "error"
    chart: bool = Field(False, description="Draw the first measure.")
    offset: results.Offset = 0

    @model_validator(mode="after")
    def _makes_one_table(self) -> Self:
        if self.period and not self.time_column:
            raise ValueError("period needs time_column")
        if self.weight_column and any(x.function == "standard_deviation" for x in self.measures):
            raise ValueError(
                "standard_deviation takes no weight_column. Ask for it apart, or for two quantiles"
            )
        headings = [*(["period"] if self.time_column else []), *self.group_by]
        headings += (name for x in self.measures for name in headings_of(x.label, x.measure))
        if twice := next((name for name in headings if headings.count(name) > 1), None):
            raise ValueError(
                f"Two columns of the result would be {quoted(twice)}. Rename a measure"
            )
        return self

    def checked_against(self, table: Table) -> Self:
        group_by = [table.usable_column(name).name for name in self.group_by]
        if len(set(group_by)) < len(group_by):
            raise invalid_request("group_by names one column twice. Leave one out.")
        own = [x.model_copy(update=table.columns_named(x, also="column")) for x in self.measures]
        update = {**table.columns_named(self), "group_by": group_by, "measures": own}
        return self.model_copy(update=update)


class MeasureName(Model):
    name: str


class MeasureAccount(RowAccount, MeasureName):
    pass


class SummaryPage(Model):
    summary: str
    columns: list[str]
    rows: list[list[Any]]
    row_count: int
    """Of all pages."""
    next_offset: int | None
    period: Sparse[str] = None
    measures: list[MeasureAccount]
    warnings: list[str]


class TableSummary(Illustrated, Trace, SummaryPage, Analysis):
    def p_values(self) -> list[PValue]:
        return []


@dataclass(frozen=True)
class SummarizeTable:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: SummarizeTableRequest, deadline: Deadline) -> TableSummary:
        return with_tried_calls(self._summarize, request, deadline)

    def _summarize(self, request: SummarizeTableRequest, deadline: Deadline) -> TableSummary:
        with examining(self.repository, self.select, request, deadline) as rows:
            asked = request.checked_against(rows.table)
            named = (x for own in asked.measures for x in (own.column, own.denominator_column))
            design = asked.unit_column, asked.count_column, asked.weight_column
            measuring = Measuring.admitting(
                rows, asked.on_invalid, *named, *asked.group_by, asked.time_column, *design
            )
            chosen = [measuring.resolved(x.measure) for x in asked.measures]
            need, periods = _need(measuring, asked, chosen)
            read = measuring.tabulate(need, chosen)
            if need.axis and not periods:
                periods = Periods.of_numbers(need.axis.column, [x[0] for x in read.summary.keys])
            columns = _columns(measuring, asked, chosen, need, read.summary)
            trace = rows.trace(_TOOL, _arguments(asked, chosen, periods), read)
            remarks = _checks(measuring, chosen, need, read)

        table = SummaryTable(read.summary, asked.group_by, periods, columns, asked.alpha)
        chart = table.chart() if asked.chart else None
        drawing = self.charts.warnings(chart) if chart else []
        remarks = [*rows.warnings, *remarks, *table.remarks(), *drawing]
        room = results.RESULT_CHARACTERS - len(trace.model_dump_json()) - _REST_OF_A_REPLY
        page = _page(table, asked.offset, room - len(str([remarks, table.headings])))
        accounts = zip(columns, read.summary.quantities, strict=True)
        return TableSummary(
            **assessed(table.summary(), remarks, ToolCall.of(_TOOL, request)),
            **dict(trace),
            columns=table.headings,
            rows=page,
            row_count=len(table.cells),
            next_offset=results.next_offset(asked.offset, len(page), len(table.cells)),
            period=periods.period if periods else None,
            measures=[MeasureAccount(name=x.name, **dict(own.account)) for x, own in accounts],
            image=self.charts.draw(chart) if chart else None,
        )


def _need(
    measuring: Measuring, asked: SummarizeTableRequest, chosen: Sequence[Measure]
) -> tuple[TabulationOf, Periods | None]:
    scale = measuring.scale(asked.time_column) if asked.time_column else None
    periods = measuring.periods(scale, asked.period, _USUAL_PERIODS) if scale else None
    need = TabulationOf(
        categories=tuple(asked.group_by),
        axis=periods.axis if periods else scale,
        quantities=tuple(measure.quantity for measure in chosen),
        unit=asked.unit_column,
        count=asked.count_column,
        weight=asked.weight_column,
        reach=float(stats.norm.isf(asked.alpha / 2)),
    )
    return need, periods


def _columns(
    measuring: Measuring,
    asked: SummarizeTableRequest,
    chosen: Sequence[Measure],
    need: TabulationOf,
    found: Tabulation,
) -> list[Column]:
    columns, by_design = [], bool(need.unit or need.weight)
    for given, measure, own in zip(asked.measures, chosen, found.quantities, strict=True):
        values = measure.values(own)
        if measure.function == "standard_deviation" and need.unit:  # It is that of the rows.
            plain = replace(
                need, unit=None, quantities=(measure.quantity,), excluded=(((need.unit, None),),)
            )
            values = measure.values(measuring.rows.summarise(plain).summary.quantities[0])
        ends = (
            measure.intervals(own, asked.alpha, by_design=by_design)
            if measure.has_interval
            else None
        )
        columns.append(Column(given.label, measure, values, ends, own.sums.units))
    return columns


def _arguments(
    asked: SummarizeTableRequest, chosen: Sequence[Measure], periods: Periods | None
) -> dict[str, Any]:
    own = [
        x.model_copy(update={"name": x.label, "success_value": measure.success_value})
        for x, measure in zip(asked.measures, chosen, strict=True)
    ]
    update = {"measures": own, "period": periods.period if periods else None, "chart": None}
    return asked.model_copy(update=update).own_arguments()


def _checks(
    measuring: Measuring,
    chosen: Sequence[Measure],
    need: TabulationOf,
    read: Summarised[Tabulation],
) -> list[Remark]:
    """Only an estimate has an error for the rows' structure to spoil. A count is a fact."""
    if not (estimates := [measure for measure in chosen if measure.has_interval]):
        return []
    codes = {"repeated_units", "weights_ignored"}
    if any(measure.function != "ratio" for measure in estimates):
        codes.add("counts_not_rows")
    structure = measuring.structure([*outcomes_of(estimates)], need, read, codes)
    pairs = zip(chosen, read.summary.quantities, strict=True)
    means = ((x.column, own.sums) for x, own in pairs if x.function == "mean" and x.column)
    outliers = (
        x for pair in means for x in describing.outliers_in_cells(*pair, measuring.rows.sample)
    )
    return [*structure, *(() if need.unit or need.weight else outliers)]


def _page(table: SummaryTable, offset: int, room: int) -> list[list[Any]]:
    """At least one row, so that paging moves on."""
    rows = list(islice(table.rows(), offset, offset + max(1, room // 4)))
    sizes = accumulate(len(json.dumps(row, separators=(",", ":"))) + 1 for row in rows)
    return rows[: max(1, sum(1 for _ in takewhile(lambda used: used <= room, sizes)))]

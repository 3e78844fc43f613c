from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import Remark, assessed
from stat_agent_mcp.domain.checks.vetting import OnInvalidNumber
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring import measures
from stat_agent_mcp.domain.measuring.measures import Function, Measure
from stat_agent_mcp.domain.measuring.periods import Periods, straddles_midnight
from stat_agent_mcp.domain.procedures.arguments import Alpha
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.series import report
from stat_agent_mcp.domain.series.observed import Observed
from stat_agent_mcp.domain.series.report import Answer, Subject
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.axes import Edges
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, CountsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import Quantity, Tabulation, TabulationOf
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import Scalar, label_of, listed, quoted
from stat_agent_mcp.domain.wire import models
from stat_agent_mcp.domain.wire.models import Figure, Many, Model, Name, Sparse, Value
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import Examination, examining
from stat_agent_mcp.use_cases.measuring import Measuring
from stat_agent_mcp.use_cases.selecting import SelectRows

MOST_PERIODS, MAX_HORIZON = 2000, 200
_TOOL, _USUAL_PERIODS = "analyze_series", 1200
_TAKES = {
    "impact": ("event_time", "grouping_column", "treatment_values"),
    "trend": (),
    "anomalies": ("since",),
    "forecast": ("horizon",),
}
_ASSUMPTIONS = [
    "Apart from its cycles, the series follows one straight trend, or one rate of growth.",
    "Its noise is as large throughout, and may carry over from one period to the next.",
]


class AnalyzeSeriesRequest(RowArguments):
    question: Literal["impact", "trend", "anomalies", "forecast"]
    time_column: Name = Field(description="Dates, or evenly spaced numbers such as years.")
    period: Period | None = Field(None, description="Default: one that suits the dates.")
    function: Function = Field("count", description="What to take of each period's rows.")
    outcome_column: Name | None = Field(None, description="count needs none.")
    success_value: Value | None = Field(None, description="For rate: the value to count.")
    denominator_column: Name | None = Field(None, description="For ratio, of the two totals.")
    quantile: models.Probability | None = Field(None, description="For quantile, such as 0.9.")
    event_time: Value | None = Field(None, description="For impact: when the change took effect.")
    grouping_column: Name | None = Field(
        None, description="For impact, if it touched only some groups. The others are controls."
    )
    treatment_values: Annotated[Many[Value], Field(min_length=1, max_length=MAX_GROUPS)] | None = (
        Field(None, description="The groups that it touched.")
    )
    since: Value | None = Field(None, description="For anomalies: judge from then. Default: all.")
    horizon: Annotated[models.Integer, Field(ge=1, le=MAX_HORIZON)] | None = Field(
        None, description="For forecast: how many periods ahead."
    )
    count_column: measures.CountColumn = None
    weight_column: measures.WeightColumn = None
    alpha: Annotated[Alpha, Field(ge=1e-9)] = 0.05
    on_invalid: OnInvalidNumber = "error"
    chart: bool = Field(False, description="Draw the series and the answer.")

    @model_validator(mode="after")
    def _suits_its_question(self) -> Self:
        for name in (
            x for question, own in _TAKES.items() if question != self.question for x in own
        ):
            if getattr(self, name) is not None:
                raise ValueError(f"question {self.question} takes no {name}; leave it out")
        for question, name in ("impact", "event_time"), ("forecast", "horizon"):
            if question == self.question and getattr(self, name) is None:
                raise ValueError(f"question {question} needs {name}")
        if bool(self.grouping_column) != bool(self.treatment_values):
            raise ValueError("Give both grouping_column and treatment_values, or neither")
        if self.outcome_column and "function" not in self.model_fields_set:
            raise ValueError("Say in function what to take of outcome_column, such as sum or mean")
        if self.weight_column and self.function == "standard_deviation":
            raise ValueError("standard_deviation takes no weight_column; leave it out")
        self.measure.checked("outcome_column")
        return self

    @property
    def measure(self) -> Measure:
        own = self.success_value, self.denominator_column, self.quantile
        return Measure(self.function, self.outcome_column, *own)


class SeriesReport(Model):
    summary: str
    question: str
    period: Sparse[str] = None
    first_period: Scalar
    last_period: Scalar
    periods_used: int
    estimate: Sparse[float] = None
    relative_lift: Sparse[Figure] = None
    confidence_interval: Sparse[Interval] = None
    p_value: Sparse[float] = None
    significant: Sparse[bool] = None
    placebos: Sparse[list[report.Placebo]] = None
    anomalies: Sparse[list[report.Anomaly]] = None
    forecast: Sparse[list[report.Forecast]] = None
    backtest: Sparse[report.Backtest] = None
    gaps: list[Scalar]
    set_aside: list[Scalar]
    """Periods that the rows, or the event, cover only in part. Their rows count as unselected."""
    alpha: float
    warnings: list[str]
    assumptions: list[str]


class SeriesResult(Illustrated, Trace, SeriesReport, Analysis):
    @property
    def unselected_cause(self) -> str:
        return "in periods that were set aside"

    def p_values(self) -> Iterator[PValue]:
        if self.p_value is not None:
            subject = self.question, self.estimate, self.periods_used
            yield PValue(self.question, self.p_value, self.alpha, subject)


@dataclass(frozen=True)
class AnalyzeSeries:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: AnalyzeSeriesRequest, deadline: Deadline) -> SeriesResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            asked = request.model_copy(update=rows.table.columns_named(request))
            columns = (value for name, value in asked if name.endswith("_column"))
            measuring = Measuring.admitting(rows, asked.on_invalid, *columns)
            measure = measuring.resolved(asked.measure)
            need, read, periods = _read(measuring, asked, measure)
            event, is_on_an_edge = 0, True
            if asked.event_time is not None:
                event, is_on_an_edge = periods.place_of(asked.event_time, "event_time")
            parts = _groups(rows, asked, need) or [read.summary]
            observed = Observed.of(measure, periods, read.summary, None if is_on_an_edge else event)
            uneven = _uneven_groups(rows, observed, need, asked.grouping_column)
            account = observed.account(read.census.account.rows_examined, parts)
            update = {
                "period": periods.period,
                "success_value": measure.success_value,
                "chart": None,
            }
            arguments = asked.model_copy(update=update).own_arguments()
            trace = rows.trace(
                _TOOL, arguments, Summarised(parts, Census(account), read.extraction)
            )

        series, *controls = map(observed.series, parts)
        subject = Subject(measure, periods, series, asked.alpha)
        control = controls[0].values if controls else None
        answer = _answer(subject, asked, event, control, observed.empty(parts[0]))
        known = np.flatnonzero(~np.isnan(series.values + (0 if control is None else control)))
        if alone := int((~np.isnan(series.values)).sum()) - len(known):
            uneven.append(
                f"The controls have no value in {alone:,} {periods.name}(s), so those were left "
                "out."
            )
        remarks = [
            *rows.warnings,
            *observed.remarks(parts[0]),
            *uneven,
            *answer.remarks,
            *diagnostics.lax_alpha(asked.alpha),
            *(self.charts.warnings(answer.chart) if asked.chart else []),
        ]
        return SeriesResult(
            **assessed(answer.summary, remarks, ToolCall.of(_TOOL, request)),
            **answer.fields,
            **dict(trace),
            question=asked.question,
            period=periods.period,
            first_period=periods.label(known[0]),
            last_period=periods.label(known[-1]),
            periods_used=len(known),
            gaps=[*map(periods.label, observed.gaps(parts[0]))],
            set_aside=[*map(periods.label, observed.set_aside)],
            alpha=asked.alpha,
            assumptions=_ASSUMPTIONS,
            image=self.charts.draw(answer.chart) if asked.chart else None,
        )


def _read(
    measuring: Measuring, asked: AnalyzeSeriesRequest, measure: Measure
) -> tuple[TabulationOf, Summarised[Tabulation], Periods]:
    scale = measuring.scale(asked.time_column)
    if periods := measuring.periods(scale, asked.period, _USUAL_PERIODS):
        measuring.require_as_coarse_as_the_data(periods)
        _require_few(periods)
        if periods.period == "day" and straddles_midnight(measuring.glimpse[scale.column]):
            raise invalid_request(
                f"{quoted(scale.column)} holds local midnights, and where the clocks change two of "
                "them fall in one day of UTC. Give a column of plain dates."
            )
    need = TabulationOf(
        axis=periods.axis if periods else scale,
        quantities=(measure.quantity,),
        count=asked.count_column,
        weight=asked.weight_column,
    )
    read = measuring.tabulate(need, [measure])
    periods = periods or Periods.of_numbers(scale.column, [key[0] for key in read.summary.keys])
    _require_few(periods)
    if not periods.is_even:
        raise invalid_request(
            f"The numbers in {quoted(scale.column)} are not evenly spaced. Give a column of dates, "
            "or one that counts periods; write 202401 as 2024-01, and 20240131 as 2024-01-31."
        )
    return need, read, periods


def _require_few(periods: Periods) -> None:
    if len(periods) > MOST_PERIODS:
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"From {periods.label(0)} to {periods.label(len(periods) - 1)} there are "
            f"{len(periods):,} {periods.name}s, and the limit is {MOST_PERIODS:,}. Choose a longer "
            "period, or narrow the dates with where.",
        )


def _groups(
    rows: Examination[Summaries], asked: AnalyzeSeriesRequest, need: TabulationOf
) -> list[Tabulation]:
    """The treated groups together, and then all the others."""
    if not (column := asked.grouping_column):
        return []
    treated = rows.naming(asked, column, "treatment_values").treatment_values or []
    labels = tuple(map(label_of, treated))
    present = rows.read(CountsOf(by=column, groups=labels), "error").census.spellings[column]
    if present.keys() <= set(labels):
        raise invalid_request(
            f"Column {quoted(column)} holds only {listed(treated)}, so no group is a control. "
            "Leave out grouping_column and treatment_values."
        )
    needs = (
        replace(need, only=(column, labels)),
        replace(need, excluded=tuple(((column, x),) for x in (*labels, None))),
    )
    return [rows.summarise(own).summary for own in needs]


def _uneven_groups(
    rows: Examination[Summaries], observed: Observed, need: TabulationOf, column: str | None
) -> list[Remark]:
    if not column:
        return []
    periods = observed.periods
    whole = Edges(periods.column, bool(periods.period), (periods.edges[0], periods.edges[-1]), (0,))
    by_group = replace(need, axis=whole, categories=(column,), quantities=(Quantity(),))
    return [*observed.uneven_groups(rows.summarise(by_group).summary, column)]


def _answer(
    subject: Subject,
    asked: AnalyzeSeriesRequest,
    event: int,
    control: Array | None,
    empty: list[int],
) -> Answer:
    if asked.question == "impact":
        return subject.impact(max(event, 0), control)
    if asked.question == "anomalies":
        since = 0 if asked.since is None else subject.periods.place_of(asked.since, "since")[0]
        return subject.anomalies(max(since, 0), empty)
    return subject.forecast(asked.horizon) if asked.horizon else subject.trend()

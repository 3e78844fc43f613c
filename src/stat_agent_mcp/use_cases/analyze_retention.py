from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import assessed
from stat_agent_mcp.domain.checks.question import Outcome
from stat_agent_mcp.domain.checks.vetting import OnInvalidNumber, excluded
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations, invalid_request
from stat_agent_mcp.domain.instants import DAY, instant_of, written
from stat_agent_mcp.domain.measuring import measures
from stat_agent_mcp.domain.measuring.periods import Periods, value_on
from stat_agent_mcp.domain.procedures.arguments import Alpha
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.retention import activity, curves
from stat_agent_mcp.domain.retention.results import Findings, RetentionGroup
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.axes import Groups, Scale
from stat_agent_mcp.domain.summarising.lifetimes import ActivityOf, CurvesOf, Durations, Spells
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, CountsOf, Summarised
from stat_agent_mcp.domain.summarising.tabulation import Quantity, TabulationOf
from stat_agent_mcp.domain.values import Scalar, label_of, label_order, listed, quoted
from stat_agent_mcp.domain.wire.models import Many, Model, Name, Real, Sparse, Value
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import examining, with_tried_calls
from stat_agent_mcp.use_cases.measuring import Measuring
from stat_agent_mcp.use_cases.selecting import SelectRows

MAX_HORIZONS = 30
_TOOL, _USUAL_AGES, _USUAL_COHORTS, _SHOWN_FIGURES = "analyze_retention", 12, 30, 200
_FORMS = {
    "durations": ("duration_column", "event_column", "event_values"),
    "spells": ("start_column", "end_column"),
    "log": ("unit_column", "time_column"),
}
_NOT_FOR = {"durations": ("as_of", "cohort_period"), "spells": (), "log": ("as_of", "count_column")}
_REPEATED = (
    "Several rows seem to belong to one unit, and each was counted as a separate case, so the "
    "intervals and p-value may be too small. Keep one row for each, such as its first."
)
_ASSUMPTIONS = {
    "curves": "Those who have been followed for less time would go on like the others.",
    "log": (
        "A unit began in the period of its first row, and has a row in each that it was active in."
    ),
}


class AnalyzeRetentionRequest(RowArguments):
    duration_column: Name | None = Field(None, description="Form 1: how long each was followed.")
    event_column: Name | None = Field(None, description="Form 1: how that ended.")
    event_values: Annotated[Many[Value], Field(min_length=1, max_length=MAX_GROUPS)] | None = Field(
        None, description="Form 1: its values that mean having left. All others had not yet."
    )
    start_column: Name | None = Field(None, description="Form 2: when each began.")
    end_column: Name | None = Field(
        None, description="Form 2: when it left; missing if it has not."
    )
    as_of: Name | None = Field(None, description="Form 2: when the data ends. Default: its latest.")
    unit_column: Name | None = Field(None, description="Form 3, a log of activity: who was active.")
    time_column: Name | None = Field(None, description="Form 3: when.")
    grouping_column: Name | None = Field(None, description="Compare its groups.")
    cohort_period: Literal["day", "week", "month", "quarter", "year"] | None = Field(
        None, description="Compare by when they began. In a log, also what horizons count."
    )
    horizons: (
        Annotated[
            Many[Annotated[Real, Field(ge=0, le=1e15)]],
            Field(min_length=1, max_length=MAX_HORIZONS),
        ]
        | None
    ) = Field(None, description="The times to report: in the duration's units, days, or periods.")
    count_column: measures.CountColumn = None
    alpha: Alpha = 0.05
    on_invalid: OnInvalidNumber = "error"
    chart: bool = Field(False, description="Draw the curves, or a log's triangle.")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for own in _FORMS.values() for name in own if getattr(self, name)}
        if given not in map(set, _FORMS.values()):
            forms = "; or ".join(" and ".join(own) for own in _FORMS.values())
            raise ValueError(f"Give one form of rows, whole: {forms}")
        for name in (x for x in _NOT_FOR[self.form] if getattr(self, x)):
            raise ValueError(f"{name} does not apply with {_FORMS[self.form][0]}; leave it out")
        if self.form == "spells" and self.grouping_column and self.cohort_period:
            raise ValueError("Give grouping_column or cohort_period, not both")
        if self.form == "log" and not all(x.is_integer() for x in self.horizons or ()):
            raise ValueError("In a log, horizons count whole periods")
        return self

    @property
    def form(self) -> str:
        return next(form for form, own in _FORMS.items() if getattr(self, own[0]))


class RetentionReport(Model):
    summary: str
    groups: list[RetentionGroup]
    p_value: float | None
    significant: bool
    horizon_unit: str
    as_of: Sparse[str] = None
    alpha: float
    warnings: list[str]
    assumptions: list[str]


class RetentionResult(Illustrated, Trace, RetentionReport, Analysis):
    @property
    def unselected_cause(self) -> str:
        return "that start after as_of"

    def p_values(self) -> Iterator[PValue]:
        if self.p_value is not None:
            subject = frozenset((x.group_value, x.sample_size, x.events) for x in self.groups)
            yield PValue("retention", self.p_value, self.alpha, subject)


class _Read(NamedTuple):
    found: Findings
    read: Summarised[Any]
    arguments: dict[str, Any]
    """The defaults that were worked out."""
    fields: dict[str, Any]


@dataclass(frozen=True)
class AnalyzeRetention:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: AnalyzeRetentionRequest, deadline: Deadline) -> RetentionResult:
        return with_tried_calls(self._analyze, request, deadline)

    def _analyze(self, request: AnalyzeRetentionRequest, deadline: Deadline) -> RetentionResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            named = rows.table.columns_named(request)
            asked = request.model_copy(update=named)
            measuring = Measuring.admitting(rows, asked.on_invalid, *named.values())
            own = (_of_a_log if asked.form == "log" else _of_lifetimes)(measuring, asked)
            arguments = asked.model_copy(update={**own.arguments, "chart": None}).own_arguments()
            trace = rows.trace(_TOOL, arguments, own.read)

        found, drawing = own.found, self.charts.warnings(own.found.chart) if asked.chart else []
        remarks = [*rows.warnings, *found.remarks, *diagnostics.lax_alpha(asked.alpha), *drawing]
        remarks += curves.leavers_only(found.groups, own.read.census.account)
        return RetentionResult(
            **assessed(found.summary(asked.alpha), remarks, ToolCall.of(_TOOL, request)),
            **own.fields,
            **dict(trace),
            groups=list(found.groups),
            p_value=found.p_value,
            significant=found.p_value is not None and found.p_value < asked.alpha,
            alpha=asked.alpha,
            assumptions=[_ASSUMPTIONS["log" if asked.form == "log" else "curves"]],
            image=self.charts.draw(found.chart) if asked.chart else None,
        )


def _groups(measuring: Measuring, column: str | None) -> Groups | None:
    if column is None:
        return None
    found = measuring.rows.read(CountsOf(by=column), "error").summary
    return Groups(column, tuple(sorted((label for (label,) in found), key=label_order)))


def _cohorts(measuring: Measuring, column: str, asked: AnalyzeRetentionRequest) -> Periods:
    periods = measuring.periods(Scale(column, of_times=True), asked.cohort_period, _USUAL_COHORTS)
    assert periods
    if len(periods) > MAX_GROUPS and not asked.grouping_column:
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"There are {len(periods):,} cohorts of a {periods.name}, and at most {MAX_GROUPS} can "
            "be compared. Choose a longer cohort_period, or narrow the dates with where.",
        )
    return periods


def _of_lifetimes(measuring: Measuring, asked: AnalyzeRetentionRequest) -> _Read:
    lives = _spells(measuring, asked) if asked.form == "spells" else _durations(measuring, asked)
    usual = curves.USUAL_DAYS if isinstance(lives, Spells) else curves.USUAL_TIMES
    groups, names = _groups(measuring, asked.grouping_column), list[Scalar | None]([None])
    need = CurvesOf(
        axis=groups, lives=lives, horizons=tuple(asked.horizons or usual), count=asked.count_column
    )
    if groups:
        names = [*map(shown, groups.labels)]
    elif asked.cohort_period and asked.start_column:
        periods = _cohorts(measuring, asked.start_column, asked)
        need, names = replace(need, axis=periods.axis), [*map(periods.label, range(len(periods)))]
    read = measuring.rows.summarise(need)
    measuring.vet_places(need, read)
    _vet_lives(measuring, lives, read)
    horizons = asked.horizons or curves.usual_horizons(read.summary, usual)
    if isinstance(lives, Spells):
        found = curves.findings(read.summary, names, horizons, asked.alpha, "Days", " days")
        fields = {"horizon_unit": "day", "as_of": written(lives.as_of)}
        return _Read(found, read, {"horizons": horizons}, fields)
    found = curves.findings(
        read.summary, names, horizons, asked.alpha, lives.column, f" in {quoted(lives.column)}"
    )
    codes = {"counts_not_rows", "weights_ignored", "repeated_units"}
    structure = [
        replace(x, text=_REPEATED, changes=None) if x.code == "repeated_units" else x
        for x in measuring.structure([Outcome(lives.column)], need, read, codes)
    ]
    found = replace(found, remarks=[*structure, *found.remarks])
    return _Read(found, read, {"horizons": horizons}, {"horizon_unit": lives.column})


def _durations(measuring: Measuring, asked: AnalyzeRetentionRequest) -> Durations:
    rows, column = measuring.rows, asked.event_column or ""
    events = tuple(map(label_of, rows.naming(asked, column, "event_values").event_values or ()))
    read = rows.summarise(CountsOf(categories=(column,)))
    present = sorted(read.census.spellings[column], key=label_order)
    if (absent := [x for x in events if x not in present]) and not {*present, *events} <= {0, 1}:
        raise StatError(
            Code.INVALID_SUCCESS_VALUE,
            f"{listed(absent)} never occurs in {quoted(column)}, whose values include "
            f"{listed(present)}. Give those that mean having left as event_values.",
        )
    if lacking := read.census.account.null_rows_excluded:
        rows.warnings.append(
            f"{lacking:,} rows have no value in {quoted(column)}, and were left out. If that means "
            "they have not left, fill in a value: without them retention looks too low."
        )
    return Durations(asked.duration_column or "", column, events)


def _spells(measuring: Measuring, asked: AnalyzeRetentionRequest) -> Spells:
    start, end = asked.start_column or "", asked.end_column or ""
    starts, ends = measuring.span(start), measuring.span(end)
    if starts.earliest is None or starts.latest is None:
        raise insufficient_observations(f"No row has a time in {quoted(start)}. Choose another.")
    if asked.as_of:
        return Spells(start, end, int(value_on(Scale(start, True), asked.as_of, "as_of")))
    latest = max(starts.latest, ends.latest or starts.latest)
    lead, span = latest - starts.latest, starts.latest - starts.earliest
    seen = [*map(instant_of, measuring.glimpse[end])]
    # Where nobody lacks an end and many share the last, that one stands for "not yet".
    is_shared = None not in seen and seen.count(latest) >= max(5, len(seen) / 10)
    if lead > max(span, 365 * DAY) * (1 if is_shared else 20):
        raise invalid_request(
            f"The latest time in {quoted(end)} is {written(latest)}, which looks like a "
            "placeholder. Give as_of, the date on which the data was taken."
        )
    if lead > max(span / 4, 7 * DAY):
        measuring.rows.warnings.append(
            f"Those with no end are taken as still there on {written(latest)}, the latest time in "
            f"{quoted(end)}. If that is a date to come, give as_of."
        )
    return Spells(start, end, latest)


def _vet_lives(measuring: Measuring, lives: Durations | Spells, read: Summarised[Any]) -> None:
    if invalid := read.census.account.invalid_rows_excluded:
        fault = (
            f"{invalid:,} row(s) end before they start, or cannot be read"
            if isinstance(lives, Spells)
            else f"{invalid:,} row(s) have no number of 0 or more in {quoted(lives.column)}"
        )
        measuring.rows.warnings.append(excluded(fault, measuring.on_invalid))
    if not read.summary.by_place:
        raise insufficient_observations("Every usable row has a count of 0. Check count_column.")


def _of_a_log(measuring: Measuring, asked: AnalyzeRetentionRequest) -> _Read:
    periods = _cohorts(measuring, asked.time_column or "", asked)
    groups = _groups(measuring, asked.grouping_column)
    measuring.require_as_coarse_as_the_data(periods)
    counting = TabulationOf(axis=periods.axis, quantities=(Quantity(),))
    by_period = measuring.rows.summarise(counting).summary
    unfinished = periods.unfinished(by_period)
    finished = len(periods) - (len(periods) - 1 in unfinished)
    rows = len(groups.labels) if groups else len(periods)
    usual = range(1, 1 + max(1, min(_USUAL_AGES, finished - 1, _SHOWN_FIGURES // rows)))
    horizons = [int(x) for x in asked.horizons or usual]
    need = ActivityOf(
        axis=periods.axis, unit=asked.unit_column, grouping=groups, ages=(0, *horizons)
    )
    read = measuring.rows.summarise(need)
    measuring.vet_places(need, read)
    names = [*map(shown, groups.labels)] if groups else None
    if all(group < 0 for group, _, _ in read.summary):
        raise insufficient_observations(
            f"No unit has a value in {quoted(asked.grouping_column)} on its first row. Choose "
            "another."
        )
    found = activity.findings(read.summary, periods, finished, names, horizons, asked.alpha)
    found = replace(found, remarks=[*found.remarks, *activity.empty_periods(periods, by_period)])
    if finished < len(periods):
        last = f"The rows cover only part of the {periods.name} of {periods.label(finished)}"
        found = replace(
            found, remarks=[*found.remarks, f"{last}, so it counts as not yet observed."]
        )
    arguments = {"horizons": [*map(float, horizons)], "cohort_period": periods.period}
    return _Read(found, read, arguments, {"horizon_unit": periods.name})

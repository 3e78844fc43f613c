from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from stat_agent_mcp.domain import describing
from stat_agent_mcp.domain.changes import dimensions, explanation
from stat_agent_mcp.domain.changes.contrasts import FEWEST_UNITS, by_side
from stat_agent_mcp.domain.changes.dimensions import MOST_DIMENSIONS
from stat_agent_mcp.domain.changes.drivers import mix_and_rate
from stat_agent_mcp.domain.changes.explanation import Dimension, Driver, Explanation
from stat_agent_mcp.domain.changes.sides import Ranges
from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import Remark, assessed
from stat_agent_mcp.domain.checks.missingness import uneven_missingness
from stat_agent_mcp.domain.checks.question import Outcome
from stat_agent_mcp.domain.checks.vetting import OnInvalidNumber
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import insufficient_observations
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.measuring import measures
from stat_agent_mcp.domain.measuring.measures import Additive, Measure
from stat_agent_mcp.domain.procedures.arguments import Alpha, all_different
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.accounting import Census, Tally
from stat_agent_mcp.domain.summarising.axes import Groups
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.tabulation import Quantity, Tabulation, TabulationOf
from stat_agent_mcp.domain.values import Label, label_of, listed, quoted
from stat_agent_mcp.domain.wire.models import Many, Model, Name, Value
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.domain.wording import percents
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.dimension_finding import levels_of
from stat_agent_mcp.use_cases.driver_search import DriverSearch
from stat_agent_mcp.use_cases.examining import examining, with_tried_calls
from stat_agent_mcp.use_cases.measuring import Measuring, outcomes_of
from stat_agent_mcp.use_cases.selecting import SelectRows

_TOOL = "explain_change"
_Two = Annotated[Many[Value], Field(min_length=2, max_length=2)]


class ExplainChangeRequest(RowArguments):
    function: Additive = Field(description="What moved.")
    outcome_column: Name | None = Field(None, description="count needs none.")
    success_value: Value | None = Field(None, description="For rate: the value to count.")
    denominator_column: Name | None = Field(None, description="For ratio, of the two totals.")
    time_column: Name | None = Field(None, description="With before and after.")
    before: _Two | None = Field(None, description="[start, end], without the end.")
    after: _Two | None = Field(None, description="Likewise. Whole weeks compare best.")
    grouping_column: Name | None = Field(None, description="In place of a time.")
    group_values: Annotated[_Two, AfterValidator(all_different)] | None = Field(
        None, description="Its value before, and its value after."
    )
    dimensions: Annotated[Many[Name], Field(max_length=MOST_DIMENSIONS)] | None = Field(
        None, description="The columns to search. Default: all that have 2 to 100 values."
    )
    unit_column: measures.UnitColumn = None
    count_column: measures.CountColumn = None
    weight_column: measures.WeightColumn = None
    alpha: Annotated[Alpha, Field(ge=1e-9)] = 0.05
    on_invalid: OnInvalidNumber = "error"
    chart: bool = Field(False, description="Draw a waterfall.")

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        by_time = [self.time_column, self.before, self.after]
        by_group = [self.grouping_column, self.group_values]
        if not ((all(by_time) and not any(by_group)) or (all(by_group) and not any(by_time))):
            raise ValueError(
                "Give either time_column with before and after, or grouping_column with "
                "group_values"
            )
        self.measure.checked("outcome_column")
        return self

    @property
    def measure(self) -> Measure:
        return Measure(
            self.function, self.outcome_column, self.success_value, self.denominator_column
        )


class ChangeReport(Model):
    summary: str
    before_value: float
    after_value: float
    change: float
    confidence_interval: Interval | None
    p_value: float | None
    significant: bool
    dimensions: list[Dimension]
    drivers: list[Driver]
    segments_tested: int
    alpha: float
    warnings: list[str]
    assumptions: list[str]


class ChangeResult(Illustrated, Trace, ChangeReport, Analysis):
    @property
    def unselected_cause(self) -> str:
        return "neither before nor after"

    def p_values(self) -> Iterator[PValue]:
        """The search counts as one test, since its p-values are already corrected."""
        subject = frozenset([self.before_value, self.after_value]), self.rows_included
        if self.p_value is not None:
            yield PValue("change", self.p_value, self.alpha, subject)
        if self.segments_tested:
            best = min((x.adjusted_p_value for x in self.drivers), default=1.0)
            yield PValue("drivers", best, self.alpha, (subject, self.segments_tested))


@dataclass(frozen=True)
class ExplainChange:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: ExplainChangeRequest, deadline: Deadline) -> ChangeResult:
        return with_tried_calls(self._explain, request, deadline)

    def _explain(self, request: ExplainChangeRequest, deadline: Deadline) -> ChangeResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            named = rows.table.columns_named(request)
            asked = request.model_copy(update=named)
            measuring = Measuring.admitting(rows, asked.on_invalid, *named.values())
            measure = measuring.resolved(asked.measure)
            ranges, need, names = _sides(measuring, asked)
            need = replace(need, quantities=(measure.quantity,))
            grain = measuring.grain_length(ranges.scale) if ranges else 0
            levels = levels_of(rows, asked.dimensions, [*named.values()])
            read = measuring.tabulate(
                replace(need, quantities=(measure.quantity, Quantity())), [measure]
            )
            before, after = _values(measure, read.summary, names)
            remarks = _checks(measuring, measure, need, read, [*levels], names)
            search = DriverSearch(rows, measure, need, read, ranges, levels)
            change = search.change()
            searched = _searched(measuring, search, measure, asked, [*levels])
            split = [_dimension(search, measure, column) for column in searched]
            evidence = [read.summary, [search.sizes_by(column) for column in levels]]
            drivers = sorted(
                search.drivers(searched, asked.alpha), key=lambda x: -abs(x.contribution)
            )
            rest = search.change() if drivers else change
            [found, _], arguments = read.summary.quantities, _arguments(asked, measure, [*levels])
            trace = rows.trace(
                _TOOL, arguments, Summarised(evidence, Census(found.account), read.extraction)
            )

        is_testable = search.is_by_day or found.sums.units.min() >= FEWEST_UNITS / 2
        interval = (
            explanation.interval_of(change, asked.alpha, "linearised_t") if is_testable else None
        )
        p_value = float(change.p_value[0]) if interval else None
        has_rest = explanation.interval_of(rest, asked.alpha, "") if len(rest.value) else None
        told = Explanation(
            measure=measure,
            sides=names,
            before=before,
            after=after,
            interval=interval,
            p_value=p_value,
            alpha=asked.alpha,
            dimensions=split,
            drivers=drivers,
            tried=search.tried,
            rest_has_changed=bool(rest.p_value[0] < asked.alpha) if has_rest else None,
        )
        if ranges and measure.is_total:
            unequal = ranges.unequal_spans(read.summary, grain)
            empty = ranges.empty_days(search.filled, are_totals=search.is_by_day)
            remarks += filter(None, [unequal or empty])
        remarks += ranges.remarks(grain) if ranges else ()
        chart = told.waterfall() if asked.chart else None
        drawing = self.charts.warnings(chart) if chart else []
        remarks = [*rows.warnings, *remarks, *diagnostics.lax_alpha(asked.alpha), *drawing]
        return ChangeResult(
            **assessed(told.summary(), remarks, ToolCall.of(_TOOL, request)),
            **dict(trace),
            before_value=before,
            after_value=after,
            change=told.change,
            confidence_interval=interval,
            p_value=p_value,
            significant=told.is_clear,
            dimensions=split,
            drivers=drivers,
            segments_tested=search.tried,
            alpha=asked.alpha,
            assumptions=[_independence(asked, search), _ACCOUNTING],
            image=self.charts.draw(chart) if chart else None,
        )


_ACCOUNTING = (
    "A driver is where the change lies among the columns searched. A column that is not in the "
    "table may lie behind it, and a small driver can be missed."
)


def _independence(asked: ExplainChangeRequest, search: DriverSearch) -> str:
    if search.is_by_day:
        return "The rows are totals for each day or period, so noise is judged by how those vary."
    cases = f"Values of {quoted(asked.unit_column)}" if asked.unit_column else "Rows"
    days = ", unless the days vary by more than that explains" if search.filled else ""
    return f"{cases} are independent{days}."


def _sides(
    measuring: Measuring, asked: ExplainChangeRequest
) -> tuple[Ranges | None, TabulationOf, tuple[str, str]]:
    need = TabulationOf(
        quantities=(), unit=asked.unit_column, count=asked.count_column, weight=asked.weight_column
    )
    if column := asked.grouping_column:
        before, after = measuring.rows.naming(asked, column, "group_values").group_values or []
        labels = label_of(before), label_of(after)
        measuring.rows.read(CountsOf(by=column, groups=labels), "error")
        return None, replace(need, axis=Groups(column, labels)), (str(before), str(after))
    if (scale := measuring.scale(asked.time_column or "")).of_times:
        measuring.span(scale.column)
    ranges = Ranges.of(scale, asked.before or (), asked.after or ())
    return ranges, replace(need, axis=ranges.axis), ranges.names


def _values(measure: Measure, found: Tabulation, names: Sequence[str]) -> tuple[float, float]:
    sums = found.quantities[0].sums
    known = zip(found.keys, measure.values(found.quantities[0]), strict=True)
    values = {key[0]: float(value) for (key, value), x in zip(known, sums.x, strict=True) if x}
    for side, name in enumerate(names):
        if side not in values:
            raise insufficient_observations(
                f"No row gives the {measure.described()} for {name}. Check "
                f"{('before', 'after')[side]} against the data, or widen where."
            )
    return values[0], values[1]


def _checks(
    measuring: Measuring,
    measure: Measure,
    need: TabulationOf,
    read: Summarised[Tabulation],
    columns: Sequence[str],
    names: Sequence[str],
) -> list[Remark]:
    codes = {"repeated_units", "weights_ignored"}
    codes |= {"counts_not_rows"} if measure.function in {"count", "mean", "rate"} else set()
    # A count has no outcome, but rows of one user tend to share their segment.
    outcomes = [*outcomes_of([measure])] or [Outcome(x, True) for x in columns[:1]]
    remarks: list[Remark] = [*measuring.structure(outcomes, need, read, codes, columns)]
    own, every = (x.sums for x in read.summary.quantities)
    tallies: dict[Label, Tally] = {
        x: Tally(round(a), round(b)) for x, a, b in zip(names, every.cases, own.cases, strict=True)
    }
    side = need.axis.column if need.axis else ""
    if not measure.is_total:
        remarks += uneven_missingness({side: tallies}, side)
    elif any(uneven_missingness({side: tallies}, side)):  # No value may well mean none sold.
        before, after = percents(*(1 - own.cases / every.cases))
        remarks.append(
            f"{quoted(measure.column)} is missing in {before} of the rows before and {after} "
            "after. They add nothing to the total: if they were not recorded, that moves it."
        )
    if measure.function in {"sum", "mean"} and measure.column and not (need.unit or need.weight):
        remarks += describing.outliers_in_cells(measure.column, own, measuring.rows.sample)
    return remarks


def _searched(
    measuring: Measuring,
    search: DriverSearch,
    measure: Measure,
    asked: ExplainChangeRequest,
    columns: Sequence[str],
) -> list[str]:
    rows, time = measuring.rows, asked.time_column
    of_time = [
        x
        for x in columns
        if dimensions.is_on_one_side(search.cube_with(x), x, search.noise)
        or (time and dimensions.follows_the_time(rows.sample, x, time))
    ]
    of_outcome = [
        x
        for x in columns
        if x not in of_time and dimensions.restates_the_outcome(search.cube_with(x), x, measure)
    ]
    if of_time:
        rows.warnings.append(
            f"{listed(of_time)} changed along with {quoted(time or asked.grouping_column)}, so its "
            "part cannot be told apart, and it was not searched. If it is something like a "
            "release, it may well be the cause."
        )
    if of_outcome:
        rows.warnings.append(f"{listed(of_outcome)} restates the outcome, and was not searched.")
    return [x for x in columns if x not in (*of_time, *of_outcome)]


def _dimension(search: DriverSearch, measure: Measure, column: str) -> Dimension:
    mix, rate = mix_and_rate(measure, by_side(search.cube_with(column).by([column]), search.noise))
    return Dimension(column=column, mix_effect=mix, rate_effect=rate)


def _arguments(
    asked: ExplainChangeRequest, measure: Measure, columns: list[str]
) -> dict[str, object]:
    update = {"success_value": measure.success_value, "dimensions": columns, "chart": None}
    return asked.model_copy(update=update).own_arguments()

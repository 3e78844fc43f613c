"""The tables of `domain.summarising.cohorts`, as statements that the engine runs. See ADR 15.

A cohort's statement has, for each unit, its id u and its exposure t. In a join it is `a`, and the
log is `e`, with the same two columns.
"""

from collections.abc import Mapping
from dataclasses import replace

from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import (
    CLOSE,
    OPEN,
    TRUE,
    Relation,
    aliased,
    all_of,
    any_of,
    bound,
    named,
    nested,
    position_of,
    unless,
    when,
)
from stat_agent_mcp.domain.selection import Derivation, Selection
from stat_agent_mcp.domain.summarising import cohorts
from stat_agent_mcp.domain.summarising.cohorts import (
    Aggregate,
    Cohort,
    Log,
    Status,
    Units,
    WindowedRows,
)
from stat_agent_mcp.domain.tables import Table

Sources = Mapping[Selection, SelectedRows]
"""They all share one session."""


def derived(derivation: Derivation, sources: Sources) -> Table:
    """The table, with the statement that gives its rows as its query."""
    assert isinstance(derivation, Units | WindowedRows)
    rows = sources[derivation.cohort.assignments]
    units = rows.session.kept(_cohort(derivation.cohort, rows))
    if isinstance(derivation, WindowedRows):
        # A copy's columns have types of their own, which the statement then gives.
        log = sources[derivation.log.selection]
        typed = replace(derivation, log=replace(derivation.log, selection=log.selection))
        return replace(typed.table, query=_windowed(derivation, log, units))
    statement = rows.session.kept(_with_aggregates(derivation, sources, units))
    return replace(derivation.table, query=statement, primary_key=(cohorts.UNIT,))


def _cohort(cohort: Cohort, rows: SelectedRows) -> str:
    """Labels g0 and g1 are positions, so that an arm that is stored as 1 and as '1' is one."""
    unit, time, double = rows.cell(cohort.unit), rows.cell(cohort.time), rows.dialect.double
    inputs = {"u": unit.join_key, "t": time.instant, "present": when(unless(time.lacks_time), "1")}
    inputs |= named("g", (_position(cohort, rows, column) for column in cohort.labelled))
    inputs |= {name: double(rows.cell(x).number) for name, x in cohort.covariates.items()}
    with_unit = rows.relation.where(unless(unit.is_missing(words_too=True)))
    marked = nested(with_unit.select(aliased(inputs), rows.dialect.optimization_fence))
    marked = marked.where("g0 IS NOT NULL")
    arms = cohort.labels(cohort.arm)
    chosen = ", ".join(str(i) for i, x in enumerate(arms) if x in (cohort.groups or arms))
    aggregates = {
        "t": "min(t)",
        "g0": "min(g0)",
        "last_arm": "max(g0)",
        "chosen": f"count({when(f'g0 IN ({chosen})', '1')})",
        cohorts.TIMED_ROWS: double("count(t)"),
        cohorts.UNREADABLE_ROWS: double("count(present) - count(t)"),
    } | {name: f"avg({name})" for name in cohort.covariates}
    if cohort.segment:
        marked = nested(marked.select(["r.*", "min(t) OVER (PARTITION BY u) AS exposure"]))
        aggregates["g1"] = f"min({when('t = exposure', 'g1')})"
    is_each = {
        Status.UNSELECTED: "chosen = 0",
        Status.CROSSED: "g0 <> last_arm",
        Status.UNTIMED: "t IS NULL",
        Status.IMMATURE: f"t > {bound(cohort.last_exposure)}",
        Status.INCLUDED: TRUE,
    }
    statuses = " ".join(f"WHEN {holds} THEN {status:d}" for status, holds in is_each.items())
    since = double(f"t - {bound(cohort.first_period)}")
    worked_out = {
        cohorts.STATUS: f"CASE {statuses} END",
        cohorts.PERIOD: double(f"floor({since} / {bound(cohort.period_length)})"),
    }
    rolled_up = marked.select(["u", *aliased(aggregates)], "GROUP BY u")
    return nested(rolled_up).select(["r.*", *aliased(worked_out)])


def _position(cohort: Cohort, rows: SelectedRows, column: str) -> str:
    cell, spellings = rows.cell(column), cohort.spellings[column]
    has_each = [cell.has_value_in(spellings[label]) for label in cohort.labels(column)]
    return position_of(has_each) if has_each else "nullif(0, 0)"


def _of_unit(cohort: Cohort, rows: SelectedRows) -> dict[str, str]:
    """`Cohort.columns`."""
    columns = {cohorts.PERIOD: f"a.{cohorts.PERIOD}"}
    for at, column in enumerate(cohort.labelled):
        texts = [*map(cohorts.spelled, cohort.labels(column))] or [""]
        cases = " ".join(f"WHEN {i} THEN {bound(text)}" for i, text in enumerate(texts))
        columns[rows.dialect.quote(column)] = f"CASE a.g{at} {cases} END"
    return columns


def _joined(log: Log, rows: SelectedRows, inputs: Mapping[str, str], units: str) -> Relation:
    own = {"u": rows.cell(log.unit).join_key, "t": rows.cell(log.time).instant, **inputs}
    events = rows.relation.select(aliased(own), rows.dialect.optimization_fence)
    return Relation(f"{_as(events, 'e')} JOIN {_as(units, 'a')} ON e.u = a.u")


def _as(statement: str, name: str) -> str:
    return f"{OPEN}{statement}{CLOSE} AS {name}"


def _in_window(cohort: Cohort) -> str:
    end = f"a.t + {bound(cohort.window)}" if cohort.window else bound(cohort.end)
    return f"e.t >= a.t AND e.t < {end}"


def _windowed(table: WindowedRows, rows: SelectedRows, units: str) -> str:
    quote = rows.dialect.quote
    inputs = named("c", map(quote, table.kept.values()))
    columns = {quote(name): f"e.{x}" for name, x in zip(table.kept, inputs, strict=True)}
    is_used = f"a.{cohorts.STATUS} = {Status.INCLUDED:d} AND {_in_window(table.cohort)}"
    joined = _joined(table.log, rows, inputs, units).where(is_used)
    return joined.select(aliased(_of_unit(table.cohort, rows) | columns))


def _with_aggregates(table: Units, sources: Sources, units: str) -> str:
    cohort = table.cohort
    rows, source = sources[cohort.assignments], _as(units, "a")
    carried = cohorts.STATUS, cohorts.TIMED_ROWS, cohorts.UNREADABLE_ROWS, *cohort.covariates
    columns = _of_unit(cohort, rows) | {cohorts.UNIT: "a.u"} | {x: f"a.{x}" for x in carried}
    for at, (log, aggregates) in enumerate(table.aggregates.items()):
        rolled_up = _rolled_up(table, log, sources[log.selection], units)
        source += f" LEFT JOIN {_as(rolled_up, f'j{at}')} ON a.u = j{at}.u"
        columns |= {x: rows.dialect.double(f"COALESCE(j{at}.{x}, 0)") for x in aggregates}
    return Relation(source).select(aliased(columns))


def _rolled_up(table: Units, log: Log, rows: SelectedRows, units: str) -> str:
    """One pass over a log gives all of its aggregates, for the units that have events."""
    aggregates, inputs = table.aggregates[log], dict[str, str]()
    filters = {
        name: rows.condition(x.filter) if x.filter else TRUE for name, x in aggregates.items()
    }
    wanted = any_of(filters.values())
    spans = {
        "ever": TRUE,
        "before": "e.t < a.t",
        "pre_period": f"e.t < a.t AND e.t >= a.t - {bound(table.pre_period)}",
        "window": _in_window(table.cohort),
    }

    def sql(name: str, aggregate: Aggregate) -> str:
        is_needed = len(set(filters.values())) > 1
        has_each = [f"{rows.cell(x).number} IS NOT NULL" for x in aggregate.provided]
        counts = all_of([filters[name] if is_needed else TRUE, *has_each])
        value = when(counts, _value(rows, aggregate))
        if value != "1":
            value = f"e.{inputs.setdefault(value, f'c{len(inputs)}')}"
        function = {"sum": "sum", "any": "max"}.get(aggregate.function, "count")
        return f"{function}({when(spans[aggregate.span], value)})"

    columns = {name: sql(name, aggregate) for name, aggregate in aggregates.items()}
    joined = _joined(log, rows.narrowed(wanted), {name: x for x, name in inputs.items()}, units)
    return joined.where("e.t IS NOT NULL").select(["a.u AS u", *aliased(columns)], "GROUP BY a.u")


def _value(rows: SelectedRows, aggregate: Aggregate) -> str:
    """What an event adds, which is NULL if it lacks a value."""
    if aggregate.column is None:
        return "1"
    cell = rows.cell(aggregate.column)
    if aggregate.reads_numbers:
        return rows.dialect.double(cell.number)
    return when(unless(cell.is_missing(words_too=True)), "1")

"""The tables of `domain.summarising.cohorts`, worked out unit by unit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from stat_agent_mcp.adapters.rows.filters import passing
from stat_agent_mcp.domain.instants import instant_of
from stat_agent_mcp.domain.libraries import pd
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
from stat_agent_mcp.domain.values import is_missing_number, label_of, label_order, number_of

Record = dict[Any, Any]


@dataclass(frozen=True)
class _Unit:
    exposure: int | None
    record: Record


def derived(derivation: Derivation, rows_of: Callable[[Selection], pd.DataFrame]) -> pd.DataFrame:
    assert isinstance(derivation, Units | WindowedRows)
    cohort = derivation.cohort
    units = _units(cohort, _records(rows_of(cohort.assignments)))
    if isinstance(derivation, Units):
        for log, aggregates in derivation.aggregates.items():
            _add_aggregates(derivation, log, aggregates, rows_of(log.selection), units)
        records = [unit.record for unit in units.values()]
    else:
        events = _joined(derivation.log, _records(rows_of(derivation.log.selection)), units)
        records = [
            unit.record | {name: row[column] for name, column in derivation.kept.items()}
            for _, row, unit, time in events
            if unit.record[cohorts.STATUS] == Status.INCLUDED and _in_window(cohort, unit, time)
        ]
    names = [column.name for column in derivation.columns]
    return pd.DataFrame([[x[name] for name in names] for x in records], columns=names, dtype=object)


def _units(cohort: Cohort, rows: Sequence[Record]) -> dict[object, _Unit]:
    grouped: dict[object, list[Record]] = {}
    for row in rows:
        if _has(cohort, cohort.arm, row) and not is_missing_number(row[cohort.unit]):
            grouped.setdefault(row[cohort.unit], []).append(row)
    return {key: _unit(cohort, own) for key, own in grouped.items()}


def _has(cohort: Cohort, column: str, row: Record) -> bool:
    return row[column] is not None and label_of(row[column]) in cohort.spellings[column]


def _unit(cohort: Cohort, rows: Sequence[Record]) -> _Unit:
    times = [instant_of(row[cohort.time]) for row in rows]
    known = [time for time in times if time is not None]
    exposure, arms = min(known, default=None), {label_of(row[cohort.arm]) for row in rows}
    is_each = {
        Status.UNSELECTED: cohort.groups is not None and arms.isdisjoint(cohort.groups),
        Status.CROSSED: len(arms) > 1,
        Status.UNTIMED: exposure is None,
        Status.IMMATURE: exposure is not None and exposure > cohort.last_exposure,
        Status.INCLUDED: True,
    }
    present = sum(not is_missing_number(row[cohort.time]) for row in rows)
    record: Record = {
        cohorts.STATUS: int(next(status for status, holds in is_each.items() if holds)),
        cohorts.TIMED_ROWS: len(known),
        cohorts.UNREADABLE_ROWS: present - len(known),
        cohorts.PERIOD: None
        if exposure is None
        else (exposure - cohort.first_period) // cohort.period_length,
    }
    first = [row for row, time in zip(rows, times, strict=True) if time == exposure]
    for column in cohort.labelled:
        labels = [label_of(row[column]) for row in first if _has(cohort, column, row)]
        record[column] = cohorts.spelled(min(labels, key=label_order)) if labels else None
    for name, column in cohort.covariates.items():
        numbers = [x for row in rows if (x := number_of(row[column])) is not None]
        record[name] = fmean(numbers) if numbers else None
    return _Unit(exposure, record)


def _records(frame: pd.DataFrame) -> list[Record]:
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy().tolist()]


def _joined(
    log: Log, rows: Sequence[Record], units: Mapping[object, _Unit]
) -> Iterator[tuple[int, Record, _Unit, int]]:
    """Each row that has a known unit and a time, with its position and those two."""
    for at, row in enumerate(rows):
        if (unit := units.get(row[log.unit])) and (time := instant_of(row[log.time])) is not None:
            yield at, row, unit, time


def _in_window(cohort: Cohort, unit: _Unit, time: int) -> bool:
    start = unit.exposure
    return start is not None and start <= time < (
        start + cohort.window if cohort.window else cohort.end
    )


def _add_aggregates(
    table: Units,
    log: Log,
    aggregates: Mapping[str, Aggregate],
    frame: pd.DataFrame,
    units: Mapping[object, _Unit],
) -> None:
    filters = {repr(x.filter): x.filter for x in aggregates.values() if x.filter}
    passes = {key: passing(x, list(frame[x.column])) for key, x in filters.items()}
    holds = {name: passes.get(repr(x.filter)) for name, x in aggregates.items()}
    for unit in units.values():
        unit.record.update(dict.fromkeys(aggregates, 0.0))
    for at, row, unit, time in _joined(log, _records(frame), units):
        lead = 0 if unit.exposure is None else unit.exposure - time
        is_in = {
            "ever": True,
            "before": lead > 0,
            "pre_period": 0 < lead <= table.pre_period,
            "window": _in_window(table.cohort, unit, time),
        }
        for name, aggregate in aggregates.items():
            if is_in[aggregate.span] and ((own := holds[name]) is None or own[at]):
                total = unit.record[name] + _contribution(aggregate, row)
                unit.record[name] = min(total, 1) if aggregate.function == "any" else total


def _contribution(aggregate: Aggregate, row: Record) -> float:
    if any(number_of(row[column]) is None for column in aggregate.provided):
        return 0
    if aggregate.column is None:
        return 1
    cell = row[aggregate.column]
    if aggregate.function == "sum":
        return number_of(cell) or 0
    return number_of(cell) is not None if aggregate.reads_numbers else not is_missing_number(cell)

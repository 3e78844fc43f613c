"""Tables held as DataFrames, and filters applied cell by cell."""

from __future__ import annotations

import datetime as dt
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn, Self

from stat_agent_mcp.adapters.rows import summarise_rows
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.filters import (
    MIDNIGHT,
    Filter,
    NumeralsOf,
    moment_of,
    not_iso_dates,
    padded_text,
)
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.tables import Column, Kind, Table, TableEntry
from stat_agent_mcp.domain.timeline import in_utc
from stat_agent_mcp.domain.values import words_are_missing

_KINDS = {
    "integer": Kind.INTEGER, "floating": Kind.REAL, "mixed-integer-float": Kind.REAL,
    "decimal": Kind.REAL, "boolean": Kind.BOOLEAN, "string": Kind.TEXT, "date": Kind.DATE,
    "datetime": Kind.TIMESTAMP, "bytes": Kind.BYTES, "timedelta": Kind.DURATION,
    "timedelta64": Kind.DURATION,
}  # fmt: skip
_MAY_HOLD_TIMES = {"timedelta", "timedelta64", "datetime", "date", "mixed", "mixed-integer"}
_SORTABLE_DATE = re.compile(r"....-..-..[^+-]*")


class MemoryRepository:
    engine = "memory"

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self._frames: dict[str, pd.DataFrame] = {}
        self._types: dict[str, dict[str, str]] = {}
        for name, given in frames.items():
            # As objects, so that a gap does not turn a column's integers into floats.
            frame = self._frames[name] = given.astype(object).where(given.notna(), None)
            self._types[name] = {x: pd.api.types.infer_dtype(frame[x]) for x in frame.columns}
            for column, held in self._types[name].items():
                if held in _MAY_HOLD_TIMES:
                    cells = [*map(_as_engines_give, frame[column])]
                    frame[column] = pd.Series(cells, frame.index, dtype=object)

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Self]:
        deadline.check()
        yield self

    def write_access(self, deadline: Deadline) -> list[str]:
        return []

    def tables(self) -> list[TableEntry]:
        return [TableEntry(name=name, table_type="table") for name in self._frames]

    def describe(self, name: str) -> Table:
        types = self._types[name]
        columns = (Column(c, held, _KINDS.get(held, Kind.OTHER)) for c, held in types.items())
        return Table(name, tuple(columns), order=("row_number",))

    def links(self, name: str) -> Links:
        return Links()

    def queries(self) -> NoReturn:
        raise invalid_request(
            "The source memory: runs no SQL. Write the demo to a file with create-demo and use "
            "that."
        )

    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        leading = self._filtered(selection).head(selection.glimpse_rows)
        return {column: list(leading[column]) for column in columns}

    def count(self, selection: Selection) -> int:
        return len(self._filtered(selection))

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        frame, scope = self._filtered(selection), selection.scope
        if scope.name == "sample":
            taken = frame.iloc[scope.sample_positions(len(frame))]
        else:
            taken = frame.head(scope.row_budget)
        extraction = selection.extraction(len(taken), rows_remain=len(taken) < len(frame))
        return Fetched(columns, taken[list(columns)].to_numpy().tolist(), extraction)

    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        whole = self._frames[selection.table.name]
        if selection.scope.name == "all":  # The rows are in memory already, so no limit applies.
            unlimited = replace(selection, scope=replace(selection.scope, hard_limit=len(whole)))
            fetched = self.fetch(unlimited, need.columns)
            fetched = replace(fetched, extraction=selection.extraction(len(fetched.rows)))
        else:
            fetched = self.fetch(selection, need.columns)
        return summarise_rows(fetched, need, lambda column: words_are_missing(whole[column]))

    def provenance(self, table: Table) -> Provenance:
        return Provenance(self.engine, pd.__version__, reading={"order": ["rowid"]})

    def _filtered(self, selection: Selection) -> pd.DataFrame:
        frame = self._frames[selection.table.name]
        kept = pd.Series(True, index=frame.index)
        for condition in selection.filters:
            kept &= pd.Series(passing(condition, list(frame[condition.column])), frame.index, bool)
        return frame[kept]


def _as_engines_give(cell: object) -> object:
    """A duration in seconds, and a time that has a zone in UTC."""
    if isinstance(cell, dt.timedelta):
        return cell / dt.timedelta(seconds=1)  # In pandas, total_seconds drops the nanoseconds.
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        return cell.astimezone(dt.UTC).replace(tzinfo=None)
    return cell


def passing(condition: Filter, cells: Sequence[object]) -> list[bool]:
    """Whether each cell of a whole column meets the condition."""
    reads_words = not isinstance(condition.threshold, dt.datetime) or not condition.is_ordering
    words_count = reads_words and not values.words_are_missing(cells)
    return [
        condition.op == "is_null"
        if values.is_absent(cell) or (values.is_missing_word(cell) and not words_count)
        else _holds(condition, cell)
        for cell in cells
    ]


def _holds(condition: Filter, cell: object) -> bool:
    if isinstance(condition, NumeralsOf):
        label = values.label_of(cell)
        return isinstance(label, values.Numeral) and label.number in condition.operands
    if condition.is_ordering:
        return _is_ordered(condition, cell)
    if not condition.operands:
        return condition.op == "not_null"
    if isinstance(cell, dt.date):
        found = moment_of(cell.isoformat()) in map(moment_of, condition.operands)
    else:
        moments = [padded_text(moment) for moment in map(moment_of, condition.operands) if moment]
        found = values.label_of(cell) in condition.labels or (
            isinstance(cell, str) and _padded(cell) in moments
        )
    return found == (condition.op in {"eq", "in"})


def _is_ordered(condition: Filter, cell: object) -> bool:
    threshold: object = condition.threshold
    comparable: object
    if isinstance(threshold, dt.datetime):
        comparable = _padded_moment(cell, condition.column)
        threshold = padded_text(threshold)
    elif isinstance(threshold, str):
        comparable = cell if isinstance(cell, str) else None
    else:
        comparable = values.exact_number_of(cell)
    return comparable is not None and getattr(operator, condition.op)(comparable, threshold)


def _padded_moment(cell: object, column: str) -> str:
    if isinstance(cell, dt.date) and (moment := moment_of(cell.isoformat())):
        return padded_text(moment)
    if not (isinstance(cell, str) and _SORTABLE_DATE.fullmatch(in_utc(cell).replace("+00:00", ""))):
        raise not_iso_dates(column, cell)
    return _padded(cell)


def _padded(text: str) -> str:
    text = in_utc(text).replace("T", " ").replace("Z", "").replace("+00:00", "")
    return (text + MIDNIGHT[len(text) :])[: len(MIDNIGHT)]

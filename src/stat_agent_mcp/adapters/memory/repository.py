"""Tables held as DataFrames."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn, Self, TypeVar

from stat_agent_mcp.adapters.memory.filtering import passing
from stat_agent_mcp.adapters.rows import summarise_rows
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.tables import Column, Kind, Table, TableEntry
from stat_agent_mcp.domain.values import words_are_missing

S = TypeVar("S")

_KINDS = {
    "integer": Kind.INTEGER,
    "floating": Kind.REAL,
    "mixed-integer-float": Kind.REAL,
    "decimal": Kind.REAL,
    "boolean": Kind.BOOLEAN,
    "string": Kind.TEXT,
    "date": Kind.DATE,
    "datetime": Kind.TIMESTAMP,
    "bytes": Kind.BYTES,
}


class MemoryRepository:
    engine = "memory"

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        # As objects, so that a gap does not turn a column's integers into floats.
        self._frames = {
            name: frame.astype(object).where(frame.notna(), None) for name, frame in frames.items()
        }

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Self]:
        deadline.check()
        yield self

    def write_access(self, deadline: Deadline) -> list[str]:
        return []

    def tables(self) -> list[TableEntry]:
        return [TableEntry(name=name, table_type="table") for name in self._frames]

    def describe(self, name: str) -> Table:
        frame = self._frames[name]
        types = {column: pd.api.types.infer_dtype(frame[column]) for column in frame.columns}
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

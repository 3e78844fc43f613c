from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.links import ForeignKey, Index
from stat_agent_mcp.domain.notes import LONGEST_PASSAGE, Passage, TableNotes, passages
from stat_agent_mcp.domain.tables import Column, Table, TableEntry
from stat_agent_mcp.domain.wire.models import Arguments, Model, Name, Sparse
from stat_agent_mcp.domain.wire.results import Offset, next_offset, page
from stat_agent_mcp.ports.notes import NoteStore
from stat_agent_mcp.ports.repository import Catalog, Repository
from stat_agent_mcp.presentation.notes.reading import PURPOSE
from stat_agent_mcp.use_cases.surveying import described

_SOME_VALUES = "The listed values were seen in part of the table, so there may be others."


class TableSchemaRequest(Arguments):
    table: Name = Field(description="A name from list_tables.")
    offset: Offset = 0


class ColumnSchema(Model):
    name: str
    database_type: str
    comment: Sparse[str] = None
    meaning: Sparse[str] = None
    values: Sparse[list[str]] = None
    """As SQL spells them, and as they were when the notes were drafted."""


class TableSchema(Model):
    table_name: str
    table_type: str
    comment: Sparse[str] = None
    column_count: int
    primary_key: list[str]
    notes: list[Passage]
    columns: list[ColumnSchema]
    foreign_keys: list[ForeignKey]
    indexes: list[Index]
    warnings: list[str]
    next_offset: int | None


@dataclass(frozen=True)
class GetTableSchema:
    repository: Repository[Catalog]
    notes: NoteStore

    def __call__(self, request: TableSchemaRequest, deadline: Deadline) -> TableSchema:
        with self.repository.read(deadline) as catalog:
            entry, table = described(catalog, request.table)
            links = catalog.links(table.name)
        notes = self.notes.read().about(table.name)
        parts: list[Model] = [
            *passages(dict(_prose(entry, table, notes))),
            *(_column(column, notes) for column in table.columns),
            *links.foreign_keys,
            *links.indexes,
        ]
        shown = page(parts[request.offset :])
        is_partial = notes.values and not notes.has_every_value
        return TableSchema(
            table_name=table.name,
            table_type=entry.table_type,
            comment=entry.comment,
            column_count=len(table.columns),
            primary_key=list(table.primary_key),
            notes=[x for x in shown if isinstance(x, Passage)],
            columns=[x for x in shown if isinstance(x, ColumnSchema)],
            foreign_keys=[x for x in shown if isinstance(x, ForeignKey)],
            indexes=[x for x in shown if isinstance(x, Index)],
            warnings=[*table.warnings, *([_SOME_VALUES] if is_partial else [])],
            next_offset=next_offset(request.offset, len(shown), len(parts)),
        )


def _prose(entry: TableEntry, table: Table, notes: TableNotes) -> Iterator[tuple[str, str]]:
    """The sections, and whatever is too long to stand beside its table or column."""
    if notes.purpose != entry.comment:
        yield PURPOSE, notes.purpose
    yield from notes.sections.items()
    for column in table.columns:
        if len(meaning := notes.meanings.get(column.name, "")) > LONGEST_PASSAGE:
            yield f"Column {column.name}", meaning


def _column(column: Column, notes: TableNotes) -> ColumnSchema:
    meaning = notes.meanings.get(column.name, "")
    return ColumnSchema(
        name=column.name,
        database_type=column.database_type,
        comment=column.comment,
        meaning="See the notes." if len(meaning) > LONGEST_PASSAGE else meaning or None,
        values=list(notes.values.get(column.name, ())) or None,
    )

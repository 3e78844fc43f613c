from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.tables import TableEntry
from stat_agent_mcp.domain.wire.models import MAX_TEXT_ARGUMENT, Arguments, Model, Sparse
from stat_agent_mcp.domain.wire.results import Offset, next_offset, page
from stat_agent_mcp.ports.repository import Catalog, LeftOut, Repository


class ListTablesRequest(Arguments):
    search: str = Field(
        "",
        max_length=MAX_TEXT_ARGUMENT,
        description="Keep only tables whose name or comment contains this, in any case.",
    )
    offset: Offset = 0


class TableList(Model):
    connection_name: str
    database_engine: str
    table_count: int
    tables: list[TableEntry]
    next_offset: int | None
    warnings: Sparse[list[str]] = None


@dataclass(frozen=True)
class ListTables:
    repository: Repository[Catalog]
    connection_name: str
    left_out: LeftOut = list

    def __call__(self, request: ListTablesRequest, deadline: Deadline) -> TableList:
        with self.repository.read(deadline) as catalog:
            entries = sorted(catalog.tables(), key=lambda entry: entry.name)
        wanted = request.search.casefold()
        found = [x for x in entries if wanted in f"{x.name}\n{x.comment or ''}".casefold()]
        shown = page(found[request.offset :])
        return TableList(
            connection_name=self.connection_name,
            database_engine=self.repository.engine,
            table_count=len(found),
            tables=shown,
            next_offset=next_offset(request.offset, len(shown), len(found)),
            warnings=None if request.offset else self.left_out() or None,
        )

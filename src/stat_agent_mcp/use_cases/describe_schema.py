from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.links import ForeignKey
from stat_agent_mcp.domain.notes import Passage, passages
from stat_agent_mcp.domain.tables import TableEntry
from stat_agent_mcp.domain.wire.models import Model, Sparse
from stat_agent_mcp.domain.wire.results import next_offset, page
from stat_agent_mcp.ports.notes import NoteStore
from stat_agent_mcp.ports.repository import Catalog, Repository
from stat_agent_mcp.use_cases.list_tables import ListTablesRequest

_MOST_COLUMNS = 60
_MOST_KEYS = 30
_SHARE_BEFORE_PAGING = 0.5


class TableOutline(TableEntry):
    columns: dict[str, str] = {}
    """Each one's type."""
    primary_key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    warning: Sparse[str] = None


class SchemaOverview(Model):
    database_engine: str
    has_notes: bool
    table_count: int
    notes: list[Passage]
    tables: list[TableOutline]
    next_offset: int | None


@dataclass(frozen=True)
class DescribeSchema:
    repository: Repository[Catalog]
    notes: NoteStore

    def __call__(self, request: ListTablesRequest, deadline: Deadline) -> SchemaOverview:
        notes = self.notes.read()
        with self.repository.read(deadline) as catalog:
            listed = sorted(catalog.tables(), key=lambda entry: entry.name)
        wanted = request.search.casefold()
        entries = [x for x in listed if wanted in f"{x.name}\n{x.comment or ''}".casefold()]
        prose = passages(notes.overview)
        remaining = entries[max(0, request.offset - len(prose)) :]
        with closing(self._outlines(remaining, deadline)) as outlines:
            shown: list[Model] = page(chain(prose[request.offset :], outlines))
        return SchemaOverview(
            database_engine=self.repository.engine,
            has_notes=notes.exist,
            table_count=len(entries),
            notes=[x for x in shown if isinstance(x, Passage)],
            tables=[x for x in shown if isinstance(x, TableOutline)],
            next_offset=next_offset(request.offset, len(shown), len(prose) + len(entries)),
        )

    def _outlines(
        self, entries: Sequence[TableEntry], deadline: Deadline
    ) -> Generator[TableOutline, None, None]:
        """Lazily, and for part of the time only, since describing a file means reading it."""
        waiting, patience = deque(entries), deadline.share(_SHARE_BEFORE_PAGING)
        while waiting:
            try:
                with self.repository.read(deadline) as catalog:
                    while waiting:
                        yield _outline(catalog, waiting[0])
                        waiting.popleft()
                        if patience.is_over:
                            return
            except StatError as error:
                if error.code.retryable or error.code is Code.TIMEOUT:
                    raise
                # One broken view or file must not hide the rest.
                yield TableOutline(**waiting.popleft().model_dump(), warning=error.message)


def _outline(catalog: Catalog, entry: TableEntry) -> TableOutline:
    table, keys = catalog.describe(entry.name), catalog.links(entry.name).foreign_keys
    is_cut = len(table.columns) > _MOST_COLUMNS or len(keys) > _MOST_KEYS
    more = f"Shown in part: get_table_schema has all {len(table.columns)} columns, and every key."
    return TableOutline(
        **entry.model_dump(),
        columns={column.name: column.database_type for column in table.columns[:_MOST_COLUMNS]},
        primary_key=list(table.primary_key),
        foreign_keys=list(keys[:_MOST_KEYS]),
        warning=more if is_cut else None,
    )

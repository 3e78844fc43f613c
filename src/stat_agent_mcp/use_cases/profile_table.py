from dataclasses import dataclass, replace

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.limits import Extraction, Scope
from stat_agent_mcp.domain.profiling import ColumnProfile, profile_columns
from stat_agent_mcp.domain.selection import Fetched, RowArguments, Selection
from stat_agent_mcp.domain.wire.models import Many, Model, Name
from stat_agent_mcp.domain.wire.results import Offset, next_offset, page
from stat_agent_mcp.ports.repository import Repository, Rows
from stat_agent_mcp.use_cases.selecting import SelectRows

MAX_NAMED_COLUMNS = 2000

_COLUMNS_PER_PAGE = 60
_SHARE_FOR_COUNTING = 0.25


class ProfileTableRequest(RowArguments):
    columns: Many[Name] = Field(
        [], max_length=MAX_NAMED_COLUMNS, description="Profile only these. Default: every column."
    )
    offset: Offset = 0


class TableProfile(Model):
    connection_name: str
    table_name: str
    table_row_count: int | None
    row_count_considered: int
    column_count: int
    where: list[Filter]
    extraction: Extraction
    warnings: list[str]
    columns: list[ColumnProfile]
    next_offset: int | None


@dataclass(frozen=True)
class ProfileTable:
    repository: Repository[Rows]
    select: SelectRows
    connection_name: str

    def __call__(self, request: ProfileTableRequest, deadline: Deadline) -> TableProfile:
        asked = self._asked_scope(request)
        table_rows = self._count_if_quick(request, deadline)
        with self.repository.read(deadline) as data:
            selection = self.select(data, request, asked or self._own_scope(request, table_rows))
            table = selection.table
            wanted = [table.column(name) for name in request.columns] or table.columns
            names = list(dict.fromkeys(column.name for column in wanted))
            fetched = data.fetch(selection, names[request.offset :][:_COLUMNS_PER_PAGE])
        columns = page(profile_columns(table, fetched))
        extraction = fetched.extraction if asked else _whole_if_it_fitted(selection, fetched)
        ambiguities = filter(None, (table.column(column.name).ambiguity for column in columns))
        return TableProfile(
            connection_name=self.connection_name,
            table_name=table.name,
            table_row_count=table_rows,
            row_count_considered=extraction.rows_examined,
            column_count=len(names),
            where=list(selection.filters),
            extraction=extraction,
            warnings=[*selection.warnings, *ambiguities, *extraction.warnings()],
            columns=columns,
            next_offset=next_offset(request.offset, len(columns), len(names)),
        )

    def _asked_scope(self, request: ProfileTableRequest) -> Scope | None:
        limits = self.select.limits
        if request.scope or request.max_rows or limits.capped_by_default:
            return limits.scope_for(request.scope, request.max_rows, request.seed)
        return None

    def _own_scope(self, request: ProfileTableRequest, table_rows: int | None) -> Scope:
        limits = self.select.limits
        if table_rows is None:  # A table that is too slow to count is too slow to sample.
            return limits.scope_for("first", limits.hard)
        return limits.largest_sample(request.seed)

    def _count_if_quick(self, request: ProfileTableRequest, deadline: Deadline) -> int | None:
        try:
            with self.repository.read(deadline.share(_SHARE_FOR_COUNTING)) as data:
                selection = self.select(data, request, self.select.limits.scope_for("all"))
                return data.count(replace(selection, filters=()))
        except StatError as error:
            if error.code is not Code.TIMEOUT:
                raise
            return None


def _whole_if_it_fitted(selection: Selection, fetched: Fetched) -> Extraction:
    if fetched.extraction.sampled or fetched.extraction.truncated:
        return fetched.extraction
    whole = replace(selection, scope=Scope("all", selection.scope.hard_limit))
    return whole.extraction(len(fetched.rows))

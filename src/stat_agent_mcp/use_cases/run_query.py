import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Annotated, Any

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.domain.names import MASK, is_secret
from stat_agent_mcp.domain.queries import Sql
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER
from stat_agent_mcp.domain.wire.models import Arguments, Integer, Model
from stat_agent_mcp.domain.wire.results import RESULT_CHARACTERS
from stat_agent_mcp.ports.repository import Catalog, Repository
from stat_agent_mcp.use_cases.guarding import Guard

MaxRows = Annotated[
    Annotated[Integer, Field(ge=1, le=LARGEST_EXACT_INTEGER)] | None,
    Field(description="The most rows to return. Default 1,000."),
]


class QueryRequest(Arguments):
    sql: Sql = Field(description="One SELECT, in the SQL of the database's engine.")


class RunQueryRequest(QueryRequest):
    max_rows: MaxRows = None


class QueryResult(Model):
    columns: list[str]
    rows: list[list[Any]]
    row_count: int
    truncated: bool
    warnings: list[str]


@dataclass(frozen=True)
class RunQuery:
    repository: Repository[Catalog]
    guard: Guard
    limits: RowLimits

    def __call__(self, request: RunQueryRequest, deadline: Deadline) -> QueryResult:
        most = self.limits.scope_for("first", request.max_rows).row_budget
        with self.repository.read(deadline) as data:
            query, warnings = self.guard.admitted(data, request.sql)
            found = data.queries().run(query, most)
        # Only a star, or COLUMNS, can have brought a secret column this far.
        hidden = [query.has_star and is_secret(name) for name in found.columns]
        rows = [[MASK if h else x for x, h in zip(row, hidden, strict=True)] for row in found.rows]
        warnings += found.warnings
        room = RESULT_CHARACTERS - _size([found.columns, warnings])
        shown = sum(1 for _ in takewhile(lambda used: used <= room, accumulate(map(_size, rows))))
        if truncated := found.rows_remain or shown < len(rows):
            cause = "a reply holds" if shown < len(rows) else "the row cap allows"
            warnings.append(
                f"These are only the first {shown:,} rows, as many as {cause}, so draw no totals "
                "from them. Aggregate in SQL, or pass the SQL to a test as its query."
            )
        return QueryResult(
            columns=list(found.columns),
            rows=rows[:shown],
            row_count=shown,
            truncated=truncated,
            warnings=warnings,
        )


def _size(values: Sequence[object]) -> int:
    return len(json.dumps(values, ensure_ascii=False, separators=(",", ":"))) + 1

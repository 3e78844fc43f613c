from dataclasses import dataclass
from typing import Any

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.durations import unit_warnings
from stat_agent_mcp.domain.limits import ScopeName
from stat_agent_mcp.domain.names import MASK, is_secret
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.values import is_absent, to_json
from stat_agent_mcp.domain.wire.models import Many, Model, Name
from stat_agent_mcp.ports.repository import Repository, Snapshot
from stat_agent_mcp.use_cases.selecting import SelectRows

_USUAL_ROWS, MOST_PREVIEW_ROWS, MOST_PREVIEW_COLUMNS = 10, 100, 100


class PreviewRequest(RowArguments):
    columns: Many[Name] = Field([], max_length=MOST_PREVIEW_COLUMNS, description="Default: all.")


class Preview(Model):
    table_name: str
    columns: list[str]
    rows: list[list[Any]]
    row_count: int
    warnings: list[str]


@dataclass(frozen=True)
class PreviewRows:
    repository: Repository[Snapshot]
    select: SelectRows

    def __call__(self, request: PreviewRequest, deadline: Deadline) -> Preview:
        size = min(request.max_rows or _USUAL_ROWS, MOST_PREVIEW_ROWS)
        name: ScopeName = "sample" if request.scope == "sample" else "first"
        with self.repository.read(deadline) as data:
            selection = self.select(
                data, request, self.select.limits.scope_for(name, size, request.seed)
            )
            table = selection.table
            wanted = list(dict.fromkeys(table.column(x).name for x in request.columns))
            wanted = wanted or [column.name for column in table.columns]
            names = wanted[:MOST_PREVIEW_COLUMNS]
            if table.order or name == "sample":
                rows = data.fetch(selection, names).rows
            else:  # Any few rows will do to see what they look like.
                rows = list(zip(*data.glimpse(selection, names).values(), strict=True))
        warnings = list(dict.fromkeys([*selection.warnings, *unit_warnings(table, names)]))
        if len(names) < len(wanted):
            warnings.append(
                f"Only {len(names)} of {len(wanted)} columns are shown; name others in columns."
            )
        return Preview(
            table_name=table.name,
            columns=names,
            rows=[list(map(_shown, names, row)) for row in rows],
            row_count=len(rows),
            warnings=warnings,
        )


def _shown(column: str, cell: object) -> object:
    return MASK if is_secret(column) else None if is_absent(cell) else to_json(cell, 200)

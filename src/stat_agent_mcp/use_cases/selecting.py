"""The first step of every use case that reads data: from a caller's names to a selection."""

from dataclasses import dataclass

from stat_agent_mcp.domain.durations import unit_warnings
from stat_agent_mcp.domain.errors import Code, invalid_request
from stat_agent_mcp.domain.filters import filter_warnings
from stat_agent_mcp.domain.limits import RowLimits, Scope
from stat_agent_mcp.domain.names import resolve
from stat_agent_mcp.domain.selection import RowArguments, Selection
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.ports.repository import Glimpses, Summaries
from stat_agent_mcp.use_cases.guarding import Guard
from stat_agent_mcp.use_cases.naming import matched


@dataclass(frozen=True)
class SelectRows:
    limits: RowLimits
    guard: Guard | None = None
    """None while the sql toolset is off."""

    def __call__(
        self, catalog: Summaries, request: RowArguments, scope: Scope | None = None
    ) -> Selection:
        scope = scope or self.limits.scope_for(request.scope, request.max_rows, request.seed)
        table, costs = self._source(catalog, request)
        filters = [condition.checked_against(table) for condition in request.where]
        columns = list({condition.column: None for condition in filters if condition.operands})
        whole = Selection(table, scope)
        seen = catalog.glimpse(whole, columns) if columns else {}
        warnings = [*table.warnings, *costs, *unit_warnings(table, columns)]
        for position, condition in enumerate(filters):
            if not condition.is_ordering:
                found = matched(catalog, whole, table.column(condition.column), condition.operands)
                filters[position] = condition.with_operands(found.values)
                warnings += found.warnings
            warnings += filter_warnings(filters[position], seen.get(condition.column, []))
        return Selection(table, scope, tuple(filters), tuple(warnings))

    def _source(self, catalog: Glimpses, request: RowArguments) -> tuple[Table, list[str]]:
        if request.table and not request.query:
            names = [entry.name for entry in catalog.tables()]
            return catalog.describe(resolve(request.table, names, Code.MISSING_TABLE)), []
        if self.guard and request.query and not request.table:
            return self.guard.as_table(catalog, request.query)
        if self.guard:
            raise invalid_request("Give either the argument table or query.")
        off = " query needs the sql toolset, which is off." if request.query else ""
        raise invalid_request(f"Give the argument table, from list_tables.{off}")

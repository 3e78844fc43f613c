"""Running a caller's SQL. Each of the guard's three layers stands without the others."""

from collections.abc import Collection, Mapping
from typing import Protocol

from stat_agent_mcp.domain.queries import Grammar, Query, QueryPlan, QueryRows, TableNames
from stat_agent_mcp.domain.tables import Table


class QueryCheck(Protocol):
    def __call__(self, sql: str, grammar: Grammar, tables: TableNames) -> Query:
        """Admit exactly one query that reads nothing but these tables, or refuse."""


class SecretCheck(Protocol):
    def __call__(
        self, query: Query, grammar: Grammar, names: TableNames, tables: Mapping[str, Table]
    ) -> Query:
        """Refuse an admitted query that would show these tables' secrets under other names."""


class Queries(Protocol):
    """Whatever it is given runs under the engine's own read-only controls."""

    @property
    def grammar(self) -> Grammar: ...

    def table_names(self) -> TableNames: ...

    def functions_with_effects(self, names: Collection[str]) -> list[str]:
        """Those that the engine's catalogue does not vouch for, such as a user's own."""

    def plan(self, query: Query) -> QueryPlan: ...

    def run(self, query: Query, most: int) -> QueryRows:
        """The first rows, with cells as JSON."""

    def as_table(self, query: Query) -> Table: ...

"""A caller's SQL on an engine. Its text is never rewritten, and it is capped at the cursor."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate, pairwise
from typing import Generic, TypeVar

from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.domain.queries import Grammar, Query, QueryPlan, QueryRows, TableNames, invalid
from stat_agent_mcp.domain.tables import Column, Table
from stat_agent_mcp.domain.values import quoted, to_json

LONGEST_CELL = 1000
LARGEST_PARSED_CELL = 4000
"""Past this many bytes, a list or the like is shown as the start of the engine's own text."""
_MOST_CHARACTERS = 2_000_000
"""Far more than a reply holds."""
_NO_MATCH = "(?!)"

Connection = TypeVar("Connection")
Opened = tuple[Sequence[str], Iterable[Record]]


class Querying(ABC, Generic[Connection]):
    grammar: Grammar
    errors_of_wording = ""
    """How those errors in planning start that quote only the SQL. Some engines plan from cells."""

    def __init__(self, session: Session, connection: Connection) -> None:
        self.session, self._connection = session, connection
        self._confined_for: Query | None = None
        self._warnings: tuple[str, ...] = ()

    def table_names(self) -> TableNames:
        return self.session.table_names()

    def functions_with_effects(self, names: Collection[str]) -> list[str]:
        return []

    def plan(self, query: Query) -> QueryPlan:
        self._confine_once(query)
        with self.session.steps.of_caller("explain", query.sql):
            plan = self._plan(query)
        self._withhold_errors(query)
        return plan

    def run(self, query: Query, most: int) -> QueryRows:
        self._confine_once(query)
        self._withhold_errors(query)
        with (
            self.session.steps.of_caller("query", query.sql),
            self._open_bounded(self._verbatim(query)) as (columns, records),
        ):
            rows, rows_remain = self._first(records, most)
        return QueryRows(columns, rows, rows_remain, self._warnings)

    def _first(self, records: Iterable[Record], most: int) -> tuple[list[list[object]], bool]:
        rows: list[list[object]] = []
        characters = 0
        for record in records:
            if len(rows) == most or characters > _MOST_CHARACTERS:
                return rows, True
            self.session.deadline.check()
            rows.append([_as_json(cell) for cell in record])
            characters += sum(len(x) if isinstance(x, str) else 1 for x in rows[-1])
        return rows, False

    def as_table(self, query: Query) -> Table:
        self._confine_once(query)
        self._withhold_errors(query)
        empty = f"SELECT * FROM ({self._verbatim(query)}\n) AS q {self.session.dialect.limit(0)}"
        with self.session.steps.of_caller("describe", query.sql):
            columns = tuple(self._columns(empty))
        names = [column.name for column in columns]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise invalid(f"The query has two columns called {quoted(twice)}. Rename one with AS.")
        return Table("query", columns, warnings=self._warnings, query=query.sql)

    def _confine(self, query: Query) -> Iterable[str]:
        """Switch on the controls that only a caller's SQL needs. Returns warnings on its tables."""
        return ()

    @abstractmethod
    def _plan(self, query: Query) -> QueryPlan: ...

    @abstractmethod
    def _open(self, sql: str) -> AbstractContextManager[Opened]:
        """The names and rows of one statement, which stops running when the block ends."""

    def _open_bounded(self, sql: str) -> AbstractContextManager[Opened]:
        """The same, with a bound on the size of each row that Python builds."""
        return self._open(sql)

    @abstractmethod
    def _columns(self, sql: str) -> Iterator[Column]: ...

    def _verbatim(self, query: Query) -> str:
        return self.session.recorded(query.sql)[0]

    def _confine_once(self, query: Query) -> None:
        self.session.has_callers_sql = True
        if self._confined_for is not query:
            self._withhold_errors(query, self.errors_of_wording)
            self._warnings, self._confined_for = tuple(self._confine(query)), query

    def _withhold_errors(self, query: Query, but: str = _NO_MATCH) -> None:
        if query.reads_secrets:
            self.session.quotable_errors, self.session.steps.reads_secrets = but, True


def either(records: Iterable[Record], widths: Sequence[int]) -> Iterator[Record]:
    """Each column came as so many expressions, of which at most one is not NULL."""
    spans = list(pairwise(accumulate(widths, initial=0)))
    for record in records:
        yield [next((x for x in record[a:b] if x is not None), None) for a, b in spans]


def _nested(value: object) -> object:
    if isinstance(value, dict):
        return {str(_nested(key)): _nested(item) for key, item in value.items()}
    return list(map(_nested, value)) if isinstance(value, list | tuple) else _as_json(value)


def _as_json(cell: object) -> object:
    if isinstance(cell, list | tuple | dict):
        cell = json.dumps(_nested(cell), ensure_ascii=False)
    return None if cell is None else to_json(cell, LONGEST_CELL)

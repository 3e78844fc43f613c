"""A caller's SQL on SQLite, behind an authorizer: `mode=ro` alone can be undone from SQL."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from stat_agent_mcp.adapters.sql.engines.sqlite import GRAMMAR
from stat_agent_mcp.adapters.sql.querying import LONGEST_CELL, Opened, Querying
from stat_agent_mcp.adapters.sql.session import Session
from stat_agent_mcp.domain.limits import EngineLimits
from stat_agent_mcp.domain.queries import CostlyStep, Query, QueryPlan
from stat_agent_mcp.domain.tables import Column, Kind

_LONGEST_VALUE, _LONGEST_ROW = 20_000_000, 400_000_000
_INTERNAL_TABLE = re.compile(r"(sqlite|pragma)_\w+|dbstat|bytecode|tables_used")
_FORBIDDEN_FUNCTIONS = {"load_extension", "fts3_tokenizer"}


class SqliteQuerying(Querying[sqlite3.Connection]):
    grammar = GRAMMAR

    def __init__(
        self,
        session: Session,
        connection: sqlite3.Connection,
        memory_mb: int = EngineLimits.memory_mb,
    ) -> None:
        super().__init__(session, connection)
        self._memory_mb = memory_mb

    def _confine(self, query: Query) -> Iterable[str]:
        # A virtual table's first use sets it up, which the authorizer would take for a write.
        self._connection.set_authorizer(None)
        self._connection.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')").fetchall()
        for name in query.tables:
            self._connection.execute(f"SELECT 1 FROM {self.session.qualified(name)} LIMIT 0")
        # This one holds for the whole process, so it is not set until a caller's SQL needs it.
        self._connection.execute(f"PRAGMA hard_heap_limit = {self._memory_mb * 10**6}").fetchall()
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        self._connection.set_authorizer(_only_reading)
        return ()

    def _plan(self, query: Query) -> QueryPlan:
        sql = _with_strict_quotes(query)
        steps = self._connection.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()
        depths, lines, scans = {0: -1}, [], []
        for step, parent, _, detail in steps:
            depths[step] = depths.get(parent, -1) + 1
            lines.append("  " * depths[step] + detail)
            if re.match(r"SCAN (?!.*(CONSTANT|VIRTUAL))", detail):
                scans.append(parent)
        found = {
            CostlyStep.CROSS_JOIN: len(scans) > len(set(scans)),
            CostlyStep.CORRELATED: any("CORRELATED" in line for line in lines),
        }
        program = self._connection.execute(f"EXPLAIN {sql}")
        writes = any(opcode == "Transaction" and mode for _, opcode, _, mode, *_ in program)
        return QueryPlan(lines, None, frozenset(x for x in found if found[x]), writes)

    @contextmanager
    def _open(self, sql: str) -> Iterator[Opened]:
        with closing(self._connection.execute(sql)) as cursor:
            yield [column[0] for column in cursor.description or ()], cursor

    @contextmanager
    def _open_bounded(self, sql: str) -> Iterator[Opened]:
        connection, whole = self._connection, self._connection.text_factory
        program = connection.execute(f"EXPLAIN {sql}")
        width = max((x for _, step, _, x, *_ in program if step == "ResultRow"), default=1)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(_LONGEST_VALUE, _LONGEST_ROW // width))
        connection.text_factory = lambda raw: whole(raw[: 4 * (LONGEST_CELL + 1)])
        try:
            with self._open(sql) as opened:
                yield opened
        finally:
            connection.text_factory = whole

    def _columns(self, sql: str) -> Iterator[Column]:
        with self._open(sql) as (names, _):
            return (Column(name, "", Kind.OTHER) for name in names)


def _only_reading(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    allowed = {
        sqlite3.SQLITE_SELECT: True,
        sqlite3.SQLITE_RECURSIVE: True,
        sqlite3.SQLITE_READ: not _INTERNAL_TABLE.fullmatch((first or "").lower()),
        sqlite3.SQLITE_FUNCTION: second not in _FORBIDDEN_FUNCTIONS,
    }
    return sqlite3.SQLITE_OK if allowed.get(action) else sqlite3.SQLITE_DENY


def _with_strict_quotes(query: Query) -> str:
    """SQLite reads a misspelt "name" as a string but refuses a misspelt `name`. Never run."""
    sql = query.sql
    for start, end in reversed(query.quoted_names):
        name = sql[start + 1 : end - 1].replace('""', '"').replace("`", "``")
        sql = f"{sql[:start]}`{name}`{sql[end:]}"
    return sql

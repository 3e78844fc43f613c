"""A caller's SQL on PostgreSQL.

The extended protocol takes one statement, so the read-only transaction cannot be left, and the
connection's end undoes whatever the statement set or locked.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any

import psycopg

from stat_agent_mcp.adapters.sql.engines.postgres import GRAMMAR
from stat_agent_mcp.adapters.sql.engines.postgres.dialect import kind_of
from stat_agent_mcp.adapters.sql.querying import (
    LARGEST_PARSED_CELL,
    LONGEST_CELL,
    Opened,
    Querying,
    either,
)
from stat_agent_mcp.domain.queries import CostlyStep, Query, QueryPlan
from stat_agent_mcp.domain.tables import Column, Kind

_LARGE = 1_000_000
# Volatile is how PostgreSQL marks a function that may have effects. Of the others, these reveal
# the server or read tables that the query does not name.
_WITH_EFFECTS = r"""
    SELECT DISTINCT proname FROM pg_catalog.pg_proc
    WHERE lower(proname) = ANY($1)
      AND (provolatile = 'v' OR prosecdef
           OR proname ~ '^(pg_|lo_|inet_(server|client)_|current_setting$)|_to_xml')
      AND NOT (pronamespace = 'pg_catalog'::regnamespace AND proname ~
               '^(random\w*|gen_random_uuid|clock_timestamp|bernoulli|system|pg_typeof|pg_\w*size\w*)$')
    ORDER BY 1
"""
_TYPES = """
    SELECT t.typname, format_type(t.oid, NULL)
    FROM unnest($1::oid[]) WITH ORDINALITY AS given(oid, place)
    JOIN pg_catalog.pg_type t ON t.oid = given.oid ORDER BY place
"""


class PostgresQuerying(Querying[psycopg.Connection[Any]]):
    grammar = GRAMMAR

    def functions_with_effects(self, names: Collection[str]) -> list[str]:
        return [name for (name,) in self.session.execute(_WITH_EFFECTS, [list(names)])]

    def _plan(self, query: Query) -> QueryPlan:
        [([explained],)] = self.session.execute(f"EXPLAIN (FORMAT JSON) {query.sql}")
        lines = [line for (line,) in self.session.execute(f"EXPLAIN (FORMAT TEXT) {query.sql}")]
        nodes = list(_walk(explained["Plan"]))
        return QueryPlan(
            lines,
            explained["Plan"]["Total Cost"],
            frozenset(filter(None, map(_shape, nodes))),
            writes=any(node["Node Type"] in {"ModifyTable", "LockRows"} for node in nodes),
        )

    @contextmanager
    def _open(self, sql: str) -> Iterator[Opened]:
        cursor = psycopg.RawCursor(self._connection)
        # Closing the stream early cancels the statement on the server.
        with closing(cursor.stream(sql)) as rows:  # type: ignore[type-var]
            first = list(islice(rows, 1))
            # An unfinished stream holds the connection, so a second statement would wait for ever.
            described = (cursor.description or []) if first else self._described(sql)
            yield [column.name for column in described], chain(first, rows)

    @contextmanager
    def _open_bounded(self, sql: str) -> Iterator[Opened]:
        columns = list(self._columns(sql))
        names = [f"c{position}" for position in range(len(columns))]
        parts = [_bounded(name, column) for name, column in zip(names, columns, strict=True)]
        if (selected := [x for part in parts for x in part]) != names:
            # The OFFSET keeps the query's expressions from being copied into each use of them.
            rows = f"(SELECT * FROM ({sql}\n) AS q({', '.join(names)}) OFFSET 0) AS q"
            sql = f"SELECT {', '.join(selected)} FROM {rows}"
        with self._open(sql) as (_, records):
            yield [column.name for column in columns], either(records, [*map(len, parts)])

    def _columns(self, sql: str) -> Iterator[Column]:
        described = self._described(sql)
        types = self.session.execute(_TYPES, [[column.type_code for column in described]])
        for column, (name, spelled) in zip(described, list(types), strict=True):
            yield Column(column.name, spelled, kind_of(name))

    def _described(self, sql: str) -> list[psycopg.Column]:
        """A stream without rows has no description, but a declared cursor does."""
        with psycopg.RawServerCursor(self._connection, "described") as cursor:
            return cursor.execute(sql).description or []


def _bounded(name: str, column: Column) -> list[str]:
    """The cell where it is small, and the start of its text where it is not."""
    is_number = column.kind.is_numeric and column.database_type != "numeric"
    if is_number or column.kind.is_temporal:
        return [name]
    start = f"left(CAST({name} AS text), {LONGEST_CELL + 1})"
    if column.database_type in {"text", "character varying"}:
        return [start]
    size = f"octet_length(CAST({name} AS text))"
    if column.kind is Kind.BYTES:
        size = f"octet_length({name})"
        start = f"'<' || {size} || ' bytes>'"
    return [
        f"CASE WHEN {size} <= {LARGEST_PARSED_CELL} THEN {name} END",
        f"CASE WHEN {size} > {LARGEST_PARSED_CELL} THEN {start} END",
    ]


def _walk(node: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield node
    for child in node.get("Plans", ()):
        yield from _walk(child)


def _shape(node: Mapping[str, Any]) -> CostlyStep | None:
    kind, rows = node["Node Type"], node["Plan Rows"]
    if node.get("Parent Relationship") == "SubPlan":
        return CostlyStep.CORRELATED
    if kind == "Nested Loop":
        outer, inner = (side["Plan Rows"] for side in node["Plans"][-2:])
        return CostlyStep.CROSS_JOIN if min(outer, inner) > 1 and outer * inner >= _LARGE else None
    if kind == "Seq Scan" and node["Total Cost"] >= _LARGE / 10:
        return CostlyStep.LARGE_SCAN
    return CostlyStep.LARGE_SORT if kind == "Sort" and rows >= _LARGE else None

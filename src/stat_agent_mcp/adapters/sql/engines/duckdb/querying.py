"""A caller's SQL on DuckDB: one SELECT, on an instance that is locked and reaches no other file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb

from stat_agent_mcp.adapters.sql.engines.duckdb import GRAMMAR
from stat_agent_mcp.adapters.sql.engines.duckdb.connection import DuckDbSession
from stat_agent_mcp.adapters.sql.engines.duckdb.dialect import kind_of
from stat_agent_mcp.adapters.sql.querying import Opened, Querying
from stat_agent_mcp.domain.queries import CostlyStep, Query, QueryPlan, unsafe
from stat_agent_mcp.domain.tables import Column

_SHOWN = ("Table", "Join Type", "Conditions", "Filters", "Expression", "Estimated Cardinality")
_WRITING = re.compile(r"INSERT|UPDATE|DELETE|MERGE|COPY|CREATE|DROP|ALTER|ATTACH|EXPORT")
_PAIRING = {"CROSS_PRODUCT", "NESTED_LOOP_JOIN", "BLOCKWISE_NL_JOIN"}


class DuckDbQuerying(Querying):
    grammar = GRAMMAR
    session: DuckDbSession

    def _confine(self, query: Query) -> Iterable[str]:
        warnings = self.session.lock_down(query.tables)
        # The files that may be read may also be written, so the engine's parser must see a SELECT.
        kinds = [
            statement.type for statement in self.session.connection.extract_statements(query.sql)
        ]
        if kinds != [duckdb.StatementType.SELECT]:
            raise unsafe(
                "DuckDB does not take it for one SELECT",
                "Send one SELECT, and list a PIVOT's values with IN.",
            )
        return warnings

    def _plan(self, query: Query) -> QueryPlan:
        [(_, text)] = self.session.execute(f"EXPLAIN (FORMAT JSON) {query.sql}")
        nodes = list(_walk(json.loads(text)))
        return QueryPlan(
            [_line(node, depth) for node, depth in nodes],
            shapes=frozenset(CostlyStep.CROSS_JOIN for node, _ in nodes if _pairs_many_rows(node)),
            writes=any(_WRITING.search(node["name"]) for node, _ in nodes),
        )

    @contextmanager
    def _open(self, sql: str) -> Iterator[Opened]:
        cursor = self.session.connection.execute(sql)
        yield [column[0] for column in cursor.description], iter(cursor.fetchone, None)

    def _columns(self, sql: str) -> Iterator[Column]:
        described = self.session.connection.execute(sql).description
        return (Column(name, str(kind), kind_of(str(kind))) for name, kind, *_ in described)


def _walk(nodes: Iterable[Any], depth: int = 0) -> Iterator[tuple[Mapping[str, Any], int]]:
    for node in nodes:
        yield node, depth
        yield from _walk(node.get("children", ()), depth + 1)


def _line(node: Mapping[str, Any], depth: int) -> str:
    """Only chosen details, since others name the files."""
    details = node.get("extra_info", {})
    shown = (f"{name.lower()}: {details[name]}" for name in _SHOWN if name in details)
    return f"{'  ' * depth}{node['name'].strip()} {'; '.join(shown)}".rstrip()


def _pairs_many_rows(node: Mapping[str, Any]) -> bool:
    """A scalar subquery is also planned as a pairing, but with one row."""
    sides = (str(x.get("extra_info", {}).get("Estimated Cardinality", 1)) for x in node["children"])
    return node["name"] in _PAIRING and all(size not in {"0", "1"} for size in sides)

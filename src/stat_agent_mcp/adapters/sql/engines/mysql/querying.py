"""A caller's SQL on MySQL or MariaDB: one statement, in a read-only session that then ends."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor

from stat_agent_mcp.adapters.sql.engines.mysql import GRAMMAR, grouping
from stat_agent_mcp.adapters.sql.engines.mysql.dialect import kind_of
from stat_agent_mcp.adapters.sql.engines.mysql.packets import refusing_long_rows
from stat_agent_mcp.adapters.sql.querying import Opened, Querying
from stat_agent_mcp.domain.queries import CostlyStep, Query, QueryPlan
from stat_agent_mcp.domain.tables import Column
from stat_agent_mcp.domain.values import listed

if TYPE_CHECKING:
    from stat_agent_mcp.adapters.sql.engines.mysql.engine import MySqlSession

_NO_PLAN_OF_VIEW = 1345
_LARGE = 1_000_000
_MOST_WARNINGS = 3
_TYPES = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG), "int"),
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.BIT: "bit",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.NEWDECIMAL: "decimal",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.TIME: "time",
    FIELD_TYPE.DATETIME: "datetime",
    FIELD_TYPE.TIMESTAMP: "timestamp",
}


class MySqlQuerying(Querying[Any]):
    grammar = GRAMMAR
    session: "MySqlSession"

    errors_of_wording = (
        r"Unknown (column|table)|You have an error in|Column '.*ambiguous|FUNCTION |Invalid use of|"
        r"Every derived|Duplicate column|The used SELECT|'.*' may have several values"
    )

    def functions_with_effects(self, names: Collection[str]) -> list[str]:
        """What a stored function declares about itself is not enforced, so none is trusted."""
        routines = self.session.execute(
            "SELECT lower(routine_name) FROM information_schema.routines"
        )
        return sorted({name for (name,) in routines}.intersection(names))

    def _confine(self, query: Query) -> list[str]:
        # Describing a table also readies the session for its types.
        tables = {name: self.session.describe(name) for name in sorted(query.tables)}
        objection = self.session.ungrouped_in(query.sql)
        has_view = any(self.session.catalog[name].table_type == "view" for name in tables)
        if self.session.is_mariadb and (objection or has_view):
            names = self.table_names()
            plain = grouping.spelled_out(
                query.sql, lambda *written: tables.get(names.get(written, ""))
            )
            with suppress(pymysql.Error):
                objection = self.session.ungrouped_in(plain)
        if objection is None:
            return []
        # The caller cannot mend a view that the server itself allows.
        if views := [name for name in tables if self.session.ungrouped_in_view(name)]:
            return [
                f"The view {listed(views)} selects a column that is not in its GROUP BY, so a "
                "value may come from any one row of its group. The same may hold for this query."
            ]
        raise objection

    def _plan(self, query: Query) -> QueryPlan:
        try:
            # From MySQL 9.5 a bare EXPLAIN gives a tree, which can quote the cells of a row.
            with self._open(f"EXPLAIN FORMAT=TRADITIONAL {self._verbatim(query)}") as (names, rows):
                steps = [dict(zip(names, row, strict=True)) for row in rows]
        except pymysql.Error as error:
            if error.args[0] != _NO_PLAN_OF_VIEW:
                raise
            return QueryPlan(["A view's plan needs SHOW VIEW on it, and SELECT on its tables."])
        scans = Counter(step["id"] for step in steps if step["type"] == "ALL")
        unjoined = {
            x["id"] for x in steps if "join buffer" in (x["Extra"] or "") and x["type"] == "ALL"
        }
        found = {
            CostlyStep.CROSS_JOIN: any(scans[select] > 1 for select in unjoined)
            and (self.session.is_mariadb or self._hashes_on_nothing(query)),
            CostlyStep.CORRELATED: any(
                "DEPENDENT" in (step["select_type"] or "") for step in steps
            ),
            CostlyStep.LARGE_SCAN: any(
                x["type"] == "ALL" and int(x["rows"] or 0) >= _LARGE for x in steps
            ),
        }
        lines = ["; ".join(f"{k}: {v}" for k, v in step.items() if v) for step in steps]
        return QueryPlan(lines, None, frozenset(shape for shape in found if found[shape]))

    def _hashes_on_nothing(self, query: Query) -> bool:
        """MySQL's table of steps shows a hash join alike with a key and without one."""
        with self._open(f"EXPLAIN FORMAT=TREE {self._verbatim(query)}") as (_, rows):
            [(tree,)] = rows
        return "(no condition)" in tree

    @contextmanager
    def _open(self, sql: str) -> Iterator[Opened]:
        cursor = SSCursor(self._connection)
        cursor.execute(sql, {})
        yield [column[0] for column in cursor.description or ()], cursor
        if cursor.fetchone() is not None:  # Closing reads every remaining row unless it is killed.
            self.session.interrupt()
        elif cursor.warning_count:
            self._warnings = tuple(dict.fromkeys((*self._warnings, *self._engine_warnings())))
        with suppress(pymysql.OperationalError):
            cursor.close()

    @contextmanager
    def _open_bounded(self, sql: str) -> Iterator[Opened]:
        # An outer SELECT could cut the cells, but MariaDB would drop the query's ORDER BY.
        with refusing_long_rows(self._connection), self._open(sql) as opened:
            yield opened

    def _engine_warnings(self) -> list[str]:
        """Where other engines fail, this one reads 'abc' as 0 or cuts a value, and only warns."""
        texts = [text for level, _, text in self._connection.show_warnings() if level == "Warning"]
        if texts and self.session.quotable_errors:
            return [
                "The engine warned of a value that it could not use as it is. Its words are "
                "withheld because they could quote a column that is named like a secret."
            ]
        return [f"The engine warned: {text}." for text in texts[:_MOST_WARNINGS]]

    def _columns(self, sql: str) -> Iterator[Column]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql, {})
            types = [(name, _TYPES.get(code, "text")) for name, code, *_ in cursor.description]
        return (Column(name, kind, kind_of(kind)) for name, kind in types)

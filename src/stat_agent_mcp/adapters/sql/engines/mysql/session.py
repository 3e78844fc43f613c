"""The catalogue and statements of MySQL and MariaDB."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from stat_agent_mcp.adapters.sql.engines.mysql.dialect import MySqlDialect, kind_of
from stat_agent_mcp.adapters.sql.engines.mysql.querying import MySqlQuerying
from stat_agent_mcp.adapters.sql.schemas import CatalogEntry, SchemaSession, short
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.tables import Column, Table

_SYSTEM_SCHEMAS = {"information_schema", "mysql", "performance_schema", "sys"}
_TABLES = """
    SELECT table_name, table_type, table_comment FROM information_schema.tables
    WHERE table_schema = %(p1)s AND table_type <> 'SEQUENCE'
"""
_OF_TABLE = "table_schema = %(p1)s AND table_name = %(p2)s"
_PRIMARY_KEY = f"""
    SELECT column_name FROM information_schema.statistics
    WHERE {_OF_TABLE} AND index_name = 'PRIMARY' ORDER BY seq_in_index
"""
_FOREIGN_KEYS = f"""
    SELECT constraint_name, referenced_table_schema, referenced_table_name,
           column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE {_OF_TABLE} AND referenced_table_name IS NOT NULL
    ORDER BY constraint_name, ordinal_position
"""
_INDEXES = f"""
    SELECT index_name, non_unique = 0, false, column_name FROM information_schema.statistics
    WHERE {_OF_TABLE} AND index_name <> 'PRIMARY' ORDER BY index_name, seq_in_index
"""


class MySqlSession(SchemaSession):
    def __init__(
        self,
        connect: Callable[[], Any],
        connection: Any,
        deadline: Deadline,
        schemas: Sequence[str],
    ) -> None:
        super().__init__(deadline)
        self._connect, self._connection, self._schemas = connect, connection, schemas
        self.is_mariadb = "mariadb" in self.version().lower()
        self.dialect = MySqlDialect(is_mariadb=self.is_mariadb)

    def version(self) -> str:
        return str(self._connection.get_server_info()).removeprefix("5.5.5-")

    def read_catalog(self) -> Iterator[CatalogEntry]:
        [(current,)] = self.execute("SELECT database()")
        for schema in self._schemas or ([current] if current else self._every_schema()):
            for name, kind, comment in self.execute(_TABLES, [schema]):
                table_type, said = ("view", None) if kind == "VIEW" else ("table", comment)
                yield CatalogEntry(schema, name, table_type, said, schema == current)

    def describe(self, name: str) -> Table:
        described = self.run(f"SHOW FULL COLUMNS FROM {self.qualified(name)}")
        columns = tuple(Column(n, t, kind_of(t), short(said)) for n, t, *_, said in described)
        key = tuple(column for (column,) in self.execute(_PRIMARY_KEY, self.catalog[name].path))
        return Table(name, columns, key, order=key)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        with SSCursor(self._connection) as cursor:
            cursor.execute(sql, {f"p{n}": value for n, value in enumerate(parameters, 1)})
            yield from cursor

    def links(self, name: str) -> Links:
        table = self.catalog[name].path
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        return Links.of(keys, self.execute(_INDEXES, table))

    def queries(self) -> MySqlQuerying:
        return MySqlQuerying(self, self._connection)

    def interrupt(self) -> None:
        # If this fails, the server's own timeout is behind it.
        with suppress(StatError, pymysql.Error, OSError), closing(self._connect()) as other:
            other.query(f"KILL QUERY {int(self._connection.thread_id())}")

    def _every_schema(self) -> list[str]:
        return [name for (name,) in self.execute("SHOW DATABASES") if name not in _SYSTEM_SCHEMAS]

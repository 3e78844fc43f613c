"""PostgreSQL's catalogue and statements."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import psycopg

from stat_agent_mcp.adapters.sql.engines.postgres.dialect import PostgresDialect, kind_of
from stat_agent_mcp.adapters.sql.engines.postgres.querying import PostgresQuerying
from stat_agent_mcp.adapters.sql.schemas import CatalogEntry, SchemaSession, short
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.tables import Column, Table

USER_RELATIONS = r"""
    pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
      AND n.nspname NOT LIKE 'pg\_%' AND n.nspname <> 'information_schema'
"""
_TABLES = f"""
    SELECT n.nspname, c.relname,
           CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'table' END,
           obj_description(c.oid, 'pg_class'), n.nspname = current_schema()
    FROM {USER_RELATIONS}
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""
# A domain is read as the type that it is built on. Part of a key would not order the rows.
_COLUMNS = """
    SELECT a.attname, b.typname,
           CASE t.typtype WHEN 'd' THEN format_type(b.oid, t.typtypmod)
                          ELSE format_type(a.atttypid, a.atttypmod) END,
           col_description(a.attrelid, a.attnum),
           (SELECT array_position(conkey, a.attnum) FROM pg_catalog.pg_constraint
            WHERE conrelid = a.attrelid AND contype = 'p'
              AND true = ALL (SELECT has_column_privilege(conrelid, unnest(conkey), 'SELECT')))
    FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    JOIN pg_catalog.pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
    WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped
      AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
    ORDER BY a.attnum
"""
# Keys and indexes are shown only where the account may read every column in them.
_FOREIGN_KEYS = """
    SELECT k.conname, n.nspname, t.relname, own.attname, other.attname
    FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class t ON t.oid = k.confrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
    CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, other, place)
    JOIN pg_catalog.pg_attribute own ON (own.attrelid, own.attnum) = (k.conrelid, part.own)
    JOIN pg_catalog.pg_attribute other ON (other.attrelid, other.attnum) = (t.oid, part.other)
    WHERE k.conrelid = $1::regclass AND k.contype = 'f'
      AND true = ALL (SELECT has_column_privilege(k.conrelid, unnest(k.conkey), 'SELECT'))
      AND true = ALL (SELECT has_column_privilege(t.oid, unnest(k.confkey), 'SELECT'))
    ORDER BY k.conname, part.place
"""
_INDEXES = """
    SELECT c.relname, i.indisunique, i.indpred IS NOT NULL, a.attname
    FROM pg_catalog.pg_index i
    JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
    CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS part(attnum, place)
    LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, part.attnum)
    WHERE i.indrelid = $1::regclass AND i.indisvalid AND NOT i.indisprimary
      AND part.place <= i.indnkeyatts
      AND true = ALL (
        SELECT has_column_privilege(i.indrelid, x, 'SELECT') FROM unnest(i.indkey) x WHERE x > 0)
    ORDER BY c.relname, part.place
"""
_CANCEL_SECONDS = 2


class PostgresSession(SchemaSession):
    dialect = PostgresDialect()

    def __init__(
        self, connection: psycopg.Connection[Any], deadline: Deadline, schemas: Sequence[str]
    ) -> None:
        super().__init__(deadline)
        self._connection, self._schemas = connection, schemas

    def version(self) -> str:
        return self._connection.info.parameter_status("server_version") or ""

    def read_catalog(self) -> Iterator[CatalogEntry]:
        for schema, name, table_type, comment, is_current in self.execute(_TABLES):
            if not self._schemas or schema in self._schemas:
                yield CatalogEntry(schema, name, table_type, comment, bool(is_current))

    def describe(self, name: str) -> Table:
        rows = list(self.execute(_COLUMNS, [self.qualified(name)]))
        columns = tuple(Column(n, t, kind_of(base), short(said)) for n, base, t, said, _ in rows)
        key = tuple(row[0] for row in sorted((r for r in rows if r[-1]), key=lambda r: r[-1]))
        return Table(name, columns, key, order=key)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        # Streamed, so that large cells can be shrunk as they arrive.
        return psycopg.RawCursor(self._connection).stream(sql, parameters)

    def links(self, name: str) -> Links:
        table = [self.qualified(name)]
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        return Links.of(keys, self.execute(_INDEXES, table))

    def queries(self) -> PostgresQuerying:
        return PostgresQuerying(self, self._connection)

    def interrupt(self) -> None:
        with suppress(psycopg.Error):  # The server's own timeout is behind this.
            self._connection.cancel_safe(timeout=_CANCEL_SECONDS)

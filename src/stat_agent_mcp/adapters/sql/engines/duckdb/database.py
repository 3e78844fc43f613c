"""A DuckDB database file, opened read-only for the length of one call."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files.file_table import version_of
from stat_agent_mcp.adapters.sql.engines.duckdb.connection import (
    Connection,
    DuckDbQuerying,
    DuckDbSession,
    explained,
    path_literal,
    settings,
)
from stat_agent_mcp.adapters.sql.engines.duckdb.dialect import DuckDbDialect, kind_of
from stat_agent_mcp.adapters.sql.file_changes import blaming_changes, unchanged
from stat_agent_mcp.adapters.sql.session import CatalogEntry, Record, SchemaSession, short
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.limits import EngineLimits
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.tables import Column, Table

_TABLES = """
    SELECT schema_name, table_name, 'table', comment FROM duckdb_tables() WHERE NOT temporary
    UNION ALL
    SELECT schema_name, view_name, 'view', comment FROM duckdb_views() WHERE NOT internal
"""
_OF_TABLE = "database_name = current_database() AND schema_name = $1 AND table_name = $2"
# A key stays within its schema, and names its table in whatever case it was typed.
_FOREIGN_KEYS = f"""
    SELECT constraint_index, schema_name,
           (SELECT t.table_name FROM duckdb_tables() t
            WHERE t.schema_oid = k.schema_oid AND lower(t.table_name) = lower(k.referenced_table)),
           unnest(constraint_column_names), unnest(referenced_column_names)
    FROM duckdb_constraints() k WHERE {_OF_TABLE} AND constraint_type = 'FOREIGN KEY'
"""
_UNIQUE = f"""
    SELECT constraint_name, true, false, unnest(constraint_column_names)
    FROM duckdb_constraints() WHERE {_OF_TABLE} AND constraint_type = 'UNIQUE'
"""
_INDEXES = f"""
    SELECT index_name, is_unique, unnest(expressions::VARCHAR[])
    FROM duckdb_indexes() WHERE {_OF_TABLE}
"""


class DuckDbEngine:
    name = "duckdb"

    def __init__(
        self, path: str | Path, schemas: Sequence[str] = (), limits: EngineLimits | None = None
    ) -> None:
        self._path = Path(path).absolute()
        self._schemas, self._limits = schemas, limits

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator["DatabaseSession"]:
        if not self._path.is_file():
            raise connection_failure(
                "The database file is missing. Put it back, or correct the configured path."
            )
        version = version_of(self._path.resolve())
        # Attached to an instance of its own, since DuckDB shares one among all who open a path.
        with (
            explained(deadline),
            closing(duckdb.connect(config=settings(self._limits))) as connection,
        ):
            with blaming_changes(self._path, _looks_corrupt):
                self._attach(connection)
            connection.execute("USE source; SET TimeZone = 'UTC'")
            with unchanged(self._path):  # From here DuckDB's lock keeps proper writers out.
                version = version if version == version_of(self._path.resolve()) else None
                yield DatabaseSession(connection, deadline, self._schemas, version)

    def write_access(self, deadline: Deadline) -> list[str]:
        return []  # There are no accounts, and the file is opened read-only.

    def _attach(self, connection: Connection) -> None:
        try:
            connection.execute(
                f"ATTACH {path_literal(self._path)} AS source (TYPE duckdb, READ_ONLY)"
            )
        except duckdb.IOException as error:
            # Windows reports a writer's lock so, and gives the reason in the user's language.
            if not re.search("Cannot open file|File is already open", str(error)):
                raise
            raise connection_failure(
                "The DuckDB file cannot be opened. Another program may have it open: close it "
                "there and try again. If none has, check the file's permissions."
            ) from error


def _looks_corrupt(error: Exception) -> bool:
    return isinstance(error, duckdb.Error) and "Could not set lock" not in str(error)


class DatabaseSession(DuckDbSession, SchemaSession):
    dialect = DuckDbDialect()

    def __init__(
        self,
        connection: Connection,
        deadline: Deadline,
        schemas: Sequence[str],
        version: str | None = None,
    ) -> None:
        super().__init__(connection, deadline)
        self._schemas, self._version = schemas, version

    def data_version(self, table: Table) -> str | None:
        is_stored = not table.query and self.catalog[table.name].table_type == "table"
        return self._version if is_stored else None

    def read_catalog(self) -> Iterator[CatalogEntry]:
        for schema, name, table_type, comment in self.execute(_TABLES):
            if not self._schemas or schema in self._schemas:
                yield CatalogEntry(schema, name, table_type, comment, schema == "main")

    def links(self, name: str) -> Links:
        table = self.catalog[name].path
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        return Links.of(keys, [*self.execute(_UNIQUE, table), *self._indexes(name)])

    def queries(self) -> DuckDbQuerying:
        return DuckDbQuerying(self, None)

    def describe(self, name: str) -> Table:
        entry = self.catalog[name]
        comments = self.execute(
            f"SELECT column_name, comment FROM duckdb_columns() WHERE {_OF_TABLE}", entry.path
        )
        said = {column: short(comment) for column, comment in comments}
        described = self.execute(f"DESCRIBE {self.qualified(name)}")
        columns = tuple(Column(n, t, kind_of(t), said.get(n)) for n, t, *_ in described)
        keys = self.execute(
            "SELECT unnest(constraint_column_names) FROM duckdb_constraints() "
            f"WHERE {_OF_TABLE} AND constraint_type = 'PRIMARY KEY'",
            entry.path,
        )
        key = tuple(column for (column,) in keys)
        has_rowid = entry.table_type == "table" and "rowid" not in map(str.lower, said)
        return Table(name, columns, key, order=key or (("rowid",) if has_rowid else ()))

    def _indexes(self, name: str) -> Iterator[Record]:
        """DuckDB gives each part of an index as SQL, which may or may not be a column's name."""
        columns = {
            spelling.lower(): column.name
            for column in self.describe(name).columns
            for spelling in (column.name, self.dialect.quote(column.name))
        }
        for index, is_unique, sql in self.execute(_INDEXES, self.catalog[name].path):
            yield index, is_unique, False, columns.get(sql.lower())

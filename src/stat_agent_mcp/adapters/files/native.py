"""The formats that DuckDB reads itself: Parquet, and its own database files."""

from contextlib import closing
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files.conversion import (
    Connection,
    Conversion,
    connect,
    identifier,
    literal,
    parquet_rows,
)
from stat_agent_mcp.adapters.files.file_table import Unreadable


def read_parquet(conversion: Conversion) -> Path:
    """A user's own Parquet file needs no copy."""
    try:
        columns = conversion.fetch(f"DESCRIBE FROM {parquet_rows(conversion.table.path)}")
    except duckdb.Error as error:
        raise Unreadable("it is damaged, or is not Parquet. Export it again.") from error
    conversion.reading |= {"format": "parquet", "columns": [column[0] for column in columns]}
    return conversion.table.path.absolute()


def table_names(path: Path) -> list[str]:
    with closing(connect()) as connection:
        _attach(connection, path)
        return list(_tables(connection))


def read_database(conversion: Conversion) -> Path:
    """The table is copied out, so that no lock outlives a read."""
    _attach(conversion.connection, conversion.table.path)
    # A view could otherwise read any file or address that its author chose.
    conversion.connection.execute(f"SET allowed_directories = [{literal(conversion.folder)}]")
    conversion.connection.execute("SET enable_external_access = false")
    found = _tables(conversion.connection).get(conversion.table.part or "")
    if found is None:
        raise Unreadable("it holds no such table. List the tables again.")
    schema, table = found
    conversion.write(f"FROM source.{identifier(schema)}.{identifier(table)}")
    comments = conversion.connection.execute(
        "SELECT column_name, comment FROM duckdb_columns() WHERE database_name = 'source' "
        "AND schema_name = ? AND table_name = ? AND comment IS NOT NULL",
        found,
    ).fetchall()
    conversion.comments |= dict(comments)
    conversion.reading |= {"format": "duckdb", "schema": schema, "table": table}
    return conversion.target


def _attach(connection: Connection, path: Path) -> None:
    try:
        connection.execute(f"ATTACH {literal(path.absolute())} AS source (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        raise Unreadable(
            "it is not a DuckDB database, or another program has it open for writing. "
            "Close that program and call again."
        ) from error


def _tables(connection: Connection) -> dict[str, tuple[str, str]]:
    rows = connection.execute(
        "SELECT table_schema, table_name FROM information_schema.tables "
        "WHERE table_catalog = 'source' ORDER BY ALL"
    ).fetchall()
    return {t if schema == "main" else f"{schema}.{t}": (schema, t) for schema, t in rows}

"""The formats that DuckDB reads as they are typed: Parquet, Arrow, and its own database files."""

import json
import re
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

import duckdb
from arro3.io import read_ipc, read_ipc_stream

from stat_agent_mcp.adapters.files.conversion import (
    Connection,
    Conversion,
    connect,
    glob_literal,
    identifier,
    literal,
    parquet_rows,
)
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.values import listed, quoted

_PANDAS_DURATIONS = {
    f"timedelta64[{code}s]": f"{prefix}seconds"
    for code, prefix in {"": "", "m": "milli", "u": "micro", "n": "nano"}.items()
}


def read_parquet(conversion: Conversion) -> Path:
    """A user's own Parquet file needs no copy."""
    try:
        columns = conversion.fetch(f"DESCRIBE FROM {parquet_rows(conversion.path)}")
    except duckdb.Error as error:
        raise Unreadable("it is damaged, or is not Parquet. Export it again.") from error
    conversion.reading |= {"format": "parquet", "columns": [column[0] for column in columns]}
    report_durations(conversion, conversion.path)
    if conversion.table.is_packed:
        return conversion.path.rename(conversion.target)
    return conversion.path.absolute()


def report_durations(conversion: Conversion, path: Path) -> None:
    """Parquet has no type for them, so pandas stores integers and notes their unit beside them."""
    notes = f"SELECT value FROM parquet_kv_metadata({glob_literal(path)}) WHERE key = 'pandas'"
    units: defaultdict[str, list[str]] = defaultdict(list)
    with suppress(ValueError, LookupError, TypeError):
        for column in json.loads(conversion.fetch(notes)[0][0])["columns"]:
            if unit := _PANDAS_DURATIONS.get(column["numpy_type"]):
                units[unit].append(column["name"])
    for unit, names in units.items():
        conversion.warn(f"Read {listed(names, 5)} as durations in {unit}.")


def read_arrow(conversion: Conversion) -> Path:
    with conversion.path.open("rb") as file:
        start = file.read(6)
    if start.startswith(b"FEA1"):
        raise Unreadable("it is in the first Feather format. Save it as Feather 2 or Parquet.")
    try:
        batches = (read_ipc if start == b"ARROW1" else read_ipc_stream)(conversion.path)
    except Exception as error:  # The library raises no narrower one.
        raise Unreadable("it is damaged, or is not Feather or Arrow. Export it again.") from error
    conversion.name_columns(batches.schema.names)
    conversion.connection.register("batches", batches)
    kinds = {name: kind for name, kind, *_ in conversion.fetch("DESCRIBE batches")}
    durations = [name for name, kind in kinds.items() if kind == "INTERVAL"]
    cells = (f"epoch({identifier(x)})" if x in durations else identifier(x) for x in kinds)
    names = ", ".join(map(identifier, kinds))
    conversion.write(f"FROM (SELECT {', '.join(cells)} FROM batches) AS typed({names})")
    if durations:
        conversion.warn(f"Read {listed(durations, 5)} as durations in seconds.")
    conversion.reading |= {"format": "arrow", "columns": list(kinds)}
    return conversion.target


def table_names(path: Path) -> list[str]:
    with closing(connect()) as connection:
        _attach(connection, path)
        return list(_tables(connection))


def read_database(conversion: Conversion) -> Path:
    """The table is copied out, so that no lock outlives a read."""
    _attach(conversion.connection, conversion.path)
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
        if re.search("set lock|already open|another process", str(error)):
            raise connection_failure(
                f"Another program has {quoted(path.name)} open for writing. Close it there and "
                "try again."
            ) from error
        raise Unreadable("it is damaged, or is not a DuckDB database.") from error


def _tables(connection: Connection) -> dict[str, tuple[str, str]]:
    rows = connection.execute(
        "SELECT table_schema, table_name FROM information_schema.tables "
        "WHERE table_catalog = 'source' ORDER BY ALL"
    ).fetchall()
    return {t if schema == "main" else f"{schema}.{t}": (schema, t) for schema, t in rows}

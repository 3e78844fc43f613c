"""How a receipt's script reads PostgreSQL, in a read-only transaction."""

from typing import Any

import pandas as pd
import psycopg

from stat_agent_mcp.adapters.scripts.rows import Json
from stat_agent_mcp.adapters.scripts.sources import (
    double_quoted,
    frame_of_query,
    order_by,
    whole_interval,
)


def load_postgresql(source: str, table: str, reading: Json) -> pd.DataFrame:
    def cell(name: str, kind: str) -> str:
        """A timestamp is in UTC, and whatever is not a number, a moment or a duration is text."""
        if kind in ("date", "timestamp", "timestamptz"):
            return (
                f"CASE {name} WHEN 'infinity' THEN '9999-12-31 23:59:59.999999' "
                f"WHEN '-infinity' THEN '0001-01-01' ELSE {name}::{kind.removesuffix('tz')} END"
            )
        if kind in ("bool", "int2", "int4", "int8", "float4", "float8", "numeric", "bytea"):
            return name
        if kind == "interval":
            return whole_interval(name)
        return name + ("::numeric" if kind == "money" else "::text")

    name = double_quoted(reading["schema"], reading["name"])
    with connect_postgresql(source) as database:
        database.execute("SET extra_float_digits = 3")
        readable = """
            SELECT attname, b.typname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
            JOIN pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
            WHERE attrelid = %s::regclass AND attnum > 0
              AND has_column_privilege(attrelid, attnum, 'SELECT')"""
        kinds = dict(database.execute(readable, [name]).fetchall())
        cells = ", ".join(map(cell, map(double_quoted, kinds), kinds.values()))
        order = order_by(double_quoted("t", column) for column in reading["order"])
        rows = database.execute(f"SELECT {cells} FROM {name} t{order}").fetchall()
        return pd.DataFrame(rows, columns=list(kinds), dtype=object)


def query_postgresql(source: str, sql: str, reading: Json) -> pd.DataFrame:
    with connect_postgresql(source) as database:
        interval = database.adapters.types["interval"].oid
        return frame_of_query(lambda x: database.execute(x, prepare=True), sql, interval)


def connect_postgresql(source: str) -> psycopg.Connection[Any]:
    database = psycopg.connect("postgresql://" + source.partition("://")[2])
    database.read_only = True
    database.execute("SET TimeZone = 'UTC'")
    return database

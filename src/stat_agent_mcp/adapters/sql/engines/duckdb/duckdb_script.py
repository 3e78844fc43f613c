"""How a receipt's script reads a DuckDB database."""

import re

import duckdb
import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import Json
from stat_agent_mcp.adapters.scripts.sources import (
    double_quoted,
    frame_of_query,
    order_by,
    whole_interval,
)


def load_duckdb(source: str, table: str, reading: Json) -> pd.DataFrame:
    def cell(name: str, kind: str) -> str:
        """A 32-bit float is its shortest decimal, and a timestamp is in UTC."""
        if kind == "FLOAT":
            return f"{name}::VARCHAR::DOUBLE"
        if re.fullmatch(r"TIMESTAMP[\w ]*", kind):
            return f"{name}::TIMESTAMP"
        if kind == "INTERVAL":
            return whole_interval(name)
        is_plain = re.fullmatch(r"\w*INT|U?INTEGER|DOUBLE|DECIMAL\(.*\)|BOOLEAN|DATE|BLOB", kind)
        return name if is_plain else f"{name}::VARCHAR"

    name = double_quoted(reading["schema"], reading["name"])
    with duckdb.connect(source, read_only=True) as database:
        database.execute("SET TimeZone = 'UTC'")
        kinds = {row[0]: row[1] for row in database.execute(f"DESCRIBE {name}").fetchall()}
        cells = ", ".join(map(cell, map(double_quoted, kinds), kinds.values()))
        order = order_by(map(double_quoted, reading["order"]))
        database.execute(f"SELECT {cells} FROM {name}{order}")
        return pd.DataFrame(database.fetchall(), columns=list(kinds), dtype=object)


def query_duckdb(source: str, sql: str, reading: Json) -> pd.DataFrame:
    with duckdb.connect(
        source, read_only=True, config={"enable_external_access": False}
    ) as database:
        return frame_of_query(database.execute("SET TimeZone = 'UTC'").execute, sql, "INTERVAL")

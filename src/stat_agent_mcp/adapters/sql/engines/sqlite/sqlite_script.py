"""How a receipt's script reads SQLite."""

import sqlite3
from pathlib import Path

import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import Json
from stat_agent_mcp.adapters.scripts.sources import backquoted, frame_of, order_by
from stat_agent_mcp.adapters.sql.engines.sqlite.address import read_only_uri


def load_sqlite(source: str, table: str, reading: Json) -> pd.DataFrame:
    order = order_by(map(backquoted, reading.get("order", [])))
    return query_sqlite(source, f"SELECT * FROM {backquoted(table)}{order}", reading)


def query_sqlite(source: str, sql: str, reading: Json) -> pd.DataFrame:
    database = sqlite3.connect(read_only_uri(Path(source)), uri=True)
    return frame_of(database.execute(sql))

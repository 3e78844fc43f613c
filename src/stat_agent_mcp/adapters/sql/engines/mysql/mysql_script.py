"""How a receipt's script reads MySQL or MariaDB, in a read-only transaction."""

import numpy as np
import pandas as pd
import pymysql

from stat_agent_mcp.adapters.scripts.rows import Json, each
from stat_agent_mcp.adapters.scripts.sources import backquoted, frame_of, order_by
from stat_agent_mcp.adapters.sql.engines.mysql.address import mysql_arguments


def load_mysql(source: str, table: str, reading: Json) -> pd.DataFrame:
    def cell(name: str, kind: str) -> str:
        """Bits are numbers, a float keeps all its digits, and 0000-00-00 is no date."""
        if kind.startswith(("bit", "float")):
            return f"CAST({name} AS DOUBLE)" if kind.startswith("float") else f"{name} + 0"
        if kind.startswith("vector"):
            return f"CAST({name} AS BINARY)"
        if kind.startswith(("date", "timestamp")):
            return f"CASE WHEN month({name}) * day({name}) > 0 THEN {name} END"
        return name

    name = backquoted(reading["schema"], reading["name"])
    with pymysql.connect(**mysql_arguments(source)) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        cursor.execute("START TRANSACTION READ ONLY")
        cursor.execute(f"SHOW FULL COLUMNS FROM {name}")
        kinds = {row[0]: row[1] for row in cursor if "select" in row[-2]}
        cells = ", ".join(map(cell, map(backquoted, kinds), kinds.values()))
        cursor.execute(f"SELECT {cells} FROM {name}{order_by(map(backquoted, reading['order']))}")
        rows = pd.DataFrame(list(cursor), columns=list(kinds), dtype=object)
    for column in (column for column, kind in kinds.items() if kind.startswith("float")):
        rows[column] = each(lambda x: x and float(str(np.float32(x))), rows[column])
    return rows


def query_mysql(source: str, sql: str, reading: Json) -> pd.DataFrame:
    with pymysql.connect(**mysql_arguments(source)) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00', sql_mode = ''")
        cursor.execute("START TRANSACTION READ ONLY")
        cursor.execute(sql)
        return frame_of(cursor)

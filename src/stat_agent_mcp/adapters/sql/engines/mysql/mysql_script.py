"""How a receipt's script reads MySQL or MariaDB, in a read-only transaction."""

from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd
import pymysql

from stat_agent_mcp.adapters.scripts.rows import Json, each
from stat_agent_mcp.adapters.scripts.sources import backquoted, frame_of, order_by


def load_mysql(source: str, table: str, reading: Json) -> pd.DataFrame:
    def cell(name: str, kind: str) -> str:
        """Bits are numbers, a float keeps all its digits, and 0000-00-00 is no date."""
        if kind.startswith(("bit", "float")):
            return f"CAST({name} AS DOUBLE)" if kind.startswith("float") else f"{name} + 0"
        if kind.startswith(("date", "timestamp")):
            return f"CASE WHEN month({name}) * day({name}) > 0 THEN {name} END"
        return name

    name = backquoted(reading["schema"], reading["name"])
    with connect_mysql(source) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        cursor.execute("START TRANSACTION READ ONLY")
        cursor.execute(f"SHOW COLUMNS FROM {name}")
        kinds = {row[0]: row[1] for row in cursor}
        cells = ", ".join(map(cell, map(backquoted, kinds), kinds.values()))
        cursor.execute(f"SELECT {cells} FROM {name}{order_by(map(backquoted, reading['order']))}")
        rows = pd.DataFrame(list(cursor), columns=list(kinds), dtype=object)
    for column in (column for column, kind in kinds.items() if kind.startswith("float")):
        rows[column] = each(lambda x: x and float(str(np.float32(x))), rows[column])
    return rows


def query_mysql(source: str, sql: str, reading: Json) -> pd.DataFrame:
    schema = unquote(urlsplit(source).path[1:]) or None
    with connect_mysql(source, schema) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00', sql_mode = ''")
        cursor.execute("START TRANSACTION READ ONLY")
        cursor.execute(sql)
        return frame_of(cursor)


def connect_mysql(source: str, schema: str | None = None) -> Any:
    url = urlsplit(source)
    user, password = unquote(url.username or ""), unquote(url.password or "").encode()
    options: Json = {"host": url.hostname, "port": url.port or 3306, **dict(parse_qsl(url.query))}
    if "ssl_ca" in options:
        options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
    return pymysql.connect(user=user, password=password, database=schema, **options)

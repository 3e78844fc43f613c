"""SQLite files to change, and repositories that do and do not reuse what they have read."""

import sqlite3
import time
from contextlib import closing

from stat_agent_mcp.adapters.copy_store import CopyStore
from stat_agent_mcp.adapters.reuse import Reusing
from stat_agent_mcp.adapters.sql.copies import Copies
from stat_agent_mcp.adapters.sql.engines.duckdb.copy import open_copy
from stat_agent_mcp.adapters.sql.engines.sqlite.engine import SqliteEngine
from stat_agent_mcp.adapters.sql.repository import SqlRepository
from stat_agent_mcp.adapters.stamps import settled_stamp
from tests.support.calling import Caller

WELCH = {
    "test_id": "welch_t_test",
    "outcome_column": "x",
    "grouping_column": "g",
    "group_values": ["a", "b"],
}


def write(path, declarations, rows):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE t ({declarations})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
    return settle(path)


def change(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        for statement in statements:
            database.execute(statement)
    return settle(path)


def settle(path):
    """Until then, nothing is reused."""
    while settled_stamp(path) is None:
        time.sleep(0.01)
    return path


def plain(path, table="t"):
    return Caller(SqlRepository(SqliteEngine(path)), table)


def copying(path, state_dir, *, most_mb=100, fewest_rows=1, table="t"):
    copies = Copies(CopyStore(most_mb, str(state_dir)), open_copy, fewest_rows)
    return Caller(SqlRepository(SqliteEngine(path), copies), table)


def reusing(caller):
    return Caller(Reusing(caller.repository), caller.table)


def parts_in(state_dir):
    return sorted(state_dir.glob("copies-1/*/*.parquet"))


def ran_on_a_copy(result):
    return any("on a copy" in line for line in result["receipt"]["sql"])


def answer(reply):
    """All of a reply but its SQL, with the digits that depend on the order of a sum left out."""
    if isinstance(reply, dict):
        return {name: answer(part) for name, part in reply.items() if name != "sql"}
    if isinstance(reply, list):
        return [answer(part) for part in reply]
    return float(f"{reply:.8g}") if isinstance(reply, float) else reply

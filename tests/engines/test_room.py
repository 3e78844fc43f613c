"""An engine that runs out of memory or disk says which, and whether another try may help."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from stat_agent_mcp.adapters.sql.engines.duckdb.database import DuckDbEngine
from stat_agent_mcp.adapters.sql.engines.sqlite.engine import SqliteEngine
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from tests.e2e.servers import run
from tests.support.calling import Caller

STORES = ["postgres", "mysql"]
ROWS = 1500
LIST = "SELECT len(list(a.y * b.y)) FROM t a, t b, (VALUES (1), (2), (3), (4)) c"
SPILLING = (
    "SELECT max(place) FROM (SELECT row_number() OVER "
    "(ORDER BY hash(a.y, b.y), a.y, b.y, -a.y, -b.y) AS place FROM t a, t b)"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    with duckdb.connect(folder / "t.duckdb") as database:
        database.execute(f"CREATE TABLE t AS SELECT range AS y FROM range({ROWS})")
        database.execute(f"COPY t TO '{folder}/t.parquet'")
    return folder


def query(source, sql, **settings):
    toolbox = build_container(source=str(source), toolsets="sql", **settings).toolbox()
    return toolbox.call("run_query", {"sql": sql}, Deadline(300)).body


def assert_names(setting, reply):
    assert (reply.get("code"), reply.get("retryable")) == ("query_too_costly", False), reply
    assert setting in reply["message"]


@pytest.mark.parametrize("name", ["t.duckdb", "t.parquet"])
def test_duckdb_keeps_to_its_memory(folder, name):
    assert_names("STAT_MCP_ENGINE_MEMORY_MB", query(folder / name, LIST, engine_memory_mb=32))
    assert query(folder / name, LIST)["result"]["rows"] == [[4 * ROWS**2]]


@pytest.mark.parametrize("name", ["t.duckdb", "t.parquet"])
def test_duckdb_keeps_to_its_temporary_disk(folder, name):
    reply = query(folder / name, SPILLING, engine_memory_mb=64, engine_temp_disk_mb=1)

    assert_names("STAT_MCP_ENGINE_TEMP_DISK_MB", reply)


def test_sqlite_keeps_to_its_memory(tmp_path):
    """In a process of its own, since SQLite's limit can never be raised again."""
    (path := tmp_path / "empty.sqlite3").touch()
    sql = "SELECT " + ", ".join(f"randomblob(1000000{i})" for i in range(5))

    done = run("stat-agent-mcp", "query", path, sql, "--json", STAT_MCP_ENGINE_MEMORY_MB=32)

    assert_names("STAT_MCP_ENGINE_MEMORY_MB", json.loads(done.stdout))


def test_a_column_too_large_for_the_checks_does_not_stop_a_test_of_another(tmp_path):
    y = [float(i * i % 23) for i in range(500)]
    texts = [f"{i}{'x' * 96_000}" for i in range(500)]
    pq.write_table(pa.table({"y": y, "text": texts}), path := tmp_path / "t.parquet")
    data = Caller(build_container(source=str(path), engine_memory_mb=32).repository())

    result = data.test("one_sample_t_test", outcome_column="y", null_value=8)

    assert result["p_value"] == pytest.approx(stats.ttest_1samp(y, 8).pvalue)
    assert "were not checked" in str(result["warnings"])


def failure_of(engine, *statements):
    with pytest.raises(StatError) as caught, engine.connect(Deadline(300)) as session:
        [list(session.execute(statement)) for statement in statements]
    return caught.value


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_duckdb_is_worth_another_call(folder, tmp_path):
    """DuckDB names its own spill files, so it is given another to write."""
    (full := tmp_path / "full.csv").symlink_to("/dev/full")

    error = failure_of(
        DuckDbEngine(folder / "t.duckdb"), f"COPY t TO '{full}' (USE_TMP_FILE false)"
    )

    assert (error.code.retryable, "temporary files is full" in error.message) == (True, True)


def test_a_full_disk_under_sqlite_is_worth_another_call(tmp_path):
    """SQLite gives the same error when a temporary file reaches a cap on its pages."""
    (path := tmp_path / "empty.sqlite3").touch()

    error = failure_of(
        SqliteEngine(path),
        "PRAGMA query_only = OFF",
        "PRAGMA temp.max_page_count = 4",
        "CREATE TEMP TABLE spill AS SELECT randomblob(100000)",
    )

    assert (error.code.retryable, "temporary files is full" in error.message) == (True, True)


def test_a_servers_full_disk_is_worth_another_call(database):
    """The server is made to raise the error that it has for a full disk."""
    body = {
        "postgres": "LANGUAGE plpgsql STABLE AS 'BEGIN RAISE disk_full; END'",
        "mysql": "DETERMINISTIC "
        "BEGIN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1021; RETURN 1; END",
    }[database.name]
    database.sql(f"CREATE FUNCTION f() RETURNS int {body}", "CREATE VIEW t AS SELECT f() AS y")

    reply = database.caller().error("profile_table")

    assert (reply["retryable"], "temporary files is full" in reply["message"]) == (True, True)

"""What a call on a database server may do, what it sees, and how it ends."""

import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from tests.support.databases import caller_at, eventually

STORES = ["postgres", "mysql"]

SERVICES = Path(__file__).parents[2] / ".ci" / "services"
ENDLESS = {
    "postgres": "CREATE VIEW endless AS SELECT 1 AS y FROM pg_sleep(3600)",
    "mysql": "CREATE VIEW endless AS WITH RECURSIVE n AS (SELECT 1 AS x UNION ALL SELECT x + 1 "
    "FROM n WHERE x < 999) SELECT max((a.x + b.x + c.x + d.x) % 7) AS y FROM n a, n b, n c, n d",
}
RUNNING = {
    "postgres": "SELECT query FROM pg_stat_activity WHERE state = 'active'",
    "mysql": "SELECT info FROM information_schema.processlist WHERE info IS NOT NULL",
}


def engine_of(database):
    return build_container(source=database.source).sql_engine()


def test_a_call_sees_one_snapshot_and_the_next_call_a_fresh_one(database):
    database.sql("CREATE TABLE t (y int)", "INSERT INTO t VALUES (1)")
    engine, count = engine_of(database), "SELECT count(*) FROM t"

    with engine.connect(Deadline(300)) as session:
        before = list(session.run(count))
        database.sql("INSERT INTO t VALUES (2)")
        assert list(session.run(count)) == before == [(1,)]
    with engine.connect(Deadline(300)) as session:
        assert list(session.run(count)) == [(2,)]


@pytest.mark.parametrize("write", ["INSERT INTO t VALUES (2)", "DELETE FROM t", "DROP TABLE t"])
def test_the_transaction_refuses_writes_even_from_a_superuser(database, write):
    database.sql("CREATE TABLE t (y int)", "INSERT INTO t VALUES (1)")

    with (
        pytest.raises(StatError, match=r"(?i)read.only"),
        engine_of(database).connect(Deadline(300)) as session,
    ):
        list(session.run(write))

    assert list(database.rows("SELECT y FROM t")) == [(1,)]


def test_the_server_itself_ends_a_statement_at_the_deadline(database):
    database.sql(ENDLESS[database.name])

    # An engine's session has no watchdog, so nothing on this side interrupts the statement.
    with pytest.raises(StatError) as stop, engine_of(database).connect(Deadline(1)) as session:
        list(session.execute(f"SELECT y FROM {database.schema}.endless"))

    assert stop.value.code is Code.TIMEOUT
    eventually(lambda: not is_running(database))


def is_running(database):
    queries = [query for (query,) in database.rows(RUNNING[database.name])]
    return any(re.search(f"^SELECT .*{database.schema}.+endless", query) for query in queries)


def test_cancelling_a_call_stops_its_statement_on_the_server(database):
    database.sql(ENDLESS[database.name])
    toolbox = build_container(source=database.source, schemas=[database.schema]).toolbox()
    deadline = Deadline(600)

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(toolbox.call, "profile_table", {"table": "endless"}, deadline)
        eventually(lambda: is_running(database))
        deadline.cancel()
        eventually(lambda: not is_running(database))

    assert "cancelled" in answer.result().body["message"]


@pytest.fixture
def private_server(engine, store):
    """Starts or stops a server of this test's own, and gives its URL."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # PostgreSQL may run as another user.

        def service(action):
            name = "mariadb" if engine == "mysql" and store.is_mariadb else engine
            settings = {"SERVICES_DIR": folder}
            done = subprocess.run(
                [SERVICES, action, name], env=os.environ | settings, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout.partition("=")[2].strip("'\n")

        yield service
        service("stop")


def test_calls_fail_while_the_server_is_down_and_succeed_once_it_is_back(private_server):
    data = caller_at(private_server("start"))
    assert data.reply("list_tables")["status"] == "success"

    private_server("stop")
    down = data.reply("list_tables")
    private_server("start")

    assert (down["code"], down["retryable"]) == ("connection_failure", True)
    assert data.reply("list_tables")["status"] == "success"

"""A database that stops answering in mid-call, and one whose caller is killed."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import anyio
import psutil
import pytest

from stat_agent_mcp.adapters.mcp.calls import Calls
from stat_agent_mcp.container import build_container
from tests.support.databases import eventually, new_database
from tests.support.relay import Relay
from tests.workspaces.conftest import Server

STORES = ["postgres", "mysql"]
PATIENCE_SECONDS = 60


@pytest.fixture
def relayed(database):
    """A relay, and the source's URL through it."""
    database.sql("CREATE TABLE t AS SELECT 1 AS glacier")
    if database.name == "postgres":
        info = database.store.admin.info
        target = f"{info.host}/.s.PGSQL.{info.port}"
        url = f"postgresql://{info.user}@127.0.0.1:{{}}/{info.dbname}"
        url += f"?options=-csearch_path%3D{database.schema}"
    else:
        target = dict(parse_qsl(urlsplit(database.source).query))["unix_socket"]
        url = f"mysql://root@127.0.0.1:{{}}/{database.schema}?ssl_mode=DISABLED"
    with closing(Relay(target)) as relay:
        yield relay, url.format(relay.port)


def test_a_call_on_a_frozen_database_holds_its_slot_until_it_has_hung_up(database, relayed):
    relay, url = relayed
    container = build_container(source=url, schemas=(database.schema,), timeout_seconds=3600)
    calls = Calls(container.toolbox(), 1)
    relay.freeze_at(b"glacier")

    async def until(condition):
        while not await condition():
            await anyio.sleep(0.05)

    async def is_frozen():
        return relay.is_frozen

    async def has_room():
        return (await calls.run("no_such_tool", {})).outcome != "overloaded"

    async def abandon_a_call():
        with anyio.fail_after(PATIENCE_SECONDS):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(calls.run, "profile_table", {"table": "t"})
                await until(is_frozen)
                tasks.cancel_scope.cancel()
            refusal = await calls.run("list_tables", {})
            await until(has_room)
            relay.thaw()
            return refusal.body, await calls.run("list_tables", {})

    refusal, afterwards = anyio.run(abandon_a_call)

    assert (refusal["code"], refusal["retryable"]) == ("overloaded", True)
    assert "1 were told to stop" in refusal["message"]
    assert afterwards.outcome == "success"


def test_a_killed_workers_mysql_query_stops(store_named):
    database = new_database("mysql", store_named("mysql"))
    database.sql("CREATE TABLE t (y int)", f"INSERT INTO t VALUES {', '.join(['(1)'] * 1000)}")
    # Unlike sleep(), a join never looks whether its client is still there.
    endless = "SELECT sum(a.y + b.y + c.y + d.y) AS endless FROM t a, t b, t c, t d"
    running = (
        "SELECT id FROM information_schema.processlist "
        f"WHERE db = '{database.schema}' AND info LIKE 'SELECT sum(%'"
    )

    with closing(Server(source=database.source)) as server, ThreadPoolExecutor() as threads:
        worker = server.result("open_workspace", workspace="w")["worker_pid"]
        call = threads.submit(server.reply, "run_query", workspace="w", sql=endless)
        eventually(lambda: database.rows(running))
        psutil.Process(worker).kill()
        try:
            assert call.result()["code"] == "worker_crashed"
            eventually(lambda: not database.rows(running))
        finally:
            for (connection,) in database.rows(running):
                database.sql(f"KILL {connection}")


def test_threads_left_waiting_for_a_silent_spark_count_against_the_limit():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"sc://127.0.0.1:{silent.getsockname()[1]}"
        container = build_container(source=url, timeout_seconds=0.5)
        container.repository()  # Importing the client would use up the deadline.
        calls = Calls(container.toolbox(), 1)

        outcomes = [anyio.run(calls.run, "list_tables", {}).outcome for _ in range(2)]

    assert outcomes == ["connection_failure", "overloaded"]

"""Workers that die or hang, and jobs that run while other things do."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.e2e.hosts import stdio_host
from tests.e2e.servers import Log
from tests.e2e.shop import WELCH
from tests.support.databases import eventually
from tests.workspaces.conftest import ENDLESS


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def await_work(pid):
    worker = psutil.Process(pid)
    before = worker.cpu_times().user
    eventually(lambda: worker.cpu_times().user > before + 0.2)


def test_a_worker_killed_in_mid_call_is_replaced_with_its_files(server):
    server.result("load_data", workspace="w", path="2024/sales.csv")
    server.result("run_test", workspace="w", **WELCH)
    neighbour, victim = (
        server.result("open_workspace", workspace="other")["worker_pid"],
        server.pid("w"),
    )

    with ThreadPoolExecutor() as threads:
        call = threads.submit(server.reply, "run_test", workspace="w", **ENDLESS)
        await_work(victim)
        psutil.Process(victim).kill()
    healed = server.reply("preview_rows", workspace="w", table="sales")

    assert (call.result()["code"], call.result()["workspace"]["generation"]) == (
        "worker_crashed",
        1,
    )
    assert "generation 2" in call.result()["message"]
    assert (healed["result"]["row_count"], healed["workspace"]["generation"]) == (10, 2)
    assert "loaded again" in healed["result"]["warnings"][-1]
    assert server.pid("other") == neighbour


def test_a_worker_that_died_between_calls_is_replaced_and_the_reply_says_so(server):
    worker = psutil.Process(server.result("open_workspace", workspace="other")["worker_pid"])
    worker.kill()
    eventually(lambda: server.result("workspace_status", workspace="other")["state"] == "crashed")

    reply = server.reply("list_tables", workspace="other")

    assert (reply["status"], "had died" in reply["workspace"]["notices"][0]) == ("success", True)


def test_an_overdue_worker_is_killed_but_one_that_stops_in_time_is_kept(server):
    server.result("run_test", workspace="w", **WELCH)
    worker = psutil.Process(server.pid("w"))

    stopped = server.reply("run_test", workspace="w", timeout_seconds=0.5, **ENDLESS)
    kept = server.pid("w")
    worker.suspend()
    hung = server.reply("list_tables", workspace="w", timeout_seconds=0.5)

    assert (stopped["code"], kept) == ("timeout", worker.pid)
    assert (hung["code"], "was killed" in hung["message"], is_gone(worker)) == (
        "timeout",
        True,
        True,
    )


def test_workspaces_run_at_once_and_each_runs_in_order(server):
    def submit(workspace, call):
        return server.result("run_test", workspace=workspace, background=True, **call)["job_id"]

    endless, behind, dropped, beside = (
        submit("w", ENDLESS),
        submit("w", WELCH),
        submit("w", WELCH),
        submit("other", WELCH),
    )
    eventually(lambda: server.state(beside) == "succeeded")
    states = [server.state(job) for job in (endless, behind)]
    cancelled = [server.result("cancel_job", job_id=job)["state"] for job in (dropped, endless)]
    eventually(lambda: server.state(behind) == "succeeded")

    assert (states, cancelled) == (["running", "queued"], ["cancelled", "cancelled"])
    finished = server.result("job_status", job_id=behind)["reply"]["result"]
    assert finished["p_value"] == server.result("run_test", **WELCH)["p_value"]
    assert server.result("cancel_job", job_id=behind)["state"] == "succeeded"
    history = server.result("workspace_status", workspace="w")["history"]
    assert [call["outcome"] for call in history[-3:]] == ["timeout", "success", "timeout"]
    assert server.reply("job_status", job_id="unknown")["code"] == "missing_job"


def test_the_job_table_is_bounded_in_size_and_age(server, monkeypatch):
    monkeypatch.setattr("stat_agent_mcp.adapters.workers.registry.MAX_JOBS", 2)
    jobs = []
    for _ in range(3):
        jobs.append(server.result("list_tables", workspace="w", background=True)["job_id"])
        eventually(lambda: server.state(jobs[-1]) == "succeeded")

    assert [server.reply("job_status", job_id=job)["status"] for job in jobs] == [
        "error",
        "success",
        "success",
    ]
    monkeypatch.setattr("stat_agent_mcp.adapters.workers.registry.JOB_KEPT_SECONDS", 0)
    assert server.reply("job_status", job_id=jobs[-1])["code"] == "missing_job"


def test_a_cancelled_job_leaves_no_query_on_postgres(start, store_named):
    store = store_named("postgres")
    schema, url = store.new_schema()
    store.admin.execute("CREATE VIEW endless AS SELECT length(pg_sleep(600)::text) AS spend")
    server = start(source=url)

    def queries():
        running = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE %s"
        return store.admin.execute(running, [f"%{schema}%"]).fetchall()

    job = server.result("run_test", background=True, **ENDLESS)["job_id"]
    eventually(queries)

    assert server.result("cancel_job", job_id=job)["state"] == "cancelled"
    assert queries() == []


def test_a_long_call_sends_progress_and_killing_the_server_leaves_no_orphan(settings, tmp_path):
    environment = {"STAT_MCP_SOURCE": settings["source"], "STAT_MCP_TOOLSETS": "core,workspace"}
    beats = []

    async def hear(progress, total, message):
        beats.append(progress)

    with stdio_host(
        Log(tmp_path / "log"), "auto", STAT_MCP_TIMEOUT_SECONDS=600, **environment
    ) as host:
        assert "workspace" in host.tools()["run_test"].input_schema["properties"]
        assert host.reply("list_tables", workspace="w", background=True)["result"]["job_id"]
        assert host.reply("run_test", workspace="w", **WELCH)["status"] == "success"
        worker = psutil.Process(
            host.reply("workspace_status", workspace="w")["result"]["worker_pid"]
        )
        call = host.portal.start_task_soon(
            lambda: host.client.call_tool(
                "run_test", ENDLESS | {"workspace": "w"}, progress_callback=hear
            )
        )
        eventually(lambda: len(beats) > 1)
        family = worker.parent().children(recursive=True)

        worker.parent().kill()

        eventually(lambda: all(map(is_gone, family)))
        call.cancel()
    assert beats[:2] == [1, 2]

"""The start of a server and its standard streams, seen without a client library in between."""

import json
import subprocess
import sys

import pytest

from tests.e2e.servers import PATIENCE_SECONDS, environment, run
from tests.e2e.shop import WELCH

HEAVY = {"pandas", "scipy.stats", "statsmodels", "numpy", "duckdb", "sqlglot", "markdown_it"}
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "0"},
}
CONVERSATION = [
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
    {"id": 3, "method": "tools/call", "params": {"name": "run_test", "arguments": WELCH}},
    {"id": 4, "method": "tools/call", "params": {"name": "run_test", "arguments": {}}},
]
LIST_TOOLS_THEN_MODULES = """
import sys, threading
import anyio, mcp
from stat_agent_mcp.container import build_container

threading.Timer.start = lambda timer: None  # The warm-up that follows a listing would race us.

async def list_tools():
    async with mcp.Client(build_container().transport().server) as client:
        assert (await client.list_tools()).tools

anyio.run(list_tools)
print(*sys.modules)
"""


def test_stdout_carries_only_protocol_until_the_server_exits(shop):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "stat_agent_mcp"]
    env = environment(STAT_MCP_SQLITE_PATH=shop)
    answers = []
    with subprocess.Popen(command, env=env, encoding="utf-8", **pipes) as process:
        for message in CONVERSATION:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                answers.append(json.loads(process.stdout.readline()))
        process.stdin.close()
        assert process.wait(PATIENCE_SECONDS) == 0
        assert process.stdout.read() == ""

    assert [answer["id"] for answer in answers] == [1, 2, 3, 4]
    assert all(set(answer) == {"jsonrpc", "id", "result"} for answer in answers)


def test_listing_the_tools_imports_no_heavy_library(shop):
    script = [sys.executable, "-c", LIST_TOOLS_THEN_MODULES]

    finished = run(*script, STAT_MCP_SQLITE_PATH=shop, STAT_MCP_TOOLSETS="all")

    assert finished.returncode == 0, finished.stderr
    assert HEAVY & set(finished.stdout.split()) == set()


@pytest.mark.parametrize(
    ("name", "value"),
    [("STAT_MCP_HARD_ROW_LIMIT", "plenty"), ("STAT_MCP_SQLITE_PATH", __file__)],
    ids=["not a number", "not a database"],
)
def test_a_bad_setting_stops_start_up_with_one_line_that_names_it(shop, name, value):
    finished = run("stat-agent-mcp", **{"STAT_MCP_SQLITE_PATH": shop, name: value})

    [line] = finished.stderr.splitlines()
    assert name in line
    assert value not in line
    assert (finished.returncode, finished.stdout) == (2, "")


def test_an_absent_file_is_not_created_over_stdio(tmp_path):
    finished = run("stat-agent-mcp", STAT_MCP_SQLITE_PATH=tmp_path / "absent.sqlite3")

    assert finished.returncode == 2
    assert list(tmp_path.iterdir()) == []

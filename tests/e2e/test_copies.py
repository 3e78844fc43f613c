"""No copy of a user's file outlasts the server, however that ends."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.e2e.servers import PATIENCE_SECONDS, environment, run
from tests.e2e.test_stdio import CONVERSATION


@pytest.fixture
def settings(tmp_path):
    for folder in ("data", "temporary"):
        (tmp_path / folder).mkdir()
    (tmp_path / "data/sales.csv").write_text("y\n1\n2\n")
    return {
        "STAT_MCP_SOURCE": tmp_path / "data",
        "STAT_MCP_DATA_DIR": tmp_path / "data",
        "STAT_MCP_TOOLSETS": "core,workspace",
        "TMPDIR": tmp_path / "temporary",
    }


@contextmanager
def serving(settings, tool, **arguments):
    call = {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    command = [sys.executable, "-m", "stat_agent_mcp"]
    with subprocess.Popen(command, env=environment(**settings), text=True, **pipes) as process:
        for message in (*CONVERSATION[:2], call):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                process.stdout.readline()
        assert copies(settings)
        yield process


def copies(settings):
    return list(settings["TMPDIR"].rglob("*.parquet"))


@pytest.mark.parametrize("how", ["input ends", "SIGTERM"])
def test_a_loaded_files_copy_goes_at_exit(settings, how):
    with serving(settings, "load_data", workspace="w", path="sales.csv", table="s") as process:
        process.terminate() if how == "SIGTERM" else process.stdin.close()
        assert process.wait(PATIENCE_SECONDS) == 0
    assert list(settings["TMPDIR"].iterdir()) == []


def test_a_start_sweeps_what_a_killed_server_left_and_nothing_else(settings):
    others = settings["TMPDIR"] / "stat-agent-mcp-services"
    others.mkdir()
    with serving(settings, "profile_table", table="sales") as process:
        run(sys.executable, "-m", "stat_agent_mcp", "--version", **settings)
        assert copies(settings)
        process.send_signal(signal.SIGKILL)
    assert copies(settings)
    run(sys.executable, "-m", "stat_agent_mcp", "--version", **settings)
    assert list(settings["TMPDIR"].iterdir()) == [others]

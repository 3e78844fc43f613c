"""What `config` prints is what each host needs."""

import json
import os
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.container import build_container
from tests.e2e.servers import PATIENCE_SECONDS

LAYOUTS = {
    "claude-desktop": (json.loads, "mcpServers"),
    "Claude Code": (json.loads, "mcpServers"),
    "cursor": (json.loads, "mcpServers"),
    "VS Code": (json.loads, "servers"),
    "codex": (tomllib.loads, "mcp_servers"),
}


def server_for(host, source, capsys, *flags):
    with pytest.raises(SystemExit, match="0"):
        main(["config", source, "--host", host, "--toolsets", "core,analysis", *flags])
    read, key = LAYOUTS[host]
    return read(capsys.readouterr().out)[key]["stats"]


def test_every_host_gets_a_command_that_works_from_any_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'ventes "été" 📈.csv').write_text("y\n1\n")

    first, *others = (server_for(host, 'ventes "été" 📈.csv', capsys) for host in LAYOUTS)

    assert all(other.items() >= first.items() for other in others)
    doctor = subprocess.run(
        [first["command"], *first["args"], "doctor"],
        env=first["env"],
        cwd=tmp_path.anchor,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (doctor.returncode, "fit_model" in doctor.stdout, "1 table" in doctor.stdout) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:hun@t/er2@127.0.0.1:1/db", "postgresql://me:SECRET@127.0.0.1:1/db"),
        (
            "postgresql://me@127.0.0.1:1/db?password=hunter2",
            "postgresql://me@127.0.0.1:1/db?password=SECRET",
        ),
        (
            "sc://127.0.0.1:1/;token=hunter2;use_ssl=true",
            "sc://127.0.0.1:1/;token=SECRET;use_ssl=true",
        ),
    ],
)
def test_a_password_is_left_for_the_user_to_fill_in(url, shown, capsys):
    assert server_for("cursor", url, capsys)["env"]["STAT_MCP_SOURCE"] == shown


@pytest.mark.parametrize("is_printed", [True, False], ids=["printed", "console script"])
def test_a_workspace_exports_and_no_process_runs_a_file_in_the_hosts_folder(
    is_printed, tmp_path, monkeypatch, capsys
):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("statistics", "mcp", "random", "pickle"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('The wrong module ran.')")
    server = server_for("VS Code", "memory:", capsys, "--toolsets", "core,workspace")
    del server["type"]
    if not is_printed:
        server |= {
            "command": str(Path(sysconfig.get_path("scripts"), "stat-agent-mcp")),
            "args": [],
        }
    server["env"]["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")

    async def work():
        async with Client(StdioServerParameters(**server, cwd=tmp_path)) as client:
            await client.call_tool("open_workspace", {"workspace": "w"})
            listed = await client.call_tool("list_tables", {"workspace": "w"})
            done = await client.call_tool("export_report", {"workspace": "w", "path": "r.md"})
            return listed.structured_content, done.structured_content

    replies = anyio.run(work)

    assert [reply["status"] for reply in replies] == ["success", "success"], replies
    assert (tmp_path / "stat-agent-reports" / "r.md").is_file()


def test_the_host_gets_the_settings_of_the_shell_without_their_secrets(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    shell = {
        "SCHEMAS": "sales,trials",
        "DEFAULT_ROW_LIMIT": "50",
        "TIMEOUT_SECONDS": "120",
        "LLM_URL": "http://127.0.0.1:1/v1",
        "LLM_MODEL": "small",
        "LLM_MAX_TOKENS": "99",
        "LLM_SEND_VALUES": "true",
        "OTLP_ENDPOINT": "http://127.0.0.1:1/v1/traces",
        "LLM_KEY": "hunter2",
        "OTLP_HEADERS": "a=hunter2, b=hunter2",
        "HTTP_BEARER_TOKEN": "hunter2",
        "NOTES_DIR": "notes",
    }
    with monkeypatch.context() as patch:
        for name, value in shell.items():
            patch.setenv(f"STAT_MCP_{name}", value)
        wanted = build_container(source="mysql://me@127.0.0.1:1/db").config()
        with pytest.raises(SystemExit, match="0"):
            main(["config", wanted["source"], "--host", "codex"])
    printed, said = capsys.readouterr()
    server = tomllib.loads(printed)["mcp_servers"]["stats"]
    for name, value in server["env"].items():
        monkeypatch.setenv(name, value)

    got = build_container().config()

    assert {
        name: got[name] for name in wanted if got[name] != wanted[name] and name.upper() in shell
    } == {
        "llm_key": "SECRET",
        "otlp_headers": "a=SECRET,b=SECRET",
        "http_bearer_token": "",
        "notes_dir": str(tmp_path / "notes"),
    }
    assert "STAT_MCP_HARD_ROW_LIMIT" not in server["env"]
    assert server["tool_timeout_sec"] > 120
    assert "hunter2" not in printed + said
    assert all(f"STAT_MCP_{name}" in said for name in ("LLM_KEY", "HTTP_BEARER_TOKEN"))

"""The Dockerfile. Its start command runs here on loopback; no image is built."""

import json
import re
import shlex
from pathlib import Path

from stat_agent_mcp.settings import Settings
from tests.e2e.servers import http_server

ROOT = Path(__file__).parents[2]


def instructions(keyword):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{keyword} (.*)$", dockerfile, re.MULTILINE)


def image_environment():
    return dict(pair.split("=", 1) for line in instructions("ENV") for pair in shlex.split(line))


def test_the_start_command_serves_the_health_check(tmp_path):
    command = json.loads(instructions("CMD")[-1])
    settings = image_environment() | {
        "STAT_MCP_HTTP_HOST": "127.0.0.1",
        "STAT_MCP_SQLITE_PATH": tmp_path / image_environment()["STAT_MCP_SQLITE_PATH"].lstrip("/"),
    }

    with http_server(tmp_path, settings, command) as server:
        answer = server.request("GET", "/health")

    assert answer.json() == {"status": "ok"}


def test_the_image_does_not_run_as_root():
    assert instructions("USER")[-1].partition(":")[0] not in {"root", "0"}


def test_the_image_listens_on_all_interfaces_and_holds_no_token():
    assert image_environment()["STAT_MCP_HTTP_HOST"] == "0.0.0.0"
    assert "STAT_MCP_HTTP_BEARER_TOKEN" not in image_environment()


def test_all_that_the_image_copies_is_in_the_build_context():
    admitted = re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = [line.split() for line in instructions("COPY") if not line.startswith("--from")]

    for source in (source for *sources, _ in copies for source in sources):
        assert source in admitted
        assert (ROOT / source).exists()


def test_the_example_environment_shows_every_setting():
    shown = re.findall(r"^(?:# )?([A-Z_]+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)

    assert set(shown) == {
        field.validation_alias or f"STAT_MCP_{name.upper()}"
        for name, field in Settings.model_fields.items()
    }

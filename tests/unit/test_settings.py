"""Reading settings from the environment and from flags."""

import os

import pytest

from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.settings import load_settings

TOKEN = "t0ken-" * 6
HTTP = {"STAT_MCP_TRANSPORT": "http", "STAT_MCP_HTTP_BEARER_TOKEN": TOKEN}


@pytest.fixture
def load(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("STAT_MCP_") or name == "PORT"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "present.sqlite3").touch()

    def load_from(variables, **flags):
        for name, value in ({"STAT_MCP_SQLITE_PATH": "present.sqlite3"} | variables).items():
            monkeypatch.setenv(name, value)
        return load_settings(**flags)

    return load_from


def test_the_defaults_are_core_over_stdio_on_every_row(load):
    settings = load({})

    assert (settings.transport, settings.toolsets) == ("stdio", ("core",))
    assert (settings.default_row_limit, settings.hard_row_limit) == (1000, 10_000)
    assert (settings.http_host, int(settings.port)) == ("127.0.0.1", 8000)
    assert settings.timeout_seconds == 45
    assert not settings.capped_by_default


@pytest.mark.parametrize(("value", "capped"), [("1000", True), ("", False)])
def test_setting_the_default_limit_is_what_caps_calls(load, value, capped):
    assert load({"STAT_MCP_DEFAULT_ROW_LIMIT": value}).capped_by_default == capped


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({}, "demo_sqlite"),
        ({"STAT_MCP_CONNECTION_NAME": "shop"}, "shop"),
        ({"STAT_MCP_SQLITE_PATH": "", "STAT_MCP_SOURCE": "present.sqlite3"}, "sqlite"),
        ({"STAT_MCP_SQLITE_PATH": "", "STAT_MCP_SOURCE": "memory:"}, "memory"),
    ],
)
def test_the_public_name_is_a_label_and_never_the_path(load, variables, name):
    assert load(variables).public_name == name


def test_an_unknown_scheme_is_answered_with_those_that_the_engines_declare(load):
    with pytest.raises(StatError, match=r"postgresql://.* sc://"):
        load({}, source="oracle://localhost")


def test_flags_win_over_the_environment(load):
    settings = load(HTTP, source="memory:", transport="stdio")

    assert (settings.engine, settings.transport) == ("memory", "stdio")


def test_a_dotenv_file_is_not_read(load, tmp_path):
    (tmp_path / ".env").write_text("STAT_MCP_HARD_ROW_LIMIT=5000\n")

    assert load({}).hard_row_limit == 10_000


def test_stdio_ignores_a_port_meant_for_another_program(load):
    assert load({"PORT": "ttyUSB0"}).transport == "stdio"


def test_printing_the_settings_does_not_show_the_token(load):
    assert TOKEN not in repr(load(HTTP))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STAT_MCP_SQLITE_PATH", ""),
        ("STAT_MCP_SOURCE", "memory:"),
        ("STAT_MCP_DEFAULT_ROW_LIMIT", "0"),
        ("STAT_MCP_DEFAULT_ROW_LIMIT", "10001"),
        ("STAT_MCP_HARD_ROW_LIMIT", "-1"),
        ("STAT_MCP_HARD_ROW_LIMIT", "1.5"),
        ("STAT_MCP_TIMEOUT_SECONDS", "0"),
        ("STAT_MCP_TIMEOUT_SECONDS", "nan"),
        ("STAT_MCP_TRANSPORT", "pigeon"),
        ("STAT_MCP_TOOLSETS", "core,astrology"),
        ("STAT_MCP_HTTP_BEARER_TOKEN", ""),
        ("PORT", "eighty"),
        ("PORT", "65536"),
    ],
)
def test_a_bad_setting_gives_one_line_that_names_it(load, name, value):
    with pytest.raises(StatError) as refusal:
        load(HTTP | {name: value})

    [line] = refusal.value.message.splitlines()
    assert name in line
    assert TOKEN not in line


@pytest.mark.parametrize("token", [TOKEN[:31], f"{TOKEN} x", f"{TOKEN}\n", f"{TOKEN}é"])
def test_a_weak_or_unsendable_token_is_refused_without_being_repeated(load, token):
    with pytest.raises(StatError, match="STAT_MCP_HTTP_BEARER_TOKEN") as refusal:
        load(HTTP | {"STAT_MCP_HTTP_BEARER_TOKEN": token})

    assert "t0ken" not in refusal.value.message


def test_32_characters_are_enough_for_a_token(load):
    assert load(HTTP | {"STAT_MCP_HTTP_BEARER_TOKEN": TOKEN[:32]}).transport == "http"

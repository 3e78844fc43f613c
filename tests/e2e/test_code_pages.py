"""Output that Windows redirects to a file is in its code page, which lacks most letters."""

import io
import json
import sys
import tomllib

import pytest

from stat_agent_mcp.__main__ import main

CITIES = ["Łódź 📈", "Besançon"]
WELCH = [
    *("--test-id", "welch_t_test", "--outcome-column", "y"),
    *("--grouping-column", "city", "--group-values", *CITIES),
]


@pytest.fixture
def source(tmp_path):
    rows = "".join(f"{CITIES[n % 2]},{n * n % 7}\n" for n in range(20))
    (path := tmp_path / "Łódź 📈.csv").write_text(f"city,y\n{rows}", encoding="utf-8")
    return path


@pytest.fixture
def redirected(monkeypatch):
    """The bytes that a successful command writes under code page 1252."""

    def run(*arguments):
        output = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="0"):  # noqa: PT012
            patch.setattr(sys, "stdout", output)
            main(list(map(str, arguments)))
        return output.buffer.getvalue()

    return run


@pytest.mark.parametrize(
    "shell",
    [lambda raw: raw, lambda raw: raw.decode("cp437").encode("utf-16")],
    ids=["cmd", "Windows PowerShell"],
)
def test_a_saved_result_keeps_its_letters_and_verifies(redirected, source, tmp_path, shell):
    saved = tmp_path / "result.json"
    saved.write_bytes(shell(redirected("test", source, *WELCH, "--json")))

    assert json.loads(saved.read_bytes())["result"]["receipt"]["request"]["group_values"] == CITIES
    assert not json.loads(redirected("verify", saved, source, "--json"))["answer_changed"]


def test_a_result_that_was_saved_in_the_code_page_is_read(redirected, tmp_path, monkeypatch):
    source, saved = tmp_path / "t.csv", tmp_path / "result.json"
    source.write_text("durée\n1\n2\n4\n", encoding="utf-8")
    test = "--test-id", "one_sample_t_test", "--outcome-column", "durée", "--null-value", "0"
    reply = json.loads(redirected("test", source, *test, "--json"))
    saved.write_text(json.dumps(reply, ensure_ascii=False), encoding="cp1252")
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")

    assert redirected("verify", saved, source).startswith(b"Verified")


def test_words_keep_the_letters_that_the_code_page_has(redirected, source):
    assert "Besançon" in redirected("test", source, *WELCH).decode("cp1252")
    assert b"city" in redirected("profile", source)


@pytest.mark.parametrize(
    ("host", "read", "key"),
    [("cursor", json.loads, "mcpServers"), ("codex", tomllib.loads, "mcp_servers")],
)
def test_a_hosts_configuration_survives_any_shell(redirected, source, host, read, key):
    printed = redirected("config", source, "--host", host).decode("cp437")

    assert read(printed)[key]["stats"]["env"]["STAT_MCP_SOURCE"] == str(source)

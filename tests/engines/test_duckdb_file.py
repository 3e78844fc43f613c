"""A DuckDB file is opened read-only, and only for the length of a call."""

import subprocess
import sys
from pathlib import Path

import pytest
from duckdb import DuckDBPyConnection as Connection
from duckdb import IOException

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from tests.support.databases import caller_at

STORES = ["duckdb"]

WRITER = """
import duckdb, sys
with duckdb.connect(sys.argv[1]) as database:
    database.execute("INSERT INTO t VALUES (2)")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def path(database):
    database.sql("CREATE TABLE t AS SELECT 1 AS y")
    return Path(database.source)


def test_another_program_can_write_between_calls_and_its_lock_is_explained(database, path):
    data, pipes = database.caller(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    assert data.fetch("y").rows == [[1]]

    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as writer:
        writer.stdout.readline()
        locked = data.error("profile_table")

    assert (locked["retryable"], "Another program" in locked["message"]) == (True, True)
    assert data.fetch("y").rows == [[1], [2]]


def test_nothing_is_written_to_the_file_or_beside_it(path):
    before = path.read_bytes(), set(path.parent.iterdir())
    engine = build_container(source=str(path)).sql_engine()

    with pytest.raises(StatError, match="read-only"), engine.connect(Deadline(300)) as session:
        list(session.run("DELETE FROM t"))

    assert (path.read_bytes(), set(path.parent.iterdir())) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: b"y\n1\n" * 9999,
        lambda whole: whole[:13000],
        lambda whole: whole[:12288] + whole[:12287:-1],
    ],
    ids=["empty", "text", "cut short", "scrambled"],
)
def test_a_damaged_file_is_refused_without_its_path(database, path, damage):
    path.write_bytes(damage(path.read_bytes()))

    refusal = database.caller().error("profile_table")

    assert refusal["code"] == "unreadable_source"
    assert path.parent.name not in refusal["message"]


def test_an_endless_view_is_stopped_at_the_deadline(database):
    database.sql("CREATE VIEW t AS SELECT max(range % 7) AS y FROM range(1000000000000000)")
    toolbox = build_container(source=database.source).toolbox()

    assert toolbox.call("profile_table", {"table": "t"}, Deadline(1)).body["code"] == "timeout"


@pytest.mark.parametrize(
    "reason",
    [
        "The process cannot access the file because it is being used by another process.",
        "Der Prozess kann nicht auf die Datei zugreifen, da sie von einem anderen Prozess "
        "verwendet wird.",
    ],
)
@pytest.mark.parametrize("suffix", [".duckdb", ".db"])
def test_a_file_that_windows_has_locked_is_not_called_broken(path, monkeypatch, reason, suffix):
    """Windows refuses to open it at all, even to read its first bytes, in the user's language."""
    path, opened, execute = path.rename(path.with_suffix(suffix)), Path.open, Connection.execute

    def locked_to_python(file, *arguments, **options):
        if file == path:
            raise PermissionError(13, "Permission denied")
        return opened(file, *arguments, **options)

    def locked_to_duckdb(connection, sql, *parameters):
        if sql.startswith("ATTACH"):
            raise IOException(f'IO Error: Cannot open file "C:\\data\\t{suffix}": {reason}')
        return execute(connection, sql, *parameters)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "open", locked_to_python)
        windows.setattr(Connection, "execute", locked_to_duckdb)
        data = caller_at(str(path))
        locked = data.error("profile_table")

    assert (locked["retryable"], "Another program" in locked["message"]) == (True, True)
    assert data.fetch("y").rows == [[1]]

"""A SQLite file on a Windows network share, whose path starts with its server's name."""

import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

from stat_agent_mcp.adapters.sql.engines.sqlite.sqlite_script import load_sqlite
from tests.support.databases import caller_at


def test_the_server_and_a_script_open_it(tmp_path, monkeypatch):
    with closing(sqlite3.connect(path := tmp_path / "Łódź #1?.sqlite3")) as database:
        database.execute("CREATE TABLE t AS SELECT 7 AS y")
    # To Windows, //tmp/a/b is the file b in the share a of the server tmp. Here it is /tmp/a/b.
    on_a_share = PureWindowsPath(f"/{path}").as_uri()
    monkeypatch.setattr(Path, "as_uri", lambda _: on_a_share)

    assert caller_at(str(path)).fetch("y").rows == [[7]]
    assert load_sqlite(str(path), "t", {})["y"].tolist() == [7]

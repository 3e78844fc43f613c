"""A database file that is written over in mid-read, as `cp` does, without taking its lock."""

import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.use_cases.selecting import SelectRows

CONNECT = {".sqlite3": sqlite3.connect, ".duckdb": duckdb.connect}


def written(path, rows):
    numbers = f"WITH RECURSIVE n(y) AS (SELECT 1 UNION ALL SELECT y + 1 FROM n WHERE y < {rows})"
    with closing(CONNECT[path.suffix](path)) as database:
        database.execute(f"CREATE TABLE t AS {numbers} SELECT y FROM n")
    return path


def rows_read(path, meanwhile=lambda: None):
    with build_container(source=str(path)).repository().read(Deadline(300)) as data:
        selection = SelectRows(RowLimits())(data, RowArguments(table="t"))
        meanwhile()
        return len(data.fetch(selection, ["y"]).rows)


@pytest.fixture(params=CONNECT)
def versions(request, tmp_path):
    return [written(tmp_path / f"v{rows}{request.param}", rows) for rows in (900, 5)]


@pytest.mark.parametrize("is_half_written", [False, True], ids=["whole", "half written"])
def test_a_file_that_is_written_over_is_worth_another_call(versions, is_half_written):
    old, new = versions
    content = new.read_bytes()[: 100 if is_half_written else None]

    with pytest.raises(StatError, match="changed while it was being read") as caught:
        rows_read(old, lambda: old.write_bytes(content))
    shutil.copyfile(new, old)

    assert (caught.value.code.retryable, rows_read(old)) == (True, 5)


def test_a_file_that_is_replaced_whole_is_read_as_it_was(versions):
    old, new = versions

    assert (rows_read(old, lambda: new.replace(old)), rows_read(old)) == (900, 5)


def test_a_read_holds_up_a_sqlite_writer_unless_in_wal_mode(tmp_path):
    path = written(tmp_path / "a.sqlite3", 900)
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as writer:

        def delete():
            writer.executescript("DELETE FROM t WHERE y > 5; PRAGMA wal_checkpoint")

        def fail_to_delete():
            with pytest.raises(sqlite3.OperationalError, match="locked"):
                delete()

        assert rows_read(path, fail_to_delete) == 900
        writer.execute("PRAGMA journal_mode = WAL")
        assert (rows_read(path, delete), rows_read(path)) == (900, 5)

import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from stat_agent_mcp.adapters.files.file_table import FileTable
from stat_agent_mcp.adapters.files.finding import find_tables
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError


@pytest.fixture
def table(tmp_path):
    (tmp_path / "data.csv").write_text("g,y\na,1\n")
    return FileTable(tmp_path / "data.csv")


def rows(prepared):
    return duckdb.connect().execute("FROM read_parquet(?)", [str(prepared.parquet)]).fetchall()


def test_files_with_one_stem_stay_reachable_and_clutter_is_skipped(tmp_path):
    for name in ("a.csv", "A.tsv", "b.CSV", ".hidden.csv", "~$b.xlsx", "notes.md"):
        (tmp_path / name).touch()
    (tmp_path / "folder.csv").mkdir()
    found = {name: table.path.name for name, table in find_tables(tmp_path).items()}
    assert found == {"a.csv": "a.csv", "A.tsv": "A.tsv", "b": "b.CSV"}


def test_pattern_characters_and_quotes_in_a_name_are_literal(read):
    read("g,y\na,1\n", "it's a1.csv")
    assert read("g,y\na,2\n", "it's a[1].csv", "it's a[1]").columns["y"] == [2]


def test_a_parquet_file_is_used_where_it_lies(tmp_path, preparer, read):
    duckdb.sql("SELECT 1 AS y").write_parquet(str(tmp_path / "own.parquet"))
    prepared = preparer.prepare(FileTable(tmp_path / "own.parquet"), Deadline(60))
    assert prepared.parquet == tmp_path / "own.parquet"
    assert read().columns == {"y": [1]}


def test_callers_share_one_copy_which_is_private_and_removed(table, preparer):
    with ThreadPoolExecutor(4) as pool:
        [copy] = set(pool.map(lambda _: preparer.prepare(table, Deadline(60)).parquet, range(4)))
    assert list(copy.parent.iterdir()) == [copy]
    assert list(table.path.parent.iterdir()) == [table.path]
    preparer.close()
    assert not copy.parent.exists()


def test_a_superseded_copy_lasts_until_its_callers_deadlines(table, preparer, monkeypatch):
    old = preparer.prepare(table, Deadline(60))
    table.path.write_text("g,y\na,22\n")
    assert rows(preparer.prepare(table, Deadline(60))) == [("a", 22)]
    assert rows(old) == [("a", 1)]
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 61)
    preparer.prepare(table, Deadline(60))
    assert not old.parquet.exists()


def test_a_copy_that_was_cleaned_away_is_made_again(table, preparer):
    preparer.prepare(table, Deadline(60)).parquet.unlink()
    assert rows(preparer.prepare(table, Deadline(60))) == [("a", 1)]


def test_a_file_that_needs_several_deadlines_is_read_in_the_end_and_in_order(table, preparer):
    table.path.write_text("g,y\n" + "".join(f"a,{n}\n" for n in range(300_000)))
    timeouts, prepared = [], None
    while prepared is None:
        try:
            prepared = preparer.prepare(table, Deadline(0.02))
        except StatError as error:
            if error.code is not Code.TIMEOUT:
                raise
            timeouts.append(error.message)
    assert any("call again" in message for message in timeouts)
    assert [y for _, y in rows(prepared)] == list(range(300_000))

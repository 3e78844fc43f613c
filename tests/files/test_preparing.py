import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest

from stat_agent_mcp.adapters.files import preparing, reading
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


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(preparing, "CHECKING_SECONDS", 0.01)


def goes(path):
    for _ in range(3000):
        if not path.exists():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text("y")])
def test_the_copy_of_a_changed_or_deleted_file_goes_without_another_call(
    eager, table, preparer, change
):
    copy = preparer.prepare(table, Deadline(60)).parquet
    change(table.path)
    assert goes(copy)


def test_a_superseded_copy_lasts_while_a_call_reads_it(eager, table, preparer):
    with ExitStack() as call:
        old = preparer.prepare(table, Deadline(60), call)
        table.path.write_bytes(b"y")
        unread = preparer.prepare(table, Deadline(60))
        table.path.unlink()
        assert goes(unread.parquet)
        assert rows(old) == [("a", 1)]
    assert goes(old.parquet)


@pytest.mark.parametrize("is_broken_by_it", [False, True])
def test_a_file_that_changes_in_mid_read_is_worth_another_call(
    table, preparer, monkeypatch, is_broken_by_it
):
    def saved_meanwhile(*arguments):
        table.path.write_bytes(b"" if is_broken_by_it else b"y")
        return reading.convert(*arguments)

    monkeypatch.setattr(preparing, "convert", saved_meanwhile)
    with pytest.raises(StatError, match="changed while") as caught:
        preparer.prepare(table, Deadline(60))
    assert caught.value.code.retryable


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("file", ["cells.csv", "unpacked.csv"])
def test_a_full_disk_is_named_and_is_worth_another_call(tmp_path, file):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"y"))
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy" / file).symlink_to("/dev/full")
    with pytest.raises(StatError, match=r"disk .* is full") as caught:
        reading.convert(FileTable(tmp_path / "data.csv.gz"), tmp_path / "copy", Deadline(60))
    assert caught.value.code.retryable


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

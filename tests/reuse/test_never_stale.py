"""Whatever happens to a file between questions, each answer is the one that a fresh read gives."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from stat_agent_mcp import open_source
from stat_agent_mcp.adapters import stamps
from stat_agent_mcp.adapters.sql.engines.sqlite import engine
from stat_agent_mcp.adapters.sql.engines.sqlite.versions import version_of
from stat_agent_mcp.adapters.sql.session import Session
from tests.reuse import tables
from tests.reuse.tables import WELCH, answer, copying, plain, reusing, settle

QUESTIONS = [
    WELCH,
    WELCH | {"test_id": "mann_whitney_u_test"},
    WELCH | {"where": [{"column": "x", "op": "gt", "value": 2}]},
]
amounts = st.integers(0, 40).map(lambda n: n + 0.5)


def rows_from(first):
    return [("ab"[n % 2], first if n == 0 else n * n % 11 + 0.5) for n in range(12)]


class ChangingFile(RuleBasedStateMachine):
    """Each change is followed by a question: at once, or when the file's times have moved on."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.path = tables.write(self.folder / "data.db", "g TEXT, x REAL", rows_from(0.5))
        self.cached, self.fresh = reusing(copying(self.path, self.folder)), plain(self.path)
        self.writer = self.connect()
        self.ask(WELCH, waits=True)

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def teardown(self):
        self.writer.close()
        shutil.rmtree(self.folder)

    @rule(question=st.sampled_from(QUESTIONS), waits=st.booleans())
    def ask(self, question, waits):
        if waits:
            settle(self.path)
        found, expected = (x.result("run_test", **question) for x in (self.cached, self.fresh))
        assert answer(found) == answer(expected)

    @rule(
        statement=st.sampled_from(
            [
                "INSERT INTO t (g, x) VALUES ('a', {})",
                "UPDATE t SET x = {} WHERE rowid = 1",
                "UPDATE t SET x = x + {} WHERE rowid = 2",
                "UPDATE t SET x = 'NA' WHERE rowid = 3",
                "DELETE FROM t WHERE x = {}",
                "ALTER TABLE t RENAME x TO old; ALTER TABLE t ADD x REAL; "
                "UPDATE t SET x = rowid * {}; ALTER TABLE t DROP old",
                "VACUUM",
            ]
        ),
        x=amounts,
        waits=st.booleans(),
    )
    def write(self, statement, x, waits):
        self.writer.executescript(statement.format(x))
        self.ask(WELCH, waits)

    @rule(mode=st.sampled_from(["WAL", "WAL", "DELETE"]), x=amounts)
    def switch_journal(self, mode, x):
        self.writer.execute(f"PRAGMA journal_mode = {mode}")
        self.ask(WELCH, waits=True)
        self.write("UPDATE t SET x = {} WHERE rowid = 4", x, waits=False)

    @rule(mode=st.sampled_from(["PASSIVE", "RESTART", "TRUNCATE"]), x=amounts, waits=st.booleans())
    def checkpoint(self, mode, x, waits):
        self.writer.execute(f"PRAGMA wal_checkpoint({mode})")
        self.write("UPDATE t SET x = {} WHERE rowid = 5", x, waits)

    @rule(how=st.sampled_from([os.replace, shutil.copyfile]), x=amounts, waits=st.booleans())
    def replace_file(self, how, x, waits):
        """With one of the same size and change counter, and under the same time of writing."""
        self.writer.execute("PRAGMA journal_mode = DELETE")
        self.writer.close()
        other, before = self.folder / "other.db", self.path.stat()
        other.unlink(missing_ok=True)
        how(tables.write(other, "g TEXT, x REAL", rows_from(x)), self.path)
        os.utime(self.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.writer = self.connect()
        self.ask(WELCH, waits)


def test_no_answer_is_stale():
    examples = max(2, settings().max_examples // 4)
    run_state_machine_as_test(
        ChangingFile, settings=settings(max_examples=examples, stateful_step_count=12)
    )


def write_sqlite(path, rows):
    """In place, at the same size and with the same change counter."""
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(rows, columns=["g", "x"]).to_sql("t", database, index=False)
        path.write_bytes(database.serialize())


def write_duckdb(path, rows):
    with duckdb.connect(path) as database:
        database.register("rows", pd.DataFrame(rows, columns=["g", "x"]))
        database.execute("CREATE OR REPLACE TABLE t AS FROM rows")


WRITERS = {
    "t.db": write_sqlite,
    "t.duckdb": write_duckdb,
    "t.csv": lambda path, rows: pd.DataFrame(rows, columns=["g", "x"]).to_csv(path, index=False),
    "t.parquet": lambda path, rows: pd.DataFrame(rows, columns=["g", "x"]).to_parquet(path),
}


def gap_of_totals(source):
    result = source.run_test(**WELCH)
    return 6 * result.estimate


@pytest.fixture
def scans(monkeypatch):
    ran, recorded = [], Session.recorded
    monkeypatch.setattr(Session, "recorded", lambda own, x: ran.append(x) or recorded(own, x))
    return lambda: sum("sum(" in statement for statement in ran)


@pytest.mark.parametrize("name", WRITERS)
def test_a_summary_is_worked_out_once_for_each_version(name, tmp_path, scans):
    WRITERS[name](path := tmp_path / name, rows_from(1.5))
    source, others = open_source(settle(path)), sum(x if g == "a" else -x for g, x in rows_from(0))

    first, scanned = gap_of_totals(source), scans()
    again, scanned_again = gap_of_totals(source), scans() - scanned
    WRITERS[name](path, rows_from(7.5))
    settle(path)

    assert (scanned > 0, scanned_again) == (True, 0)
    assert [first, again, gap_of_totals(source)] == pytest.approx(
        [others + x for x in (1.5, 1.5, 7.5)]
    )


@pytest.mark.parametrize("name", ["t.db", "t.csv"])
def test_a_write_within_one_tick_of_the_clock_is_seen(name, tmp_path, monkeypatch):
    """As on a disk whose times are coarse: both writes leave the very same status."""
    WRITERS[name](path := tmp_path / name, rows_from(1.5))
    status, stat = path.stat(), Path.stat
    monkeypatch.setattr(Path, "stat", lambda x, **how: status if x == path else stat(x, **how))
    monkeypatch.setattr(stamps, "_FINE_TICK", 10**12)
    source = open_source(path)

    before = gap_of_totals(source)
    WRITERS[name](path, rows_from(7.5))

    assert gap_of_totals(source) - before == pytest.approx(6)


def test_a_commit_has_a_version_of_its_own_though_the_file_is_untouched(tmp_path):
    path = tables.write(tmp_path / "data.db", "g, x", rows_from(0.5))
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        stamp, versions = stamps.settled_stamp(settle(path)), {version_of(path)}
        for x in (1, 2):
            writer.execute("UPDATE t SET x = ?", [x])
            versions.add(version_of(path))

        assert stamps.settled_stamp(path) == stamp
    assert len(versions - {None}) == 3


def test_a_commit_has_a_version_of_its_own_though_the_log_looks_the_same(tmp_path):
    """So it does between the writing of a commit and its showing."""
    path = tables.write(tmp_path / "data.db", "g, x", rows_from(0.5))
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; UPDATE t SET x = 1; UPDATE t SET x = 2")
        writer.executescript("PRAGMA wal_checkpoint(RESTART); UPDATE t SET x = 3")
        before, log = version_of(settle(path)), (tmp_path / "data.db-wal").stat()

        writer.execute("UPDATE t SET x = 4")
        os.utime(tmp_path / "data.db-wal", ns=(log.st_atime_ns, log.st_mtime_ns))

        assert (tmp_path / "data.db-wal").stat().st_size == log.st_size
        assert version_of(path) not in {before, None}


def test_a_commit_has_a_version_of_its_own_though_it_passes_the_index_by(tmp_path):
    path = tables.write(tmp_path / "data.db", "g, x", rows_from(0.5))
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
        before = version_of(settle(path))

        writer.execute("UPDATE t SET x = 1")

        assert version_of(path) not in {before, None}


@pytest.mark.parametrize("name", ["t.db", "t.csv"])
def test_a_write_is_seen_though_the_files_size_and_time_are_put_back(name, tmp_path):
    WRITERS[name](path := tmp_path / name, rows_from(1.5))
    source, status = open_source(settle(path)), path.stat()
    before = gap_of_totals(source)

    WRITERS[name](path, rows_from(7.5))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    settle(path)

    assert gap_of_totals(source) - before == pytest.approx(6)


def test_a_commit_just_as_the_snapshot_begins_is_in_the_answer(tmp_path, monkeypatch):
    path, begin = tables.write(tmp_path / "data.db", "g, x", rows_from(0.5)), engine._begin
    data = reusing(plain(path))
    data.result("run_test", **WELCH)

    def commit_first(connection):
        tables.change(path, "INSERT INTO t VALUES ('a', 1)")
        begin(connection)

    monkeypatch.setattr(engine, "_begin", commit_first)

    assert data.result("run_test", **WELCH)["rows_included"] == 13


def test_a_view_is_read_afresh_since_it_may_draw_at_random(tmp_path):
    path = tables.write(tmp_path / "data.db", "g, x", rows_from(0.5))
    tables.change(path, "CREATE VIEW v AS SELECT g, random() % 1000000 AS x FROM t LIMIT 99")
    data = reusing(copying(path, tmp_path, table="v"))

    first, second = (data.result("run_test", **WELCH)["estimate"] for _ in range(2))

    assert first != second


def test_a_reused_answer_has_the_statements_that_gave_it(tmp_path):
    data = reusing(plain(tables.write(tmp_path / "data.db", "g, x", rows_from(0.5))))

    first, second = (data.result("run_test", **WELCH)["receipt"] for _ in range(2))

    assert second == first
    assert any("sum(" in statement for statement in second["sql"])


def test_with_the_cache_off_every_question_scans(tmp_path, scans):
    write_sqlite(path := tmp_path / "t.db", rows_from(1.5))
    source = open_source(settle(path), cache="off")

    gap_of_totals(source)
    once = scans()
    gap_of_totals(source)

    assert scans() == 2 * once > 0

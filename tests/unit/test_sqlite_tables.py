"""What only SQLite has: views without order, collations, affinities and its faster paths."""

import random
import sqlite3
from contextlib import closing

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.adapters.sql.engines.sqlite.engine import SqliteEngine
from stat_agent_mcp.adapters.sql.repository import SqlRepository
from tests.support.calling import Caller
from tests.support.samples import TWO_GROUPS, A, B
from tests.support.stores import MemoryStore, SqliteStore

ROWS = ", ".join(f"('{g}', {y})" for g, ys in (("a", A), ("b", B)) for y in ys)
CLEAN_T = stats.ttest_ind(A, B, equal_var=False).statistic


@pytest.fixture
def database(tmp_path):
    def build(script):
        with closing(sqlite3.connect(tmp_path / "odd #?%.db")) as connection:
            connection.executescript(script)
        return Caller(SqlRepository(SqliteEngine(tmp_path / "odd #?%.db")))

    return build


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE TABLE u (g, y); INSERT INTO u VALUES {ROWS}; CREATE VIEW t AS SELECT * FROM u",
        f"CREATE TABLE t (g, x, y AS (x)); INSERT INTO t (g, x) VALUES {ROWS}",
        f"CREATE TABLE t (g, y, PRIMARY KEY (g, y)) WITHOUT ROWID; INSERT INTO t VALUES {ROWS}",
        f"CREATE TABLE t (g TEXT COLLATE NOCASE, y); INSERT INTO t VALUES {ROWS}, ('A', 99)",
        f"CREATE TABLE t (g, y TEXT, rowid); INSERT INTO t (g, y) VALUES {ROWS}",
        f"CREATE TABLE t (g, y); INSERT INTO t VALUES {ROWS}, (CAST(x'e9' AS TEXT), 1), (x'00', 2)",
    ],
    ids=["view", "generated", "without rowid", "nocase", "text affinity", "broken text"],
)
def test_every_kind_of_table_gives_the_same_answer(database, script):
    data = database(script)

    assert data.test("welch_t_test", **TWO_GROUPS)["statistic"] == approx(CLEAN_T)
    assert data.limited(hard=5).test("welch_t_test", **TWO_GROUPS)["statistic"] == approx(CLEAN_T)
    sample = data.result("profile_table", scope="sample", max_rows=5)
    assert sample["row_count_considered"] == 5
    in_engine, from_rows = (x.profile("g") for x in (data.limited(hard=1), data))
    assert in_engine["top_values"] == from_rows["top_values"]


def test_a_view_refuses_its_first_rows_unless_they_are_all_of_it(database):
    data = database(f"CREATE VIEW t (g, y) AS VALUES {ROWS}")

    refusal = data.refusal("welch_t_test", **TWO_GROUPS, max_rows=10)

    assert refusal["code"] == "deterministic_ordering_unavailable"
    assert data.test("welch_t_test", **TWO_GROUPS, max_rows=11)["rows_included"] == 11


def test_first_follows_the_primary_key(database):
    data = database("CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES ('c'), ('a'), ('b')")

    assert data.fetch("k", max_rows=2).rows == [["a"], ["b"]]


def test_hopping_over_sparse_rowids_draws_the_same_sample_as_memory(database, tmp_path):
    keys = sorted(random.Random(1).sample(range(-500, 10**6), 300))
    data = database(
        f"CREATE TABLE t (k INTEGER PRIMARY KEY);"
        f"INSERT INTO t SELECT value FROM json_each('{keys}')"
    )
    asked = {
        "scope": "sample",
        "max_rows": 40,
        "seed": 3,
        "where": [{"column": "k", "op": "gt", "value": 9999}],
    }

    assert (
        data.fetch("k", **asked).rows
        == MemoryStore(tmp_path).holding(k=keys).fetch("k", **asked).rows
    )


def test_a_file_large_enough_for_threads_is_exact_when_surprises_come_late(tmp_path):
    draw = random.Random(2)
    a, b = ([draw.gauss(mean, 1) for _ in range(30_000)] for mean in (0, 1e9))
    data = SqliteStore(tmp_path).holding(
        g=["a"] * 30_000 + ["b"] * 30_002,
        y=[*a, *b[:-1], repr(b[-1]), "NA", "oops"],
        filler=["x" * 80] * 60_002,
    )

    result = data.test("welch_t_test", **TWO_GROUPS, on_invalid="exclude")

    assert result["statistic"] == approx(stats.ttest_ind(a, b, equal_var=False).statistic, rel=1e-9)
    assert (result["null_rows_excluded"], result["invalid_rows_excluded"]) == (1, 1)

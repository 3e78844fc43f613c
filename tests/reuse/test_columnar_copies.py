"""A copy of a SQLite table's columns gives the table's own answers, and stays in its bounds."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stat_agent_mcp.adapters.sql import copies
from stat_agent_mcp.adapters.sql.engines.sqlite import copying as exporting
from tests.reuse import tables
from tests.reuse.tables import WELCH, answer, copying, parts_in, plain, ran_on_a_copy

ROWS = 12_000
DECLARED = (
    'g TEXT COLLATE NOCASE, x REAL, n INTEGER, price NUMERIC, day DATE, "A `b`" BOOLEAN, '
    "unit INT, score, password TEXT"
)


def varied_rows():
    random = np.random.default_rng(0)
    for row in range(ROWS):
        yield (
            ["a", "A", "NA", "2.10", "2.1", None][random.integers(6)],
            None if random.random() < 0.05 else random.normal(1e6, 1),
            int(random.poisson(3)),
            int(random.integers(40)) / 4,
            f"2024-03-{random.integers(1, 29):02}T23:30+02:00",
            int(random.random() < 0.3),
            2**60 + row // 3,
            [" NA", ""][row % 2] if row % 7 == 0 else int(random.integers(9)),
            f"hunter{row}",
        )


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return tables.write(tmp_path_factory.mktemp("varied") / "data.db", DECLARED, [*varied_rows()])


def two_columns(folder, declared="g TEXT, x REAL", last=("a", 1.5), rows=3000):
    usual = [("ab"[n % 2], n * n % 11 + n % 2) for n in range(rows)]
    return tables.write(folder / "data.db", declared, [*usual, last])


PAIR = {"grouping_column": "g", "group_values": ["a", "2.10"]}
CALLS = {
    "moments": ("run_test", WELCH | PAIR),
    "ranks": ("run_test", {"test_id": "kruskal_wallis_test", "grouping_column": "price"}
              | {"outcome_column": "x"}),
    "missing words": ("run_test", WELCH | PAIR | {"outcome_column": "score"}),
    "counts": ("run_test", {"test_id": "chi_square_test", "grouping_column": "g"}
               | {"outcome_column": "A `b`"}),
    "long ids": ("run_test", {"test_id": "one_sample_t_test", "outcome_column": "n"}
                 | {"null_value": 3, "unit_column": "unit"}),
    "filters": ("run_test", WELCH | PAIR | {"where": [
        {"column": "day", "op": "lt", "value": "2024-03-20"},
        {"column": "price", "op": "not_in", "values": [2, 2.25]},
    ]}),
    "readout": ("analyze_experiment", {"grouping_column": "g", "control_value": "a"}
                | {"metrics": ["x", "A `b`", "score"]}),
    "model": ("fit_model", {"model": "ols", "outcome_column": "x", "predictors": ["price", "g"]}
              | {"standard_errors": "hc1"}),
    "trend": ("plot", {"kind": "trend", "outcome_column": "price", "second_column": "day"}),
}  # fmt: skip


@pytest.mark.parametrize("name", CALLS)
def test_a_copy_gives_the_same_reply_and_fingerprint(name, varied, tmp_path):
    tool, arguments = CALLS[name]

    found, expected = (
        x.result(tool, **arguments) for x in (copying(varied, tmp_path), plain(varied))
    )

    assert ran_on_a_copy(found)
    assert answer(found) == answer(expected)


def test_a_profile_is_the_same_and_its_one_copy_holds_no_secret(varied, tmp_path):
    found, expected = (
        x.result("profile_table") for x in (copying(varied, tmp_path), plain(varied))
    )

    assert answer(found) == answer(expected)
    [part] = parts_in(tmp_path)
    assert set(pd.read_parquet(part)) == {"g", "x", "n", "price", "day", "A `b`", "unit"}


def test_a_filter_on_a_secret_column_makes_no_copy(varied, tmp_path):
    where = [{"column": "password", "op": "not_null"}]

    copying(varied, tmp_path).result("run_test", **WELCH | PAIR, where=where)

    assert parts_in(tmp_path) == []


@pytest.mark.parametrize(
    ("declared", "last", "is_copied"),
    [
        ("g TEXT, x INTEGER", ("a", 1.5), True),
        ("g TEXT, x REAL", ("a", "n/a"), True),
        ("g TEXT, x REAL", ("a", float("inf")), True),
        ("g TEXT, x REAL", ("a", "12 kg"), False),
        ("g TEXT, x REAL", ("a", b"1"), False),
        ("g TEXT, x TEXT", ("a", 1), False),
        ("g, x", ("a", "7"), False),
        ("g, x", (1, 1), False),
        ("g TEXT, x", (b"a", 1), False),
    ],
    ids=str,
)
def test_a_late_cell_of_another_type_keeps_its_meaning(declared, last, is_copied, tmp_path):
    path = two_columns(tmp_path, declared, last)
    call = WELCH | {"on_invalid": "exclude"}

    found, expected = (x.result("run_test", **call) for x in (copying(path, tmp_path), plain(path)))

    assert (answer(found), ran_on_a_copy(found)) == (answer(expected), is_copied)


def test_long_integers_among_decimals_stay_apart(tmp_path):
    rows = [(g, n % 5 + n // 5) for n in range(10) for g in (0.5, 2**60, 2**60 + 1)]
    path = tables.write(tmp_path / "data.db", "g NUMERIC, x", rows)

    result = copying(path, tmp_path).result(
        "run_test", **WELCH | {"test_id": "welch_anova", "group_values": None}
    )

    assert [group["sample_size"] for group in result["group_summaries"]] == [10, 10, 10]


def test_text_that_is_not_utf8_is_read_from_the_table(tmp_path):
    path = tables.change(
        two_columns(tmp_path), "UPDATE t SET g = CAST(x'e9' AS TEXT) WHERE g = 'b'"
    )

    found, expected = (
        x.result("run_test", **WELCH | {"test_id": "welch_anova", "group_values": None})
        for x in (copying(path, tmp_path), plain(path))
    )

    assert answer(found) == answer(expected)


def test_a_table_without_rowids_is_copied(tmp_path):
    path = two_columns(tmp_path)
    tables.change(
        path,
        "CREATE TABLE u (id INT PRIMARY KEY, g TEXT, x REAL) WITHOUT ROWID",
        "INSERT INTO u SELECT rowid, g, x FROM t",
    )

    result = copying(path, tmp_path, table="u").result("run_test", **WELCH)

    assert (ran_on_a_copy(result), result["rows_included"]) == (True, 3001)


def test_a_copy_serves_later_questions_and_processes_until_the_data_changes(tmp_path):
    path = two_columns(tmp_path)
    copying(path, tmp_path).result("run_test", **WELCH)
    first = parts_in(tmp_path)

    ranks = copying(path, tmp_path).result("run_test", **WELCH | {"test_id": "mann_whitney_u_test"})
    assert (ran_on_a_copy(ranks), parts_in(tmp_path)) == (True, first)

    tables.change(path, "DELETE FROM t WHERE rowid < 100")
    assert copying(path, tmp_path).result("run_test", **WELCH)["rows_included"] == 2902
    assert [part in first for part in parts_in(tmp_path)] == [False]
    assert {x.stat().st_mode & 0o777 for x in parts_in(tmp_path)[0].parents[:2]} == {0o700}


@pytest.mark.parametrize("limit", [{"most_mb": 0}, {"fewest_rows": 3002}], ids=str)
def test_a_copy_that_does_not_fit_or_pay_is_not_made(limit, tmp_path):
    result = copying(two_columns(tmp_path), tmp_path, **limit).result("run_test", **WELCH)

    assert (result["rows_included"], list(tmp_path.glob("copies-1/*"))) == (3001, [])


def test_the_copy_that_was_used_longest_ago_makes_room(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40_000, 3)).tolist()  # 0.4 MB for each column.
    data = copying(tables.write(tmp_path / "data.db", "a, b, c", rows), tmp_path, most_mb=1)

    for column in "abac":
        data.test("one_sample_t_test", outcome_column=column, null_value=0)

    assert sorted(list(pd.read_parquet(part)) for part in parts_in(tmp_path)) == [["a"], ["c"]]


@pytest.mark.parametrize("harm", [os.remove, lambda part: part.write_bytes(b"PAR1")])
def test_a_damaged_copy_is_replaced_and_no_answer_suffers(harm, tmp_path):
    data = copying(two_columns(tmp_path), tmp_path)
    expected = answer(data.result("run_test", **WELCH))
    harm(parts_in(tmp_path)[0])

    results = [data.result("run_test", **WELCH) for _ in range(2)]

    assert [answer(x) for x in results] == [expected] * 2
    assert [ran_on_a_copy(x) for x in results] == [False, True]


def test_a_commit_just_before_the_copy_does_not_enter_the_answer(tmp_path, monkeypatch):
    path, start = two_columns(tmp_path), exporting._start
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        tables.settle(path)

        def commit_first(*arguments):
            writer.execute("INSERT INTO t VALUES ('a', 1000)")
            return start(*arguments)

        monkeypatch.setattr(exporting, "_start", commit_first)
        result = copying(path, tmp_path).result("run_test", **WELCH)

    assert (result["rows_included"], parts_in(tmp_path)) == (3001, [])


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ({"column": "k", "op": "eq", "value": 7}, lambda k, name: k == 7),
        ({"column": "k", "op": "in", "values": [1, 8]}, lambda k, name: k in (1, 8)),
        ({"column": "k", "op": "lt", "value": 3}, lambda k, name: k < 3),
        ({"column": "id", "op": "le", "value": 30}, None),
        ({"column": "name", "op": "eq", "value": "n7"}, lambda k, name: name == "n7"),
    ],
    ids=["eq", "in", "lt", "key", "text"],
)
def test_an_index_finds_a_selective_filters_rows_in_every_spelling(condition, kept, tmp_path):
    spellings = [int, float, lambda k: f" {k}.0", *[int] * 197]
    rows = [(n + 1, n % 301, "nN"[n % 5 == 0] + str(n % 301), n * n % 13) for n in range(6000)]
    stored = [(i, spellings[i // 30](k), name, x) for i, k, name, x in rows[:-1]]
    declared = "id INTEGER PRIMARY KEY, k, name TEXT COLLATE NOCASE, x"
    path = tables.write(tmp_path / "data.db", declared, stored)
    tables.change(path, "CREATE INDEX by_k ON t (k)", "CREATE INDEX by_name ON t (name)")
    expected = [x for i, k, name, x in rows[:-1] if (kept(k, name) if kept else i <= 30)]

    result = copying(path, tmp_path).test(
        "one_sample_t_test", outcome_column="x", null_value=0, where=[condition]
    )

    assert result["p_value"] == pytest.approx(stats.ttest_1samp(expected, 0).pvalue)
    assert (result["rows_included"], parts_in(tmp_path)) == (len(expected), [])


def run_command(source, scratch, **settings):
    flags = ["--test-id", "welch_t_test", "--outcome-column", "x", "--grouping-column", "g"]
    flags += ["--group-values", "a", "b"]
    command = [sys.executable, "-m", "stat_agent_mcp", "test", source, *flags, "--json"]
    environment = os.environ | {"TMPDIR": str(scratch)} | settings
    reply = json.loads(subprocess.check_output(command, env=environment))
    return reply.get("result", reply)


def test_a_process_copies_a_large_table_unless_told_not_to_and_leaves_nothing(tmp_path):
    path = two_columns(tmp_path, rows=copies.FEWEST_ROWS)
    (scratch := tmp_path / "scratch").mkdir()

    on, off = (run_command(path, scratch, STAT_MCP_CACHE=x) for x in ("on", "off"))

    assert (ran_on_a_copy(on), ran_on_a_copy(off), list(scratch.iterdir())) == (True, False, [])
    assert answer(on) == answer(off)


@pytest.mark.parametrize(
    ("huge", "where", "rows"),
    [
        (sys.float_info.max, {"op": "gt", "value": 0}, 20),
        (-sys.float_info.max, {"op": "lt", "value": 0}, 10),
        (2.0**53, {"op": "ne", "value": 2**53 + 1}, 20),
    ],
    ids=["largest", "least", "inexact"],
)
def test_a_filter_treats_huge_numbers_as_the_table_does(huge, where, rows, tmp_path):
    stored = [(n * n % 7, huge if n % 2 else 1) for n in range(20)]
    data = copying(tables.write(tmp_path / "data.db", "x, v REAL", stored), tmp_path)

    result = data.test(
        "one_sample_t_test", outcome_column="x", null_value=0, where=[{"column": "v"} | where]
    )

    assert result["rows_included"] == rows


def test_long_integers_rank_as_in_the_table_even_once_a_copy_holds_them(tmp_path):
    rows = [("ab"[n % 2], 2**60 + n * n % 11 + n % 2) for n in range(40)]
    path = tables.write(tmp_path / "data.db", "g TEXT, x INTEGER", rows)
    call = WELCH | {"test_id": "mann_whitney_u_test"}
    data = copying(path, tmp_path)
    assert ran_on_a_copy(data.test("chi_square_test", outcome_column="x", grouping_column="g"))

    found, expected = (x.reply("run_test", table="t", **call) for x in (data, plain(path)))

    assert answer(found) == answer(expected)


def test_amounts_in_text_are_parsed_by_sqlite_even_if_a_filter_reads_them(tmp_path):
    rows = [("ab"[n % 2], ["733.735163", "455.535539", "500"][n % 3]) for n in range(30)]
    path = tables.write(tmp_path / "data.db", "g TEXT, x TEXT", rows)
    call = WELCH | {"where": [{"column": "x", "op": "gt", "value": 0}]}

    found, expected = (x.result("run_test", **call) for x in (copying(path, tmp_path), plain(path)))

    assert answer(found) == answer(expected)


def test_a_late_long_text_ends_the_copy_which_would_hold_thousands_in_memory(tmp_path):
    path = two_columns(tmp_path, last=("z" * 100_000, 1))

    result = copying(path, tmp_path).result("run_test", **WELCH)

    assert (result["rows_included"], parts_in(tmp_path)) == (3000, [])


def test_an_index_in_a_programs_own_collation_is_passed_over(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "data.db")) as database, database:
        database.create_collation("LOCALIZED", lambda a, b: (a > b) - (a < b))
        database.execute("CREATE TABLE t (g TEXT COLLATE LOCALIZED, x REAL)")
        database.execute("CREATE INDEX by_g ON t (g)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [("abc"[n % 3], n) for n in range(30)])
    where = [{"column": "g", "op": "in", "values": ["a", "b"]}]

    assert plain(path).result("run_test", **WELCH, where=where)["rows_included"] == 20


def test_gaps_between_rowids_do_not_make_a_filter_look_selective(tmp_path):
    rows = [((n - 50) * 2**56, "ab"[n % 2], n * n % 11) for n in range(100)]
    path = tables.write(tmp_path / "data.db", "id INTEGER PRIMARY KEY, g TEXT, x REAL", rows)
    where = [{"column": "id", "op": "ge", "value": 0}]

    result = copying(path, tmp_path).result("run_test", **WELCH, where=where)

    assert (result["rows_included"], ran_on_a_copy(result)) == (50, True)


def test_a_table_may_have_the_name_of_one_of_our_subqueries(tmp_path):
    path = tables.change(two_columns(tmp_path), "ALTER TABLE t RENAME TO stat_mcp_0")

    assert plain(path, "stat_mcp_0").result("run_test", **WELCH)["rows_included"] == 3001


def test_a_state_folder_that_cannot_be_searched_costs_no_answer(tmp_path):
    closed = tmp_path / ("x" * 300)  # Too long a name, since permissions do not stop root.

    result = copying(two_columns(tmp_path), closed).result("run_test", **WELCH)

    assert result["rows_included"] == 3001

"""Intervals are seconds, in tables, in queries and in scripts."""

import duckdb
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.use_cases.surveying import Surveyor
from tests.support.databases import caller_at, new_database

STORES = ["duckdb", "postgres", "mysql", "spark"]

CLOCKS = ["01:30:00", "26:00:00.25", "-00:00:01.5", "01:30:00"]
SECONDS = [5400, 93_600.25, -1.5, 5400]
TYPES = {"mysql": "time(6)", "spark": "interval hour to second"}
SAID = "Read 'took' as durations in seconds."
MEAN = {"outcome_column": "took", "null_value": 0}


def holding_clocks(engine, store):
    database, kind = new_database(engine, store), TYPES.get(engine, "interval")
    rows = (f"({n}, CAST({x} AS {kind}))" for n, x in enumerate([*map(repr, CLOCKS), "NULL"]))
    database.sql(
        f"CREATE TABLE {{schema}}.t (n int, took {kind})",
        f"INSERT INTO {{schema}}.t VALUES {', '.join(rows)}",
    )
    return database


@pytest.fixture(scope="module")
def timed(engine, store):
    database = holding_clocks(engine, store)
    return database.caller(), database.source


def test_a_duration_is_analysed_in_seconds_and_the_script_agrees(timed, reproduced):
    data, source = timed
    where = [{"column": "took", "op": "lt", "value": "1 day 02:00:01"}]

    result = data.test("one_sample_t_test", **MEAN, where=where)

    expected = approx(stats.ttest_1samp(SECONDS, 0).statistic, rel=1e-12)
    assert result["statistic"] == reproduced(result, source)["statistic"] == expected
    assert result["warnings"].count(SAID) == 1


def test_only_replies_that_use_it_state_the_unit(timed):
    data = timed[0]

    profile = data.limited(hard=2).result("profile_table")
    preview = data.result("preview_rows")

    assert profile["columns"][1]["numeric_summary"]["minimum"] == -1.5
    assert [5400.0] in [row[1:] for row in preview["rows"]]
    assert profile["warnings"] == preview["warnings"] == [SAID]
    assert data.result("profile_table", columns=["n"])["warnings"] == []


def test_a_duration_is_named_in_seconds_or_as_a_clock_shows_it(timed):
    data = timed[0]
    where = [{"column": "took", "op": "in", "values": ["90 minutes", "-0:00:01.5"]}]

    groups = data.test("goodness_of_fit_test", grouping_column="took", group_values=["1:30", -1.5])
    refusal = data.error("profile_table", where=[{"column": "took", "op": "ge", "value": "long"}])

    assert sorted(n for (n,) in data.fetch("n", where=where).rows) == [0, 2, 3]
    assert [x["sample_size"] for x in groups["group_summaries"]] == [2, 1]
    assert "seconds" in refusal["message"]


@pytest.mark.parametrize("name", ["duckdb", "postgres", "mysql"])
def test_a_query_may_give_durations(name, store_named, reproduced):
    database = holding_clocks(name, store_named(name))
    twice = "addtime(took, took)" if name == "mysql" else "took + took"
    rows = {"table": None, "query": f"SELECT {twice} AS took FROM t"}

    result = database.caller().test("one_sample_t_test", **MEAN, **rows)

    expected = sum(SECONDS) / 2
    assert result["estimate"] == reproduced(result, database.source)["estimate"] == expected
    assert SAID in result["warnings"]


QUERY = {"table": None, "query": "SELECT * FROM t"}


@pytest.mark.parametrize(
    ("name", "rows"),
    [("duckdb", {}), ("duckdb", QUERY), ("postgres", {}), ("postgres", QUERY), ("spark", {})],
)
def test_a_month_has_30_days_and_a_year_365_and_a_quarter(name, rows, store_named, reproduced):
    database = new_database(name, store_named(name))
    months = " UNION ALL ".join(f"SELECT INTERVAL '{n}' MONTH AS took" for n in (1, 14, -26))
    database.sql(f"CREATE TABLE {{schema}}.t AS {months}")

    result = database.caller().test("one_sample_t_test", **MEAN, **rows)

    days = [30, 365.25 + 60, -2 * 365.25 - 60]
    expected = approx(sum(days) / 3 * 86_400, rel=1e-12)
    assert result["estimate"] == reproduced(result, database.source)["estimate"] == expected


def test_parquet_may_hold_intervals(tmp_path, reproduced):
    path = tmp_path / "t.parquet"
    duckdb.sql("SELECT to_minutes(n) AS took FROM range(4) r(n)").write_parquet(str(path))

    result = caller_at(str(path)).test("one_sample_t_test", **MEAN)

    assert result["estimate"] == reproduced(result, str(path))["estimate"] == 90
    assert SAID in result["warnings"]


def test_notes_show_a_duration_as_sql_writes_it(timed):
    data = timed[0]

    survey = Surveyor(data.repository, data.limits).survey(data.table, set(), Deadline(300))

    assert set(survey.samples["took"]) <= {*map(repr, CLOCKS), "NULL"}

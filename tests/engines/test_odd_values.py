"""Values that one engine has and Python lacks."""

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.summarising.needs import RanksOf
from tests.support.databases import new_database

AFTER_2000 = [{"column": "x", "op": "gt", "value": "2000-01-01"}]


@pytest.fixture
def holding(store_named):
    """A table whose `x` has the given type and cells, beside a `y` of 1, 2, 4 and so on."""

    def make(engine, declared, *cells):
        database = new_database(engine, store_named(engine))
        rows = ", ".join(f"({2**n}, {cell})" for n, cell in enumerate(cells))
        database.sql(f"CREATE TABLE t (y int, x {declared})", f"INSERT INTO t VALUES {rows}")
        return database.caller(), database.source

    return make


def group_sizes(data):
    ranks = data.summarise(RanksOf(numbers=("y",), by="x")).summary
    return sorted(group.n for group in ranks.groups.values())


@pytest.mark.parametrize("declared", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_an_infinite_moment_is_a_group_and_lies_beyond_every_date(
    holding, reproduced, engine, declared
):
    data, source = holding(
        engine, declared, "'infinity'", "'infinity'", "'-infinity'", "'2024-01-01'"
    )

    result = data.test("one_sample_t_test", outcome_column="y", null_value=0, where=AFTER_2000)

    assert data.profile("x")["unique_count"] == 3
    assert group_sizes(data) == [1, 1, 2]
    expected = approx(stats.ttest_1samp([1, 2, 8], 0).statistic)
    assert result["statistic"] == expected
    assert reproduced(result, source)["statistic"] == expected


@pytest.mark.parametrize("declared", ["date", "datetime", "timestamp NULL"])
def test_a_zero_date_is_missing(holding, declared):
    data, _ = holding("mysql", declared, "'0000-00-00'", "'2024-01-01'", "'1999-01-01'")
    before = [{"column": "x", "op": "lt", "value": "2000-01-01"}]

    assert data.profile("x")["null_count"] == 1
    assert group_sizes(data) == [1, 1]
    assert data.fetch("y", where=before).rows == [[4]]


def test_a_mysql_timestamp_is_read_in_utc(holding):
    data, _ = holding("mysql", "timestamp", "from_unixtime(86400)")

    assert data.profile("x")["example_values"] == ["1970-01-02T00:00:00"]


@pytest.mark.parametrize(
    ("engine", "declared", "cells", "numbers"),
    [
        ("postgres", "numeric", ["'NaN'", "'Infinity'", 1.5, 2, 7], [1.5, 2, 7]),
        ("postgres", "money", [1.5, 2000, 7], [1.5, 2000, 7]),
        ("postgres", "real", ["'NaN'", 0.1, 0.7, 1e-9], [0.1, 0.7, 1e-9]),
        ("duckdb", "float", ["'NaN'", 0.1, 0.7, 1e-9], [0.1, 0.7, 1e-9]),
        ("duckdb", "hugeint", [10**30, 2 * 10**30, 0], [1e30, 2e30, 0]),
        ("mysql", "float", [16777215, 0, -1.2345678, 1e-9], [16777215, 0, -1.2345678, 1e-9]),
        ("mysql", "bit(4)", [1, 0, 9], [1, 0, 9]),
        ("mysql", "bigint unsigned", [2**64 - 1, 0, 2**63], [2.0**64, 0, 2.0**63]),
    ],
)
def test_a_number_keeps_its_digits(holding, reproduced, engine, declared, cells, numbers):
    data, source = holding(engine, declared, *cells)

    result = data.test("one_sample_t_test", outcome_column="x", null_value=0, on_invalid="exclude")

    expected = approx(sum(numbers) / len(numbers), rel=1e-13)
    assert result["estimate"] == expected
    assert reproduced(result, source)["estimate"] == expected


@pytest.mark.parametrize(
    ("engine", "declared", "first", "second"),
    [
        ("postgres", "jsonb", "'{\"a\": [1]}'", "'{\"a\": [2]}'"),
        ("postgres", "int[]", "'{1}'", "'{1,2}'"),
        ("postgres", "char(5)", "'a'", "'A'"),
        ("duckdb", "struct(a int)", "{'a': 1}", "{'a': 2}"),
        ("duckdb", "time", "'09:30'", "'10:30'"),
        ("mysql", "time", "'09:30'", "'100:30'"),
        ("mysql", "set('a', 'b')", "'a'", "'a,b'"),
        ("mysql", "varchar(5)", "'a'", "'a '"),
    ],
)
def test_any_other_type_groups_by_its_text(holding, engine, declared, first, second):
    data, _ = holding(engine, declared, first, first, second)

    assert data.profile("x")["unique_count"] == 2
    assert group_sizes(data) == [1, 2]

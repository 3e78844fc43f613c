"""A filter keeps the same rows in every repository."""

import datetime as dt
import sys

import pytest

COLUMNS = {
    "n": [0, 1, 2, 3, 4],
    "real": [1.0, 2.5, None, float("nan"), -4.0],
    "long": [2**53, 2**53 + 1, 1, None, 0],
    "spelled": ["10", " 9", "NA", "", "010"],
    "region": ["EU", "NA", None, "eu", "o'x"],
    "flag": [True, False, None, True, False],
    "word": ["TRUE", "false", "NA", "True", None],
    "day": [dt.date(2024, 1, d) for d in (1, 2, 3, 4)] + [None],
    "at": ["2024-01-01", "2024-01-02 00:00", "2024-01-02T09:30:00", "2024-01-02 10:00:00", "NA"],
    # In UTC: 04:30 on 2 January, the same, 23:00 on the 1st, midnight, and 23:15 on the 1st.
    "zoned": [
        "2024-01-01T23:30:00-05:00",
        "2024-01-02 00:30:00 -0400",
        "2024-01-02 01:00+02",
        "2024-01-02T00:00:00Z",
        "2024-01-02T04:45:00.123456+05:30",
    ],
    "no_such_time": ["2023-02-29T10:00:00+02:00"] * 5,
    "version": ["2.1", "2.10", " 2.10", "2.9", "2.100"],
    "ref": ["1e3", "1000", "1000.0", "1E3", "1e+03"],
    "price": ["2.50", "3.00", "2.50", "1.25", None],
    "local": ["01/02/2024"] * 5,
}


@pytest.fixture(scope="module")
def data(store):
    return store.holding(**COLUMNS)


@pytest.mark.parametrize(
    ("column", "op", "operand", "rows"),
    [
        ("real", "eq", "1", [0]),
        ("real", "ne", 1, [1, 4]),
        ("real", "gt", "-4", [0, 1]),
        ("real", "le", 1, [0, 4]),
        ("real", "eq", "abc", []),
        ("real", "is_null", None, [2, 3]),
        ("long", "eq", str(2**53 + 1), [1]),
        ("long", "gt", 2**53, [1]),
        ("long", "lt", 1e30, [0, 1, 2, 4]),
        ("n", "ge", 2.5, [3, 4]),
        ("spelled", "lt", 10, [1]),
        ("spelled", "eq", 10, [0]),
        ("spelled", "eq", "010", [4]),
        ("spelled", "not_in", [9, 10], [4]),
        ("spelled", "not_null", None, [0, 1, 4]),
        ("region", "eq", "EU", [0]),
        ("region", "eq", "NA", [1]),
        ("region", "ne", "EU", [1, 3, 4]),
        ("region", "in", ["eu", "o'x", "x' OR '1'='1"], [3, 4]),
        ("region", "lt", "a", [0, 1]),
        ("region", "is_null", None, [2]),
        ("flag", "eq", "true", [0, 3]),
        ("flag", "ne", 1, [1, 4]),
        ("word", "eq", True, [0, 3]),
        ("word", "ne", True, [1]),
        ("word", "eq", "NA", []),
        ("day", "eq", "2024-01-02", [1]),
        ("day", "ge", "2024-01-03", [2, 3]),
        ("day", "lt", "2024-01-02T12:00", [0, 1]),
        ("at", "eq", "2024-01-02T10:00", [3]),
        ("at", "le", "2024-01-02", [0, 1]),
        ("at", "gt", "2024-01-02T09:30", [3]),
        ("zoned", "ge", "2024-01-02", [0, 1, 3]),
        ("zoned", "lt", "2024-01-02 00:10:00 +0100", [2]),
        ("zoned", "eq", "2024-01-02T04:30", [0, 1]),
        ("zoned", "in", ["2024-01-01T23:15:00.123456", "2024-01-02T01:00"], [4]),
        ("zoned", "ne", "2024-01-01T19:00-05:00", [0, 1, 2, 4]),
        ("version", "eq", "2.10", [1, 2]),
        ("version", "eq", 2.1, [0]),
        ("version", "not_in", ["2.1", "2.90"], [1, 2, 3, 4]),
        ("ref", "eq", "1e3", [0]),
        ("ref", "eq", "1000", [1, 2, 4]),
        ("price", "eq", 2.5, [0, 2]),
        ("price", "not_in", ["2.5", 3], [3]),
        ("price", "gt", "2.50", [1]),
        ("real", "eq", "2.50", [1]),
    ],
)
def test_a_filter_keeps_the_rows_it_describes(data, column, op, operand, rows):
    condition = {
        "column": column,
        "op": op,
        "values" if isinstance(operand, list) else "value": operand,
    }

    assert [n for (n,) in data.fetch("n", where=[condition]).rows] == rows


def test_filters_all_hold_define_the_rows_examined_and_are_echoed(data):
    where = [{"column": "n", "op": "ge", "value": 1}, {"column": "flag", "op": "not_null"}]

    profile = data.result("profile_table", where=where)

    assert (profile["row_count_considered"], profile["table_row_count"]) == (3, 5)
    assert profile["where"] == where


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("local", "2024-01-01", "'01/02/2024'"),
        ("no_such_time", "2024-01-01", "'2023-02-29T10:00:00+02:00'"),
        ("local", "01/15/2024", "letter by letter"),
        ("spelled", "1,000", "1234.5"),
    ],
)
def test_dates_and_numbers_in_a_local_format_are_not_compared_as_text(data, column, value, cause):
    error = data.error("profile_table", where=[{"column": column, "op": "ge", "value": value}])

    assert cause in error["message"]


@pytest.mark.parametrize(
    ("column", "op", "value", "hint"),
    [
        ("region", "eq", "EU", "does not match 'eu'"),
        ("n", "ne", "01", "does not match 1"),
        ("region", "gt", 5, "not numbers"),
        ("word", "eq", True, "'TRUE', 'True'"),
        ("at", "le", "2024-01-02", "midnight"),
        ("zoned", "ge", "2024-01-02", "in UTC"),
        ("ref", "eq", "1e3", "does not match '1000'"),
        ("version", "ge", 2, "count as equal"),
        ("price", "eq", "2.5", "taken to mean '2.50'"),
    ],
)
def test_a_filter_that_probably_misses_its_mark_gets_a_warning(data, column, op, value, hint):
    profile = data.result("profile_table", where=[{"column": column, "op": op, "value": value}])

    assert [hint in warning for warning in profile["warnings"]] == [True]


@pytest.mark.parametrize(("op", "kept"), [("eq", 1), ("ne", 2), ("ge", 2), ("le", 2)])
def test_a_decimal_in_text_equals_itself_to_the_last_digit(store, op, kept):
    data = store.holding(x=["908.704867213", "1", "1000"])

    where = [{"column": "x", "op": op, "value": 908.704867213}]

    assert len(data.fetch("x", where=where).rows) == kept


def test_the_largest_double_is_a_number(store):
    data = store.holding(x=[sys.float_info.max, 1.0, 3.0])

    assert len(data.fetch("x", where=[{"column": "x", "op": "gt", "value": 2}]).rows) == 2

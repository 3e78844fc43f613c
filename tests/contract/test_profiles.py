"""Listing and profiling give the same picture of every repository."""

import datetime as dt
import statistics

import pytest
from pytest import approx
from scipy import stats

SPEND = [float(i * i) for i in range(12)]


@pytest.fixture(scope="module")
def table(store):
    return store.holding(
        user_id=list(range(900, 914)),
        spend=[*SPEND, None, float("inf")],
        arm=["b", "a"] * 6 + ["a", " "],
        paid=["yes", "no"] * 6 + ["NA", None],
        seen=[dt.date(2024, 1, 1 + i) for i in range(14)],
        note=["x" * 100] * 14,
        password=["hunter2"] * 7 + ["swordfish"] * 7,
        tokens_used=list(range(14)),
    )


@pytest.fixture(params=[100, 5], ids=["from rows", "in the engine"])
def data(table, request):
    return table.limited(hard=request.param)


def test_the_table_is_listed_and_can_be_searched_for(table):
    found = table.reply("list_tables", search=table.table.upper())["tables"]

    assert {"name": table.table, "table_type": "table"} in found
    assert table.reply("list_tables", search="nothing")["tables"] == []


@pytest.mark.parametrize(
    ("column", "role"),
    [
        ("user_id", "identifier"),
        ("spend", "continuous_outcome"),
        ("arm", "grouping_variable"),
        ("paid", "binary_outcome"),
        ("seen", "datetime"),
        ("note", "other"),
        ("tokens_used", "continuous_outcome"),
    ],
)
def test_a_column_gets_the_role_that_its_values_suggest(data, column, role):
    assert data.profile(column)["suggested_role"] == role


def test_numbers_are_summarised_without_missing_and_invalid_cells(data):
    profile = data.profile("spend")

    assert (profile["null_count"], profile["invalid_count"]) == (1, 1)
    assert profile["numeric_summary"] == approx(
        {
            "minimum": 0,
            "maximum": 121,
            "mean": statistics.mean(SPEND),
            "median": statistics.median(SPEND),
            "standard_deviation": statistics.stdev(SPEND),
            "first_quartile": statistics.quantiles(SPEND, method="inclusive")[0],
            "third_quartile": statistics.quantiles(SPEND, method="inclusive")[2],
            "skewness": stats.skew(SPEND, bias=False),
        }
    )


def test_values_are_counted_and_cut(data):
    assert data.profile("arm")["top_values"] == [
        {"value": "a", "count": 7},
        {"value": "b", "count": 6},
    ]
    assert [len(text) for text in data.profile("note")["example_values"]] == [64]
    assert data.profile("seen")["example_values"][0] == "2024-01-01"


@pytest.mark.parametrize("column", ["user_id", "password"])
def test_identifiers_and_secrets_show_no_values(data, column):
    profile = data.profile(column)

    assert (profile["example_values"], profile["top_values"], profile["numeric_summary"]) == (
        [],
        [],
        None,
    )


@pytest.mark.parametrize("column", ["user_id", "password"])
def test_identifiers_and_secrets_show_no_values_by_group_and_make_no_groups(data, column):
    profile = data.profile(column, grouping_column="arm")

    assert profile["by_group"] == [
        {"group_value": arm, "non_null_count": rows, "numeric_summary": None, "top_values": []}
        for arm, rows in [("a", 7), ("b", 6)]
    ]
    assert "standardized_difference" not in profile
    assert data.error("profile_table", grouping_column=column)["code"] == "invalid_group_values"


def test_rows_without_a_group_are_accounted_for(data):
    profile = data.result("profile_table", columns=["tokens_used"], grouping_column="PAID")

    assert profile["grouping"] == {
        "column": "paid",
        "groups": [{"group_value": "no", "row_count": 6}, {"group_value": "yes", "row_count": 6}],
        "null_rows_excluded": 2,
    }
    assert profile["columns"][0]["non_null_count"] == 14
    assert ["missing in 2 of 14 rows" in warning for warning in profile["warnings"]] == [True]


def test_dates_get_their_range(data):
    assert data.profile("seen")["date_range"] == {"earliest": "2024-01-01", "latest": "2024-01-14"}
    assert "date_range" not in data.profile("arm")


@pytest.mark.parametrize("scope", [None, "all"])
def test_a_table_past_the_hard_limit_is_profiled_whole(store, scope):
    data = store.holding(y=[*range(1999), 10**6]).limited(hard=200)

    profile = data.result("profile_table", scope=scope, columns=["y"])

    [y] = profile["columns"]
    assert (profile["row_count_considered"], y["unique_count"]) == (2000, 2000)
    assert (y["numeric_summary"]["median"], y["numeric_summary"]["maximum"]) == (999.5, 10**6)
    assert (y["pandas_type"], len(y["example_values"])) == ("int64", 3)
    assert (profile["extraction"]["scope"], profile["warnings"]) == ("all", [])


@pytest.mark.parametrize("hard", [3, 100])
def test_numbers_at_the_ends_of_a_double_do_not_end_the_call(store, hard):
    huge, mixed = [1e300, 2e300, 4e300, 9e300], [1e-300, -1e-300, 1.0, -1.0]
    data = store.holding(huge=huge, mixed=mixed, widest=[-1e308, 0.0, 1.0, 1e308]).limited(
        hard=hard
    )

    columns = data.result("profile_table", columns=["huge", "mixed", "widest"])["columns"]

    deviations = [column["numeric_summary"]["standard_deviation"] for column in columns]
    assert deviations == [approx(statistics.stdev(huge)), approx(statistics.stdev(mixed)), None]


def test_paging_reaches_every_column_once(store):
    names = [f"c{i}" for i in range(130)]
    data = store.holding(**{name: ["some text " * 6, "more text " * 6] for name in names})

    seen, offset = [], 0
    while offset is not None:
        reply = data.result("profile_table", columns=names, offset=offset)
        seen += [column["name"] for column in reply["columns"]]
        offset = reply["next_offset"]
        assert "cut" not in reply

    assert seen == names

"""Outliers, odd shapes and bad requests."""

import datetime as dt
import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.wire.results import MAX_REPLY_CHARACTERS

STORES = ["memory", "sqlite"]
SECOND = {"histogram": None, "box": None, "means": None, "scatter": "x", "trend": "x"}

pytestmark = pytest.mark.usefixtures("drawn")


def plot(data, kind, **arguments):
    usual = {"outcome_column": "y", "second_column": SECOND[kind]}
    return data.result("plot", kind=kind, **usual | arguments)


def view_of(chart):
    edges = getattr(chart, "edges", None)
    return (edges[0], edges[-1]) if edges else getattr(chart, "y_view", None) or chart.view


@pytest.mark.parametrize("kind", SECOND)
@pytest.mark.parametrize("rows", [20, 400])
def test_one_huge_outlier_neither_flattens_a_chart_nor_goes_unsaid(store, drawn, kind, rows):
    y = np.random.default_rng(0).normal(50, 5, rows)
    y[7] = 1e9
    data = store.holding(
        y=y.tolist(), x=[i // 2 % 10 for i in range(rows)], g=["a", "b"] * (rows // 2)
    )

    result = plot(data, kind, grouping_column="g")

    low, high = view_of(drawn[0])
    assert 0 < low < high < 100
    assert any("1,000,000,000" in text or "off the scale" in text for text in result["warnings"])


def test_a_small_group_far_from_the_rest_stays_in_a_histogram(store):
    data = store.holding(
        y=[*np.linspace(0, 1, 500).tolist(), 90.0, 91.0], g=["a"] * 500 + ["b"] * 2
    )

    assert (
        sum(plot(data, "histogram", grouping_column="g")["histogram"]["groups"][1]["counts"]) == 2
    )


def test_the_largest_of_some_long_integers_is_not_beyond_itself(store):
    [group] = plot(store.holding(y=[5, 2**62 + 1]), "box")["box"]["groups"]

    assert (group["upper_whisker"], group["rows_above"]) == (2.0**62, 0)


def test_whole_numbers_get_a_bar_each(store, drawn):
    figures = plot(store.holding(y=[0, 0, 1, 3, 3, 3]), "histogram")["histogram"]

    assert figures["groups"][0]["counts"] == [2, 1, 0, 3]
    assert drawn[0].edges == [-0.5, 0.5, 1.5, 2.5, 3.5]


def test_a_rate_gets_wilsons_interval_even_with_no_successes(store):
    data = store.holding(y=[0] * 10 + [1, 1, 1] + [0] * 7, g=["a"] * 10 + ["b"] * 10)

    groups = plot(data, "means", grouping_column="g")["means"]["groups"]

    for group, successes in zip(groups, (0, 3), strict=True):
        interval = stats.binomtest(successes, 10).proportion_ci(method="wilson")
        assert (group["lower"], group["upper"]) == approx(interval)


@pytest.mark.parametrize(
    ("step", "count", "period"),
    [({"minutes": 20}, 150, "hour"), ({"days": 1}, 3, "day"), ({"days": 3}, 400, "month")],
)
def test_the_period_suits_the_range_and_is_no_finer_than_the_data(store, step, count, period):
    times = [dt.datetime(2024, 2, 27) + i * dt.timedelta(**step) for i in range(count)]

    assert plot(store.holding(x=times, y=list(range(count))), "trend")["trend"]["period"] == period


def test_a_placeholder_date_is_left_off_and_counted(store):
    days = [dt.date(2024, 1, 1 + i) for i in range(30)]

    result = plot(store.holding(x=[*days, dt.date.max], y=list(range(31))), "trend")

    assert result["trend"]["starts"] == [day.isoformat() for day in days]
    assert result["trend"]["groups"][0]["rows_after"] == 1
    assert "9999-12-31" in result["warnings"][0]


def test_a_capped_scope_is_written_on_the_picture(store, drawn):
    result = plot(store.holding(y=list(range(100))), "box", max_rows=11)

    assert result["box"]["groups"][0]["median"] == 5
    assert "first 11 rows" in drawn[0].note


def test_groups_are_drawn_as_asked_and_an_empty_one_is_named(store):
    data = store.holding(y=[1, 2, 3, None], g=["a", "b", "c", "d"])

    result = plot(data, "box", grouping_column="g", group_values=["c", "d", "a"])

    assert [group["group_value"] for group in result["box"]["groups"]] == ["c", "a"]
    assert result["unselected_group_rows_excluded"] == 1
    assert any("'d' has no usable rows" in text for text in result["warnings"])


def test_means_of_repeated_users_carry_a_warning(store):
    users = [row % 20 for row in range(80)]
    data = store.holding(y=[user * 7 % 20 + row / 80 for row, user in enumerate(users)], who=users)

    assert "'who' repeats" in plot(data, "means")["warnings"][0]
    assert plot(data, "histogram")["warnings"] == []


@pytest.mark.parametrize(("kind", "groups"), [("trend", 8), ("histogram", 8), ("box", 40)])
def test_the_fullest_charts_fit_in_a_reply_uncut(store, kind, groups):
    y = np.random.default_rng(0).normal(0, 1e-5, 4320).tolist()
    data = store.holding(
        y=y, x=[i // 160 for i in range(4320)], g=[i % groups for i in range(4320)]
    )

    reply = data.reply(
        "plot",
        table="t",
        kind=kind,
        outcome_column="y",
        grouping_column="g",
        second_column=SECOND[kind],
    )

    assert len(reply["result"][kind]["groups"]) == groups
    assert "cut" not in reply
    assert len(json.dumps(reply)) < MAX_REPLY_CHARACTERS


@pytest.mark.parametrize("kind", SECOND)
def test_a_receipt_gives_the_same_result_until_a_value_changes(store, kind):
    columns = {"y": [1.5, 2.0, 4.0, 8.0, 3.0], "x": [1, 1, 2, 2, 3]}
    first = plot(store.holding(**columns), kind, outcome_column="Y")
    request = first["receipt"]["request"]

    changed = store.holding(**columns | {"y": [1.5, 2.0, 4.0, 9.0, 3.0]}).result("plot", **request)

    assert store.holding(**columns).result("plot", **request) == first
    assert changed["receipt"]["summary_fingerprint"] != first["receipt"]["summary_fingerprint"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"kind": "scatter"}, "invalid_request", "needs second_column"),
        ({"second_column": "x"}, "invalid_request", "takes no second_column"),
        ({"alpha": 0.1}, "invalid_request", "takes no alpha"),
        ({"group_values": ["a"]}, "invalid_request", "needs grouping_column"),
        ({"grouping_column": "Y"}, "invalid_request", "both 'y'"),
        ({"grouping_column": "x"}, "too_many_groups", "can show 8"),
        ({"grouping_column": "password"}, "invalid_group_values", "secret"),
        ({"outcome_column": "word"}, "incompatible_column_type", "no numbers"),
        ({"outcome_column": "vast"}, "degenerate_data", "too large"),
        (
            {"where": [{"column": "y", "op": "lt", "value": -1}]},
            "insufficient_observations",
            "where",
        ),
        ({"kind": "trend", "second_column": "word"}, "incompatible_column_type", "YYYY-MM-DD"),
        ({"kind": "trend", "second_column": "mixed"}, "invalid_outcome_value", "'soon'"),
        ({"kind": "trend", "second_column": "x", "period": "day"}, "invalid_request", "numbers"),
        (
            {"kind": "trend", "second_column": "day", "period": "second"},
            "invalid_request",
            "longer",
        ),
    ],
)
def test_a_chart_that_cannot_be_drawn_is_refused_with_the_cause(store, arguments, code, words):
    days = [f"2024-01-1{i}" for i in range(10)]
    data = store.holding(
        **{name: list(range(10)) for name in ("y", "x", "password")},
        word=["north"] * 10,
        vast=[1.7e308, -1.7e308] * 5,
        day=days,
        mixed=[*days[1:], "soon"],
    )

    error = data.error("plot", **{"kind": "histogram", "outcome_column": "y"} | arguments)

    assert error["code"] == code
    assert words in error["message"]

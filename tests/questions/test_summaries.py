"""Gaps, missing groups, pages and designs in summarize_table, and the plots that go with it."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

COUNT, MEAN = {"function": "count"}, {"function": "mean", "column": "y", "name": "m"}


def test_an_empty_period_is_listed_with_no_rows_and_no_mean(holding):
    data = holding(day=pd.to_datetime(["2025-01-05", "2025-01-20", "2025-03-02"]), y=[1, 3, 7])

    result = data.result(
        "summarize_table", measures=[COUNT, MEAN], time_column="day", period="month"
    )

    assert [row[1:3] for row in result["rows"]] == [[2, 2], [0, None], [1, 7]]


def test_missing_values_form_a_group(holding):
    data = holding(g=["a", None, "a", None, None])

    result = data.result("summarize_table", measures=[COUNT], group_by=["g"])

    assert dict(result["rows"]) == {"a": 2, None: 3}


def test_pages_hold_every_row_once(holding):
    data, rows, offset = holding(g=[f"product {k:04}" * 3 for k in range(1500)]), [], 0

    while offset is not None:
        page = data.result("summarize_table", measures=[COUNT], group_by=["g"], offset=offset)
        rows, offset = [*rows, *page["rows"]], page["next_offset"]

    assert len(page["rows"]) < len(rows) == len(dict(rows)) == 1500


def test_units_and_weights_give_the_clustered_interval_of_a_weighted_mean(holding):
    rng = np.random.default_rng(0)
    unit, weight = rng.integers(0, 40, 400), rng.uniform(0.5, 2, 400)
    y = rng.normal(size=40)[unit] + rng.normal(size=400)
    fit = sm.WLS(y, np.ones(400), weight).fit(
        cov_type="cluster", cov_kwds={"groups": unit}, use_t=True
    )

    result = holding(u=unit, w=weight, y=y).result(
        "summarize_table", measures=[MEAN], unit_column="u", weight_column="w"
    )

    assert result["rows"] == [approx([*fit.params, *fit.conf_int()[0]])]


def test_plot_takes_a_yes_or_no_outcome(holding):
    data = holding(paid=["yes"] * 12 + ["no"] * 28)

    result = data.result("plot", kind="means", outcome_column="paid", success_value="yes")

    [group] = result["means"]["groups"]
    ends = [group["lower"], group["upper"]]
    assert (group["mean"], ends) == (
        approx(0.3),
        approx(proportion_confint(12, 40, 0.05, "wilson")),
    )


def test_plot_takes_a_year_of_days(holding):
    data = holding(day=pd.date_range("2024-01-01", "2024-12-31"), y=np.arange(366) % 7)

    reply = data.reply(
        "plot", table="t", kind="trend", outcome_column="y", second_column="day", period="day"
    )

    assert "cut" not in reply
    assert reply["result"]["trend"]["groups"][0]["means"] == [day % 7 for day in range(366)]

"""Tables with holes, strays and odd shapes, where an answer could be sure and wrong."""

import numpy as np
import pandas as pd
import pytest

from tests.support.stores import MemoryStore

WEEKS = {
    "time_column": "t",
    "before": ["2024-01-01", "2024-01-08"],
    "after": ["2024-01-08", "2024-01-15"],
}
SIDES = {"function": "rate", "outcome_column": "y", "grouping_column": "side"}
TOTAL = {"time_column": "t", "function": "sum", "outcome_column": "y"}
LAUNCH = {"question": "impact", "event_time": "2024-03-01", **TOTAL}
SPELLS = {"start_column": "start", "end_column": "end"}
DURATIONS = {"duration_column": "months", "event_column": "left", "event_values": [1]}
LOG = {"unit_column": "user", "time_column": "t", "cohort_period": "week"}


def holding(frame):
    def cell(x):
        return None if pd.isna(x) else x.isoformat() if isinstance(x, pd.Timestamp) else x

    return MemoryStore(None).holding(**{x: [*map(cell, frame[x].tolist())] for x in frame})


def serious(result):
    return {x["code"] for x in result["concerns"] if x["serious"]}


def after(offsets, unit="D"):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(offsets, unit=unit)


def events(rows=1400):
    random = np.random.default_rng(1)
    times = after(np.sort(random.integers(0, 14 * 86_400, rows)), "s")
    return pd.DataFrame({"t": times, "y": random.gamma(9, 5, rows).round(2)})


def daily(days=90, spread=20, seed=1):
    values = np.random.default_rng(seed).normal(1000, spread, days).round()
    return pd.DataFrame({"t": after(np.arange(days)), "y": values})


def log():
    random = np.random.default_rng(1)
    rows = [
        (user, "ab"[user % 2], 7 * week)
        for user in range(300)
        for week in range(user % 5, 6)
        if week == user % 5 or random.random() < 0.5
    ]
    frame = pd.DataFrame(rows, columns=["user", "plan", "t"])
    return frame.assign(t=after(frame["t"]))


def lifetimes():
    random = np.random.default_rng(1)
    columns = {"months": random.integers(1, 24, 200), "left": random.integers(0, 2, 200)}
    return pd.DataFrame(columns).assign(plan=["a", "b"] * 100)


class TestExplainChange:
    @pytest.mark.parametrize("drop", [0.4, 0.7])
    @pytest.mark.parametrize("own", [{"ios": 150, "web": 60}, {"ios": 120, "web": 150}])
    def test_of_two_values_the_one_that_moved_is_named(self, drop, own):
        rows = [
            (side, device, int(at < own[device] * (1 - drop * (side == "new" and device == "ios"))))
            for side in ("old", "new")
            for device in ("ios", "web")
            for at in range(300)
        ]
        frame = pd.DataFrame(rows * 3, columns=["side", "device", "y"])
        result = holding(frame).result("explain_change", **SIDES, group_values=["old", "new"])
        [driver] = result["drivers"]
        means = frame.groupby("side")["y"].mean()
        assert driver["segment"] == {"device": "ios"}
        assert driver["contribution"] == pytest.approx(means["new"] - means["old"])

    @pytest.mark.parametrize(
        ("kept", "expected"),
        [
            ("y > 0", set()),
            ("t < '2024-01-14 04:00'", {"unequal_periods"}),
            ("t.dt.day != 10", {"unequal_periods"}),
            ("t.dt.day_of_week < 5", set()),
        ],
    )
    def test_a_total_over_less_time_is_doubted(self, kept, expected):
        table = holding(events().query(kept)[["t"]])
        assert serious(table.result("explain_change", function="count", **WEEKS)) == expected

    def test_a_missing_row_of_daily_totals_is_named(self):
        result = holding(daily(14).drop(9)).result("explain_change", **TOTAL | WEEKS)
        assert "unequal_periods" in serious(result)
        assert "2024-01-10" in result["warnings"][0]

    def test_a_year_to_date_is_no_match_for_a_whole_year(self):
        table = holding(daily(16).assign(t=pd.date_range("2023-01-01", periods=16, freq="MS")))
        years = {"before": ["2023-01-01", "2024-01-01"], "after": ["2024-01-01", "2025-01-01"]}
        assert "unequal_periods" in serious(table.result("explain_change", **TOTAL, **years))

    def test_one_day_is_judged_by_how_earlier_days_vary(self):
        frame = daily(60, spread=200)
        frame.loc[[52, 59], "y"] = 900, 1100  # Under one standard deviation of a difference.
        days = {"before": ["2024-02-22", "2024-02-23"], "after": ["2024-02-29", "2024-03-01"]}
        result = holding(frame).result(
            "explain_change", function="count", count_column="y", time_column="t", **days
        )
        assert (result["change"], result["significant"]) == (200, False)

    def test_rare_orders_are_not_taken_for_daily_totals(self):
        days = np.sort(np.random.default_rng(3).choice(160, 45, replace=False))
        frame = daily(45).assign(t=after(days))
        ranges = {"before": ["2024-01-01", "2024-03-21"], "after": ["2024-03-21", "2024-06-09"]}
        ends = holding(frame).result("explain_change", **TOTAL, **ranges)["confidence_interval"]
        compound_poisson = np.sqrt((frame["y"] ** 2).sum())
        assert ends["upper"] - ends["lower"] == pytest.approx(4 * compound_poisson, rel=0.15)

    def test_amounts_that_go_missing_are_mentioned(self):
        frame = events()
        frame.loc[(frame["t"] >= "2024-01-08") & (frame.index % 2 == 0), "y"] = np.nan
        result = holding(frame).result("explain_change", **TOTAL | WEEKS)
        assert any("'y' is missing in 0%" in x for x in result["warnings"])

    def test_no_successes_in_either_group(self):
        table = holding(pd.DataFrame({"side": ["a", "b"] * 20, "y": 0, "size": [1, 1, 2, 2] * 10}))
        assert table.result("explain_change", **SIDES, group_values=["a", "b"])["change"] == 0


class TestAnalyzeSeries:
    @pytest.mark.parametrize(
        ("added", "expected"),
        [
            (np.full(30, 150), set()),
            (np.arange(30) * 10, {"not_a_step"}),
            (1000 * (np.arange(30) < 3), {"not_a_step"}),
        ],
    )
    def test_an_impact_that_is_no_step_is_doubted(self, added, expected):
        frame = daily()
        frame.loc[60:, "y"] += added
        assert serious(holding(frame).result("analyze_series", **LAUNCH)) == expected

    def test_an_event_after_the_data_is_refused(self):
        assert "2024-02-09" in str(holding(daily(40)).error("analyze_series", **LAUNCH))

    def test_a_control_that_opens_midway_is_named(self):
        frames = [daily(seed=at).assign(shop=x) for at, x in enumerate("abc")]
        table = holding(pd.concat([*frames[:2], frames[2][60:]]))
        result = table.result(
            "analyze_series", **LAUNCH, grouping_column="shop", treatment_values=["a"]
        )
        assert "changing_groups" in serious(result)
        assert "'c' start later" in result["warnings"][0]

    def test_a_forecast_says_when_it_ignores_the_latest_days(self):
        frame = daily()
        frame.loc[87:, "y"] /= 2
        result = holding(frame).result("analyze_series", question="forecast", horizon=14, **TOTAL)
        assert serious(result) == {"recent_break"}

    def test_days_that_never_have_rows_get_no_forecast(self):
        table = holding(daily(60).query("t.dt.day_of_week < 5"))
        result = table.result("analyze_series", question="forecast", horizon=7, **TOTAL, chart=True)
        for row in result["forecast"]:
            assert (row["value"] is None) == (pd.Timestamp(row["period"]).day_of_week >= 5)

    def test_a_day_with_no_rows_is_in_the_summary_of_anomalies(self):
        result = holding(daily(40).drop(37)).result("analyze_series", question="anomalies", **TOTAL)
        assert "2024-02-07" in result["summary"]

    def test_dates_packed_into_numbers_are_refused(self):
        table = holding(daily().assign(t=daily()["t"].dt.strftime("%Y%m%d").astype(int)))
        assert "2024-01-31" in str(table.error("analyze_series", question="trend", **TOTAL))

    def test_local_midnights_that_share_a_day_are_refused(self):
        frame = daily(100)
        frame["t"] = frame["t"].dt.tz_localize("Europe/London")
        error = holding(frame).error("analyze_series", question="anomalies", **TOTAL)
        assert "plain dates" in str(error)

    def test_a_long_stretch_of_anomalies_points_to_impact(self):
        arguments = {"question": "anomalies", "since": "2024-01-25", **TOTAL}
        result = holding(daily(50)).result("analyze_series", **arguments)
        assert "'impact'" in result["warnings"][0]

    def test_a_stray_date_is_doubted(self):
        frame = events(300)
        frame.loc[0, "t"] = pd.Timestamp("2023-10-01")
        result = holding(frame).result("analyze_series", question="trend", time_column="t")
        assert serious(result) == {"stray_times"}


class TestAnalyzeRetention:
    def test_a_log_by_group(self):
        frame = log()
        result = holding(frame).result("analyze_retention", **LOG, grouping_column="plan")
        age = frame["t"] - frame.groupby("user")["t"].transform("min")
        back = frame[age.dt.days == 7].groupby("plan").size() / 150
        found = {x["group_value"]: x["retention"][0]["estimate"] for x in result["groups"]}
        assert found == pytest.approx(back.to_dict())
        assert not serious(result)

    def test_a_week_that_was_not_logged_is_doubted(self):
        result = holding(log().query("t.dt.day != 22")).result("analyze_retention", **LOG)
        assert "empty_periods" in serious(result)

    def test_one_early_leaver_in_a_group_of_one_is_doubted(self):
        frame = lifetimes()
        frame.loc[0] = 0, 1, "test"
        result = holding(frame).result("analyze_retention", **DURATIONS, grouping_column="plan")
        assert serious(result) == {"stray_group"}

    def test_rows_that_repeat_a_customer_are_doubted(self):
        frame = pd.concat([lifetimes().reset_index(names="customer_id")] * 6)
        result = holding(frame).result("analyze_retention", **DURATIONS, grouping_column="plan")
        assert serious(result) == {"repeated_units"}

    def test_stayers_who_were_left_out_are_missed(self):
        frame = lifetimes()
        frame["left"] = frame["left"].where(frame["left"] == 1)
        assert serious(holding(frame).result("analyze_retention", **DURATIONS)) == {"leavers_only"}

    def test_the_summary_takes_the_longest_horizon(self):
        table = holding(lifetimes().rename(columns={"months": "{months}"}))
        arguments = DURATIONS | {"duration_column": "{months}", "horizons": [12, 1]}
        assert "after 12 in '{months}'" in table.result("analyze_retention", **arguments)["summary"]

    def test_an_end_that_stands_for_not_yet_is_refused(self):
        frame = pd.DataFrame({"start": after(np.arange(60)), "end": after(np.arange(60) + 9)})
        frame.loc[::3, "end"] = pd.Timestamp("2030-12-31")
        assert "as_of" in str(holding(frame).error("analyze_retention", **SPELLS))


class TestSummarizeTable:
    def test_a_rate_of_amounts_points_to_the_mean(self):
        measures = [{"function": "rate", "column": "y"}]
        assert "mean" in str(holding(events(20)).error("summarize_table", measures=measures))

    def test_part_of_a_week_is_not_called_the_lowest(self):
        frame, measures = daily(30), [{"function": "sum", "column": "y"}]
        result = holding(frame).result(
            "summarize_table", measures=measures, time_column="t", period="week"
        )
        lowest = frame["y"][:28].to_numpy().reshape(4, 7).sum(axis=1).min()
        assert f"lowest at {lowest:,.0f}" in result["summary"]

"""analyze_series finds what was planted, and its model is generalised least squares."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import signal

from stat_agent_mcp.domain.series.model import Component

DAYS = np.arange(112)
DATES = pd.date_range("2025-01-06", periods=len(DAYS))
USUAL = (500 + DAYS) * np.where(DAYS % 7 > 4, 0.6, 1)
NOISE = 1 + signal.lfilter([0.02], [1, -0.6], np.random.default_rng(0).normal(size=len(DAYS)))
TOTAL = {"time_column": "day", "function": "sum", "outcome_column": "y"}
LAUNCH = {"question": "impact", "event_time": "2025-03-31"}  # Day 84.


def contains(interval, value):
    return interval["lower"] < value < interval["upper"]


@pytest.mark.parametrize(("correlation", "nugget"), [(0.8, 0), (-0.3, 0.7), (0.95, 4)])
def test_one_noise_of_the_mixture_is_statsmodels_gls_even_across_gaps(correlation, nugget):
    times = DAYS[DAYS % 5 != 2]
    y, x = (USUAL * NOISE)[times], sm.add_constant(times)
    covariance = correlation ** abs(times[:, None] - times) / (1 - correlation**2)
    expected = sm.GLS(y, x, sigma=covariance + nugget * np.eye(len(times))).fit()

    found = Component(times, y, x, correlation, np.full(len(times), nugget))

    assert found.coefficients == approx(expected.params)
    assert found.inverse * found.squares / found.df == approx(expected.cov_params())


@pytest.mark.parametrize("lift", [0, 0.15])
def test_an_impact_is_told_from_the_trend(holding, lift):
    data = holding(day=DATES, y=USUAL * NOISE * (1 + lift * (DAYS >= 84)))

    result = data.result("analyze_series", **TOTAL, **LAUNCH)

    assert result["significant"] == bool(lift)
    assert contains(result["confidence_interval"], lift * USUAL[84:].mean())
    assert max(x["event_time"] for x in result["placebos"]) < LAUNCH["event_time"]


def test_control_groups_take_out_a_shock_that_all_share(holding):
    shared = USUAL * NOISE * (1 + 0.3 * (DAYS >= 84))
    own = np.random.default_rng(1).normal(1, 0.02, 2 * len(DAYS))
    regions = np.repeat(["north", "south"], len(DAYS))
    data = holding(day=np.tile(DATES, 2), region=regions, y=np.append(shared, 3 * shared) * own)
    north = {"grouping_column": "region", "treatment_values": ["north"]}

    alone, against = (data.result("analyze_series", **TOTAL, **LAUNCH, **x) for x in ({}, north))

    assert (alone["significant"], against["significant"]) == (True, False)


def test_a_trend_is_the_change_per_period(holding):
    result = holding(day=DATES, y=USUAL * NOISE).result("analyze_series", **TOTAL, question="trend")

    assert contains(result["confidence_interval"], (5 + 2 * 0.6) / 7)
    assert result["significant"]


def test_an_outage_is_unusual_and_a_sunday_is_not(holding):
    data = holding(day=DATES, y=USUAL * NOISE * np.where(DAYS == 51, 0.7, 1))

    result = data.result("analyze_series", **TOTAL, question="anomalies")

    [found] = result["anomalies"]
    assert (found["period"], found["expected"]) == ("2025-02-26", approx(USUAL[51], rel=0.05))


def test_a_forecast_follows_the_trend_and_the_weekdays(holding):
    data = holding(day=DATES[:105], y=(USUAL * NOISE)[:105])

    result = data.result("analyze_series", **TOTAL, question="forecast", horizon=7)

    assert [x["period"] for x in result["forecast"]] == DATES[105:].strftime("%Y-%m-%d").tolist()
    assert [x["value"] for x in result["forecast"]] == approx(USUAL[105:], rel=0.05)
    assert result["backtest"]["periods"] == 7


def test_an_unfinished_last_week_is_set_aside_and_a_missing_one_is_a_gap(holding):
    kept = (DAYS < 108) & (DAYS // 7 != 3)
    data = holding(day=DATES[kept], y=(USUAL * NOISE)[kept])

    result = data.result("analyze_series", **TOTAL, question="anomalies", period="week")

    assert (result["gaps"], result["set_aside"]) == (["2025-01-27"], ["2025-04-21"])
    assert (result["anomalies"], result["unselected_group_rows_excluded"]) == ([], 3)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"question": "impact", "event_time": "2025-01-16"}, "needs 21 days"),
        ({"question": "impact", "event_time": "2026-01-16"}, "Check event_time"),
        ({"question": "trend", "period": "month"}, "needs 24 months"),
        ({"question": "forecast", "horizon": 150}, "at most 112"),
        ({"question": "trend", "horizon": 3}, "takes no horizon"),
    ],
)
def test_a_refusal_says_what_is_needed(holding, asked, said):
    error = holding(day=DATES, y=USUAL * NOISE).error("analyze_series", **TOTAL, **asked)

    assert said in error["message"]

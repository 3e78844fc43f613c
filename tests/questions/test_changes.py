"""What explain_change names, and what it must not."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

ROWS = 6000
RATE = {"function": "rate", "outcome_column": "won"}
WEEKS = {"time_column": "day", "before": ["2025-06-02", "2025-06-09"]}
WEEKS["after"] = ["2025-06-09", "2025-06-16"]


class Sessions:
    def __init__(self):
        self.rng = rng = np.random.default_rng(0)
        self.days = rng.integers(0, 14, ROWS)
        self.is_after = self.days >= 7
        self.device = rng.choice(["phone", "tablet", "desktop"], ROWS)
        self.channel = rng.choice(["ads", "search", "email"], ROWS)

    def columns(self, chance):
        return {
            "day": pd.Timestamp("2025-06-02") + pd.to_timedelta(self.days, "D"),
            "device": self.device,
            "channel": self.channel,
            "won": (self.rng.random(ROWS) < chance) * 1,
        }


@pytest.fixture
def s():
    return Sessions()


def named(result):
    return [(x["segment"], x["kind"]) for x in result["drivers"]]


def test_a_shift_towards_a_weak_channel_is_a_mix(holding, s):
    s.channel[s.is_after & (s.rng.random(ROWS) < 0.4)] = "ads"

    result = holding(**s.columns(0.4 - 0.3 * (s.channel == "ads"))).result(
        "explain_change", **RATE, **WEEKS
    )

    assert named(result) == [({"channel": "ads"}, "mix")]
    interval = result["drivers"][0]["confidence_interval"]
    assert interval["lower"] < 0.4 * 2 / 3 * -0.3 < interval["upper"]


def test_a_fault_in_one_pair_of_values_is_named_and_its_parents_are_not(holding, s):
    is_broken = s.is_after & (s.device == "phone") & (s.channel == "email")

    result = holding(**s.columns(0.4 - 0.35 * is_broken)).result("explain_change", **RATE, **WEEKS)

    assert named(result) == [({"device": "phone", "channel": "email"}, "rate")]


def test_two_separate_faults_are_both_named(holding, s):
    fall = 0.3 * (s.device == "phone") + 0.4 * (s.device == "tablet") * (s.channel == "ads")

    result = holding(**s.columns(0.5 - fall * s.is_after)).result("explain_change", **RATE, **WEEKS)

    assert len(result["drivers"]) == 2
    assert sum(x["contribution"] for x in result["drivers"]) == approx(-0.1 - 0.4 / 9, abs=0.04)


@pytest.mark.parametrize("fall", [lambda x: x / 2, lambda x: x - 0.1], ids=["halved", "10 points"])
def test_the_same_change_everywhere_has_no_driver(holding, s, fall):
    usual = np.where(s.device == "desktop", 0.7, 0.2)

    result = holding(**s.columns(np.where(s.is_after, fall(usual), usual))).result(
        "explain_change", **RATE, **WEEKS
    )

    assert (result["significant"], result["drivers"]) == (True, [])


def test_a_copy_of_the_outcome_or_of_the_time_is_not_searched(holding, s):
    columns = s.columns(0.4 - 0.1 * s.is_after)
    status, week = np.where(columns["won"], "paid", "left"), np.where(s.is_after, "w24", "w23")

    result = holding(**columns, status=status, week=week).result("explain_change", **RATE, **WEEKS)

    assert [x["column"] for x in result["dimensions"]] == ["device", "channel"]
    assert "'status' restates the outcome" in " ".join(result["warnings"])
    assert "'week' changed along with 'day'" in " ".join(result["warnings"])


def test_one_row_a_day_is_judged_by_how_days_vary(holding):
    totals = np.random.default_rng(1).normal(1000, 50, 14).round()

    result = holding(day=pd.date_range("2025-06-02", periods=14), orders=totals).result(
        "explain_change", function="sum", outcome_column="orders", **WEEKS
    )

    assert result["change"] == totals[7:].sum() - totals[:7].sum()
    assert result["p_value"] == approx(stats.ttest_ind(totals[7:], totals[:7]).pvalue)


def test_users_who_repeat_are_a_concern_whose_better_call_widens_the_interval(holding, s):
    user = s.rng.integers(0, 100, ROWS) + 100 * s.is_after
    data = holding(**s.columns(s.rng.beta(1, 2, 200)[user]), user_id=user)

    result = data.result("explain_change", **RATE, **WEEKS)

    [concern] = (x for x in result["concerns"] if x["code"] == "repeated_units")
    mended = data.result("explain_change", **concern["better_call"]["arguments"])
    widths = [x["confidence_interval"]["upper"] - x["change"] for x in (result, mended)]
    assert concern["serious"]
    assert widths[1] > 2.5 * widths[0]


def test_totals_over_ranges_of_unequal_length_cannot_be_relied_on(holding, s):
    short = WEEKS | {"after": ["2025-06-09", "2025-06-13"]}

    result = holding(**s.columns(0.3)).result("explain_change", function="count", **short)

    assert {"code": "unequal_periods", "serious": True}.items() <= result["concerns"][0].items()


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"after": ["2025-06-05", "2025-06-12"]}, "overlap"),
        ({"after": ["2025-06-09", "2025-06-09"]}, "excludes its end"),
        ({"after": ["2026-06-09", "2026-06-16"]}, "Check after against the data"),
        ({"dimensions": ["won"]}, "has another role"),
        ({"grouping_column": "device"}, "Give either time_column"),
    ],
)
def test_a_refusal_says_what_to_change(holding, s, changed, said):
    error = holding(**s.columns(0.3)).error("explain_change", **RATE, **WEEKS | changed)

    assert said in error["message"]

"""Caps, quantiles, blanks as zero and tables of totals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from tests.support.experiments import ARMS, columns_of, comparison, visits

STORES = ["memory", "sqlite", "parquet", "postgres", "mysql"]
VISITS = visits(600)
TIPS = VISITS.assign(tip=VISITS.spend.where(VISITS.pages > 4))


def readout(store, rows, *metrics, **arguments):
    data = store.holding(**columns_of(rows))
    return data.result("analyze_experiment", **ARMS, metrics=list(metrics), **arguments)


def welch(values, arms):
    return stats.ttest_ind(values[arms == "new"], values[arms == "old"], equal_var=False).pvalue


@pytest.mark.parametrize("unit", [None, "user"])
def test_blanks_are_zero_and_capped_only_in_the_metric_that_says_so(store, unit):
    zeroed = {"name": "all", "column": "tip", "missing_as_zero": True, "cap_quantile": 0.8}
    result = readout(store, TIPS, "tip", zeroed, unit_column=unit, treatment_values=["new"])

    rows = TIPS[TIPS.arm != "bold"]
    if unit:
        rows = rows.groupby(["user", "arm"]).tip.sum(min_count=1).reset_index()
    tips, cap = rows.dropna(), rows.tip.quantile(0.8)
    assert comparison(result, "tip")["p_value"] == approx(welch(tips.tip, tips.arm))
    capped = rows.tip.fillna(0).clip(upper=cap)
    assert comparison(result, "all")["p_value"] == approx(welch(capped, rows.arm))
    assert [x["null_rows_excluded"] for x in result["metrics"]] == [TIPS.tip.isna().sum(), 0]


def test_words_for_missing_are_zero_too_and_other_text_is_still_invalid(store):
    rows = TIPS.assign(tip=TIPS.tip.map(lambda x: " NA" if np.isnan(x) else str(x)))
    rows.loc[0, "tip"] = "lots"

    result = readout(store, rows, {"column": "tip", "missing_as_zero": True}, on_invalid="exclude")

    assert comparison(result, "tip")["p_value"] == approx(
        welch(TIPS.tip[1:].fillna(0), TIPS.arm[1:])
    )
    assert result["metrics"][0]["invalid_rows_excluded"] == 1


def test_a_quantiles_error_grows_with_the_design_effect_of_its_units(store):
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(400), random.integers(5, 25, 400))
    rows = pd.DataFrame({"user": users, "arm": np.where(users % 2, "new", "old")})
    rows["ms"] = (
        300 + 30 * random.normal(size=400)[users] + random.normal(0, 30, len(users))
    ).round(3)
    crossed = pd.DataFrame({"user": 999, "arm": ["old", "new"] * 50, "ms": 1e4})

    result = readout(
        store, pd.concat([rows, crossed]), {"column": "ms", "quantile": 0.75}, unit_column="user"
    )

    found, errors = comparison(result, "ms"), []
    for _, own in rows.groupby("arm"):
        # Woodruff: the cluster-robust interval of the share below, turned back into values.
        below = (own.ms <= own.ms.quantile(0.75)).astype(float)
        fit = sm.OLS(below, np.ones(len(own))).fit(
            cov_type="cluster", cov_kwds={"groups": own.user}
        )
        errors.append(np.ptp(own.ms.quantile(fit.conf_int().iloc[0])) / 2 / 1.96)
    quantiles, interval = rows.groupby("arm").ms.quantile(0.75), found["confidence_interval"]
    assert found["estimate"] == approx(quantiles.new - quantiles.old)
    assert interval["upper"] - found["estimate"] == approx(1.966 * np.hypot(*errors), rel=0.02)
    assert (found["control_size"], result["metrics"][0]["invalid_rows_excluded"]) == (200, 100)


def test_a_median_that_tips_over_one_step_is_no_finding(store):
    stars = [3] * 505 + [4] * 495 + [3] * 495 + [4] * 505
    rows = pd.DataFrame({"arm": ["old"] * 1000 + ["new"] * 1000, "stars": stars})

    result = readout(store, rows, {"column": "stars", "quantile": 0.5})

    assert comparison(result, "stars")["estimate"] == 1
    assert not comparison(result, "stars")["significant"]
    assert any("moves in steps" in warning for warning in result["warnings"])


def test_a_quantile_beyond_the_rows_is_not_tested(store):
    result = readout(store, VISITS, "pages", {"column": "spend", "quantile": 0.999})

    assert {x["code"] for x in result["not_tested"]} == {"insufficient_observations"}


def test_totals_give_what_a_row_for_each_unit_would(store):
    users = VISITS.drop_duplicates("user").assign(won=lambda x: (x.bought == "yes").astype(int))
    totals = users.groupby(["arm", "device", "pages"]).won.agg(["sum", "size"]).reset_index()

    result = readout(
        store, totals, {"column": "sum", "trials_column": "size"}, segment_column="device"
    )

    for segment, own in [(None, users), *users.groupby("device")]:
        assert comparison(result, "sum", segment=segment)["p_value"] == approx(
            welch(own.won, own.arm)
        )
    assert result["sample_ratio"]["p_value"] == approx(
        stats.chisquare(users.arm.value_counts()).pvalue
    )
    assert result["rows_included"] == len(totals)
    assert not any(concern["serious"] for concern in result["concerns"])


@pytest.mark.parametrize("won", [[0.041, 0.049], [50, 2000], [-1, 5]])
def test_totals_that_are_no_counts_of_units_are_refused(store, won):
    data = store.holding(arm=["old", "new"], won=won, users=[1000, 1000])

    reply = data.error(
        "analyze_experiment", **ARMS, metrics=[{"column": "won", "trials_column": "users"}]
    )

    assert "whole number from 0 up to 'users'" in reply["message"]


def test_totals_that_are_each_one_users_tries_are_sent_to_a_ratio(store):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["old", "new"] * 200, "views": random.integers(5, 30, 400)})
    rows["clicks"] = random.binomial(rows.views, random.beta(1, 3, 400))

    [concern] = readout(store, rows, {"column": "clicks", "trials_column": "views"})["concerns"]

    assert (concern["code"], concern["serious"]) == ("repeated_units", True)
    ratio = {"column": "clicks", "denominator_column": "views"}
    assert concern["better_call"]["arguments"]["metrics"] == [ratio]


def test_the_split_of_totals_is_checked_on_the_most_trials_in_any_order(store):
    data = store.holding(
        arm=["old", "new"], visitors=[10_000, 10_100], orders=[500, 620], refunds=[40, 50]
    )
    metrics = [
        {"column": "refunds", "trials_column": "orders"},
        {"column": "orders", "trials_column": "visitors"},
    ]

    result = data.result("analyze_experiment", **ARMS, metrics=metrics)

    assert result["sample_ratio"]["p_value"] == approx(stats.chisquare([10_000, 10_100]).pvalue)

"""The everyday questions get the answers of pandas and statsmodels, on every repository."""

from functools import cache

import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from statsmodels.stats.proportion import proportion_confint

from stat_agent_mcp.domain.verification import compare
from tests.support.questions import CALLS, cells, visits
from tests.support.stores import MemoryStore

VISITS = visits()
WEEK = VISITS.day.dt.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d")


@pytest.fixture(scope="module")
def answer(store):
    data = store.holding(**cells(VISITS))
    return cache(lambda name: data.result(CALLS[name][0], **CALLS[name][1]))


def test_a_summary_has_every_function_of_each_week_and_group(answer):
    result, groups = answer("summary"), VISITS.groupby([WEEK, "plan"])

    spend = groups.spend
    reach = spend.sem() * stats.t.ppf(0.975, spend.count() - 1)
    expected = {
        "count": groups.size(),
        "count_distinct_user": groups.user.nunique(),
        "rate_bought": groups.bought.mean(),
        "rate_bought_lower": proportion_confint(groups.bought.sum(), groups.size(), 0.05, "wilson")[
            0
        ],
        "ratio_spend": spend.sum()
        / VISITS.dropna(subset="spend").groupby([WEEK, "plan"]).pages.sum(),
        "p90_spend": spend.quantile(0.9),
        "sum_spend": spend.sum(),
        "mean_spend_upper": spend.mean() + reach,
        "median_spend": spend.median(),
        "minimum_spend": spend.min(),
        "maximum_spend": spend.max(),
        "standard_deviation_spend": spend.std(),
    }
    found = pd.DataFrame(result["rows"], columns=result["columns"]).set_index(["period", "plan"])
    assert found.index.tolist() == groups.size().index.tolist()
    for name, values in expected.items():
        assert found[name].tolist() == approx(values.tolist()), name
    missing = {x["name"]: x["null_rows_excluded"] for x in result["measures"]}
    assert (missing["count"], missing["mean_spend"]) == (0, VISITS.spend.isna().sum())


def test_a_change_is_split_by_midpoint_weights_and_its_segment_found(answer):
    result, known = answer("change"), VISITS.dropna(subset="spend")

    sides = known.groupby(known.day >= "2025-01-27")
    (_, before), (_, after) = sides
    shares = [x.plan.value_counts(normalize=True) for x in (before, after)]
    means = [x.groupby("plan").spend.mean() for x in (before, after)]
    [by_plan] = (x for x in result["dimensions"] if x["column"] == "plan")
    assert [result["before_value"], result["after_value"]] == approx(sides.spend.mean().tolist())
    assert by_plan["mix_effect"] == approx(((shares[1] - shares[0]) * sum(means) / 2).sum())
    assert by_plan["rate_effect"] == approx(((means[1] - means[0]) * sum(shares) / 2).sum())
    assert [(x["segment"], x["kind"]) for x in result["drivers"]] == [({"plan": "pro"}, "rate")]


def test_spells_give_kaplan_meier_curves_and_the_log_rank_test(answer):
    result, last = answer("spells"), VISITS.day.max()

    days, has_left = (VISITS.left.fillna(last) - VISITS.day).dt.days, VISITS.left.notna() * 1
    assert result["p_value"] == approx(survdiff(days.to_numpy(), has_left, VISITS.plan)[1])
    for group in result["groups"]:
        own = VISITS.plan == group["group_value"]
        curve = SurvfuncRight(days[own], has_left[own])
        assert (group["sample_size"], group["events"]) == (own.sum(), has_left[own].sum())
        assert [x["estimate"] for x in group["retention"]] == approx(
            [curve.surv_prob[curve.surv_times <= x["horizon"]][-1] for x in group["retention"]]
        )


def test_a_log_gives_the_cohort_triangle_with_nulls_for_the_future(answer):
    result = answer("log")

    weeks = (VISITS.day - VISITS.day.min()).dt.days // 7
    cohort = weeks.groupby(VISITS.user).transform("min")
    active = VISITS.user.groupby([cohort, weeks - cohort]).nunique().unstack()
    assert [x["sample_size"] for x in result["groups"]] == active[0].tolist()
    for at, group in enumerate(result["groups"]):
        expected = [active[age][at] / active[0][at] if at + age < 6 else None for age in (1, 2)]
        assert [x["estimate"] for x in group["retention"]] == approx(expected)


@pytest.mark.parametrize("name", ["change", "impact", "durations"])
def test_a_receipt_verifies_against_the_same_rows_elsewhere_in_another_order(answer, name):
    stored, backwards = answer(name), MemoryStore(None).holding(**cells(VISITS[::-1]))

    verification = compare(stored, backwards.result(CALLS[name][0], **stored["receipt"]["request"]))

    assert not verification.data_changed
    assert verification.differences == []

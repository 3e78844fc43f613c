"""A missing covariate costs no outcome, in any repository."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.summarising.measures import Measure, MeasuresOf
from tests.support.experiments import ARMS, columns_of, comparison, visits, with_gaps

ROWS = with_gaps(visits())
CUPED = [{"column": "spend", "covariate_column": "before"}]


@pytest.fixture(scope="module")
def data(store):
    return store.holding(**columns_of(ROWS))


def assert_adjusted(found, cases):
    cases = cases[cases.arm != "bold"]
    before = cases.before.fillna(cases.before.mean())
    adjusted = cases.spend - np.polyfit(before, cases.spend, 1)[0] * before
    new, old = adjusted[cases.arm == "new"], adjusted[cases.arm == "old"]
    assert (found["control_size"], found["treatment_size"]) == (len(old), len(new))
    assert found["estimate"] == approx(new.mean() - old.mean(), rel=1e-9)
    assert found["p_value"] == approx(stats.ttest_ind(new, old, equal_var=False).pvalue, rel=1e-7)


def test_a_row_without_one_takes_the_pooled_mean(data):
    result = data.result("analyze_experiment", **ARMS, metrics=CUPED, segment_column="device")

    rows = ROWS.dropna(subset="spend")
    assert_adjusted(comparison(result, "spend"), rows)
    assert_adjusted(comparison(result, "spend", segment="desk"), rows[rows.device == "desk"])
    assert result["metrics"][0]["rows_included"] == len(rows)
    said = f"missing for {rows.before.isna().sum()} of {len(rows)} rows"
    assert said in " ".join(result["warnings"])


def test_a_unit_keeps_its_whole_total_and_takes_a_covariate_from_any_row(data):
    result = data.result("analyze_experiment", **ARMS, metrics=CUPED, unit_column="user")

    units = ROWS.groupby("user").agg(
        arm=("arm", "first"),
        spend=("spend", lambda x: x.sum(min_count=1)),
        before=("before", "max"),
    )
    units = units.dropna(subset="spend")
    assert_adjusted(comparison(result, "spend"), units)
    assert result["metrics"][0]["rows_included"] == ROWS.spend.count()
    said = f"missing for {units.before.isna().sum()} of {len(units)} units"
    assert said in " ".join(result["warnings"])


@pytest.mark.parametrize("unit", [None, "user"])
def test_a_measures_census_tallies_each_arms_rows(data, unit):
    measure = Measure(numbers=("spend", "before"), covariate="before")
    [measured] = data.summarise(
        MeasuresOf(by="arm", measures=(measure,), unit=unit)
    ).summary.measured

    counts = ROWS.groupby("arm").spend.agg(["size", "count"])
    assert measured.census.tallies["arm"] == {arm: tuple(x) for arm, x in counts.iterrows()}


def test_the_most_metrics_fit_though_each_has_gaps(store_named):
    wide = ROWS.assign(**{f"{x}{i}": ROWS[x] + i for x in ("spend", "before") for i in range(30)})
    metrics = [{"column": f"spend{i}", "covariate_column": f"before{i}"} for i in range(30)]
    data = store_named("postgres").holding(**columns_of(wide))

    result = data.result(
        "analyze_experiment", **ARMS, treatment_values=["new"], metrics=metrics, unit_column="user"
    )

    assert result["not_tested"] == []
    assert result["metrics"][-1]["rows_included"] == ROWS.query("arm != 'bold'").spend.count()

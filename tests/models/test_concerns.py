"""Each concern is raised on its kind of data, on the rows and from an engine's sums alike."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

from tests.models.panel import concerns, figures, fit, followed, terms

N = 1200
X, Z, NOISE = np.random.default_rng(0).normal(size=(3, N))
ROW = np.arange(N)
STATE, YEAR = ROW % 40, ROW // 40 % 10
PANEL = {"fixed_effects": ["state", "year"], "cluster_column": "state"}


@pytest.fixture(params=[{}, {"default": 400, "hard": 400}], ids=["rows", "summaries"])
def table(request, holding):
    return lambda **columns: holding(**columns).limited(**request.param)


def planted(values, rows, value):
    return np.where(np.isin(ROW, rows), value, values)


def seriousness(result):
    return {code: concern["serious"] for code, concern in concerns(result).items()}


@pytest.mark.parametrize("rows", [[0], [N - 1], [5, 600, 601]])
@pytest.mark.parametrize(
    ("x", "y", "slope"),
    [(-80, -60, 0), (999, None, 0.3), (None, 9999, 0.3)],
    ids=["makes a slope", "a placeholder hides one", "a wild outcome hides one"],
)
def test_a_few_rows_that_make_or_unmake_a_finding_are_serious(table, rows, x, y, slope):
    outcome = slope * X + NOISE
    data = table(x=planted(X, rows, x or X), y=planted(outcome, rows, y or outcome))

    result = fit(data, "ols", predictors=["x"])
    better = followed(data, concerns(result)["outliers"])

    assert seriousness(result) == {"outliers": True}
    assert result["summary"].startswith("Do not rely on this result")
    expected = sm.OLS(np.delete(outcome, rows), sm.add_constant(np.delete(X, rows))).fit()
    assert figures(better, "estimate") == approx(expected.params)
    assert better["concerns"] == []


@pytest.mark.parametrize(
    ("model", "y", "arguments"),
    [
        ("logit", X + NOISE > 0, {}),
        ("poisson", np.round(np.exp(1 + X / 2)), {"standard_errors": "hc1"}),
        ("mixed", X + NOISE + Z[STATE], {"random_intercept": "state"}),
        ("ols", X + NOISE + Z[STATE], PANEL),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_placeholder_is_found_in_every_model(holding, model, y, arguments):
    data = holding(y=y, x=planted(X, np.argmin(X), 999), state=STATE, year=YEAR)

    result = fit(data, model, predictors=["x"], **arguments)

    assert concerns(result)["outliers"]["serious"]
    assert followed(data, concerns(result)["outliers"])["concerns"] == []


def test_an_outlier_that_changes_no_verdict_is_not_serious(table):
    result = fit(table(x=X, y=planted(3 * X + NOISE, 7, 60)), "ols", predictors=["x"])

    assert concerns(result)["outliers"]["serious"] is False


def test_a_row_that_is_ordinary_in_each_column_can_still_make_a_finding(holding):
    twin, y = planted(X + Z / 100, np.argmax(X), -3), planted(NOISE, np.argmax(X), 4)

    result = fit(holding(y=y, x=X, twin=twin), "ols", predictors=["x", "twin"])

    assert concerns(result)["outliers"] == {
        "code": "outliers",
        "serious": True,
        "better_call": None,
    }


def test_large_values_that_the_model_expects_are_no_outliers(table):
    is_large = ROW % 30 == 0
    data = table(y=500 * is_large + NOISE, large=is_large, dose=np.where(is_large, 50, X))

    assert fit(data, "ols", predictors=["large"])["concerns"] == []


@pytest.mark.parametrize("n", [15, 40, 400, N])
@pytest.mark.parametrize("seed", range(4))
def test_healthy_data_raises_nothing_serious(table, n, seed):
    rng = np.random.default_rng(seed)
    age, income, arm = rng.uniform(18, 80, n), rng.lognormal(10, 0.5, n), np.arange(n) % 3
    data = table(y=age / 20 + rng.normal(size=n), age=age, income=income, arm=arm)

    result = fit(data, "ols", predictors=["age", "income", "arm"], categorical=["arm"])

    assert not any(seriousness(result).values())


def test_unequal_variances_that_make_a_finding_are_serious_and_robust_errors_mend_them(table):
    is_small = ROW % 10 == 0
    noise = np.where(is_small, 6 * (NOISE - NOISE[is_small].mean()) + 0.6, NOISE)
    data = table(y=noise, small=is_small)

    result = fit(data, "ols", predictors=["small"])
    better = followed(data, concerns(result)["unequal_variances"])

    assert seriousness(result) == {"unequal_variances": True}
    assert figures(result, "p_value")[1] < 0.05 < figures(better, "p_value")[1]
    assert better["concerns"] == []


def test_hc3_is_not_offered_where_it_would_be_refused(table):
    data = table(y=X + NOISE * abs(X), x=X, lone=ROW == 0)

    concern = concerns(fit(data, "ols", predictors=["x", "lone"]))["unequal_variances"]

    assert not concern["serious"]
    assert followed(data, concern)["standard_errors"] == "hc1"


def test_skewed_residuals_are_mentioned_but_not_an_outcome_that_a_predictor_skews(table):
    data = table(y=np.exp(1.2 * NOISE), explained=np.exp(1.2 * X) + NOISE, x=np.exp(1.2 * X), z=Z)

    assert seriousness(fit(data, "ols", predictors=["z"]))["skew"] is False
    assert "skew" not in concerns(fit(data, "ols", "explained", predictors=["x"]))


@pytest.mark.parametrize(
    ("treated", "expected"),
    [(1, True), (3, True), (39, True), (6, False), (20, None)],
)
@pytest.mark.parametrize("call", [PANEL | {"predictors": ["law"]}, {"predictors": ["ever"]}])
def test_a_term_that_is_on_or_off_in_few_clusters(table, treated, expected, call):
    ever = treated > STATE
    law = ever & (YEAR >= 5)
    data = table(y=3 * law + NOISE, law=law, ever=ever, state=STATE, year=YEAR)

    result = fit(data, "ols", **{"cluster_column": "state"} | call)

    assert seriousness(result).get("few_treated_clusters") is expected


def test_one_treated_cluster_is_found_in_a_likelihood_model(holding):
    data = holding(y=NOISE > 0, treated=STATE == 0, state=STATE)

    result = fit(data, "logit", predictors=["treated"], cluster_column="state")

    assert seriousness(result) == {"few_treated_clusters": True}


def test_pairs_whose_clustered_errors_are_rightly_small_raise_nothing(table):
    pair, arm = ROW // 2, ROW % 2
    data = table(y=20 * Z[pair] + NOISE, arm=arm, pair=pair)

    assert fit(data, "ols", predictors=["arm"], cluster_column="pair")["concerns"] == []


def test_a_level_of_one_row_has_no_robust_error_to_rely_on(table):
    data = table(y=NOISE, lone=ROW == 3)

    result = fit(data, "ols", predictors=["lone"], standard_errors="hc1")

    assert seriousness(result) == {"small_counts": True}


@pytest.mark.parametrize("model", ["logit", "poisson"])
@pytest.mark.parametrize(("events", "expected"), [(4, True), (12, False), (60, None)])
def test_few_events(holding, model, events, expected):
    result = fit(holding(y=events > ROW, x=X, z=Z), model, predictors=["x", "z"])

    assert seriousness(result).get("small_counts") is expected


def test_few_events_in_a_linear_model_of_a_yes_no_outcome(table):
    result = fit(table(y=ROW < 4, x=X), "ols", predictors=["x"], standard_errors="hc1")

    assert seriousness(result) == {"small_counts": True}


def test_few_events_in_one_level(holding):
    data = holding(y=np.where(ROW < 30, ROW < 2, NOISE > 0), rare=ROW < 30)

    assert seriousness(fit(data, "logit", predictors=["rare"])) == {"small_counts": False}


@pytest.mark.parametrize(
    ("code", "model", "y", "arguments"),
    [
        ("overdispersion", "poisson", np.round(np.exp(2 + NOISE / 2)), {}),
        ("small_fixed_effects", "logit", X + NOISE > 0, {"fixed_effects": ["four"]}),
        ("few_groups", "mixed", X + NOISE + ROW % 3, {"random_intercept": "three"}),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_better_call_runs_and_is_free_of_its_concern(holding, code, model, y, arguments):
    data = holding(y=y, x=X, four=ROW // 4, three=ROW % 3)

    better = followed(data, concerns(fit(data, model, predictors=["x"], **arguments))[code])

    assert code not in concerns(better)
    assert "x" in terms(better)


def test_healthy_sums_take_one_scan_and_a_sample(holding):
    data = holding(y=X + NOISE, x=X).limited(default=400, hard=400)

    statements = fit(data, "ols", predictors=["x"])["receipt"]["sql"]

    assert sum("sum(" in statement for statement in statements) == 1

"""An unsound fit is refused, or says that it is unsound."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

from tests.models.panel import FEW, columns, concerns, figures, fit, refusal, terms, warns

N = 200
X, Z, NOISE = np.random.default_rng(0).normal(size=(3, N))
GROUP = np.arange(N) % 4
COIN = (NOISE > 0).astype(int)


def test_a_sum_of_other_predictors_is_dropped(holding, limits):
    data = holding(y=NOISE, x=X, z=Z, total=X + Z, same=[0.1] * N).limited(**limits)

    result = fit(data, "ols", predictors=["same", "x", "z", "total"])

    assert result["dropped_terms"] == ["same", "total"]
    assert figures(result, "estimate") == approx(
        sm.OLS(NOISE, np.c_[np.ones(N), X, Z]).fit().params
    )


def test_a_cubic_in_the_year_is_fitted_on_rows_and_refused_from_summaries(holding):
    year = 1960 + np.arange(N) % 60
    data, cubic = holding(y=NOISE, year=year), {"interactions": ["year:year:year"]}
    expected = sm.OLS(NOISE, np.vander(year - 1990, 4)).fit()

    highest = terms(fit(data, "ols", **cubic))["year:year:year"]
    reply = refusal(data.limited(**FEW), "ols", **cubic)

    assert highest["estimate"] == approx(expected.params[0], rel=1e-8)
    assert highest["standard_error"] == approx(expected.bse[0], rel=1e-8)
    assert reply["code"] == "too_many_rows"
    assert "nearly collinear" in reply["message"]


def test_a_very_close_fit_keeps_its_errors(holding, limits):
    y = X + 1e-7 * NOISE

    result = fit(holding(y=y, x=X).limited(**limits), "ols", predictors=["x"])

    expected = sm.OLS(1e-7 * NOISE, sm.add_constant(X)).fit().bse
    assert figures(result, "standard_error") == approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (2 * X + 1, {}, "exactly"),
        (np.full(N, 0.1), {}, "same value"),
        (NOISE, {"predictors": ["lone"], "standard_errors": "hc3"}, "hc3 is undefined"),
        (NOISE, {"predictors": ["g"], "fixed_effects": ["shop"]}, "nothing to estimate"),
        (NOISE * 1e100, {}, "too large"),
    ],
)
def test_degenerate_fits_are_refused(holding, limits, y, arguments, message):
    data = holding(y=y, x=X, lone=np.arange(N) == 0, g=GROUP, shop=GROUP).limited(**limits)

    reply = refusal(data, "ols", **{"predictors": ["x"]} | arguments)

    assert reply["code"] == "degenerate_data"
    assert message in reply["message"]


@pytest.mark.parametrize("model", ["ols", "poisson"])
def test_as_many_terms_as_rows_are_refused(holding, model):
    reply = refusal(holding(y=[1, 2, 4], x=[1, 3, 2], z=[5, 1, 1]), model, predictors=["x", "z"])

    assert reply["code"] == "insufficient_observations"


def test_weak_instruments_reach_the_summary(holding, limits):
    data = holding(y=X + NOISE, x=X, z=Z).limited(**limits)

    result = fit(data, "iv_2sls", endogenous=["x"], instruments=["z"])

    assert result["first_stage"][0]["f_statistic"] < 10
    assert result["summary"].startswith(
        "Do not rely on this result, because the instruments are weak"
    )
    assert concerns(result)["weak_instruments"]["serious"]


def test_instruments_that_cannot_tell_two_columns_apart_are_weak(holding):
    u, v, z2 = np.random.default_rng(1).normal(size=(3, N))
    data = holding(y=NOISE, a=Z + u, b=Z + v, z=Z, z2=z2)

    result = fit(data, "iv_2sls", endogenous=["a", "b"], instruments=["z", "z2"])

    assert min(stage["f_statistic"] for stage in result["first_stage"]) > 10
    assert warns(result, "Cragg-Donald")


def test_few_clusters_reach_the_summary(holding, limits):
    result = fit(
        holding(y=NOISE, x=X, g=GROUP).limited(**limits),
        "ols",
        predictors=["x"],
        cluster_column="g",
    )

    assert warns(result, "only 4 clusters")
    assert "few clusters" in result["summary"]
    assert concerns(result)["few_clusters"]["serious"]


def test_errors_that_cancel_by_construction_are_null(holding, limits):
    data = holding(y=NOISE, arm=GROUP % 2).limited(**limits)

    arm = terms(fit(data, "ols", predictors=["arm"], cluster_column="arm"))["arm"]

    assert arm["standard_error"] is arm["p_value"] is arm["confidence_interval"] is None


def test_overdispersion_matters_only_to_classical_errors(holding):
    data, call = holding(**columns()), {"predictors": ["x"]}

    assert "overdispersion" in fit(data, "poisson", "visits", **call)["summary"]
    assert not warns(fit(data, "poisson", "visits", **call, standard_errors="hc1"), "dispersion")


def test_theta_at_its_boundary_gives_the_poisson_fit(holding):
    result = fit(holding(y=COIN + 2, x=X), "negative_binomial", predictors=["x"])

    expected = sm.Poisson(COIN + 2, sm.add_constant(X)).fit(disp=0)
    assert figures(result, "estimate") == approx(list(expected.params))
    assert "theta" not in result
    assert warns(result, "boundary")


def test_a_group_variance_at_its_boundary_is_reported(holding, limits):
    y = np.append(NOISE[:100], -NOISE[:100])
    data = holding(y=y, g=np.arange(N) % 10).limited(**limits)

    result = fit(data, "mixed", random_intercept="g")

    assert result["random_intercept"]["standard_deviation"] == 0
    assert warns(result, "boundary")


@pytest.mark.parametrize(
    ("y", "g", "code"),
    [(NOISE, np.arange(N), "insufficient_observations"), (GROUP**2, GROUP, "degenerate_data")],
)
def test_groups_that_cannot_carry_an_intercept_are_refused(holding, limits, y, g, code):
    data = holding(y=y, g=g).limited(**limits)

    assert refusal(data, "mixed", random_intercept="g")["code"] == code


def test_a_repeated_id_asks_for_clusters(holding):
    data = holding(y=NOISE, x=X, user_id=np.arange(N) % 50)

    assert warns(fit(data, "ols", predictors=["x"]), "cluster_column")
    assert fit(data, "ols", predictors=["x"], cluster_column="user_id")["warnings"] == []

"""Linear models equal statsmodels on the rows, whether the engine reduces them or not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.sandbox.regression.gmm import IV2SLS

from tests.models.panel import (
    FEW,
    ROWS,
    assert_agrees,
    complete,
    figures,
    fit,
    robustly,
    terms,
    warns,
)

ERRORS = ["classical", "hc1", "hc3", "cluster"]
PLANS = {"plan=pro": "plan[T.pro]", "plan=team": "plan[T.team]"}


def rows_for(kind, *names):
    return complete(*names, *["region"] * (kind == "cluster"))


@pytest.mark.parametrize("kind", ERRORS)
def test_ols_with_categories_and_interactions(data, kind):
    rows = rows_for(kind, "y", "x", "w", "plan", "tier")
    ours, theirs = robustly(kind, rows)
    expected = smf.ols("y ~ x * plan + x * w + C(tier)", rows).fit(**theirs, use_t=True)

    result = fit(
        data,
        "ols",
        predictors=["x", "plan", "tier"],
        categorical=["tier"],
        interactions=["x:plan", ["x", "w"]],
        **ours,
    )

    names = {"intercept": "Intercept", "x": "x", **PLANS}
    names |= {"tier=2": "C(tier)[T.2]", "tier=3": "C(tier)[T.3]", "w": "w"}
    names |= {f"x:{term}": f"x:{name}" for term, name in PLANS.items()} | {"x:w": "x:w"}
    assert_agrees(result, expected, names, rel=1e-7)
    assert result["r_squared"] == approx(expected.rsquared)
    assert result["adjusted_r_squared"] == approx(expected.rsquared_adj)
    assert result["log_likelihood"] == approx(expected.llf)
    joint = expected.f_test(np.eye(len(names))[1:])
    assert result["joint_test"]["statistic"] == approx(joint.fvalue, rel=1e-5)
    assert result["joint_test"]["degrees_of_freedom"] == [joint.df_num, joint.df_denom]
    assert result["n_observations"] == result["rows_included"] == len(rows)
    assert result["null_rows_excluded"] == ROWS - len(rows)
    assert result["extraction"]["rows_examined"] == ROWS


@pytest.mark.parametrize("kind", ERRORS)
def test_two_fixed_effects_equal_their_dummies(data, kind):
    rows, where = rows_for(kind, "y", "x", "plan", "firm", "year"), []
    if kind == "hc3":  # statsmodels divides by zero at a firm's only row.
        lone = ["f60", "f61", "f62"]
        rows, where = (
            rows[~rows.firm.isin(lone)],
            [{"column": "firm", "op": "not_in", "values": lone}],
        )
    ours, theirs = robustly(kind, rows)
    expected = smf.ols("y ~ x + plan + firm + C(year)", rows).fit(**theirs, use_t=True)

    result = fit(
        data, "ols", predictors=["x", "plan"], fixed_effects=["year", "firm"], where=where, **ours
    )

    assert_agrees(result, expected, {"x": "x", **PLANS})
    assert result["r_squared"] == approx(expected.rsquared)
    only_effects = smf.ols("y ~ firm + C(year)", rows).fit()
    assert result["within_r_squared"] == approx(1 - expected.ssr / only_effects.ssr)
    assert [effect["levels"] for effect in result["fixed_effects"]] == [8, rows.firm.nunique()]


def test_a_yes_no_outcome_gives_a_linear_probability_model(data):
    rows = complete("won", "plan").assign(lost=lambda frame: 1 - frame.won)
    expected = smf.ols("lost ~ plan", rows).fit(cov_type="HC1", use_t=True)

    result = fit(data, "ols", "won", success_value=0, predictors=["plan"], standard_errors="hc1")

    assert_agrees(result, expected, {"intercept": "Intercept", **PLANS})


def test_collinear_terms_are_named_and_the_rest_fitted(data):
    expected = smf.ols("y ~ x + firm", complete("y", "x", "size", "firm")).fit()

    result = fit(data, "ols", predictors=["size", "x"], fixed_effects=["firm"])

    assert result["dropped_terms"] == ["size"]
    assert warns(result, "collinear with earlier terms or the fixed effects: 'size'")
    assert_agrees(result, expected, {"x": "x"})


@pytest.mark.parametrize("kind", ["classical", "hc1", "cluster"])
@pytest.mark.parametrize("effects", [[], ["firm"]])
def test_two_stage_least_squares(data, kind, effects):
    rows = rows_for(kind, "y", "x", "price", "z", "z2", *effects)
    ours, theirs = robustly(kind, rows)
    controls = pd.get_dummies(rows[["x", *effects]], drop_first=True, dtype=float).assign(one=1.0)
    x, z = controls.assign(price=rows.price), controls.assign(z=rows.z, z2=rows.z2)
    two_stages, first = IV2SLS(rows.y, x, z).fit(), sm.OLS(rows.price, z).fit(**theirs)
    # Least squares on the fitted column, with the residuals of the real one, has the right errors.
    projected = x.assign(price=first.fittedvalues)
    expected = sm.OLS(projected @ two_stages.params + two_stages.resid, projected)

    result = fit(
        data,
        "iv_2sls",
        predictors=["x"],
        endogenous=["price"],
        instruments=["z", "z2"],
        fixed_effects=effects,
        **ours,
    )

    names = ({} if effects else {"intercept": "one"}) | {"x": "x", "price": "price"}
    assert_agrees(result, expected.fit(**theirs, use_t=True), names)
    assert result["first_stage"][0]["f_statistic"] == approx(first.f_test("z = 0, z2 = 0").fvalue)
    assert not warns(result, "weak")
    if kind == "classical" and not effects:
        sargan = len(rows) * sm.OLS(two_stages.resid, z).fit().rsquared
        assert result["overidentification"]["statistic"] == approx(sargan)


def test_random_intercepts_by_reml(data):
    rows = complete("y", "x", "size", "firm")
    expected = smf.mixedlm("y ~ x + size", rows, groups="firm").fit(method="powell", ftol=1e-14)
    same_firm = rows.firm.to_numpy()[:, None] == rows.firm.to_numpy()
    sigma = expected.scale * np.eye(len(rows)) + expected.cov_re.iloc[0, 0] * same_firm
    generalised = sm.GLS(rows.y, expected.model.exog, sigma).fit()

    result = fit(data, "mixed", predictors=["x", "size"], random_intercept="firm")

    assert figures(result, "estimate") == approx(list(expected.fe_params), rel=1e-5)
    assert figures(result, "standard_error") == approx(list(generalised.bse), rel=1e-5)
    assert result["log_likelihood"] == approx(expected.llf, rel=1e-9)
    deviation = result["random_intercept"]["standard_deviation"]
    assert deviation**2 == approx(expected.cov_re.iloc[0, 0], rel=1e-4)


def test_degrees_of_freedom_are_those_of_lmertest(data):
    # m <- lmerTest::lmer(y ~ x + size + (1 | firm), panel); summary(m); contestMD(m, diag(3)[-1, ])
    result = fit(data, "mixed", predictors=["x", "size"], random_intercept="firm")

    methods = [x["method"] for x in figures(result, "confidence_interval")]
    assert [float(method[2:-1]) for method in methods] == approx(
        [49.704579, 585.61548, 51.626757], abs=0.01
    )
    assert figures(result, "p_value") == approx(
        [1.1139515e-31, 1.1138191e-36, 0.97684011], rel=1e-3, abs=0
    )
    assert result["joint_test"]["degrees_of_freedom"] == approx([2, 93.04385], rel=1e-4)


@pytest.mark.parametrize(
    ("effects", "cluster", "dummies"),
    [
        (["firm"], "firm", 0),
        (["firm", "year"], "firm", 7),
        (["firm", "year"], "size", 7),  # A firm has one size.
        (["firm", "size"], "size", 0),
        (["firm", "year"], "year", 62),
    ],
)
def test_effects_nested_in_the_clusters_count_only_on_request(data, effects, cluster, dummies):
    rows = complete("y", "x", *effects, cluster)
    spanning = [f"C({name})" for name in effects if name != "size"]
    ours, theirs = robustly("cluster", rows, cluster)
    counted = smf.ols(f"y ~ x + {' + '.join(spanning)}", rows).fit(**theirs)
    call = {"predictors": ["x"], "fixed_effects": effects, **ours}

    default = fit(data, "ols", **call)
    restored = fit(data, "ols", **call, count_nested_effects=True)

    # fixest's K: the slope, one intercept, and the dummies of the effects that cross clusters.
    smaller = np.sqrt(counted.df_resid / (len(rows) - 2 - dummies))
    assert figures(default, "standard_error") == approx([counted.bse["x"] * smaller])
    assert figures(restored, "standard_error") == approx([counted.bse["x"]])


def test_a_large_offset_costs_no_digits(store, limits):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 100, 200).astype(float)
    y = 2 * x + rng.integers(-8, 8, 200)
    expected = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC1")
    data = store.holding(x=(x + 1e12).tolist(), y=(y + 1e12).tolist()).limited(**limits)

    slope = terms(fit(data, "ols", predictors=["x"], standard_errors="hc1"))["x"]

    assert [slope["estimate"], slope["standard_error"]] == approx(
        [expected.params[1], expected.bse[1]], rel=1e-9
    )


def test_spellings_of_one_label_are_one_cluster_and_one_level(store, limits):
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({"y": rng.normal(size=120), "x": rng.normal(size=120)})
    rows = rows.assign(unit=np.arange(120) % 10, flag=rng.integers(0, 2, 120))
    spelt = [[str(u), f"{u}.0", f" {u}"][i % 3] for i, u in enumerate(rows.unit)]
    flags = [["false", "true", "FALSE", "True"][x + 2 * (i % 2)] for i, x in enumerate(rows.flag)]
    data = store.holding(y=list(rows.y), x=list(rows.x), unit=spelt, flag=flags).limited(**limits)
    expected = smf.ols("y ~ x + flag", rows).fit(**robustly("cluster", rows, "unit")[1], use_t=True)

    result = fit(data, "ols", predictors=["x", "flag"], cluster_column="unit")

    assert result["n_clusters"] == 10
    assert_agrees(result, expected, {"intercept": "Intercept", "x": "x", "flag=true": "flag"})


def test_more_products_than_one_statement_can_return(store):
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"y": rng.normal(size=500), "g": np.arange(500) % 60})
    rows["region"] = rng.integers(0, 80, 500)
    data = store.holding(**rows.to_dict("list")).limited(**FEW)
    ours, theirs = robustly("cluster", rows)

    result = fit(data, "ols", predictors=["g"], categorical=["g"], **ours)

    expected = smf.ols("y ~ C(g)", rows).fit(**theirs)
    assert figures(result, "standard_error") == approx(list(expected.bse), rel=1e-8)

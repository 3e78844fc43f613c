"""A count gives the expanded table's result, and a sampling weight that of survey packages."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.models.panel import (
    FEW,
    ROWS,
    assert_agrees,
    columns,
    complete,
    figures,
    fit,
    panel,
    robustly,
)
from tests.support.stores import MemoryStore

PLANS = {"plan=pro": "plan[T.pro]", "plan=team": "plan[T.team]"}
TWO_STAGES = {"endogenous": ["price"], "instruments": ["z", "z2"]}
LINEAR_CALLS = [
    ("ols", "y", {"predictors": ["x", "plan"]}),
    ("ols", "y", {"interactions": ["x:plan"], "standard_errors": "hc1"}),
    ("ols", "y", {"predictors": ["x"], "fixed_effects": ["size"], "standard_errors": "hc3"}),
    ("ols", "y", {"predictors": ["x"], "fixed_effects": ["firm"], "cluster_column": "size"}),
    ("ols", "won", {"predictors": ["plan"], "success_value": 1, "cluster_column": "region"}),
    ("iv_2sls", "y", TWO_STAGES),
    ("mixed", "y", {"predictors": ["x"], "random_intercept": "size"}),
]
CALLS = [
    *LINEAR_CALLS,
    ("logit", "won", {"predictors": ["x"], "standard_errors": "hc3"}),
    ("probit", "won", {"predictors": ["x"], "cluster_column": "region"}),
    ("poisson", "visits", {"predictors": ["x"], "fixed_effects": ["tier"]}),
    ("negative_binomial", "visits", {"predictors": ["x"], "standard_errors": "hc1"}),
]
ABOUT_ROWS = ("rows", "extraction", "receipt", "summary", "warnings", "concerns")


def leaves(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in leaves(item, f"{path}.{key}").items()}
    return {path: value}


def answer(reply):
    if reply["status"] == "error":
        return {"code": reply["code"]}
    result = reply["result"].items()
    return leaves({name: x for name, x in result if not any(word in name for word in ABOUT_ROWS)})


def assert_same_answer(reply, expected):
    wanted = answer(expected).items()
    assert answer(reply) == {
        path: approx(x, rel=1e-6, abs=1e-9) if isinstance(x, float) else x for path, x in wanted
    }


def expanded(frame):
    repeated = frame.loc[frame.index.repeat([count or 0 for count in frame.people])]
    return MemoryStore(None).holding(**repeated.to_dict("list"))


def reply_to(data, call, **more):
    model, outcome, arguments = call
    return data.reply(
        "fit_model", table=data.table, model=model, outcome_column=outcome, **arguments, **more
    )


@given(
    st.sampled_from(CALLS),
    st.lists(st.sampled_from([0, 1, 1, 2, 7]), min_size=60, max_size=60).filter(any),
    st.booleans(),
)
def test_any_counts_give_the_result_of_the_expanded_table(call, counts, is_summarised):
    frame = panel().tail(60).assign(people=counts)
    data = MemoryStore(None).holding(**frame.to_dict("list"))
    if is_summarised and call in LINEAR_CALLS:
        data = data.limited(**FEW)

    counted, expected = reply_to(data, call, count_column="people"), reply_to(expanded(frame), call)

    assert_same_answer(counted, expected)
    if counted["status"] == "success" and not is_summarised:
        # In the expanded table, the copies of a row rightly look like one unit's rows.
        own, expanded_ones = (
            [x for x in reply["result"]["warnings"] if "repeats" not in x]
            for reply in (counted, expected)
        )
        assert own == expanded_ones


@pytest.mark.parametrize("call", LINEAR_CALLS, ids=str)
def test_every_engine_counts_cases_and_accounts_for_rows(data, call):
    reply = reply_to(data, call, count_column="people")

    assert reply["result"]["rows_examined"] == ROWS < reply["result"]["n_observations"]
    assert_same_answer(reply, reply_to(expanded(panel()), call))


def test_every_engine_merges_the_counts_and_weights_of_equal_rows(whole):
    call = "logit", "won", {"predictors": ["plan"], "weight_column": "tier"}

    reply = reply_to(whole.limited(**FEW), call, count_column="people")

    assert reply["status"] == "success"
    assert_same_answer(reply, reply_to(expanded(panel()), call))


@pytest.mark.parametrize("kind", ["hc1", "hc3", "cluster"])
@pytest.mark.parametrize("effects", [[], ["year"]])
def test_weighted_least_squares(data, kind, effects):
    rows = complete("y", "x", "plan", "weight", *effects, *["region"] * (kind == "cluster"))
    weighed = rows[rows.weight > 0]
    ours, theirs = robustly(kind, weighed)
    formula = "y ~ x + plan" + " + C(year)" * bool(effects)
    expected = smf.wls(formula, weighed, weights=weighed.weight / weighed.weight.mean())
    expected = expected.fit(**theirs, use_t=True)
    call = {"predictors": ["x", "plan"], "fixed_effects": effects, "weight_column": "weight"}

    result = fit(data, "ols", **call, **{} if kind == "hc1" else ours)

    names = ({} if effects else {"intercept": "Intercept"}) | {"x": "x", **PLANS}
    assert_agrees(result, expected, names)
    assert result["r_squared"] == approx(expected.rsquared)
    assert result["residual_standard_error"] == approx(np.sqrt(expected.scale))
    assert (result["rows_included"], result["n_observations"]) == (len(rows), len(weighed))
    assert result["log_likelihood"] is None


def test_weighted_shares_by_category_need_no_number(data):
    rows = complete("won", "plan", "weight").query("weight > 0")
    expected = smf.wls("won ~ plan", rows, weights=rows.weight).fit(cov_type="HC1", use_t=True)

    result = fit(data, "ols", "won", success_value=1, predictors=["plan"], weight_column="weight")

    assert_agrees(result, expected, {"intercept": "Intercept", **PLANS})


def test_weighted_two_stages_are_the_plain_ones_on_rows_times_the_root_of_their_weight(data):
    rows = complete("y", "price", "z", "z2", "weight").query("weight > 0")
    rows["fitted"] = smf.wls("price ~ z + z2", rows, weights=rows.weight).fit().fittedvalues
    slope = smf.wls("y ~ fitted", rows, weights=rows.weight).fit().params["fitted"]
    rows["y"] -= slope * (rows.price - rows.fitted)  # Leaves the residuals of the real column.
    expected = smf.wls("y ~ fitted", rows, weights=rows.weight).fit(cov_type="HC1", use_t=True)

    result = fit(data, "iv_2sls", **TWO_STAGES, weight_column="weight")

    assert_agrees(result, expected, {"intercept": "Intercept", "price": "fitted"})


# design <- svydesign(~region, weights = ~weight, data = the complete rows with weight > 0)
# svyglm(won ~ x, design, family = quasibinomial(link)), or visits with quasipoisson, or with
# negative.binomial(theta) at the theta of glm.nb(visits ~ x, weights = weight)
SURVEY = {
    "logit": ("won", [0.25581733, 0.40911708], [0.098122843, 0.097930189]),
    "probit": ("won", [0.15842241, 0.25283185], [0.060678867, 0.06023437]),
    "poisson": ("visits", [1.1944404, 0.46653503], [0.042249654, 0.039812534]),
    "negative_binomial": ("visits", [1.196866, 0.45797768], [0.042141799, 0.039797372]),
}


@pytest.mark.parametrize("model", SURVEY)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_weighted_likelihoods_are_those_of_the_survey_package(holding, model, unit):
    outcome, estimates, errors = SURVEY[model]
    weights = [weight and weight * unit for weight in panel().weight]
    data = holding(**columns() | {"weight": weights})

    result = fit(
        data, model, outcome, predictors=["x"], weight_column="weight", cluster_column="region"
    )

    n = result["n_observations"]
    assert figures(result, "estimate") == approx(estimates, rel=1e-6)
    # survey corrects only by G/(G-1).
    assert figures(result, "standard_error") == approx(
        np.array(errors) * np.sqrt((n - 1) / (n - 2)), rel=1e-5
    )

"""How a call's arguments become terms, and which calls are refused."""

import numpy as np
import pytest

from stat_agent_mcp.adapters.tools.tool import input_schema
from stat_agent_mcp.use_cases.fit_model import FitModelRequest
from tests.models.panel import columns, fit, refusal, terms, warns

A, B, C, Y = np.random.default_rng(0).normal(size=(4, 150))
TWO_STAGES = {"endogenous": ["price"], "instruments": ["z"]}


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("ols", {"instruments": ["z"]}, "applies only to iv_2sls"),
        ("mixed", {}, "needs the argument random_intercept"),
        ("mixed", {"random_intercept": "firm", "standard_errors": "hc1"}, "must be classical"),
        ("poisson", {"success_value": 1}, "does not apply"),
        ("iv_2sls", TWO_STAGES | {"standard_errors": "hc3"}, "must be classical or hc1"),
        ("iv_2sls", TWO_STAGES | {"endogenous": ["price", "x"]}, "as many instruments"),
        ("iv_2sls", TWO_STAGES | {"interactions": ["price:z"]}, "mixes"),
        ("ols", {"standard_errors": "cluster"}, "go together"),
        ("ols", {"standard_errors": "hc1", "cluster_column": "firm"}, "go together"),
        ("ols", {"predictors": ["x", "X"]}, "twice"),
        ("ols", {"predictors": ["y"]}, "outcome_column and predictors"),
        ("ols", {"categorical": ["tier"]}, "not a predictor"),
        ("ols", {"interactions": ["x", "w"]}, "2 to 3 columns"),
        ("ols", {"interactions": ["plan:plan"]}, "with itself"),
        ("mixed", {"random_intercept": "firm", "weight_column": "weight"}, "use ols"),
        ("ols", {"weight_column": "weight", "standard_errors": "classical"}, "count_column"),
        ("ols", {"weight_column": "people", "count_column": "people"}, "another role"),
        ("ols", {"predictors": ["people"], "count_column": "people"}, "another role"),
        ("ols", {"count_nested_effects": True}, "only with fixed_effects and cluster_column"),
        ("ols", {"predictors": ["x"] * 41}, "at most 40"),
    ],
)
def test_a_call_that_makes_no_sense_is_refused(holding, model, arguments, message):
    reply = refusal(holding(**columns()), model, **arguments)

    assert reply["code"] == "invalid_request"
    assert message in reply["message"]


@pytest.mark.parametrize(
    ("model", "outcome", "arguments", "code"),
    [
        ("logit", "tier", {}, "invalid_binary_outcome"),
        ("logit", "won", {"success_value": "yes"}, "invalid_success_value"),
        ("logit", "answer", {}, "invalid_success_value"),
        ("ols", "y", {"count_column": "weight"}, "invalid_outcome_value"),
        ("ols", "y", {"weight_column": "x"}, "invalid_outcome_value"),
        ("poisson", "y", {}, "invalid_outcome_value"),
        ("ols", "plan", {}, "incompatible_column_type"),
        ("ols", "y", {"predictors": ["api_key"]}, "incompatible_column_type"),
        ("ols", "y", {"interactions": ["x:nothing"]}, "missing_column"),
        ("ols", "y", {"predictors": ["x"], "categorical": ["x"]}, "too_many_groups"),
        ("logit", "won", {"predictors": ["z"], "fixed_effects": ["pair"]}, "too_many_groups"),
    ],
)
def test_columns_that_do_not_suit_are_refused(holding, model, outcome, arguments, code):
    more = {
        "answer": ["no", "yes"] * 600,
        "api_key": np.arange(1200),
        "pair": np.arange(1200) % 600,
    }
    doubled = {name: cells * 2 for name, cells in columns().items()}
    doubled["won"] = [0] * 600 + [1] * 600

    assert refusal(holding(**doubled, **more), model, outcome, **arguments)["code"] == code


def test_interactions_are_declared_as_plain_strings():
    assert input_schema(FitModelRequest)["properties"]["interactions"]["items"] == {
        "type": "string"
    }


def test_a_name_may_hold_a_colon(holding):
    data = holding(y=Y, **{"a:b": A, "c": B})

    assert list(terms(fit(data, "ols", interactions=["a:b:c"]))) == [
        "intercept",
        "a:b",
        "c",
        "a:b:c",
    ]


def test_an_interaction_with_two_readings_must_be_a_list(holding):
    data = holding(y=Y, **{"a:b": A, "c": B, "a": C, "b:c": A * C})

    assert "several ways" in refusal(data, "ols", interactions=["a:b:c"])["message"]
    assert "b:c" in terms(fit(data, "ols", interactions=[["a", "b:c"]]))


def test_a_name_that_looks_like_code_stays_a_name(holding, limits):
    name = 'I(x\'); `2` + "%s"'
    data = holding(y=Y, **{name: ["it's", "{0}"] * 75}).limited(**limits)

    result = fit(data, "ols", predictors=[name], standard_errors="hc1")

    assert list(terms(result)) == ["intercept", name + "={0}"]
    assert result["reference_levels"] == [{"column": name, "value": "it's"}]


def test_text_holds_categories_unless_it_spells_many_numbers(holding):
    data = holding(y=Y, code=["10", "2", "3"] * 50, amount=[str(x) for x in A])

    result = fit(data, "ols", predictors=["code", "amount"])

    assert list(terms(result)) == ["intercept", "code=3", "code=10", "amount"]
    assert warns(result, "stored as text")


def test_invalid_values_are_refused_or_counted(holding, limits):
    data = holding(y=Y, x=["lots", None, *A[2:]], g=[1, 2, None, *range(147)]).limited(**limits)
    call = {"predictors": ["x"], "cluster_column": "g"}

    result = fit(data, "ols", **call, on_invalid="exclude")

    assert refusal(data, "ols", **call)["code"] == "invalid_outcome_value"
    assert [result[f"{kind}_rows_excluded"] for kind in ("null", "invalid")] == [2, 1]
    assert result["n_observations"] == 147


@pytest.mark.parametrize("chart", [True, False])
def test_a_chart_that_cannot_spell_a_term_says_so(holding, chart):
    name = "a\U0010fffd"

    result = holding(y=Y, **{name: A}).result(
        "fit_model", model="ols", outcome_column="y", predictors=[name], chart=chart
    )

    assert any("No installed font" in text for text in result["warnings"]) == chart

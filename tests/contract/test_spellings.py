"""Text that a person tells apart stays apart, and a number is still found by any spelling."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.verification import compare
from tests.support.samples import A, B, stacked

C = [30.0, 34.5, 29.0, 41.0]
BY_G = {"outcome_column": "y", "grouping_column": "g"}
WELCH = stats.ttest_ind(A, B, equal_var=False)


@pytest.fixture(scope="module")
def data(store):
    """Each column but `y` and `n` names the groups of A, B and C."""

    def column(*names):
        return [name for name, ys in zip(names, (A, B, C), strict=True) for _ in ys]

    return store.holding(
        y=A + B + C,
        g=column("2.10", "2.1", "10.5"),
        ref=column("12E4", "120000", "1e3"),
        native=column(2.1, 2.9, 3.5),
        price=column("2.50", "3.10", "10.00"),
        paid=["0.50" if n % 3 else "0.00" for n in range(15)],
        n=list(range(15)),
    )


@pytest.mark.parametrize(
    ("column", "named"),
    [
        ("g", ["2.10", "2.1"]),
        ("g", ["2.10", 2.1]),
        ("ref", ["12E4", 120000]),
        ("native", ["2.10", "2.90"]),
        ("price", [2.5, "3.1"]),
    ],
)
def test_named_groups_take_their_own_rows_and_keep_their_names(data, column, named):
    # One leading row cannot show which spellings the column has.
    result = data.limited(hard=1).test(
        "welch_t_test", outcome_column="y", grouping_column=column, group_values=named
    )

    assert result["statistic"] == approx(WELCH.statistic)
    assert [x["group_value"] for x in result["group_summaries"]] == named
    assert result["receipt"]["request"]["group_values"] == named


def test_versions_are_groups_in_numeric_order_with_a_warning(data):
    result = data.test("kruskal_wallis_test", **BY_G)

    assert result["statistic"] == approx(stats.kruskal(A, B, C).statistic)
    assert [x["group_value"] for x in result["group_summaries"]] == [2.1, "2.10", 10.5]
    assert any("2.1, '2.10' are equal as numbers" in x for x in result["warnings"])


@pytest.mark.parametrize(
    ("column", "named", "where", "said"),
    [
        ("g", [2.1, 10.5], [{"column": "n", "op": "lt", "value": 6}], "has 2.1, 10.5 in"),
        ("g", ["10.50", "2.1"], [], "has '10.50' in"),
        ("native", ["2.1", "2.10"], [], "are one value"),
    ],
)
def test_no_group_stands_in_for_another(data, column, named, where, said):
    arguments = {"grouping_column": column, "group_values": named, "where": where}

    refusal = data.refusal("welch_t_test", outcome_column="y", **arguments)

    assert (refusal["code"], said in refusal["message"]) == ("invalid_group_values", True)


@pytest.mark.parametrize("hard", [100, 4, 2], ids=["rows", "few values", "many values"])
def test_a_profile_counts_each_spelling(data, hard):
    profile = data.limited(hard=hard).result("profile_table", columns=["g", "ref"])

    tops = [
        [(x["value"], x["count"]) for x in column["top_values"]] for column in profile["columns"]
    ]
    assert tops == [
        [("2.10", 6), ("2.1", 5), ("10.5", 4)],
        [("12E4", 6), ("120000", 5), ("1e3", 4)],
    ]


def test_versions_are_levels_of_a_model(data):
    model = data.result("fit_model", model="ols", outcome_column="y", predictors=["g"])

    found = {x["term"]: x["estimate"] for x in model["coefficients"]}
    means = [np.mean(ys) - np.mean(B) for ys in (A, C)]
    assert found == approx({"intercept": np.mean(B), "g=2.10": means[0], "g=10.5": means[1]})


def test_ids_that_look_like_exponents_are_clusters_of_their_own(data):
    model = data.result(
        "fit_model", model="ols", outcome_column="y", predictors=["n"], cluster_column="ref"
    )

    clusters = {"groups": np.repeat([0, 1, 2], [len(A), len(B), len(C)])}
    fit = sm.OLS(A + B + C, sm.add_constant(np.arange(15))).fit("qr", "cluster", clusters)
    assert model["coefficients"][1]["standard_error"] == approx(fit.bse[1])


def test_every_tool_finds_a_number_by_the_only_spelling_that_it_has(data):
    paid = pd.Series([n % 3 > 0 for n in range(15)])
    success = {"outcome_column": "paid", "success_value": "0.5"}
    arms = {"grouping_column": "price", "control_value": 2.5, "treatment_values": ["3.1"]}

    test = data.test("binomial_test", **success, null_value=0.5)
    model = data.result("fit_model", model="ols", **success, predictors=["n"])
    plan = data.result(
        "plan_experiment", metric="proportion", **success, minimum_effect=0.1, power=0.8
    )
    experiment = data.result("analyze_experiment", **arms, metrics=["y"])
    chart = data.result(
        "plot", kind="box", outcome_column="y", grouping_column="price", group_values=[3.1]
    )

    assert test["estimate"] == plan["baseline"] == approx(paid.mean())
    assert model["coefficients"][1]["estimate"] == approx(stats.linregress(range(15), paid).slope)
    assert experiment["comparisons"][0]["p_value"] == approx(WELCH.pvalue)
    assert chart["rows_included"] == len(B)


def test_such_text_is_still_a_number_as_an_outcome(data):
    result = data.test("one_sample_t_test", outcome_column="price", null_value=0)

    assert result["estimate"] == approx((6 * 2.5 + 5 * 3.1 + 4 * 10) / 15)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("run_test", {"test_id": "welch_anova", **BY_G}),
        ("fit_model", {"model": "ols", "outcome_column": "y", "predictors": ["g"]}),
    ],
)
def test_a_result_that_took_such_text_for_its_number_still_verifies(store, tool, arguments):
    before, now = (
        store.holding(**stacked(**dict(zip(names, (A, B, C), strict=True)))).result(
            tool, **arguments
        )
        for names in (("2.5", "3.1", "10"), ("2.50", "3.10", "10.00"))
    )

    verification = compare(before, now)

    assert (verification.data_changed, verification.differences) == (False, [])


def test_telling_spellings_apart_does_not_overflow_sqlites_parser(store_named):
    """Older versions have a fixed stack, and this is about the deepest statement that we send."""
    rows = pd.DataFrame([(i // 4, i * i % 7, i * i % 23) for i in range(48)], columns=[*"uxy"])
    data = store_named("sqlite").holding(**rows.to_dict("list")).limited(default=5, hard=5)
    columns = pd.get_dummies(rows.u, dtype=float).assign(x=rows.x)

    [slope] = data.result(
        "fit_model",
        model="ols",
        outcome_column="y",
        predictors=["x"],
        fixed_effects=["u"],
        standard_errors="hc3",
        where=[{"column": "x", "op": "ne", "value": 2.5}],
    )["coefficients"]

    assert slope["standard_error"] == approx(sm.OLS(rows.y, columns).fit(cov_type="HC3").bse["x"])

"""Weights and sampling units agree with R's `survey` 4.1.1, and unit means with SciPy.

In R, on the same columns, with `s <- svydesign(ids = ~1 or ~u, weights = ~w, data = d)`:
`svyttest(y ~ h, s)` and `svyttest(k ~ h, s)` with the sign turned, `svyttest(I(y - 18) ~ 0, s)`,
`svyttest(I(y - x) ~ 0, s)`, `svyttest(I(k - m) ~ 0, s)`, `regTermTest(svyglm(y ~ g, s), ~g)`,
`svychisq(~g + c, s)` and `svyciprop(~k, s)`.
"""

import math

import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from tests.support.results import assert_agrees, ends
from tests.support.stores import MemoryStore

ROWS = range(240)
COLUMNS = {
    "u": [i // 4 for i in ROWS],
    "g": ["abc"[i // 4 % 3] for i in ROWS],
    "h": ["ab"[i % 7 < 3] for i in ROWS],
    "w": [1 + i * i % 5 / 2 for i in ROWS],
    "y": [i * 37 % 23 + i // 4 * 13 % 17 for i in ROWS],
    "x": [i * 11 % 19 + i * 37 % 23 / 2 for i in ROWS],
    "k": [int(i * i * 3 % 11 + i // 4 % 5 > 6) for i in ROWS],
    "m": [int(i * 7 % 10 > 5) for i in ROWS],
    "c": [(i * 5 + i // 9) % 3 for i in ROWS],
}
FRAME = pd.DataFrame(COLUMNS)
BY_H = {"grouping_column": "h", "group_values": ["a", "b"]}
BY_G = {"outcome_column": "y", "grouping_column": "g", "group_values": ["a", "b"]}
# The arguments, then R's statistic and p-value with rows as the sampling units, and with `u`.
SURVEYED = {
    "welch_t_test": (
        {"outcome_column": "y", **BY_H},
        (-0.40327987405, 0.68710440153),
        (-0.41356135848, 0.68072057229),
    ),
    "one_sample_t_test": (
        {"outcome_column": "y", "null_value": 18},
        (1.3782844168, 0.16940978054),
        (1.1066947534, 0.27299493684),
    ),
    "paired_t_test": (
        {"outcome_column": "y", "second_column": "x"},
        (7.5445459021, 9.5713824039e-13),
        (5.9345673316, 1.7469078181e-07),
    ),
    "two_proportion_z_test": (
        {"outcome_column": "k", "success_value": 1, **BY_H},
        (-0.28503176639, 0.77586768068),
        (-0.26380779467, 0.79286308977),
    ),
    "mcnemar_test": (
        {"outcome_column": "k", "second_column": "m", "success_value": 1},
        (-0.76303108763, 0.44620049455),
        (-0.71404124225, 0.47806547152),
    ),
    "welch_anova": (
        {"outcome_column": "y", "grouping_column": "g"},
        (0.037395649454, 0.96330061564),
        (0.022648904563, 0.97761444978),
    ),
    "chi_square_test": (
        {"outcome_column": "c", "grouping_column": "g"},
        (0.043475303493, 0.99642448411),
        (0.1153283844, 0.97616519965),
    ),
}
small = MemoryStore(None).holding(**COLUMNS)


@pytest.fixture(scope="module")
def data(store):
    return store.holding(**COLUMNS).limited(hard=50)


@pytest.mark.parametrize("test_id", SURVEYED)
def test_weights_alone_agree_with_r(test_id):
    arguments, expected, _ = SURVEYED[test_id]

    assert_agrees(small.test(test_id, **arguments, weight_column="w"), *expected)


@pytest.mark.parametrize("test_id", SURVEYED)
def test_weights_with_sampling_units_agree_with_r(test_id):
    arguments, _, expected = SURVEYED[test_id]

    assert_agrees(small.test(test_id, **arguments, weight_column="w", unit_column="u"), *expected)


@pytest.mark.parametrize(
    ("unit", "interval"),
    [(None, (0.34840357151, 0.48399652082)), ("u", (0.32594417414, 0.50912076919))],
)
def test_a_weighted_share_has_the_logit_interval_on_every_engine(data, unit, interval):
    result = data.test(
        "binomial_test",
        outcome_column="k",
        success_value=1,
        null_value=0.5,
        weight_column="w",
        unit_column=unit,
    )

    assert result["estimate"] == approx(0.41458333333)
    assert ends(result) == approx(interval)


def test_a_weighted_correlation_has_the_delta_methods_error():
    """R: `svycontrast` of the five means' correlation, as atanh(r) / (SE / (1 - r^2))."""
    result = small.test(
        "pearson_correlation",
        outcome_column="y",
        second_column="x",
        weight_column="w",
        unit_column="u",
    )

    assert (result["estimate"], result["statistic"]) == approx((0.40475453071, 7.5833417619))


def test_equal_weights_give_the_plain_goodness_of_fit():
    even = MemoryStore(None).holding(g=list("a" * 4000 + "b" * 4150 + "c" * 3850), w=[2.5] * 12_000)

    result = even.test("goodness_of_fit_test", grouping_column="g", weight_column="w")

    assert result["p_value"] == approx(stats.chisquare([4000, 4150, 3850]).pvalue, rel=0.02)


@pytest.mark.parametrize(
    ("test_id", "reference"),
    [
        ("welch_t_test", lambda a, b: stats.ttest_ind(a, b, equal_var=False)),
        ("mann_whitney_u_test", stats.mannwhitneyu),
    ],
)
def test_a_test_of_amounts_is_that_of_the_units_means(data, test_id, reference):
    means = FRAME.groupby(["g", "u"]).y.mean()

    result = data.test(test_id, **BY_G, unit_column="u")

    assert_agrees(result, *reference(means["a"], means["b"]))
    assert (result["n_units"], result["rows_included"]) == (40, 160)


def test_units_in_both_groups_are_compared_with_themselves():
    before, after = ([i * 7 % 11 + i for i in range(40)], [i * 5 % 3 + i + 5 for i in range(40)])
    data = MemoryStore(None).holding(
        y=before + after, g=list("a" * 40 + "b" * 40), u=[*range(40)] * 2
    )

    result = data.test("welch_t_test", **BY_G, unit_column="u")

    assert result["statistic"] == approx(stats.ttest_rel(before, after).statistic)
    assert "40 unit(s) of 'u' have rows in several groups" in result["warnings"][0]
    assert "welch_t_test" in data.refusal("mann_whitney_u_test", **BY_G, unit_column="u")["message"]


@pytest.mark.parametrize(
    ("test_id", "arguments", "instead"),
    [
        ("student_t_test", BY_G | {"weight_column": "w"}, "welch_t_test"),
        ("kruskal_wallis_test", BY_G | {"weight_column": "w"}, "welch_anova"),
        (
            "fisher_exact_test",
            BY_G | {"outcome_column": "k", "success_value": 1, "unit_column": "u"},
            "two_proportion_z_test",
        ),
    ],
)
def test_a_test_with_no_sound_form_names_one_that_runs(test_id, arguments, instead):
    refusal = small.refusal(test_id, **arguments)

    assert (refusal["code"], f"Use {instead}" in refusal["message"]) == ("invalid_request", True)
    assert math.isfinite(small.test(instead, **arguments)["p_value"])


@pytest.mark.parametrize(
    ("role", "cells", "code", "phrase"),
    [
        ("count_column", [1, 2, 0.5, 1], "invalid_outcome_value", "go in weight_column"),
        ("weight_column", [1, 2, -1, 1], "invalid_outcome_value", "0 or more"),
        ("count_column", [0, 0, 0, 0], "insufficient_observations", "has 0 in 'n'"),
        ("weight_column", [0, 0, 0, 0], "insufficient_observations", "has 0 in 'n'"),
    ],
)
def test_a_bad_count_or_weight_is_refused_with_its_fix(role, cells, code, phrase):
    data = MemoryStore(None).holding(y=[1, 2, 4, 8], n=cells)

    refusal = data.refusal("one_sample_t_test", outcome_column="y", null_value=0, **{role: "n"})

    assert (refusal["code"], phrase in refusal["message"]) == (code, True)


@pytest.mark.parametrize(("cell", "success"), [(0, 1), (False, True), ("No", "Yes")])
def test_no_event_at_all_is_an_answer(cell, success):
    data = MemoryStore(None).holding(y=[cell] * 300)

    result = data.test("binomial_test", outcome_column="y", success_value=success, null_value=0.05)

    assert result["p_value"] == approx(stats.binomtest(0, 300, 0.05).pvalue)
    assert ends(result) == approx((0, 1 - 0.025 ** (1 / 300)))
    slip = data.refusal("binomial_test", outcome_column="y", success_value="won", null_value=0.05)
    assert slip["code"] == "invalid_success_value"

"""The Mantel-Haenszel test gives what statsmodels and R give, and says when pooling misleads."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from statsmodels.stats.contingency_tables import StratifiedTable

from tests.support.results import assert_agrees, close_to, ends
from tests.support.samples import TWO_GROUPS
from tests.support.stores import MemoryStore

holding = MemoryStore(None).holding
TEST, ARGUMENTS = "mantel_haenszel_test", TWO_GROUPS | {"second_column": "s", "success_value": 1}
BERKELEY = [
    (512, 313, 89, 19), (353, 207, 17, 8), (120, 205, 202, 391),
    (138, 279, 131, 244), (53, 138, 94, 299), (22, 351, 24, 317),
]  # fmt: skip


def counted(tables):
    """From each stratum's successes and failures in group a, and then in group b."""
    return {
        "s": np.arange(len(tables)).repeat(4).tolist(),
        "g": [*"aabb"] * len(tables),
        "y": [1, 0, 1, 0] * len(tables),
        "n": np.ravel(tables).tolist(),
    }


def result_for(tables, **arguments):
    return holding(**counted(tables)).test(TEST, **ARGUMENTS, count_column="n", **arguments)


def stratified(tables):
    return StratifiedTable([np.reshape(table, (2, 2)) for table in tables if sum(table) > 1])


@given(tables=st.lists(st.tuples(*[st.integers(0, 6)] * 4), min_size=1, max_size=6))
def test_it_equals_statsmodels_with_empty_margins_and_strata_of_one_row(store, tables):
    assume(any(a * d for a, _, _, d in tables) and any(b * c for _, b, c, _ in tables))
    columns = counted([*tables, (1, 0, 0, 0), (3, 0, 2, 0), (0, 0, 2, 2)])
    data = store.holding(**{x: np.repeat(columns[x], columns["n"]).tolist() for x in "sgy"})

    result, expected = data.test(TEST, **ARGUMENTS), stratified(tables)

    test = expected.test_null_odds(correction=False)
    assert (result["statistic"], result["p_value"]) == close_to((test.statistic, test.pvalue))
    assert result["estimate"] == close_to(expected.oddsratio_pooled)
    assert ends(result) == close_to(expected.oddsratio_pooled_confint())


def test_berkeleys_admissions_equal_rs_and_are_called_a_paradox():
    """mantelhaen.test(UCBAdmissions, correct = FALSE), and with alternative = "less"."""
    result, less = result_for(BERKELEY), result_for(BERKELEY, alternative="less")

    assert_agrees(result, 1.52460666044344, 0.21692369705552)
    assert ends(result) == close_to((0.77190736175935, 1.06032976443666))
    assert (less["p_value"], *ends(less)) == close_to((0.10846184852776, 0, 1.03361205178355))
    assert "44.5% in 'a' and 30.4% in 'b', which points the other way" in result["summary"]
    assert "62.1% against 82.4% in 0" in result["warnings"][0]


def test_opposite_effects_that_cancel_exactly_get_a_warning():
    result = result_for([(70, 30, 30, 70), (30, 70, 70, 30)])

    assert (result["estimate"], result["p_value"]) == approx((1, 1))
    assert "odds ratio differs" in result["warnings"][0]


@pytest.mark.parametrize(("strata", "size"), [(4, 200), (1500, 4)])
def test_a_common_odds_ratio_raises_no_warning_and_no_paradox(strata, size):
    rng = np.random.default_rng(0)
    odds = rng.lognormal(0, 0.5, strata)
    a, c = (rng.binomial(size, x / (1 + x)) for x in (1.5 * odds, odds))

    result = result_for(np.column_stack([a, size - a, c, size - c]))

    assert result["warnings"] == []
    assert "is higher in 'a'" in result["summary"]
    assert "paradox" not in result["summary"]


@pytest.mark.parametrize(("table", "estimate"), [((4, 0, 1, 3), None), ((0, 4, 3, 1), 0)])
def test_an_empty_diagonal_has_a_p_value_and_no_interval(table, estimate):
    result = result_for([table, table])

    assert (result["estimate"], result["confidence_interval"]) == (estimate, None)
    assert f"is {'lower' if estimate == 0 else 'higher'} in 'a'" in result["summary"]
    assert [concern["code"] for concern in result["concerns"]] == ["small_counts"]


def test_strata_that_hold_one_group_are_pointed_out_or_refused():
    apart = [(20, 20, 0, 0), (0, 0, 20, 20)]

    refusal = holding(**counted(apart)).refusal(TEST, **ARGUMENTS, count_column="n")

    assert "No value of 's' has both groups" in refusal["message"]
    assert "50% of the rows" in result_for([*apart, (20, 20, 20, 20)])["warnings"][0]

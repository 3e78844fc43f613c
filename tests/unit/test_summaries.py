"""A summary leads with the answer, in the reader's units, and never contradicts its interval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from tests.support.results import ONE_COLUMN, ends
from tests.support.samples import TWO_GROUPS, A, B, sides, stacked, varied
from tests.support.stores import MemoryStore
from tests.support.trial import healthy_trial

holding = MemoryStore(None).holding


def flags(yes, no):
    return [1] * yes + [0] * no


def test_a_clear_difference_gives_its_direction_both_means_and_the_range():
    test = stats.ttest_ind(A, B, equal_var=False)
    far, near = (f"{-end:.3g}" for end in test.confidence_interval())

    summary = holding(**stacked(a=A, b=B)).test("welch_t_test", **TWO_GROUPS)["summary"]

    assert summary == (
        f"'y' is lower in 'a': a mean of {np.mean(A):.1f} in 'a' against {np.mean(B):.1f} in 'b' "
        f"(95% interval, {near} to {far} lower; p = {test.pvalue:.2g})."
    )


def test_a_large_p_value_gives_the_range_that_the_data_fit():
    reach = stats.ttest_ind(A, A, equal_var=False).confidence_interval().high

    summary = holding(**stacked(a=A, b=A)).test("welch_t_test", **TWO_GROUPS)["summary"]

    assert summary.startswith("No clear difference in 'y'")
    assert f"anything from {reach:.3g} lower to {reach:.3g} higher" in summary


def test_rates_are_in_percent_and_their_difference_in_points():
    data = holding(**stacked(a=flags(190, 810), b=flags(140, 860)))

    summary = data.test("two_proportion_z_test", **TWO_GROUPS, success_value=1)["summary"]

    assert summary.startswith("The rate of 'y' is higher in 'a': 19% in 'a' against 14% in 'b'")
    assert "points higher" in summary


def test_close_figures_get_enough_digits_to_tell_them_apart():
    y = [1000.01, 1000.02, 1000.03]

    summary = holding(y=y).test("one_sample_t_test", **ONE_COLUMN, null_value=1000)["summary"]

    assert "it is 1,000.02" in summary
    assert f"to {stats.ttest_1samp(y, 1000).confidence_interval().high:,.3f}" in summary


def test_a_p_value_is_never_rounded_onto_alpha():
    assert [wording.p_in_words(p, 0.05) for p in (0.04996, 0.0504)] == ["p = 0.04996", "p = 0.0504"]


def test_a_rank_test_that_unequal_spreads_mislead_claims_nothing():
    wide, narrow = [*range(-60, -50), *range(50, 70)], np.linspace(-3, 3, 600).tolist()

    result = holding(**stacked(a=wide, b=narrow)).test("mann_whitney_u_test", **TWO_GROUPS)

    assert stats.mannwhitneyu(wide, narrow).pvalue < 0.05
    assert ends(result)[0] < 0.5
    assert result["summary"].startswith("Do not rely on this result, because the groups' spreads")
    assert "borderline" in result["summary"]


@pytest.mark.parametrize(("test_id", "null"), [("welch_t_test", 0), ("mann_whitney_u_test", 0.5)])
@given(a=varied(4), b=varied(4), shift=st.integers(-60, 60), side=sides)
def test_a_claim_is_made_only_where_the_test_and_its_interval_agree(
    test_id, null, a, b, shift, side
):
    data = holding(**stacked(a=[x + shift for x in a], b=b))

    result = data.test(test_id, **TWO_GROUPS, alternative=side)

    lower, upper = ends(result) if result["confidence_interval"] else [result["estimate"]] * 2
    is_claimed = not any(x in result["summary"] for x in ("No clear", "borderline"))
    assert is_claimed == (result["significant"] and not lower <= null <= upper)
    assert not is_claimed or ("higher in 'a'" in result["summary"]) == (lower > null)


@pytest.mark.parametrize("test_id", CATALOGUE)
def test_every_test_has_a_summary_of_its_own(test_id):
    summary = holding(**healthy_trial()).test(test_id, **CATALOGUE[test_id].guide.example)[
        "summary"
    ]

    assert "evidence at the" not in summary
    assert "None" not in summary

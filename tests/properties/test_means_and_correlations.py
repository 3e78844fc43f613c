"""Tests from moments give what SciPy and statsmodels give on the rows, whatever the shift."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.stats.weightstats import ttost_ind

from stat_agent_mcp.domain.summarising.summaries import Moments
from tests.support.results import (
    ALL_GROUPS,
    ONE_COLUMN,
    TWO_COLUMNS,
    assert_agrees,
    close_to,
    ends,
    gaps,
    named,
    pairs,
    side_by_side,
)
from tests.support.samples import TWO_GROUPS, offsets, quarters, scipy_side, sides, stacked, varied
from tests.support.stores import MemoryStore

pytestmark = pytest.mark.filterwarnings("ignore:Precision loss")
several = st.lists(varied(), min_size=2, max_size=4)


@given(a=varied(), b=varied(), offset=offsets, gaps=gaps, side=sides)
def test_student_equals_scipy(store, a, b, offset, gaps, side):
    data = store.holding(**stacked(offset, gaps, a=a, b=b))

    result = data.test("student_t_test", **TWO_GROUPS, alternative=side)

    expected = stats.ttest_ind(a, b, alternative=scipy_side(side))
    assert_agrees(result, *expected)
    assert ends(result) == close_to(tuple(expected.confidence_interval()))


@given(a=varied(), b=varied(), offset=offsets, gaps=gaps, margin=st.integers(1, 60))
def test_equivalence_equals_statsmodels(store, a, b, offset, gaps, margin):
    data = store.holding(**stacked(offset, gaps, a=a, b=b))

    result = data.test("equivalence_test", **TWO_GROUPS, equivalence_margin=margin)

    assert result["p_value"] == approx(ttost_ind(a, b, -margin, margin, usevar="unequal")[0])
    interval = stats.ttest_ind(a, b, equal_var=False).confidence_interval(0.9)
    assert ends(result) == close_to(tuple(interval))
    assert result["significant"] == (-margin < interval.low and interval.high < margin)


@given(y=varied(), null=quarters, offset=offsets, gaps=gaps, side=sides)
def test_one_sample_equals_scipy(store, y, null, offset, gaps, side):
    data = store.holding(**side_by_side(y, y, offset, min(gaps, 1)))

    result = data.test(
        "one_sample_t_test", **ONE_COLUMN, null_value=null + offset, alternative=side
    )

    expected = stats.ttest_1samp(y, null, alternative=scipy_side(side))
    assert_agrees(result, *expected)
    shifted = [end + offset for end in expected.confidence_interval()]
    assert ends(result) == close_to(shifted, rel=1e-12)
    assert result["effect_size"] == close_to((np.mean(y) - null) / np.std(y, ddof=1))


@given(columns=pairs(min_size=2), offset=offsets, gaps=gaps, side=sides)
def test_paired_equals_scipy(store, columns, offset, gaps, side):
    data = store.holding(**side_by_side(*columns, offset, gaps))

    result = data.test("paired_t_test", **TWO_COLUMNS, alternative=side)

    expected = stats.ttest_rel(*columns, alternative=scipy_side(side))
    assert_agrees(result, *expected)
    assert ends(result) == close_to(tuple(expected.confidence_interval()))


@pytest.mark.parametrize("test_id", ["one_way_anova", "welch_anova"])
@given(samples=several, offset=offsets, gaps=gaps)
def test_anova_equals_scipy(store, test_id, samples, offset, gaps):
    data = store.holding(**stacked(offset, gaps, **named(samples)))

    result = data.test(test_id, **ALL_GROUPS)

    expected = stats.f_oneway(*samples, equal_var=test_id == "one_way_anova")
    assume(expected.statistic > 1e-9)  # SciPy's sums can leave a zero just below it.
    assert_agrees(result, *expected)
    within = sum(len(sample) * np.var(sample) for sample in samples)
    rows = np.concatenate(samples)
    assert result["effect_size"] == close_to(1 - within / (len(rows) * rows.var()))
    adjusted = 1 - within / (len(rows) - len(samples)) / rows.var(ddof=1)
    assert result["estimate"] == close_to(max(0, adjusted))


@pytest.mark.parametrize("test_id", ["one_way_anova", "welch_anova"])
@settings(max_examples=3)  # SciPy takes seconds over each.
@given(samples=st.lists(varied(min_size=3), min_size=3, max_size=3), offset=offsets)
def test_comparisons_equal_scipys_tukey_and_games_howell(test_id, samples, offset):
    data = MemoryStore(None).holding(**stacked(offset, **named(samples)))

    comparisons = data.test(test_id, **ALL_GROUPS)["comparisons"]

    expected = stats.tukey_hsd(*samples, equal_var=test_id == "one_way_anova")
    low, high = expected.confidence_interval()
    for found, pair in zip(comparisons, combinations(range(3), 2), strict=True):
        assert [found["first"], found["second"]] == ["abc"[position] for position in pair]
        assert found["adjusted_p_value"] == close_to(expected.pvalue[pair], rel=1e-6)
        assert ends(found) == close_to((low[pair], high[pair]), rel=1e-6)


@given(columns=pairs(), offset=offsets, gaps=gaps, side=sides)
def test_pearson_equals_scipy(store, columns, offset, gaps, side):
    expected = stats.pearsonr(*columns, alternative=scipy_side(side))
    assume(abs(expected.statistic) < 0.9999)
    data = store.holding(**side_by_side(*columns, offset, gaps))

    result = data.test("pearson_correlation", **TWO_COLUMNS, alternative=side)

    assert (result["estimate"], result["p_value"]) == close_to(tuple(expected))
    assert ends(result) == close_to(tuple(expected.confidence_interval()))


@given(columns=pairs(), offset=offsets, gaps=gaps, side=sides)
def test_spearman_equals_scipy(store, columns, offset, gaps, side):
    expected = stats.spearmanr(*columns, alternative=scipy_side(side))
    assume(abs(expected.statistic) < 0.9999)
    data = store.holding(**side_by_side(*columns, offset, gaps))

    result = data.test("spearman_correlation", **TWO_COLUMNS, alternative=side)

    assert (result["estimate"], result["p_value"]) == close_to(tuple(expected))


@given(first=varied(), second=varied(), copies=st.integers(2, 5))
def test_moments_pool_by_their_weights_and_still_count_their_rows(first, second, copies):
    light, heavy = (Moments.from_rows(np.array(x)[:, None]) for x in (first, second))
    heavy = replace(heavy, comoments=copies * heavy.comoments, weight=copies * heavy.n)

    pooled = light.pooled_with(heavy).of(0)

    expanded = [*first, *second * copies]
    assert (pooled.n, pooled.weight) == (len(first) + len(second), len(expanded))
    assert (pooled.mean, pooled.variance) == approx((np.mean(expanded), np.var(expanded, ddof=1)))

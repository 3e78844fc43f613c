"""Tests from rank sums, and those that need the rows, give what SciPy gives."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from stat_agent_mcp.domain.corrections import holm
from tests.support.results import (
    ALL_GROUPS,
    ONE_COLUMN,
    assert_agrees,
    close_to,
    ends,
    gaps,
    named,
    pairs,
    side_by_side,
)
from tests.support.samples import TWO_GROUPS, offsets, quarters, scipy_side, sides, stacked, varied

ordinal = st.lists(st.integers(1, 5).map(float), min_size=1, max_size=60)
untied = st.lists(quarters, min_size=2, max_size=70, unique=True)
two_samples = st.tuples(ordinal, ordinal) | untied.map(lambda ys: (ys[::3], ys[1::3] + ys[2::3]))
lifetimes = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 1)), min_size=2, max_size=20)


@given(samples=two_samples, offset=offsets, gaps=gaps, side=sides)
def test_mann_whitney_equals_scipy(store, samples, offset, gaps, side):
    a, b = samples
    assume(len({*a, *b}) > 1)
    data = store.holding(**stacked(offset, gaps, a=a, b=b, c=[0.0]))

    result = data.test("mann_whitney_u_test", **TWO_GROUPS, alternative=side)

    is_exact = len({*a, *b}) == len(a) + len(b) and max(len(a), len(b)) < 50
    method = "exact" if is_exact else "asymptotic"
    assert_agrees(result, *stats.mannwhitneyu(a, b, alternative=scipy_side(side), method=method))
    assert result["effect_size"] == close_to(np.sign(np.subtract.outer(a, b)).mean())


@given(a=varied(), b=varied())
def test_the_mann_whitney_interval_follows_from_every_pair_of_rows(store, a, b):
    wins = (np.sign(np.subtract.outer(a, b)) + 1) / 2
    chance = wins.mean()
    assume(0 < chance < 1)

    result = store.holding(**stacked(a=a, b=b)).test("mann_whitney_u_test", **TWO_GROUPS)

    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    centre, scale = stats.logistic.ppf(chance), error / (chance * (1 - chance))
    logits = stats.t.interval(0.95, min(wins.shape) - 1, centre, scale)
    assert ends(result) == close_to(tuple(stats.logistic.cdf(logits)))


@given(columns=pairs(2, 60), offset=offsets, gaps=gaps, side=sides, paired=st.booleans())
def test_wilcoxon_equals_scipy(store, columns, offset, gaps, side, paired):
    y, x = columns
    data = store.holding(**side_by_side(y, x, offset, gaps if paired else min(gaps, 1)))
    reference = {"second_column": "x"} if paired else {"null_value": x[0] + offset}

    result = data.test("wilcoxon_signed_rank_test", **ONE_COLUMN, **reference, alternative=side)

    change = np.subtract(y, x if paired else x[0])
    is_exact = len(y) < 50 and change.all() and len(set(abs(change))) == len(y)
    options = {"method": "exact" if is_exact else "asymptotic", "correction": True}
    assert_agrees(
        result,
        stats.wilcoxon(change, alternative="greater", **options).statistic,
        stats.wilcoxon(change, alternative=scipy_side(side), **options).pvalue,
    )


@given(samples=st.lists(varied() | ordinal, min_size=2, max_size=5), offset=offsets, gaps=gaps)
def test_kruskal_wallis_equals_scipy(store, samples, offset, gaps):
    assume(np.ptp(np.concatenate(samples)))
    expected = stats.kruskal(*samples)
    assume(expected.statistic > 1e-9)
    data = store.holding(**stacked(offset, gaps, **named(samples)))

    assert_agrees(data.test("kruskal_wallis_test", **ALL_GROUPS), *expected)


@given(a=varied(), b=varied())
def test_dunns_comparison_of_two_groups_is_the_uncorrected_mann_whitney(store, a, b):
    result = store.holding(**stacked(a=a, b=b)).test("kruskal_wallis_test", **ALL_GROUPS)

    expected = stats.mannwhitneyu(a, b, use_continuity=False, method="asymptotic")
    assert result["comparisons"][0]["adjusted_p_value"] == close_to(expected.pvalue)


def test_holms_adjustment_multiplies_by_the_tests_left_and_never_steps_back():
    assert holm([0.01, 0.04, 0.03, 0.005]) == close_to([0.03, 0.06, 0.06, 0.02])
    assert (holm([0.6, 0.7]), holm([0.2]), holm([])) == ([1, 1], [0.2], [])


@given(samples=st.lists(varied(min_size=3), min_size=2, max_size=4), offset=offsets, gaps=gaps)
def test_levene_equals_scipy(store, samples, offset, gaps):
    assume(any(np.ptp(abs(sample - np.median(sample))) for sample in samples))
    data = store.holding(**stacked(offset, gaps, **named(samples)))

    assert_agrees(data.test("levene_test", **ALL_GROUPS), *stats.levene(*samples))


@given(y=varied(min_size=4), offset=offsets, gaps=st.integers(0, 1))
def test_shapiro_wilk_equals_scipy(store, y, offset, gaps):
    data = store.holding(**side_by_side(y, y, offset, gaps))

    assert_agrees(data.test("shapiro_wilk_test", **ONE_COLUMN), *stats.shapiro(y))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(a=lifetimes, b=lifetimes, offset=offsets.map(abs), gaps=gaps)
def test_log_rank_equals_scipy(store, a, b, offset, gaps):
    a, b = [(1, 1), *a], [(6, 0), *b]  # An event while both groups are at risk.
    times, events = zip(*a, *b, strict=True)
    data = store.holding(
        g=["a"] * len(a) + ["b"] * (len(b) + gaps),
        y=[time + offset for time in times] + [3.0] * gaps,
        x=[*events] + [None] * gaps,
    )

    result = data.test("log_rank_test", **TWO_GROUPS, second_column="x", success_value=1)

    expected = stats.logrank(
        *(
            stats.CensoredData.right_censored([t for t, _ in g], [not e for _, e in g])
            for g in (a, b)
        )
    )
    assert_agrees(result, expected.statistic**2, expected.pvalue)

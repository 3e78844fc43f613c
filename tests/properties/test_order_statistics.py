"""The quantile, Kolmogorov-Smirnov, Levene and log-rank tests, with more rows than the limit."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.duration.survfunc import survdiff

from stat_agent_mcp.domain.procedures.quantiles import QuantileTest
from stat_agent_mcp.domain.verification import compare
from tests.support.results import ALL_GROUPS, assert_agrees, close_to, ends, gaps, named
from tests.support.samples import TWO_GROUPS, offsets, quarters, sides, stacked, varied
from tests.support.stores import MemoryStore

holding = MemoryStore(None).holding
ratings = st.lists(st.integers(1, 5).map(float), min_size=20, max_size=60)
samples = varied(20, 60) | ratings
shares = st.sampled_from([0.25, 0.5, 0.7])
SCIPY_SIDE = {"two_sided": "two-sided", "less": "greater", "greater": "less"}


def past_the_limit(data):
    return data.limited(default=3, hard=3)


def quantile_finding(a, b, **arguments):
    test = QuantileTest(**TWO_GROUPS, **arguments)
    return test.conclude(holding(**stacked(a=a.tolist(), b=b.tolist())).summarise(test.need()))


@given(a=samples, b=samples, share=shares, offset=offsets, gaps=gaps)
def test_quantiles_equal_numpys(store, a, b, share, offset, gaps):
    assume(len({*a, *b}) > 1)
    data = past_the_limit(store.holding(**stacked(offset, gaps, a=a, b=b)))

    result = data.test("quantile_test", **TWO_GROUPS, quantile=share)

    expected = [np.quantile(x, share) for x in (a, b)]
    assert result["estimate"] == close_to(expected[0] - expected[1])
    found = [group["quantile"] for group in result["group_summaries"]]
    assert found == approx(np.add(expected, offset), rel=1e-15, abs=1e-12)
    assert ends(result)[0] <= result["estimate"] <= ends(result)[1]


@given(a=samples, b=samples, shift=st.integers(0, 30), share=shares, side=sides)
def test_a_quantiles_interval_just_reaches_zero_at_its_p_value(a, b, shift, share, side):
    a, b, arguments = np.add(a, shift), np.array(b), {"quantile": share, "alternative": side}
    assume(len({*a, *b}) > 1)
    p_value = quantile_finding(a, b, **arguments).p_value

    for alpha in (0.05, p_value * 0.999, p_value * 1.001):
        if alpha < 0.5:
            interval = quantile_finding(a, b, **arguments, alpha=alpha).confidence_interval
            lower, upper = ends({"confidence_interval": dict(interval)})
            assert (not lower <= 0 <= upper) == (p_value < alpha)


@pytest.mark.parametrize(("n", "share", "above"), [(20, 0.5, 16), (60, 0.9, 12), (40, 0.25, 36)])
def test_against_a_known_value_the_quantile_test_is_the_sign_test(n, share, above):
    """A value lies at 0, since the sign test's p-value holds just there and we interpolate."""
    a = np.arange(n) - (n - above + 0.0)

    finding = quantile_finding(a, np.zeros(2000), quantile=share, alternative="greater")

    assert finding.p_value == approx(stats.binomtest(above, n, 1 - share, "greater").pvalue)


NULLS = {
    "unequal spreads": (0.5, lambda rng: (rng.normal(0, 5, 25), rng.normal(size=100)), 2),
    "a long tail": (0.9, lambda rng: rng.lognormal(size=(2, 120)), 1),
    "ratings on the edge": (
        0.5,
        lambda rng: (rng.choice([3, 4], 80, p=[0.501, 0.499]), rng.integers(2, 5, 80)),
        0,
    ),
}


@pytest.mark.parametrize(("share", "draw", "fewest"), NULLS.values(), ids=NULLS)
def test_equal_quantiles_are_rarely_called_different(share, draw, fewest):
    draws = (draw(np.random.default_rng(seed)) for seed in range(150))

    alarms = sum(quantile_finding(a, b, quantile=share).p_value < 0.05 for a, b in draws)

    assert fewest <= alarms <= stats.binom.isf(0.01, 150, 0.05)


def test_on_many_rows_a_medians_interval_meets_the_normal_limit():
    bell = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)

    interval = quantile_finding(3 * bell + 1, bell).confidence_interval

    margin = 1.96 * np.sqrt(np.pi / 2 * (9 + 1) / 4000)
    assert (1 - interval.lower, interval.upper - 1) == approx((margin, margin), rel=0.02)


def test_a_quantile_needs_rows_beyond_it_and_is_unbounded_past_the_extremes():
    data = holding(**stacked(a=range(50), b=range(100, 150)))

    refusal = data.refusal("quantile_test", **TWO_GROUPS, quantile=0.99)
    result = data.test("quantile_test", **TWO_GROUPS, quantile=0.9, alpha=0.001)

    assert "99th percentile needs 500 in each group" in refusal["message"]
    assert ends(result) == (-np.inf, np.inf)
    assert result["p_value"] == approx(2 * 0.9**50)
    assert "small_counts" in [concern["code"] for concern in result["concerns"]]


def test_equal_medians_of_ratings_are_not_read_as_equal_groups():
    data = holding(**stacked(a=[1] * 30 + [4] * 70, b=[5] * 30 + [4] * 70))

    result = data.test("quantile_test", **TWO_GROUPS)

    assert (ends(result), result["p_value"]) == ((0, 0), 1)
    assert "can hide a shift" in result["warnings"][0]


@pytest.mark.filterwarnings("ignore:ks_2samp")
@given(a=varied() | ratings, b=varied() | ratings, offset=offsets, gaps=gaps, side=sides)
def test_kolmogorov_smirnov_equals_scipy(store, a, b, offset, gaps, side):
    assume(len({*a, *b}) > 1)
    data = past_the_limit(store.holding(**stacked(offset, gaps, b=b, a=a)))

    result = data.test("kolmogorov_smirnov_test", **TWO_GROUPS, alternative=side)

    assert_agrees(result, *stats.ks_2samp(a, b, SCIPY_SIDE[side]))
    for group, sample in zip(result["group_summaries"], (a, b), strict=True):
        assert group["proportion"] == approx(np.mean(np.add(sample, offset) <= group["quantile"]))


@pytest.mark.parametrize("side", SCIPY_SIDE)
def test_kolmogorov_smirnov_equals_scipy_past_the_exact_sizes(side):
    values, counts = np.arange(50.0), (np.arange(50) + 300, np.full(50, 7) + np.arange(50) // 15)
    data = holding(**stacked(a=values, b=values), n=np.concatenate(counts).tolist())

    result = data.test("kolmogorov_smirnov_test", **TWO_GROUPS, count_column="n", alternative=side)

    assert_agrees(result, *stats.ks_2samp(*(values.repeat(n) for n in counts), SCIPY_SIDE[side]))


def test_the_summary_says_where_the_distributions_differ_most():
    data = holding(**stacked(a=range(100), b=[*range(50), *range(200, 250)]))

    summary = data.test("kolmogorov_smirnov_test", **TWO_GROUPS)["summary"]

    assert "is at 99: 100% of 'a' are at or below it, against 50% of 'b'" in summary


@given(groups=st.lists(varied(min_size=3), min_size=2, max_size=4), offset=offsets, gaps=gaps)
def test_levene_in_the_engine_equals_scipy(store, groups, offset, gaps):
    assume(any(np.ptp(abs(sample - np.median(sample))) for sample in groups))
    data = store.holding(**stacked(offset, gaps, **named(groups)))

    result = past_the_limit(data).test("levene_test", **ALL_GROUPS)

    assert_agrees(result, *stats.levene(*groups))
    deviations = [group["standard_deviation"] for group in result["group_summaries"]]
    assert deviations == close_to([np.std(sample, ddof=1) for sample in groups])
    assert compare(result, data.test("levene_test", **ALL_GROUPS)).differences == []


def test_levenes_summary_names_the_wider_group():
    data = holding(**stacked(a=range(40), b=range(0, 400, 10)))

    summary = data.test("levene_test", **ALL_GROUPS)["summary"]

    assert summary.startswith("'y' is more spread out in 'b' than in 'a'")
    assert "100 from the median in 'b' and 10 in 'a'" in summary


@pytest.mark.parametrize("groups", [3, 60])  # Sixty have more pairs than one statement holds.
def test_log_rank_in_the_engine_equals_statsmodels(store, groups):
    rng = np.random.default_rng(groups)
    g, y, x = np.arange(300) % groups, rng.exponential(size=300), rng.binomial(1, 0.7, 300)
    data = past_the_limit(store.holding(g=g.tolist(), y=y.tolist(), x=x.tolist()))

    result = data.test("log_rank_test", **ALL_GROUPS, second_column="x", success_value=1)

    assert_agrees(result, *survdiff(y, x, g))


TESTS = ["quantile_test", "kolmogorov_smirnov_test", "levene_test"]
counted_rows = st.lists(st.tuples(quarters, st.integers(0, 4)), min_size=10, max_size=20)


def assert_same_answer(found, expected):
    for name in ("statistic", "p_value", "estimate"):
        assert found[name] == (None if expected[name] is None else close_to(expected[name]))
    assert found["group_summaries"] == [approx(x) for x in expected["group_summaries"]]


@pytest.mark.parametrize("test_id", TESTS)
@given(a=counted_rows, b=counted_rows)
def test_counts_give_the_answer_of_the_expanded_table(store, test_id, a, b):
    a, b = ([*rows, (0.0, 6), (1.0, 3), (7.0, 1)] for rows in (a, b))
    columns = stacked(a=[y for y, _ in a], b=[y for y, _ in b]) | {"n": [n for _, n in a + b]}
    expanded = {name: np.repeat(columns[name], columns["n"]).tolist() for name in "gy"}

    found = past_the_limit(store.holding(**columns)).test(test_id, **TWO_GROUPS, count_column="n")

    assert_same_answer(found, holding(**expanded).test(test_id, **TWO_GROUPS))


@pytest.mark.parametrize("test_id", TESTS)
def test_units_give_the_answer_of_their_means(store, test_id):
    y = np.random.default_rng(0).integers(0, 99, (40, 4)).astype(float)
    units = np.arange(40).repeat(4)
    data = store.holding(u=units.tolist(), g=[*"b" * 60, *"a" * 100], y=y.ravel().tolist())

    found = past_the_limit(data).test(test_id, **TWO_GROUPS, unit_column="u")

    means = holding(g=[*"b" * 15, *"a" * 25], y=y.mean(axis=1).tolist())
    assert_same_answer(found, means.test(test_id, **TWO_GROUPS))

"""Refusals, and results at the edges: tiny samples, constants, huge counts and many groups."""

import json
import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.stats.contingency import odds_ratio

from stat_agent_mcp.domain.procedures import post_hoc
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.domain.procedures.exact_counts import ConditionalOdds
from stat_agent_mcp.domain.wire.results import MAX_REPLY_CHARACTERS
from tests.support.results import ALL_GROUPS, TWO_COLUMNS, assert_agrees, ends
from tests.support.samples import TWO_GROUPS, A, B, stacked
from tests.support.stores import MemoryStore
from tests.support.trial import healthy_trial

STORES = ["memory", "sqlite"]

holding = MemoryStore(None).holding
YES = TWO_GROUPS | {"success_value": 1}
NEEDING_ROWS = {"shapiro_wilk_test"}


@pytest.mark.parametrize(
    ("test_id", "arguments", "columns", "fitting"),
    [
        ("two_proportion_z_test", YES, stacked(a=[1, 0, 0], b=[1, 1, 0]), "fisher_exact_test"),
        ("two_proportion_z_test", YES, stacked(a=A, b=B), "welch_t_test"),
        ("fisher_exact_test", YES, stacked(a=[0, 1], b=[1, 2]), "chi_square_test"),
        ("welch_t_test", TWO_GROUPS, {"g": [*"aabb"], "y": [*"uvuv"]}, "chi_square_test"),
        ("welch_anova", ALL_GROUPS, stacked(a=A, b=[3, 3]), "kruskal_wallis_test"),
        ("chi_square_test", ALL_GROUPS, stacked(a=range(101), b=B), "welch_anova"),
    ],
)
def test_a_refusal_names_the_test_that_fits(test_id, arguments, columns, fitting):
    assert fitting in holding(**columns).refusal(test_id, **arguments)["message"]


@pytest.mark.parametrize("test_id", CATALOGUE)
def test_only_one_test_is_bound_by_the_hard_limit_and_it_offers_a_sample(store, test_id):
    data = store.holding(**healthy_trial()).limited(default=100, hard=100)
    example = CATALOGUE[test_id].guide.example

    if test_id in NEEDING_ROWS:
        assert "scope='sample' with max_rows=100" in data.refusal(test_id, **example)["message"]
        assert data.test(test_id, **example, scope="sample", max_rows=100)["rows_included"] == 100
    else:
        assert data.test(test_id, **example)["rows_included"] == 300


@pytest.mark.parametrize("test_id", CATALOGUE)
@pytest.mark.parametrize("is_constant", [False, True])
def test_tiny_or_constant_data_gets_an_answer_or_a_reason(test_id, is_constant):
    for rows in range(7):
        columns = healthy_trial(rows)
        if is_constant:
            columns = dict.fromkeys(columns, [1] * rows)
        data = holding(**columns | {"arm": [*"ABABAB"][:rows]})

        reply = data.reply(
            "run_test", table="t", test_id=test_id, **CATALOGUE[test_id].guide.example
        )

        assert reply.get("code") != "internal_error"
        if is_constant and reply["status"] == "success":
            assert test_id in {"binomial_test", "goodness_of_fit_test"}


@pytest.mark.parametrize("test_id", ["one_way_anova", "welch_anova", "kruskal_wallis_test"])
def test_a_hundred_groups_fit_in_a_reply_that_says_which_pairs_it_shows(store, test_id):
    y = np.random.default_rng(0).normal(size=2000).tolist()
    data = store.holding(g=[*range(100)] * 20, y=y)

    reply = data.reply("run_test", table="t", test_id=test_id, **ALL_GROUPS)

    assert len(json.dumps(reply, separators=(",", ":"))) < MAX_REPLY_CHARACTERS
    assert len(reply["result"]["group_summaries"]) == 100
    assert "of 4,950 pairs" in reply["result"]["warnings"][0]


def test_the_share_of_variance_lies_inside_its_interval_even_with_many_groups():
    y = np.random.default_rng(0).normal(size=2000) + np.arange(2000) % 100 / 200
    result = holding(g=[*range(100)] * 20, y=y.tolist()).test("one_way_anova", **ALL_GROUPS)

    lower, upper = ends(result)
    assert lower < result["estimate"] < upper < result["effect_size"]


def test_equal_sample_means_are_not_given_an_interval_from_zero_to_zero():
    result = holding(**stacked(a=A, b=A)).test("one_way_anova", **ALL_GROUPS)

    assert result["confidence_interval"] is None


@pytest.mark.parametrize(("groups", "df"), [(3, 1), (3, 27.5), (12, 4), (100, 2), (100, 5000)])
def test_the_studentized_range_equals_scipys(groups, df):
    for t in (0.5, 3, 5, post_hoc.critical_t(0.01, groups, df)):
        expected = stats.studentized_range.sf(t * math.sqrt(2), groups, df)
        assert post_hoc.tail(t, groups, df) == approx(expected, rel=1e-7, abs=1e-10)
    assert expected == approx(0.01)


@pytest.mark.parametrize("table", [[[1, 2100], [2100, 50_000]], [[900, 1100], [1000, 1000]]])
def test_the_odds_ratio_stays_exact_when_the_margins_are_large(table):
    odds, expected = ConditionalOdds(table, 0.05), odds_ratio(table)

    assert odds.estimate == approx(expected.statistic)
    assert odds.ends(0.025) == approx(tuple(expected.confidence_interval()))


def test_the_odds_ratio_of_huge_counts_meets_the_normal_limit():
    table = np.array([[10**7, 10**9], [2 * 10**7, 10**9]])

    limit = np.exp(stats.norm.interval(0.95, math.log(0.5), math.sqrt((1 / table).sum())))
    assert ConditionalOdds(table.tolist(), 0.05).ends(0.025) == approx(limit, rel=1e-6)


@pytest.mark.parametrize(("side", "orders"), [("two_sided", 2), ("greater", 1), ("less", 24)])
def test_a_perfect_order_of_four_rows_has_the_chance_of_a_shuffle(side, orders):
    data = holding(y=[1, 2, 3, 4], x=[1, 4, 9, 16])

    result = data.test("spearman_correlation", **TWO_COLUMNS, alternative=side)

    assert result["p_value"] == approx(orders / 24)


def test_rounding_noise_in_a_difference_breaks_no_tie(store):
    data = store.holding(y=[0.3, 0.1, 1.1, 2.5], x=[0.2, 0.2, 1.0, 2.0])

    result = data.test("wilcoxon_signed_rank_test", **TWO_COLUMNS)

    assert result["statistic"] == stats.wilcoxon([1, -1, 1, 5], alternative="greater").statistic


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_welchs_p_value_does_not_depend_on_the_unit(unit):
    data = holding(**stacked(a=np.multiply(A, unit).tolist(), b=np.multiply(B, unit).tolist()))

    assert_agrees(data.test("welch_t_test", **TWO_GROUPS), *stats.ttest_ind(A, B, equal_var=False))

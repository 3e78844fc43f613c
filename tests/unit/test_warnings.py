"""Each warning fires where a statistician would give it, and healthy data hears none."""

import numpy as np
import pytest
from scipy import stats

from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from tests.support.results import ALL_GROUPS, ONE_COLUMN, TWO_COLUMNS, side_by_side
from tests.support.samples import TWO_GROUPS, stacked
from tests.support.stores import MemoryStore
from tests.support.trial import healthy_trial

STORES = ["memory", "sqlite"]

holding = MemoryStore(None).holding
YES = TWO_GROUPS | {"success_value": 1}
EVENTS = TWO_GROUPS | {"second_column": "x", "success_value": 1}


def bell(n, scale=1.0):
    """A sample as normal as one can be, in no order."""
    quantiles = stats.norm.ppf((np.arange(n) + 0.5) / n)
    return np.random.default_rng(n).permutation(scale * quantiles).tolist()


def flags(yes, no):
    return [1] * yes + [0] * no


def against_a_bell(a):
    return stacked(a=a, b=bell(60))


WELCH, STUDENT = ("welch_t_test", TWO_GROUPS), ("student_t_test", TWO_GROUPS)
RANKS, ANOVA = ("mann_whitney_u_test", TWO_GROUPS), ("one_way_anova", ALL_GROUPS)
PAIRED = ("paired_t_test", TWO_COLUMNS)
TWO_SPREADS = stacked(a=bell(60), b=bell(60, 3))

# The call, its data, a phrase of the warning, and one of its advice.
FIRING = {
    "one outlier": (WELCH, against_a_bell([*bell(60), 40]), "An outlier", "where"),
    "an outlier past the first rows": (
        WELCH,
        against_a_bell([*bell(3000), 49854]),
        "49,854",
        "where",
    ),
    "a placeholder that dwarfs the rest": (
        WELCH,
        against_a_bell([*bell(60), 1e15]),
        "An outlier",
        "where",
    ),
    "outliers that share the variance": (
        WELCH,
        against_a_bell(bell(3000) + [9999] * 20),
        "A few outliers",
        "where",
    ),
    "outliers in a group past the first rows": (
        WELCH,
        stacked(a=bell(1500), b=bell(1500) + [9999] * 12),
        "A few outliers",
        "where",
    ),
    "outliers on both sides": (
        WELCH,
        against_a_bell([*bell(30), -50, 50]),
        "A few outliers",
        "where",
    ),
    "an outlier among groups": (
        ANOVA,
        stacked(a=[*bell(60), 9], b=bell(60, 1.5)),
        "An outlier",
        "Check it",
    ),
    "an outlier in a correlation": (
        ("pearson_correlation", TWO_COLUMNS),
        side_by_side(bell(41), [*bell(40), 30]),
        "of 'x'",
        "spearman_correlation",
    ),
    "an outlier among differences": (
        PAIRED,
        side_by_side(bell(41), [*bell(40), 30]),
        "An outlier",
        "Check it",
    ),
    "skew": (
        WELCH,
        stacked(a=[y**2 for y in bell(60)], b=[y**2 for y in bell(62)]),
        "skewed",
        "rough",
    ),
    "unequal variances": (STUDENT, TWO_SPREADS, "unequal variances", "welch_t_test"),
    "unequal variances among groups": (ANOVA, TWO_SPREADS, "unequal variances", "welch_anova"),
    "mildly unequal variances, unequal sizes": (
        STUDENT,
        stacked(a=bell(100, 1.35), b=bell(1000)),
        "unequal variances",
        "welch_t_test",
    ),
    "a binary outcome": (
        WELCH,
        stacked(a=flags(20, 20), b=flags(10, 30)),
        "binary",
        "two_proportion_z_test",
    ),
    "binary pairs": (PAIRED, side_by_side(flags(20, 20), flags(10, 30)), "binary", "mcnemar_test"),
    "a small sample": (WELCH, against_a_bell(bell(29)), "small", "roughly normal"),
    "tiny groups under Welch": (
        ("welch_anova", ALL_GROUPS),
        against_a_bell(bell(4)),
        "rough",
        "one_way_anova",
    ),
    "lost digits": (WELCH, stacked(1e15, a=bell(40), b=bell(50)), "15 digits", "Subtract"),
    "small expected counts": (
        ("chi_square_test", ALL_GROUPS),
        stacked(a=flags(2, 20), b=flags(4, 20)),
        "expected counts",
        "fisher_exact_test",
    ),
    "small expected sizes": (
        ("goodness_of_fit_test", {"grouping_column": "g"}),
        {"g": list("aabbb")},
        "expected counts",
        "binomial_test",
    ),
    "borderline counts": (
        ("two_proportion_z_test", YES),
        stacked(a=flags(9, 30), b=flags(20, 20)),
        "borderline",
        "fisher_exact_test",
    ),
    "few tied ranks": (RANKS, stacked(a=[1, 2, 2], b=[2, 3, 4]), "rough", "welch_t_test"),
    "a tiny group beside a large one": (RANKS, against_a_bell([0.1, 0.2]), "rough", "welch_t_test"),
    "nearly all tied": (
        RANKS,
        stacked(a=[0] * 200 + [5, 9], b=[0] * 200 + [7]),
        "Nearly all",
        "fisher_exact_test",
    ),
    "tiny ranked groups": (
        ("kruskal_wallis_test", ALL_GROUPS),
        against_a_bell(bell(4)),
        "rough",
        "mann_whitney_u_test",
    ),
    "few signed ranks": (
        ("wilcoxon_signed_rank_test", TWO_COLUMNS),
        side_by_side([1, 5, 7, 2], [1, 2, 3, 4]),
        "rough",
        "paired_t_test",
    ),
    "few ranked pairs": (
        ("spearman_correlation", TWO_COLUMNS),
        side_by_side([1, 5, 7, 2], [1, 2, 3, 4]),
        "rough",
        "pearson_correlation",
    ),
    "few events": (
        ("log_rank_test", EVENTS),
        stacked(a=[1, 3, 5], b=[2, 4, 6]) | {"x": [1] * 6},
        "6 events",
        "fisher_exact_test",
    ),
    "normality at scale": (
        ("shapiro_wilk_test", ONE_COLUMN),
        {"y": list(range(1000))},
        "harmless",
        "welch_t_test",
    ),
    "a repeating id": (
        WELCH,
        against_a_bell(bell(60)) | {"user_id": [*range(40)] * 3},
        "'user_id' repeats",
        "unit_column",
    ),
    "an id as the outcome": (
        ("one_sample_t_test", {"outcome_column": "order_id", "null_value": 0}),
        {"order_id": [*range(40)]},
        "like an id",
        "order_id",
    ),
    "confidence given as alpha": (
        ("welch_anova", ALL_GROUPS | {"alpha": 0.95}),
        stacked(a=bell(9), b=bell(10), c=bell(11)),
        "95% confidence",
        "alpha=0.05",
    ),
    "a group without values": (
        ANOVA,
        {"g": [*"ab" * 20, "c"], "y": [*bell(40), None]},
        "Left out",
        "'c'",
    ),
}


@pytest.mark.parametrize(("call", "columns", "phrase", "better"), FIRING.values(), ids=FIRING)
def test_a_fault_gets_one_warning_that_says_what_to_do(call, columns, phrase, better):
    test_id, arguments = call

    [warning] = holding(**columns).test(test_id, **arguments)["warnings"]

    assert phrase in warning
    assert better in warning


@pytest.mark.parametrize("test_id", CATALOGUE)
def test_every_documented_example_is_silent_on_healthy_data(store, test_id):
    data = store.holding(**healthy_trial())

    assert data.test(test_id, **CATALOGUE[test_id].guide.example)["warnings"] == []


HEALTHY = {
    "normal": lambda rng: (rng.normal(size=40), rng.normal(size=40)),
    "a small, wide group": lambda rng: (rng.normal(0, 10, 40), rng.normal(size=400)),
    "sorted past the first rows": lambda rng: (np.sort(rng.normal(size=4000)), rng.normal(size=40)),
    "ratings": lambda rng: rng.integers(1, 6, (2, 50)),
    "mild skew in many rows": lambda rng: rng.gamma(4, size=(2, 400)),
}


@pytest.mark.parametrize("draw", HEALTHY.values(), ids=HEALTHY)
def test_chance_alone_raises_no_warning(draw):
    for seed in range(20):
        a, b = (sample.tolist() for sample in draw(np.random.default_rng(seed)))
        assert holding(**stacked(a=a, b=b)).test("welch_t_test", **TWO_GROUPS)["warnings"] == []


def test_an_outlier_in_a_group_that_is_not_compared_raises_no_warning(store):
    data = store.holding(**stacked(c=[*bell(30), 1e6], a=bell(40), b=bell(50)))

    assert data.test("welch_t_test", **TWO_GROUPS)["warnings"] == []

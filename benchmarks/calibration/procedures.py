"""A design for each test of the catalogue, on data that meets its assumptions."""

import math
from functools import cache
from itertools import combinations

import numpy as np
from scipy import special, stats
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats import contingency_tables, oneway, proportion, weightstats

from benchmarks.calibration.accuracy import Answer, Claim, Design, estimated, tested
from benchmarks.calibration.rates import ALPHA

ONE = {"outcome_column": "y"}
PAIRED = ONE | {"second_column": "x"}
SEVERAL = ONE | {"grouping_column": "g"}
TWO = SEVERAL | {"group_values": [1, 0]}
EVENT = {"success_value": 1}
DISCRETE = 0.4
"""An exact test of counts cannot spend all of its 5%, but at these sizes should spend 2%."""

Phi = stats.norm.cdf


def design(name, description, draw, effect, arguments, reference, truth=None, also=(), **claim):
    """`name` starts with the test's id."""
    truths = () if truth is None else (truth,)
    claim.setdefault("read", estimated if truths else tested)
    own = Claim(reference=reference, truths=truths, **claim)
    arguments = {"test_id": name.split("/")[0], **arguments}
    return Design(name, description, draw, effect, arguments, [own, *also])


def groups(outcome, *sizes):
    """Group 1 alone has the effect."""
    g = np.repeat(range(len(sizes)), sizes)
    return lambda rng, effect: {"g": g, "y": outcome(rng, g, effect * (g == 1))}


def normal(rng, g, shift):
    return rng.normal(shift)


def uneven(rng, g, shift):
    return rng.normal(shift, 3 / (1 + g))


def skewed(rng, g, shift):
    return rng.lognormal(shift).round(2)


def rate(chance):
    return lambda rng, g, shift: rng.binomial(1, chance + shift)


def three_values(rng, g, shift):
    return np.digitize(rng.normal(shift), [-0.4, 0.4])


def one_sample(size, draw):
    return lambda rng, effect: {"y": draw(rng, effect, size)}


def pairs(size, seen=lambda x: x):
    def draw(rng, effect):
        unit = rng.normal(size=size)
        return {"y": seen(rng.normal(unit + effect)), "x": seen(rng.normal(unit))}

    return draw


def correlated(size, seen=lambda x: x):
    def draw(rng, r):
        x = rng.normal(size=size)
        return {"y": seen(rng.normal(r * x, math.sqrt(1 - r * r))), "x": seen(x)}

    return draw


def strata(rng, log_odds):
    """Both the groups' shares and the rates differ by stratum, so pooling would mislead."""
    x = np.repeat(range(4), 75)
    g = rng.binomial(1, 0.2 + 0.2 * x)
    return {"x": x, "g": g, "y": rng.binomial(1, special.expit(0.6 * x - 1.2 + log_odds * g))}


def survival(*sizes):
    g = np.repeat([0, 1], sizes)

    def draw(rng, log_hazard):
        event, leaving = rng.exponential(np.exp(-log_hazard * g)), rng.exponential(2, len(g))
        return {"g": g, "y": np.minimum(event, leaving), "x": 1 * (event < leaving)}

    return draw


def split(table):
    return [table["y"][table["g"] == group] for group in np.unique(table["g"])]


def of_groups(test, **options):
    return lambda table: test(*split(table), **options).pvalue


def of_pairs(test):
    return lambda table: test(table["y"], table["x"]).pvalue


def crossed(table, first="g"):
    return stats.contingency.crosstab(table[first], table["y"]).count


def chi_square(table):
    return stats.chi2_contingency(crossed(table), correction=False).pvalue


def mantel_haenszel(table):
    cells = stats.contingency.crosstab(table["g"], table["y"], table["x"]).count
    return contingency_tables.StratifiedTable(cells.astype(float)).test_null_odds().pvalue


def log_rank(table):
    return survdiff(table["y"], table["x"], table["g"])[1]


def share_of_variance(found):
    """Past p = 0.975 the interval would run from 0 to 0, and is withheld. That is a miss."""
    return tested(found) if found.p_value > 1 - ALPHA / 2 else estimated(found)


def any_pair(found):
    """The intervals hold together, so they cover only if all of them do."""
    ordered = sorted(found.comparisons, key=lambda x: (x.first, x.second))
    intervals = tuple(x.confidence_interval for x in ordered)
    return Answer(any_rank_pair(found).p_value, tuple(x.estimate for x in ordered), intervals)


def any_rank_pair(found):
    return Answer(np.min([x.adjusted_p_value for x in found.comparisons]))


@cache
def critical_range(df):
    return stats.studentized_range.isf(ALPHA, 3, df) / math.sqrt(2)


def studentized_range(equal_variances):
    """0 if Tukey, or Games and Howell, find a pair, and else 1. Each p-value is a slow integral."""

    def reference(table):
        samples = split(table)
        spare = sum(len(x) - 1 for x in samples)
        pooled = math.sqrt(sum(len(x) * x.var() for x in samples) / spare)
        for a, b in combinations(samples, 2):
            if equal_variances:
                t, df = (a.mean() - b.mean()) / pooled / math.sqrt(1 / len(a) + 1 / len(b)), spare
            else:
                t, _, df = weightstats.ttest_ind(a, b, usevar="unequal")
            if abs(t) > critical_range(round(df)):
                return 0
        return 1

    return reference


def quantile_power(share, size, shift):
    """Of normal groups, by a quantile's large-sample variance, at the least and the most size."""
    error = math.sqrt(2 * share * (1 - share) / size) / stats.norm.pdf(stats.norm.ppf(share))
    return tuple(Phi(shift / error - stats.norm.isf(a / 2)) for a in (DISCRETE * ALPHA, ALPHA))


def dunn(table):
    """The smallest p-value times three, as Holm has it."""
    ranks = stats.rankdata(table["y"])
    own = split({"g": table["g"], "y": ranks})
    z = max(
        abs(a.mean() - b.mean()) / math.sqrt(ranks.var(ddof=1) * (1 / len(a) + 1 / len(b)))
        for a, b in combinations(own, 2)
    )
    return 3 * 2 * stats.norm.sf(z)


SHARES = np.array([0.2, 0.3, 0.5])
BETWEEN = 0.8**2 * (20 / 65) * (45 / 65)
"""The variance of the means of groups of 15, 20 and 30, when the second is 0.8 higher."""

# fmt: off
DESIGNS = [
    design("welch_t_test", "normal, unequal spreads, 15 and 40; +1.8",
           groups(uneven, 15, 40), 1.8, TWO, of_groups(stats.ttest_ind, equal_var=False), 1.8),
    design("student_t_test", "normal, 15 and 40; +0.7",
           groups(normal, 15, 40), 0.7, TWO, of_groups(stats.ttest_ind), 0.7),
    design("one_sample_t_test", "normal, 20; +0.5",
           one_sample(20, lambda rng, e, n: rng.normal(e, 1, n)), 0.5, ONE | {"null_value": 0},
           lambda t: stats.ttest_1samp(t["y"], 0).pvalue, 0.5),
    design("paired_t_test", "correlated normal, 20; +0.7",
           pairs(20), 0.7, PAIRED, of_pairs(stats.ttest_rel), 0.7),
    design("equivalence_test", "normal, 30 and 40, a margin apart; half a margin",
           groups(lambda rng, g, shift: rng.normal(g - shift), 30, 40), 0.5,
           TWO | {"equivalence_margin": 1},
           lambda t: weightstats.ttost_ind(*split(t), -1, 1, usevar="unequal")[0], 0.5, level=0.9),
    design("welch_anova", "normal, unequal spreads, 15, 20 and 30; one +1",
           groups(uneven, 15, 20, 30), 1, SEVERAL,
           lambda t: oneway.anova_oneway(split(t), use_var="unequal").pvalue,
           also=[Claim(name="any pair", read=any_pair, reference=studentized_range(False),
                       truths=(-1, 0, 1))]),
    design("one_way_anova", "normal, 15, 20 and 30; one +0.8",
           groups(normal, 15, 20, 30), 0.8, SEVERAL, of_groups(stats.f_oneway),
           BETWEEN / (1 + BETWEEN), read=share_of_variance,
           also=[Claim(name="any pair", read=any_pair, reference=studentized_range(True),
                       truths=(-0.8, 0, 0.8))]),
    design("pearson_correlation", "normal, 30; r = 0.4",
           correlated(30), 0.4, PAIRED, of_pairs(stats.pearsonr), 0.4),
    design("spearman_correlation", "log-normal, ties, 30; r = 0.4 in logs",
           correlated(30, lambda x: np.exp(x).round(2)), 0.4, PAIRED, of_pairs(stats.spearmanr),
           6 / math.pi * math.asin(0.2)),
    design("two_proportion_z_test", "rate 0.3, 80 and 120; +0.15",
           groups(rate(0.3), 80, 120), 0.15, TWO | EVENT,
           lambda t: proportion.proportions_ztest(crossed(t)[:, 1], [80, 120])[1], 0.15),
    design("binomial_test", "rate 0.3, 60; +0.15",
           one_sample(60, lambda rng, e, n: rng.binomial(1, 0.3 + e, n)), 0.15,
           ONE | EVENT | {"null_value": 0.3},
           lambda t: stats.binomtest(t["y"].sum(), 60, 0.3).pvalue, 0.45, least=DISCRETE),
    design("fisher_exact_test", "rate 0.3, 40 and 50; +0.25",
           groups(rate(0.3), 40, 50), 0.25, TWO | EVENT,
           lambda t: stats.fisher_exact(crossed(t)).pvalue, (0.55 / 0.45) / (0.3 / 0.7),
           least=DISCRETE),
    design("mcnemar_test", "correlated yes/no, 80; +0.14",
           pairs(80, lambda x: 1 * (x > 0)), 0.5, PAIRED | EVENT,
           lambda t: contingency_tables.mcnemar(crossed(t, "x")).pvalue,
           Phi(0.5 / math.sqrt(2)) - 0.5, least=DISCRETE),
    design("mantel_haenszel_test", "4 confounded strata of 75; odds × 1.8",
           strata, math.log(1.8), TWO | PAIRED | EVENT, mantel_haenszel, 1.8),
    design("chi_square_test", "three values, 40, 50 and 60; one shifted",
           groups(three_values, 40, 50, 60), 0.6, SEVERAL, chi_square),
    design("goodness_of_fit_test", "shares 0.2, 0.3, 0.5 of 100; 0.1 moved",
           lambda rng, e: {"g": rng.choice(3, 100, p=SHARES + e * np.array([1, 0, -1]))}, 0.1,
           {"grouping_column": "g", "group_values": [0, 1, 2],
            "expected_proportions": SHARES.tolist()},
           lambda t: stats.chisquare(np.bincount(t["g"]), 100 * SHARES).pvalue),
    design("mann_whitney_u_test", "log-normal, ties, 20 and 30; +0.7 in logs",
           groups(skewed, 20, 30), 0.7, TWO, of_groups(stats.mannwhitneyu),
           Phi(0.7 / math.sqrt(2)), least=DISCRETE),
    design("wilcoxon_signed_rank_test", "correlated normal, ties, 30; +0.6",
           pairs(30, lambda x: x.round(2)), 0.6, PAIRED, of_pairs(stats.wilcoxon),
           (29 * Phi(0.6) + 2 * Phi(0.6 / math.sqrt(2))) / 31, least=DISCRETE),
    design("kruskal_wallis_test", "log-normal, ties, 15, 20 and 30; one +0.8 in logs",
           groups(skewed, 15, 20, 30), 0.8, SEVERAL, of_groups(stats.kruskal),
           also=[Claim(name="any pair", read=any_rank_pair, reference=dunn, least=DISCRETE)]),
    design("quantile_test", "median of normal, 100 and 100; +0.45",
           groups(normal, 100, 100), 0.45, TWO, quantile_power(0.5, 100, 0.45), 0.45,
           least=DISCRETE),
    design("quantile_test/tail", "90th percentile of normal, 200 and 200; +0.45",
           groups(normal, 200, 200), 0.45, TWO | {"quantile": 0.9},
           quantile_power(0.9, 200, 0.45), 0.45, least=DISCRETE),
    design("kolmogorov_smirnov_test", "normal, 40 and 55; +0.55",
           groups(normal, 40, 55), 0.55, TWO, of_groups(stats.ks_2samp), least=DISCRETE),
    design("levene_test", "normal, 15, 20 and 30; one spread × 1.8",
           groups(lambda rng, g, wider: rng.normal(0, 1 + wider), 15, 20, 30), 0.8, SEVERAL,
           of_groups(stats.levene), least=DISCRETE),
    design("shapiro_wilk_test", "normal, 40; skewed by a square term",
           one_sample(40, lambda rng, e, n: (z := rng.normal(size=n)) + e * z * z), 0.18, ONE,
           lambda t: stats.shapiro(t["y"]).pvalue),
    design("log_rank_test", "exponential, a third censored, 50 and 50; hazard × 1.7",
           survival(50, 50), math.log(1.7), TWO | PAIRED | EVENT, log_rank, 1.7),
    design("log_rank_test/small_group", "the same, 200 and 12; hazard × 10 in the 12",
           survival(200, 12), math.log(10), TWO | PAIRED | EVENT, log_rank, 10),
]
# fmt: on

"""Designs whose rows are not one observation each: units, counts and weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.calibration import references
from benchmarks.calibration.procedures import (
    EVENT,
    ONE,
    PAIRED,
    SEVERAL,
    TWO,
    chi_square,
    design,
    groups,
    of_groups,
    three_values,
)

UNIT, COUNT, WEIGHT = {"unit_column": "u"}, {"count_column": "n"}, {"weight_column": "w"}


def columns_of(frame):
    return {name: frame[name].to_numpy() for name in frame}


def amount(rng, level, shift):
    return rng.normal(2 * level + shift)


def yes_or_no(rng, level, shift):
    """`level` averages 0 in the population, and lies within 0.5 of it."""
    return rng.binomial(1, 0.4 + 0.6 * level + shift)


def clustered(outcome, units):
    def draw(rng, effect):
        u = np.repeat(range(units), rng.integers(1, 7, units))
        level = rng.beta(0.5, 0.5, units)[u] - 0.5
        return {"u": u, "g": u % 2, "y": outcome(rng, level, effect * (u % 2))}

    return draw


def crossed_units(rng, effect):
    """Each unit is in both groups, and has an effect of its own."""
    u, g = np.divmod(np.repeat(range(60), rng.integers(1, 4, 60)), 2)
    return {
        "u": u,
        "g": g,
        "y": rng.normal(rng.normal(size=30)[u] + g * rng.normal(effect, 1, 30)[u]),
    }


def unit_means(table):
    return columns_of(pd.DataFrame(table).groupby(["g", "u"], as_index=False).mean())


def tallied(draw):
    return lambda rng, effect: columns_of(
        pd.DataFrame(draw(rng, effect)).value_counts().reset_index(name="n")
    )


def expanded(reference):
    return lambda table: reference({name: x.repeat(table["n"]) for name, x in table.items()})


def oversampled(rng, size):
    """Two equal halves of a population, sampled 3 to 1: each row's half as ±0.5, and its weight."""
    is_rare = rng.random(size) < 0.25
    return is_rare - 0.5, np.where(is_rare, 3.0, 1.0)


def survey(outcome, units, count=2, rows_each=1):
    """The groups are sampled in opposite ways, so without weights they seem to differ."""

    def draw(rng, effect):
        level, w = (x.repeat(rows_each) for x in oversampled(rng, units))
        u = np.arange(units).repeat(rows_each)
        g = u % count
        y = outcome(rng, np.where(g == 1, -level, level), effect * (g == min(1, count - 1)))
        return {"u": u, "g": g, "w": w, "y": y}

    return draw


def weighted_pairs(rng, r):
    """The correlation is r + 0.3 in one half and r - 0.3 in the other."""
    level, w = oversampled(rng, 300)
    x, own = rng.normal(size=300), r + 0.6 * level
    return {"w": w, "x": x, "y": rng.normal(own * x, np.sqrt(1 - own**2))}


def ratings(rng, g, shift):
    """Five values, of which a shift of 0.1 moves the mean by 0.4."""
    return 1 + rng.binomial(4, 0.5 + shift)


def by_cluster(table):
    return references.slope(table["y"], table["g"], weights=table.get("w", 1), clusters=table["u"])


def by_weight(table):
    return references.equal_means(table["y"], table["g"], table["w"])


welch = of_groups(stats.ttest_ind, equal_var=False)

# fmt: off
_DESIGNS = [
    design("welch_t_test/unit", "40 units of 1 to 6 rows; +0.7",
           clustered(amount, 40), 0.7, TWO | UNIT, lambda t: welch(unit_means(t)), 0.7),
    design("welch_t_test/crossed_unit", "30 units, each in both groups; +0.6",
           crossed_units, 0.6, TWO | UNIT,
           lambda t: of_groups(stats.ttest_rel)(unit_means(t)), 0.6),
    design("two_proportion_z_test/unit", "80 units of 1 to 6 rows, rate 0.4; +0.17",
           clustered(yes_or_no, 80), 0.17, TWO | EVENT | UNIT, by_cluster, 0.17),
    design("chi_square_test/unit", "the same",
           clustered(yes_or_no, 80), 0.17, SEVERAL | UNIT, by_cluster),
    design("welch_t_test/count", "ratings of 200 and 300 cases, in 10 rows; +0.2",
           tallied(groups(ratings, 200, 300)), 0.05, TWO | COUNT, expanded(welch), 0.2),
    design("chi_square_test/count", "three values, 400, 500 and 600 cases, in 9 rows; one shifted",
           tallied(groups(three_values, 400, 500, 600)), 0.18, SEVERAL | COUNT,
           expanded(chi_square)),
    design("one_sample_t_test/weight", "200 rows, half the population sampled 3 to 1; +0.25",
           survey(amount, 200, 1), 0.25, ONE | WEIGHT | {"null_value": 0},
           lambda t: references.weighted_mean(t["y"], t["w"]), 0.25),
    design("binomial_test/weight", "the same, rate 0.4; +0.09",
           survey(yes_or_no, 200, 1), 0.09, ONE | EVENT | WEIGHT | {"null_value": 0.4},
           lambda t: references.weighted_mean(t["y"] - 0.4, t["w"]), 0.49),
    design("welch_t_test/weight", "200 rows, groups sampled in opposite ways; +0.5",
           survey(amount, 200), 0.5, TWO | WEIGHT, by_weight, 0.5),
    design("welch_anova/weight", "the same, 300 rows in three groups; one +0.5",
           survey(amount, 300, 3), 0.5, SEVERAL | WEIGHT, by_weight),
    design("two_proportion_z_test/weight_and_unit", "the same, 100 units of 3 rows; +0.18",
           survey(yes_or_no, 100, rows_each=3), 0.18, TWO | EVENT | WEIGHT | UNIT, by_cluster,
           0.18),
    design("pearson_correlation/weight", "300 rows, halves that differ in r; r = 0.15",
           weighted_pairs, 0.15, PAIRED | WEIGHT,
           lambda t: references.slope(t["y"], t["x"], weights=t["w"]), 0.15),
]
# fmt: on
DESIGNS = [replace(x, null_runs=600) for x in _DESIGNS]

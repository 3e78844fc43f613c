"""Sound analyses of sound tables, on which no concern should be serious."""

import numpy as np

from benchmarks.calibration import tables
from benchmarks.calibration.concerns import WHOLE, Healthy
from benchmarks.calibration.tables import (
    ARMS,
    customers,
    dates,
    employees,
    fit,
    of_arms,
    orders,
    patients,
    readout,
    run_test,
    visits,
)

ONLY_WHOLE = (WHOLE,)


def small(draw, rows):
    return lambda rng, n: draw(rng, rows)


def amounts(draw):
    return lambda rng, n: {
        "id": np.arange(n),
        "arm": rng.choice(ARMS, n),
        "y": draw(rng, n).round(2),
    }


def gaps_at_random(rng, n):
    table = patients(rng, n)
    return table | {"second": np.where(rng.random(n) < 0.25, np.nan, table["second"])}


def stacked(rng, n):
    """Two exports, one under the other, so that the row's number gives its group."""
    return {"id": np.arange(n), "arm": ARMS.repeat(n // 2), "y": rng.normal(np.arange(n) >= n / 2)}


def steady_days(rng, n):
    day = np.arange(120)
    return {"day": dates(day), "arm": ARMS[day // 60], "y": rng.poisson(200, 120)}


def plots(rng, n):
    """A full factorial in four blocks, with whole-number measurements that are no frequencies."""
    block, cell = np.divmod(np.arange(24), 6)
    return {
        "block": block,
        "arm": ARMS[cell % 2],
        "dose": 10 * (cell // 2),
        "plants": rng.poisson(40, 24),
        "y": rng.normal(30 + cell // 2 + block / 2, 3).round(1),
    }


def cities(rng, n):
    """People differ by country, and cities lie within countries but add nothing."""
    country = tables.popular(rng, 6, n)
    return {
        "country": tables.COUNTRIES[country],
        "city": np.char.add(tables.COUNTRIES[country], tables.popular(rng, 15, n).astype(str)),
        "y": rng.normal(50 + country, 10).round(1),
    }


CUPED = {"column": "revenue", "covariate_column": "before"}
BOUGHT = {"column": "bought", "success_value": 1}

# fmt: off
SCENARIOS = [
    Healthy(f"healthy/{name}", *rest) for name, *rest in [
    ("revenue", "customers: skewed revenue, half of it 0, by arm",
     customers, of_arms("welch_t_test", "revenue")),
    ("conversion", "customers: a rate by arm",
     customers, of_arms("two_proportion_z_test", "bought", success_value=1)),
    ("ratings", "customers: ranks of a rating by plan",
     customers, run_test("kruskal_wallis_test", "rating", "plan")),
    ("age_bands", "customers: sessions by bands of age",
     customers, run_test("welch_anova", "sessions", "age_band")),
    ("categories", "customers: device by plan",
     customers, run_test("chi_square_test", "device", "plan")),
    ("one_mean", "customers: the mean of revenue",
     customers, run_test("one_sample_t_test", "revenue", null_value=15)),
    ("readout", "customers: CUPED and a rate, by device",
     customers, readout(CUPED, BOUGHT, segment_column="device")),
    ("revenue_model", "customers: `ols` of revenue, with `hc1`",
     customers, fit("ols", "revenue", "arm", "age", "plan", standard_errors="hc1")),
    ("logit", "customers: `logit` on arm, plan and device",
     customers, fit("logit", "bought", "arm", "plan", "device")),
    ("negative_binomial", "customers: sessions on arm and plan",
     customers, fit("negative_binomial", "sessions", "arm", "plan")),
    ("order_value", "orders: a growing total by arm, beside products and prices",
     orders, of_arms("welch_t_test", "total")),
    ("order_readout", "orders: a ratio and a rate",
     orders, readout({"column": "total", "denominator_column": "quantity"},
                     {"column": "returned", "success_value": 1})),
    ("return_rate", "orders: one rate",
     orders, run_test("binomial_test", "returned", success_value=1, null_value=0.1)),
    ("paired", "patients: before and after, beside their difference",
     patients, run_test("paired_t_test", "second", second_column="first")),
    ("correlation", "patients: height and mass",
     patients, run_test("pearson_correlation", "mass", second_column="height")),
    ("survival", "patients: log-rank by arm",
     patients, of_arms("log_rank_test", "days", second_column="died", success_value=1)),
    ("poisson", "patients: visits on age and arm",
     patients, fit("poisson", "visits", "age", "arm"), ONLY_WHOLE),
    ("gaps", "patients: a quarter of outcomes missing at random",
     gaps_at_random, of_arms("welch_t_test", "second")),
    ("small_trial", "30 patients: a t-test",
     small(patients, 30), of_arms("student_t_test", "second"), ONLY_WHOLE),
    ("small_table", "30 patients: Fisher's test",
     small(patients, 30), of_arms("fisher_exact_test", "died", success_value=1), ONLY_WHOLE),
    ("small_model", "40 patients: `ols` on three columns",
     small(patients, 40), fit("ols", "second", "first", "arm", "age"), ONLY_WHOLE),
    ("wages", "employees: `ols` of log wage, beside a grade and a rank made from it",
     employees, fit("ols", "log_wage", "schooling", "years", "union")),
    ("degree", "employees: wage by a group made from schooling",
     employees, run_test("welch_t_test", "wage", "degree", group_values=["yes", "no"])),
    ("log_normal", "log-normal amounts, sigma 1.5",
     amounts(lambda rng, n: rng.lognormal(3, 1.5, n)), of_arms("welch_t_test", "y")),
    ("pareto", "Pareto amounts, index 2.5, in a readout",
     amounts(lambda rng, n: 10 + 10 * rng.pareto(2.5, n)), readout("y")),
    ("rare_buyers", "3% buy, log-normal amounts",
     amounts(lambda rng, n: rng.lognormal(4, 1, n) * (rng.random(n) < 0.03)), readout("y")),
    ("stacked", "row numbers that run through one group, then the other",
     stacked, of_arms("welch_t_test", "y")),
    ("steady_days", "120 independent days, before and after",
     steady_days, of_arms("welch_t_test", "y"), ONLY_WHOLE),
    ("factorial", "24 plots in blocks, beside a count of plants",
     plots, of_arms("welch_t_test", "y"), ONLY_WHOLE),
    ("cities", "countries compared, beside cities that add nothing",
     cities, run_test("welch_anova", "y", "country")),
    ("units", "visits, with `unit_column`",
     visits, of_arms("welch_t_test", "minutes", unit_column="user")),
    ("unit_readout", "visits, in a readout with `unit_column`",
     visits, readout("minutes", "clicked", unit_column="user")),
    ("mixed", "visits, with a random intercept",
     visits, fit("mixed", "minutes", "arm", random_intercept="user")),
    ("panel", "25 of 50 states treated, clustered", tables.states, tables.DIFFERENCES),
    ("weights", "a poll, with `weight_column`",
     tables.poll, run_test("binomial_test", "vote", success_value=1, null_value=0.5,
                           weight_column="w")),
    ("counts", "a table of counts, with `count_column`",
     tables.admissions, of_arms("mantel_haenszel_test", "admitted", second_column="department",
                                success_value=1, count_column="n"), ONLY_WHOLE),
    ("instruments", "two strong, valid instruments", tables.instrumented, tables.IV),
]]
# fmt: on

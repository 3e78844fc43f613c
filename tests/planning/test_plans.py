"""Plans agree with R 4.2.2's power.t.test and power.prop.test, run with strict=TRUE."""

import math

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.power import TTestIndPower
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.container import build_container
from tests.support.calling import Caller

STORES = ["memory", "sqlite", "parquet"]
NO_DATA = Caller(repository=None, table=None)
MEAN = {"metric": "mean", "standard_deviation": 1}
RATE = {"metric": "proportion", "baseline": 0.1}
AIM = {"minimum_effect": 0.05, "power": 0.8}
UNKNOWNS = ("minimum_effect", "power", "sample_size_per_group")

# The metric, its deviation or baseline, alpha, the unknowns, and R's figure for the one left out.
FROM_R = [
    ("mean", 1, 0.05, (1, None, 20), 0.868953027724586),
    ("mean", 2, 0.2, (0.3, None, 2), 0.203233447848517),
    ("mean", 12, 0.01, (-0.5, None, 5000), 0.311063847797427),
    ("mean", 1, 0.05, (None, 0.8, 20), 0.909129032682003),
    ("mean", 2, 0.01, (None, 0.9, 2), 30.3582280925207),
    ("mean", 12, 0.2, (None, 0.3, 10**6), 0.0116235553234539),
    ("mean", 3, 0.05, (0.25, 0.85, None), math.ceil(2586.736)),
    ("mean", 1, 0.05, (7, 0.8, None), math.ceil(1.846)),
    ("mean", 1, 0.2, (0.1, 0.25, None), math.ceil(46.050)),
    ("proportion", 0.5, 0.05, (0.25, None, 50), 0.740167193453611),
    ("proportion", 0.2, 0.1, (-0.01, None, 900), 0.148213907536725),
    ("proportion", 0.5, 0.05, (None, 0.9, 50), 0.302630567988423),
    ("proportion", 0.002, 0.01, (None, 0.8, 10**5), 0.000743410792912246),
    ("proportion", 0.3, 0.05, (-0.03, 0.8, None), math.ceil(3553.047)),
    ("proportion", 0.04, 0.2, (0.01, 0.3, None), math.ceil(403.598)),
]


@pytest.mark.parametrize(("metric", "start", "alpha", "unknowns", "expected"), FROM_R)
def test_whichever_is_left_out_is_what_r_gives(metric, start, alpha, unknowns, expected):
    given = dict(zip(UNKNOWNS, unknowns, strict=True))
    starting = {"standard_deviation" if metric == "mean" else "baseline": start}

    plan = NO_DATA.result("plan_experiment", metric=metric, alpha=alpha, **starting, **given)

    assert plan["solved_for"] == UNKNOWNS[unknowns.index(None)]
    assert {x: plan[x] for x in UNKNOWNS} == given | {plan["solved_for"]: approx(expected, 1e-7)}
    assert plan["achieved_power"] >= plan["power"] - 1e-9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (MEAN | {"power": 0.8}, "exactly two"),
        (MEAN | AIM | {"sample_size_per_group": 9}, "exactly two"),
        (MEAN | AIM | {"minimum_effect": 0}, "minimum_effect cannot be 0"),
        (MEAN | AIM | {"minimum_effect": 1e-9}, "more than 1,000,000,000,000"),
        (MEAN | AIM | {"power": 0.05}, "above alpha"),
        (MEAN | AIM | {"power": 80}, "power"),
        (MEAN | AIM | {"alpha": 1e-300}, "alpha must be at least"),
        (MEAN | AIM | {"standard_deviation": 0}, "standard_deviation"),
        (MEAN | AIM | {"baseline": 0.1}, "takes no baseline"),
        (MEAN | AIM | {"table": "t"}, "no table is read"),
        (MEAN | {"power": 0.8, "sample_size_per_group": 1}, "sample_size_per_group"),
        (AIM | {"metric": "proportion"}, "needs baseline"),
        (RATE | AIM | {"minimum_effect": 2}, "absolute"),
        (RATE | {"baseline": 0.95, "power": 0.9, "sample_size_per_group": 9}, "no possible"),
    ],
)
def test_an_impossible_request_is_refused_by_name(arguments, words):
    error = NO_DATA.error("plan_experiment", **arguments)

    assert error["code"] == "invalid_request"
    assert words in error["message"]


def test_a_weak_plan_is_warned_of_and_a_sound_one_is_not():
    weak = NO_DATA.result("plan_experiment", **RATE, minimum_effect=0.05, sample_size_per_group=30)

    assert "normal approximation" in weak["warnings"][0]
    assert "more likely miss" in weak["warnings"][1]
    assert NO_DATA.result("plan_experiment", **RATE, **AIM)["warnings"] == []


def test_a_mean_is_planned_from_the_rows_that_pass_the_filter(store):
    y = np.random.default_rng(0).normal(20, 2, 60)
    data = store.holding(y=[*y.tolist(), None, 500.0], year=[2024] * 61 + [2023])
    where = [{"column": "year", "op": "eq", "value": 2024}]

    plan = data.result(
        "plan_experiment",
        metric="mean",
        outcome_column="y",
        where=where,
        power=0.8,
        sample_size_per_group=20,
    )

    assert plan["minimum_effect"] == approx(0.909129032682003 * y.std(ddof=1))
    assert plan["relative_effect"] == approx(plan["minimum_effect"] / y.mean())
    assert (plan["rows_examined"], plan["null_rows_excluded"]) == (61, 1)
    assert data.result("plan_experiment", **plan["receipt"]["request"]) == plan


@pytest.mark.parametrize(
    ("yes", "no", "named"), [(1, 0, None), (True, False, None), ("y", "n", "y")]
)
def test_a_proportion_is_planned_from_a_columns_rate(store, yes, no, named):
    data = store.holding(y=[yes] * 3 + [no] * 7 + [None])

    plan = data.result(
        "plan_experiment",
        metric="proportion",
        outcome_column="y",
        success_value=named,
        minimum_effect=-0.03,
        power=0.8,
    )

    assert (plan["baseline"], plan["sample_size_per_group"]) == (0.3, 3554)
    assert "rests on only 3" in plan["warnings"][0]


@pytest.mark.parametrize(
    ("metric", "column", "cells", "code"),
    [
        ("mean", "y", [5, 5], "degenerate_data"),
        ("mean", "api_key", [1, 2], "incompatible_column_type"),
        ("mean", "y", ["1", "two"], "invalid_outcome_value"),
        ("proportion", "y", [0, 0], "degenerate_data"),
        ("proportion", "y", ["won", "lost"], "invalid_success_value"),
        ("proportion", "y", [0, 1, 2], "invalid_binary_outcome"),
    ],
)
def test_a_column_that_gives_no_starting_point_is_refused(store, metric, column, cells, code):
    data = store.holding(**{column: cells})

    assert (
        data.error("plan_experiment", metric=metric, outcome_column=column, **AIM)["code"] == code
    )


def test_the_command_needs_no_source(capsys):
    flags = "--metric proportion --baseline 0.3 --minimum-effect -0.03 --power 0.8"

    with pytest.raises(SystemExit, match="0"):
        main(["plan", *flags.split()])

    assert "You need 3,554 in each of two groups" in capsys.readouterr().out


def test_the_schema_of_a_plan_requires_no_table():
    toolbox = build_container(source="memory:", toolsets="core,analysis").toolbox()

    assert toolbox.input_schema(toolbox.tools["plan_experiment"])["required"] == ["metric"]
    assert "table" in toolbox.input_schema(toolbox.tools["plot"])["required"]


@pytest.mark.parametrize(
    ("given", "opening"),
    [
        ({"minimum_effect": 0.02, "power": 0.8}, "You need 3,841 in each of two groups"),
        ({"minimum_effect": 0.02, "sample_size_per_group": 3841}, "The chance is 80%"),
        ({"power": 0.8, "sample_size_per_group": 3841}, "You can detect a rise of 2 points"),
    ],
)
def test_the_summary_opens_with_what_was_asked_for(given, opening):
    summary = NO_DATA.result("plan_experiment", **RATE, **given)["summary"]
    assert summary.startswith(opening)
    assert "(from 10% to 12%)" in summary


def test_a_relative_effect_for_several_arms_is_planned_in_days():
    asked = {"relative_effect": 0.1, "power": 0.8, "arms": 3, "units_per_day": 700}

    plan = NO_DATA.result("plan_experiment", **MEAN, baseline=-2, **asked)

    size = math.ceil(TTestIndPower().solve_power(0.2, alpha=0.025, power=0.8))
    assert (plan["minimum_effect"], plan["sample_size_per_group"]) == (approx(0.2), size)
    assert (plan["total_sample_size"], plan["days"]) == (3 * size, math.ceil(3 * size / 700))
    assert f"{plan['days']} days" in plan["summary"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (MEAN | {"relative_effect": 0.1}, "needs baseline"),
        (RATE | {"relative_effect": 30}, "3% is 0.03"),
        (RATE | {"relative_effect": 0.1, "minimum_effect": 0.01}, "not both"),
        (RATE | {"relative_effect": 0.1, "baseline": 10}, "10% is 0.1"),
        (RATE | {"relative_effect": 0.1, "covariate_column": "x"}, "no table is read"),
    ],
)
def test_a_relative_effect_needs_a_baseline_that_it_fits(arguments, words):
    assert words in NO_DATA.error("plan_experiment", power=0.8, **arguments)["message"]


def test_a_covariate_shrinks_the_plan_by_the_variance_that_it_explains(store):
    random = np.random.default_rng(0)
    before = random.normal(size=500)
    after, known = before + random.normal(size=500), np.arange(500) % 5 > 0
    data = store.holding(
        after=after.tolist(),
        won=(after > 0).tolist(),
        before=np.where(known, before, None).tolist(),
    )
    asked = {"covariate_column": "before", "power": 0.8, "minimum_effect": 0.05}

    mean = data.result("plan_experiment", metric="mean", outcome_column="after", **asked)
    rate = data.result("plan_experiment", metric="proportion", outcome_column="won", **asked)

    filled = np.where(known, before, before[known].mean())
    residuals = after - np.polyval(np.polyfit(filled, after, 1), filled)
    size = TTestIndPower().solve_power(0.05 / residuals.std(ddof=1), alpha=0.05, power=0.8)
    assert mean["sample_size_per_group"] == math.ceil(size)
    remaining, share = 1 - np.corrcoef(filled, after > 0)[0, 1] ** 2, (after > 0).mean()
    unadjusted = samplesize_proportions_2indep_onetail(0.05, share, 0.8)
    assert rate["sample_size_per_group"] == approx(unadjusted * remaining, abs=1)

"""Roles, verdicts, looking every day, and effects that differ by segment."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from statsmodels.stats.meta_analysis import combine_effects

from tests.support.experiments import ARMS, columns_of, comparison

STORES = ["memory"]
SIZE = 1000


def _rows():
    """Each arm has the same noise, so that every difference is exactly the planted one."""
    noise = np.tile(stats.norm.ppf((np.arange(SIZE) + 0.5) / SIZE), 2)
    order, is_new = np.random.default_rng(0).permutation(2 * SIZE), np.repeat([0, 1], SIZE)
    lifts = {"up": 3, "down": -3, "faint": 0.6, "edge": 1, "flat": 0}
    columns = {name: 100 + 10 * noise + lift * is_new for name, lift in lifts.items()}
    columns |= {"noisy": 100 + 60 * noise, "around_zero": noise, "constant": 1}
    columns["wild"] = np.where(np.arange(2 * SIZE) == 5, 1e7, 100 + noise)
    first = np.tile(np.arange(SIZE), 2)
    columns |= {"broken": (first < 200) * (1 - is_new), "rare": (first < 4) * (1 - is_new)}
    columns["errors"] = (first < 50) * is_new
    return pd.DataFrame({"arm": np.where(is_new, "new", "old"), **columns}).iloc[order]


ROWS = _rows()


@pytest.fixture(scope="module")
def read(store):
    data = store.holding(**columns_of(ROWS))
    return lambda *metrics, **others: data.result(
        "analyze_experiment", **ARMS, metrics=list(metrics), **others
    )


def guardrail(column, direction="increase", margin=0.02):
    return {"column": column, "role": "guardrail", "direction": direction, "margin": margin}


def secondary(column):
    return {"column": column, "role": "secondary"}


@pytest.mark.parametrize(
    ("metrics", "others", "verdict", "words"),
    [
        (["up"], {}, "ship", "taking higher as better"),
        ([{"column": "up", "direction": "decrease"}], {}, "do_not_ship", "'up' is clearly higher"),
        ([{"column": "down", "direction": "decrease"}], {}, "ship", "'down' is clearly lower"),
        (["up", "down"], {}, "do_not_ship", "'down'"),
        (["up", secondary("down")], {}, "ship", "'up'"),
        (["faint", secondary("up")], {}, "inconclusive", "no clear change"),
        ([secondary("up")], {}, "inconclusive", "no metric is primary"),
        (["up", guardrail("flat")], {}, "ship", "no guardrail is harmed"),
        (["up", guardrail("edge", "decrease", 0.05)], {}, "ship", "no guardrail is harmed"),
        (["up", guardrail("down")], {}, "do_not_ship", "at least 2.1"),
        (["faint", guardrail("up", "decrease")], {}, "do_not_ship", "past its margin of 2%"),
        (["up", guardrail("noisy")], {}, "inconclusive", "may be up to 5.1"),
        (["up", guardrail("around_zero")], {}, "inconclusive", "no baseline"),
        (["up", guardrail("constant")], {}, "inconclusive", "could not be tested"),
        (["up", "broken"], {}, "do_not_ship", "from 200 of 1,000 to 0 of 1,000"),
        (["up", "rare"], {}, "ship", "though 'rare' could not be tested"),
        (["up", "errors"], {}, "ship", "though 'errors' could not be tested"),
        (["up", guardrail("errors", "decrease")], {}, "inconclusive", "to 50 of 1,000"),
        (["edge", guardrail("up", None)], {}, "ship", "taking higher as better for 'up'"),
        (["up", guardrail("down", None)], {}, "do_not_ship", "worse (taking higher as better)"),
        (["up", guardrail("wild")], {}, "invalid", "outlier"),
        (["up", secondary("wild")], {}, "ship", "'up'"),
        (["up"], {"expected_proportions": [0.6, 0.4]}, "invalid", "planned split"),
        (["edge"], {}, "ship", "'edge'"),
        (["edge"], {"sequential": True}, "keep_running", "2,000 of the 5,000"),
        (["edge"], {"sequential": True, "planned_sample_size": 2000}, "inconclusive", "'edge'"),
        (["up"], {"sequential": True}, "ship", "'up'"),
    ],
)
def test_the_verdict_is_that_of_the_first_rule_that_fits(read, metrics, others, verdict, words):
    [decision] = read(*metrics, **others)["decisions"]

    assert (decision["treatment"], decision["verdict"]) == ("new", verdict)
    assert words in decision["reason"]


def test_a_verdict_leads_the_summary_only_if_the_caller_said_what_is_good(read):
    assert read("up")["summary"].startswith("'up' rose")
    assert read({"column": "up", "direction": "increase"})["summary"].startswith("Ship 'new'")


def test_other_roles_do_not_dilute_a_primary_metric(read):
    result = read("edge", *map(secondary, ["faint", "flat", "noisy"]), guardrail("up"))

    edge, faint = comparison(result, "edge"), comparison(result, "faint")
    assert edge["adjusted_p_value"] == edge["p_value"] < 0.05 < 3 * edge["p_value"]
    assert faint["adjusted_p_value"] == approx(3 * faint["p_value"])
    assert "'edge' rose" in result["summary"]


@pytest.mark.parametrize(("direction", "sign"), [("increase", 1), ("decrease", -1)])
def test_the_chance_and_the_loss_are_those_of_the_normal_posterior(read, direction, sign):
    found = comparison(read({"column": "faint", "direction": direction}), "faint")

    gain = stats.norm(sign * 0.6, math.hypot(*ROWS.groupby("arm").faint.sem()))
    assert found["chance_to_win"] == approx(gain.sf(0))
    assert found["expected_loss"] == approx(gain.expect(lambda x: -x, ub=0))


def test_a_sequential_p_value_is_one_over_the_mixtures_likelihood_ratio(read):
    found = comparison(read("up", sequential=True, planned_sample_size=3000, alpha=0.1), "up")

    error = math.hypot(*ROWS.groupby("arm").up.sem())
    # Equation 161 of Waudby-Smith and others, for the mixture that is tightest at that size.
    rho = math.sqrt((-2 * math.log(0.1) + math.log(1 - 2 * math.log(0.1))) / 3000)
    mixture = stats.norm(0, rho * error * math.sqrt(2 * SIZE))

    def p_value(estimate):
        mixed, _ = integrate.quad(
            lambda x: stats.norm.pdf(estimate, x, error) * mixture.pdf(x), -9, 9
        )
        return stats.norm.pdf(estimate, 0, error) / mixed

    assert found["p_value"] == approx(p_value(3), rel=1e-6, abs=0)
    assert p_value(3 - found["confidence_interval"]["lower"]) == approx(0.1)
    assert found["relative_confidence_interval"]["lower"] == approx(
        found["confidence_interval"]["lower"] / 100, rel=0.03
    )


def test_an_ordinary_readout_says_that_it_holds_for_one_look(read):
    ordinary, sequential = (
        " ".join(read("up", sequential=x)["assumptions"]) for x in (False, True)
    )

    assert "one look" in ordinary
    assert "one look" not in sequential


@pytest.mark.parametrize(("lifts", "differs"), [((3, -3, 0), True), ((2, 2, 2), False)])
def test_cochrans_q_reaches_the_summary(store, lifts, differs):
    random = np.random.default_rng(1)
    rows = ROWS[["arm", "flat"]].assign(site=random.choice(["web", "ios", "tv"], len(ROWS)))
    rows["flat"] += rows.site.map(dict(zip(["web", "ios", "tv"], lifts, strict=True))) * (
        rows.arm == "new"
    )

    result = store.holding(**columns_of(rows)).result(
        "analyze_experiment", **ARMS, metrics=["flat"], segment_column="site"
    )

    cells = rows.groupby(["arm", "site"]).flat
    effects, variances = (
        cells.mean().new - cells.mean().old,
        (cells.sem() ** 2).groupby("site").sum(),
    )
    expected = combine_effects(effects.to_numpy(), variances.to_numpy()).test_homogeneity().pvalue
    assert [x["p_value"] for x in result["heterogeneity"]] == [approx(expected, rel=1e-6, abs=0)]
    assert ("differs by 'site'" in result["summary"]) == differs
    assert ("no clear evidence that the effect differs" in result["summary"]) != differs


@pytest.mark.parametrize(
    ("metric", "others", "words"),
    [
        ({"role": "guardrail"}, {}, "a guardrail needs margin"),
        ({"margin": 0.1}, {}, "only to role 'guardrail'"),
        ({"quantile": 0.9, "cap_quantile": 0.9}, {}, "do not go together"),
        ({"quantile": 95}, {}, "less than 1"),
        ({"column": None}, {}, "needs column"),
        ({"trials_column": "flat"}, {"unit_column": "noisy"}, "denominator_column instead"),
        ({}, {"planned_sample_size": 100}, "only with sequential"),
        ({}, {"window_days": 7}, "needs exposure_time_column"),
    ],
)
def test_arguments_that_cannot_apply_are_refused(store, metric, others, words):
    reply = store.holding(**columns_of(ROWS)).error(
        "analyze_experiment", **ARMS, metrics=[{"column": "up"} | metric], **others
    )

    assert reply["code"] == "invalid_request"
    assert words in reply["message"]

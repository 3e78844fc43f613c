"""The log-rank test and its hazard ratio give what R gives, from the rows and from the engine."""

import numpy as np
import pytest
from pytest import approx

from stat_agent_mcp.domain.summarising.survival import fit_cox
from stat_agent_mcp.domain.verification import compare
from tests.support.results import ALL_GROUPS, ends
from tests.support.samples import TWO_GROUPS
from tests.support.stores import MemoryStore

holding = MemoryStore(None).holding
EVENT = {"second_column": "x", "success_value": 1}


def lifetimes(**groups):
    """Columns from each group's (time, outcome, count) triples."""
    rows = [(name, *row) for name, own in groups.items() for row in own]
    return dict(zip("gyxn", map(list, zip(*rows, strict=True)), strict=True))


# m = coxph(Surv(y, x) ~ I(g == "a")), on the rows repeated n times, then exp(coef(m)),
# exp(confint(m)) and survdiff(Surv(y, x) ~ g)$chisq.
FROM_R = {
    "three at high risk": (
        [(t, 1, 1) for t in (1, 2, 4)],
        [(t, int(t % 3 > 0), 1) for t in range(1, 201)],
        (131.060483658227, 24.732311323999, 694.510519122442, 147.599833965298),
    ),
    "four at high risk, with ties": (
        [(1, 1, 2), (2, 1, 1), (9, 0, 1)],
        [(2 + i % 40, int(i % 5 == 0), 1) for i in range(1, 301)],
        (38.527822300375, 10.992284593637, 135.039543287352, 78.145667717351),
    ),
    "thousands tied": (
        [(1, 1, 900), (2, 1, 90), (2, 0, 10)],
        [(1, 1, 30), (2, 1, 4000), (2, 0, 2000)],
        (11.819528062477, 10.962720494875, 12.743300687543, 5200.451296594311),
    ),
    "hazards far from proportional": (
        [(t, 1, 1) for t in (*(i / 100 for i in range(1, 31)), 500)],
        [(t, 1, 1) for t in (0.15, *range(1, 401))],
        (5.8286854747727, 3.8886451522940, 8.7366095473598, 88.5518032892739),
    ),
}
AML = lifetimes(
    a=[
        (t, int(i not in (2, 5, 8, 10)), 1)
        for i, t in enumerate([9, 13, 13, 18, 23, 28, 31, 34, 45, 48, 161])
    ],
    b=[(t, int(t != 16), 1) for t in (5, 5, 8, 8, 12, 16, 23, 27, 30, 33, 43, 45)],
)


def both_ways(data):
    """Under a limit that the rows fit, and under one that they do not."""
    return data, data.limited(default=5, hard=5)


@pytest.mark.parametrize(("a", "b", "expected"), FROM_R.values(), ids=FROM_R)
def test_the_hazard_ratio_equals_coxph(store, a, b, expected):
    columns = lifetimes(a=a, b=b)
    columns["y"] = [*map(float, columns["y"])]

    for data in both_ways(store.holding(**columns)):
        result = data.test("log_rank_test", **TWO_GROUPS, **EVENT, count_column="n")

        assert (result["estimate"], *ends(result), result["statistic"]) == approx(expected, 1e-8)
        assert result["summary"].count("is higher in 'a'") == 1


def test_medians_and_expected_events_equal_survfit_and_survdiff(store):
    for data in both_ways(store.holding(**AML)):
        result = data.test("log_rank_test", **ALL_GROUPS, **EVENT, group_values=["b", "a"])

        groups = [(x["events"], x["expected"], x["median"]) for x in result["group_summaries"]]
        assert groups == [(11, approx(7.3106640076993), 23), (7, approx(10.6893359923007), 31)]
        assert result["estimate"] > 1
        assert result["summary"].endswith("is 23 in 'b' and 31 in 'a'.")


def test_a_curve_that_rests_on_a_half_or_never_gets_there(store):
    columns = lifetimes(
        a=[(t, 1, 1) for t in (1, 2, 5, 9)], b=[(3, 1, 1), (4, 0, 1), (7, 0, 1)], c=[(6, 1, 1)]
    )

    for data in both_ways(store.holding(**columns)):
        groups = data.test("log_rank_test", **ALL_GROUPS, **EVENT)["group_summaries"]

        assert [group.get("median") for group in groups] == [3.5, None, 6]


def test_every_outcome_but_the_event_is_censored_and_a_warning_says_so(store):
    outcomes = ["died" if x else ("alive", "moved")[i % 2] for i, x in enumerate(AML["x"])]
    expected = holding(**AML).test("log_rank_test", **TWO_GROUPS, **EVENT)

    for data in both_ways(store.holding(**AML | {"x": outcomes})):
        result = data.test("log_rank_test", **TWO_GROUPS, **EVENT | {"success_value": "died"})

        assert result["p_value"] == approx(expected["p_value"])
        assert "'alive', 'moved' were all censored" in result["warnings"][0]


def test_rows_with_a_time_and_no_outcome_are_pointed_out():
    data = holding(**AML | {"x": [x or None for x in AML["x"]]})

    warnings = data.test("log_rank_test", **TWO_GROUPS, **EVENT)["warnings"]

    assert any("22% of the rows have a time but no value in 'x'" in text for text in warnings)


@pytest.mark.parametrize(
    ("a", "b", "code"),
    [
        ([(-1, 0, 9), (2, 1, 9)], [(3, 1, 9)], "invalid_outcome_value"),
        ([(1, 0, 9)], [(3, 0, 9)], "invalid_success_value"),
        ([(1, 0, 9)], [(3, 1, 9), (4, 1, 9)], "degenerate_data"),
        ([(3, 1, 9)], [(3, 1, 9)], "degenerate_data"),
    ],
    ids=["negative time", "no event", "gone before the first event", "all at once"],
)
def test_the_engine_refuses_what_the_rows_do(store, a, b, code):
    for data in both_ways(store.holding(**lifetimes(a=a, b=b))):
        assert (
            data.refusal("log_rank_test", **TWO_GROUPS, **EVENT, count_column="n")["code"] == code
        )


def test_a_group_without_events_has_a_p_value_and_no_hazard_ratio(store):
    columns = lifetimes(a=[(t, 1, 1) for t in range(1, 13)], b=[(20, 0, 1)] * 12)

    for data in both_ways(store.holding(**columns)):
        result = data.test("log_rank_test", **TWO_GROUPS, **EVENT)

        assert (result["estimate"], result["significant"]) == (None, True)
        assert "'a' had 12 event(s)" in result["summary"]


def test_a_receipt_from_the_engines_sums_verifies_elsewhere(store):
    def result(data):
        return data.limited(default=5, hard=5).test("log_rank_test", **TWO_GROUPS, **EVENT)

    stored = result(store.holding(**AML))
    same = compare(stored, result(holding(**{name: x[::-1] for name, x in AML.items()})))
    changed = compare(stored, result(holding(**AML | {"y": [7, *AML["y"][1:]]})))

    assert (same.data_changed, same.differences, changed.data_changed) == (False, [], True)


@pytest.mark.parametrize("root", [-9.0, 0.25, 6.3])
def test_the_root_is_found_from_a_far_guess_on_a_score_that_flattens_out(root):
    fit = fit_cox([1, 1], lambda ratios: -np.tanh((np.log(ratios) - root) / 2))

    assert fit == approx((root, 2**0.5))

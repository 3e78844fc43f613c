"""What a readout says can be relied on, and how it says what it found."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stat_agent_mcp.domain.fingerprints import summary_fingerprint
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.measures import Measure, MeasuresOf
from stat_agent_mcp.domain.verification import compare
from tests.support.experiments import ARMS, columns_of, comparison, visits, with_gaps

STORES = ["memory", "sqlite"]
USERS = visits(900).drop_duplicates("user")
CUPED = [{"column": "spend", "covariate_column": "before"}]


def readout(store, rows, metrics=("spend",), **arguments):
    data = store.holding(**columns_of(rows))
    return data.result("analyze_experiment", **ARMS, metrics=list(metrics), **arguments)


def concerns(result):
    return {x["code"]: x["serious"] for x in result["concerns"]}


def cells(*described):
    """Rows from (week, arm, size, successes)."""
    rows = [(week, arm, int(i < k)) for week, arm, n, k in described for i in range(n)]
    return pd.DataFrame(rows, columns=["week", "arm", "won"])


def normal(mean, n=200):
    return mean + 10 * stats.norm.ppf((np.arange(n) + 0.5) / n)


def two_arms(**differences):
    columns = {name: [*normal(50), *normal(50 + x)] for name, x in differences.items()}
    return pd.DataFrame({"arm": ["old"] * 200 + ["new"] * 200, **columns})


@pytest.mark.parametrize("unit", [None, "user"])
@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_experiment_with_gaps_and_segments_raises_no_concern(store, seed, unit):
    rows = with_gaps(visits(600, seed))
    rows = rows if unit else rows.drop_duplicates("user")
    found = concerns(readout(store, rows, CUPED, unit_column=unit, segment_column="device"))
    assert found in ({}, {"outliers": False})  # Totals of spend have a long tail.


def test_a_covariate_that_one_arm_lacks_is_serious_and_the_better_call_drops_it(store):
    rows = USERS.assign(before=USERS.before.mask((USERS.arm == "new") & (USERS.user % 3 == 0)))
    data = store.holding(**columns_of(rows))
    result = data.result("analyze_experiment", **ARMS, metrics=[*CUPED, "pages"])

    assert concerns(result) == {"missing_covariate": True}
    call = result["concerns"][0]["better_call"]
    better = data.result(call["tool"], **call["arguments"])
    assert (concerns(better), len(better["comparisons"])) == ({}, 4)


def test_a_covariate_that_nobody_has_changes_nothing(store):
    plain, adjusted = (readout(store, USERS.assign(before=None), x) for x in (["spend"], CUPED))
    assert comparison(adjusted, "spend")["p_value"] == pytest.approx(
        comparison(plain, "spend")["p_value"]
    )


def test_an_invalid_covariate_is_not_taken_for_a_missing_one(store):
    rows = USERS.assign(before=["12 kg", None, *USERS.before[2:]])
    [account] = readout(store, rows, CUPED, on_invalid="exclude")["metrics"]
    assert (account["invalid_rows_excluded"], account["null_rows_excluded"]) == (1, 0)


def test_a_receipt_from_when_such_rows_were_dropped_does_not_blame_the_data(store):
    rows = with_gaps(USERS)
    data = store.holding(**columns_of(rows))
    fresh = data.result("analyze_experiment", **ARMS, metrics=CUPED)
    complete_cases = MeasuresOf(by="arm", measures=(Measure(numbers=("spend", "before")),))
    account = RowAccount(**{name: fresh[name] for name in RowAccount.model_fields})
    former = summary_fingerprint([[data.summarise(complete_cases).summary], account])
    stored = {"receipt": fresh["receipt"] | {"summary_fingerprint": former}}

    assert not compare(stored, fresh).data_changed
    edited = rows.assign(spend=rows.spend + rows.before.isna())
    assert compare(fresh, readout(store, edited, CUPED)).data_changed


def test_a_covariate_that_the_treatment_moved_is_serious(store):
    rows = USERS.assign(before=USERS.before + 9 * (USERS.arm == "new"))
    assert concerns(readout(store, rows, CUPED)) == {"imbalanced_covariate": True}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [(1, "old", 900, 45), (1, "new", 100, 5), (2, "old", 100, 20), (2, "new", 900, 180)],
            True,
        ),
        (
            [(1, "old", 900, 90), (1, "new", 100, 11), (2, "old", 100, 9), (2, "new", 900, 90)],
            False,
        ),
        (
            [(1, "old", 500, 25), (1, "new", 510, 30), (2, "old", 500, 99), (2, "new", 490, 99)],
            None,
        ),
        ([(1, "old", 500, 50), (2, "new", 500, 90)], True),
    ],
    ids=["pooling misleads", "weeks are alike", "one split", "no week has both"],
)
def test_a_split_that_differs_by_segment_is_serious_where_pooling_misleads(store, rows, expected):
    result = readout(store, cells(*rows), ["won"], segment_column="week")
    assert concerns(result).get("uneven_allocation") is expected


def test_a_mismatched_split_opens_the_summary_once(store):
    result = readout(store, USERS, expected_proportions=[0.5, 0.25, 0.25])

    assert concerns(result) == {"sample_ratio_mismatch": True}
    assert result["summary"].startswith("Do not rely on this result, because the arms' sizes")
    assert result["summary"].count("split") == 1


@pytest.mark.parametrize(("crossed", "serious"), [(3, False), (200, True)])
def test_units_in_several_arms_are_serious_when_they_are_many(store, crossed, serious):
    again = USERS[:crossed].assign(arm=USERS.arm.map({"old": "new", "new": "bold", "bold": "old"}))
    result = readout(store, pd.concat([USERS, again]), unit_column="user")
    assert concerns(result) == {"units_in_several_arms": serious}


def test_few_successes_are_a_concern_but_not_a_serious_one(store):
    rows = cells((1, "old", 300, 8), (1, "new", 300, 12))
    assert concerns(readout(store, rows, ["won"])) == {"small_counts": False}


@pytest.mark.parametrize("metric", [{}, {"denominator_column": "pages"}])
def test_an_outlier_is_found_among_totals_though_no_row_is_one(store, metric):
    rows = visits()
    bot = pd.concat([rows[rows.user == 7]] * 100)
    metrics = [{"column": "spend", **metric}]
    warnings = " ".join(
        readout(store, pd.concat([rows, bot]), metrics, unit_column="user")["warnings"]
    )

    assert "outlier" in warnings
    assert "_test" not in warnings


def test_skew_is_found_among_totals(store):
    totals = np.exp(1.1 * stats.norm.ppf((np.arange(3000) + 0.5) / 3000)).clip(max=25)
    users = pd.DataFrame({"user": range(3000), "arm": ["old", "new"] * 1500, "spend": totals / 2})
    rows = pd.concat([users.sample(frac=1, random_state=0)] * 2)
    assert "skewed" in " ".join(readout(store, rows, unit_column="user")["warnings"])


def test_a_clear_change_in_a_rate_is_given_in_percent_and_points(store):
    summary = readout(store, cells((1, "old", 1000, 200), (1, "new", 1000, 150)), ["won"])[
        "summary"
    ]
    # R: t.test(rep(1:0, c(150, 850)), rep(1:0, c(200, 800))) gives -0.0833 to -0.0167, p = 0.0032.
    assert summary == (
        "'won' fell from 20% in 'old' to 15% in 'new' (1.67 to 8.33 points lower; p = 0.0032)."
    )


def test_no_clear_change_comes_with_its_range(store):
    summary = readout(store, two_arms(x=1), ["x"])["summary"]
    assert summary.startswith("No clear difference in 'x': 51 in 'new' against 50 in 'old'.")
    assert "anything from 0.96" in summary


@pytest.mark.parametrize("other", [0, 9])
def test_an_interval_that_excludes_zero_is_explained_where_the_correction_clears_it(store, other):
    result = readout(store, two_arms(x=2.1, y=0, z=other), ["x", "y", "z"])

    found = comparison(result, "x")
    assert found["confidence_interval"]["lower"] > 0
    assert not found["significant"]
    assert "'x' was 52.1 in 'new' against 50 in 'old': taken alone that is" in result["summary"]


def test_effects_that_cancel_between_segments_are_named(store):
    rows = cells(
        (1, "old", 500, 100), (1, "new", 500, 200), (2, "old", 500, 200), (2, "new", 500, 100)
    )
    summary = readout(store, rows, ["won"], segment_column="week")["summary"]

    assert summary.startswith("No clear difference overall")
    assert "Where 'week' is 1, 'won' rose from 20% in 'old' to 40% in 'new'" in summary
    assert "Where 'week' is 2, 'won' fell" in summary

"""The checks read columns that nobody asked about, so nothing in those may spoil a call."""

import datetime as dt
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from tests.support.samples import TWO_GROUPS, A, B, stacked
from tests.support.stores import MemoryStore, SqliteStore

ODD = [
    [None],
    [0, 1, 2, 3, 4, 5, 6, 7],
    [2**63 - 1, 2**63 - 2, -(2**63), 5, 10**30],
    [1e308, -1e308, float("inf"), float("nan"), 1e-320, 0.0],
    [Decimal("1.5"), Decimal("NaN"), Decimal(2**70), Decimal(3), None],
    [dt.date(2024, 1, 1 + k) for k in range(9)] + [dt.date.max, dt.date.min],
    [dt.datetime(2024, 1, 1, k, tzinfo=dt.UTC) for k in range(9)],
    [f"2024-{k:02}" for k in range(1, 13)] + ["2024-02-30", "NA"],
    ["007", "7", " 7", "NA", "", "x" * 2000, "\udc80", "1e999"],
    [True, False, 1, "true", 2.5, b"\x00", dt.time(3)],
    [[1, 2], {"a": 1}, (3,), None],
]
CALLS = [
    ("run_test", {"test_id": "welch_anova", "outcome_column": "y", "grouping_column": "g"}),
    ("run_test", {"test_id": "chi_square_test", "outcome_column": "k", "grouping_column": "g"}),
    (
        "run_test",
        {
            "test_id": "one_sample_t_test",
            "outcome_column": "y",
            "null_value": 0,
            "unit_column": "u",
        },
    ),
    (
        "fit_model",
        {"model": "ols", "outcome_column": "y", "predictors": ["g"], "fixed_effects": ["k"]},
    ),
    (
        "analyze_experiment",
        {"grouping_column": "g", "control_value": "a", "metrics": ["y"], "unit_column": "u"},
    ),
]


@pytest.mark.parametrize(("tool", "call"), CALLS)
@given(
    kinds=st.lists(st.sampled_from(ODD), min_size=3, max_size=3),
    size=st.sampled_from([12, 40, 120]),
    hard=st.sampled_from([1, 30, 10_000]),
    is_sorted=st.booleans(),
)
def test_other_columns_change_no_figure(tool, call, kinds, size, hard, is_sorted):
    rng = np.random.default_rng(size)
    rows = np.arange(size)
    asked = {
        "y": (rows // 4 + rng.normal(size=size)).tolist(),
        "k": (rows % 2).tolist(),
        "u": (rows // 2).tolist(),
    }
    asked["g"] = ["ab"[row >= size // 2] for row in range(size)]
    places = [
        rows * len(x) // size if is_sorted else rng.integers(len(x), size=size) for x in kinds
    ]
    names = "weight", "day", "n"
    others = {
        name: [x[at] for at in own] for name, x, own in zip(names, kinds, places, strict=True)
    }

    plain, beside = (
        MemoryStore(None).holding(**asked, **more).limited(hard=hard).reply(tool, table="t", **call)
        for more in ({}, others)
    )

    assert beside.get("code") == plain.get("code") != "internal_error"
    if "result" in plain:
        for field in ("p_value", "coefficients", "comparisons"):
            assert beside["result"].get(field) == plain["result"].get(field)


def test_a_view_whose_other_column_fails_still_answers_and_says_what_was_not_checked(tmp_path):
    data = SqliteStore(tmp_path).holding(**stacked(a=A, b=B))
    with closing(sqlite3.connect(next(tmp_path.iterdir()))) as database:
        database.execute("CREATE VIEW v AS SELECT *, json_extract(g, '$.x') AS broken FROM t")

    result = data.test("welch_t_test", **TWO_GROUPS, table="v")

    assert result["p_value"] == approx(stats.ttest_ind(A, B, equal_var=False).pvalue)
    assert "were not checked" in result["warnings"][0]


def test_a_flag_that_is_set_or_blank_is_no_unit():
    rng = np.random.default_rng(0)
    is_flagged = np.arange(400) % 4 == 0
    data = MemoryStore(None).holding(
        y=(rng.normal(size=400) + 3 * is_flagged).tolist(),
        g=rng.choice(["a", "b"], 400).tolist(),
        coupon=np.where(is_flagged, "SAVE", None).tolist(),
    )

    result = data.test("one_sample_t_test", outcome_column="y", null_value=0)

    assert "repeated_units" not in [x["code"] for x in result["concerns"]]

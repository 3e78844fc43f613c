"""A question that was put to the wrong tool is sent to the right one."""

import numpy as np
import pandas as pd

from stat_agent_mcp import open_source
from tests.support.questions import cells
from tests.support.stores import SqliteStore

WELCH = {"outcome_column": "y", "grouping_column": "phase", "group_values": ["after", "before"]}


def growing():
    days = np.arange(120)
    y = 100 + days + np.random.default_rng(0).normal(0, 5, 120)
    phase = np.where(days < 80, "before", "after")
    return {"day": pd.date_range("2025-01-01", periods=120), "phase": phase, "y": y}


def better_call(result, code):
    [concern] = (x for x in result["concerns"] if x["code"] == code and x["serious"])
    return concern["better_call"]


def test_before_and_after_on_a_trend_is_sent_to_an_impact(holding):
    data = holding(**growing())

    call = better_call(data.test("welch_t_test", **WELCH), "serial_dependence")

    assert (call["tool"], call["arguments"]["event_time"]) == ("analyze_series", "2025-03-22")
    assert not data.result(call["tool"], **call["arguments"])["significant"]


def test_a_tool_that_is_off_is_not_offered(tmp_path):
    SqliteStore(tmp_path).holding(**cells(pd.DataFrame(growing())))

    result = open_source(next(tmp_path.iterdir()), toolsets="core").run_test(
        "welch_t_test", **WELCH
    )

    assert better_call(result.model_dump(), "serial_dependence") is None


def test_churn_of_cohorts_of_different_ages_is_sent_to_survival_curves(holding):
    rng = np.random.default_rng(0)
    start, stay = rng.integers(0, 360, 1500), rng.geometric(0.005, 1500)
    started, has_left = pd.Timestamp("2024-01-01") + pd.to_timedelta(start, "D"), start + stay < 360
    data = holding(
        cohort=np.where(start < 180, "old", "new"),
        started=started,
        ended=(started + pd.to_timedelta(stay, "D")).where(has_left),
        churned=has_left * 1,
    )

    result = data.test("chi_square_test", outcome_column="churned", grouping_column="cohort")

    call = better_call(result, "unequal_follow_up")
    assert (result["significant"], call["tool"]) == (True, "analyze_retention")
    assert not data.result(call["tool"], **call["arguments"])["significant"]

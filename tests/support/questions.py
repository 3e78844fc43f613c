"""One shop's visits, which can be asked each of the everyday questions."""

import numpy as np
import pandas as pd

WEEKS = {"before": ["2025-01-06", "2025-01-27"], "after": ["2025-01-27", "2025-02-17"]}
DAILY = {"time_column": "day", "function": "mean", "outcome_column": "spend"}
EVERY_FUNCTION = [
    {"function": "count"},
    {"function": "count_distinct", "column": "user"},
    {"function": "rate", "column": "bought"},
    {"function": "ratio", "column": "spend", "denominator_column": "pages"},
    {"function": "quantile", "column": "spend", "quantile": 0.9},
    *(
        {"function": name, "column": "spend"}
        for name in ("sum", "mean", "median", "minimum", "maximum", "standard_deviation")
    ),
]
CALLS = {
    "summary": (
        "summarize_table",
        {"measures": EVERY_FUNCTION, "group_by": ["plan"], "time_column": "day", "period": "week"},
    ),
    "change": ("explain_change", DAILY | WEEKS),
    "trend": ("analyze_series", DAILY | {"question": "trend"}),
    "impact": (
        "analyze_series",
        DAILY
        | {"question": "impact", "event_time": "2025-01-27"}
        | {"grouping_column": "plan", "treatment_values": ["pro"]},
    ),
    "anomalies": (
        "analyze_series",
        DAILY | {"question": "anomalies", "since": "2025-02-10", "outcome_column": "pages"},
    ),
    "forecast": ("analyze_series", {"question": "forecast", "time_column": "day", "horizon": 3}),
    "spells": (
        "analyze_retention",
        {"start_column": "day", "end_column": "left", "grouping_column": "plan"},
    ),
    "durations": (
        "analyze_retention",
        {"duration_column": "pages", "event_column": "bought", "event_values": [1]},
    ),
    "log": (
        "analyze_retention",
        {"unit_column": "user", "time_column": "day", "cohort_period": "week", "horizons": [1, 2]},
    ),
}


def visits(rows=900):
    """Six whole weeks. From the fourth, 'pro' spends more. One day has many pages."""
    rng = np.random.default_rng(0)
    days = rng.integers(0, 42, rows)
    day = pd.Timestamp("2025-01-06") + pd.to_timedelta(days, "D")
    stay = rng.geometric(0.05, rows)
    plan = rng.choice(["free", "pro", "team"], rows)
    spend = rng.normal(50, 10, rows) + 12 * (plan == "pro") * (days >= 21)
    frame = pd.DataFrame(
        {
            "user": rng.integers(0, 400, rows),
            "day": day,
            "left": (day + pd.to_timedelta(stay, "D")).where(days + stay < 42),
            "plan": plan,
            "device": rng.choice(["phone", "desktop"], rows),
            "spend": spend.round(2),
            "pages": 1 + rng.poisson(3, rows) + 6 * (days == 38),
            "bought": rng.binomial(1, 0.3, rows),
        }
    )
    frame.loc[::31, "spend"] = None
    return frame


def cells(frame):
    """As a store takes them, with dates as ISO text."""
    dates = {name: frame[name].dt.strftime("%Y-%m-%d") for name in frame.select_dtypes("datetime")}
    frame = frame.assign(**dates).astype(object)
    return frame.where(frame.notna(), None).to_dict("list")

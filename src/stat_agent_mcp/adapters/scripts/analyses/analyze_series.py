"""A series made from the rows, and the answer to its question."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special  # noqa: F401 - the model's source, which joins this, uses them
from statsmodels.regression import linear_model  # noqa: F401

from stat_agent_mcp.adapters.scripts.measures import (
    cases_of,
    ends_unfinished,
    every_period,
    labels_of,
    period_name,
    period_starts,
    print_json,
    times_of,
    value_of,
    with_values,
)
from stat_agent_mcp.adapters.scripts.rows import Json, label
from stat_agent_mcp.domain.series.questions import (
    CYCLES,
    Series,
    forecast,
    impact,
    trend,
    usual_range,
)


def analyze_series(table: pd.DataFrame, request: Json) -> None:
    period, alpha, question = request.get("period"), request["alpha"], request["question"]
    times = times_of(table[str(request["time_column"])], bool(period))
    cases = cases_of(table, request).assign(time=times, start=period_starts(times, period)).dropna()
    calendar = every_period(cases["start"], period, 1 + request.get("horizon", 0))
    starts = every_period(cases["start"], period)
    aside = [*map(starts.index, ends_unfinished(cases["time"].reset_index(drop=True), period))]
    asked = [request.get("event_time", request.get("since"))]
    [when] = times_of(pd.Series(asked, dtype=object), bool(period))
    place = 0 if pd.isna(when) else max(0, sum(start <= when for start in calendar) - 1)
    aside += [place] if question == "impact" and calendar[place] != when else []
    cycle, seen = CYCLES.get(period or "", 1), set(cases["start"])
    phases = {at % cycle for at, start in enumerate(starts) if start in seen}
    aside += [at for at in range(len(starts)) if at % cycle not in phases]
    parts = [with_values(cases, table, request)]
    if column := str(request.get("grouping_column", "")):
        groups = labels_of(table[column])[parts[0].index]
        is_treated = groups.isin([*map(label, request["treatment_values"])])
        parts = [parts[0][is_treated], parts[0][~is_treated & groups.notna()]]
    series, *controls = (series_of(part, starts, request).without(aside) for part in parts)

    if question in ("trend", "impact"):
        control = controls[0].values if controls else None
        found = (
            trend(series, alpha) if question == "trend" else impact(series, place, alpha, control)
        )[0]
        print_json({"estimate": found.value, "p_value": found.p_value})
        return
    if question == "anomalies":
        ranges = usual_range(series, place, alpha)
        values = series.values[ranges.periods]
        kept = (values < ranges.lower) | (values > ranges.upper)
    else:
        last = np.flatnonzero(~np.isnan(series.values))[-1]
        ranges = forecast(series, last + 1 + np.arange(request["horizon"]), alpha)
        values, kept = ranges.value, np.ones(request["horizon"], bool)
    rows = zip(
        *(x[kept] for x in (ranges.periods, values, ranges.lower, ranges.upper)), strict=True
    )
    listed = [
        {
            "period": period_name(calendar[at], period),
            "value": value,
            "lower": lower,
            "upper": upper,
        }
        for at, value, lower, upper in rows
    ]
    print_json({question: listed})


def series_of(cases: pd.DataFrame, starts: list[Any], request: Json) -> Series:
    function, groups = request["function"], dict(iter(cases.groupby("start")))
    parts = [groups.get(start, cases[:0]) for start in starts]
    values = np.array([value_of(own, request, "weight_column" in request) for own in parts])
    sizes, noisiness = np.array([abs(own["w"] @ own["x"]) for own in parts]), np.ones(len(parts))
    if function in ("mean", "rate", "ratio", "median", "quantile"):
        noisiness[sizes > 0] = np.median(sizes[sizes > 0]) / sizes[sizes > 0]
    kinds = function.startswith("count"), function == "rate", function in ("count", "sum")
    return Series(values, request.get("period"), noisiness, *kinds)

"""Retention by group: from statsmodels' survival curves, or from a log of activity."""

import numpy as np
import pandas as pd
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from stat_agent_mcp.adapters.scripts.measures import (
    cases_of,
    ends_unfinished,
    every_period,
    labels_of,
    period_name,
    period_starts,
    print_json,
    times_of,
)
from stat_agent_mcp.adapters.scripts.rows import Json, is_blank, label, levels, meant, rows_in_scope


def analyze_retention(table: pd.DataFrame, request: Json) -> None:
    cases = cases_of(table, request).assign(group=0)
    if "grouping_column" in request:
        cases["group"] = labels_of(table[str(request["grouping_column"])]).reindex(cases.index)
    analysis = retention_of_a_log if "time_column" in request else survival_curves
    found = analysis(table, cases, request)
    if not {"grouping_column", "cohort_period"} & set(request):
        found["groups"][0]["group_value"] = None
    print_json(found)


def survival_curves(table: pd.DataFrame, cases: pd.DataFrame, request: Json) -> Json:
    if "duration_column" in request:
        status = table[str(request["event_column"])]
        events = [*map(label, meant(status, request["event_values"]))]
        time = times_of(table[str(request["duration_column"])], as_dates=False)
        cases = cases.assign(time=time, event=labels_of(status).dropna().isin(events))
    else:
        ends = table[str(request["end_column"])]
        start, end = times_of(table[str(request["start_column"])], True), times_of(ends, True)
        latest = pd.concat([start[cases.index], end[cases.index]]).max()
        as_of = times_of(pd.Series([request.get("as_of", latest)], dtype=object), True)[0]
        days = pd.to_timedelta(end.where(end <= as_of, as_of) - start) / pd.Timedelta(days=1)
        cases = cases.assign(time=days[end.notna() | is_blank(ends)], event=end <= as_of)
        if period := request.get("cohort_period"):
            names = period_starts(start, period).dropna().map(lambda x: period_name(x, period))
            cases["group"] = names.reindex(cases.index)
    cases, groups = cases.dropna().query("time >= 0").astype({"event": int}), []
    for name in levels(cases["group"]):
        own = cases[cases["group"] == name]
        curve = SurvfuncRight(own["time"].to_numpy(), own["event"].to_numpy())
        shares = np.append(1, curve.surv_prob)[
            np.searchsorted(curve.surv_times, request["horizons"], "right")
        ]
        shares[(np.array(request["horizons"]) > own["time"].max()) & (shares > 0)] = np.nan
        groups.append({"group_value": name, "sample_size": len(own), "retention": shares.tolist()})
    if len(groups) == 1:
        return {"groups": groups}
    codes = pd.factorize(cases["group"])[0]
    return {
        "groups": groups,
        "p_value": survdiff(cases["time"].to_numpy(), cases["event"].to_numpy(), codes)[1],
    }


def retention_of_a_log(table: pd.DataFrame, cases: pd.DataFrame, request: Json) -> Json:
    period, times = request["cohort_period"], times_of(table[str(request["time_column"])], True)
    selected = times[rows_in_scope(table, request)].dropna()
    starts = every_period(period_starts(selected, period), period)
    finished = len(starts) - (starts[-1] in ends_unfinished(selected, period))
    log = cases.assign(time=times).dropna(subset="time")
    log["place"] = period_starts(log["time"], period).map({x: at for at, x in enumerate(starts)})
    order = log["group"].map({x: at for at, x in enumerate(levels(log["group"].dropna()))})
    units = log.assign(order=order).sort_values(["time", "order"]).drop_duplicates("u")
    if "grouping_column" not in request:
        units["group"] = [period_name(starts[place], period) for place in units["place"]]
    active, groups = set(zip(log["u"], log["place"], strict=True)), []
    for name in levels(units["group"].dropna()):
        own, shares = units[units["group"] == name], []
        for horizon in request["horizons"]:
            seen = own[(own["place"] + horizon < finished) | (horizon == 0)]
            came_back = [
                pair in active for pair in zip(seen["u"], seen["place"] + horizon, strict=True)
            ]
            shares.append(np.mean(came_back) if came_back else None)
        groups.append({"group_value": name, "sample_size": len(own), "retention": shares})
    return {"groups": groups}

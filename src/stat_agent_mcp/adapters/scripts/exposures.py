"""From an experiment's assignments and events to the rows that its metrics are read from."""

from collections.abc import Mapping

import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import (
    Json,
    as_the_server_reads,
    each,
    included_rows,
    is_blank,
    label,
    levels,
    missing,
    moments,
    number,
    passing,
)


def exposed_units(
    table: pd.DataFrame, request: Json, joined: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The units that count, with the `start` and `end` of their windows, and their own rows."""
    arm, unit, time = (request[f"{x}_column"] for x in ("grouping", "unit", "exposure_time"))
    selected = table
    for condition in request["where"]:
        selected = selected[
            passing(table[condition["column"]], condition)[selected.index].astype(bool)
        ]
    logs = {(x["table"], x["time_column"]) for x in request["metrics"] if "table" in x}
    times = [moments(selected[time]), *(moments(joined[name][column]) for name, column in logs)]
    as_of = pd.concat(times).max()
    end = as_of + pd.Timedelta(microseconds=1)
    if "as_of" in request:
        as_of = end = moments(pd.Series([request["as_of"]]))[0]

    arms = included_rows(table, request, numeric=[], categorical=[arm])[arm]
    rows = pd.DataFrame({"id": table[unit], "arm": arms, "start": times[0]}).loc[arms.index]
    rows = rows[~is_blank(rows["id"])]
    rows = rows[rows.groupby("id", sort=False)["arm"].transform("nunique") == 1].dropna()
    if segment := str(request.get("segment_column", "")):
        labels = each(label, table[segment])[~missing(table[segment])]
        order = {value: place for place, value in enumerate(levels(labels))}
        rows = rows.assign(segment=labels, place=labels.map(order)).sort_values("place")
    units = rows.sort_values("start", kind="stable").drop_duplicates("id").set_index("id")
    if "window_days" in request:
        units["end"] = units["start"] + days(request["window_days"])
        return units[units["end"] <= as_of], table.loc[arms.index]
    return units[units["start"] < end].assign(end=end), table.loc[arms.index]


def with_plain_ids(rows: pd.DataFrame, unit: str) -> pd.DataFrame:
    """One file may have 7 where another, whose column has blanks, has 7.0."""
    return rows.assign(**{unit: each(label, rows[unit]).mask(is_blank(rows[unit]))})


def days(count: float) -> pd.Timedelta:
    return pd.Timedelta(microseconds=round(count * 86_400_000_000))


def in_span(
    log: pd.DataFrame, unit: str, time: str, start: pd.Series, end: pd.Series
) -> pd.DataFrame:
    """The rows from their unit's start to before its end."""
    log = log.loc[log[unit].isin(start.index)]
    at, ids = moments(log[time]).array, list(log[unit])
    kept: pd.DataFrame = log.loc[(at >= start.loc[ids].array) & (at < end.loc[ids].array)]
    return kept


def with_labels(rows: pd.DataFrame, unit: str, units: pd.DataFrame, request: Json) -> pd.DataFrame:
    """With each row's unit, arm and segment under the names that the request has for them."""
    own = units.loc[list(rows[unit])]
    named: Json = {
        request["unit_column"]: rows[unit],
        request["grouping_column"]: own["arm"].to_numpy(),
    }
    if "segment_column" in request:
        named[request["segment_column"]] = own["segment"].to_numpy()
    return rows.assign(**named)


def events_of(metric: Json, joined: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    conditions = []
    if "filter_column" in metric:
        conditions = [
            {"column": metric["filter_column"], "op": "eq", "value": metric["filter_value"]}
        ]
    log, matched = as_the_server_reads(joined[metric["table"]], {"where": conditions})
    for condition in matched["where"]:
        log = log[passing(log[condition["column"]], condition).astype(bool)]
    return with_plain_ids(log, metric["unit_column"])


def per_unit(
    log: pd.DataFrame, metric: Json, units: pd.DataFrame, own_rows: pd.DataFrame, request: Json
) -> tuple[pd.DataFrame, Json]:
    """A row for each unit with its events' aggregates, and the metric as one of those columns."""
    unit, time, column = str(metric["unit_column"]), metric["time_column"], metric.get("column")
    function = metric.get("aggregate", "sum" if column else "count")
    if "denominator_column" in metric and not metric.get("missing_as_zero"):
        for name in (metric["denominator_column"], *([column] if function == "sum" else [])):
            log = log[each(number, log[str(name)]).notna()]

    def aggregated(
        function: str, column: str | None, start: pd.Series, end: pd.Series
    ) -> pd.Series:
        events = in_span(log, unit, time, start, end)
        values: pd.Series = pd.Series(1.0, events.index)
        if column:
            values = (
                each(number, events[column]) if function == "sum" else ~is_blank(events[column])
            )
        totals = values.astype(float).groupby(events[unit], sort=False).sum()
        totals = totals.reindex(units.index, fill_value=0)
        return totals.clip(upper=1) if function == "any" else totals

    window = units["start"], units["end"]
    columns = {"column": aggregated(function, column, *window)}
    if "denominator_column" in metric:
        columns["denominator_column"] = aggregated("sum", metric["denominator_column"], *window)
    if "covariate_column" in metric:
        values = each(number, own_rows[str(metric["covariate_column"])]).astype(float)
        means = values.groupby(own_rows[str(request["unit_column"])], sort=False).mean()
        columns["covariate_column"] = means.reindex(units.index)
    elif "pre_period_days" in request:
        before = units["start"] - days(request["pre_period_days"]), units["start"]
        columns["covariate_column"] = aggregated(function, column, *before)
    names = {role: f"{role} of the unit" for role in columns}
    rows = pd.DataFrame(columns).rename(columns=names).rename_axis("id").reset_index()
    return with_labels(rows, "id", units, request), metric | names

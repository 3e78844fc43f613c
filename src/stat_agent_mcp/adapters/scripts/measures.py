"""A measure of some rows, and the periods that rows fall in."""

import json
from typing import Any

import numpy as np
import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import (
    Json,
    each,
    is_blank,
    label,
    meant,
    missing,
    moments,
    number,
    rows_in_scope,
)

FREQUENCIES = {
    "second": "s", "minute": "min", "hour": "h", "day": "D", "week": "W-SUN", "month": "M",
    "quarter": "Q", "year": "Y", "decade": "Y",
}  # fmt: skip


def cases_of(table: pd.DataFrame, request: Json) -> pd.DataFrame:
    """For each row in scope that can count: its weight w and its unit u, as often as it counts."""
    cases = pd.DataFrame({"w": 1.0, "c": 1.0, "u": 0}, rows_in_scope(table, request))
    for name, role in ("w", "weight_column"), ("c", "count_column"):
        if role in request:
            cases[name] = each(number, table[str(request[role])]).astype(float)
    if unit := str(request.get("unit_column", "")):
        cases["u"] = table[unit][~is_blank(table[unit])]
    cases = cases.dropna().query("w > 0 and c > 0 and c % 1 == 0")
    return cases.loc[cases.index.repeat(cases["c"].astype(int))]


def labels_of(column: pd.Series) -> pd.Series:
    return each(label, column).where(~missing(column), None)


def with_values(cases: pd.DataFrame, table: pd.DataFrame, measure: Json) -> pd.DataFrame:
    """Those that have the measure's y and x."""
    column = str(measure.get("column", measure.get("outcome_column", "")))
    own = cases.assign(x=1.0)
    y: pd.Series = pd.Series(1.0, table.index)
    if column and measure["function"] in ("count", "count_distinct", "rate"):
        y = labels_of(table[column]).dropna()
        if measure["function"] == "rate":
            [success] = meant(table[column], [measure["success_value"]])
            y = (y == label(success)).astype(float)
    elif column:
        y = each(number, table[column]).astype(float)
    if denominator := str(measure.get("denominator_column", "")):
        own["x"] = each(number, table[denominator]).astype(float).reindex(cases.index)
    return own.assign(y=y.reindex(cases.index)).dropna(subset=["y", "x"])


def value_of(own: pd.DataFrame, measure: Json, is_weighted: bool) -> float:
    function, y, w = measure["function"], own["y"], own["w"]
    if function in ("count", "count_distinct"):
        return float(w.sum() if function == "count" else len(set(y)))
    if own.empty:
        return np.nan
    if function in ("median", "quantile"):
        how: Json = {"weights": w, "method": "inverted_cdf"} if is_weighted else {}
        return float(np.quantile(y, measure.get("quantile", 0.5), **how))
    if function in ("minimum", "maximum", "standard_deviation"):
        return float(y.agg({"minimum": "min", "maximum": "max"}.get(function, "std")))
    return float((w * y).sum() / (1 if function == "sum" else (w * own["x"]).sum() or np.nan))


def times_of(cells: pd.Series, as_dates: bool) -> pd.Series:
    return moments(cells).dt.tz_localize(None) if as_dates else each(number, cells).astype(float)


def period_starts(times: pd.Series, period: str | None) -> pd.Series:
    if period is None:
        return times
    if period == "decade":
        times = times - each(lambda x: pd.DateOffset(years=0 if pd.isna(x) else x.year % 10), times)
    return pd.to_datetime(times).dt.to_period(FREQUENCIES[period]).dt.start_time


def every_period(starts: pd.Series, period: str | None, further: int = 0) -> list[Any]:
    """From the first to the last, with the empty ones."""
    seen: Any = np.unique(starts.dropna())
    if period is None:
        step = np.diff(seen).min()
        count = round((seen[-1] - seen[0]) / step)
        grid = (seen[0] + (seen[-1] - seen[0]) / count * np.arange(count + 1 + further)).round(10)
        grid[((seen - seen[0]) / step).round().astype(int)] = seen
        return list(grid)
    step = 10 if period == "decade" else 1
    last = pd.Period(seen[-1], FREQUENCIES[period]) + further * step
    return list(pd.period_range(seen[0], last, freq=FREQUENCIES[period])[::step].start_time)


def period_name(start: Any, period: str | None) -> Any:
    length = {"second": 19, "minute": 16, "hour": 16}.get(period or "", 10)
    return start.isoformat()[:length] if period else number(start)


def ends_unfinished(times: pd.Series, period: str | None) -> list[Any]:
    """The first or last period, if its rows cover clearly less of it than the others' do."""
    spans = times.groupby(period_starts(times, period)).agg(["min", "max"])
    if period is None or len(spans) < 2:
        return []
    calendar = pd.Series(every_period(spans.index.to_series(), period, 1))
    lengths = pd.Series(calendar.diff().to_numpy()[1:], calendar[:-1])[spans.index]
    starts: Any = spans.index
    late, early = (spans["min"] - starts) / lengths, 1 - (spans["max"] - starts) / lengths
    margin = 0.01 if len(spans) > 3 else 0.05
    ends = (starts[0], late.iloc[0], late.iloc[1:]), (starts[-1], early.iloc[-1], early.iloc[:-1])
    return [at for at, slack, others in ends if slack > 1.25 * others.quantile(0.9) + margin]


def print_json(result: Json) -> None:
    """NaN as null."""
    text = json.dumps(result, default=lambda value: value.item())
    print(json.dumps(json.loads(text, parse_constant=lambda _: None)))

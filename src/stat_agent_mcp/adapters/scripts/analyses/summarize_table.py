"""The measures of each period and group that has rows, with the intervals of their ratios."""

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

from stat_agent_mcp.adapters.scripts.measures import (
    cases_of,
    labels_of,
    period_name,
    period_starts,
    print_json,
    times_of,
    value_of,
    with_values,
)
from stat_agent_mcp.adapters.scripts.rows import Json


def summarize_table(table: pd.DataFrame, request: Json) -> None:
    cases, period = cases_of(table, request), request.get("period")
    keys = {name: labels_of(table[name]) for name in map(str, request["group_by"])}
    if time := str(request.get("time_column", "")):
        starts = period_starts(times_of(table[time], bool(period)), period).dropna()
        keys = {"period": starts.map(lambda start: period_name(start, period)), **keys}
        cases = cases[cases.index.isin(starts.index)]
    cells = [tuple(own[row] for own in keys.values()) for row in cases.index]
    numbers = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    cases = cases.assign(cell=[numbers[cell] for cell in cells])
    records = [dict(zip(keys, cell, strict=True)) for cell in numbers]
    for measure in request["measures"]:
        name, valued = measure["name"], with_values(cases, table, measure)
        groups = dict(iter(valued.groupby("cell")))
        for at, record in enumerate(records):
            own = groups.get(at, valued[:0])
            record[name] = value = value_of(own, measure, "weight_column" in request)
            if measure["function"] in ("mean", "rate", "ratio"):
                ends = ratio_interval(own, value, measure["function"] == "rate", request)
                record |= {f"{name}_lower": ends[0], f"{name}_upper": ends[1]}
    print_json({"records": records})


def ratio_interval(own: pd.DataFrame, value: float, is_rate: bool, request: Json) -> list[float]:
    parts = pd.DataFrame({"x": own["w"] * own["x"], "e": own["w"] * (own["y"] - value * own["x"])})
    units = (
        parts.groupby(own["u"].to_numpy(), sort=False).sum() if "unit_column" in request else parts
    )
    count, squares, total = len(units), (units["e"] ** 2).sum(), abs(units["x"].sum())
    reach = np.nan
    if count > 1 and squares > 1e-20 * (value * total) ** 2:
        reach = (
            stats.t.isf(request["alpha"] / 2, count - 1)
            * np.sqrt(squares * count / (count - 1))
            / total
        )
    if not is_rate or np.isnan(value):
        return [value - reach, value + reach]
    if np.isnan(reach) or not {"unit_column", "weight_column"} & set(request):
        size = total**2 / (units["x"] ** 2).sum()
        return list(proportion_confint(value * size, size, request["alpha"], "wilson"))
    return list(
        special.expit(special.logit(value) + np.array([-1, 1]) * reach / value / (1 - value))
    )

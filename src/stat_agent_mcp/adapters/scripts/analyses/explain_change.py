"""A change, and its split into mix and rate by each column. The search is not repeated."""

import pandas as pd

from stat_agent_mcp.adapters.scripts.measures import (
    cases_of,
    labels_of,
    print_json,
    times_of,
    with_values,
)
from stat_agent_mcp.adapters.scripts.rows import Json, label, number


def explain_change(table: pd.DataFrame, request: Json) -> None:
    cases = with_values(cases_of(table, request), table, request)
    y = cases["w"] * (1 if request["function"] == "count" else cases["y"])
    sums = pd.DataFrame({"y": y, "x": cases["w"] * cases["x"]})
    sides = [sums[is_on.reindex(sums.index)] for is_on in change_sides(table, request)]
    is_total = request["function"] in ("count", "sum")
    before, after = (own["y"].sum() / (1 if is_total else own["x"].sum()) for own in sides)
    dimensions = []
    for column in map(str, request["dimensions"]):
        codes = pd.Series(pd.factorize(labels_of(table[column]))[0], table.index)
        a, b = (own.groupby(codes[own.index].to_numpy()).sum() for own in sides)
        a, b = a.align(b, fill_value=0)
        levels = pd.concat([(own["y"] / own["x"])[own["x"] != 0] for own in (a, b)], axis=1)
        weights = [own["x"] / (1 if is_total else own["x"].sum()) for own in (a, b)]
        mix = ((weights[1] - weights[0]) * levels.mean(axis=1)).sum()
        dimensions.append(
            {"column": column, "mix_effect": mix, "rate_effect": after - before - mix}
        )
    values = {"before_value": before, "after_value": after, "change": after - before}
    print_json(values | {"dimensions": dimensions})


def change_sides(table: pd.DataFrame, request: Json) -> list[pd.Series]:
    if "grouping_column" in request:
        groups = labels_of(table[str(request["grouping_column"])])
        return [groups == label(value) for value in request["group_values"]]
    as_dates = number(request["before"][0]) is None
    times = times_of(table[str(request["time_column"])], as_dates)
    ranges = (times_of(pd.Series(request[x], dtype=object), as_dates) for x in ("before", "after"))
    return [times.between(start, end, "left") for start, end in ranges]

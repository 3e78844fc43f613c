"""An experiment's comparisons, worked out on the rows."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from stat_agent_mcp.adapters.scripts.rows import (
    MISSING_WORDS,
    Json,
    each,
    included_rows,
    is_blank,
    label,
    number,
    split,
    word,
)


def analyze_experiment(table: pd.DataFrame, request: Json) -> None:
    result = {"comparisons": experiment_family(table, request, None)}
    if "segment_column" in request:
        result["segment_comparisons"] = experiment_family(table, request, request["segment_column"])
    print(json.dumps(result, default=lambda value: value.item()))


def experiment_family(table: pd.DataFrame, request: Json, segment: str | None) -> list[Json]:
    arm, control, found = request["grouping_column"], label(request["control_value"]), []
    for metric in request["metrics"]:
        per = f" per {metric['denominator_column']}" if "denominator_column" in metric else ""
        rows, numeric = metric_rows(table, request, metric, segment)
        used = [x for x in numeric if x in table]
        odd = sum((~is_blank(table[x]) & each(number, table[x]).isna()).sum() for x in used)
        if odd and request["on_invalid"] == "error":
            continue
        is_rate = not per and rows[numeric[0]].isin([0, 1]).all()
        for part in split(rows, segment) if segment else [rows]:
            baseline = part[part[arm] == control]
            for treated in split(part[part[arm] != control], arm, request.get("treatment_values")):
                ys = [baseline[numeric[0]], treated[numeric[0]]]
                fewest = min(min(y.sum(), (1 - y).sum()) - 3 if is_rate else len(y) for y in ys)
                if fewest < 2 or (not per and not any(y.var() for y in ys)):
                    continue
                estimate, p_value = treatment_effect(baseline, treated, numeric, metric)
                names = {"metric": metric.get("name", metric["column"] + per)}
                names["treatment"] = treated[arm].iloc[0]
                names |= {"segment": part[segment].iloc[0]} if segment else {}
                if np.isfinite(p_value):
                    found.append(names | {"estimate": estimate, "p_value": p_value})
    method = {"holm": "holm", "benjamini_hochberg": "fdr_bh"}.get(request["correction"])
    raw = [comparison["p_value"] for comparison in found]
    adjusted = multipletests(raw, method=method)[1] if method and raw else raw
    return [
        comparison | {"adjusted_p_value": p} for comparison, p in zip(found, adjusted, strict=True)
    ]


def metric_rows(
    table: pd.DataFrame, request: Json, metric: Json, segment: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each row or unit, with its arm, its segment and the metric's numbers."""
    arm, column = request["grouping_column"], str(metric["column"])
    unit: str | None = request.get("unit_column")
    roles = ("column", "denominator_column", "covariate_column")
    numeric = [metric[role] for role in roles if role in metric]
    table, labels = table.copy(), [arm, *filter(None, [segment])]
    in_scope = included_rows(table, request, numeric=[], categorical=[arm])
    if "success_value" in metric:
        success = label(metric["success_value"])
        table["success of " + column] = each(
            lambda x: (
                int(label(x) == success)
                if label(x) == success or not (pd.isna(x) or word(x) in {"", *MISSING_WORDS})
                else None
            ),
            table[column],
        )
        numeric[0] = "success of " + column
    covariate: str | None = metric.get("covariate_column")
    outcomes = numeric[:-1] if covariate else numeric
    rows = included_rows(table, request, numeric=outcomes, categorical=labels)
    if covariate:  # It may be missing, but not invalid.
        known = included_rows(table, request, numeric=[covariate], categorical=labels)
        rows = rows[rows.index.isin(known.index) | is_blank(table[covariate])[rows.index]]
        rows = rows.assign(**{covariate: known[covariate].reindex(rows.index)})
    if unit is None:
        return rows, numeric
    units = table[unit][~is_blank(table[unit])]
    arms_seen = in_scope[arm].groupby(units, sort=False).transform("nunique")

    def by_unit(some: pd.DataFrame, columns: list[str]) -> Any:
        some = some[arms_seen.reindex(some.index) == 1]
        keys = [units.reindex(some.index), *(some[x] for x in labels)]
        return some[columns].groupby(keys, sort=False)

    summed = by_unit(rows, outcomes).sum()
    if covariate:  # From a unit's included rows, or else from its others.
        own, others = (
            by_unit(some, [covariate])[covariate].agg(["sum", "min", "max"]).reindex(summed.index)
            for some in (rows.dropna(), known)
        )
        before = own.fillna(others)
        summed[covariate] = before["sum" if (before["max"] > before["min"]).any() else "min"]
    return summed.droplevel(0).reset_index(), numeric


def treatment_effect(
    control: pd.DataFrame, treatment: pd.DataFrame, numeric: list[str], metric: Json
) -> tuple[float, float]:
    """Welch's test on values that were made linear (ratios) and adjusted (CUPED)."""

    def linear(rows: pd.DataFrame) -> Any:
        if "denominator_column" not in metric:
            return rows[numeric[0]]
        top, bottom = rows[numeric[0]], rows[numeric[1]]
        ratio = top.mean() / bottom.mean()
        return ratio + (top - ratio * bottom) / bottom.mean()

    samples = [linear(treatment), linear(control)]
    pooled = pd.concat([treatment, control])
    if "covariate_column" in metric and (before := pooled[numeric[-1]]).nunique() > 1:
        before = before.fillna(before.mean())
        theta = linear(pooled).cov(before) / before.var()
        samples = [y - theta * (before[y.index] - before.mean()) for y in samples]
    estimate = samples[0].mean() - samples[1].mean()
    return estimate, stats.ttest_ind(*samples, equal_var=False).pvalue

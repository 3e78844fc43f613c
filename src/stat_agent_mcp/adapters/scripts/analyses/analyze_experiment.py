"""An experiment's comparisons, worked out on the rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from stat_agent_mcp.adapters.scripts.exposures import (
    events_of,
    exposed_units,
    in_span,
    per_unit,
    with_labels,
    with_plain_ids,
)
from stat_agent_mcp.adapters.scripts.rows import (
    MISSING_WORDS,
    Json,
    each,
    included_rows,
    is_blank,
    label,
    moments,
    number,
    split,
    word,
)


class Compared(NamedTuple):
    estimate: float
    error: float
    p_value: float
    sizes: list[int]


def analyze_experiment(
    table: pd.DataFrame, request: Json, joined: Mapping[str, pd.DataFrame] = {}
) -> None:
    sources = list(metric_sources(table, request, joined))
    result = {"comparisons": experiment_family(sources, None)}
    if segment := request.get("segment_column"):
        result["segment_comparisons"] = experiment_family(sources, segment)
        result["heterogeneity"] = heterogeneity(result["segment_comparisons"])
    for comparison in (*result["comparisons"], *result.get("segment_comparisons", ())):
        del comparison["error"]  # The reply has none to compare it with.
    print(json.dumps(result, default=lambda value: value.item()))


def metric_sources(
    table: pd.DataFrame, request: Json, joined: Mapping[str, pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, Json, Json]]:
    """Each metric that can be read, with the table that holds it and the request for that."""
    is_timed = "exposure_time_column" in request
    table = with_plain_ids(table, request["unit_column"]) if is_timed else table
    units, own_rows = exposed_units(table, request, joined) if is_timed else (table, table)
    for metric in request["metrics"]:
        rows = events_of(metric, joined) if "table" in metric else table
        if request["on_invalid"] == "error" and has_invalid_values(rows, metric):
            continue
        metric = {"name": default_name(metric)} | metric
        if "table" in metric and "quantile" not in metric:
            rows, metric = per_unit(rows, metric, units, own_rows, request)
        elif is_timed:
            unit = metric.get("unit_column", request["unit_column"])
            time = metric.get("time_column", request["exposure_time_column"])
            rows = in_span(
                rows if "table" in metric else own_rows, unit, time, units["start"], units["end"]
            )
            rows = with_labels(rows, unit, units, request)
        own = request | {"where": []} if is_timed else request
        if metric.get("missing_as_zero"):
            zeroed = (
                metric[x] for x in ("column", "denominator_column", "trials_column") if x in metric
            )
            rows = rows.assign(**{x: rows[x].mask(is_blank(rows[x]), 0) for x in zeroed})
        yield rows, own, metric


def has_invalid_values(rows: pd.DataFrame, metric: Json) -> bool:
    is_amount = "success_value" not in metric and metric.get("aggregate", "sum") == "sum"
    roles = ["denominator_column", "trials_column", *(["column"] if is_amount else [])]
    roles += [] if "table" in metric else ["covariate_column"]
    read = {metric[role]: each(number, rows[str(metric[role])]) for role in roles if role in metric}
    if "table" in metric:
        read[metric["time_column"]] = moments(rows[str(metric["time_column"])])
    return any((~is_blank(rows[name]) & cells.isna()).any() for name, cells in read.items())


def default_name(metric: Json) -> str:
    subject = metric.get("column", metric.get("filter_value", metric.get("table")))
    per = f" per {metric['denominator_column']}" if "denominator_column" in metric else ""
    return f"{'any ' if metric.get('aggregate') == 'any' else ''}{subject}{per}"


def experiment_family(
    sources: Sequence[tuple[pd.DataFrame, Json, Json]], segment: str | None
) -> list[Json]:
    found: dict[str, list[Json]] = {}
    every = []
    for table, request, metric in sources:
        for comparison in metric_comparisons(table, request, metric, segment):
            found.setdefault(metric.get("role", "primary"), []).append(comparison)
            every.append(comparison)
    for family in found.values():
        method = {"holm": "holm", "benjamini_hochberg": "fdr_bh"}.get(request["correction"])
        raw = [comparison["p_value"] for comparison in family]
        for own, p in zip(
            family, multipletests(raw, method=method)[1] if method else raw, strict=True
        ):
            own["adjusted_p_value"] = p
    return every


def metric_comparisons(
    table: pd.DataFrame, request: Json, metric: Json, segment: str | None
) -> Iterator[Json]:
    arm, control = request["grouping_column"], label(request["control_value"])
    rows, numeric = metric_rows(table, request, metric, segment)
    if "cap_quantile" in metric:
        plain = {name: x for name, x in metric.items() if name != "covariate_column"}
        whole, _ = metric_rows(table, request, plain, None)
        chosen = request.get("treatment_values") and [control, *request["treatment_values"]]
        values = pd.concat(split(whole, arm, chosen))[numeric[0]]
        rows[numeric[0]] = rows[numeric[0]].clip(
            upper=values[values != 0].quantile(metric["cap_quantile"])
        )
    is_rate = "denominator_column" not in metric and bool(rows[numeric[0]].isin([0, 1]).all())
    for part in split(rows, segment) if segment else [rows]:
        baseline = part[part[arm] == control]
        for treated in split(part[part[arm] != control], arm, request.get("treatment_values")):
            if "quantile" in metric:
                found = quantile_effect(baseline, treated, numeric[0], metric["quantile"])
            else:
                found = mean_effect(baseline, treated, numeric, metric, is_rate)
            if found and np.isfinite(found.p_value):
                names = {"metric": metric["name"], "treatment": treated[arm].iloc[0]}
                names |= {"segment": part[segment].iloc[0]} if segment else {}
                yield names | comparison_figures(found, request, metric)


def comparison_figures(found: Compared, request: Json, metric: Json) -> Json:
    z, p_value = found.estimate / found.error, found.p_value
    if request.get("sequential"):
        surprise = -2 * np.log(request["alpha"])
        k = (
            sum(found.sizes)
            / request.get("planned_sample_size", 5000)
            * (surprise + np.log1p(surprise))
        )
        p_value = min(1.0, np.sqrt(k + 1) * np.exp(-(z**2) * k / (k + 1) / 2))
    gain = -z if metric.get("direction") == "decrease" else z
    return {
        "estimate": found.estimate,
        "error": found.error,
        "p_value": p_value,
        "chance_to_win": stats.norm.cdf(gain),
        "expected_loss": found.error * (stats.norm.pdf(gain) - gain * stats.norm.sf(gain)),
        "control_size": found.sizes[0],
        "treatment_size": found.sizes[1],
    }


def heterogeneity(comparisons: Sequence[Json]) -> list[Json]:
    """Cochran's Q, over the segments that have 10 units in each arm."""
    groups: dict[tuple[Any, Any], list[tuple[float, float]]] = {}
    for x in comparisons:
        if min(x["control_size"], x["treatment_size"]) >= 10:
            own = groups.setdefault((x["metric"], x["treatment"]), [])
            own.append((x["estimate"], x["error"] ** -2))
    found = []
    for (metric, treatment), own in groups.items():
        estimates, weights = np.array(own).T
        q = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
        if len(own) > 1:
            p_value = stats.chi2.sf(q, len(own) - 1)
            found.append({"metric": metric, "treatment": treatment, "p_value": p_value})
    return found


def metric_rows(
    table: pd.DataFrame, request: Json, metric: Json, segment: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each row or unit, with its arm, its segment and the metric's numbers."""
    arm, column = request["grouping_column"], str(metric["column"])
    unit: str | None = request.get("unit_column")
    roles = ("column", "denominator_column", "trials_column", "covariate_column")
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

    if "quantile" in metric:  # Its rows stay apart, each with its unit for an index.
        rows = rows[arms_seen.reindex(rows.index) == 1]
        return rows.set_axis(list(units[rows.index])), numeric
    summed = by_unit(rows, outcomes).sum()
    if covariate:  # From a unit's included rows, or else from its others.
        own, others = (
            by_unit(some, [covariate])[covariate].agg(["sum", "min", "max"]).reindex(summed.index)
            for some in (rows.dropna(), known)
        )
        before = own.fillna(others)
        summed[covariate] = before["sum" if (before["max"] > before["min"]).any() else "min"]
    return summed.droplevel(0).reset_index(), numeric


def mean_effect(
    control: pd.DataFrame, treatment: pd.DataFrame, numeric: list[str], metric: Json, is_rate: bool
) -> Compared | None:
    """None where an arm is too small, or nothing varies."""
    if "trials_column" in metric:
        counts = [(x[numeric[0]].sum(), x[numeric[1]].sum()) for x in (control, treatment)]
        if min(min(k, n - k) for k, n in counts) < 5:
            return None
        return welch_effect([(k / n, k * (n - k) / n / (n - 1), round(n)) for k, n in counts])
    ys = [control[numeric[0]], treatment[numeric[0]]]
    fewest = min(min(y.sum(), (1 - y).sum()) - 3 if is_rate else len(y) for y in ys)
    if fewest < 2 or ("denominator_column" not in metric and not any(y.var() for y in ys)):
        return None
    samples = adjusted_samples(control, treatment, numeric, metric)
    return welch_effect([(y.mean(), y.var(), len(y)) for y in samples])


def welch_effect(arms: Sequence[tuple[float, float, int]]) -> Compared:
    """From the mean, the variance and the size of the control, and then of the treatment."""
    figures = [x for mean, variance, n in arms for x in (mean, np.sqrt(variance), n)]
    p_value = stats.ttest_ind_from_stats(*figures, equal_var=False).pvalue
    error = np.sqrt(sum(variance / n for _, variance, n in arms))
    return Compared(arms[1][0] - arms[0][0], error, p_value, [n for _, _, n in arms])


def quantile_effect(
    control: pd.DataFrame, treatment: pd.DataFrame, column: str, quantile: float
) -> Compared | None:
    """Each standard error is read from Woodruff's interval. Rows with one index are one unit."""
    z, arms = stats.norm.isf(0.025), []
    for values in (control[column], treatment[column]):
        if (count := values.index.nunique()) < 2:
            return None
        ordered, n = np.sort(values), len(values)
        threshold = values.quantile(quantile, interpolation="lower")
        units = (values <= threshold).groupby(level=0, sort=False).agg(["sum", "size"])
        share, design_effect = units["sum"].sum() / n, (units["size"] ** 2).sum() / n
        if count < n and share < 1:
            squares = ((units["sum"] - share * units["size"]) ** 2).sum() * count / (count - 1)
            design_effect = max(1, squares / (n * share * (1 - share)))
        reach = np.sqrt(n * quantile * (1 - quantile) * design_effect)
        low, high = (round(1 + (n - 1) * quantile + side * z * reach) for side in (-1, 1))
        if low < 1 or high > n:
            return None
        value = values.quantile(quantile)
        sides = value - ordered[low - 1], ordered[high - 1] - value
        error, others = sum(sides) / 2 / z, ordered[ordered != threshold]
        if len(others) and n - len(others) > max(1, reach / 2):  # The values are discrete.
            error = max(max(sides) / z, abs(others - threshold).min() / np.sqrt(12))
        arms.append((float(value), error**2 * count, count))
    return welch_effect(arms) if any(variance for _, variance, _ in arms) else None


def adjusted_samples(
    control: pd.DataFrame, treatment: pd.DataFrame, numeric: list[str], metric: Json
) -> list[Any]:
    """Each arm's values, made linear (ratios) and adjusted (CUPED)."""

    def linear(rows: pd.DataFrame) -> Any:
        if "denominator_column" not in metric:
            return rows[numeric[0]]
        top, bottom = rows[numeric[0]], rows[numeric[1]]
        ratio = top.mean() / bottom.mean()
        return ratio + (top - ratio * bottom) / bottom.mean()

    samples = [linear(control), linear(treatment)]
    pooled = pd.concat([treatment, control])
    if "covariate_column" in metric and (before := pooled[numeric[-1]]).nunique() > 1:
        before = before.fillna(before.mean())
        theta = linear(pooled).cov(before) / before.var()
        samples = [y - theta * (before[y.index] - before.mean()) for y in samples]
    return samples

"""Rows that are not one observation each: counts, units, and tests by a survey's design."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from stat_agent_mcp.adapters.scripts.rows import Json, included_rows, is_blank, label, levels, split


def observations(
    table: pd.DataFrame, request: Json, numeric: list[str], labels: list[str]
) -> pd.DataFrame:
    """The included rows, repeated by their counts and, for amounts, averaged by unit."""
    unit, count, weight = (str(request.get(f"{x}_column", "")) for x in ("unit", "count", "weight"))
    multipliers = [name for name in (count, weight) if name]
    rows = included_rows(table, request, [*numeric, *multipliers], labels)
    if "grouping_column" in request:
        rows = pd.concat(split(rows, request["grouping_column"], request.get("group_values")))
    if unit:
        rows = rows.assign(**{unit: table[unit][~is_blank(table[unit])]}).dropna()
    rows = rows[(rows[multipliers] >= 0).all(axis=1)]
    rows = rows[rows[count] % 1 == 0] if count else rows
    included, rows = len(rows), rows[(rows[multipliers] > 0).all(axis=1)]
    if count:
        rows = rows.loc[rows.index.repeat(rows[count].astype(int))].reset_index(drop=True)
    by_design = bool(weight or (unit and not numeric))
    if unit and not by_design:
        means = rows.groupby([unit, *labels], sort=False)[numeric].mean()
        rows = means.map(lambda mean: float(f"{mean:.12e}")).reset_index()
        by_design = bool(rows[unit].duplicated().any())
    rows.attrs = {"included": included, "by_design": by_design}
    return rows


def by_design(rows: pd.DataFrame, request: Json) -> tuple[float, float, float | None]:
    """The statistic, p-value and estimate, from each row's influence, as in R's `survey`."""
    weights = rows.get(request.get("weight_column"), pd.Series(1.0, rows.index))
    units = pd.factorize(np.asarray(rows.get(request.get("unit_column"), rows.index)))[0]
    test, count = request["test_id"], units.max() + 1
    y, x = (rows.get(request.get(name)) for name in ("outcome_column", "second_column"))
    if "success_value" in request:
        y, x = (c if c is None else c == label(request["success_value"]) for c in (y, x))
    by = rows.get(request.get("grouping_column"))
    names = [] if by is None else [*map(label, request.get("group_values", []))] or levels(by)

    def mean(values: Any, among: Any = True) -> Any:
        """The weighted mean, and then each unit's influence on it."""
        shares = weights * among / (weights * among).sum()
        average = (shares * values.astype(float)).sum()
        influence = np.bincount(units, shares * (values.astype(float) - average))
        return np.append(average, influence * np.sqrt(count / (count - 1)))

    if test in ("chi_square_test", "goodness_of_fit_test"):
        outcomes = [True] if y is None else [y == value for value in levels(y)]
        cells = np.array([mean((by == name) & has) for name in names for has in outcomes])
        return rao_scott(cells, len(names), request.get("expected_proportions"))
    if test == "welch_anova":
        gaps = np.array([mean(y, by == name) - mean(y, by == names[0]) for name in names[1:]])
        wald = gaps[:, 0] @ np.linalg.solve(gaps[:, 1:] @ gaps[:, 1:].T, gaps[:, 0]) / len(gaps)
        return wald, stats.f.sf(wald, len(gaps), count - len(names)), None
    if test == "pearson_correlation":
        a, b = ((c - mean(c)[0]) / np.sqrt(mean((c - mean(c)[0]) ** 2)[0]) for c in (y, x))
        r = mean(a * b)[0]
        error = np.linalg.norm(mean(a * b - r * (a * a + b * b) / 2)[1:]) / (1 - r * r)
        return *t_test(np.arctanh(r) / error, count - 2, request), r
    found = mean(y) if x is None else mean(y) - mean(x)
    found = mean(y, by == names[0]) - mean(y, by == names[1]) if names else found
    estimate, error, null = found[0], np.linalg.norm(found[1:]), request.get("null_value", 0)
    if test == "binomial_test":
        gap = (special.logit(estimate) - special.logit(null)) * estimate * (1 - estimate)
        return *t_test(gap / error, count - 1, request), estimate
    if test == "equivalence_test":
        margin, side = request["equivalence_margin"], "less" if estimate > 0 else "greater"
        gap = estimate - (margin if estimate > 0 else -margin)
        return *t_test(gap / error, count - 2, {"alternative": side}), estimate
    return *t_test((estimate - null) / error, count - 2, request), estimate


def t_test(statistic: float, df: int, request: Json) -> tuple[float, float]:
    tails = {"less": stats.t.cdf(statistic, df), "greater": stats.t.sf(statistic, df)}
    return statistic, tails.get(request["alternative"], 2 * min(tails.values()))


def rao_scott(cells: Any, groups: int, planned: list[float] | None) -> tuple[float, float, None]:
    """Pearson's statistic over the design effects. A cell is a share, then its influences."""
    shares, table = cells[:, 0], cells[:, 0].reshape(groups, -1)
    contrasts: Any = [np.vstack([-np.ones(k - 1), np.eye(k - 1)]) for k in table.shape]
    if table.shape[1] == 1:
        expected = np.array(planned or [1] * groups) / sum(planned or [1] * groups)
        contrasts, divisors = contrasts[0], expected
    else:
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)).ravel()
        contrasts, divisors = np.kron(*contrasts), np.where(shares > 0, shares, np.inf)
    scaled = contrasts / divisors[:, None]
    influences = scaled.T @ cells[:, 1:]
    effects = np.linalg.pinv(contrasts.T @ scaled) @ influences @ influences.T
    statistic = ((shares - expected) ** 2 / expected).sum() / np.trace(effects)
    df = np.trace(effects) ** 2 / np.trace(effects @ effects)
    return statistic, stats.f.sf(statistic, df, df * (cells.shape[1] - 2)), None

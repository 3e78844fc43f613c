"""A regression, fitted on the rows."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.sandbox.regression.gmm import IV2SLS

from stat_agent_mcp.adapters.scripts.rows import Json, included_rows, label, levels


def fit_model(table: pd.DataFrame, request: Json) -> None:
    """Fixed effects are plain dummies here, so many levels take much memory."""
    model, outcome = request["model"], request["outcome_column"]
    effects = model_effects(request)
    is_binary = model in ("logit", "probit") or "success_value" in request
    groups: str | None = request.get("cluster_column") or request.get("random_intercept")
    labelled = [*request["categorical"], *request["fixed_effects"], *[outcome] * is_binary]
    used = dict.fromkeys([outcome, *itertools.chain(*effects)])
    numeric = [name for name in used if name not in labelled]
    rows = included_rows(table, request, numeric, [*labelled, *filter(None, [groups])])
    included = len(rows)
    if is_binary:
        rows[outcome] = rows[outcome] == label(request.get("success_value", 1))
    if model in ("logit", "probit", "poisson", "negative_binomial"):
        rows = without_settled_levels(rows, outcome, request["fixed_effects"], is_binary)

    def terms(role: str) -> list[pd.DataFrame]:
        return [model_terms(rows, x, labelled) for x in effects if role_of(x, request) == role]

    hidden = [pd.DataFrame({"intercept": 1.0}, rows.index)]
    hidden += [model_terms(rows, [name], labelled) for name in request["fixed_effects"]]
    x = independent(hidden + terms("predictors") + terms("endogenous"))
    z = independent(hidden + terms("predictors") + terms("instruments"))
    codes = pd.factorize(rows[groups])[0] if groups else None
    fit, errors = fitted_model(request, rows[outcome].to_numpy(float), x.values, z.values, codes)
    skipped = independent(hidden).shape[1] if request["fixed_effects"] else 0
    coefficients = [
        {"term": term, "estimate": float(estimate), "standard_error": float(error)}
        for term, estimate, error in zip(x.columns, fit.params, errors, strict=False)
    ]
    print(json.dumps({"rows_included": included, "coefficients": coefficients[skipped:]}))


def model_effects(request: Json) -> list[tuple[str, ...]]:
    """The main effects, and each interaction with those that it contains."""
    names = [*request["predictors"], *request["endogenous"], *request["instruments"]]
    names += itertools.chain(*request["interactions"])
    effects = [(name,) for name in names if name not in request["fixed_effects"]]
    for whole, order in itertools.product(request["interactions"], (2, 3)):
        effects += itertools.combinations(whole, order)
    distinct: dict[tuple[str, ...], tuple[str, ...]] = {}
    for effect in sorted(effects, key=len):
        distinct.setdefault(tuple(sorted(effect)), effect)
    return list(distinct.values())


def role_of(effect: Sequence[str], request: Json) -> str:
    roles = (role for role in ("endogenous", "instruments") if set(effect) & set(request[role]))
    return next(roles, "predictors")


def model_terms(rows: pd.DataFrame, effect: Sequence[str], labelled: list[str]) -> pd.DataFrame:
    """Each level but the first gets a dummy."""

    def columns(name: str) -> list[tuple[str, pd.Series]]:
        if name not in labelled:
            return [(name, rows[name])]
        return [(f"{name}={level}", rows[name] == level) for level in levels(rows[name])[1:]]

    terms = {
        ":".join(name for name, _ in parts): np.prod([x.to_numpy(float) for _, x in parts], axis=0)
        for parts in itertools.product(*map(columns, effect))
    }
    return pd.DataFrame(terms, rows.index)


def independent(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The columns side by side, without those that earlier ones span."""
    frame = pd.concat(frames, axis=1)
    basis, kept = np.full((len(frame), 1), len(frame) ** -0.5), [0]
    for position in range(1, frame.shape[1]):
        column = frame.iloc[:, position].to_numpy()
        rest = centred = column - column.mean()
        for _ in range(2):
            rest = rest - basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(centred):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(position)
    return frame.iloc[:, kept]


def without_settled_levels(
    rows: pd.DataFrame, outcome: str, fixed_effects: list[str], is_binary: bool
) -> pd.DataFrame:
    """A level whose outcome is always zero, or always a success, has an infinite intercept."""
    size = None
    while size != len(rows):
        size = len(rows)
        for name in fixed_effects:
            mean = rows[outcome].astype(float).groupby(rows[name], sort=False).transform("mean")
            rows = rows[(mean > 0) & ((mean < 1) | (not is_binary))]
    return rows


def fitted_model(request: Json, y: Any, x: Any, z: Any, groups: Any) -> tuple[Any, Any]:
    """The fit and its standard errors."""
    model, kind = request["model"], request["standard_errors"]
    if model == "mixed":
        fit = sm.MixedLM(y, x, groups).fit(method="powell", ftol=1e-14)
        ratio = np.asarray(fit.cov_re)[0, 0] / fit.scale
        sizes = np.bincount(groups)[groups]
        shrinking = (1 - (1 + sizes * ratio) ** -0.5)[:, None]
        whitened = x - shrinking * pd.DataFrame(x).groupby(groups).transform("mean").to_numpy()
        return fit, np.sqrt(fit.scale * np.diag(np.linalg.inv(whitened.T @ whitened)))
    if model in ("ols", "iv_2sls"):
        fit = sm.OLS(y, x).fit(method="qr") if model == "ols" else IV2SLS(y, x, z).fit()
        residuals = y - x @ fit.params
        x = x if model == "ols" else z @ np.linalg.lstsq(z, x, rcond=None)[0]
        weights, scale = np.ones(len(y)), residuals @ residuals / (len(y) - x.shape[1])
    else:
        family = model_family(model, y, x)
        fit = sm.GLM(y, x, family).fit(tol=1e-13, tol_criterion="params", maxiter=300)
        weights, scale = family.weights(fit.mu), 1
        residuals = fit.resid_working * weights
    (n, k), root = x.shape, np.sqrt(weights)[:, None]
    orthonormal, triangle = np.linalg.qr(x * root)
    spread = np.linalg.inv(triangle)
    if kind == "classical":
        return fit, np.sqrt(scale * (spread**2).sum(axis=1))
    if kind == "hc3":
        leverages = (orthonormal**2).sum(axis=1)
        residuals = residuals / np.where(leverages > 1 - 1e-8, 1, 1 - leverages)
    scores = (orthonormal / root * residuals[:, None]) @ spread.T
    correction = n / (n - k) if kind == "hc1" else 1
    if kind == "cluster":
        scores = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
        correction = len(scores) / (len(scores) - 1) * (n - 1) / (n - k)
    return fit, np.sqrt(correction * (scores**2).sum(axis=0))


def model_family(model: str, y: Any, x: Any) -> Any:
    families = sm.families
    if model in ("logit", "probit"):
        return families.Binomial(families.links.Probit() if model == "probit" else None)
    if model == "negative_binomial":
        mean = sm.GLM(y, x, families.Poisson()).fit().mu
        if ((y - mean) ** 2 - y).sum() > 0:
            counts = sm.NegativeBinomial(y, x)
            rough = counts.fit(maxiter=500, disp=0).params
            return families.NegativeBinomial(alpha=counts.fit(rough, "newton", disp=0).params[-1])
    return families.Poisson()

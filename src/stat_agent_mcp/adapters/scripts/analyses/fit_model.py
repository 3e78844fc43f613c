"""A regression, fitted on the rows."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import minimize_scalar
from statsmodels.sandbox.regression.gmm import IV2SLS

from stat_agent_mcp.adapters.scripts.rows import Json, included_rows, label, levels


def fit_model(table: pd.DataFrame, request: Json) -> None:
    """Fixed effects are plain dummies here and counts repeat rows, so both can take much memory."""
    model, outcome = request["model"], request["outcome_column"]
    effects = model_effects(request)
    is_binary = model in ("logit", "probit") or "success_value" in request
    groups: str | None = request.get("cluster_column") or request.get("random_intercept")
    labelled = [*request["categorical"], *request["fixed_effects"], *[outcome] * is_binary]
    used = dict.fromkeys([outcome, *itertools.chain(*effects)])
    numeric = [name for name in used if name not in labelled]
    count, weight = request.get("count_column"), request.get("weight_column")
    numeric += filter(None, [count, weight])
    rows = included_rows(table, request, numeric, [*labelled, *filter(None, [groups])])
    for name in filter(None, [count, weight]):
        rows = rows[rows[name].between(0, 2**53) & ((rows[name] % 1 == 0) | (name != count))]
    included = len(rows)
    if count:
        rows = rows.loc[rows.index.repeat(rows[count].to_numpy(int))].reset_index(drop=True)
    if weight:
        rows = rows[rows[weight] > 0].copy()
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
    skipped = independent(hidden).shape[1] if request["fixed_effects"] else 0
    k = counted_parameters(rows, request, x.shape[1], x.shape[1] - skipped)
    y = rows[outcome].to_numpy(float)
    weights = (rows[weight] / rows[weight].mean()).to_numpy() if weight else np.ones(len(y))
    fit, errors = fitted_model(request, y, x.values, z.values, codes, weights, k)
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


def counted_parameters(rows: pd.DataFrame, request: Json, fitted: int, terms: int) -> int:
    """K in the correction of robust errors, without fixed effects that are nested in clusters."""
    effects, cluster = request["fixed_effects"], request.get("cluster_column")
    if not cluster or request.get("count_nested_effects"):
        return fitted
    sizes = {name: len(set(rows[name])) for name in effects}
    crossed = [
        n for x, n in sizes.items() if len(set(zip(rows[x], rows[cluster], strict=True))) > n
    ]
    if len(crossed) == len(effects):
        return fitted
    return min(fitted, terms + 1 + sum(crossed) - len(crossed))


def fitted_model(
    request: Json, y: Any, x: Any, z: Any, groups: Any, sampling: Any, k: int
) -> tuple[Any, Any]:
    """The fit and its standard errors. `sampling` holds the sampling weights."""
    model, kind = request["model"], request["standard_errors"]
    if model == "mixed":
        fit = sm.MixedLM(y, x, groups).fit(method="powell", ftol=1e-14)
        ratio = np.asarray(fit.cov_re)[0, 0] / fit.scale
        sizes = np.bincount(groups)[groups]
        shrinking = (1 - (1 + sizes * ratio) ** -0.5)[:, None]
        whitened = x - shrinking * pd.DataFrame(x).groupby(groups).transform("mean").to_numpy()
        return fit, np.sqrt(fit.scale * np.diag(np.linalg.inv(whitened.T @ whitened)))
    if model in ("ols", "iv_2sls"):
        y, x, z = y * sampling**0.5, (x.T * sampling**0.5).T, (z.T * sampling**0.5).T
        fit = sm.OLS(y, x).fit(method="qr") if model == "ols" else IV2SLS(y, x, z).fit()
        residuals = y - x @ fit.params
        x = x if model == "ols" else z @ np.linalg.lstsq(z, x, rcond=None)[0]
        weights, scale = np.ones(len(y)), residuals @ residuals / (len(y) - x.shape[1])
    else:
        family = model_family(model, y, x, sampling)
        fit = fitted_glm(family, y, x, sampling)
        weights, scale = family.weights(fit.mu) * sampling, 1
        residuals = fit.resid_working * weights
    n, root = len(y), np.sqrt(weights)[:, None]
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


def fitted_glm(family: Any, y: Any, x: Any, weights: Any) -> Any:
    model = sm.GLM(y, x, family, var_weights=weights)
    return model.fit(tol=1e-13, tol_criterion="params", maxiter=300)


def model_family(model: str, y: Any, x: Any, weights: Any) -> Any:
    families = sm.families
    if model in ("logit", "probit"):
        return families.Binomial(families.links.Probit() if model == "probit" else None)
    if model == "negative_binomial":
        mean = fitted_glm(families.Poisson(), y, x, weights).mu
        if weights @ ((y - mean) ** 2 - y) > 0:

            def loss(log_alpha: float) -> Any:
                family = families.NegativeBinomial(alpha=np.exp(log_alpha))
                return -weights @ family.loglike_obs(y, fitted_glm(family, y, x, weights).mu)

            best = minimize_scalar(loss, bounds=(-12, 8), options={"xatol": 1e-9})
            return families.NegativeBinomial(alpha=np.exp(best.x))
    return families.Poisson()

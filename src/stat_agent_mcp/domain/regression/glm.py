"""Logit, probit, Poisson and negative binomial models."""

from collections.abc import Iterator
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.regression import fit, needs
from stat_agent_mcp.domain.regression.cross_products import CrossProducts, orthonormalising
from stat_agent_mcp.domain.regression.likelihood import (
    Family,
    Likelihood,
    Logit,
    Maximum,
    NegativeBinomial,
    Poisson,
    Probit,
    not_converged,
)
from stat_agent_mcp.domain.regression.plan import ModelPlan
from stat_agent_mcp.domain.regression.regressors import DistinctRows, Role
from stat_agent_mcp.domain.regression.residuals import Residuals, unit_rows
from stat_agent_mcp.domain.regression.result import FitStatistics
from stat_agent_mcp.domain.regression.separation import informative, require_overlap
from stat_agent_mcp.domain.regression.specification import COUNT_MODELS, Specification
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import quoted, rounded

_BINARY_FAMILIES: dict[str, Family] = {"logit": Logit(), "probit": Probit()}
_ROWS_PER_LEVEL, _TOO_FEW_ROWS_PER_LEVEL = 20, 10
_NOTABLE_DISPERSION, _SERIOUS_DISPERSION = 1.2, 1.5
_SURE = 1e-3


def fit_glm(plan: ModelPlan, included: DistinctRows, deadline: Deadline) -> fit.Fit:
    spec, is_count = plan.specification, plan.specification.model in COUNT_MODELS
    if is_count:
        _require_counts(spec, included.numbers[spec.outcome_column])
    rows = informative(spec, included)
    products = CrossProducts.of_rows(plan, rows)
    design, factor = products.design, products.factor
    offered = design.at(Role.CONSTANT, Role.FIXED_EFFECT, Role.PREDICTOR)
    inflation = factor.inflation_factors(offered)
    columns = list(inflation)
    fit.require_spare_rows(rows.n, len(columns))

    matrix = rows.matrix(design.regressors)[:, columns]
    # Newton's method stops by a length in standard errors, so weights must average 1.
    mean_weight = products.weight / rows.n
    basis = orthonormalising(factor.matrix[:, columns]) * mean_weight**0.5
    y = rows.values(replace(design.outcome, centre=0))
    likelihood = Likelihood(matrix @ basis, y, rows.masses / mean_weight, deadline)
    best = likelihood.maximised(_BINARY_FAMILIES.get(spec.model, Poisson()))
    require_overlap(design, columns, rows, likelihood, best)
    if spec.model == "negative_binomial" and best.converged:
        best = likelihood.with_best_theta(best) or best
    if not best.converged:
        raise not_converged()

    to_reported = design.uncentring(columns) @ basis
    covariance, residuals = _errors(products, rows, likelihood, best, to_reported)
    effective = covariance.influence.effective_clusters if covariance.influence else ()
    fitted = fit.Fit(
        design=design,
        inflation_factors=inflation,
        estimates=to_reported @ best.coefficients,
        covariance=covariance,
        degrees_of_freedom=None,
        statistics=_statistics(spec, likelihood, best),
        effective_clusters=dict(enumerate(effective)),
        residuals=residuals,
    )
    caveats = [
        *_fixed_effect_caveats(products, included.n),
        *(_count_caveats(spec, fitted.statistics) if is_count else []),
        *([] if is_count else _near_separation(fitted, likelihood, best)),
    ]
    return replace(fitted, caveats=caveats)


def _require_counts(specification: Specification, y: Array) -> None:
    """With robust errors, Poisson regression is sound for any amount that is not negative."""
    takes_amounts = specification.model == "poisson" and specification.errors != "classical"
    wrong = y[(y < 0) | ((y != np.floor(y)) & (not takes_amounts))]
    if len(wrong):
        raise StatError(
            Code.INVALID_OUTCOME_VALUE,
            f"Column {quoted(specification.outcome_column)} must hold counts, but holds "
            f"{quoted(float(wrong[0]))}. Use ols, or for amounts that are never negative, poisson "
            "with standard_errors='hc1'.",
        )


def _errors(
    products: CrossProducts,
    rows: DistinctRows,
    likelihood: Likelihood,
    best: Maximum,
    to_reported: Array,
) -> tuple[fit.Covariance, Residuals]:
    spec = products.design.specification
    if rows.weights is not None:
        rows = replace(rows, weights=likelihood.counts / rows.counts)
    matrix, information = likelihood.matrix, best.family.information(best.eta)
    whitening = orthonormalising(matrix * np.sqrt(likelihood.counts * information)[:, None])
    whitened, reported = matrix @ whitening, slice(-len(to_reported), None)
    factor = (to_reported @ whitening)[:, reported]
    slopes, _ = best.family.derivatives(likelihood.y, best.eta)
    leverages = rows.case_weights * information * (whitened**2).sum(axis=1)
    spread = np.sqrt(information).clip(1e-150)
    pulls = whitened[:, reported] @ unit_rows(factor).T * spread[:, None]
    errors = slopes if spec.has_binary_outcome else likelihood.y - np.exp(best.eta)
    residuals = Residuals.of(rows, errors, slopes / spread, leverages, pulls)
    if spec.errors == "classical":
        return fit.Covariance.classical(factor), residuals

    cluster, for_hc3 = spec.cluster_column, leverages * (spec.errors == "hc3")
    influence = needs.influence(rows, slopes, whitened[:, reported], for_hc3, cluster, pulls)
    k = fit.counted_parameters(
        spec,
        products.effect_levels,
        matrix.shape[1],
        len(to_reported),
        influence.clusters,
        lambda effect: needs.pairs(rows, effect, cluster or ""),
    )
    meat = fit.sandwich_meat(spec, influence, rows.n, k)
    return fit.Covariance(factor, meat, influence), residuals


def _statistics(
    specification: Specification, likelihood: Likelihood, best: Maximum
) -> FitStatistics:
    n, k = round(likelihood.counts.sum()), likelihood.matrix.shape[1]
    null = likelihood.of_constant(best.family).log_likelihood
    has_theta = specification.model == "negative_binomial"
    has_likelihood = not specification.weight_column
    return FitStatistics(
        n_observations=n,
        residual_degrees_of_freedom=n - k,
        log_likelihood=best.log_likelihood if has_likelihood else None,
        aic=2 * (k + has_theta - best.log_likelihood) if has_likelihood else None,
        pseudo_r_squared=None if has_theta else 1 - best.log_likelihood / null,
        dispersion=_pearson(likelihood, best) / (n - k)
        if specification.model == "poisson"
        else None,
        theta=best.family.theta if isinstance(best.family, NegativeBinomial) else None,
    )


def _pearson(likelihood: Likelihood, best: Maximum) -> float:
    mean = np.exp(best.eta).clip(1e-300)
    return float(likelihood.counts @ ((likelihood.y - mean) ** 2 / mean))


def _count_caveats(specification: Specification, statistics: FitStatistics) -> Iterator[Caveat]:
    if specification.model == "negative_binomial" and statistics.theta is None:
        yield Caveat(
            "The counts vary no more than a Poisson model allows, so theta is at its boundary of "
            "infinity and these are the Poisson estimates. Use poisson."
        )
    dispersion, df = statistics.dispersion or 0, statistics.residual_degrees_of_freedom
    is_overdispersed = (
        dispersion > _NOTABLE_DISPERSION and stats.chi2.sf(dispersion * df, df) < 0.01
    )
    if is_overdispersed and specification.errors == "classical":
        yield Caveat(
            f"There is overdispersion: the counts vary {rounded(dispersion)} times as much as a "
            "Poisson model allows, so the errors and p-values are too small. Use "
            "standard_errors='hc1', or negative_binomial.",
            "overdispersion makes its errors too small"
            if dispersion > _SERIOUS_DISPERSION
            else None,
            "overdispersion",
            {"standard_errors": "hc1"},
        )


def _near_separation(fitted: fit.Fit, likelihood: Likelihood, best: Maximum) -> Iterator[Caveat]:
    """Close to separation, errors grow faster than estimates (Hauck and Donner, 1977)."""
    spec, wald = fitted.design.specification, fitted.joint_test
    if (
        wald is None
        or wald.p_value < spec.alpha
        or spec.errors != "classical"
        or spec.fixed_effects
    ):
        return
    gain = best.log_likelihood - likelihood.of_constant(best.family).log_likelihood
    p_value = stats.chi2.sf(2 * gain, len(fitted.slopes))
    if p_value < min(_SURE, spec.alpha / 50):
        yield Caveat(
            f"The terms predict {quoted(spec.outcome_column)} almost perfectly (likelihood-ratio "
            f"p = {p_value:.2g}). So close to separation, their own errors and p-values are far "
            "too large. Fit fewer terms, or use ols with standard_errors='hc1'.",
            None if any(map(fitted.is_clear, fitted.slopes)) else "near separation hides a link",
            "near_separation",
        )


def _fixed_effect_caveats(products: CrossProducts, included: int) -> Iterator[Caveat]:
    spec = products.design.specification
    if products.n < included:
        yield Caveat(
            f"{included - products.n:,} of the included rows are in levels of a fixed effect whose "
            f"outcome is always {'the same' if spec.has_binary_outcome else 'zero'}. They say "
            "nothing about the coefficients, and n_observations leaves them out."
        )
    better = "ols" if spec.has_binary_outcome else "poisson"
    for name in spec.fixed_effects if spec.model != "poisson" else []:
        if (size := products.n / len(products.design.levels[name])) < _ROWS_PER_LEVEL:
            is_serious = size < _TOO_FEW_ROWS_PER_LEVEL
            yield Caveat(
                f"The levels of {quoted(name)} have {size:.1f} rows on average. With so few, fixed "
                f"effects bias a {spec.model} model. Use {better}, which they do not.",
                "fixed effects on so few rows each bias this model" if is_serious else None,
                "small_fixed_effects",
                {"model": better, "standard_errors": "cluster" if spec.cluster_column else "hc1"},
            )

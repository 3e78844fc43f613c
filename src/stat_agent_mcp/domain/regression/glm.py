"""Logit, probit, Poisson and negative binomial models."""

from collections.abc import Iterator
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.regression import fit, needs
from stat_agent_mcp.domain.regression.cross_products import CrossProducts, orthonormalising
from stat_agent_mcp.domain.regression.design_matrix import outcome_of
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
from stat_agent_mcp.domain.regression.result import FitStatistics
from stat_agent_mcp.domain.regression.specification import COUNT_MODELS, Specification
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import listed, quoted, rounded

_BINARY_FAMILIES: dict[str, Family] = {"logit": Logit(), "probit": Probit()}
_EVENTS_PER_TERM = 5
_ROWS_PER_LEVEL = 20
_NOTABLE_DISPERSION = 1.2
_CERTAIN = -1e-9
"""The log of a probability that is taken for 1."""
_NEGLIGIBLE = 1e-7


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
    basis = orthonormalising(factor.matrix[:, columns])
    y = rows.values(replace(design.outcome, centre=0))
    likelihood = Likelihood(matrix @ basis, y, rows.counts, deadline)
    best = likelihood.maximised(_BINARY_FAMILIES.get(spec.model, Poisson()))
    require_overlap(products, columns, matrix, y, best)
    if spec.model == "negative_binomial":
        best = likelihood.with_best_theta(best) or best
    if not best.converged:
        raise not_converged()

    to_reported = design.uncentring(columns) @ basis
    statistics = _statistics(spec, likelihood, best)
    caveats = _count_caveats(spec, statistics) if is_count else _few_events(likelihood)
    return fit.Fit(
        design=design,
        inflation_factors=inflation,
        estimates=to_reported @ best.coefficients,
        covariance=_covariance(spec, rows, likelihood, best, to_reported),
        degrees_of_freedom=None,
        statistics=statistics,
        caveats=[*_fixed_effect_caveats(products, included.n), *caveats],
    )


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


def _covariance(
    spec: Specification,
    rows: DistinctRows,
    likelihood: Likelihood,
    best: Maximum,
    to_reported: Array,
) -> fit.Covariance:
    matrix, information = likelihood.matrix, best.family.information(best.eta)
    whitening = orthonormalising(matrix * np.sqrt(likelihood.counts * information)[:, None])
    whitened, reported = matrix @ whitening, slice(-len(to_reported), None)
    factor = (to_reported @ whitening)[:, reported]
    if spec.errors == "classical":
        return fit.Covariance.classical(factor)
    slopes, _ = best.family.derivatives(likelihood.y, best.eta)
    leverages = information * (whitened**2).sum(axis=1) * (spec.errors == "hc3")
    influence = needs.influence(rows, slopes, whitened[:, reported], leverages, spec.cluster_column)
    return fit.Covariance(
        factor, fit.sandwich_meat(spec, influence, rows.n, matrix.shape[1]), influence
    )


def _statistics(
    specification: Specification, likelihood: Likelihood, best: Maximum
) -> FitStatistics:
    n, k = int(likelihood.counts.sum()), likelihood.matrix.shape[1]
    null = likelihood.of_constant(best.family).log_likelihood
    has_theta = specification.model == "negative_binomial"
    return FitStatistics(
        n_observations=n,
        residual_degrees_of_freedom=n - k,
        log_likelihood=best.log_likelihood,
        aic=2 * (k + has_theta - best.log_likelihood),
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
            "overdispersion",
        )


def _few_events(likelihood: Likelihood) -> Iterator[Caveat]:
    successes = likelihood.counts @ likelihood.y
    rarer = int(min(successes, likelihood.counts.sum() - successes))
    terms = likelihood.matrix.shape[1]
    if rarer < _EVENTS_PER_TERM * terms:
        yield Caveat(
            f"The rarer outcome occurs {rarer:,} time(s) for {terms} term(s), so the estimates are "
            "probably too far from zero. Fit fewer terms.",
            "few events",
        )


def _fixed_effect_caveats(products: CrossProducts, included: int) -> Iterator[Caveat]:
    spec = products.design.specification
    if products.n < included:
        yield Caveat(
            f"{included - products.n:,} of the included rows are in levels of a fixed effect whose "
            f"outcome is always {'the same' if spec.has_binary_outcome else 'zero'}. They say "
            "nothing about the coefficients, and n_observations leaves them out."
        )
    for name in spec.fixed_effects if spec.model != "poisson" else []:
        if (size := products.n / len(products.design.levels[name])) < _ROWS_PER_LEVEL:
            yield Caveat(
                f"The levels of {quoted(name)} have {size:.1f} rows on average. With so few, fixed "
                f"effects bias a {spec.model} model. Use ols or poisson, which they do not.",
                "small fixed-effect groups",
            )


def informative(specification: Specification, rows: DistinctRows) -> DistinctRows:
    """Without the levels of fixed effects that their own intercept fits perfectly.

    Those intercepts run to infinity, and the other coefficients to what the remaining rows give.
    """
    outcome = outcome_of(specification, rows.levels)
    while True:
        y, kept = rows.values(outcome), np.full(len(rows.counts), True)
        for factor in (rows.factors[name] for name in specification.fixed_effects):
            kept &= (factor.sums(y) > 0)[factor.codes]
            if specification.has_binary_outcome:
                kept &= (factor.sums(1 - y) > 0)[factor.codes]
        if kept.all():
            return rows
        if not kept.any():
            raise _separated(specification, specification.fixed_effects)
        rows = rows.among(kept)


def require_overlap(
    products: CrossProducts, columns: list[int], matrix: Array, y: Array, best: Maximum
) -> None:
    """Refuse separation, as when everyone on one plan converts.

    A row whose outcome is fitted with probability 1 no longer constrains the coefficients. If the
    other rows are of less than full rank, some coefficient is free to run to infinity.
    """
    uncertain = best.family.log_likelihood(y, best.eta) < _CERTAIN
    if uncertain.all():
        return
    scaled = matrix / products.factor.lengths[columns]
    padded = np.vstack([scaled[uncertain], np.zeros((len(columns), len(columns)))])
    _, values, vectors = np.linalg.svd(padded, full_matrices=False)
    free = vectors[values <= _NEGLIGIBLE * values[0]]
    if len(free):
        loadings = abs(free).max(axis=0)
        involved = [x for x, size in zip(columns, loadings, strict=True) if x and size > 1e-4]
        alone = [x for x in involved if _separates(matrix[:, columns.index(x)], y)]
        raise _separated(products.design.specification, products.design.names(alone or involved))


def _separates(x: Array, y: Array) -> bool:
    zeros, others = x[y == 0], x[y > 0]
    return bool(zeros.max() <= others.min() or others.max() <= zeros.min())


def _separated(specification: Specification, terms: list[str]) -> StatError:
    return degenerate_data(
        f"There is separation: {listed(terms, most=8)} predict(s) "
        f"{quoted(specification.outcome_column)} perfectly in some or all rows, so the estimates "
        "would be infinite. Leave out the predictor, or with where the levels whose outcome never "
        "varies; or compare the groups with fisher_exact_test."
    )

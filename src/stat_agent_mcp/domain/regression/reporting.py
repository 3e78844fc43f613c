"""From a fit to what a reader gets: coefficients, a summary and a forest plot."""

import math
from collections.abc import Sequence

from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.regression import result
from stat_agent_mcp.domain.regression.diagnostics import dropped_terms
from stat_agent_mcp.domain.regression.fit import Fit
from stat_agent_mcp.domain.regression.guides import GUIDES
from stat_agent_mcp.domain.regression.wording import in_one_sentence
from stat_agent_mcp.domain.values import to_json

_RATIOS = {"logit": "odds_ratio", "poisson": "rate_ratio", "negative_binomial": "rate_ratio"}
_DRAWABLE_RATIO = 1e12


def report(fit: Fit, data_warnings: Sequence[str] = ()) -> result.ModelReport:
    """Before its caveats, which `diagnostics.caveats_of` gives."""
    design, spec = fit.design, fit.design.specification
    coefficients = [_coefficient(fit, index) for index in range(len(fit.terms))]
    influence = fit.covariance.influence if spec.cluster_column else None
    return result.ModelReport(
        **dict(fit.statistics, n_clusters=influence.clusters if influence else None),
        model=spec.model,
        model_name=GUIDES[spec.model].name,
        summary=in_one_sentence(fit, coefficients),
        outcome_column=spec.outcome_column,
        success_value=next((to_json(level) for _, level in design.outcome.levels), None),
        standard_errors=spec.errors,
        alpha=spec.alpha,
        coefficients=coefficients,
        joint_test=fit.joint_test,
        reference_levels=[
            result.ReferenceLevel(column=name, value=to_json(design.levels[name][0]))
            for name in design.plan.categorical
        ],
        fixed_effects=[
            result.FixedEffect(
                column=name,
                levels=fit.absorbed_levels if name == design.absorbed else len(design.levels[name]),
            )
            for name in spec.fixed_effects
        ],
        dropped_terms=dropped_terms(fit),
        warnings=list(data_warnings),
        assumptions=list(GUIDES[spec.model].assumptions),
    )


def _coefficient(fit: Fit, index: int) -> result.Coefficient:
    spec = fit.design.specification
    estimate, error = float(fit.estimates[index]), float(fit.covariance.errors[index])
    df = fit.degrees_of_freedom[index] if fit.degrees_of_freedom else None
    distribution, shape = (stats.t, [df]) if df else (stats.norm, [])
    margin = distribution.isf(spec.alpha / 2, *shape) * error
    ends = estimate - margin, estimate + margin
    method = f"t({round(df, 2):.15g})" if df else "z"
    interval = Interval(lower=ends[0], upper=ends[1], level=1 - spec.alpha, method=method)
    with np.errstate(over="ignore"):
        middle, lower, upper = np.exp([estimate, *ends])
    ratio = result.Ratio(estimate=middle, lower=lower, upper=upper)
    return result.Coefficient(
        term=fit.design.regressors[fit.terms[index]].name,
        estimate=estimate,
        standard_error=error,
        statistic=estimate / error,
        p_value=2 * distribution.sf(abs(estimate / error), *shape),
        confidence_interval=None if math.isnan(error) else interval,
        **({_RATIOS[spec.model]: ratio} if spec.model in _RATIOS and fit.terms[index] else {}),
    )


def forest_of(report: result.ModelReport) -> Forest:
    """The intercept is on a scale of its own, so it is drawn only where it stands alone."""
    terms = report.coefficients[0 if report.fixed_effects else 1 :] or report.coefficients
    title = f"{report.model_name} of {report.outcome_column}"
    interval = f"with {100 * (1 - report.alpha):.10g}% interval"
    if ratios := _ratio_rows(terms):
        name = "Odds ratio" if terms[0].odds_ratio else "Rate ratio"
        return Forest(title, f"{name}, {interval}", ratios, reference=1, log_scale=True)
    return Forest(title, f"Coefficient, {interval}", [_coefficient_row(term) for term in terms])


def _coefficient_row(term: result.Coefficient) -> ForestRow:
    interval = term.confidence_interval
    lower, upper = (interval.lower, interval.upper) if interval else (None, None)
    return ForestRow(term.term, term.estimate, lower, upper)


def _ratio_rows(terms: list[result.Coefficient]) -> list[ForestRow] | None:
    rows = []
    for term in terms:
        ratio = term.odds_ratio or term.rate_ratio
        if not (ratio and ratio.estimate and ratio.lower and ratio.upper):
            return None
        if ratio.lower < 1 / _DRAWABLE_RATIO or ratio.upper > _DRAWABLE_RATIO:
            return None
        rows.append(ForestRow(term.term, ratio.estimate, ratio.lower, ratio.upper))
    return rows

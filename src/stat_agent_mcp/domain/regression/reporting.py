"""From a fit to what a reader gets: coefficients, caveats, one sentence and a forest plot."""

import math
from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain.charts.specifications import Forest, ForestRow
from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.findings import Interval, p_is
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.regression import result
from stat_agent_mcp.domain.regression.fit import Fit
from stat_agent_mcp.domain.regression.guides import GUIDES
from stat_agent_mcp.domain.regression.regressors import Role
from stat_agent_mcp.domain.values import listed, quoted, rounded, to_json

_RATIOS = {"logit": "odds_ratio", "poisson": "rate_ratio", "negative_binomial": "rate_ratio"}
_FEW_CLUSTERS = 30
_DOMINANT_CLUSTER = 0.2
_SUSPECT_VARIANCE_RATIO = 0.04
_LARGE_INFLATION = 1000
_FEW_SPARE_ROWS_FOR_HC1 = 50
_DRAWABLE_RATIO = 1e12


def report(fit: Fit, data_warnings: Sequence[str]) -> result.ModelReport:
    design, spec = fit.design, fit.design.specification
    coefficients = [_coefficient(fit, index) for index in range(len(fit.terms))]
    caveats = [*fit.caveats, *_collinearity(fit), *_clusters(fit), *_robust_errors(fit)]
    joint_test = _joint_test(fit)
    influence = fit.covariance.influence if spec.cluster_column else None
    return result.ModelReport(
        **dict(fit.statistics, n_clusters=influence.clusters if influence else None),
        model=spec.model,
        model_name=GUIDES[spec.model].name,
        summary=in_one_sentence(fit, coefficients, joint_test, caveats),
        outcome_column=spec.outcome_column,
        success_value=next((to_json(level) for _, level in design.outcome.levels), None),
        standard_errors=spec.errors,
        alpha=spec.alpha,
        coefficients=coefficients,
        joint_test=joint_test,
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
        warnings=[*data_warnings, *(caveat.text for caveat in caveats)],
        assumptions=list(GUIDES[spec.model].assumptions),
    )


def _coefficient(fit: Fit, index: int) -> result.Coefficient:
    spec = fit.design.specification
    estimate, error = float(fit.estimates[index]), float(fit.covariance.errors[index])
    df = fit.degrees_of_freedom[index] if fit.degrees_of_freedom else None
    distribution, shape = (stats.t, [df]) if df else (stats.norm, [])
    margin = distribution.isf(spec.alpha / 2, *shape) * error
    ends = estimate - margin, estimate + margin
    method = f"t({df})" if df else "z"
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


def _joint_test(fit: Fit) -> result.JointTest | None:
    """That every reported term but the intercept is zero."""
    slopes = [index for index, position in enumerate(fit.terms) if position]
    dfs = fit.degrees_of_freedom
    df = min(dfs[index] for index in slopes) if dfs and slopes else None
    return fit.covariance.wald(fit.estimates, len(slopes), df)


def dropped_terms(fit: Fit) -> list[str]:
    offered = fit.design.at(Role.PREDICTOR, Role.ENDOGENOUS)
    return fit.design.names(
        [position for position in offered if position not in fit.inflation_factors]
    )


def _collinearity(fit: Fit) -> Iterator[Caveat]:
    design = fit.design
    if dropped := dropped_terms(fit):
        has_effects = design.specification.fixed_effects
        others = "earlier terms or the fixed effects" if has_effects else "earlier terms"
        yield Caveat(
            f"Left out as constant, or collinear with {others}: {listed(dropped)}. The terms that "
            "they are collinear with carry their part too, and cannot be told apart from them."
        )
    for column in design.plan.categorical:
        if len(design.levels[column]) == 1:
            yield Caveat(f"Column {quoted(column)} has one value in these rows, so it has no term.")
    inflated = [
        position
        for position in fit.terms
        if fit.inflation_factors[position] > _LARGE_INFLATION
        and not design.regressors[position].is_interaction
    ]
    if inflated:
        yield Caveat(
            f"Nearly collinear with the rest of the model: {listed(design.names(inflated))}. The "
            "terms involved have imprecise coefficients, even if together they matter."
        )


def _clusters(fit: Fit) -> Iterator[Caveat]:
    column, influence = fit.design.specification.cluster_column, fit.covariance.influence
    if column is None or influence is None:
        return
    if influence.clusters < _FEW_CLUSTERS:
        yield Caveat(
            f"Column {quoted(column)} has only {influence.clusters} clusters. With fewer than "
            f"{_FEW_CLUSTERS}, clustered errors and p-values tend to be too small.",
            "few clusters",
        )
    elif (share := influence.largest_cluster / fit.statistics.n_observations) > _DOMINANT_CLUSTER:
        yield Caveat(
            f"One cluster of {quoted(column)} holds {share:.0%} of the rows, so clustered errors "
            "tend to be too small. Check the fit without it.",
            "one dominant cluster",
        )


def _robust_errors(fit: Fit) -> Iterator[Caveat]:
    spec = fit.design.specification
    ratios = zip(fit.terms, fit.covariance.variance_ratios, strict=True)
    if suspect := [term for term, ratio in ratios if ratio < _SUSPECT_VARIANCE_RATIO]:
        yield Caveat(
            f"The {spec.errors} errors of {listed(fit.design.names(suspect))} are under a fifth "
            "of the classical ones, and null where they vanish. That happens when a term rests on "
            "very few clusters or rows, and their p-values are then far too small.",
            "implausibly small errors",
        )
    if (
        spec.errors == "hc1"
        and fit.statistics.residual_degrees_of_freedom < _FEW_SPARE_ROWS_FOR_HC1
    ):
        better = "" if spec.model == "iv_2sls" else " Use hc3."
        yield Caveat(f"With so few rows, hc1 errors tend to be too small.{better}")


def in_one_sentence(
    fit: Fit,
    coefficients: Sequence[result.Coefficient],
    joint_test: result.JointTest | None,
    caveats: Sequence[Caveat],
) -> str:
    """It claims no cause, and never takes a large p-value for proof of no association."""
    doubts = " and ".join(dict.fromkeys(caveat.doubt for caveat in caveats if caveat.doubt))
    opening = f"Read with caution, because of {doubts}: in" if doubts else "In"
    slopes = [x for x, position in zip(coefficients, fit.terms, strict=True) if position]
    finding = (
        _associations(fit, slopes, joint_test) if slopes else _intercept_only(fit, coefficients[0])
    )
    return f"{opening} {fit.statistics.n_observations:,} rows, {finding}."


def _intercept_only(fit: Fit, intercept: result.Coefficient) -> str:
    outcome = quoted(fit.design.outcome.name)
    return f"the model of {outcome} has only an intercept ({_estimate_in_words(intercept)})"


def _associations(
    fit: Fit, slopes: Sequence[result.Coefficient], joint_test: result.JointTest | None
) -> str:
    alpha, outcome = fit.design.specification.alpha, quoted(fit.design.outcome.name)
    tested = [x for x in slopes if x.p_value is not None]
    if not tested:
        return f"no term's association with {outcome} can be tested"
    evidence = f"evidence at the {alpha:g} level that {outcome} is associated with"
    clearest = min(tested, key=lambda x: (x.p_value, -abs(x.statistic or 0)))
    named = f"{quoted(clearest.term)} ({_estimate_in_words(clearest)})"
    count = sum(x.p_value is not None and x.p_value < alpha for x in tested)
    if len(slopes) == 1:
        if count:
            return f"there is {evidence} {named}"
        return f"there is not enough {evidence} {named}, which does not rule it out"
    contrary = joint_test is not None and (joint_test.p_value < alpha) != bool(count)
    together = (
        f", though for all of them together {p_is(joint_test.p_value)}"
        if joint_test and contrary
        else ""
    )
    if count:
        return (
            f"there is {evidence} {count} of {len(slopes)} terms, each given the others, most "
            f"clearly {named}{together}"
        )
    return (
        f"there is not enough {evidence} any one of {len(slopes)} terms given the others, which "
        f"does not rule it out{together}"
    )


def _estimate_in_words(coefficient: result.Coefficient) -> str:
    interval, p_value = coefficient.confidence_interval, coefficient.p_value
    if interval is None or p_value is None:
        return f"coefficient {rounded(coefficient.estimate)}"
    name, estimate = "coefficient", coefficient.estimate
    ratio = coefficient.odds_ratio or coefficient.rate_ratio
    if ratio and ratio.estimate and ratio.upper:
        name, estimate = "odds ratio" if coefficient.odds_ratio else "rate ratio", ratio.estimate
        interval = interval.model_copy(update={"lower": ratio.lower, "upper": ratio.upper})
    return f"{name} {interval.written(estimate)}; {interval}; {p_is(p_value)}"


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

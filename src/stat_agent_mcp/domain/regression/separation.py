"""Separation: terms that predict some outcomes perfectly, so that no finite estimate is best.

It is a direction b in which no row's likelihood falls and some rise. For a yes/no outcome, x'b is
at least 0 at each success and at most 0 at each failure. For counts it is 0 at each positive count
and at most 0 at each zero. Whether there is one is a linear program (Konis, 2007).
"""

from dataclasses import replace

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np, optimize
from stat_agent_mcp.domain.regression.design_matrix import DesignMatrix, outcome_of
from stat_agent_mcp.domain.regression.likelihood import Likelihood, Maximum, not_converged
from stat_agent_mcp.domain.regression.regressors import DistinctRows
from stat_agent_mcp.domain.regression.specification import Specification
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import listed, quoted

_ROUNDING, _REAL_MARGIN = 1e-9, 1e-6
_ROWS_PER_ROUND = 300
_MOST_TERMS_TO_NARROW = 20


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
    design: DesignMatrix,
    columns: list[int],
    rows: DistinctRows,
    likelihood: Likelihood,
    best: Maximum,
) -> None:
    """Refuse separation, as when everyone on one plan converts."""
    spec, y, deadline = design.specification, likelihood.y, likelihood.deadline
    if _proves_overlap(likelihood, best, is_binary=spec.has_binary_outcome):
        return
    matrix = _scaled(rows.matrix([replace(design.regressors[x], centre=0) for x in columns]))
    bounds = np.vstack([-matrix[y == 0], matrix[y > 0]])
    if not spec.has_binary_outcome:
        bounds = np.vstack([bounds, -matrix[y > 0]])
    if (direction := _separating(bounds, deadline)) is not None:
        involved = _fewest_terms(bounds, direction, deadline)
        raise _separated(spec, design.names([columns[index] for index in involved]))


def _proves_overlap(likelihood: Likelihood, best: Maximum, *, is_binary: bool) -> bool:
    """Spares a healthy fit the linear program.

    Along a separating direction of length 1, no row's score is negative. The gradient is their
    sum, so it is at least the smallest singular value of the scores. A positive count has x'b = 0
    there, and so may be given any weight.
    """
    with np.errstate(all="ignore"):
        slopes = likelihood.counts * best.family.derivatives(likelihood.y, best.eta)[0]
    if not best.converged or not np.isfinite(slopes).all():
        return False
    sizes = slopes if is_binary else np.where(likelihood.y > 0, abs(slopes).max(), slopes)
    squares = np.linalg.eigvalsh((likelihood.matrix.T * sizes**2) @ likelihood.matrix)
    gradient = likelihood.matrix.T @ slopes
    return bool(squares[0] > 1e-10 * squares[-1] + 100 * gradient @ gradient)


def _scaled(matrix: Array) -> Array:
    """By medians, since beside one vast value a standard deviation makes ties of all the rest."""
    scaled = matrix - np.quantile(matrix, 0.5, axis=0, method="lower")
    scaled[:, 0] = 1
    for column in scaled.T:
        column /= np.median(abs(column[column != 0]))
    return np.asarray(scaled)


def _separating(bounds: Array, deadline: Deadline) -> Array | None:
    """A direction b with `bounds @ b` nowhere negative and somewhere positive, if there is one.

    Few rows bind, so each round solves a small program and adds the rows that it breaks the most.
    """
    bounds = bounds / np.linalg.norm(bounds, axis=1, keepdims=True)
    gains, active = bounds.mean(axis=0), np.full(len(bounds), False)
    while True:
        deadline.check()
        solved = optimize.linprog(
            -gains / (abs(gains).max() or 1),
            A_ub=-bounds[active],
            b_ub=np.zeros(active.sum()),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _ROUNDING / 10},
        )
        if not solved.success:
            raise not_converged()
        margins = bounds @ solved.x
        broken = np.flatnonzero((margins < -_ROUNDING) & ~active)
        if not len(broken):
            return np.asarray(solved.x) if margins.max() > _REAL_MARGIN else None
        active[broken[np.argsort(margins[broken])[:_ROWS_PER_ROUND]]] = True


def _fewest_terms(bounds: Array, direction: Array, deadline: Deadline) -> list[int]:
    """Those that separate without the rest, since a direction also takes in harmless terms."""
    kept = [index for index in range(1, len(direction)) if abs(direction[index]) > _ROUNDING]
    if len(kept) <= _MOST_TERMS_TO_NARROW:
        for index in sorted(kept, key=lambda index: abs(direction[index])):
            others = [other for other in kept if other != index]
            if others and _separating(bounds[:, [0, *others]], deadline) is not None:
                kept = others
        return kept
    return sorted(kept, key=lambda index: -abs(direction[index]))


def _separated(specification: Specification, terms: list[str]) -> StatError:
    return degenerate_data(
        f"There is separation: {listed(terms, most=8)} can predict "
        f"{quoted(specification.outcome_column)} perfectly in some or all rows, so the estimates "
        "would be infinite. Leave out the predictor, or with where the levels whose outcome never "
        "varies; or use ols with standard_errors='hc1'."
    )

"""Sums between units and for robust errors, on rows in memory. The SQL for them must agree."""

from collections.abc import Sequence

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression.distinct_rows import DistinctRows
from stat_agent_mcp.domain.regression.needs import FULL_LEVERAGE, Between, Influence
from stat_agent_mcp.domain.regression.regressors import Regressor
from stat_agent_mcp.domain.summarising.summaries import Array


def between(
    rows: DistinctRows, regressors: Sequence[Regressor], unit: str, *, by_size: bool
) -> dict[int, Between]:
    factor = rows.factors[unit]
    sizes = factor.sums(rows.counts)
    scaled = factor.sums(rows.matrix(regressors) * rows.counts[:, None]) / np.sqrt(sizes)[:, None]
    keys = sizes if by_size else np.zeros_like(sizes)
    parts = {int(key): scaled[keys == key] for key in np.unique(keys)}
    return {key: Between(len(part), part.T @ part) for key, part in parts.items()}


def influence(
    rows: DistinctRows, residuals: Array, directions: Array, leverages: Array, cluster: str | None
) -> Influence:
    """From each row's residual, directions and leverage. Only HC3 passes leverages above 0."""
    fits_itself = leverages > FULL_LEVERAGE
    scores = directions * (residuals / np.where(fits_itself, 1, 1 - leverages))[:, None]
    weighted = scores * rows.counts[:, None]
    clusters, largest = rows.n, 1
    if cluster is not None:
        factor = rows.factors[cluster]
        scores = weighted = factor.sums(weighted)
        clusters, largest = len(factor.levels), int(factor.sums(rows.counts).max())
    return Influence(
        products=weighted.T @ scores,
        residual_squares=float(rows.counts @ residuals**2),
        clusters=clusters,
        largest_cluster=largest,
        self_fitting_rows=int(rows.counts @ fits_itself),
    )


def linear_influence(
    rows: DistinctRows,
    regressors: Sequence[Regressor],
    residual: Array,
    directions: Array,
    *,
    within: str | None,
    cluster: str | None,
    leverage: Array | None,
) -> Influence:
    matrix = rows.matrix(regressors, within)
    leverages = np.zeros(len(matrix))
    if leverage is not None:
        leverages = ((matrix @ leverage) ** 2).sum(axis=1)
        if within is not None:
            unit = rows.factors[within]
            sizes = unit.sums(rows.counts)[unit.codes]
            # The unit's dummy adds 1 / size. A unit of one row has a residual of 0 in any case.
            leverages += np.where(sizes > 1, 1 / sizes, 0)
    return influence(rows, matrix @ residual, matrix @ directions, leverages, cluster)

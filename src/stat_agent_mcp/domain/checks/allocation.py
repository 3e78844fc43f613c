"""Finding a column along which both the groups' split and the outcome change: Simpson's paradox."""

import math
from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.clusters import Clusters
from stat_agent_mcp.domain.checks.residuals import Residuals, within
from stat_agent_mcp.domain.checks.sample import SampledColumn
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.names import may_name_a_time
from stat_agent_mcp.domain.values import quoted

_MOST_STRATA = 12
_OUTCOME_CHANCE, _SPLIT_CHANCE = 0.005, 0.0001
_UNEVEN_IN_TIME, _UNEVEN = 0.04, 0.16
"""The share of a group's variance that lies between strata split 40:60 and 60:40, or 30:70."""


def uneven_allocation(
    fits: Sequence[Residuals], columns: Sequence[SampledColumn]
) -> Iterator[Caveat]:
    """Serious only for a time. Any other column may merely follow from the group."""
    for column in sorted(columns, key=lambda x: (not _is_time(x), x.name)):
        is_time, name = _is_time(column), quoted(column.name)
        if not 1 < column.distinct <= (math.inf if is_time else _MOST_STRATA):
            continue
        if any(
            _pooling_misleads(column, fit, _UNEVEN_IN_TIME if is_time else _UNEVEN) for fit in fits
        ):
            yield Caveat(
                f"The split between the groups changes with {name}, and so does the outcome. "
                "Unless the groups cause that, pooling mixes the two (Simpson's paradox): compare "
                "within each value of it, or where the split is steady.",
                f"the split between the groups changes with {name}" if is_time else None,
                "uneven_allocation",
            )
            return


def _is_time(column: SampledColumn) -> bool:
    """A number is one if it counts through its values with about as many rows at each."""
    if column.is_date or may_name_a_time(column.name):
        return True
    if not column.is_whole or column.distinct < 7 or np.nanmin(column.numbers) not in (0, 1):
        return False
    sizes = np.bincount(column.codes + 1)[1:]
    span = np.nanmax(column.numbers) - np.nanmin(column.numbers) + 1
    return bool(span == column.distinct and sizes.min() >= 20 and sizes.var() <= 3 * sizes.mean())


def _pooling_misleads(column: SampledColumn, fit: Residuals, uneven: float) -> bool:
    """Whether comparing within strata moves an estimate by a standard error, and not by chance."""
    values = column.times if column.is_date or column.is_numeric else column.codes
    places = np.unique(values[fit.rows], return_inverse=True)[1]
    count = places.max() + 1
    strata = Clusters(places * min(count, _MOST_STRATA) // count)
    if not 1 < strata.count < strata.n / 5 or strata.chance(fit.errors) > _OUTCOME_CHANCE:
        return False
    groups = fit.terms[:, : fit.levels - 1]
    for term in groups.T:
        inside = within(term[:, None], strata.codes).ravel()
        kept = float(inside @ inside)
        if 0.1 < kept < 1 - uneven and strata.chance(term) < _SPLIT_CHANCE:
            shift = abs(inside @ fit.errors) / kept / fit.errors.std()
            if shift > max(1, 3 * math.sqrt(1 / kept - 1)):
                return True
    return False

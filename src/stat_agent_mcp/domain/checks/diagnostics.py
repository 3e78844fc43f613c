"""Warnings that a statistician would give, from a summary and a glimpse of the rows.

Nothing here adds to the scan. The thresholds are set so that healthy data hears nothing.
"""

import math
from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.names import is_like_an_id, is_secret, may_name_a_unit
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Moments
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import quoted, rounded

_MOST_UNIT_COLUMNS = 4
_FEWEST_UNITS = 4


def unit_columns(table: Table, need: Need[object]) -> list[str]:
    """The columns in which a repeat would suggest that rows are not independent."""
    names = (column.name for column in table.columns if table.primary_key != (column.name,))
    found = [x for x in names if may_name_a_unit(x) and not is_secret(x) and x not in need.columns]
    return found[:_MOST_UNIT_COLUMNS]


def repeated_units(columns: Sequence[str], glimpse: Glimpse, remedy: str) -> Iterator[str]:
    for column in columns:
        ids = [cell for cell in glimpse[column] if not values.is_missing_number(cell)]
        if _FEWEST_UNITS <= (distinct := len(set(ids))) < len(ids):
            yield (
                f"Column {quoted(column)} repeats ({distinct:,} values in {len(ids):,} rows looked "
                "at), so the rows are probably not independent and the p-value may be far too "
                f"small. {remedy}"
            )
            return


def identifiers_as_outcomes(columns: Sequence[str]) -> Iterator[str]:
    for column in filter(is_like_an_id, columns):
        yield f"Column {quoted(column)} is named like an id, and ids are rarely amounts to compare."


def lax_alpha(alpha: float) -> Iterator[str]:
    if alpha >= 0.5:
        yield f"alpha is {alpha:g}. For {alpha:.0%} confidence, pass alpha={1 - alpha:.3g} instead."


def unequal_variances(groups: Sequence[Moments], better: str) -> Iterator[str]:
    calm, wild = min(groups, key=lambda g: g.variance), max(groups, key=lambda g: g.variance)
    ratio = wild.variance / calm.variance if calm.variance else math.inf
    chance = stats.f.sf(ratio, wild.n - 1, calm.n - 1) * len(groups) * (len(groups) - 1)
    # Pooling forgives unequal variances only between groups of about the same size.
    is_balanced = max(g.n for g in groups) < 2 * min(g.n for g in groups)
    if ratio > (2 if is_balanced else 1.3) and chance < 0.01:
        yield (
            f"The groups have unequal variances (standard deviations from "
            f"{rounded(calm.standard_deviation)} to {rounded(wild.standard_deviation)}), which "
            f"this test assumes away. Use {better}."
        )

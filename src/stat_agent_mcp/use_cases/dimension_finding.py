"""Finding the columns that divide a table's rows into a few segments."""

from collections.abc import Sequence

from stat_agent_mcp.domain.changes.dimensions import MOST_DIMENSIONS
from stat_agent_mcp.domain.checks.sample import SampledColumn
from stat_agent_mcp.domain.checks.structure import MOST_OTHER_COLUMNS
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.names import is_secret, may_name_a_unit
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, CountsOf, too_many_groups
from stat_agent_mcp.domain.tables import Kind
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.ports.repository import Summaries
from stat_agent_mcp.use_cases.examining import Examination


def levels_of(
    rows: Examination[Summaries], named: Sequence[str] | None, taken: Sequence[str]
) -> dict[str, int]:
    """How many values each has, a missing one among them. `taken` have other roles in the call."""
    if named is None:
        return _found(rows, taken)
    levels = {}
    for column in (rows.table.usable_column(name).name for name in named):
        if column in taken:
            raise invalid_request(
                f"{quoted(column)} has another role here. Leave it out of dimensions."
            )
        levels[column], values = _counted(rows, column)
        if values > MAX_GROUPS:
            raise too_many_groups(column, values, "Leave it out of dimensions.")
    return levels


def _found(rows: Examination[Summaries], taken: Sequence[str]) -> dict[str, int]:
    usable = [
        x.name
        for x in rows.table.columns
        if not (x.name in taken or is_secret(x.name) or x.ambiguity or x.kind is Kind.BYTES)
    ]
    usable, unseen = usable[:MOST_OTHER_COLUMNS], usable[MOST_OTHER_COLUMNS:]
    # With the others, so that one copy of the columns serves every scan.
    glimpse, levels = rows.data.glimpse(rows.selection, [*taken, *usable]), dict[str, int]()
    for column in (x for x in usable if _may_divide(SampledColumn(x, glimpse[x]), len(glimpse[x]))):
        try:
            count, values = _counted(rows, column)
        except StatError as error:
            if error.code is not Code.TOO_MANY_GROUPS:
                raise
        else:
            levels |= {column: count} if count > 1 and values <= MAX_GROUPS else {}
    kept = sorted(levels, key=levels.__getitem__)[:MOST_DIMENSIONS]
    if left := [*(x for x in levels if x not in kept), *unseen]:
        rows.warnings.append(
            f"At most {MOST_DIMENSIONS} columns are searched, so {listed(left, most=5)} were not. "
            "To choose, give dimensions."
        )
    return {column: count for column, count in levels.items() if column in kept}


def _may_divide(column: SampledColumn, rows: int) -> bool:
    """Dates, people's ids and amounts that seldom repeat are no segments, however few."""
    is_amount = column.is_numeric and 2 * column.distinct > rows
    is_person = may_name_a_unit(column.name) and column.distinct > MAX_GROUPS / 5
    return column.distinct <= MAX_GROUPS and not (column.is_date or is_amount or is_person)


def _counted(rows: Examination[Summaries], column: str) -> tuple[int, int]:
    """Its values with a missing one, and without."""
    read = rows.summarise(CountsOf(categories=(column,)))
    return len(read.summary) + bool(read.census.account.null_rows_excluded), len(read.summary)

"""Released helpers that the product no longer uses, kept for programs that import them."""

from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain.names import is_secret, may_name_a_unit
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import is_missing_number, quoted


def unit_columns(table: Table, need: Need[object]) -> list[str]:
    names = (column.name for column in table.columns if table.primary_key != (column.name,))
    return [x for x in names if may_name_a_unit(x) and not is_secret(x) and x not in need.columns][
        :4
    ]


def repeated_units(columns: Sequence[str], glimpse: Glimpse, remedy: str) -> Iterator[str]:
    for column in columns:
        ids = [cell for cell in glimpse[column] if not is_missing_number(cell)]
        if 4 <= len(set(ids)) < len(ids):
            yield f"Column {quoted(column)} repeats, so the rows may not be independent. {remedy}"
            return

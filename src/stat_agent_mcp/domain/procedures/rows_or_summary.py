"""Reading for the tests that once needed the rows, and whose stored receipts hash them."""

from typing import Any

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.procedures.base import Summarise
from stat_agent_mcp.domain.summarising.needs import Need, RowsOf, Summarised


def rows_or_summary(summarise: Summarise, rows: RowsOf, summary: Need[Any]) -> Summarised[Any]:
    """The rows where they fit the hard limit, which is when such receipts were issued."""
    try:
        return summarise(rows)
    except StatError as error:
        if error.code is not Code.TOO_MANY_ROWS:
            raise
    return summarise(summary)

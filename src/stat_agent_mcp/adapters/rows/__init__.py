"""Summaries computed with pandas from the rows themselves, a module for each kind.

The in-memory repository uses them for every scope, and the SQL one for a capped scope.
"""

from stat_agent_mcp.adapters.rows.frame import FrameRows, WordsAreMissing
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.selection import Fetched
from stat_agent_mcp.domain.summarising.needs import Need, Reducers, S, Summarised

reducers: Reducers[FrameRows] = Reducers()
reducers.discover(__name__)


def summarise_rows(
    fetched: Fetched, need: Need[S], words_are_missing: WordsAreMissing
) -> Summarised[S]:
    rows = FrameRows.of(fetched, need.times, words_are_missing).with_zeros(need.zeroed)
    with np.errstate(all="ignore"):  # An overflow is refused later, with advice.
        return reducers[type(need)](rows, need)

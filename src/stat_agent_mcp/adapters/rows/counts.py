"""Counts of rows and of labels."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.regression.needs import LevelCountOf
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts


@reducers.register(CountsOf)
def counts(rows: FrameRows, need: CountsOf) -> Summarised[Counts]:
    included = rows.included(need)
    return included.summarised(
        {key: round(included.counts[at].sum()) for key, at in included.groups.items()}
    )


@reducers.register(LevelCountOf)
def level_count(rows: FrameRows, need: LevelCountOf) -> Summarised[int]:
    included = rows.included(need)
    return included.summarised(len(set(included.keys)))

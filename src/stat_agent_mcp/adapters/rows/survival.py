"""Sums over risk sets."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.survival import Survival, SurvivalOf


@reducers.register(SurvivalOf)
def survival(rows: FrameRows, need: SurvivalOf) -> Summarised[Survival]:
    included = rows.included(need)
    times, counts = included.matrix[:, 0], included.counts
    return included.summarised(
        need.from_rows({key: (times[at], counts[at]) for key, at in included.groups.items()})
    )

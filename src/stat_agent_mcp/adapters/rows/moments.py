"""Means and cross-products."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments


@reducers.register(MomentsOf)
def moments(rows: FrameRows, need: MomentsOf) -> Summarised[GroupedMoments]:
    included = rows.included(need)
    columns = [term.evaluate(included.numbers) for term in need.variables]
    matrix = np.column_stack(columns) if columns else included.matrix
    return included.summarised(
        {
            key: Moments.from_rows(matrix[at], included.counts[at], included.weights[at])
            for key, at in included.groups.items()
        }
    )

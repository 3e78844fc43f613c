"""The values themselves, where no summary will do."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.distributions import Point, PointsOf
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedValues, Key


@reducers.register(RowsOf)
def sorted_values(rows: FrameRows, need: RowsOf) -> Summarised[GroupedValues]:
    included = rows.included(need)
    found = included.per_key(included.numbers[need.numbers[0]], np.sort)
    need.require_room(len(included.keys), rows.extraction.hard_limit)
    return found


@reducers.register(PointsOf)
def points(rows: FrameRows, need: PointsOf) -> Summarised[dict[Key, list[Point]]]:
    included = rows.included(need)
    return included.per_key(included.matrix, lambda pairs: [*map(tuple, pairs.tolist())])

"""The values themselves, where no summary will do."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.distributions import Point, PointsOf
from stat_agent_mcp.domain.summarising.needs import RowsOf, SampleOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedValues, Key


@reducers.register(RowsOf)
def sorted_values(rows: FrameRows, need: RowsOf) -> Summarised[GroupedValues]:
    included = rows.included(need)
    need.require_room(included.cases, rows.extraction.hard_limit)
    values, counts = included.matrix[:, 0], included.counts.astype(int)
    return included.summarised(
        {key: np.sort(values[at].repeat(counts[at])) for key, at in included.groups.items()}
    )


@reducers.register(PointsOf)
def points(rows: FrameRows, need: PointsOf) -> Summarised[dict[Key, list[Point]]]:
    included = rows.included(need)
    return included.per_key(included.matrix, lambda pairs: [*map(tuple, pairs.tolist())])


@reducers.register(SampleOf)
def sample(rows: FrameRows, need: SampleOf) -> Summarised[Glimpse]:
    size, share = need.size_and_share(rows.extraction.hard_limit)
    drawn = rows.frame[np.random.default_rng(0).random(len(rows.frame)) < share].head(size)
    cells = {name: drawn[name].tolist() for name in need.columns}
    return Summarised(cells, Census.of_every_row(len(drawn)), rows.extraction)

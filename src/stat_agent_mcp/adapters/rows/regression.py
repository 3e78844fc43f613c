"""What a model needs besides moments. The algebra is the domain's, in `regression.needs`."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, Included
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression import needs
from stat_agent_mcp.domain.regression.regressors import DistinctRows
from stat_agent_mcp.domain.summarising.needs import Summarised


@reducers.register(needs.DistinctRowsOf)
def distinct_rows(rows: FrameRows, need: needs.DistinctRowsOf) -> Summarised[DistinctRows]:
    included = rows.included(need)
    distinct = _distinct(included)
    need.require_room(len(distinct.counts), rows.extraction.hard_limit)
    return included.summarised(distinct)


@reducers.register(needs.BetweenOf)
def between(rows: FrameRows, need: needs.BetweenOf) -> Summarised[dict[int, needs.Between]]:
    included = rows.included(need)
    found = needs.between(_distinct(included), need.regressors, need.unit, by_size=need.by_size)
    return included.summarised(found)


@reducers.register(needs.InfluenceOf)
def influence(rows: FrameRows, need: needs.InfluenceOf) -> Summarised[needs.Influence]:
    included = rows.included(need)
    found = needs.linear_influence(
        _distinct(included),
        need.regressors,
        need.residual,
        need.directions,
        within=need.within,
        cluster=need.cluster,
        leverage=need.leverage,
        pulls=need.pulls,
    )
    return included.summarised(found)


@reducers.register(needs.PairsOf)
def pairs(rows: FrameRows, need: needs.PairsOf) -> Summarised[int]:
    included = rows.included(need)
    return included.summarised(needs.pairs(_distinct(included), *need.pair))


def _distinct(included: Included) -> DistinctRows:
    numbers = included.matrix
    if included.need.weight:
        numbers = np.column_stack([numbers, included.weights])
    counted = zip(included.keys, numbers.tolist(), map(int, included.counts), strict=True)
    return DistinctRows.of(included.need, counted)

"""Quantiles, distances from the median and the gap between two distributions."""

from collections.abc import Callable, Sequence

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.order_statistics import (
    CumulativeCount,
    Deviations,
    DeviationsOf,
    QuantilesOf,
    RankedValues,
    TieSet,
    WidestGapOf,
)
from stat_agent_mcp.domain.summarising.summaries import Array, Key


@reducers.register(QuantilesOf)
def quantiles(rows: FrameRows, need: QuantilesOf) -> Summarised[dict[Key, RankedValues]]:
    included = rows.included(need)
    counted = np.column_stack([included.matrix[:, 0], included.counts])
    return included.per_key(counted, lambda x: ranked_values(x[:, 0], need.ranks, x[:, 1]))


def ranked_values(
    numbers: Array, ranks_of: Callable[[int], Sequence[int]], counts: Array | None = None
) -> RankedValues:
    values, places = np.unique(numbers, return_inverse=True)
    ends = [0, *map(round, np.bincount(places, counts).cumsum())]
    chosen = np.unique(np.searchsorted(ends, ranks_of(ends[-1])))
    sets = (TieSet(ends[i - 1] + 1, ends[i], float(values[i - 1])) for i in chosen)
    return RankedValues(ends[-1], tuple(sets))


@reducers.register(DeviationsOf)
def deviations(rows: FrameRows, need: DeviationsOf) -> Summarised[dict[Key, Deviations]]:
    included = rows.included(need)
    counted = np.column_stack([included.matrix[:, 0], included.counts])
    return included.per_key(counted, lambda group: Deviations.from_rows(*group.T))


@reducers.register(WidestGapOf)
def widest_gap(rows: FrameRows, need: WidestGapOf) -> Summarised[dict[Key, CumulativeCount]]:
    included = rows.included(need)
    if len(groups := included.groups) < 2:
        return included.summarised({})
    values, places = np.unique(included.matrix[:, 0], return_inverse=True)
    members = (groups[key] for key in need.keys)
    tied = np.array([np.bincount(places[x], included.counts[x], len(values)) for x in members])
    first, second = up_to = tied.cumsum(axis=1)
    gaps = first * second[-1] - second * first[-1]
    at = np.argmax(need.sign * gaps if need.sign else abs(gaps))
    value, sharing = float(values[at]), round(tied[:, at].sum())
    return included.summarised(
        {
            key: CumulativeCount(round(own[-1]), value, round(own[at]), sharing)
            for key, own in zip(need.keys, up_to, strict=True)
        }
    )

"""Quartiles and bins."""

from collections.abc import Callable
from typing import TypeVar

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.distributions import (
    BinCountsOf,
    BinMomentsOf,
    Bins,
    Box,
    BoxesOf,
)
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Key, Moments

S = TypeVar("S")


@reducers.register(BoxesOf)
def boxes(rows: FrameRows, need: BoxesOf) -> Summarised[dict[Key, Box]]:
    included = rows.included(need)
    return included.per_key(included.matrix[:, 0], lambda x: Box.of(np.sort(x).tolist()))


@reducers.register(BinCountsOf)
def bin_counts(rows: FrameRows, need: BinCountsOf) -> Summarised[Bins[int]]:
    return _per_bin(rows, need, len)


@reducers.register(BinMomentsOf)
def bin_moments(rows: FrameRows, need: BinMomentsOf) -> Summarised[Bins[Moments]]:
    return _per_bin(rows, need, Moments.from_rows)


def _per_bin(
    rows: FrameRows, need: BinCountsOf | BinMomentsOf, reduce: Callable[[Array], S]
) -> Summarised[Bins[S]]:
    """Reduces the last number within each bin of the first."""

    def binned(group: Array) -> dict[int, S]:
        bins = np.searchsorted(need.edges, group[:, 0], side="right")
        return {index: reduce(group[bins == index, -1:]) for index in set(bins.tolist())}

    included = rows.included(need)
    return included.per_key(included.matrix, binned)

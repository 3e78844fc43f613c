"""Rank sums, and products of ranks."""

from __future__ import annotations

from collections.abc import Mapping

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, positions_by_key
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising import needs
from stat_agent_mcp.domain.summarising.summaries import Array, Key, Products, RankedGroup, Ranks


@reducers.register(needs.RanksOf)
def group_ranks(rows: FrameRows, need: needs.RanksOf) -> needs.Summarised[Ranks]:
    included = rows.included(need)
    return included.summarised(_ranks(included.matrix[:, 0], included.counts, included.groups))


@reducers.register(needs.SignedRanksOf)
def signed_ranks(rows: FrameRows, need: needs.SignedRanksOf) -> needs.Summarised[Ranks]:
    included = rows.included(need)
    term = need.term.evaluate(included.numbers)
    signed, counts = term[term != 0], included.counts[term != 0]
    signs = positions_by_key((1 if value > 0 else -1,) for value in signed)
    return included.summarised(_ranks(abs(signed), counts, signs))


@reducers.register(needs.RankProductsOf)
def rank_products(rows: FrameRows, need: needs.RankProductsOf) -> needs.Summarised[Products]:
    included = rows.included(need)
    n, counts = included.cases, included.counts
    x, y = (_midranks(column, counts) - (n + 1) / 2 for column in included.matrix.T)
    return included.summarised(Products(n, *(float(counts @ z) for z in (x * x, y * y, x * y))))


def _ranks(values: Array, counts: Array, members: Mapping[Key, list[int]]) -> Ranks:
    ranks, groups = _midranks(values, counts), {}
    for key, at in members.items():
        wins = ranks[at] - _midranks(values[at], counts[at])
        squared_wins = float(counts[at] @ wins**2) if len(members) == 2 else 0.0
        rank_sum = float(counts[at] @ ranks[at])
        groups[key] = RankedGroup(int(counts[at].sum()), rank_sum, squared_wins)
    tied = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return Ranks(groups, float((tied**3 - tied).sum()), len(tied))


def _midranks(values: Array, counts: Array) -> Array:
    places = np.unique(values, return_inverse=True)[1]
    tied = np.bincount(places, counts)
    return np.asarray(tied.cumsum() - (tied - 1) / 2)[places]

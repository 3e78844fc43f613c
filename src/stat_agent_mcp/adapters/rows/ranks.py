"""Rank sums, and products of ranks."""

from __future__ import annotations

from collections.abc import Mapping

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, positions_by_key
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.summarising import needs
from stat_agent_mcp.domain.summarising.summaries import Key, Products, RankedGroup, Ranks


@reducers.register(needs.RanksOf)
def group_ranks(rows: FrameRows, need: needs.RanksOf) -> needs.Summarised[Ranks]:
    included = rows.included(need)
    values = pd.Series(included.numbers[need.numbers[0]])
    return included.summarised(_ranks(values, included.groups))


@reducers.register(needs.SignedRanksOf)
def signed_ranks(rows: FrameRows, need: needs.SignedRanksOf) -> needs.Summarised[Ranks]:
    included = rows.included(need)
    signed = [value for value in need.term.evaluate(included.numbers) if value]
    signs = positions_by_key((1 if value > 0 else -1,) for value in signed)
    return included.summarised(_ranks(pd.Series(signed, dtype=float).abs(), signs))


@reducers.register(needs.RankProductsOf)
def rank_products(rows: FrameRows, need: needs.RankProductsOf) -> needs.Summarised[Products]:
    included = rows.included(need)
    n = len(included.keys)
    x, y = (pd.Series(column).rank().to_numpy() - (n + 1) / 2 for column in included.matrix.T)
    return included.summarised(Products(n, float(x @ x), float(y @ y), float(x @ y)))


def _ranks(values: pd.Series, members: Mapping[Key, list[int]]) -> Ranks:
    ranks, tied = values.rank(), values.value_counts().astype(float)
    groups = {}
    for key, positions in members.items():
        wins = ranks.iloc[positions] - values.iloc[positions].rank()
        squared_wins = (wins**2).sum() if len(members) == 2 else 0.0
        groups[key] = RankedGroup(len(positions), ranks.iloc[positions].sum(), squared_wins)
    return Ranks(groups, (tied**3 - tied).sum(), len(tied))

"""Rank sums, from one sort of the distinct values."""

from collections.abc import Sequence

from stat_agent_mcp.adapters.sql.included import IncludedRows
from stat_agent_mcp.adapters.sql.statements import Relation, nested, when
from stat_agent_mcp.adapters.sql.term_sql import term_sql
from stat_agent_mcp.domain.summarising.needs import RankProductsOf, RanksOf, SignedRanksOf
from stat_agent_mcp.domain.summarising.summaries import Key, Products, RankedGroup, Ranks

_MOSTLY_DISTINCT = 0.998


def group_ranks(rows: IncludedRows, need: RanksOf) -> Ranks:
    keys = list(rows.counts)
    group = " ".join(f"WHEN {rows.has_labels_of([key])} THEN {i}" for i, key in enumerate(keys))
    marked = rows.relation.select(
        [f"{rows.numbers[need.numbers[0]]} AS x", f"CASE {group} END AS g"]
    )
    ranks = _ranks(rows, nested(marked), keys)
    rows.require_unchanged(ranks.n)
    return ranks


def signed_ranks(rows: IncludedRows, need: SignedRanksOf) -> Ranks:
    fence = rows.rows.session.dialect.optimization_fence
    signed = nested(rows.relation.select([f"{term_sql(need.term, rows.numbers)} AS d"], fence))
    marked = signed.where("d <> 0").select(["abs(d) AS x", f"{when('d > 0', '0', '1')} AS g"])
    return _ranks(rows, nested(marked), [(1,), (-1,)])


def rank_products(rows: IncludedRows, need: RankProductsOf) -> Products:
    session, n = rows.rows.session, rows.census.account.rows_included
    x, y = (rows.numbers[column] for column in need.numbers)
    pairs = nested(rows.relation.select([f"{x} AS x", f"{y} AS y"])).select(
        ["x", "y", f"{session.dialect.double('count(*)')} AS t"], "GROUP BY x, y"
    )
    # Twice a midrank's distance from the middle, which is a whole number and so stays exact.
    by_x = session.running_totals(pairs, "x", {"up_to": "t"}, peers={"tied": "t"}).select(
        ["y", "t", f"2 * up_to - tied - {n} AS a"]
    )
    by_y = session.running_totals(by_x, "y", {"up_to": "t"}, peers={"tied": "t"}).select(
        ["t", "a", f"2 * up_to - tied - {n} AS b"]
    )
    sums = ["sum(t)", "sum(t * a * a) / 4", "sum(t * b * b) / 4", "sum(t * a * b) / 4"]
    [(seen, *products)] = session.run(nested(by_y).select(sums))
    rows.require_unchanged(round(seen or 0))
    return Products(n, *map(float, products))


def _ranks(rows: IncludedRows, marked: Relation, keys: Sequence[Key]) -> Ranks:
    """`marked` has the value to rank as x, and the position of its key as g."""
    session, groups = rows.rows.session, range(len(keys))
    squared_wins = ["0"] * len(keys)
    if len(keys) == 2:
        wins = ["(up_to - up_to0 - t1 / 2)", "(up_to0 - t0 / 2)"]
        squared_wins = [f"sum(t{i} * {wins[i]} * {wins[i]})" for i in groups]
    sums = ["count(*)", "sum(t * t * t - t)"]
    for i in groups:
        sums += [f"sum(t{i})", f"sum(t{i} * (up_to - (t - 1) / 2))", squared_wins[i]]
    tie_sets = session.tie_sets(marked, len(keys), are_rare=_ties_are_rare(rows))
    [(distinct, ties, *found)] = session.run(tie_sets.select(sums))
    ranked = {
        key: RankedGroup(round(found[3 * i]), float(found[3 * i + 1]), float(found[3 * i + 2]))
        for i, key in enumerate(keys)
        if found[3 * i]
    }
    return Ranks(ranked, float(ties or 0), distinct)


def _ties_are_rare(rows: IncludedRows) -> bool:
    cells = rows.rows.glimpse(rows.need.numbers)[rows.need.numbers[0]]
    present = [cell for cell in cells if cell is not None]
    return len(set(present)) > _MOSTLY_DISTINCT * len(present)

"""Rank sums, from one sort of the distinct values."""

from collections.abc import Sequence

from stat_agent_mcp.adapters.sql.cells import term_sql
from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import aliased, nested, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.summarising import needs
from stat_agent_mcp.domain.summarising.summaries import Key, Products, RankedGroup, Ranks

_MOSTLY_DISTINCT = 0.998


@reducers.register(needs.RanksOf)
def group_ranks(rows: SelectedRows, need: needs.RanksOf) -> needs.Summarised[Ranks]:
    included = included_rows(rows, need)
    if len(included.counts) > needs.MAX_GROUPS:
        raise needs.too_many_groups(need.labels[0], len(included.counts))
    if not included.counts:
        return included.summarised(Ranks({}, 0, 0))
    columns = {"x": included.numbers[need.numbers[0]], "g": included.key_position}
    columns |= _frequency(included)
    ranks = _ranks(rows, need, included.relation.select(aliased(columns)), list(included.counts))
    included.require_unchanged(ranks.n)
    return included.summarised(ranks)


@reducers.register(needs.SignedRanksOf)
def signed_ranks(rows: SelectedRows, need: needs.SignedRanksOf) -> needs.Summarised[Ranks]:
    included, fence = included_rows(rows, need), rows.dialect.optimization_fence
    term = term_sql(need.term, included.numbers)
    frequency = _frequency(included)
    nonzero = nested(included.relation.select(aliased({"d": term} | frequency), fence))
    signs = aliased({"x": "abs(d)", "g": when("d > 0", "0", "1")})
    marked = nonzero.where("d <> 0").select([*signs, *frequency])
    return included.summarised(_ranks(rows, need, marked, [(1,), (-1,)]))


@reducers.register(needs.RankProductsOf)
def rank_products(rows: SelectedRows, need: needs.RankProductsOf) -> needs.Summarised[Products]:
    included = included_rows(rows, need)
    session, n = rows.session, included.cases
    if not n:
        return included.summarised(Products(0, 0, 0, 0))
    x, y = (included.numbers[column] for column in need.numbers)
    cases = session.dialect.double("sum(w)" if need.count else "count(*)")
    marked = included.relation.select(aliased({"x": x, "y": y} | _frequency(included)))
    pairs = nested(marked).select(["x", "y", f"{cases} AS t"], "GROUP BY x, y")
    # a and b are twice a midrank's distance from the middle, a whole number that stays exact.
    by_x = session.running_totals(pairs, "x", {"up_to": "t"}, peers={"tied": "t"}).select(
        ["y", "t", f"2 * up_to - tied - {n} AS a"]
    )
    by_y = session.running_totals(by_x, "y", {"up_to": "t"}, peers={"tied": "t"}).select(
        ["t", "a", f"2 * up_to - tied - {n} AS b"]
    )
    sums = ["sum(t)", "sum(t * a * a) / 4", "sum(t * b * b) / 4", "sum(t * a * b) / 4"]
    [(seen, *products)] = session.run(nested(by_y).select(sums))
    included.require_unchanged(seen or 0)
    return included.summarised(Products(n, *map(float, products)))


def _frequency(included: IncludedRows) -> dict[str, str]:
    return {"w": included.frequency} if included.need.count else {}


def _ranks(rows: SelectedRows, need: needs.Need[object], marked: str, keys: Sequence[Key]) -> Ranks:
    """`marked` selects the value to rank as x, and its key's position as g. See `tie_sets`."""
    session, groups = rows.session, range(len(keys))
    squared_wins = ["0"] * len(keys)
    if len(keys) == 2:
        wins = ["(up_to - up_to0 - t1 / 2)", "(up_to0 - t0 / 2)"]
        squared_wins = [f"sum(t{i} * {wins[i]} * {wins[i]})" for i in groups]
    sums = ["count(*)", "sum(t * t * t - t)"]
    for i in groups:
        sums += [f"sum(t{i})", f"sum(t{i} * (up_to - (t - 1) / 2))", squared_wins[i]]
    if need.count:
        tie_sets = session.counted_tie_sets(nested(marked), len(keys))
    else:
        tie_sets = session.tie_sets(nested(marked), len(keys), are_rare=_ties_are_rare(rows, need))
    [(distinct, ties, *found)] = session.run(tie_sets.select(sums))
    ranked = {
        key: RankedGroup(round(found[3 * i]), float(found[3 * i + 1]), float(found[3 * i + 2]))
        for i, key in enumerate(keys)
        if found[3 * i]
    }
    return Ranks(ranked, float(ties or 0), distinct)


def _ties_are_rare(rows: SelectedRows, need: needs.Need[object]) -> bool:
    if not rows.is_quick_to_glimpse:
        return False
    cells = rows.glimpse(need.numbers)[need.numbers[0]]
    present = [cell for cell in cells if cell is not None]
    return len(set(present)) > _MOSTLY_DISTINCT * len(present)

"""A metric's cap, and its quantile with the spread that its units give it."""

from collections.abc import Sequence

from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import aliased, bound, nested, position_of, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.distributions import lookup, ranked_values
from stat_agent_mcp.domain.summarising.accounting import Census, require_same_rows
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.order_statistics import RankedValues
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.summarising.unit_quantiles import (
    CapOf,
    QuantileSpread,
    QuantileSpreadOf,
    ShareBelow,
    UnitQuantile,
)
from stat_agent_mcp.domain.tables import Column, Kind


@reducers.register(CapOf)
def cap(rows: SelectedRows, need: CapOf) -> Summarised[float | None]:
    included, census = _included(rows, need)
    if not included.counts:
        return rows.summarised(None, census)
    number = rows.dialect.double(included.numbers[need.numbers[0]])
    statement = included.relation.select([f"{number} AS x"])
    if need.unit:
        unit = rows.cell(need.unit).identity
        statement = included.relation.select([f"{number} AS x", f"{unit} AS u"])
        statement = nested(statement).select(["sum(x) AS x"], "GROUP BY u")
    totals = rows.derived(statement, [Column("x", "double", Kind.REAL)]).narrowed("x <> 0")
    others = included_rows(totals, Need(numbers=("x",)))
    found = ranked_values(others, need.ranks)[0].quantile(need.quantile) if others.counts else None
    return rows.summarised(found, census)


@reducers.register(QuantileSpreadOf)
def spreads(rows: SelectedRows, need: QuantileSpreadOf) -> Summarised[dict[Key, QuantileSpread]]:
    included, census = _included(rows, need)
    if not included.counts:
        return rows.summarised({}, census)
    ranked = ranked_values(included, need.ranks)
    shares = _shares(included, need, ranked)
    ranks: dict[int, list[int]] = {}  # By the groups' sizes, which is how they are asked for.
    for own, share in zip(ranked, shares, strict=True):
        ranks.setdefault(own.n, []).extend(need.further_ranks(own, share))
    found = map(need.spread, ranked, shares, ranked_values(included, ranks.__getitem__))
    return rows.summarised(dict(zip(included.counts, found, strict=True)), census)


def _included(rows: SelectedRows, need: UnitQuantile[object]) -> tuple[IncludedRows, Census]:
    """The included rows without those of units in several groups, and the census of all."""
    if not need.unit:
        included = included_rows(rows, need)
        return included, included.census
    rows, without = rows.having(need.unit)
    included = whole = included_rows(rows, need)
    if need.by and len(spellings := whole.census.spellings[need.by]) > 1:
        unit = rows.cell(need.unit).identity
        group = position_of(map(rows.cell(need.by).has_value_in, spellings.values()))
        marked = nested(rows.relation.select(aliased({"u": unit, "g": group})))
        crossed = marked.select(["u"], "GROUP BY u HAVING min(g) <> max(g)")
        if list(rows.session.run(f"{crossed} {rows.dialect.limit(1)}")):
            included = included_rows(rows.narrowed(f"{unit} NOT IN ({crossed})"), need)
    return included, whole.census.including_only(included.cases).with_null_rows(without)


def _shares(
    included: IncludedRows, need: QuantileSpreadOf, ranked: Sequence[RankedValues]
) -> list[ShareBelow]:
    if not need.unit:
        below = (
            next(x.last_rank for x in own.tie_sets if x.value == need.threshold(own))
            for own in ranked
        )
        return [ShareBelow.of_rows(b, own.n) for b, own in zip(below, ranked, strict=True)]
    rows, double = included.rows, included.rows.dialect.double
    columns = {
        "u": rows.cell(need.unit).identity,
        "g": included.key_position,
        "x": double(included.numbers[need.numbers[0]]),
    }
    thresholds = [bound(need.threshold(own)) for own in ranked]
    threshold = lookup("g", [*map(str, range(1, len(ranked)))], thresholds)
    counts = {"b": double(f"count({when(f'x <= {threshold}', '1')})"), "n": double("count(*)")}
    marked = nested(included.relation.select(aliased(columns))).where("g IS NOT NULL")
    units = nested(marked.select(["g", *aliased(counts)], "GROUP BY u, g"))
    sums = ["count(*)", *(f"sum({x})" for x in ("b", "n", "b * b", "b * n", "n * n"))]
    found = rows.session.run(units.select(sums, "GROUP BY g ORDER BY g"))
    shares = [ShareBelow(*map(round, record)) for record in found]
    require_same_rows([own.n for own in ranked], [share.n for share in shares])
    return shares

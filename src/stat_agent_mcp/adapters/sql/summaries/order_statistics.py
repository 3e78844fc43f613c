"""Quantiles, distances from the median and the gap between two distributions, each from a sort."""

from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import aliased, bound, lookup, nested, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.distributions import marked, ranked_values
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, Need, Summarised, too_many_groups
from stat_agent_mcp.domain.summarising.order_statistics import (
    CumulativeCount,
    Deviations,
    DeviationsOf,
    QuantilesOf,
    RankedValues,
    WidestGapOf,
    ranks_around,
)
from stat_agent_mcp.domain.summarising.summaries import Array, Key, Moments


@reducers.register(QuantilesOf)
def quantiles(rows: SelectedRows, need: QuantilesOf) -> Summarised[dict[Key, RankedValues]]:
    included = _in_few_groups(rows, need)
    found = ranked_values(included, need.ranks) if included.counts else []
    return included.summarised(dict(zip(included.counts, found, strict=True)))


@reducers.register(DeviationsOf)
def deviations(rows: SelectedRows, need: DeviationsOf) -> Summarised[dict[Key, Deviations]]:
    included = _in_few_groups(rows, need)
    if not included.counts:
        return included.summarised({})
    ranked = ranked_values(included, lambda n: [1, *ranks_around(n, 0.5), n])
    middles = [[own.at(rank) for rank in ranks_around(own.n, 0.5)] for own in ranked]
    halves = [(high - low) / 2 for low, high in middles]
    low, half = (
        lookup("g", [*map(str, range(1, len(ranked)))], [*map(bound, each)])
        for each in ([low for low, _ in middles], halves)
    )
    w = "w" if need.count else "1"
    columns = aliased({"e": f"x - {low} - {half}", "h": half, "w": w})
    shifted = nested(marked(included).select(["g", *columns], rows.dialect.optimization_fence))
    # Summed from h, the least that it can be, a distance that hardly varies keeps its digits.
    terms = "e", "(abs(e) - h)"
    sums = [f"sum(w * {x})" for x in (*terms, *(f"{a} * {b}" for a in terms for b in terms))]
    ends = [f"{end}({x})" for end in ("min", "max") for x in ("e", "abs(e)")]
    statement = shifted.select(["sum(w)", *sums, *ends], "GROUP BY g ORDER BY g")
    found = [np.array(record, dtype=float) for record in rows.session.run(statement)]
    require_same_rows([own.n for own in ranked], [record[0] for record in found])
    groups = map(_deviations, middles, halves, found)
    return included.summarised(dict(zip(included.counts, groups, strict=True)))


def _deviations(middle: list[float], half: float, record: Array) -> Deviations:
    sums, products, least, most = np.split(record[1:], [2, 6, 8])
    origin = np.array([0, half])
    moments = Moments.from_sums(round(record[0]), origin, sums, products.reshape(2, 2), least, most)
    return Deviations(middle[0] / 2 + middle[1] / 2, moments)


@reducers.register(WidestGapOf)
def widest_gap(rows: SelectedRows, need: WidestGapOf) -> Summarised[dict[Key, CumulativeCount]]:
    included, session = included_rows(rows, need), rows.session
    if len(included.counts) < 2:
        return included.summarised({})
    (first, n0), (second, n1) = included.counts.items()
    if need.count:
        tie_sets = session.counted_tie_sets(marked(included), 2)
    else:
        tie_sets = session.tie_sets(marked(included), 2, are_rare=False)
    gap = f"(up_to0 * {n1} - (up_to - up_to0) * {n0})"
    sign = need.sign if first == need.keys[0] else -need.sign
    # The last tie set comes first, to show that these are the rows that the census counted.
    order = [when(f"up_to >= {n0 + n1}", "0", "1"), f"{-sign} * {gap}" if sign else f"-abs{gap}"]
    tail = f"ORDER BY {', '.join(order)}, x {rows.dialect.limit(2)}"
    found = list(session.run(tie_sets.select(["up_to", "up_to0", "x", "t"], tail)))
    require_same_rows([(n0 + n1, n0)], [(x[0], x[1]) for x in found if x[0] >= n0 + n1])

    def rank(record: tuple[float, ...]) -> tuple[float, float]:
        difference = record[1] * n1 - (record[0] - record[1]) * n0
        return -(sign * difference if sign else abs(difference)), record[2]

    up_to, up_to0, value, tied = min((tuple(map(float, record)) for record in found), key=rank)
    return included.summarised(
        {
            first: CumulativeCount(n0, value, round(up_to0), round(tied)),
            second: CumulativeCount(n1, value, round(up_to - up_to0), round(tied)),
        }
    )


def _in_few_groups(rows: SelectedRows, need: Need[object]) -> IncludedRows:
    included = included_rows(rows, need)
    if len(included.counts) > MAX_GROUPS:
        raise too_many_groups(need.labels[0], len(included.counts))
    return included

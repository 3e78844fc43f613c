"""Quartiles and bins, over every included row."""

from bisect import bisect, bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

from stat_agent_mcp.adapters.sql.included import IncludedRows
from stat_agent_mcp.adapters.sql.moments import lost_digits
from stat_agent_mcp.adapters.sql.statements import Relation, bound, nested, when
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.distributions import (
    BinCountsOf,
    BinMomentsOf,
    Box,
    FencedRange,
    OrderStatistics,
)
from stat_agent_mcp.domain.summarising.summaries import Key, Moments

T = TypeVar("T")


def boxes(rows: IncludedRows) -> dict[Key, Box]:
    if not rows.counts:
        return {}
    values = _marked(rows)
    order_statistics = _order_statistics(rows, values)
    reaches = _reaches(rows, values, order_statistics)
    return {key: Box(order_statistics[g], *reaches[g]) for g, key in enumerate(rows.counts)}


def bin_counts(rows: IncludedRows, need: BinCountsOf) -> dict[Key, dict[int, int]]:
    if not rows.counts:
        return {}
    statement = _binned(rows, need.edges).select(["cell", "count(*)"], "GROUP BY cell")
    counts = dict(map(tuple, rows.rows.session.run(statement)))
    rows.require_unchanged(sum(counts.values()))
    return _by_key(rows, need.edges, counts)


def bin_moments(
    rows: IncludedRows, need: BinMomentsOf, typical: float
) -> dict[Key, dict[int, Moments]]:
    """Sums about a typical value, and again about each bin's own mean if that lost digits."""
    if not rows.counts:
        return {}
    binned = _binned(rows, need.edges)
    moments = _moments(rows, binned, {0: typical})
    if any(map(lost_digits, moments.values())):
        moments = _moments(rows, binned, {cell: own.mean for cell, own in moments.items()})
    return _by_key(rows, need.edges, moments)


def _moments(
    rows: IncludedRows, binned: Relation, origins: Mapping[int, float]
) -> dict[int, Moments]:
    """Each origin serves from its own cell up to the next origin's."""
    cells = sorted(origins)
    origin = _lookup("cell", [*map(str, cells[1:])], [bound(origins[cell]) for cell in cells])
    shifted = nested(binned.select(["cell", "y", f"y - {origin} AS d"], _fence(rows)))
    sums = ["cell", "count(*)", "sum(d)", "sum(d * d)", "min(y)", "max(y)"]
    moments = {}
    for cell, n, *figures in rows.rows.session.run(shifted.select(sums, "GROUP BY cell")):
        own = origins[cells[bisect(cells[1:], cell or 0)]]
        start, total, squares, *ends = np.array([own, *figures], dtype=float)[:, None]
        moments[cell] = Moments.from_sums(n, start, total, squares[:, None], *ends)
    rows.require_unchanged(sum(own.n for own in moments.values()))
    return moments


def _order_statistics(rows: IncludedRows, values: Relation) -> list[OrderStatistics]:
    """One sort, by group and then by value, in which a group's ranks follow those before it."""
    sizes = list(rows.counts.values())
    starts = [0, *accumulate(sizes)]
    places = [starts[g] + rank for g, n in enumerate(sizes) for rank in OrderStatistics.ranks(n)]
    found = _values_at(rows, values, places)
    require_same_rows(dict(enumerate(starts[1:])), {g: up_to for up_to, g, _ in found})
    ends = [up_to for up_to, _, _ in found]
    return [
        OrderStatistics(
            n, {r: found[bisect_left(ends, start + r)][2] for r in OrderStatistics.ranks(n)}
        )
        for start, n in zip(starts, sizes, strict=False)
    ]


def _values_at(
    rows: IncludedRows, values: Relation, places: Sequence[int]
) -> list[tuple[int, int, float]]:
    """In order, the last place, group and value of each run of ties that covers or passes them."""
    session, marks = rows.rows.session, [*map(str, places)]
    tied = values.select(["g", "x", f"{session.dialect.double('count(*)')} AS t"], "GROUP BY g, x")
    covering = session.running_counts(tied).where(
        f"up_to >= {_lookup('up_to - t', marks, [*marks, '0'])}"
    )
    found = list(
        session.run(covering.select(["up_to", "g", "x"], session.dialect.limit(len(marks) + 1)))
    )
    require_same_rows([], [record for record in found if None in record])
    return sorted((round(up_to), g, float(x)) for up_to, g, x in found)


def _reaches(
    rows: IncludedRows, values: Relation, order_statistics: Sequence[OrderStatistics]
) -> list[list[FencedRange]]:
    """Each group's reach within each pair of its fences. With no row outside, that is known."""
    if all(fence == own.extremes for own in order_statistics for fence in own.fences):
        return [[FencedRange(*fence, 0, 0) for fence in own.fences] for own in order_statistics]
    groups, aggregates = [*map(str, range(1, len(order_statistics)))], []
    for fences in zip(*(own.fences for own in order_statistics), strict=True):
        low, high = (_lookup("g", groups, [*map(bound, end)]) for end in zip(*fences, strict=True))
        aggregates += [f"min({when(f'x >= {low}', 'x')})", f"max({when(f'x <= {high}', 'x')})"]
        aggregates += [f"count({when(beyond, '1')})" for beyond in (f"x < {low}", f"x > {high}")]
    statement = values.select(["g", "count(*)", *aggregates], "GROUP BY g ORDER BY g")
    found = list(rows.rows.session.run(statement))
    require_same_rows([own.n for own in order_statistics], [record[1] for record in found])
    return [
        [FencedRange(float(a), float(b), c, d) for a, b, c, d in (r[2:6], r[6:])] for r in found
    ]


def _marked(rows: IncludedRows) -> Relation:
    """Each included row's first number as x, its last as y, and as g the position of its key."""
    session, account = rows.rows.session, rows.census.account
    # SQLite would compare a long integer exactly, with a fence that was rounded from it.
    x, y = (session.dialect.double(rows.numbers[rows.need.numbers[at]]) for at in (0, -1))
    cases = (f"WHEN {rows.has_labels_of([key])} THEN {g}" for g, key in enumerate(rows.counts))
    named = [f"{x} AS x", f"{y} AS y", f"CASE {' '.join(cases)} END AS g"]
    marked = nested(rows.rows.relation.select(named, _fence(rows)))
    if account.rows_included == account.rows_examined:
        return marked
    return marked.where("x IS NOT NULL AND y IS NOT NULL AND g IS NOT NULL")  # Parsed only once.


def _binned(rows: IncludedRows, edges: Sequence[float]) -> Relation:
    """Each row's last number as y, and as `cell` one index for its key and its bin together."""
    bins = len(edges) + 1
    index = _lookup("x", [*map(bound, edges)], [*map(str, range(bins))])
    return nested(_marked(rows).select(["y", f"g * {bins} + {index} AS cell"], _fence(rows)))


def _lookup(name: str, edges: Sequence[str], answers: Sequence[str]) -> str:
    """A binary search. Unlike division, comparison puts a value on an edge in one sure bin."""
    if not edges:
        return answers[0]
    middle = len(edges) // 2
    below = _lookup(name, edges[:middle], answers[: middle + 1])
    above = _lookup(name, edges[middle + 1 :], answers[middle + 1 :])
    return when(f"{name} < {edges[middle]}", below, above)


def _by_key(
    rows: IncludedRows, edges: Sequence[float], cells: dict[int, T]
) -> dict[Key, dict[int, T]]:
    require_same_rows(False, None in cells)  # A row of a key that was not counted.
    keys = list(rows.counts)
    grouped: dict[Key, dict[int, T]] = {key: {} for key in keys}
    for cell, summary in cells.items():
        position, index = divmod(cell, len(edges) + 1)
        grouped[keys[position]][index] = summary
    return grouped


def _fence(rows: IncludedRows) -> str:
    return rows.rows.session.dialect.optimization_fence

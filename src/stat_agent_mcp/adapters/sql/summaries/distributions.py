"""Quartiles and bins, over every included row."""

from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.scan import Scanner
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Session
from stat_agent_mcp.adapters.sql.statements import Relation, aliased, bound, lookup, nested, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.moments import until_precise
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.distributions import (
    BinCountsOf,
    BinMomentsOf,
    Bins,
    Box,
    BoxesOf,
    FencedRange,
    OrderStatistics,
)
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.order_statistics import RankedValues, TieSet
from stat_agent_mcp.domain.summarising.summaries import Array, Key, Moments

T = TypeVar("T")


@reducers.register(BoxesOf)
def boxes(rows: SelectedRows, need: BoxesOf) -> Summarised[dict[Key, Box]]:
    included = included_rows(rows, need)
    if not included.counts:
        return included.summarised({})
    ordered = [
        OrderStatistics(own.n, {rank: own.at(rank) for rank in OrderStatistics.ranks(own.n)})
        for own in ranked_values(included, OrderStatistics.ranks)
    ]
    ranges = _fenced_ranges(rows.session, marked(included), ordered)
    return included.summarised(
        {key: Box(ordered[g], *ranges[g]) for g, key in enumerate(included.counts)}
    )


@reducers.register(BinCountsOf)
def bin_counts(rows: SelectedRows, need: BinCountsOf) -> Summarised[Bins[int]]:
    included = included_rows(rows, need)
    if not included.counts:
        return included.summarised({})
    statement = _binned(included, need.edges).select(["cell", "count(*)"], "GROUP BY cell")
    counts = dict(map(tuple, rows.session.run(statement)))
    included.census.require_unchanged(sum(counts.values()))
    return _by_key(included, need.edges, counts)


@reducers.register(BinMomentsOf)
def bin_moments(rows: SelectedRows, need: BinMomentsOf) -> Summarised[Bins[Moments]]:
    included = included_rows(rows, need)
    if not included.counts:
        return included.summarised({})
    binned = _binned(included, need.edges)
    typical = Scanner(rows, need).typical_values(MomentsOf(numbers=need.numbers[-1:]))

    def scan_about(origins: Mapping[int, Array]) -> dict[int, Moments]:
        moments = _cell_moments(rows.session, binned, origins or {0: typical})
        included.census.require_unchanged(sum(cell.n for cell in moments.values()))
        return moments

    # An origin also serves the cells after it, so a bin cannot move its own and leave the rest.
    moments = until_precise(scan_about, lambda cells: cells, move_every_origin=True)
    return _by_key(included, need.edges, moments)


def _cell_moments(
    session: Session, binned: Relation, origins: Mapping[int, Array]
) -> dict[int, Moments]:
    """Each origin serves from its own cell up to the next cell that has one."""
    cells, fence = sorted(origins), session.dialect.optimization_fence
    starts = [float(origins[cell][0]) for cell in cells]
    origin = lookup("cell", [*map(str, cells[1:])], [*map(bound, starts)])
    shifted = nested(binned.select(["cell", "y", f"y - {origin} AS d"], fence))
    sums = ["cell", "count(*)", "sum(d)", "sum(d * d)", "min(y)", "max(y)"]
    moments = {}
    for cell, count, *figures in session.run(shifted.select(sums, "GROUP BY cell")):
        own = starts[bisect(cells[1:], cell or 0)]
        start, total, squares, *ends = np.array([own, *figures], dtype=float)[:, None]
        moments[cell] = Moments.from_sums(count, start, total, squares[:, None], *ends)
    return moments


def ranked_values(
    included: IncludedRows, ranks_of: Callable[[int], Iterable[int]]
) -> list[RankedValues]:
    """For each key, the tie sets that hold some ranks, of which its last must be one.

    One sort by group and value. After a group of 10 cases, rank 3 of the next is at place 13.
    """
    session, sizes = included.rows.session, list(included.counts.values())
    starts = [0, *accumulate(sizes)]
    marks = [str(starts[g] + rank) for g, n in enumerate(sizes) for rank in sorted({*ranks_of(n)})]
    cases = session.dialect.double("sum(w)" if included.need.count else "count(*)")
    tied = marked(included).select(["g", "x", f"{cases} AS t"], "GROUP BY g, x")
    # Any tie set after the last place comes back too, which shows that rows were added.
    covering = session.running_counts(tied).where(
        f"up_to >= {lookup('up_to - t', marks, [*marks, '0'])}"
    )
    limit = session.dialect.limit(len(marks) + 1)
    found = sorted(map(tuple, session.run(covering.select(["up_to", "t", "g", "x"], limit))))
    require_same_rows([], [record for record in found if None in record])
    require_same_rows(dict(enumerate(starts[1:])), {g: up_to for up_to, _, g, _ in found})
    tie_sets: list[list[TieSet]] = [[] for _ in sizes]
    for up_to, t, g, x in found:
        last = round(up_to) - starts[g]
        tie_sets[g].append(TieSet(last - round(t) + 1, last, float(x)))
    return [RankedValues(n, tuple(own)) for n, own in zip(sizes, tie_sets, strict=True)]


def _fenced_ranges(
    session: Session, values: Relation, order_statistics: Sequence[OrderStatistics]
) -> list[list[FencedRange]]:
    """Each group's range inside each pair of its fences. With no row outside, no scan is needed."""
    if all(fence == own.extremes for own in order_statistics for fence in own.fences):
        return [[FencedRange(*fence, 0, 0) for fence in own.fences] for own in order_statistics]
    groups, aggregates = [*map(str, range(1, len(order_statistics)))], []
    for fences in zip(*(own.fences for own in order_statistics), strict=True):
        low, high = (lookup("g", groups, [*map(bound, end)]) for end in zip(*fences, strict=True))
        aggregates += [f"min({when(f'x >= {low}', 'x')})", f"max({when(f'x <= {high}', 'x')})"]
        aggregates += [f"count({when(beyond, '1')})" for beyond in (f"x < {low}", f"x > {high}")]
    statement = values.select(["g", "count(*)", *aggregates], "GROUP BY g ORDER BY g")
    found = list(session.run(statement))
    require_same_rows([own.n for own in order_statistics], [record[1] for record in found])
    return [
        [FencedRange(float(a), float(b), c, d) for a, b, c, d in (r[2:6], r[6:])] for r in found
    ]


def marked(included: IncludedRows) -> Relation:
    """Each included row's first number as x, its last as y, and as g the position of its key.

    Where the need has a count, that is w.
    """
    rows, dialect = included.rows, included.rows.dialect
    # As doubles, or an integer past 2^53 could fall outside a fence that was rounded from it.
    x, y = (dialect.double(included.numbers[included.need.numbers[at]]) for at in (0, -1))
    frequency = {"w": included.frequency} if included.need.count else {}
    columns = aliased({"x": x, "y": y, "g": included.key_position} | frequency)
    values = nested(rows.relation.select(columns, dialect.optimization_fence))
    values = values.where("w > 0") if frequency else values
    if included.census.account.includes_every_row:
        return values
    # Unlike `included.relation`, this does not parse text a second time in order to filter.
    return values.where("x IS NOT NULL AND y IS NOT NULL AND g IS NOT NULL")


def _binned(included: IncludedRows, edges: Sequence[float]) -> Relation:
    """Each row's last number as y, and as `cell` one index for its key and its bin together."""
    bins, fence = len(edges) + 1, included.rows.dialect.optimization_fence
    index = lookup("x", [*map(bound, edges)], [*map(str, range(bins))])
    return nested(marked(included).select(["y", f"g * {bins} + {index} AS cell"], fence))


def _by_key(
    included: IncludedRows, edges: Sequence[float], cells: dict[int, T]
) -> Summarised[Bins[T]]:
    require_same_rows(False, None in cells)  # A row of a key that was not counted.
    keys = list(included.counts)
    grouped: Bins[T] = {key: {} for key in keys}
    for cell, summary in cells.items():
        position, index = divmod(cell, len(edges) + 1)
        grouped[keys[position]][index] = summary
    return included.summarised(grouped)

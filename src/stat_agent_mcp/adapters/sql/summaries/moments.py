"""Means and cross-products from sums, without the loss of digits that naive sums suffer.

The engine sums deviations from an origin. Where the origin proves to be far from a group's mean,
the scan is repeated with that mean as the group's origin. See ADR 3.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

from stat_agent_mcp.adapters.sql.cells import term_sql
from stat_agent_mcp.adapters.sql.census import CensusAggregates
from stat_agent_mcp.adapters.sql.scan import Scan, Scanner
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import bound, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import (
    Array,
    GroupedMoments,
    Key,
    Moments,
    out_of_range,
)

K = TypeVar("K")
T = TypeVar("T")
_MOST_SCANS = 4
_MOST_REPEATED_TERMS = 2
# Cancellation may cost this factor of precision: four of a double's sixteen digits.
_TOLERATED_LOSS = 1e4


@reducers.register(MomentsOf)
def moments(rows: SelectedRows, need: MomentsOf) -> Summarised[GroupedMoments]:
    scanner = Scanner(rows, need)

    def scan_about(origins: Mapping[Key, Array]) -> Summarised[GroupedMoments]:
        found = scanner.run(lambda scan: MomentAggregates(scan, need, origins))
        return rows.summarised(found.moments(), found.census())

    return until_precise(scan_about, lambda read: read.summary)


def until_precise(
    scan_about: Callable[[Mapping[K, Array]], T],
    groups_in: Callable[[T], Mapping[K, Moments]],
    *,
    move_every_origin: bool = False,
) -> T:
    """Scans again while any group has lost digits, giving each such group its mean as its origin.

    `scan_about` takes the groups that have their own origin, of which at first there are none.
    """
    origins: dict[K, Array] = {}
    for _ in range(_MOST_SCANS):
        found = scan_about(origins)
        groups = groups_in(found)
        imprecise = [key for key, group in groups.items() if _lost_digits(group)]
        if not imprecise:
            return found
        origins |= {key: groups[key].means for key in (groups if move_every_origin else imprecise)}
    raise out_of_range()


class MomentAggregates(CensusAggregates):
    def __init__(self, scan: Scan, need: MomentsOf, origins: Mapping[Key, Array]) -> None:
        super().__init__(scan, need)
        self._origins, self._typical = origins, scan.scanner.typical_values(need)
        add = scan.aggregation.add
        terms = [self._where_valid(term_sql(term, self._numbers)) for term in need.variables]
        if len(terms) > _MOST_REPEATED_TERMS:
            fence = scan.rows.dialect.optimization_fence
            terms = [scan.aggregation.share(term, fence) for term in terms]
        shifted = [f"({term} - {self._origin_sql(i)})" for i, term in enumerate(terms)]
        self._minima = [add("min", term) for term in terms]
        self._maxima = [add("max", term) for term in terms]
        weight = [self._numbers[column] for column in need.multipliers]
        self._weight = add("sum", self._where_valid(" * ".join(weight))) if weight else self._cases
        self._sums = [add("sum", " * ".join([*weight, deviation])) for deviation in shifted]
        self._products = [
            [add("sum", " * ".join([*weight, *sorted((a, b))])) for b in shifted] for a in shifted
        ]

    def moments(self) -> GroupedMoments:
        return {key: self._moments(key, count) for key, count in self.counts().items()}

    def _moments(self, key: Key, count: int) -> Moments:
        def at(positions: list[int]) -> Array:
            return np.array([self._scan.totals[key][x] for x in positions], dtype=float)

        return Moments.from_sums(
            count,
            self._origins.get(key, self._typical),
            at(self._sums),
            np.array([at(row) for row in self._products]),
            at(self._minima),
            at(self._maxima),
            float(self._scan.totals[key][self._weight]),
        )

    def _where_valid(self, expression: str) -> str:
        """The expression on the rows that are cases, and NULL on the others."""
        if [expression] == list(self._numbers.values()):
            return expression
        return when(self._is_case, expression)

    def _origin_sql(self, variable: int) -> str:
        scan, typical = self._scan, bound(float(self._typical[variable]))
        cases = " ".join(
            f"WHEN {scan.rows.has_labels(scan.need.labels, [key], scan.scanner.spellings)} "
            f"THEN {bound(float(origin[variable]))}"
            for key, origin in self._origins.items()
        )
        return scan.aggregation.input(f"CASE {cases} ELSE {typical} END") if cases else typical


def _lost_digits(group: Moments) -> bool:
    with np.errstate(all="ignore"):
        cancelled = group.weight * group.offset**2
        return not (cancelled <= _TOLERATED_LOSS * np.diag(group.comoments)).all()

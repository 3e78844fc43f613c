"""Means and cross-products from sums, without the loss of digits that naive sums suffer.

The engine sums deviations from an origin. Where the origin proves to be far from a group's mean,
the scan is repeated with that mean as the group's origin. See ADR 3.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stat_agent_mcp.adapters.sql.census import CensusAggregates
from stat_agent_mcp.adapters.sql.scan import Scan, Tally, Totals
from stat_agent_mcp.adapters.sql.statements import all_of, bound
from stat_agent_mcp.adapters.sql.term_sql import term_sql
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key, Moments
from stat_agent_mcp.domain.values import Label

if TYPE_CHECKING:
    from stat_agent_mcp.domain.summarising.summaries import Array

# Cancellation may cost this factor of precision: four of a double's sixteen digits.
_TOLERATED_LOSS = 1e4


@dataclass(frozen=True)
class Origins:
    shared: Array
    own: Mapping[Key, Array] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[Label, set[object]]] = field(default_factory=dict)

    def improved(self, summary: GroupedMoments, tally: Tally) -> Origins | None:
        """Better origins, or None where these lost no more than is tolerated."""
        better = {key: group.means for key, group in summary.items() if lost_digits(group)}
        return Origins(self.shared, {**self.own, **better}, tally.spellings) if better else None


class MomentAggregates:
    def __init__(self, scan: Scan, need: MomentsOf, origins: Origins) -> None:
        self.census = census = CensusAggregates(scan, need)
        self._scan, self._origins = scan, origins
        add = scan.aggregation.add
        terms = [census.where_valid(term_sql(term, census.numbers)) for term in need.variables]
        shifted = [f"({term} - {self._origin_sql(i)})" for i, term in enumerate(terms)]
        self._minima = [add("min", term) for term in terms]
        self._maxima = [add("max", term) for term in terms]
        self._sums = [add("sum", deviation) for deviation in shifted]
        self._products = [
            [add("sum", " * ".join(sorted((a, b)))) for b in shifted] for a in shifted
        ]

    def summary(self, tally: Tally) -> GroupedMoments:
        counts = self.census.counts(tally)
        return {key: self._moments(key, n, tally.totals[key]) for key, n in counts.items()}

    def _moments(self, key: Key, n: int, totals: Totals) -> Moments:
        def at(positions: list[int]) -> Array:
            return np.array([totals[position] for position in positions], dtype=float)

        return Moments.from_sums(
            n,
            self._origins.own.get(key, self._origins.shared),
            at(self._sums),
            np.array([at(row) for row in self._products]),
            at(self._minima),
            at(self._maxima),
        )

    def _origin_sql(self, variable: int) -> str:
        shared = bound(float(self._origins.shared[variable]))
        cases = " ".join(
            f"WHEN {self._has_key(key)} THEN {bound(float(origin[variable]))}"
            for key, origin in self._origins.own.items()
        )
        return self._scan.aggregation.input(f"CASE {cases} ELSE {shared} END") if cases else shared

    def _has_key(self, key: Key) -> str:
        return all_of(
            self._scan.rows.cell(column).has_value_in(self._origins.spellings[column][label])
            for column, label in zip(self._scan.need.labels, key, strict=True)
        )


def lost_digits(group: Moments) -> bool:
    with np.errstate(all="ignore"):
        cancelled = group.n * group.offset**2
        return not (cancelled <= _TOLERATED_LOSS * np.diag(group.comoments)).all()

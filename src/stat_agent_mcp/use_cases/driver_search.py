"""Reading what the search for drivers asks for: the sides, their days, and their segments."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from stat_agent_mcp.domain.changes import explanation
from stat_agent_mcp.domain.changes.contrasts import (
    AMPLE_BASELINE,
    FEWEST_DAYS,
    BetweenDays,
    BetweenUnits,
    Cube,
    DaysIfTheyVary,
    Field,
    Measured,
    Noise,
    Segments,
    by_side,
    measured,
    totals_of,
)
from stat_agent_mcp.domain.changes.dimensions import covering_blocks
from stat_agent_mcp.domain.changes.drivers import Candidate, Search
from stat_agent_mcp.domain.changes.explanation import Driver
from stat_agent_mcp.domain.changes.sides import Day, Ranges, are_steady
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import CellKey, Segment, Tabulation, TabulationOf
from stat_agent_mcp.ports.repository import Summaries
from stat_agent_mcp.use_cases.examining import Examination

_MOST_ROUNDS, _MOST_RETESTS, _MOST_TOTALS_A_DAY = 4, 5, 2000


@dataclass(frozen=True)
class _Places:
    """One way to cut the rows: by side, or by day."""

    need: TabulationOf
    noise: Noise


class DriverSearch:
    """Each round takes the best segment, and the next searches the rows outside it."""

    def __init__(
        self,
        rows: Examination[Summaries],
        measure: Measure,
        need: TabulationOf,
        read: Summarised[Tabulation],
        ranges: Ranges | None,
        levels: dict[str, int],
    ) -> None:
        """`need` is by side, and `levels` has each column's number of values."""
        self._rows, self._search, self._levels = rows, Search(measure), levels
        self._sides, self._days = _Places(need, BetweenUnits()), None
        self._rows_examined = read.census.account.rows_examined
        self._cubes: dict[tuple[int, tuple[str, ...], int], Cube] = {}
        self._excluded: tuple[Segment, ...] = ()
        self._searched = self._sides
        self.filled: dict[Day, float] = {}
        """The rows of each day that has some, if the sides are made of days."""
        if ranges and ranges.step:
            self._days, self.filled = self._by_day(ranges, with_history=False)
            most = _MOST_TOTALS_A_DAY if measure.function == "sum" else math.prod(levels.values())
            has_amounts = measure.quantity.is_amount and not need.count
            is_small = has_amounts and max(self.filled.values()) <= min(most, _MOST_TOTALS_A_DAY)
            is_brief = len(ranges.days(with_history=False)) < FEWEST_DAYS
            if is_small or is_brief:
                longer, sizes = self._by_day(ranges, with_history=True)
                self._searched = longer if is_small and are_steady(sizes) else self._sides
                # A day or two cannot show how much days vary, but the days before them can.
                if is_brief and len(sizes) - len(self.filled) >= AMPLE_BASELINE:
                    self._days = longer
        self._tried = Counter[int]()

    @property
    def tried(self) -> int:
        return self._tried.total()

    @property
    def noise(self) -> Noise:
        """Of the cubes."""
        return self._searched.noise

    @property
    def is_by_day(self) -> bool:
        return self._searched is not self._sides

    def change(self) -> Measured:
        """Of the rows that no driver has claimed yet."""
        return measured(
            self._search.change, *self._judged(self._cube(self._searched, ()).by(()), None)
        )

    def cube_with(self, column: str) -> Cube:
        return self._cube(self._searched, next(x for x in self._blocks if column in x))

    def sizes_by(self, column: str) -> dict[CellKey, Array]:
        """Each label's units on either side, for the receipt."""
        segments = self.cube_with(column).by([column])
        sizes = by_side(segments, self.noise)[:, :, 0, Field.UNITS]
        return dict(zip(segments.labels, sizes, strict=True))

    def drivers(self, columns: Sequence[str], alpha: float) -> Iterator[Driver]:
        whole = by_side(self._cube(self._searched, ()).by(()), self.noise)[0, :, 0, Field.X]
        for _ in range(_MOST_ROUNDS):
            found, tried = self._search.candidates(self._groupings(columns), self.noise, alpha)
            self._tried = tried | self._tried
            clear = [x for x in found if x.p_value * self._correction(x) < alpha]
            confirmed = (self._confirmed(x, alpha) for x in clear[:_MOST_RETESTS])
            if not (best := next(filter(None, confirmed), None)):
                return
            best = self._as_the_half_that_moved(*best)
            segment = best[0].segment
            twins = (x for x in clear if x.segment == segment and x.kind != best[0].kind)
            for candidate, noise in (
                best,
                *filter(None, (self._confirmed(x, alpha) for x in twins)),
            ):
                yield self._driver(candidate, noise, whole, alpha)
            self._excluded += (segment,)

    def _as_the_half_that_moved(self, found: Candidate, noise: Noise) -> tuple[Candidate, Noise]:
        """Either of a column's two values differs from the other, so their tests are one."""
        if found.kind != "rate" or len(found.segment) > 1:
            return found, noise
        [(column, label)] = found.segment
        halves = self.cube_with(column).by([column])
        t = totals_of(by_side(found.sums, noise))
        own, rest = (abs(x[1, 0] - x[0, 0]) for x in (t.level, t.rest_level))
        if len(halves.labels) != 2 or own >= rest:
            return found, noise
        at = 1 - halves.labels.index((label,))
        other = ((column, halves.labels[at][0]),)
        sums, noise = self._judged(Segments([halves.labels[at]], halves.parts[[at]]), other)
        return replace(found, segment=other, sums=sums), noise

    def _correction(self, candidate: Candidate) -> int:
        """Bonferroni's. Single columns get half of alpha, so that the many pairs hide none."""
        return self._tried[len(candidate.segment)] * len(self._tried)

    def _by_day(self, ranges: Ranges, *, with_history: bool) -> tuple[_Places, dict[Day, float]]:
        """Of the days that have rows, with how many each has."""
        days = ranges.days(with_history=with_history)
        found = self._rows.summarise(
            replace(self._sides.need, axis=ranges.day_axis(days), unit=None)
        ).summary
        sizes = {
            int(key[0]): n for key, n in zip(found.keys, found.quantities[0].rows, strict=True) if n
        }
        days = [days[at] for at in sizes]
        need = replace(self._sides.need, axis=ranges.day_axis(days), unit=None)
        return _Places(need, ranges.noise(days)), dict(zip(days, sizes.values(), strict=True))

    @cached_property
    def _blocks(self) -> list[list[str]]:
        """A unit's sums cannot be added over cells, so with units each grouping is its own scan."""
        places, has_units = len(self.noise.sides), bool(self._searched.need.unit)
        room = math.inf if self._rows_examined <= MAX_CELLS else MAX_CELLS / (places + 2)
        blocks = covering_blocks(self._levels, room, 2 if has_units else len(self._levels))
        return [*([x] for x in self._levels if has_units), *blocks]

    def _groupings(self, columns: Sequence[str]) -> Iterator[tuple[Sequence[str], Segments]]:
        for own in (x for size in (1, 2) for x in combinations(columns, size)):
            if block := next((x for x in self._blocks if set(own) <= set(x)), None):
                yield own, self._cube(self._searched, block).by(own)

    def _cube(self, places: _Places, columns: Sequence[str]) -> Cube:
        if (key := (id(places), tuple(columns), len(self._excluded))) not in self._cubes:
            self._cubes[key] = self._read(places, columns, self._excluded)
        return self._cubes[key]

    def _read(self, places: _Places, columns: Sequence[str], excluded: tuple[Segment, ...]) -> Cube:
        need = replace(places.need, categories=tuple(columns), excluded=excluded)
        return Cube(self._rows.summarise(need).summary, columns, len(places.noise.sides))

    def _judged(self, sums: Segments, segment: Segment | None) -> tuple[Segments, Noise]:
        """One segment's sums, or all the rows', by day where there are days to check by."""
        days = self._days
        if self.is_by_day or not (days and isinstance(days.noise, BetweenDays)):
            return sums, self.noise
        whole = self._cube(days, ()).by(()).parts[:, :, 0].sum(axis=0)
        rest = (
            self._read(days, (), (*self._excluded, segment)).by(()).parts[:, :, 0]
            if segment
            else 0 * whole[None]
        )
        own = Segments.of(sums.labels, (whole - rest.sum(axis=0))[None], whole)
        return own, DaysIfTheyVary(sums, days.noise)

    def _confirmed(self, candidate: Candidate, alpha: float) -> tuple[Candidate, Noise] | None:
        sums, noise = self._judged(candidate.sums, candidate.segment)
        candidate = self._search.retested(candidate, sums, noise)
        return (
            (candidate, noise) if candidate.p_value * self._correction(candidate) < alpha else None
        )

    def _driver(self, found: Candidate, noise: Noise, whole: Array, alpha: float) -> Driver:
        measure, sums = self._search.measure, by_side(found.sums, noise)
        effect = measured(self._search.contribution(found.kind), found.sums, noise)
        scale = (
            1 if measure.is_total else float((sums[0, :, :, Field.X].sum(axis=1) / whole).mean())
        )
        ends = explanation.interval_of(
            effect, alpha / self._correction(found), "simultaneous_t", scale
        )
        unbounded = Interval(lower=None, upper=None, level=1 - alpha, method="simultaneous_t")
        return Driver(
            segment={x: None if label is None else shown(label) for x, label in found.segment},
            kind=found.kind,
            contribution=scale * float(effect.value[0]),
            confidence_interval=(ends or unbounded).model_copy(update={"level": 1 - alpha}),
            adjusted_p_value=found.p_value * self._correction(found),
            **explanation.figures_of(measure, found.kind, totals_of(sums)),
        )

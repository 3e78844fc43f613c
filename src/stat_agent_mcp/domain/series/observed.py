"""From a tabulation by period to a series: which periods are missing, and which are set aside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.series.questions import CYCLES, FEWEST_PERIODS, Series
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.tabulation import Tabulation
from stat_agent_mcp.domain.values import listed, quoted

_LONG_GAP, _STRAY_SHARE, _LONGEST_WAIT = 0.25, 0.02, 12


@dataclass(frozen=True)
class Observed:
    measure: Measure
    periods: Periods
    unfinished: Sequence[int]
    split: int | None
    """The period in the middle of which the event fell."""
    closed: Sequence[int]
    """Periods of a phase that never has rows, such as Sundays. They are no part of the series."""

    @classmethod
    def of(cls, measure: Measure, periods: Periods, found: Tabulation, split: int | None) -> Self:
        cycle, every = CYCLES.get(periods.period or "", 1), range(len(periods))
        phases = {place % cycle for place in periods.places_in(found)}
        closed = [place for place in every if place % cycle not in phases]
        return cls(
            measure, periods, periods.unfinished(found), split if split in every else None, closed
        )

    @property
    def set_aside(self) -> list[int]:
        return sorted({*self.unfinished, *([] if self.split is None else [self.split])})

    def series(self, found: Tabulation) -> Series:
        function, [own] = self.measure.function, found.quantities
        places = self.periods.places_in(found)
        is_count = self.measure.is_count
        values = np.full(len(self.periods), 0 if is_count else np.nan, float)
        noisiness = np.ones(len(self.periods))
        values[places] = self.measure.values(own)
        has_rows = own.sums.x != 0
        if self.measure.has_interval and has_rows.any():  # Fewer rows, more noise.
            sizes = abs(own.sums.x[has_rows])
            noisiness[np.array(places)[has_rows]] = np.median(sizes) / sizes
        series = Series(
            values,
            self.periods.period,
            noisiness,
            is_count,
            function == "rate",
            self.measure.is_total,
        )
        return series.without([*self.set_aside, *self.closed])

    def gaps(self, found: Tabulation) -> list[int]:
        cases = zip(self.periods.places_in(found), found.quantities[0].sums.cases, strict=True)
        return sorted(set(range(len(self.periods))) - {place for place, count in cases if count})

    def empty(self, found: Tabulation) -> list[int]:
        return [x for x in self.gaps(found) if x not in self.closed]

    def account(self, examined: int, parts: Sequence[Tabulation]) -> RowAccount:
        """Each part has some of the rows, and takes the others as unselected."""
        accounts = [part.quantities[0].account for part in parts]
        included = sum(x.rows_included for x in accounts)
        # A row whose time cannot be read is invalid in every part.
        invalid = sum(x.invalid_rows_excluded for x in accounts)
        aside = sum(
            int(rows)
            for part in parts
            for place, rows in zip(
                self.periods.places_in(part), part.quantities[0].rows, strict=True
            )
            if place in self.set_aside
        )
        invalid = min(invalid, examined - included)
        return RowAccount(
            rows_examined=examined,
            null_rows_excluded=examined - included - invalid,
            unselected_group_rows_excluded=aside,
            invalid_rows_excluded=invalid,
            rows_included=included - aside,
        )

    def remarks(self, found: Tabulation) -> Iterator[Remark]:
        name, label = self.periods.name, self.periods.label
        for place in self.unfinished:
            yield f"The rows cover only part of the {name} of {label(place)}, so it was set aside."
        if self.split is not None:
            yield f"The event fell within the {name} of {label(self.split)}, so that was set aside."
        if gaps := [*map(label, self.empty(found))]:
            taken = "count as 0" if self.measure.is_count else "were left out, and not taken as 0"
            yield f"{len(gaps):,} {name}(s) have no rows and {taken}: {listed(gaps, most=5)}."
        if not self.periods.period:
            yield "The times are numbers, so no weekly or yearly cycle is allowed for."
        yield from self._strays(found)

    def _strays(self, found: Tabulation) -> Iterator[Caveat]:
        """A few mistyped or placeholder dates stretch a series over a time that has no data."""
        places, rows = self.periods.places_in(found), found.quantities[0].rows
        if len(places) < 2:
            return
        at = int(np.diff(places).argmax()) + 1
        few = int(min(rows[:at].sum(), rows[at:].sum()))
        is_long = places[at] - places[at - 1] > max(_LONG_GAP * len(self.periods), FEWEST_PERIODS)
        if is_long and few <= _STRAY_SHARE * rows.sum():
            last, first = (self.periods.label(places[x]) for x in (at - 1, at))
            yield Caveat(
                f"There are no rows between {last} and {first}, and only {few:,} on the far side "
                "of that gap. If their times are wrong, leave them out with where.",
                "a few rows lie far from the rest in time",
                "stray_times",
            )

    def uneven_groups(self, found: Tabulation, column: str) -> Iterator[Caveat]:
        """`found` is by group, over all the time. One that comes or goes moves its side's sum."""
        edges, rows = self.periods.edges, found.quantities[0].rows
        absence = np.maximum(found.first - found.first.min(), found.last.max() - found.last)
        wait = (found.last - found.first) / np.maximum(rows, 1)
        slack = np.maximum(_LONGEST_WAIT * wait, 2 * (edges[1] - edges[0]))
        is_partial = (absence > slack) & (rows > _STRAY_SHARE * rows.sum())
        keys = (found.keys[at] for at in np.flatnonzero(is_partial))
        if labels := [label for _, label in keys if label is not None]:
            yield Caveat(
                f"In {quoted(column)}, the rows of {listed(labels, most=5)} start later or end "
                "sooner than the others, which can pass for an impact or hide one. With where, "
                "keep to the groups or the times that are there throughout.",
                "some groups are there for only part of the time",
                "changing_groups",
            )

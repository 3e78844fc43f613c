"""From a tabulation by period to a series: which periods are missing, and which are set aside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.series.questions import CYCLES, Series
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.tabulation import Tabulation
from stat_agent_mcp.domain.values import listed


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
        function, [own], places = (
            self.measure.function,
            found.quantities,
            self.periods.places_in(found),
        )
        is_count = function in {"count", "count_distinct"}
        values, noisiness = (
            np.full(len(self.periods), 0 if is_count else np.nan, float),
            np.ones(len(self.periods)),
        )
        values[places] = self.measure.values(own)
        if (
            self.measure.has_interval and (has_rows := own.sums.x != 0).any()
        ):  # Fewer rows, more noise.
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

    def remarks(self, found: Tabulation) -> Iterator[str]:
        name, label = self.periods.name, self.periods.label
        for place in self.unfinished:
            yield f"The rows cover only part of the {name} of {label(place)}, so it was set aside."
        if self.split is not None:
            yield f"The event fell within the {name} of {label(self.split)}, so that was set aside."
        if gaps := [label(x) for x in self.gaps(found) if x not in self.closed]:
            is_count = self.measure.function in {"count", "count_distinct"}
            taken = "count as 0" if is_count else "were left out, and not taken as 0"
            yield f"{len(gaps):,} {name}(s) have no rows and {taken}: {listed(gaps, most=5)}."
        if not self.periods.period:
            yield "The times are numbers, so no weekly or yearly cycle is allowed for."

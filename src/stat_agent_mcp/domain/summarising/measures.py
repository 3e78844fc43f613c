"""The need for several sets of moments at once, over rows or over the units that they belong to."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedMoments
from stat_agent_mcp.domain.values import Label


class Rollup(NamedTuple):
    """One number for a unit, from those of its rows that the measure includes."""

    function: Literal["sum", "count", "min", "range"]
    column: str


@dataclass(frozen=True, kw_only=True)
class Measure(MomentsOf):
    success: Label | None = None
    """The label that makes the first number 1 rather than 0, where it is an indicator."""
    covariate: str | None = None

    takes = ()

    def success_of(self, column: str) -> Label | None:
        return self.success if column == self.numbers[0] else None

    @property
    def rollups(self) -> list[Rollup]:
        """The variables of the moments over units."""
        sums = [Rollup("sum", column) for column in self.numbers]
        once = (
            [Rollup("min", self.covariate), Rollup("range", self.covariate)]
            if self.covariate
            else []
        )
        return [*sums, Rollup("count", self.numbers[0]), *once]


@dataclass(frozen=True)
class Measured:
    moments: GroupedMoments | None
    """None where the values are too large or small to square."""
    census: Census


@dataclass(frozen=True)
class Measurements:
    sizes: Counts
    """Rows, or units where there are units."""
    measured: tuple[Measured, ...]
    crossed_units: int = 0
    """Units with rows in more than one group. They are in no size and no moments."""
    crossed_rows: int = 0

    def with_null_rows(self, rows: int) -> "Measurements":
        measured = (replace(x, census=x.census.with_null_rows(rows)) for x in self.measured)
        return replace(self, measured=tuple(measured))


@dataclass(frozen=True, kw_only=True)
class MeasuresOf(Need[Measurements]):
    """Its own census is of the labels and the unit. Each measure has another, with its numbers."""

    measures: tuple[Measure, ...]
    unit: str | None = None

    @property
    def parts(self) -> tuple[Measure, ...]:
        return tuple(
            replace(measure, by=self.by, groups=self.groups, categories=self.categories)
            for measure in self.measures
        )

    @property
    def columns(self) -> tuple[str, ...]:
        numbers = (column for measure in self.measures for column in measure.numbers)
        return tuple(dict.fromkeys((*self.labels, *filter(None, [self.unit]), *numbers)))

"""The need for several sets of moments at once, over rows or over the units that they belong to."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from stat_agent_mcp.domain.summarising.accounting import Census, RowAccount, Tally
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedMoments
from stat_agent_mcp.domain.summarising.terms import Capped, Term
from stat_agent_mcp.domain.values import Label


class Rollup(NamedTuple):
    """One number for a unit, from those of its rows that the measure includes.

    A covariate comes from the included rows that have one, or failing that from the other rows.
    """

    function: Literal["sum", "count", "min", "range"]
    column: str


@dataclass(frozen=True, kw_only=True)
class Measure(MomentsOf):
    success: Label | None = None
    """The label that makes the first number 1 rather than 0, where it is an indicator."""
    covariate: str | None = None
    """The last of the numbers, if there is one. A row is included even if it lacks this."""
    cap: float | None = None
    """The most that the first number counts for: in a row, or in a unit's total."""

    takes = ()

    @property
    def variables(self) -> tuple[Term, ...]:
        first, *others = super().variables
        return first if self.cap is None else Capped(first, self.cap), *others

    def success_of(self, column: str) -> Label | None:
        return self.success if column == self.numbers[0] else None

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.numbers[:-1] if self.covariate else self.numbers

    @property
    def without_covariate(self) -> Self:
        return replace(self, numbers=self.outcomes, covariate=None)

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
    """Of the cases that have every number. None where values are too large or small to square."""
    census: Census
    lacking: GroupedMoments = field(default_factory=dict)
    """Of the cases that lack the covariate, over the variables of the measure without it."""
    complete_rows: RowAccount | None = None
    """Where there is a covariate: the account if rows that lack it were null."""

    def joined_by(self, lacking: "Measured") -> "Measured":
        """Adds a read of the same rows, in which all are null but those that lack the covariate."""
        own, other = self.census.account, lacking.census.account
        classes = ("unselected_group_rows_excluded", "invalid_rows_excluded", "rows_included")
        account = {name: getattr(own, name) + getattr(other, name) for name in classes}
        nulls = own.rows_examined - sum(account.values())
        tallies = {
            column: {
                label: Tally(
                    x.examined, x.included + lacking.census.tallies[column][label].included
                )
                for label, x in labels.items()
            }
            for column, labels in self.census.tallies.items()
        }
        census = replace(
            self.census,
            account=own.model_copy(update=account | {"null_rows_excluded": nulls}),
            tallies=tallies,
        )
        moments = None if lacking.moments is None else self.moments
        return Measured(moments, census, lacking.moments or {}, complete_rows=own)

    def with_null_rows(self, rows: int) -> "Measured":
        complete = self.complete_rows and Census(self.complete_rows).with_null_rows(rows).account
        return replace(self, census=self.census.with_null_rows(rows), complete_rows=complete)


@dataclass(frozen=True)
class Measurements:
    sizes: Counts
    """Rows, or units where there are units."""
    measured: tuple[Measured, ...]
    crossed_units: int = 0
    """Units with rows in more than one group. They are in no size and no moments."""
    crossed_rows: int = 0

    def with_null_rows(self, rows: int) -> "Measurements":
        return replace(self, measured=tuple(x.with_null_rows(rows) for x in self.measured))

    def of_complete_cases(self) -> "Measurements":
        """What releases that left out a row with no covariate read, for their receipts' sake."""
        measured = (
            Measured(x.moments, Census(x.complete_rows or x.census.account)) for x in self.measured
        )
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

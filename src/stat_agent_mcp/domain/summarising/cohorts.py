"""The tables that follow from an experiment's assignments and its events. See ADR 15.

Times are `instants`.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import Literal, NamedTuple

from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.selection import Derivation, Selection, Source
from stat_agent_mcp.domain.summarising.accounting import NumberCensus, Spellings
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.tables import Column, Kind, Table
from stat_agent_mcp.domain.values import Label, label_order

# The names of derived columns share a table with a user's, so they have a prefix.
PREFIX = "stat_mcp_"
UNIT, STATUS, PERIOD = f"{PREFIX}unit", f"{PREFIX}status", f"{PREFIX}period"
TIMED_ROWS, UNREADABLE_ROWS = f"{PREFIX}timed", f"{PREFIX}unreadable"


class Status(IntEnum):
    """A unit has the first that fits."""

    UNSELECTED = auto()
    CROSSED = auto()
    UNTIMED = auto()
    IMMATURE = auto()
    INCLUDED = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort:
    """The units of the rows that have a unit and an arm. A unit's exposure is its earliest time."""

    assignments: Selection
    unit: str
    arm: str
    time: str
    segment: str | None
    """A unit's is the one at its exposure: of several then, the first in order."""
    spellings: Spellings
    """Of the arm and the segment."""
    groups: tuple[Label, ...] | None
    last_exposure: int
    """A unit exposed after this is immature."""
    window: int | None
    end: int
    """Without a window, events count until this."""
    first_period: int
    period_length: int
    covariates: Mapping[str, str] = field(default_factory=dict)
    """Columns whose mean over a unit's rows it has, by their derived names."""

    def labels(self, column: str) -> list[Label]:
        return sorted(self.spellings[column], key=label_order)

    @property
    def labelled(self) -> tuple[str, ...]:
        return self.arm, *filter(None, [self.segment])

    @property
    def columns(self) -> tuple[Column, ...]:
        """What both derived tables say of a unit. Labels are text, which spells each one way."""
        labels = (Column(name, "VARCHAR", Kind.TEXT) for name in self.labelled)
        return *labels, Column(PERIOD, "double", Kind.REAL)

    @property
    def source(self) -> Source:
        stored = self.unit, self.time, *self.labelled
        return Source(self.assignments, stored, tuple(self.covariates.values()))


def spelled(label: Label) -> str:
    """Text that has this label."""
    return label.hex() if isinstance(label, bytes) else str(label)


Function = Literal["count", "any", "count_numbers", "sum"]


class Aggregate(NamedTuple):
    """One number for a unit from its events, which is 0 if it has none."""

    function: Function
    """The first two take the events that have a value in the column, if one is named."""
    span: Literal["ever", "before", "pre_period", "window"]
    filter: Filter | None
    column: str | None = None
    provided: tuple[str, ...] = ()
    """It takes only the events that have a number in each of these columns."""

    @property
    def reads_numbers(self) -> bool:
        return self.function in {"count_numbers", "sum"}


@dataclass(frozen=True, eq=False)
class Log:
    """Rows that each have a unit and a time."""

    selection: Selection
    unit: str
    time: str


@dataclass(frozen=True, eq=False)
class OfCohort(Derivation):
    cohort: Cohort

    @property
    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @property
    def table(self) -> Table:
        return Table("", tuple(self.columns))

    def selection(self, *filters: Filter) -> Selection:
        return Selection(self.table, self.cohort.assignments.scope, filters, derivation=self)


@dataclass(frozen=True, eq=False)
class Units(OfCohort):
    """A row for each unit, whatever its status, with aggregates of its events by their names."""

    aggregates: Mapping[Log, Mapping[str, Aggregate]]
    pre_period: int = 0

    @property
    def columns(self) -> Sequence[Column]:
        names = [name for own in self.aggregates.values() for name in own]
        amounts = TIMED_ROWS, UNREADABLE_ROWS, *self.cohort.covariates, *names
        return [
            *self.cohort.columns,
            Column(STATUS, "integer", Kind.INTEGER),
            *(Column(name, "double", Kind.REAL) for name in amounts),
        ]

    @property
    def sources(self) -> Sequence[Source]:
        def source(log: Log, aggregates: Sequence[Aggregate]) -> Source:
            stored = [x.filter.column for x in aggregates if x.filter]
            stored += [x.column for x in aggregates if x.column and not x.reads_numbers]
            amounts = [x.column for x in aggregates if x.column and x.reads_numbers]
            amounts += [column for x in aggregates for column in x.provided]
            return Source(log.selection, (log.unit, log.time, *stored), tuple(amounts))

        logs = (source(log, [*own.values()]) for log, own in self.aggregates.items())
        return [self.cohort.source, *logs]


@dataclass(frozen=True, eq=False)
class WindowedRows(OfCohort):
    """The rows of a log that lie in an included unit's window, with some of their columns."""

    log: Log
    amounts: tuple[str, ...]
    stored: tuple[str, ...] = ()

    @property
    def kept(self) -> dict[str, str]:
        """The log's columns, by their derived names."""
        names = (x for x in (*self.amounts, *self.stored) if x not in self.cohort.labelled)
        return {self.cohort.unit: self.log.unit} | {name: name for name in names}

    @property
    def columns(self) -> Sequence[Column]:
        table = self.log.selection.table
        own = (replace(table.column(x), name=name) for name, x in self.kept.items())
        return [*self.cohort.columns, *own]

    @property
    def sources(self) -> Sequence[Source]:
        stored = self.log.unit, self.log.time, *self.stored
        return [self.cohort.source, Source(self.log.selection, stored, self.amounts)]


class EventKind(NamedTuple):
    filter: Filter | None = None
    amounts: tuple[str, ...] = ()


@dataclass(frozen=True)
class KindCensus:
    events: int
    times: NumberCensus
    amounts: dict[str, NumberCensus]


@dataclass(frozen=True)
class LogCensus:
    """`earliest` and `latest` are of all the rows, and None if no time can be read."""

    earliest: int | None
    latest: int | None
    kinds: tuple[KindCensus, ...]


@dataclass(frozen=True, kw_only=True)
class LogCensusOf(Need[LogCensus]):
    """What a log holds, before any join. Its `numbers` are the amounts of all its kinds."""

    time: str
    kinds: tuple[EventKind, ...] = (EventKind(),)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.time, *(kind.filter.column for kind in self.kinds if kind.filter)

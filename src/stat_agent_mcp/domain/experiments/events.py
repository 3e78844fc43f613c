"""A metric of an events table: what to ask of its events, and what became of each."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.checks.vetting import OnInvalid, excluded
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations, invalid_request
from stat_agent_mcp.domain.experiments.exposures import Calendar, Ledger, vet_times
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.results import EventAccount
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.instants import DAY, instant_of, written
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.cohorts import (
    PREFIX,
    Aggregate,
    EventKind,
    Function,
    KindCensus,
    Log,
    LogCensus,
    Status,
)
from stat_agent_mcp.domain.summarising.measures import Measure
from stat_agent_mcp.domain.tables import Column
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.domain.wording import percent, plain

_NOTABLE_SHARE = 0.05
_IF_ZERO = " If a blank means 0, pass missing_as_zero."


@dataclass(frozen=True)
class Ids:
    """A glimpse of one table's units."""

    table: str
    column: Column
    cells: Sequence[object]

    @property
    def types(self) -> set[str]:
        present = (cell for cell in self.cells if not values.is_missing_number(cell))
        declared = "numbers" if self.column.kind.is_numeric else "text"
        return set(map(_type_of, present)) or {declared}

    @property
    def spell_numbers(self) -> bool:
        return any(isinstance(x, str) and values.number_of(x) is not None for x in self.cells)

    def __str__(self) -> str:
        example = next((x for x in self.cells if not values.is_missing_number(x)), None)
        such_as = "" if example is None else f", such as {quoted(example)}"
        kinds = " and ".join(sorted(self.types))
        return f"{quoted(self.column.name)} in {quoted(self.table)} holds {kinds}{such_as}"


def _type_of(cell: object) -> str:
    if isinstance(cell, str | bytes):
        return "text" if isinstance(cell, str) else "bytes"
    return "dates" if isinstance(cell, dt.date) else "numbers"


def require_same_type(assigned: Ids, logged: Ids) -> None:
    """Whether '007' is user 7 is not ours to guess."""
    pairs = (assigned, logged), (logged, assigned)
    is_mixed = any(a.spell_numbers and "numbers" in b.types for a, b in pairs)
    if is_mixed or assigned.types.isdisjoint(logged.types):
        raise StatError(
            Code.INCOMPATIBLE_COLUMN_TYPE,
            f"The units' ids are of different types: {assigned}, but {logged}. Store both in one "
            "type, or name the right column as unit_column in the metric.",
        )


@dataclass(frozen=True)
class EventMetric:
    metric: Metric
    log: Log
    filter: Filter | None
    has_pre_period: bool

    @property
    def kind(self) -> EventKind:
        return EventKind(self.filter, tuple(dict.fromkeys([*self._sums, *self._denominator])))

    @property
    def aggregates(self) -> list[Aggregate]:
        return [*self.counts.values(), *self._values]

    @property
    def counts(self) -> dict[str, Aggregate]:
        """What its account takes."""
        column, is_amount = self.metric.column, self.metric.column in self.kind.amounts
        return {
            "ever": Aggregate("count", "ever", self.filter),
            "before": Aggregate("count", "before", self.filter),
            "window": Aggregate("count", "window", self.filter),
            "used": self._in_window("count_numbers" if is_amount else "count", column),
        }

    @property
    def _sums(self) -> tuple[str, ...]:
        return self.metric.outcomes if self.metric.function in {"sum", None} else ()

    @property
    def _denominator(self) -> list[str]:
        return [*filter(None, [self.metric.denominator_column])]

    @property
    def _values(self) -> list[Aggregate]:
        if (function := self.metric.function) is None:
            return []
        own = self._in_window(function, self.metric.column)
        denominator = (self._in_window("sum", x) for x in self._denominator)
        return [own, *denominator, *([own._replace(span="pre_period")] if self.is_adjusted else [])]

    def _in_window(self, function: Function, column: str | None) -> Aggregate:
        """An event that lacks one side of a ratio would otherwise add to the other side alone."""
        needed = () if self.metric.missing_as_zero else self.kind.amounts
        provided = tuple(x for x in needed if x != column)
        return Aggregate(function, "window", self.filter, column, provided)

    @property
    def is_adjusted(self) -> bool:
        """By its own past. A covariate that the caller names takes the place of that."""
        return (
            self.has_pre_period and bool(self.metric.function) and not self.metric.covariate_column
        )

    def measure(self, names: "Names") -> Measure:
        numbers = [names.of(self.log, aggregate) for aggregate in self._values]
        if column := self.metric.covariate_column:
            numbers.append(names.of_covariate(column))
        is_cuped = self.is_adjusted or column
        return Measure(numbers=tuple(numbers), covariate=numbers[-1] if is_cuped else None)

    def account(
        self, examined: int, own: KindCensus, ledger: Ledger, names: "Names"
    ) -> EventAccount:
        columns = {key: names.of(self.log, x) for key, x in self.counts.items()}
        kept = {key: ledger.total(column, Status.INCLUDED) for key, column in columns.items()}
        known = ledger.total(columns["ever"])
        used = kept["window" if self.metric.missing_as_zero and self._sums else "used"]
        return EventAccount(
            table_name=self.log.selection.table.name,
            examined=examined,
            filtered_out=examined - own.events,
            without_time=own.events - own.times.numbers,
            of_unknown_units=own.times.numbers - known,
            of_excluded_units=known - kept["ever"],
            before_exposure=kept["before"],
            outside_window=kept["ever"] - kept["before"] - kept["window"],
            without_value=kept["window"] - used,
            used=used,
        )

    def vetted(
        self,
        own: KindCensus,
        account: EventAccount,
        glimpse: Glimpse,
        ids: tuple[Ids, Ids],
        on_invalid: OnInvalid,
    ) -> list[Remark]:
        """The remarks about its events, or a refusal to test it."""
        table = account.table_name
        if not own.events:
            raise self._no_events(glimpse)
        remarks: list[Remark] = [*vet_times(own.times, self.log.time, table, on_invalid)]
        remarks += self._vet_amounts(own, on_invalid)
        if account.of_unknown_units == own.times.numbers > 0:
            raise insufficient_observations(
                f"The two tables have no unit in common: {ids[0]}, and {ids[1]}. Name the column "
                "that has the same ids as unit_column in the metric, or widen where."
            )
        if not account.used:
            raise insufficient_observations(
                f"None of its {own.events:,} events in {quoted(table)} counts: "
                f"{account.without_time:,} lack a time, {account.before_exposure:,} are from "
                f"before exposure, {account.outside_window:,} are outside the window and "
                f"{account.without_value:,} lack a value. Check its columns, and that both tables "
                f"keep the same time zone.{_IF_ZERO if account.without_value else ''}"
            )
        return [*remarks, *self._losses(account), *self._zeros_that_count(glimpse)]

    def coverage(self, census: LogCensus, calendar: Calendar, pre_period: int) -> Iterator[str]:
        """Where the log is not as long as the readout takes it to be."""
        if census.earliest is None or census.latest is None:
            return
        table = quoted(self.log.selection.table.name)
        needed = calendar.as_of
        if calendar.window:
            needed = min(needed, calendar.latest_exposure + calendar.window)
        if (short := (needed - census.latest) / DAY) > 1:
            yield (
                f"The events in {table} end at {written(census.latest)}, {plain(short, 2)} days "
                "before the readout does. If the table lags behind, give that time as as_of."
            )
        if (late := (census.earliest - calendar.first_exposure) / DAY) > 1:
            yield (
                f"The events in {table} start {plain(late, 2)} days after the first exposure. If "
                "earlier ones are missing, leave out the units from before then with where."
            )
        elif self.is_adjusted and census.earliest - DAY > calendar.first_exposure - pre_period:
            yield (
                f"The events in {table} start at {written(census.earliest)}, so some units have "
                "less than the whole pre-period. That removes less noise, and causes no bias."
            )

    def _no_events(self, glimpse: Glimpse) -> StatError:
        table = quoted(self.log.selection.table.name)
        if not self.filter or not glimpse[self.log.time]:
            return insufficient_observations(f"Table {table} has no rows. Choose another.")
        cells = (x for x in glimpse[self.filter.column] if not values.is_absent(x))
        found = sorted(set(map(values.label_of, cells)), key=values.label_order)
        return invalid_request(
            f"filter_value {quoted(self.metric.filter_value)} never occurs in "
            f"{quoted(self.filter.column)} of {table}, whose values include {listed(found)}."
        )

    def _vet_amounts(self, own: KindCensus, on_invalid: OnInvalid) -> Iterator[str]:
        for column, cells in own.amounts.items():
            example = f" (such as {quoted(cells.invalid_example)})" if cells.invalid_example else ""
            fault = (
                f"{cells.invalid:,} value(s) of {quoted(column)}{example} are not finite numbers"
            )
            if cells.invalid and not cells.numbers:
                raise StatError(
                    Code.INCOMPATIBLE_COLUMN_TYPE,
                    f"All {fault}. Choose a numeric column, or aggregate 'count' or 'any'.",
                )
            if cells.invalid:
                yield excluded(fault, on_invalid)

    def _losses(self, account: EventAccount) -> Iterator[str]:
        matching, in_window = account.examined - account.filtered_out, account.used
        if (share := account.without_time / matching) >= _NOTABLE_SHARE:
            yield f"{percent(share)} of its events have no usable time, and were left out."
        if (share := account.without_value / (in_window + account.without_value)) >= _NOTABLE_SHARE:
            yield (
                f"{percent(share)} of its events in the window have no value in "
                f"{' or '.join(map(quoted, self.metric.outcomes))}, and were left out."
                + (_IF_ZERO if self._denominator else "")
            )

    def _zeros_that_count(self, glimpse: Glimpse) -> Iterator[str]:
        column = self.metric.column
        if column and self.metric.function in {"count", "any"}:
            labels = (values.label_of(x) for x in glimpse[column] if not values.is_absent(x))
            if 0 in labels:
                yield (
                    f"An event counts whenever {quoted(column)} has a value, even 0 or false. To "
                    "count only some, give filter_column and filter_value."
                )


def days_against_times(exposures: Sequence[object], events: Sequence[object]) -> Iterator[str]:
    """From a glimpse of each table's times."""
    exposure_has_clock, event_has_clock = (
        {bool(x % DAY) for x in map(instant_of, cells) if x is not None}
        for cells in (exposures, events)
    )
    if True in exposure_has_clock and event_has_clock == {False}:
        yield (
            "Its events have dates and no time of day, so those on the day of exposure count as "
            "before it."
        )
    elif exposure_has_clock == {False} and True in event_has_clock:
        yield (
            "Exposures have dates and no time of day, so all of that day's events count as after "
            "exposure."
        )


class Names:
    """The derived columns of the table of units. Metrics that ask for the same thing share one."""

    def __init__(self, metrics: Sequence[EventMetric]) -> None:
        wanted = [(metric.log, x) for metric in metrics for x in metric.aggregates]
        self._wanted = [x for at, x in enumerate(wanted) if x not in wanted[:at]]
        self._covariates = [
            *dict.fromkeys(filter(None, (x.metric.covariate_column for x in metrics)))
        ]

    def of(self, log: Log, aggregate: Aggregate) -> str:
        return f"{PREFIX}events{self._wanted.index((log, aggregate))}"

    def of_covariate(self, column: str) -> str:
        return f"{PREFIX}covariate{self._covariates.index(column)}"

    @property
    def aggregates(self) -> Mapping[Log, Mapping[str, Aggregate]]:
        found: dict[Log, dict[str, Aggregate]] = {}
        for log, aggregate in self._wanted:
            found.setdefault(log, {})[self.of(log, aggregate)] = aggregate
        return found

    @property
    def covariates(self) -> dict[str, str]:
        return {self.of_covariate(column): column for column in self._covariates}

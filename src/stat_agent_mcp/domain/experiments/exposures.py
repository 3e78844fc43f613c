"""From assignments and events as they were found, to a cohort and the account of its rows."""

import datetime as dt
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain.checks.vetting import OnInvalid, excluded
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations, invalid_request
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.filters import STORE_AS_ISO
from stat_agent_mcp.domain.instants import DAY, instant_of, moment_at, written
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.summarising import cohorts
from stat_agent_mcp.domain.summarising.accounting import NumberCensus, RowAccount, Spellings
from stat_agent_mcp.domain.summarising.cohorts import Cohort, LogCensus, Status
from stat_agent_mcp.domain.summarising.measures import Measure, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wording import plain

_WEEK, _FIRST_MONDAY = 7 * DAY, 4 * DAY
_PLACEHOLDER_YEAR = 2200


def in_microseconds(days: float | None) -> int:
    return round((days or 0) * DAY)


def vet_times(times: NumberCensus, column: str, table: str, on_invalid: OnInvalid) -> Iterator[str]:
    example = f" (such as {quoted(times.invalid_example)})" if times.invalid_example else ""
    fault = (
        f"{times.invalid:,} value(s) of {quoted(column)} in {quoted(table)}{example} cannot be "
        "read as times"
    )
    if times.invalid and not times.numbers:
        raise StatError(Code.INCOMPATIBLE_COLUMN_TYPE, f"All {fault}. {STORE_AS_ISO}.")
    if times.invalid:
        yield excluded(fault, on_invalid, f"{STORE_AS_ISO};")


@dataclass(frozen=True)
class Calendar:
    """When an experiment ran. Times are `instants`."""

    first_exposure: int
    latest_exposure: int
    as_of: int
    end: int
    """A stated `as_of` is excluded, like the end of any range. The data's latest time is not."""
    window: int

    @classmethod
    def of(
        cls, experiment: Experiment, exposures: LogCensus, logs: Sequence[LogCensus]
    ) -> "Calendar":
        if exposures.earliest is None or exposures.latest is None:
            raise insufficient_observations(
                f"No row has a time in {quoted(experiment.exposure_time_column)}. Choose another "
                "exposure_time_column, or widen where."
            )
        window, span = (
            in_microseconds(experiment.window_days),
            (exposures.earliest, exposures.latest),
        )
        if (stated := instant_of(experiment.as_of)) is not None:
            return cls(*span, stated, stated, window)
        latest = max(x.latest for x in (exposures, *logs) if x.latest is not None)
        if moment_at(latest).year >= _PLACEHOLDER_YEAR:
            raise invalid_request(
                f"The latest time in the data is {written(latest)}, which looks like a "
                "placeholder. Give as_of, the time up to which the data is complete."
            )
        return cls(*span, latest, latest + 1, window)

    @property
    def last_exposure(self) -> int:
        """Of a unit that is old enough."""
        return self.as_of - self.window if self.window else self.end - 1

    @property
    def periods(self) -> tuple[int, int]:
        """The first one's start, and their length: a day, or whole weeks if there are many."""
        day, last = self.first_exposure // DAY * DAY, min(self.latest_exposure, self.last_exposure)
        if last - day < MAX_GROUPS * DAY:
            return day, DAY
        monday = day - (day - _FIRST_MONDAY) % _WEEK
        return monday, _WEEK * math.ceil((last + 1 - monday) / _WEEK / MAX_GROUPS)

    @property
    def period_name(self) -> str:
        return {DAY: "day", _WEEK: "week"}.get(self.periods[1], "period")

    def start_of(self, period: int) -> dt.datetime:
        first, length = self.periods
        return moment_at(first + period * length)

    def require_mature_units(self) -> None:
        if self.first_exposure <= self.last_exposure:
            return
        first, end = written(self.first_exposure), written(self.as_of)
        if self.first_exposure >= self.as_of:
            raise insufficient_observations(
                f"The first exposure, at {first}, is not before as_of ({end}). Give a later as_of."
            )
        raise insufficient_observations(
            f"No unit has been followed for {plain(self.window / DAY)} days: the data runs "
            f"{plain((self.as_of - self.first_exposure) / DAY)} days, from the first exposure at "
            f"{first} to {end}. Give a shorter window_days, or wait for more data."
        )

    def cohort(
        self,
        experiment: Experiment,
        assignments: Selection,
        spellings: Spellings,
        covariates: Mapping[str, str],
    ) -> Cohort:
        first_period, period_length = self.periods
        return Cohort(
            assignments=assignments,
            unit=experiment.unit_column or "",
            arm=experiment.grouping_column,
            time=experiment.exposure_time_column or "",
            segment=experiment.segment_column,
            spellings=spellings,
            groups=experiment.need().groups,
            last_exposure=self.last_exposure,
            window=self.window or None,
            end=self.end,
            first_period=first_period,
            period_length=period_length,
            covariates=covariates,
        )


@dataclass(frozen=True)
class Ledger:
    """The units of each status, and the totals of some of their columns."""

    columns: Sequence[str]
    found: Measurements

    @staticmethod
    def need(columns: Sequence[str]) -> MeasuresOf:
        return MeasuresOf(by=cohorts.STATUS, measures=tuple(Measure(numbers=(x,)) for x in columns))

    def units(self, status: Status) -> int:
        return self.found.sizes.get((status,), 0)

    def total(self, column: str, *statuses: Status) -> int:
        """By default, over all units."""
        groups = self.found.measured[self.columns.index(column)].moments or {}
        return sum(
            round(x.n * x.mean) for (at,), x in groups.items() if at in (statuses or [*Status])
        )

    def rows(self, examined: int) -> RowAccount:
        """A row of a unit that is too new counts as unselected."""
        timed, unreadable = cohorts.TIMED_ROWS, cohorts.UNREADABLE_ROWS
        others = self.total(unreadable, Status.UNSELECTED)
        return RowAccount(
            rows_examined=examined,
            null_rows_excluded=examined - self.total(timed) - self.total(unreadable),
            unselected_group_rows_excluded=others
            + self.total(timed, Status.UNSELECTED, Status.IMMATURE),
            invalid_rows_excluded=self.total(unreadable)
            - others
            + self.total(timed, Status.CROSSED),
            rows_included=self.total(timed, Status.INCLUDED),
        )

    def warnings(self, calendar: Calendar) -> Iterator[str]:
        if new := self.units(Status.IMMATURE):
            cause = (
                f"their window of {plain(calendar.window / DAY)} days ends after"
                if calendar.window
                else "they were exposed from"
            )
            tail = "" if calendar.window else " on"
            yield f"{new:,} units were left out because {cause} {written(calendar.as_of)}{tail}."
        if untimed := self.units(Status.UNTIMED):
            yield f"{untimed:,} units have no exposure time, and were left out."


def within_window(cohort_rows: RowAccount, windowed: RowAccount) -> RowAccount:
    """The account of a metric of the assignments' own. Rows past the window count as unselected."""
    past = cohort_rows.rows_included - windowed.rows_examined
    return (
        cohort_rows.moved(past, "unselected_group_rows_excluded")
        .moved(windowed.null_rows_excluded, "null_rows_excluded")
        .moved(windowed.invalid_rows_excluded, "invalid_rows_excluded")
    )

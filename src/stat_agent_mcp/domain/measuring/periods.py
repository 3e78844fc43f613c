"""The time axis: consecutive periods of a calendar, or evenly spaced numbers."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self, get_args

from stat_agent_mcp.domain import timeline
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.instants import DAY, instant_of, moment_at
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.axes import Edges, Scale, Steps
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import Tabulation
from stat_agent_mcp.domain.timeline import Period
from stat_agent_mcp.domain.values import exact_number_of, quoted

MOST_PERIODS = 5000
PERIODS: tuple[Period, ...] = get_args(Period)
_FEWEST_TO_COMPARE = 3


@dataclass(frozen=True)
class Periods:
    """Edges are `instants`, or with no `period` the numbers themselves. There is one to end on."""

    column: str
    period: Period | None
    edges: tuple[float, ...]

    @classmethod
    def spanning(cls, column: str, period: Period, first: int, last: int) -> Self:
        ends = moment_at(first), moment_at(last)
        starts = list(islice(timeline.starts(period, *ends), MOST_PERIODS + 1))
        if len(starts) > MOST_PERIODS:
            raise StatError(
                Code.TOO_MANY_GROUPS,
                f"{quoted(column)} runs from {ends[0].date()} to {ends[1].date()}, which is over "
                f"{MOST_PERIODS:,} {period}s. Choose a longer period, or narrow the dates with "
                "where.",
            )
        end = instant_of(timeline.following(period, starts[-1]))
        edges = *(instant_of(start) or 0 for start in starts), last + 1 if end is None else end
        return cls(column, period, edges)

    @classmethod
    def of_numbers(cls, column: str, numbers: Sequence[float]) -> Self:
        """With the numbers that their spacing implies, if they have one."""
        seen = np.unique(numbers)
        step = float(np.diff(seen).min()) if len(seen) > 1 else 1
        steps = (seen - seen[0]) / step
        is_full = steps[-1] < min(MOST_PERIODS, 3 * len(seen))
        if is_full and np.allclose(steps, steps.round(), 0, 0.02) and not _are_packed_dates(seen):
            grid = np.linspace(seen[0], seen[-1], round(steps[-1]) + 1).round(10)
            grid[steps.round().astype(int)] = seen
            seen = grid
        return cls(column, None, (*seen.tolist(), seen[-1] + step))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def name(self) -> str:
        return self.period or "period"

    @property
    def is_even(self) -> bool:
        lengths = np.diff(self.edges)
        return bool(self.period or np.allclose(lengths, lengths[0], 0.05))

    @property
    def axis(self) -> Scale:
        if len(set(lengths := np.diff(self.edges).tolist())) == 1:
            return Steps(self.column, True, self.edges[0], lengths[0], len(self))
        return Edges(self.column, True, self.edges, tuple(range(len(self))))

    def places_in(self, found: Tabulation) -> list[int]:
        places = [key[0] for key in found.keys]
        return [*map(int, places if self.period else np.searchsorted(self.edges, places))]

    def place_of(self, value: object, argument: str) -> tuple[int, bool]:
        """The period that holds a caller's time, and whether that time is its start."""
        at = value_on(Scale(self.column, bool(self.period)), value, argument)
        place = int(np.searchsorted(self.edges, at, "right")) - 1
        return place, place < 0 or self.edges[place] == at

    def extended(self, count: int) -> "Periods":
        if self.period is None:
            further = self.edges[-1] + (self.edges[-1] - self.edges[-2]) * np.arange(1, count + 1)
            return Periods(self.column, None, (*self.edges, *further.round(10).tolist()))
        starts = timeline.starts(self.period, moment_at(int(self.edges[-1])), dt.datetime.max)
        later = [instant_of(start) or 0 for start in islice(starts, 1, count + 1)]
        if len(later) < count:
            raise invalid_request("The calendar ends before that. Give a shorter horizon.")
        return Periods(self.column, self.period, (*self.edges, *later))

    @cached_property
    def starts(self) -> list[dt.datetime | float]:
        return [moment_at(int(x)) if self.period else x for x in self.edges[:-1]]

    def label(self, place: int) -> str | int | float:
        start = self.starts[place]
        if isinstance(start, dt.datetime):
            return timeline.written(start, self.period or "day")
        return exact_number_of(start) or 0

    def unfinished(self, found: Tabulation) -> list[int]:
        """The first or last period, if its rows cover clearly less of it than is usual.

        Shops close at night and at weekends, so the other periods say how much is usual.
        """
        places = np.array(self.places_in(found), int)
        if not self.period or len(seen := np.unique(places)) < 2:
            return []
        edges = np.array(self.edges, float)
        first, last = np.full(len(self), np.inf), np.full(len(self), -np.inf)
        np.minimum.at(first, places, found.first)
        np.maximum.at(last, places, found.last)
        lengths = np.diff(edges)[seen]
        late, early = (first - edges[:-1])[seen] / lengths, (edges[1:] - last)[seen] / lengths
        ends = (seen[0], late[0], late[1:]), (seen[-1], early[-1], early[:-1])
        return [int(at) for at, slack, others in ends if slack > _usual(others)]


def _are_packed_dates(numbers: Array) -> bool:
    """As 20240131 and 202401 are. No day lies between that and 20240201."""
    patterns = r"(19|20)\d\d(0[1-9]|1[0-2])", r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])"
    return any(all(re.fullmatch(pattern, f"{x:.15g}") for x in numbers) for pattern in patterns)


def _usual(slack: Sequence[float]) -> float:
    margin = 0.01 if len(slack) >= _FEWEST_TO_COMPARE else 0.05
    return float(1.25 * np.quantile(slack, 0.9) + margin)


def value_on(scale: Scale, value: object, argument: str) -> float:
    if (found := scale.value_of(value)) is None:
        kind = "a date or time, such as 2024-01-31" if scale.of_times else "a number"
        raise invalid_request(
            f"{argument} must be {kind}, as {quoted(scale.column)} is; {quoted(value)} is not."
        )
    return found


def grain_of(cells: Sequence[object]) -> Period:
    """The longest period of which a glimpse's times are never two in one, as dates are of days."""
    times = sorted({moment_at(x) for x in map(instant_of, cells) if x is not None})
    gaps = np.diff(np.array(times, "datetime64[us]")).astype(float) / DAY
    if not len(gaps):
        return "day"
    least = {"year": 365, "quarter": 89, "month": 28, "week": 7, "day": 1, "hour": 1 / 24}
    fitting = (x for x in PERIODS[::-1] if x in least and gaps.min() >= least[x] - 1e-9)
    return next(fitting, "second")


def straddles_midnight(cells: Sequence[object]) -> bool:
    """Whether daily times fall two in one day of UTC, as London's midnights do in spring."""
    times = np.unique([x for x in map(instant_of, cells) if x is not None])
    gaps = np.diff(times)
    return bool(len(gaps) and gaps.min() == DAY * 23 // 24 and (np.diff(times // DAY) == 0).any())


def suited(grain: Period, first: int, last: int, most: int) -> Period:
    """The shortest period that the data has and that makes no more than so many."""

    def candidates() -> Iterator[Period]:
        shortest: Period = "day" if last - first >= 3 * DAY else "minute"
        for period in PERIODS[max(map(PERIODS.index, (grain, shortest))) :]:
            starts = timeline.starts(period, moment_at(first), moment_at(last))
            if len(list(islice(starts, most + 1))) <= most:
                yield period

    return next(candidates(), PERIODS[-1])

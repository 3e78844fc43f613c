"""Before and after: two ranges of time, and the days that they are made of."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from stat_agent_mcp.domain.changes.contrasts import HISTORY, BetweenDays
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.instants import DAY, written
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.periods import value_on
from stat_agent_mcp.domain.summarising.axes import Edges, Scale
from stat_agent_mcp.domain.summarising.tabulation import Tabulation
from stat_agent_mcp.domain.values import Scalar, listed
from stat_agent_mcp.domain.wording import plain

_MOST_DAYS, _HISTORY_DAYS, _HISTORY_RANGES = 92, 56, 8
_UNEQUAL, _STEADY, _REGULAR = 0.02, 0.3, 0.6
_LONGEST_WAIT, _BUSY_DAY = 15, 10
"""In mean waits between rows, and in rows. Chance gives no longer wait, and no empty day."""

Range = tuple[float, float]
Day = tuple[float, float, int]
"""Its start, end and side."""


@dataclass(frozen=True)
class Ranges:
    scale: Scale
    before: Range
    after: Range

    @classmethod
    def of(cls, scale: Scale, before: Sequence[Scalar], after: Sequence[Scalar]) -> Self:
        (a, b), (c, d) = (
            [value_on(scale, x, name) for x in own]
            for name, own in (("before", before), ("after", after))
        )
        if a >= b or c >= d:
            raise invalid_request(
                "A range is [start, end] and excludes its end, so the end must be later. For one "
                "day, end on the next."
            )
        if a < d and c < b:
            raise invalid_request("before and after overlap. End one where the other starts.")
        return cls(scale, (a, b), (c, d))

    @property
    def axis(self) -> Edges:
        return self._edges([(*self.before, 0), (*self.after, 1)])

    @property
    def names(self) -> tuple[str, str]:
        def show(time: float) -> str:
            return written(int(time)) if self.scale.of_times else f"{time:.15g}"

        before, after = (
            f"{show(start)} to {show(end)}" for start, end in (self.before, self.after)
        )
        return before, after

    @cached_property
    def step(self) -> float | None:
        """A day, or a week if the ranges are long. None unless they are made of whole ones."""
        lengths = [end - start for start, end in (self.before, self.after)]
        day = DAY if self.scale.of_times else 1
        if any(length % day for length in lengths):
            return None
        return day * (
            1
            if max(lengths) <= _MOST_DAYS * day
            else 7 * math.ceil(max(lengths) / day / 7 / _MOST_DAYS)
        )

    def days(self, *, with_history: bool) -> list[Day]:
        """What is left over of a range joins its last."""
        step, found = self.step or 1, []
        for side, (start, end) in enumerate((self.before, self.after)):
            starts = [start + at * step for at in range(max(1, int((end - start) // step)))]
            found += [(a, b, side) for a, b in zip(starts, [*starts[1:], end], strict=True)]
        first, length = min(self.before[0], self.after[0]), self.before[1] - self.before[0]
        earlier = (
            min(max(_HISTORY_DAYS, int(_HISTORY_RANGES * length / step)), 4 * _MOST_DAYS)
            * with_history
        )
        return sorted(
            [
                *found,
                *((first - (at + 1) * step, first - at * step, HISTORY) for at in range(earlier)),
            ]
        )

    def day_axis(self, days: Sequence[Day]) -> Edges:
        return self._edges([(start, end, at) for at, (start, end, _) in enumerate(days)])

    def noise(self, days: Sequence[Day]) -> BetweenDays:
        starts, _, sides = np.array(days, float).T
        numbers = ((starts - starts[0]) // (self.step or 1)).astype(int)
        return BetweenDays(sides.astype(int), numbers, self.step == DAY)

    def unequal_spans(self, found: Tabulation, grain: float) -> Caveat | None:
        """For a total. `found` is by side, and one time stands for `grain`."""
        lengths = np.array([end - start for start, end in (self.before, self.after)])
        spans, is_monthly = found.last - found.first, self.scale.of_times and grain >= 28 * DAY
        covered = spans + grain if is_monthly else np.minimum(spans + grain, lengths)
        if np.ptp(covered) <= max(_UNEQUAL * covered.max(), 0.5 * grain):
            # Timestamps also show where the rows stop in the middle of a day.
            wait = (spans / np.maximum(found.quantities[-1].rows, 1)).max()
            slack = max(_UNEQUAL * spans.max(), _LONGEST_WAIT * wait)
            if grain != DAY or np.ptp(spans) <= slack:
                return None
            covered = spans
        a, b = (plain(x / (DAY if self.scale.of_times else 1)) for x in covered)
        return Caveat(
            f"The rows span {a} {'days' if self.scale.of_times else 'steps'} before and {b} "
            "after, which by itself changes a total. Compare ranges of one length that the "
            "data covers, or a mean or rate.",
            "the rows before and after span different lengths of time",
            "unequal_periods",
        )

    def empty_days(self, filled: Mapping[Day, float], *, are_totals: bool) -> Caveat | None:
        """For a total. `filled` has the rows of each day that has some."""
        if self.step != DAY or not (are_totals or np.median([*filled.values()]) >= _BUSY_DAY):
            return None
        counts = [sum(day[2] == side for day in filled) for side in (0, 1)]
        fewer, days = int(np.argmin(counts)), self.days(with_history=False)
        empty = [written(int(x[0])) for x in days if x[2] == fewer and x not in filled]
        if not empty or np.ptp(counts) <= _UNEQUAL * max(counts):
            return None
        return Caveat(
            f"{counts[0]} day(s) have rows before and {counts[1]} after: there are none for "
            f"{listed(empty, most=5)}. If those were not recorded, or were days off, that by "
            "itself changes a total. Compare ranges without them, or a mean or rate.",
            "the two ranges have different numbers of days with rows",
            "unequal_periods",
        )

    def remarks(self, grain: float) -> Iterator[Remark]:
        lengths = [end - start for start, end in (self.before, self.after)]
        if self.scale.of_times and grain <= DAY and max(lengths) < 28 * DAY:
            is_aligned = lengths[0] == lengths[1] and not (self.after[0] - self.before[0]) % (
                7 * DAY
            )
            if not is_aligned and any(x % (7 * DAY) for x in lengths):
                yield "The two ranges hold different weekdays, which alone may move the figure."

    def _edges(self, bins: Sequence[Day]) -> Edges:
        edges = sorted({edge for start, end, _ in bins for edge in (start, end)})
        places = {start: place for start, _, place in bins}
        return Edges(
            self.scale.column, self.scale.of_times, tuple(edges), tuple(map(places.get, edges[:-1]))
        )


def are_steady(filled: Mapping[Day, float]) -> bool:
    """Whether days have the same number of rows, as a table of totals does.

    Rare events also come one to a day, but on days that are not evenly spaced.
    """
    rows, gaps = [*filled.values()], np.diff([start for start, _, _ in filled])
    if len(rows) < 4 or np.var(rows, ddof=1) >= _STEADY * np.mean(rows):
        return False
    return bool((abs(gaps / np.median(gaps) - 1) <= 0.25).mean() >= _REGULAR)

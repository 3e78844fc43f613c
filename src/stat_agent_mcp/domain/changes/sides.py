"""Before and after: two ranges of time, and the days that they are made of."""

import math
from collections.abc import Iterator, Sequence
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
from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wording import plain

_MOST_DAYS, _HISTORY_DAYS, _HISTORY_RANGES = 92, 56, 8
_UNEQUAL, _STEADY = 0.02, 0.3

Range = tuple[float, float]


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
            return written(int(time)) if self.scale.of_times else f"{time:g}"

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

    def days(self, *, with_history: bool) -> list[tuple[float, float, int]]:
        """Each one's start, end and side. What is left over of a range joins its last."""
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

    def day_axis(self, days: Sequence[tuple[float, float, int]]) -> Edges:
        return self._edges([(start, end, at) for at, (start, end, _) in enumerate(days)])

    def noise(self, days: Sequence[tuple[float, float, int]]) -> BetweenDays:
        starts, _, sides = np.array(days, float).T
        numbers = ((starts - starts[0]) // (self.step or 1)).astype(int)
        return BetweenDays(sides.astype(int), numbers, self.step == DAY)

    def remarks(self, spans: Sequence[Range], grain: float, *, is_total: bool) -> Iterator[Remark]:
        """`spans` has each side's first and last time, and one time stands for `grain`."""
        lengths, unit = (
            [end - start for start, end in (self.before, self.after)],
            DAY if self.scale.of_times else 1,
        )
        covered = [
            min(last + grain - first, x) for (first, last), x in zip(spans, lengths, strict=True)
        ]
        is_same_cycle = max(lengths) >= 28 * DAY and grain >= 28 * DAY
        if (
            is_total
            and not is_same_cycle
            and np.ptp(covered) > max(_UNEQUAL * max(covered), 0.5 * grain)
        ):
            a, b = (plain(x / unit) for x in covered)
            yield Caveat(
                f"The rows span {a} {'days' if self.scale.of_times else 'steps'} before and {b} "
                "after, which by itself changes a total. Compare ranges of one length that the "
                "data covers, or a mean or rate.",
                "the rows before and after span different lengths of time",
                "unequal_periods",
            )
        if self.scale.of_times and grain <= DAY and max(lengths) < 28 * DAY:
            is_aligned = lengths[0] == lengths[1] and not (self.after[0] - self.before[0]) % (
                7 * DAY
            )
            if not is_aligned and any(x % (7 * DAY) for x in lengths):
                yield "The two ranges hold different weekdays, which alone may move the figure."

    def _edges(self, bins: Sequence[tuple[float, float, int]]) -> Edges:
        edges = sorted({edge for start, end, _ in bins for edge in (start, end)})
        places = {start: place for start, _, place in bins}
        return Edges(
            self.scale.column, self.scale.of_times, tuple(edges), tuple(map(places.get, edges[:-1]))
        )


def are_steady(rows: Sequence[float]) -> bool:
    """Whether days have the same number of rows, as a table of totals does and events never do."""
    return len(rows) >= 4 and bool(np.var(rows, ddof=1) < _STEADY * np.mean(rows))

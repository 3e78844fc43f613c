"""The need that describes one column, its summary, and that summary from counted cells."""

from __future__ import annotations

import datetime as dt
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.filters import moment_of
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.names import is_like_an_id, is_secret
from stat_agent_mcp.domain.summarising.accounting import Census, RowAccount
from stat_agent_mcp.domain.summarising.distributions import OrderStatistics
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.tables import Kind
from stat_agent_mcp.domain.timeline import in_utc, number_of_time
from stat_agent_mcp.domain.values import Label

TOP_VALUES = 5
TIME_RESPELLINGS = (("T", " "), ("Z", ""), ("+00:00", ""))
"""The replacements after which ISO text that is local or in UTC sorts in time order."""

_NEARLY_UNIQUE = 0.95
_ROUNDING = 1e-15


class Frequency(NamedTuple):
    group: Label | None
    cell: object
    rows: int


@dataclass(frozen=True)
class Spread:
    """How some numbers are distributed. A figure that is undefined is None."""

    order_statistics: OrderStatistics
    distinct: int
    mean: float | None = None
    mean_above_minimum: float = 0.0
    """Keeps the digits in which two large, close means differ."""
    standard_deviation: float | None = None
    skewness: float | None = None

    @staticmethod
    def ranks(n: int) -> list[int]:
        """Of the extremes, and of the values on both sides of each quartile."""
        places = [1 + (n - 1) * quarter / 4 for quarter in (1, 2, 3)]
        return [1, *(f(place) for place in places for f in (math.floor, math.ceil)), n]

    @staticmethod
    def scale(minimum: float, maximum: float) -> float:
        """A power of two near the range, in units of which no cube overflows."""
        return math.ldexp(1, math.frexp(maximum - minimum)[1] - 1)

    @classmethod
    def from_sums(
        cls, ordered: OrderStatistics, distinct: int, origin: float, sums: Sequence[float]
    ) -> Self:
        """`sums` has the first three powers of the scaled distances from a point near the mean."""
        n, scale = ordered.n, cls.scale(*ordered.extremes)
        if math.isinf(ordered.at_rank[n] - ordered.at_rank[1]):  # No double holds the distances.
            return cls(ordered, distinct)
        shift, second, third = (total / n for total in sums)
        variance = max(second - shift * shift, 0.0)
        third -= 3 * shift * second - 2 * shift * shift * shift
        skewness = None
        if n > 2 and variance > 0:
            skewness = third / variance**1.5 * math.sqrt(n * (n - 1)) / (n - 2)
        return cls(
            ordered,
            distinct,
            # A shift within rounding error would only turn a mean of 0 into 1e-17.
            mean=origin + shift * scale if abs(shift) > _ROUNDING * math.sqrt(second) else origin,
            mean_above_minimum=origin - ordered.at_rank[1] + shift * scale,
            standard_deviation=math.sqrt(variance * n / (n - 1)) * scale if n > 1 else None,
            skewness=skewness,
        )

    @classmethod
    def of(cls, rows_by_number: Mapping[float, int]) -> Self:
        numbers, rows = map(np.array, zip(*sorted(rows_by_number.items()), strict=True))
        up_to = np.cumsum(rows)
        n = int(up_to[-1])
        at_rank = {rank: float(numbers[np.searchsorted(up_to, rank)]) for rank in cls.ranks(n)}
        ordered = OrderStatistics(n, at_rank)
        with np.errstate(all="ignore"):
            origin = float(np.clip(np.sum(numbers * rows) / n, *ordered.extremes))
            distances = (numbers - origin) / cls.scale(*ordered.extremes)
            sums = [float(np.sum(rows * distances**power)) for power in (1, 2, 3)]
        return cls.from_sums(ordered, len(numbers), origin, sums)


@dataclass(frozen=True)
class Distribution:
    """The cells that are not missing, in a whole column or in one group."""

    present: int
    top: Sequence[tuple[object, int]] = ()
    """The commonest labels, each as its first spelling in sorted order, with their rows."""
    spread: Spread | None = None


@dataclass(frozen=True)
class ColumnSummary:
    """Where the need hides the values, this holds counts only."""

    rows: int
    whole: Distribution
    groups: Mapping[Label, Distribution]
    distinct: int
    numbers: int
    texts: int
    is_numeric: bool
    words_are_missing: bool
    """The column has words such as NA, and they count as missing."""
    are_dates: bool
    time_range: tuple[str, str] | None


@dataclass(frozen=True, kw_only=True)
class ProfileOf(Need[ColumnSummary]):
    """All that a profile says of the one column in `categories`, and of it in each group.

    The census excludes only the rows that lack a group, and `whole` covers those too.
    """

    kind: Kind = Kind.OTHER
    is_key: bool = False

    @property
    def column(self) -> str:
        return self.categories[0]

    def is_numeric(self, numbers: int, cells: int) -> bool:
        """Declared so, or most of the cells are numbers. `cells` leaves out words such as NA."""
        return numbers > 0 and (self.kind.is_numeric or 2 * numbers > cells)

    def is_identifier(self, present: int, distinct: int, *, are_dates: bool) -> bool:
        if self.kind.is_temporal or are_dates:
            return False
        return self.is_key or (
            is_like_an_id(self.column) and distinct >= _NEARLY_UNIQUE * present > 0
        )

    def hides_values(self, present: int, distinct: int, *, are_dates: bool) -> bool:
        return is_secret(self.column) or self.is_identifier(present, distinct, are_dates=are_dates)

    def summary_of(self, frequencies: Collection[Frequency]) -> ColumnSummary:
        """A group and a cell may come more than once."""
        filled = [x for x in frequencies if not values.is_absent(x.cell)]
        meant = [x for x in filled if not values.is_missing_word(x.cell)]
        numbers = sum(x.rows for x in meant if values.number_of(x.cell) is not None)
        is_numeric = self.is_numeric(numbers, sum(x.rows for x in meant))
        drops_words = len(meant) < len(filled) and (
            is_numeric or values.words_are_missing(x.cell for x in meant)
        )
        present = meant if drops_words else filled
        labels = {values.label_of(x.cell) for x in present}
        are_dates = bool(labels) and all(map(moment_of, labels))
        hides = self.hides_values(sum(x.rows for x in present), len(labels), are_dates=are_dates)

        def distribution(part: Collection[Frequency]) -> Distribution:
            rows = sum(x.rows for x in part)
            if hides:
                return Distribution(rows)
            return Distribution(rows, _top(part), _spread(part) if is_numeric else None)

        groups: dict[Label | None, list[Frequency]] = {x.group: [] for x in frequencies}
        for frequency in present:
            groups[frequency.group].append(frequency)
        return ColumnSummary(
            rows=sum(x.rows for x in frequencies),
            whole=distribution(present),
            groups={group: distribution(x) for group, x in groups.items() if group is not None},
            distinct=len(labels),
            numbers=numbers,
            texts=sum(x.rows for x in present if isinstance(x.cell, str)),
            is_numeric=is_numeric,
            words_are_missing=drops_words,
            are_dates=are_dates,
            time_range=None if hides else time_range([x.cell for x in meant]),
        )


def frequencies_of(groups: Iterable[Label | None], cells: Sequence[object]) -> list[Frequency]:
    typed = list(zip(groups, cells, map(type, cells), strict=True))
    try:
        return [Frequency(group, cell, rows) for (group, cell, _), rows in Counter(typed).items()]
    except TypeError:  # A frame's cells may be lists.
        return [Frequency(group, cell, 1) for group, cell, _ in typed]


def census_of(rows: int, rows_without_group: int) -> Census:
    account = RowAccount(
        rows_examined=rows,
        null_rows_excluded=rows_without_group,
        unselected_group_rows_excluded=0,
        invalid_rows_excluded=0,
        rows_included=rows - rows_without_group,
    )
    return Census(account)


def groups_of(cells: Iterable[object], *, words_are_missing: bool) -> list[Label | None]:
    is_missing = values.is_missing_number if words_are_missing else values.is_absent
    return [None if is_missing(cell) else values.label_of(cell) for cell in cells]


def first_spelling(cells: Iterable[object]) -> object:
    """Of the spellings of one label, the one that an engine's `min` gives."""
    return min(cells, key=lambda cell: (isinstance(cell, str), str(cell)))


def time_range(cells: Collection[object]) -> tuple[str, str] | None:
    """The earliest and the latest in ISO, provided that every cell is a time."""
    if not cells or any(number_of_time(cell) is None for cell in cells):
        return None
    texts = [_sortable(cell) for cell in cells]
    return min(texts).replace(" ", "T", 1), max(texts).replace(" ", "T", 1)


def _sortable(time: object) -> str:
    text = str(time.astimezone(dt.UTC) if isinstance(time, dt.datetime) and time.tzinfo else time)
    text = in_utc(text)
    for old, new in TIME_RESPELLINGS:
        text = text.replace(old, new)
    return text


def _top(frequencies: Iterable[Frequency]) -> list[tuple[object, int]]:
    rows: Counter[Label] = Counter()
    spellings = defaultdict(list)
    for _, cell, count in frequencies:
        label = values.label_of(cell)
        rows[label] += count
        spellings[label].append(cell)
    top = heapq.nsmallest(TOP_VALUES, rows, key=lambda x: (-rows[x], values.label_order(x)))
    return [(first_spelling(spellings[label]), rows[label]) for label in top]


def _spread(frequencies: Iterable[Frequency]) -> Spread | None:
    rows: Counter[float] = Counter()
    for _, cell, count in frequencies:
        if (number := values.number_of(cell)) is not None:
            rows[number] += count
    return Spread.of(rows) if rows else None

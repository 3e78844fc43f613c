"""What gives each row a place, such as its period. A row that has none is unselected."""

import math
from bisect import bisect
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from stat_agent_mcp.domain.instants import instant_of
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.needs import Need, S_co
from stat_agent_mcp.domain.values import Label, number_of


@dataclass(frozen=True)
class Scale:
    """A column of times, read as `instants`, or of numbers. Each value is a place of its own."""

    column: str
    of_times: bool

    def value_of(self, cell: object) -> float | None:
        return instant_of(cell) if self.of_times else number_of(cell)

    def place_of(self, value: float) -> float | None:
        return value


@dataclass(frozen=True)
class Steps(Scale):
    """So many places of one length, numbered from 0."""

    origin: float
    length: float
    count: int

    def place_of(self, value: float) -> float | None:
        place = math.floor((value - self.origin) / self.length)
        return place if 0 <= place < self.count else None


@dataclass(frozen=True)
class Edges(Scale):
    """Each of `places` runs from its edge to before the next."""

    edges: tuple[float, ...]
    places: tuple[int | None, ...]

    def place_of(self, value: float) -> float | None:
        return (None, *self.places, None)[bisect(self.edges, value)]


@dataclass(frozen=True)
class Groups:
    """A row's place is that of its label."""

    column: str
    labels: tuple[Label, ...]


Axis = Scale | Groups


class RowClass(IntEnum):
    INCLUDED = 0
    NULL = 1
    UNSELECTED = 2
    INVALID = 3


def account_of(rows: dict[Any, int]) -> RowAccount:
    """From the number of rows in each class."""
    return RowAccount(
        rows_examined=sum(rows.values()),
        null_rows_excluded=rows.get(RowClass.NULL, 0),
        unselected_group_rows_excluded=rows.get(RowClass.UNSELECTED, 0),
        invalid_rows_excluded=rows.get(RowClass.INVALID, 0),
        rows_included=rows.get(RowClass.INCLUDED, 0),
    )


@dataclass(frozen=True, kw_only=True)
class AlongAxis(Need[S_co]):
    """Without an axis, every row has the place 0. A row that lacks its unit is null."""

    axis: Axis | None = None
    unit: str | None = None

    @property
    def stored(self) -> tuple[str | None, ...]:
        """Any further columns that it reads other than as amounts."""
        return ()

    @property
    def labels(self) -> tuple[str, ...]:
        named = *self.categories, self.axis.column if self.axis else None, self.unit, *self.stored
        return tuple(dict.fromkeys(filter(None, named)))

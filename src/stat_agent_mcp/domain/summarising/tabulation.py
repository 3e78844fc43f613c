"""The need for sums by place and category, from which counts, totals and ratios all follow."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.axes import AlongAxis
from stat_agent_mcp.domain.summarising.summaries import Array, out_of_range
from stat_agent_mcp.domain.values import Label

CellKey = tuple[Any, ...]
"""A place, and then a label for each category, which is None where it is missing."""
Segment = tuple[tuple[str, Label | None], ...]
"""The rows that have all these labels in these columns."""
ROUNDING_SLACK = 1 - 1e-12
"""A running total of weights reaches a share of their sum only to rounding."""


class Quantity(NamedTuple):
    """A row's y and x. Both are 1 unless a column gives them."""

    column: str | None = None
    is_amount: bool = False
    """Otherwise y is 1 wherever the column has a value, or with `success` 1 or 0."""
    success: Label | None = None
    denominator: str | None = None
    quantile: float | None = None
    counts_distinct: bool = False

    @property
    def amounts(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.column, self.denominator])) if self.is_amount else ()


@dataclass(frozen=True)
class Sums:
    """Of one quantity, with an entry for each cell. Everything is 0 in a cell that has no case.

    A sampling unit is a case, or all of a unit's cases in the cell. Its x and y are weighted sums,
    and its e is its y less the cell's ratio times its x. The products are summed over those.
    """

    cases: Array
    units: Array
    x: Array
    y: Array
    xx: Array
    xe: Array
    ee: Array
    minimum: Array
    maximum: Array

    @classmethod
    def about(cls, origin: Array | float, d: Array, shifted: Self) -> Self:
        """From sums whose e is y less `origin` times x. `d` is the plain sum of that."""
        with np.errstate(all="ignore"):
            gap = np.where(shifted.x != 0, d / shifted.x, -origin)
            xe = shifted.xe - gap * shifted.xx
            ee = shifted.ee - gap * (shifted.xe + xe)
        if not np.isfinite([ee, shifted.y]).all():
            raise out_of_range()
        is_real = ee > 1e-13 * shifted.ee
        return replace(shifted, xe=xe * is_real, ee=ee * is_real)

    @property
    def ratio(self) -> Array:
        return np.divide(self.y, self.x, out=np.zeros(len(self.x)), where=self.x != 0)

    def at(self, cells: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[cells] for field in fields(self)))


@dataclass(frozen=True)
class Tabulated:
    sums: Sums
    account: RowAccount
    rows: Array
    """The included ones in each cell."""
    quantiles: Array | None = None
    """For each cell: the quantile, and the ends of its interval, which may be infinite."""
    distinct: Array | None = None


@dataclass(frozen=True)
class Tabulation:
    """The cells that have a case, in order, with a missing label last."""

    keys: list[CellKey]
    first: Array
    last: Array
    """Each cell's extreme values on the axis."""
    quantities: tuple[Tabulated, ...]


def cell_order(key: CellKey) -> list[Any]:
    return [(9,) if part is None else values.label_order(part) for part in key]


@dataclass(frozen=True, kw_only=True)
class TabulationOf(AlongAxis[Tabulation]):
    """Its census is of the rows' places. Each quantity has an account of its own."""

    quantities: tuple[Quantity, ...]
    excluded: tuple[Segment, ...] = ()
    """Their rows count as unselected."""
    only: tuple[str, tuple[Label, ...]] | None = None
    """A column and some labels. The other rows count as unselected."""
    reach: float = 1.96
    """Of a quantile's interval, in standard errors. A unit's rows are taken as wholly alike."""

    takes = ("count", "weight")

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return *(column for x in self.quantities for column in x.amounts), *self.multipliers

    @property
    def stored(self) -> tuple[str | None, ...]:
        others = (column for segment in self.excluded for column, _ in segment)
        own = (x.column for x in self.quantities if not x.is_amount)
        return *own, *others, self.only[0] if self.only else None

    def interpolated(self, quantile: float, total: Array, below: Array, above: Array) -> Array:
        """R's type 7. With weights, both are the first value at which the share is reached."""
        return below + (above - below) * ((total - 1) * quantile % 1)

"""The need for weighted totals and their products over sampling units, as surveys use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, TypeVar

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Array, Counts, Key, out_of_range
from stat_agent_mcp.domain.summarising.terms import Term
from stat_agent_mcp.domain.values import label_order, listed

T = TypeVar("T")
MOST_CLUSTERED_TOTALS = 50
"""Their products must fit in one statement."""


@dataclass(frozen=True)
class Totals:
    """For each key, the weighted sums of 1, of each term, and of each product of two terms.

    Terms are measured from their least value in that key, so that no sum cancels.
    """

    cases: Counts
    """Its keys give the order of the arrays' rows."""
    units: Counts
    """The sampling units that have a case in each key."""
    unit_count: int
    origins: Array
    sums: Array
    products: Array
    """Over the sampling units, of each unit's own first few sums in every key."""

    def __post_init__(self) -> None:
        if not np.isfinite(self.products).all() or (self.sums[..., :1] < 1e-100).any():
            raise out_of_range()


@dataclass(frozen=True, kw_only=True)
class TotalsOf(Need[Totals]):
    terms: tuple[Term, ...] = ()
    unit: str | None = None
    """Where there is none, each case is a sampling unit."""
    of_unit_means: bool = False
    """A unit's rows in one key first become a single case, their mean."""
    second_order: bool = False
    """Whether the products of terms need variances too, as for a correlation."""

    takes = ("count", "weight")

    @property
    def columns(self) -> tuple[str, ...]:
        return *super().columns, *filter(None, [self.unit])

    @property
    def width(self) -> int:
        """How many of a key's sums enter `Totals.products`."""
        return len(self.factors(self.terms)) if self.second_order else 1 + len(self.terms)

    @staticmethod
    def factors(deviations: Sequence[T]) -> list[tuple[T, ...]]:
        """What is multiplied in each of a key's sums."""
        return [x for size in range(3) for x in combinations_with_replacement(deviations, size)]

    def in_order(self, keys: Any) -> list[Key]:
        ordered = sorted(keys, key=lambda key: [*map(label_order, key)])
        if len(ordered) * self.width > (MOST_CLUSTERED_TOTALS if self.unit else 1000):
            raise StatError(
                Code.TOO_MANY_GROUPS,
                f"{listed(self.labels)} make {len(ordered):,} combinations, which is too many "
                "with units or weights. Name fewer in group_values, or merge rare values.",
            )
        return ordered

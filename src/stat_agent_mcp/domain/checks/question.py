"""An analysis as the checks of rows see it: what is explained, and by what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from stat_agent_mcp.domain.values import Label

Role = Literal["unit", "count", "weight"]
Remedy = Callable[[Role, str, bool], Mapping[str, object] | None]
"""The arguments that give a column this role, if any do. The flag: its units cross the groups."""


@dataclass(frozen=True)
class Outcome:
    column: str
    is_category: bool = False
    minus: str | None = None
    """The other half of a pair."""


@dataclass(frozen=True, kw_only=True)
class Question:
    outcomes: tuple[Outcome, ...]
    remedy: Remedy
    categories: tuple[str, ...] = ()
    """The columns whose groups are compared."""
    groups: tuple[Label, ...] | None = None
    """Those of the first such column, where not all."""
    numbers: tuple[str, ...] = ()
    """The amounts whose slopes are tested."""
    controls: tuple[str, ...] = ()
    """Categories that are held fixed and not tested."""
    used: tuple[str, ...] = ()
    """Any other columns that the analysis reads."""
    unit: str | None = None
    count: str | None = None
    weight: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        outcomes = (name for x in self.outcomes for name in (x.column, x.minus))
        named = (*outcomes, *self.categories, *self.numbers, *self.controls, *self.used)
        return tuple(dict.fromkeys(filter(None, (*named, self.unit, self.count, self.weight))))

    @property
    def compares(self) -> bool:
        return bool(self.categories or self.numbers)

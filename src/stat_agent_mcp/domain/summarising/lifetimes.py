"""The needs of retention: survival curves, and who is active so many periods after they began."""

from dataclasses import dataclass

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.axes import AlongAxis, Groups
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.survival import Survival, SurvivalOf
from stat_agent_mcp.domain.values import Label

_DRAWN_TIMES = 200
LOG_RANK = SurvivalOf(numbers=("x",), by="g", categories=("e",), event=1, count="w")
"""Of a life table: w cases of the place g left at the time x, by an event if e is 1."""


@dataclass(frozen=True)
class Durations:
    column: str
    event_column: str
    events: tuple[Label, ...]
    """Its other labels are censored."""


@dataclass(frozen=True)
class Spells:
    """Days from a start to an end. One that has not ended by `as_of` is censored then."""

    start_column: str
    end_column: str
    as_of: int


@dataclass(frozen=True)
class Curve:
    """Kaplan-Meier's, at each of the times of its `Curves`."""

    longest: float
    survival: Array
    greenwood: Array
    """The variance of the logarithm of `survival`."""


@dataclass(frozen=True)
class Curves:
    survival: Survival
    times: Array
    by_place: dict[int, Curve]


@dataclass(frozen=True, kw_only=True)
class CurvesOf(AlongAxis[Curves]):
    """A negative time is invalid, and a spell that starts after `as_of` is unselected."""

    lives: Durations | Spells
    horizons: tuple[float, ...] = ()

    takes = ("count",)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        own = [self.lives.column] if isinstance(self.lives, Durations) else []
        return *own, *self.multipliers

    @property
    def stored(self) -> tuple[str | None, ...]:
        if isinstance(self.lives, Durations):
            return (self.lives.event_column,)
        return self.lives.start_column, self.lives.end_column

    def grid(self, longest: float) -> Array:
        """The horizons, and enough others to draw by."""
        return np.unique([*self.horizons, *np.linspace(0, longest, _DRAWN_TIMES + 1)])


@dataclass(frozen=True, kw_only=True)
class ActivityOf(AlongAxis[dict[tuple[int, int, int], int]]):
    """The units that have a row, by their group, their first place and the places since then.

    A unit's group is that of its first row: of several, the first in order. It is -1 if there is
    none, and 0 for all if there are no `grouping`.
    """

    grouping: Groups | None = None
    ages: tuple[int, ...]

    @property
    def stored(self) -> tuple[str | None, ...]:
        return (self.grouping.column if self.grouping else None,)

"""What a model asks a repository for, besides moments."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.regression.distinct_rows import DistinctRows
from stat_agent_mcp.domain.regression.regressors import Regressor
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need
from stat_agent_mcp.domain.summarising.summaries import Array, Key

S_co = TypeVar("S_co", covariant=True)

FULL_LEVERAGE = 1 - 1e-8
"""Above this, the fit passes through a row whatever its outcome, as with a level of one row."""


@dataclass(frozen=True, kw_only=True)
class DistinctRowsOf(Need[DistinctRows]):
    """Each distinct row and how often it occurs, bound by the hard limit."""

    def require_room(self, distinct: int, hard_limit: int) -> None:
        if distinct > hard_limit:
            raise _too_many_distinct_rows(hard_limit)

    def too_many_cells(self, some_keys: Collection[Key]) -> StatError:
        return _too_many_distinct_rows(MAX_CELLS)


@dataclass(frozen=True, kw_only=True)
class LevelCountOf(Need[int]):
    """About how many labels one column has: for planning, never for a figure."""


@dataclass(frozen=True, kw_only=True)
class Revisit(Need[S_co]):
    """A further pass over the rows that an earlier summary included."""

    census: Census
    """The earlier summary's."""
    regressors: Sequence[Regressor]
    units: tuple[str, ...] = ()
    """Columns that are present in every included row, and whose labels stay in the engine."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.categories, *self.units)))


@dataclass(frozen=True)
class Between:
    """Over some units: the sum of s s' / n, where s is a unit's sum over its n rows."""

    units: int
    products: Array


@dataclass(frozen=True, kw_only=True)
class BetweenOf(Revisit[dict[int, Between]]):
    """The regressors' products between units: for each size of unit, or all under the size 0."""

    unit: str
    by_size: bool = False


@dataclass(frozen=True)
class Influence:
    products: Array
    """The sum of u u' over rows or clusters, where u is the residual times the directions."""
    residual_squares: float
    clusters: int
    largest_cluster: int
    self_fitting_rows: int


@dataclass(frozen=True, kw_only=True)
class InfluenceOf(Revisit[Influence]):
    """What robust errors need. Each array's columns are linear combinations of the regressors."""

    residual: Array
    directions: Array
    within: str | None = None
    """The unit whose means are first taken from every regressor."""
    cluster: str | None = None
    leverage: Array | None = None
    """For HC3: combinations whose squares add up to a row's leverage."""


def _too_many_distinct_rows(limit: int) -> StatError:
    return StatError(
        Code.TOO_MANY_ROWS,
        f"This model needs each distinct row, and there are more than the {limit:,} that it can "
        f"take. Pass scope='sample' with max_rows={limit}, narrow the rows with where, or use "
        "ols with standard_errors='hc1', which covers any number of rows.",
    )

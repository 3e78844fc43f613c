"""What a model asks a repository for besides moments, and the same sums on rows in memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression.regressors import DistinctRows, Regressor
from stat_agent_mcp.domain.summarising.accounting import Census, require_same_rows
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need
from stat_agent_mcp.domain.summarising.summaries import Array, Key

S_co = TypeVar("S_co", covariant=True)
FULL_LEVERAGE = 1 - 1e-8
"""Above this, the fit passes through a row whatever its outcome, as with a level of one row."""


@dataclass(frozen=True, kw_only=True)
class DistinctRowsOf(Need[DistinctRows]):
    """Each distinct row and how often it occurs, bound by the hard limit."""

    takes = ("count", "weight")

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
    """The census of that earlier summary."""
    regressors: Sequence[Regressor]
    units: tuple[str, ...] = ()
    """Columns that are present in every included row, and whose labels stay in the engine."""
    cases: int | None = None
    """How many that summary found, where a count or weight makes them other than its rows."""

    takes = ("count", "weight")

    def require_unchanged(self, cases_seen: float) -> None:
        require_same_rows(self.cases or self.census.account.rows_included, round(cases_seen))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.categories, *self.units)))


@dataclass(frozen=True)
class Between:
    """Over some units: the sum of s s' / n, where s is a unit's weighted sum and n its weight."""

    units: int
    products: Array


@dataclass(frozen=True, kw_only=True)
class BetweenOf(Revisit[dict[int, Between]]):
    """The regressors' products between units: for each size of unit, or all under the size 0."""

    unit: str
    by_size: bool = False


@dataclass(frozen=True, kw_only=True)
class PairsOf(Revisit[int]):
    """How many combinations of two columns' labels occur."""

    pair: tuple[str, str]


@dataclass(frozen=True)
class Influence:
    products: Array
    """The sum of u u' over rows or clusters, where u is the residual times the directions."""
    residual_squares: float
    clusters: int
    largest_cluster: int
    self_fitting_rows: int
    effective_clusters: Sequence[float] = ()
    """For each pull, how many equal clusters would spread it as evenly as these do.

    It is (sum of g)² / (sum of g²), where g is a cluster's sum of squared pulls: about 1 for a
    term that is on in one cluster. See Carter, Schnepel and Steigerwald (2017).
    """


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
    pulls: Array | None = None
    """For clusters: combinations that give how far a row's residual moves a coefficient."""


def _too_many_distinct_rows(limit: int) -> StatError:
    return StatError(
        Code.TOO_MANY_ROWS,
        f"This model needs each distinct row, and there are more than the {limit:,} that it can "
        f"take. Pass scope='sample' with max_rows={limit}, narrow the rows with where, or use "
        "ols with standard_errors='hc1', which covers any number of rows.",
    )


def between(
    rows: DistinctRows, regressors: Sequence[Regressor], unit: str, *, by_size: bool
) -> dict[int, Between]:
    factor = rows.factors[unit]
    sizes, masses = factor.sums(rows.counts), rows.masses
    sums = factor.sums(rows.matrix(regressors) * masses[:, None])
    scaled = sums / np.sqrt(factor.sums(masses))[:, None]
    keys = sizes if by_size else np.zeros_like(sizes)
    parts = {int(key): scaled[keys == key] for key in np.unique(keys)}
    return {key: Between(len(part), part.T @ part) for key, part in parts.items()}


def pairs(rows: DistinctRows, first: str, second: str) -> int:
    one, other = rows.factors[first], rows.factors[second]
    return len(np.unique(one.codes * len(other.levels) + other.codes))


def influence(
    rows: DistinctRows,
    residuals: Array,
    directions: Array,
    leverages: Array,
    cluster: str | None,
    pulls: Array | None = None,
) -> Influence:
    """From each row's residual, directions and leverage. Only HC3 passes leverages above 0."""
    fits_itself, weights = leverages > FULL_LEVERAGE, rows.case_weights
    scores = directions * (weights * residuals / np.where(fits_itself, 1, 1 - leverages))[:, None]
    counted = scores * rows.counts[:, None]
    clusters, largest, effective = rows.n, 1, []
    if cluster is not None:
        factor = rows.factors[cluster]
        scores = counted = factor.sums(counted)
        clusters, largest = len(factor.levels), int(factor.sums(rows.counts).max())
        if pulls is not None:
            shares = factor.sums(pulls**2 * (rows.counts * weights**2)[:, None])
            effective = (shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0)).tolist()
    return Influence(
        products=counted.T @ scores,
        residual_squares=float(rows.masses @ residuals**2),
        clusters=clusters,
        largest_cluster=largest,
        self_fitting_rows=int(rows.counts @ fits_itself),
        effective_clusters=effective,
    )


def linear_influence(
    rows: DistinctRows,
    regressors: Sequence[Regressor],
    residual: Array,
    directions: Array,
    *,
    within: str | None,
    cluster: str | None,
    leverage: Array | None,
    pulls: Array | None = None,
) -> Influence:
    matrix = rows.matrix(regressors, within)
    leverages = np.zeros(len(matrix))
    if leverage is not None:
        leverages = linear_leverages(rows, matrix @ leverage, within)
    on_rows = None if pulls is None else matrix @ pulls
    return influence(rows, matrix @ residual, matrix @ directions, leverages, cluster, on_rows)


def linear_leverages(rows: DistinctRows, orthonormal: Array, within: str | None) -> Array:
    """Of one of each row's cases."""
    leverages = (orthonormal**2).sum(axis=1)
    if within is not None:
        unit = rows.factors[within]
        # The unit's dummy adds 1 / size. A unit of one row has a residual of 0 in any case.
        leverages += np.where(unit.sums(rows.counts) > 1, 1 / unit.sums(rows.masses), 0)[unit.codes]
    return np.asarray(leverages * rows.case_weights)

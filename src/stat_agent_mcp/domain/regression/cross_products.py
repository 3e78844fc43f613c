"""A model's data reduced to X'X, from rows or from an engine's moments. Nothing here reads data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression import design_matrix, specification
from stat_agent_mcp.domain.regression.fit import require_spare_rows
from stat_agent_mcp.domain.regression.needs import Between
from stat_agent_mcp.domain.regression.plan import ModelPlan
from stat_agent_mcp.domain.regression.regressors import DistinctRows, Regressor, basis_of, expanded
from stat_agent_mcp.domain.summarising.needs import CountsOf, MomentsOf, Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments, Moments, out_of_range
from stat_agent_mcp.domain.summarising.terms import Number, Product, Term
from stat_agent_mcp.domain.values import label_order, listed

# A column is collinear if projecting it on earlier ones leaves less than this share of its length.
# X'X squares the condition number, so it resolves less than QR of the rows does.
_ROW_RESOLUTION, _PRODUCT_RESOLUTION = 1e-7, 3e-6
_SMALLEST_SAFE_SINGULAR_VALUE = 1e-4
_SMALLEST_LENGTH, _LARGEST_LENGTH = 1e-70, 1e70


def first_pass(plan: ModelPlan, absorbed: str | None) -> Need[Any]:
    """Group by the categories: as dummy columns, k levels would add k² sums to every row."""
    categories = plan.categories(absorbed)
    if not plan.numeric_terms and not plan.specification.weight_column:
        return CountsOf(categories=categories, **plan.multipliers)
    factors: list[list[Term]] = [[Number(name) for name in term] for term in plan.numeric_terms]
    terms = tuple(reduce(Product, numbers) for numbers in factors)
    return MomentsOf(numbers=plan.numbers, categories=categories, terms=terms, **plan.multipliers)


@dataclass(frozen=True)
class CrossProducts:
    design: design_matrix.DesignMatrix
    n: int
    """The number of cases."""
    matrix: Array
    """X'X over every column of the design, the outcome too, with no fixed effect absorbed."""
    factor: GramFactor
    """Of X'X once the absorbed fixed effect's means are taken from every column."""
    absorbed_levels: int = 0
    hard_limit: int | None = None
    """Set where the rows stayed in the engine: the size of a sample that would fit in memory."""

    def __post_init__(self) -> None:
        if self.total_squares <= 0:
            require_spare_rows(self.n, 1)
            raise design_matrix.constant_outcome(self.design.outcome.name)

    @classmethod
    def of_rows(cls, plan: ModelPlan, rows: DistinctRows) -> Self:
        spec, levels = plan.specification, rows.levels
        absorbable = spec.fixed_effects if spec.is_linear else []
        absorbed = max(absorbable, key=lambda name: len(levels[name]), default=None)
        design_matrix.require_few_dummies(plan, levels, absorbed, specification.MAX_DUMMIES_ON_ROWS)
        with np.errstate(all="ignore"):
            design = design_matrix.DesignMatrix.of(plan, levels, absorbed, rows.mean)
            values = rows.matrix(design.regressors)
            _require_moderate(abs(values).max(axis=0))
        matrix = (values.T * rows.masses) @ values
        within = rows.matrix(design.regressors, absorbed) if absorbed else values
        factor = GramFactor.of_rows(within, rows.masses, np.diag(matrix))
        return cls(design, rows.n, matrix, factor, len(levels[absorbed]) if absorbed else 0)

    @classmethod
    def of_moments(cls, plan: ModelPlan, absorbed: str | None, read: Summarised[Any]) -> Self:
        """From the answer to `first_pass`. A fixed effect is yet to be taken out by `absorbing`."""
        moments = _CellMoments.of(plan, absorbed, read)
        levels = {
            name: sorted({key[i] for key in moments.cells}, key=label_order)
            for i, name in enumerate(moments.categories)
        }
        design_matrix.require_few_dummies(
            plan, levels, absorbed, specification.MAX_DUMMIES_IN_ENGINE
        )
        design = design_matrix.DesignMatrix.of(plan, levels, absorbed, moments.mean)
        matrix = moments.cross_products(design.regressors)
        _require_moderate(np.sqrt(np.diag(matrix)))
        factor = GramFactor.of_products(matrix, np.diag(matrix))
        return cls(design, moments.n, matrix, factor, hard_limit=read.extraction.hard_limit)

    def absorbing(self, between: Between) -> Self:
        """The within transformation: X'X less the part between a fixed effect's levels."""
        factor = GramFactor.of_products(self.matrix - between.products, np.diag(self.matrix))
        return replace(self, factor=factor, absorbed_levels=between.units)

    @property
    def weight(self) -> float:
        """What the cases weigh together, which without sampling weights is `n`."""
        return float(self.matrix[0, 0])

    @property
    def effect_levels(self) -> dict[str, int]:
        """How many levels each fixed effect has."""
        design = self.design
        return {
            name: self.absorbed_levels if name == design.absorbed else len(design.levels[name])
            for name in design.specification.fixed_effects
        }

    @property
    def total_squares(self) -> float:
        """The outcome's sum of squares about its mean."""
        return float(self.matrix[-1, -1] - self.matrix[0, -1] ** 2 / self.weight)

    def require_precision(self, columns: Sequence[int]) -> None:
        """Only an engine's sums can fall short: QR of the rows serves any independent columns."""
        if self.hard_limit and (fragile := self.factor.ill_conditioned(columns)):
            raise specification.needs_rows(
                f"The terms {listed(self.design.names(fragile), most=8)} are so nearly collinear, "
                "with each other or the fixed effects, that sums over this many rows cannot "
                "separate them. Leave one out, or centre the columns before multiplying them.",
                self.hard_limit,
            )


@dataclass(frozen=True)
class GramFactor:
    """A small matrix R with R'R = X'X. Least squares on R gives what it would on all of X."""

    matrix: Array
    lengths: Array
    """Each column's norm before any fixed effect was absorbed, and 1 for a column of zeros."""
    resolution: float

    @classmethod
    def of_rows(cls, matrix: Array, counts: Array, squares: Array) -> Self:
        return cls(_triangle(matrix * np.sqrt(counts)[:, None]), _lengths(squares), _ROW_RESOLUTION)

    @classmethod
    def of_products(cls, products: Array, squares: Array) -> Self:
        lengths = _lengths(squares)
        values, vectors = np.linalg.eigh(products / np.outer(lengths, lengths))
        matrix = np.sqrt(values.clip(0))[:, None] * vectors.T * lengths
        return cls(matrix, lengths, _PRODUCT_RESOLUTION)

    def inflation_factors(self, columns: Sequence[int]) -> dict[int, float]:
        """Each column's variance inflation by those before it. Collinear columns are left out."""
        basis = np.empty((len(self.matrix), 0))
        factors = {}
        for column in columns:
            rest = self.matrix[:, column] / self.lengths[column]
            for _ in range(2):  # Gram-Schmidt twice, since once leaves rounding error behind.
                rest = rest - basis @ (basis.T @ rest)
            if (length := float(np.linalg.norm(rest))) > self.resolution:
                factors[column] = length**-2
                basis = np.column_stack([basis, rest / length])
        return factors

    def ill_conditioned(self, columns: Sequence[int]) -> list[int]:
        """The columns so nearly collinear that solving from X'X leaves under eight digits."""
        scaled = self.matrix[:, columns] / self.lengths[list(columns)]
        _, values, vectors = np.linalg.svd(scaled, full_matrices=False)
        loadings = abs(vectors[values < _SMALLEST_SAFE_SINGULAR_VALUE]).max(axis=0, initial=0)
        return [column for column, x in zip(columns, loadings, strict=True) if x > 0.01]

    def residual_squares(self, target: int, columns: Sequence[int]) -> float:
        return float((residuals(self.matrix[:, target], self.matrix[:, columns]) ** 2).sum())


@dataclass(frozen=True)
class _CellMoments:
    """The numeric terms' moments in each combination of the categories' levels."""

    terms: list[tuple[str, ...]]
    categories: tuple[str, ...]
    cells: GroupedMoments
    n: int

    @classmethod
    def of(cls, plan: ModelPlan, absorbed: str | None, read: Summarised[Any]) -> Self:
        cells = read.summary
        if isinstance(first_pass(plan, absorbed), CountsOf):
            none, square = np.empty(0), np.empty((0, 0))
            cells = {key: Moments(n, none, none, square, none, none) for key, n in cells.items()}
        n = sum(cell.n for cell in cells.values())
        return cls(plan.numeric_terms, plan.categories(absorbed), cells, n)

    def mean(self, regressor: Regressor) -> float:
        position = self.terms.index(regressor.numbers) if regressor.numbers else None
        means = np.zeros(len(self.cells))
        for i, (key, cell) in enumerate(self.cells.items()):
            if regressor.applies_to(dict(zip(self.categories, key, strict=True))):
                means[i] = 1 if position is None else cell.means[position]
        sizes = [cell.weight for cell in self.cells.values()]
        return float(means[0] + (means - means[0]) @ sizes / sum(sizes))

    def cross_products(self, regressors: Sequence[Regressor]) -> Array:
        _, *numeric = basis_of(regressors)
        order = [self.terms.index(regressor.numbers) for regressor in numeric]
        centres = np.zeros(len(self.terms))
        centres[order] = [regressor.centre for regressor in numeric]
        products = {}
        for key, cell in self.cells.items():
            means = np.append(1, cell.means_above(centres)[order])
            products[key] = cell.weight * np.outer(means, means)
            products[key][1:, 1:] += cell.comoments[order][:, order]
        return expanded(regressors, self.categories, products)


def orthonormalising(columns: Array) -> Array:
    """W such that `columns @ W` is orthonormal, and so `W @ W.T` inverts their products."""
    return np.asarray(np.linalg.inv(_triangle(columns)), dtype=float)


def residuals(targets: Array, columns: Array) -> Array:
    basis, _ = np.linalg.qr(columns)
    rest: Array = targets - basis @ (basis.T @ targets)
    return rest


def _triangle(columns: Array) -> Array:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _lengths(squares: Array) -> Array:
    return np.sqrt(np.where(squares > 0, squares, 1))


def _require_moderate(lengths: Array) -> None:
    """Robust errors multiply four values together, which overflows from about 1e77."""
    if not ((lengths == 0) | ((lengths > _SMALLEST_LENGTH) & (lengths < _LARGEST_LENGTH))).all():
        raise out_of_range()

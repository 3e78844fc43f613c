"""A model's rows in memory, with equal rows held once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression.regressors import Regressor
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.values import Label, label_order

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from stat_agent_mcp.domain.summarising.summaries import Array

CountedRow = tuple[Key, Sequence[float], int]
"""Labels, numbers, and how many rows have them."""


@dataclass(frozen=True)
class Factor:
    levels: list[Label]
    """Sorted."""
    codes: NDArray[np.intp]
    """Each row's position in `levels`."""

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        levels = sorted(set(labels), key=label_order)
        positions = {level: position for position, level in enumerate(levels)}
        return cls(levels, np.array([positions[label] for label in labels], dtype=np.intp))

    def sums(self, values: Array) -> Array:
        """Each level's total of a vector, or of each column of a matrix."""
        totals = np.zeros((len(self.levels), *values.shape[1:]))
        np.add.at(totals, self.codes, values)
        return totals

    def among(self, kept: NDArray[np.bool_]) -> Self:
        return self.of([self.levels[code] for code in self.codes[kept]])


@dataclass(frozen=True)
class DistinctRows:
    factors: Mapping[str, Factor]
    numbers: Mapping[str, Array]
    counts: Array

    @classmethod
    def of(cls, need: Need[object], rows: Iterable[CountedRow]) -> Self:
        """Sorted, so that neither a fit nor a fingerprint depends on the order of reading."""
        counts: Counter[tuple[Key, tuple[float, ...]]] = Counter()
        for key, numbers, count in rows:
            counts[key, tuple(map(float, numbers))] += count
        order = sorted(counts, key=lambda row: (list(map(label_order, row[0])), row[1]))
        return cls(
            {name: Factor.of([key[i] for key, _ in order]) for i, name in enumerate(need.labels)},
            {name: np.array([x[i] for _, x in order]) for i, name in enumerate(need.numbers)},
            np.array([counts[row] for row in order], dtype=float),
        )

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def levels(self) -> dict[str, list[Label]]:
        return {name: factor.levels for name, factor in self.factors.items()}

    def among(self, kept: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            factors={name: factor.among(kept) for name, factor in self.factors.items()},
            numbers={name: numbers[kept] for name, numbers in self.numbers.items()},
            counts=self.counts[kept],
        )

    def values(self, regressor: Regressor) -> Array:
        product = np.ones(len(self.counts))
        for name in regressor.amounts:
            product *= self.numbers[name]
        for name, level in regressor.levels:
            factor = self.factors[name]
            product *= factor.codes == factor.levels.index(level)
        return product - regressor.centre

    def mean(self, regressor: Regressor) -> float:
        # Averaged about one of the values, so that a constant column centres to exact zeros.
        values = self.values(regressor)
        return float(values[0] + self.counts @ (values - values[0]) / self.n)

    def matrix(self, regressors: Sequence[Regressor], within: str | None = None) -> Array:
        matrix = np.column_stack([self.values(regressor) for regressor in regressors])
        if within is None:
            return matrix
        unit = self.factors[within]
        means = unit.sums(matrix * self.counts[:, None]) / unit.sums(self.counts)[:, None]
        deviations: Array = matrix - means[unit.codes]
        return deviations

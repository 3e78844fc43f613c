"""Statements built one SELECT at a time, each over the columns that the last one named."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.adapters.sql.statements import Relation, nested
from stat_agent_mcp.domain.libraries import np

if TYPE_CHECKING:
    from stat_agent_mcp.domain.summarising.summaries import Array

Named = Mapping[str, str]
"""Expressions by the names that the next layer knows them by."""


def named(prefix: str, expressions: Iterable[str]) -> dict[str, str]:
    return {f"{prefix}{position}": x for position, x in enumerate(expressions)}


@dataclass(frozen=True)
class Totals:
    key: Record
    aggregates: Record
    products: Array


@dataclass(frozen=True)
class Layer:
    session: Session
    relation: Relation

    def select(self, expressions: Named, keeping: Iterable[str] = ()) -> Layer:
        return self._next(expressions, keeping, self.session.dialect.optimization_fence)

    def group(self, keys: Sequence[str], aggregates: Named) -> Layer:
        return self._next(aggregates, (), f"GROUP BY {', '.join(keys)}")

    def totals(
        self,
        keys: Sequence[str],
        aggregates: Sequence[str],
        factors: Sequence[str],
        divisor: str = "",
    ) -> list[Totals]:
        """For each key, some aggregates and the factors' sums of products."""
        rows, columns = np.triu_indices(len(factors))
        pairs = zip(rows.tolist(), columns.tolist(), strict=True)
        over = f" / {divisor}" if divisor else ""
        sums = [f"sum({factors[i]} * {factors[j]}{over})" for i, j in pairs]
        found = []
        for key, values in self._aggregated(keys, [*aggregates, *sums]).items():
            products = np.zeros((len(factors), len(factors)))
            products[rows, columns] = products[columns, rows] = values[len(aggregates) :]
            found.append(Totals(key, values[: len(aggregates)], products))
        return found

    def _aggregated(
        self, keys: Sequence[str], aggregates: Sequence[str]
    ) -> dict[Record, list[float]]:
        tail = f"GROUP BY {', '.join(keys)}" if keys else ""
        found: dict[Record, list[float]] = {}
        for start in range(0, len(aggregates), self.session.dialect.widest_select):
            some = aggregates[start : start + self.session.dialect.widest_select]
            for record in self.session.run(self.relation.select([*keys, *some], tail)):
                values = (float(value or 0) for value in record[len(keys) :])
                found.setdefault(tuple(record[: len(keys)]), []).extend(values)
        return found

    def _next(self, expressions: Named, keeping: Iterable[str], tail: str) -> Layer:
        columns = [*keeping, *(f"{x} AS {name}" for name, x in expressions.items())]
        return Layer(self.session, nested(self.relation.select(columns, tail)))

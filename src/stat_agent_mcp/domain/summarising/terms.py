"""Quantities worked out from a row. `evaluate` defines them, and their SQL must agree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.summaries import Array

LAST_RELIABLE_DIGIT = 14
"""A double holds any decimal up to this many places after its leading digit."""

NEVER_ZERO = 1e-200


@dataclass(frozen=True)
class Number:
    column: str

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        return numbers[self.column]


@dataclass(frozen=True)
class Constant:
    value: float

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        return np.full_like(next(iter(numbers.values())), self.value)


@dataclass(frozen=True)
class Difference:
    first: Term
    second: Term

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        return self.first.evaluate(numbers) - self.second.evaluate(numbers)


@dataclass(frozen=True)
class Product:
    first: Term
    second: Term

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        return self.first.evaluate(numbers) * self.second.evaluate(numbers)


@dataclass(frozen=True)
class RoundedDifference:
    """A difference cut to the digits that its operands hold, so that 0.3 - 0.2 ties with 0.1."""

    first: Term
    second: Term
    last_digit: int = LAST_RELIABLE_DIGIT

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        first, second = self.first.evaluate(numbers), self.second.evaluate(numbers)
        size = abs(first) + abs(second) + NEVER_ZERO
        scale = 10 ** (self.last_digit - np.floor(np.log10(size)))
        rounded: Array = (
            np.sign(first - second) * np.floor(abs(first - second) * scale + 0.5) / scale
        )
        return rounded


@dataclass(frozen=True)
class Capped:
    term: Term
    cap: float

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        return np.minimum(self.term.evaluate(numbers), self.cap)


Term = Number | Constant | Difference | Product | RoundedDifference | Capped

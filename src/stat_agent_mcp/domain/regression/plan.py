"""How each column of a model is read, settled before any scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.question import Outcome, Question, Role
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.regression.needs import DistinctRowsOf
from stat_agent_mcp.domain.regression.specification import MAX_NUMERIC_TERMS, Specification
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.tables import Column, Kind, Table

Effect = tuple[str, ...]
"""One column, or the columns of an interaction."""

_MOST_CODES = 20


@dataclass(frozen=True)
class ModelPlan:
    specification: Specification
    categorical: tuple[str, ...]
    """The columns of `effects` that are read as labels."""

    @classmethod
    def of(cls, specification: Specification, table: Table, glimpse: Glimpse) -> Self:
        declared = {*specification.categorical, *specification.fixed_effects}
        categorical = tuple(
            name
            for name in explanatory_columns(specification)
            if name in declared or _holds_categories(table.column(name), glimpse[name])
        )
        plan = cls(specification, categorical)
        plan._require_feasible()
        return plan

    @cached_property
    def effects(self) -> list[Effect]:
        """The main effects, then each interaction after those that it contains."""
        spec = self.specification
        mains = [(x,) for x in explanatory_columns(spec) if x not in spec.fixed_effects]
        products = [
            part
            for whole in spec.interactions
            for order in range(2, len(whole) + 1)
            for part in combinations(whole, order)
        ]
        distinct: dict[Effect, Effect] = {}
        for effect in sorted([*mains, *products], key=len):
            distinct.setdefault(tuple(sorted(effect)), effect)
        return list(distinct.values())

    def numbers_in(self, effect: Effect) -> Effect:
        return tuple(sorted(name for name in effect if name not in self.categorical))

    @property
    def numeric_terms(self) -> list[Effect]:
        """The numeric columns and products of them that the model holds."""
        spec = self.specification
        outcome = [] if spec.has_binary_outcome else [(spec.outcome_column,)]
        return list(dict.fromkeys([*filter(None, map(self.numbers_in, self.effects)), *outcome]))

    @property
    def numbers(self) -> tuple[str, ...]:
        return _distinct(name for term in self.numeric_terms for name in term)

    def categories(self, absorbed: str | None) -> tuple[str, ...]:
        """The columns whose levels become indicators."""
        spec = self.specification
        outcome = [spec.outcome_column] if spec.has_binary_outcome else []
        dummies = [name for name in spec.fixed_effects if name != absorbed]
        return _distinct([*outcome, *self.categorical, *dummies])

    def units(self, absorbed: str | None) -> tuple[str, ...]:
        """The columns that only say which rows go together, which may have any number of levels."""
        spec = self.specification
        return _distinct([absorbed, spec.cluster_column, spec.random_intercept])

    @property
    def rows_need(self) -> DistinctRowsOf:
        labels = _distinct([*self.categories(None), *self.units(None)])
        return DistinctRowsOf(numbers=self.numbers, categories=labels, **self.multipliers)

    @property
    def multipliers(self) -> dict[str, Any]:
        """A need's `count` and `weight`."""
        return {
            "count": self.specification.count_column,
            "weight": self.specification.weight_column,
        }

    def question(self) -> Question:
        spec = self.specification
        terms = [
            x
            for x in explanatory_columns(spec)
            if x not in (*spec.instruments, *spec.fixed_effects)
        ]
        return Question(
            outcomes=(Outcome(spec.outcome_column, spec.has_binary_outcome),),
            categories=tuple(x for x in terms if x in self.categorical),
            numbers=tuple(x for x in terms if x not in self.categorical),
            controls=tuple(spec.fixed_effects),
            used=tuple(spec.instruments),
            unit=spec.cluster_column or spec.random_intercept,
            count=spec.count_column,
            weight=spec.weight_column,
            remedy=self._remedy,
        )

    def _remedy(self, role: Role, column: str, is_crossed: bool) -> dict[str, str | None] | None:
        spec = self.specification
        if role == "count":
            return {"count_column": column}
        if spec.model == "mixed":
            return None
        if role == "unit":
            return {"cluster_column": column, "standard_errors": None}
        return {"weight_column": column} | (
            {"standard_errors": None} if spec.errors == "classical" else {}
        )

    def arguments(self) -> dict[str, Any]:
        """The arguments that fit this same model."""
        spec = self.specification
        idle = set() if spec.may_nest_effects else {"count_nested_effects"}
        return spec.model_dump(exclude_none=True, exclude=idle) | {
            "categorical": list(self.categorical)
        }

    def _require_feasible(self) -> None:
        if (count := len(self.numeric_terms)) > MAX_NUMERIC_TERMS:
            raise invalid_request(
                f"The model has {count} numeric columns and products of them, and at most "
                f"{MAX_NUMERIC_TERMS} can be fitted. Leave some out."
            )
        for effect in self.effects:
            for name in self.categorical:
                if effect.count(name) > 1:
                    raise invalid_request(
                        f"Column {values.quoted(name)} holds categories, so it cannot interact "
                        "with itself. Leave that interaction out."
                    )


def explanatory_columns(specification: Specification) -> tuple[str, ...]:
    spec = specification
    interacting = [name for columns in spec.interactions for name in columns]
    return _distinct([*spec.predictors, *spec.endogenous, *spec.instruments, *interacting])


def _distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


def _holds_categories(column: Column, cells: Sequence[object]) -> bool:
    """Text and dates are categories. So are a few numbers stored as text, such as '1', '2' and
    '3', but many different ones are a numeric column that was imported as text."""
    present = [cell for cell in cells if not values.is_missing_number(cell)]
    if not present:
        return column.kind is Kind.TEXT or column.kind.is_temporal
    numbers = [x for x in present if values.number_of_label(values.label_of(x)) is not None]
    stored_as_numbers = sum(not isinstance(cell, str) for cell in numbers)
    if 2 * stored_as_numbers > len(present):
        return False
    return 2 * len(numbers) <= len(present) or len(set(numbers)) <= _MOST_CODES

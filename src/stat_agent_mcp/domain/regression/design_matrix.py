"""The design matrix that a plan and the levels found in the rows call for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from stat_agent_mcp.domain.errors import Code, StatError, degenerate_data
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.procedures.proportions import success_among
from stat_agent_mcp.domain.regression.plan import Effect, ModelPlan
from stat_agent_mcp.domain.regression.regressors import Regressor, Role
from stat_agent_mcp.domain.regression.specification import MAX_TERMS, Specification
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import Label, listed, quoted, to_json

Levels = Mapping[str, Sequence[Label]]
"""The labels among the included rows, sorted."""

CONSTANT = Regressor("intercept", Role.CONSTANT)
OUTCOME = -1
"""The outcome's position among the columns."""


@dataclass(frozen=True)
class DesignMatrix:
    """Its columns, without rows: the constant, the centred terms, then the centred outcome."""

    plan: ModelPlan
    levels: Levels
    absorbed: str | None
    """The fixed effect that is taken out by subtracting its means, and so needs no dummies."""
    regressors: Sequence[Regressor]

    @classmethod
    def of(
        cls,
        plan: ModelPlan,
        levels: Levels,
        absorbed: str | None,
        mean: Callable[[Regressor], float],
    ) -> Self:
        _require_few_terms(plan, levels)
        dummies = [
            Regressor(_level_name(column, level), Role.FIXED_EFFECT, levels=((column, level),))
            for column in plan.specification.fixed_effects
            if column != absorbed
            for level in levels[column][1:]
        ]
        terms = [term for effect in plan.effects for term in _terms(plan, effect, levels)]
        terms.sort(key=lambda term: term.role.value)
        varying = [*dummies, *terms, outcome_of(plan.specification, levels)]
        centred = [replace(regressor, centre=mean(regressor)) for regressor in varying]
        return cls(plan, levels, absorbed, [CONSTANT, *centred])

    @property
    def specification(self) -> Specification:
        return self.plan.specification

    @property
    def outcome(self) -> Regressor:
        return self.regressors[OUTCOME]

    def at(self, *roles: Role) -> list[int]:
        return [i for i, regressor in enumerate(self.regressors) if regressor.role in roles]

    def names(self, positions: Sequence[int]) -> list[str]:
        return [self.regressors[position].name for position in positions]

    def reported(self, fitted: Sequence[int]) -> list[int]:
        """With fixed effects the intercept is hidden too: it is only their reference level's."""
        hidden = (
            self.at(Role.CONSTANT, Role.FIXED_EFFECT) if self.specification.fixed_effects else []
        )
        if terms := [position for position in fitted if position not in hidden]:
            return terms
        raise degenerate_data(
            "No predictor varies within the fixed effects, so there is nothing to estimate. Add "
            "one that does, or leave out a fixed effect."
        )

    def uncentring(self, fitted: Sequence[int]) -> Array:
        """The map from the fitted, centred columns' coefficients to the reported terms'."""
        mapping = np.eye(len(fitted))
        if fitted and fitted[0] == 0:
            mapping[0] -= [self.regressors[position].centre for position in fitted]
        return mapping[[list(fitted).index(position) for position in self.reported(fitted)]]


def outcome_of(specification: Specification, levels: Levels) -> Regressor:
    column = specification.outcome_column
    if not specification.has_binary_outcome:
        return Regressor(column, Role.OUTCOME, numbers=(column,))
    found, success = levels[column], specification.success_value
    if len(found) > 2:
        raise StatError(
            Code.INVALID_BINARY_OUTCOME,
            f"Column {quoted(column)} must hold two values, but holds {len(found):,}: "
            f"{listed(found, most=8)}. Keep two with where, or use ols or poisson.",
        )
    if len(found) == 1:
        raise constant_outcome(column)
    if success is None and list(found) == [0, 1]:
        success = to_json(found[1])
    return Regressor(
        column, Role.OUTCOME, levels=((column, success_among(found, success, column)),)
    )


def constant_outcome(column: str) -> StatError:
    return degenerate_data(
        f"Column {quoted(column)} has the same value in every included row, so there is nothing "
        "to explain. Check where, or choose another outcome."
    )


def require_few_dummies(plan: ModelPlan, levels: Levels, absorbed: str | None, most: int) -> None:
    columns = [name for name in plan.specification.fixed_effects if name != absorbed]
    if (count := sum(len(levels[name]) for name in columns)) > most:
        fix = "Beside the largest fixed effect" if absorbed else "In this model, unlike ols"
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"{fix}, the fixed effects may have {most} levels in all, but {listed(columns)} have "
            f"{count:,}. Use coarser ones, or narrow the rows with where.",
        )


def _require_few_terms(plan: ModelPlan, levels: Levels) -> None:
    widths = {name: len(levels[name]) - 1 for name in plan.categorical}
    count = 1 + sum(math.prod(widths.get(name, 1) for name in effect) for effect in plan.effects)
    if count > MAX_TERMS:
        widest = max(widths, key=widths.__getitem__)
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"The model has {count:,} terms, and at most {MAX_TERMS} can be reported. Column "
            f"{quoted(widest)} alone has {len(levels[widest]):,} levels: move it to "
            "fixed_effects, leave it out, or drop an interaction.",
        )


def _terms(plan: ModelPlan, effect: Effect, levels: Levels) -> Iterator[Regressor]:
    categories = [name for name in effect if name in plan.categorical]
    for combination in product(*(levels[name][1:] for name in categories)):
        chosen = dict(zip(categories, combination, strict=True))
        name = ":".join(_level_name(x, chosen[x]) if x in chosen else x for x in effect)
        role = _role(plan.specification, effect)
        yield Regressor(name, role, plan.numbers_in(effect), tuple(chosen.items()))


def _role(specification: Specification, effect: Effect) -> Role:
    if set(effect) & set(specification.endogenous):
        return Role.ENDOGENOUS
    return Role.INSTRUMENT if set(effect) & set(specification.instruments) else Role.PREDICTOR


def _level_name(column: str, level: Label) -> str:
    return f"{column}={to_json(level) if isinstance(level, str) else quoted(level)}"

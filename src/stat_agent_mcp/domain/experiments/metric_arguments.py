"""What a caller says about one metric. The tool's description explains the fields."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stat_agent_mcp.domain.summarising.measures import Measure
from stat_agent_mcp.domain.summarising.terms import Difference, Number
from stat_agent_mcp.domain.values import label_of
from stat_agent_mcp.domain.wire.models import Arguments, Name, Probability, Real, Sparse, Value

Role = Literal["primary", "guardrail", "secondary"]
ROLES: tuple[Role, ...] = ("primary", "guardrail", "secondary")

_OF_EVENTS = ("time_column", "unit_column", "aggregate", "filter_column", "filter_value")
_CHANGING_VALUES = ("success_value", "denominator_column", "covariate_column", "cap_quantile")
_EXCLUDES = {
    "quantile": (*_CHANGING_VALUES, "aggregate"),
    "trials_column": (*_CHANGING_VALUES, "quantile", "table"),
    "cap_quantile": ("success_value",),
}


class Metric(Arguments):
    column: Sparse[Name] = Field(None, description="What was measured.")
    name: Sparse[Name] = None
    success_value: Sparse[Value] = Field(None, description="For the share of rows with it.")
    denominator_column: Sparse[Name] = Field(None, description="For a ratio of totals.")
    covariate_column: Sparse[Name] = Field(None, description="From before (CUPED).")
    table: Sparse[Name] = Field(None, description="Of events.")
    time_column: Sparse[Name] = None
    unit_column: Sparse[Name] = None
    aggregate: Sparse[Literal["sum", "count", "any"]] = None
    filter_column: Sparse[Name] = None
    filter_value: Sparse[Value] = None
    missing_as_zero: Sparse[bool] = None
    trials_column: Sparse[Name] = None
    cap_quantile: Sparse[Probability] = None
    quantile: Sparse[Probability] = None
    role: Sparse[Literal["primary", "secondary", "guardrail"]] = None
    direction: Sparse[Literal["increase", "decrease"]] = Field(None, description="What is good.")
    margin: Sparse[Annotated[Real, Field(ge=0)]] = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        for name in self._given(*_EXCLUDES):
            for other in self._given(*_EXCLUDES[name]):
                raise ValueError(f"{name} and {other} do not go together; leave one out")
        if self.role == "guardrail" and self.margin is None:
            raise ValueError("a guardrail needs margin, the relative harm to tolerate: 2% is 0.02")
        if self.role != "guardrail" and self.margin is not None:
            raise ValueError("margin applies only to role 'guardrail'; add that, or leave it out")
        if self.column is None and self.function not in {"count", "any"}:
            raise ValueError("needs column, unless it is the count of an events table or any")
        return self

    @model_validator(mode="after")
    def _describes_its_events(self) -> Self:
        if not self.table:
            for name in self._given(*_OF_EVENTS):
                raise ValueError(f"{name} describes an events table, so name that in table")
        elif not self.time_column:
            raise ValueError("an events table needs time_column, to tell what came after exposure")
        elif len(self._given("filter_column", "filter_value")) == 1:
            raise ValueError("give both filter_column and filter_value, or neither")
        elif self.success_value is not None:
            raise ValueError(
                "for events, give filter_column and filter_value in place of success_value, with "
                "aggregate 'any' or 'count'"
            )
        elif self.function == "any" and (others := self._given(*_CHANGING_VALUES[1::2])):
            raise ValueError(f"aggregate 'any' is 0 or 1, so it takes no {others[0]}")
        return self

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    @property
    def function(self) -> Literal["sum", "count", "any"] | None:
        """How a unit's events become one number, where they do."""
        if not self.table or self.quantile:
            return None
        return self.aggregate or ("sum" if self.column else "count")

    @property
    def family(self) -> Role:
        return self.role or "primary"

    @property
    def sign(self) -> int:
        """Turns a difference into a gain."""
        return -1 if self.direction == "decrease" else 1

    @property
    def label(self) -> str:
        events = self.table if self.filter_value is None else self.filter_value
        subject = f"{'any ' if self.function == 'any' else ''}{self.column or events}"
        per = f" per {self.denominator_column}" if self.denominator_column else ""
        return self.name or f"{subject}{per}"

    @property
    def outcomes(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.column, self.denominator_column, self.trials_column]))

    @property
    def zeroed(self) -> tuple[str, ...]:
        return self.outcomes if self.missing_as_zero and not self.function else ()

    @property
    def measure(self) -> Measure:
        """Of the rows that hold its columns."""
        if self.trials_column:
            successes, trials = map(Number, self.outcomes)
            terms = successes, trials, Difference(trials, successes)
            return Measure(numbers=self.outcomes, terms=terms)
        numbers = *self.outcomes, *filter(None, [self.covariate_column])
        success = None if self.success_value is None else label_of(self.success_value)
        return Measure(numbers=numbers, success=success, covariate=self.covariate_column)

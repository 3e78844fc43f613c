"""What a caller says about an experiment."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stat_agent_mcp.domain.checks.question import Outcome, Question
from stat_agent_mcp.domain.checks.vetting import OnInvalid
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.procedures.arguments import (
    Alpha,
    GroupingColumn,
    adding_up_to_one,
    all_different,
)
from stat_agent_mcp.domain.summarising.measures import Measure, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS
from stat_agent_mcp.domain.tables import Table, require_different
from stat_agent_mcp.domain.values import label_of, quoted
from stat_agent_mcp.domain.wire.models import Arguments, Many, Name, Probability, Sparse, Value

MAX_METRICS = 30

Correction = Literal["holm", "benjamini_hochberg", "none"]


class Metric(Arguments):
    column: Name = Field(description="What was measured; for a ratio, its numerator.")
    name: Sparse[Name] = Field(None, description="A label for the results. Default: the column.")
    success_value: Sparse[Value] = Field(
        None, description="Makes it a proportion: the share of rows with this value."
    )
    denominator_column: Sparse[Name] = Field(
        None, description="Makes it a ratio of totals, such as orders per session."
    )
    covariate_column: Sparse[Name] = Field(
        None, description="A measurement from before the experiment, to reduce noise (CUPED)."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @property
    def label(self) -> str:
        per = f" per {self.denominator_column}" if self.denominator_column else ""
        return self.name or f"{self.column}{per}"

    @property
    def measure(self) -> Measure:
        numbers = filter(None, [self.column, self.denominator_column, self.covariate_column])
        success = None if self.success_value is None else label_of(self.success_value)
        return Measure(numbers=tuple(numbers), success=success, covariate=self.covariate_column)


class Experiment(Arguments):
    grouping_column: GroupingColumn
    control_value: Value = Field(description="The arm that the others are compared with.")
    treatment_values: (
        Annotated[Many[Value], Field(min_length=1, max_length=MAX_GROUPS - 1)] | None
    ) = Field(None, description="The arms to compare with control. Default: all the others.")
    metrics: Many[Metric] = Field(
        min_length=1, max_length=MAX_METRICS, description="What to compare between the arms."
    )
    unit_column: Name | None = Field(
        None,
        description="What was randomised, such as a user id. Give it whenever a unit has several "
        "rows: they are summed per unit first.",
    )
    segment_column: Name | None = Field(
        None, description="Adds results for each value of a column that treatment cannot change."
    )
    expected_proportions: (
        Annotated[Many[Probability], Field(max_length=MAX_GROUPS), AfterValidator(adding_up_to_one)]
        | None
    ) = Field(
        None,
        description="The planned split: control first, then the treatments as listed, or else in "
        "sorted order. Default: equal.",
    )
    correction: Correction = Field(
        "holm", description="How p-values are adjusted for the number of comparisons. Default holm."
    )
    alpha: Alpha = 0.05
    on_invalid: OnInvalid = Field(
        "error",
        description="When a metric holds other text or infinities: leave the metric untested "
        "(error, the default), or leave those rows out and count them (exclude).",
    )

    def need(self, *, by_segment: bool = False) -> MeasuresOf:
        arms = self.treatment_values and [self.control_value, *self.treatment_values]
        return MeasuresOf(
            by=self.grouping_column,
            groups=tuple(map(label_of, all_different(arms))) if arms else None,
            categories=(self.segment_column,) if by_segment and self.segment_column else (),
            measures=tuple(metric.measure for metric in self.metrics),
            unit=self.unit_column,
        )

    def question(self) -> Question:
        need = self.need(by_segment=True)
        return Question(
            outcomes=tuple(Outcome(x.column, x.success_value is not None) for x in self.metrics),
            categories=(self.grouping_column,),
            groups=need.groups,
            used=need.columns,
            unit=self.unit_column,
            # It would leave out the units that cross the arms, which may be all of them.
            remedy=lambda role, column, is_crossed: (
                {"unit_column": column} if role == "unit" and not is_crossed else None
            ),
        )

    def checked_against(self, table: Table) -> Self:
        """With the catalogue's spelling of each column, and no column in two roles."""
        shared = _columns_of(self, table)
        metrics = [m.model_copy(update=_columns_of(m, table, shared)) for m in self.metrics]
        labels = [metric.label for metric in metrics]
        if twice := next((label for label in labels if labels.count(label) > 1), None):
            raise invalid_request(
                f"Two metrics are called {quoted(twice)}. Give each a name of its own."
            )
        return self.model_copy(update={**shared, "metrics": metrics})


def _columns_of(
    given: Arguments, table: Table, taken: dict[str, str] | None = None
) -> dict[str, str]:
    found = {
        argument: table.usable_column(name).name
        for argument, name in given
        if argument.endswith("column") and name is not None
    }
    # What was measured beforehand may serve both to adjust and to segment.
    require_different({**(taken or {}), **found}, may_agree={"segment_column", "covariate_column"})
    return found

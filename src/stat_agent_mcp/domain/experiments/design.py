"""What a caller says about an experiment."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stat_agent_mcp.domain.checks.question import Outcome, Question
from stat_agent_mcp.domain.checks.vetting import OnInvalid
from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.instants import instant_of
from stat_agent_mcp.domain.procedures.arguments import Alpha, adding_up_to_one, all_different
from stat_agent_mcp.domain.summarising.measures import MeasuresOf
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS
from stat_agent_mcp.domain.tables import Table, require_different
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, label_of, quoted
from stat_agent_mcp.domain.wire.models import (
    Arguments,
    Integer,
    Many,
    Name,
    Probability,
    Real,
    Value,
)

MAX_METRICS = 30
PLANNED_SAMPLE_SIZE = 5000

Correction = Literal["holm", "benjamini_hochberg", "none"]
_Days = Annotated[Real, Field(ge=0.0001, le=36500)]


def _a_time(text: str) -> str:
    if instant_of(text) is None:
        raise ValueError("must be a date or time, such as 2024-01-31 or 2024-01-31T09:30")
    return text


class Experiment(Arguments):
    grouping_column: Name = Field(description="The arm.")
    control_value: Value
    treatment_values: (
        Annotated[Many[Value], Field(min_length=1, max_length=MAX_GROUPS - 1)] | None
    ) = Field(None, description="Default: all other arms.")
    metrics: Many[Metric] = Field(
        min_length=1, max_length=MAX_METRICS, description="What to compare between the arms."
    )
    unit_column: Name | None = Field(
        None, description="What was randomised, such as a user id. Its rows are summed first."
    )
    exposure_time_column: Name | None = Field(
        None, description="Makes table the assignments. A unit's exposure is its earliest."
    )
    window_days: _Days | None = Field(
        None, description="Events count this long after exposure. Newer units are left out."
    )
    as_of: Annotated[Name, AfterValidator(_a_time)] | None = Field(
        None, description="When the data ends, in ISO. Default: its latest time."
    )
    pre_period_days: _Days | None = Field(
        None, description="Adjusts event metrics by this long before exposure (CUPED)."
    )
    sequential: bool | None = Field(None, description="Valid however often one looks.")
    planned_sample_size: Annotated[Integer, Field(ge=1, le=LARGEST_EXACT_INTEGER)] | None = Field(
        None, description="For sequential: of both arms. Default 5000."
    )
    segment_column: Name | None = Field(
        None, description="Adds results by a column that treatment cannot change."
    )
    expected_proportions: (
        Annotated[Many[Probability], Field(max_length=MAX_GROUPS), AfterValidator(adding_up_to_one)]
        | None
    ) = Field(
        None,
        description="The planned split: control, then treatments as listed or sorted. "
        "Default: equal.",
    )
    correction: Correction = Field("holm", description="Default holm.")
    alpha: Alpha = 0.05
    on_invalid: OnInvalid = Field(
        "error", description="exclude leaves out and counts unreadable values."
    )

    @model_validator(mode="after")
    def _has_what_its_arguments_need(self) -> Self:
        timed = [x for x in ("window_days", "as_of", "pre_period_days") if getattr(self, x)]
        timed += ["a metric's table"] if self.event_metrics else []
        if timed and not self.exposure_time_column:
            raise ValueError(
                f"{timed[0]} needs exposure_time_column, which says when each unit entered the "
                "experiment, and unit_column"
            )
        if self.exposure_time_column and not self.unit_column:
            raise ValueError("exposure_time_column needs unit_column, such as a user id")
        if self.pre_period_days and not any(x.function for x in self.metrics):
            raise ValueError(
                "pre_period_days adjusts sums and counts of an events table, and there is none. "
                "For a column of this table, give covariate_column in the metric"
            )
        if self.planned_sample_size and not self.sequential:
            raise ValueError("planned_sample_size applies only with sequential; set that to true")
        return self

    @model_validator(mode="after")
    def _has_totals_alone(self) -> Self:
        if self.has_totals and not all(x.trials_column for x in self.metrics):
            raise ValueError(
                "trials_column says that rows are totals, so every metric needs it. A mean needs "
                "the units' own values"
            )
        if self.has_totals and self.unit_column:
            raise ValueError(
                "trials_column counts units, so it takes no unit_column. For successes out of a "
                "unit's own tries, give denominator_column instead"
            )
        return self

    @property
    def has_totals(self) -> bool:
        return any(metric.trials_column for metric in self.metrics)

    @property
    def event_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.table]

    @property
    def own_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if not metric.table]

    @property
    def planned_size(self) -> int | None:
        """None unless the readout is sequential."""
        return (self.planned_sample_size or PLANNED_SAMPLE_SIZE) if self.sequential else None

    def metric(self, label: str) -> Metric:
        return next(metric for metric in self.metrics if metric.label == label)

    def need(self, *, by_segment: bool = False) -> MeasuresOf:
        """Of the table's own metrics, as its rows stand."""
        arms = self.treatment_values and [self.control_value, *self.treatment_values]
        return MeasuresOf(
            by=self.grouping_column,
            groups=tuple(map(label_of, all_different(arms))) if arms else None,
            categories=(self.segment_column,) if by_segment and self.segment_column else (),
            measures=tuple(metric.measure for metric in self.own_metrics),
            unit=self.unit_column,
        )

    def question(self) -> Question:
        need = self.need(by_segment=True)
        return Question(
            outcomes=tuple(
                Outcome(x.outcomes[0], x.success_value is not None) for x in self.own_metrics
            ),
            categories=(self.grouping_column,),
            groups=need.groups,
            used=need.columns,
            unit=self.unit_column,
            # It would leave out the units that cross the arms, which may be all of them.
            remedy=lambda role, column, is_crossed: (
                {"unit_column": column} if role == "unit" and not is_crossed else None
            ),
        )

    def checked_against(self, table: Table, events: Callable[[str], Table] | None = None) -> Self:
        """With the catalogue's spelling of each name, and no column in two roles."""
        shared = _columns_of(dict(self), table)
        metrics = [
            _of_events(x, table, events(x.table), shared)
            if x.table and events
            else x.model_copy(update=_columns_of(dict(x), table, shared))
            for x in self.metrics
        ]
        labels = [metric.label for metric in metrics]
        if twice := next((label for label in labels if labels.count(label) > 1), None):
            raise invalid_request(
                f"Two metrics are called {quoted(twice)}. Give each a name of its own."
            )
        return self.model_copy(update={**shared, "metrics": metrics})


def _of_events(metric: Metric, table: Table, events: Table, shared: dict[str, str]) -> Metric:
    """Its covariate is a column of the assignments, and its other columns are the events'."""
    covariate = _columns_of({"covariate_column": metric.covariate_column}, table, shared)
    try:
        unit = events.usable_column(metric.unit_column or shared["unit_column"]).name
    except StatError as error:
        if error.code is not Code.MISSING_COLUMN:
            raise
        fix = "Name the column that has the unit as unit_column in the metric."
        raise StatError(error.code, f"In {quoted(events.name)}: {error.message} {fix}") from error
    given = dict(metric) | {"unit_column": unit, "covariate_column": None}
    try:
        found = _columns_of(given, events, may_agree={"column", "filter_column"})
    except StatError as error:
        raise StatError(error.code, f"In {quoted(events.name)}: {error.message}") from error
    return metric.model_copy(update={"table": events.name, **found, **covariate})


def _columns_of(
    given: dict[str, object],
    table: Table,
    taken: dict[str, str] | None = None,
    may_agree: set[str] | None = None,
) -> dict[str, str]:
    found = {
        argument: table.usable_column(name).name
        for argument, name in given.items()
        if argument.endswith("column") and isinstance(name, str)
    }
    # What was measured beforehand may serve both to adjust and to segment.
    may_agree = may_agree or {"segment_column", "covariate_column"}
    require_different({**(taken or {}), **found}, may_agree)
    return found

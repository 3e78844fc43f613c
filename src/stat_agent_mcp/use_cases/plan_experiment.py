import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stat_agent_mcp.domain import describing, planning
from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import assessed
from stat_agent_mcp.domain.checks.vetting import OnInvalid
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.limits import Extraction
from stat_agent_mcp.domain.planning import Baseline
from stat_agent_mcp.domain.procedures.arguments import Alpha
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS
from stat_agent_mcp.domain.values import Scalar
from stat_agent_mcp.domain.wire import models
from stat_agent_mcp.domain.wire.results import Analysis, PValue, ToolCall, Trace
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import examining
from stat_agent_mcp.use_cases.selecting import SelectRows

_UNKNOWNS = ("minimum_effect", "power", "sample_size_per_group")
_STARTS_FROM = {"mean": "standard_deviation", "proportion": "baseline"}
_OF_A_TABLE = (
    *RowArguments.model_fields,
    "outcome_column",
    "success_value",
    "covariate_column",
    "on_invalid",
)
_METHODS = {
    "mean": "Two-sided t-test of two equal groups with one standard deviation.",
    "proportion": "Two-sided z-test of two equal groups, by the normal approximation.",
}
_Size = Annotated[models.Integer, Field(ge=planning.SMALLEST_GROUP, le=planning.LARGEST_GROUP)]


class PlanRequest(RowArguments):
    table: models.Name | None = Field(
        None, description="To take the standard deviation or baseline from past rows."
    )
    metric: Literal["mean", "proportion"] = Field(
        description="mean: an amount, such as revenue. proportion: a yes/no outcome."
    )
    minimum_effect: models.Real | None = Field(
        None,
        description="The smallest difference worth finding, in the metric's own units: from 10% "
        "to 12% is 0.02. Give two of this, power and sample_size_per_group.",
    )
    relative_effect: models.Real | None = Field(
        None, description="In place of minimum_effect: as a share of the baseline, 3% being 0.03."
    )
    power: models.Probability | None = Field(
        None, description="The chance of finding that effect if it is there. 0.8 is usual."
    )
    sample_size_per_group: _Size | None = Field(None, description="The units in each arm.")
    arms: Annotated[models.Integer, Field(ge=2, le=MAX_GROUPS)] = Field(
        2, description="With control. alpha is divided among the others. Default 2."
    )
    units_per_day: Annotated[models.Real, Field(ge=1e-6)] | None = Field(
        None, description="New units in all arms together, to give the length in days."
    )
    alpha: Alpha = 0.05
    standard_deviation: Annotated[models.Real, Field(gt=0, le=1e140)] | None = Field(
        None, description="For mean, without a table: between units of one arm."
    )
    baseline: Annotated[models.Real, Field(ge=-1e140, le=1e140)] | None = Field(
        None,
        description="Without a table: the control's rate, such as 0.1, or for a relative_effect "
        "its mean.",
    )
    outcome_column: models.Name | None = Field(None, description="With table: the metric's column.")
    success_value: models.Value | None = Field(
        None, description="For a proportion from a table, unless its column is 0/1 or boolean."
    )
    covariate_column: models.Name | None = Field(
        None, description="With table: an earlier measurement, by which CUPED would remove noise."
    )
    on_invalid: OnInvalid = Field(
        "error", description="When a mean's column holds other text: refuse (error) or exclude."
    )

    @model_validator(mode="after")
    def _leaves_one_unknown(self) -> Self:
        if len(effects := self._given("minimum_effect", "relative_effect")) > 1:
            raise ValueError("Give minimum_effect or relative_effect, not both")
        if len(given := [*effects, *self._given(*_UNKNOWNS[1:])]) != 2:
            raise ValueError(
                "Give exactly two of minimum_effect, power and sample_size_per_group, and the "
                f"third is worked out; this call gives {' and '.join(given) or 'none'}"
            )
        if self.alpha < planning.SMALLEST_ALPHA:
            raise ValueError(f"alpha must be at least {planning.SMALLEST_ALPHA:g}")
        if 0 in (self.minimum_effect, self.relative_effect):
            raise ValueError(f"{effects[0]} cannot be 0, since no experiment can find that")
        if self.power is not None and self.power <= self.alpha:
            raise ValueError("power must be above alpha, which is the power with no effect at all")
        return self

    @model_validator(mode="after")
    def _has_one_starting_point(self) -> Self:
        own = _STARTS_FROM[self.metric]
        foreign = ["success_value"] if self.metric == "mean" else ["standard_deviation"]
        if self.metric == "mean" and not (self.relative_effect and self.standard_deviation):
            foreign.append("baseline")
        elif self.metric == "mean" and not self.baseline:
            raise ValueError("relative_effect needs baseline, the control's mean, other than 0")
        elif (
            self.baseline is not None and self.metric == "proportion" and not 0 < self.baseline < 1
        ):
            raise ValueError("baseline must be greater than 0 and less than 1: 10% is 0.1")
        for name in self._given(*foreign):
            raise ValueError(f"metric {self.metric} takes no {name}; leave it out")
        if self._given(own):
            for name in self._given(*_OF_A_TABLE):
                raise ValueError(f"{own} is given, so no table is read; leave out it or {name}")
        elif not self._given("table", "query") or self.outcome_column is None:
            raise ValueError(f"metric {self.metric} needs {own}, or table and outcome_column")
        return self

    def _given(self, *names: str) -> list[str]:
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].default]


class ExperimentPlan(Analysis):
    """The fields from `success_value` on are there when the plan rests on a table."""

    summary: str
    metric: str
    solved_for: str
    minimum_effect: float
    relative_effect: models.Sparse[models.Figure] = None
    power: float
    achieved_power: float
    """At the whole number of units, which is a little above the power asked for."""
    sample_size_per_group: int
    total_sample_size: int
    arms: int = 2
    days: models.Sparse[int] = None
    alpha: float
    standard_deviation: models.Sparse[float] = None
    baseline: models.Sparse[float] = None
    variance_reduction: models.Sparse[float] = None
    """The share that the covariate removes, which the plan allows for."""
    method: str
    warnings: list[str]
    success_value: models.Sparse[Scalar] = None
    rows_examined: models.Sparse[int] = None
    null_rows_excluded: models.Sparse[int] = None
    unselected_group_rows_excluded: models.Sparse[int] = None
    invalid_rows_excluded: models.Sparse[int] = None
    rows_included: models.Sparse[int] = None
    table_name: models.Sparse[str] = None
    where: models.Sparse[list[Filter]] = None
    extraction: models.Sparse[Extraction] = None
    receipt: models.Sparse[Receipt] = None

    def p_values(self) -> list[PValue]:
        return []

    def trace(self) -> Trace | None:
        return Trace.model_validate(self, from_attributes=True) if self.receipt else None


@dataclass(frozen=True)
class PlanExperiment:
    repository: Repository[Summaries]
    select: SelectRows

    def __call__(self, request: PlanRequest, deadline: Deadline) -> ExperimentPlan:
        if request.outcome_column is None:
            return _plan(request, Baseline(request.baseline, request.standard_deviation), {})
        with examining(self.repository, self.select, request, deadline) as rows:
            column = rows.table.usable_column(request.outcome_column).name
            need = planning.need_for(request.metric, column)
            read = rows.read(need, request.on_invalid)
            success = rows.naming(request, column, "success_value").success_value
            arguments = request.own_arguments() | rows.table.columns_named(request)
            adjusted = None
            if covariate := arguments.get("covariate_column"):
                cuped = planning.cuped_need(request.metric, column, success, covariate)
                rows.admit(cuped)
                adjusted = rows.summarise(cuped).summary
            summary = [read.summary, adjusted] if adjusted else read.summary
            trace = rows.trace("plan_experiment", arguments, replace(read, summary=summary))
            structure = rows.understand(describing.question_of(need, column), read)

        baseline = planning.observed(need, read.summary, rows.sample.cells, success)
        if adjusted:
            baseline = baseline.adjusted(
                cuped.measures[0], adjusted.measured[0], request.on_invalid
            )
        warnings = [*rows.warnings, *describing.of_rows(structure), *baseline.warnings]
        return _plan(request, replace(baseline, warnings=warnings), dict(trace))


def _plan(request: PlanRequest, baseline: Baseline, traced: dict[str, Any]) -> ExperimentPlan:
    arms, relative = request.arms, request.relative_effect
    analysis = baseline.power_analysis(request.alpha / (arms - 1))
    wanted = baseline.share(relative) if relative else request.minimum_effect
    given = wanted, request.power, request.sample_size_per_group
    effect, power, size = analysis.solved(*given)
    solved_for = _UNKNOWNS[given.index(None)]
    days = math.ceil(arms * size / request.units_per_day) if request.units_per_day else None
    opening = planning.in_one_sentence(
        effect, power, size, request.alpha, solved_for, baseline, arms
    )
    summary = " ".join([opening, *planning.further_sentences(baseline, days)])
    remarks = [
        *baseline.warnings,
        *diagnostics.lax_alpha(request.alpha),
        *analysis.doubts(effect, size),
        *planning.low_power(power),
        *planning.short_run(days),
    ]
    return ExperimentPlan(
        **traced,
        **assessed(summary, remarks, ToolCall.of("plan_experiment", request)),
        metric=request.metric,
        solved_for=solved_for,
        minimum_effect=effect,
        relative_effect=effect / abs(baseline.mean) if baseline.mean else None,
        power=power,
        achieved_power=analysis.power(effect, size),
        sample_size_per_group=size,
        total_sample_size=arms * size,
        arms=arms,
        days=days,
        variance_reduction=baseline.variance_reduction,
        alpha=request.alpha,
        standard_deviation=baseline.standard_deviation,
        baseline=baseline.mean,
        success_value=baseline.success_value,
        method=_METHODS[request.metric],
    )

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.vetting import refuse_secrets
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.regression.plan import ModelPlan, explanatory_columns
from stat_agent_mcp.domain.regression.reporting import forest_of, report
from stat_agent_mcp.domain.regression.result import ModelReport
from stat_agent_mcp.domain.regression.specification import Specification, checked_against
from stat_agent_mcp.domain.selection import RowArguments, Selection
from stat_agent_mcp.domain.wire.images import Illustrated
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Glimpses, Repository
from stat_agent_mcp.use_cases.model_reading import ModelData, ModelReading
from stat_agent_mcp.use_cases.selecting import SelectRows
from stat_agent_mcp.use_cases.tracing import Trace, trace


class FitModelRequest(Specification, RowArguments):
    chart: bool = Field(False, description="Also draw the coefficients as a forest plot.")


class FittedModel(Illustrated, Trace, ModelReport):
    pass


@dataclass(frozen=True)
class FitModel:
    repository: Repository[ModelData]
    select: SelectRows
    charts: Charts

    def __call__(self, request: FitModelRequest, deadline: Deadline) -> FittedModel:
        with self.repository.read(deadline) as data:
            selection = self.select(data, request)
            plan = _plan(data, selection, request)
            refuse_secrets(plan.rows_need)
            advice = list(_advice(data, selection, plan))
            fitted = ModelReading(data, selection, plan).fitted(deadline)
            provenance = data.provenance(selection.table)
        extraction = fitted.read.extraction
        warnings = [*selection.warnings, *extraction.warnings(), *fitted.data_warnings, *advice]
        findings = report(fitted.fit, warnings)
        chart = forest_of(findings) if request.chart else None
        chart_warnings = self.charts.warnings(chart) if chart else []
        return FittedModel(
            **dict(findings, warnings=[*findings.warnings, *chart_warnings]),
            **trace("fit_model", plan.arguments(), selection, fitted.read, provenance),
            image=self.charts.draw(chart) if chart else None,
        )


def _plan(data: Glimpses, selection: Selection, request: Specification) -> ModelPlan:
    specification = checked_against(request, selection.table)
    # With the outcome, so that the scan can plan itself from the same glimpse.
    columns = [*explanatory_columns(specification), specification.outcome_column]
    glimpse = data.glimpse(selection, columns)
    return ModelPlan.of(specification, selection.table, glimpse)


def _advice(data: Glimpses, selection: Selection, plan: ModelPlan) -> Iterator[str]:
    spec, need = plan.specification, plan.rows_need
    allows_for_repeats = spec.cluster_column or spec.random_intercept
    if not allows_for_repeats and (units := diagnostics.unit_columns(selection.table, need)):
        glimpse = data.glimpse(selection, units)
        yield from diagnostics.repeated_units(units, glimpse, "Pass it as cluster_column.")
    yield from diagnostics.identifiers_as_outcomes(need)
    yield from diagnostics.lax_alpha(spec.alpha)

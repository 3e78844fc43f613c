from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.regression.plan import ModelPlan, explanatory_columns
from stat_agent_mcp.domain.regression.reporting import forest_of, report
from stat_agent_mcp.domain.regression.result import ModelReport
from stat_agent_mcp.domain.regression.specification import Specification, checked_against
from stat_agent_mcp.domain.selection import RowArguments, Selection
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Glimpses, Repository, Snapshot
from stat_agent_mcp.use_cases.examining import examining
from stat_agent_mcp.use_cases.model_reading import ModelReading
from stat_agent_mcp.use_cases.selecting import SelectRows


class FitModelRequest(Specification, RowArguments):
    chart: bool = Field(False, description="Also draw the coefficients as a forest plot.")


class FittedModel(Illustrated, Trace, ModelReport, Analysis):
    def p_values(self) -> Iterator[PValue]:
        for coefficient in self.coefficients:
            if coefficient.term != "intercept" and coefficient.p_value is not None:
                factors = tuple(sorted(coefficient.term.split(":")))
                model = self.model, self.standard_errors, self.outcome_column, self.n_observations
                subject = model, factors, coefficient.standard_error
                yield PValue(coefficient.term, coefficient.p_value, self.alpha, subject)


@dataclass(frozen=True)
class FitModel:
    repository: Repository[Snapshot]
    select: SelectRows
    charts: Charts

    def __call__(self, request: FitModelRequest, deadline: Deadline) -> FittedModel:
        with examining(self.repository, self.select, request, deadline) as rows:
            plan = _plan(rows.data, rows.selection, request)
            allows_for_repeats = request.cluster_column or request.random_intercept
            rows.admit(plan.rows_need, None if allows_for_repeats else "Pass it as cluster_column.")
            fitted = ModelReading(rows.data, rows.selection, plan).fitted(deadline)
            rows.vet(plan.rows_need, fitted.read, request.on_invalid)
            trace = rows.trace("fit_model", plan.arguments(), fitted.read)

        findings = report(fitted.fit, [*rows.warnings, *diagnostics.lax_alpha(request.alpha)])
        chart = forest_of(findings) if request.chart else None
        chart_warnings = self.charts.warnings(chart) if chart else []
        return FittedModel(
            **dict(findings, warnings=[*findings.warnings, *chart_warnings]),
            **dict(trace),
            image=self.charts.draw(chart) if chart else None,
        )


def _plan(data: Glimpses, selection: Selection, request: Specification) -> ModelPlan:
    specification = checked_against(request, selection.table)
    # With the outcome, so that the scan can plan itself from the same glimpse.
    columns = [*explanatory_columns(specification), specification.outcome_column]
    glimpse = data.glimpse(selection, columns)
    return ModelPlan.of(specification, selection.table, glimpse)

from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.vetting import refuse_secrets
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.experiments import wording
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.metrics import without_crossed
from stat_agent_mcp.domain.experiments.readout import readout
from stat_agent_mcp.domain.experiments.results import Readout
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.wire.images import Illustrated
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.selecting import SelectRows
from stat_agent_mcp.use_cases.tracing import Trace, trace

_NAME_THE_UNIT = "If that is what was randomised, pass it as unit_column."
_PART_UNITS = "A cap on rows cuts through units, so their sums are too low. Use scope='all'."


class AnalyzeExperimentRequest(Experiment, RowArguments):
    chart: bool = Field(False, description="Attach a forest plot of the lifts.")


class ExperimentResult(Illustrated, Trace, Readout):
    pass


@dataclass(frozen=True)
class AnalyzeExperiment:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: AnalyzeExperimentRequest, deadline: Deadline) -> ExperimentResult:
        with self.repository.read(deadline) as data:
            selection = self.select(data, request)
            experiment = request.checked_against(selection.table)
            need, by_segment = experiment.need(), experiment.need(by_segment=True)
            refuse_secrets(by_segment)
            units = [] if need.unit else diagnostics.unit_columns(selection.table, by_segment)
            glimpse = data.glimpse(selection, [*by_segment.columns, *units])
            whole = data.summarise(selection, need)
            segments = data.summarise(selection, by_segment) if by_segment.categories else None
            provenance = data.provenance(selection.table)
        found = readout(experiment, whole, segments, glimpse)
        chart = wording.forest(found) if request.chart else None
        is_capped = whole.extraction.truncated or whole.extraction.sampled
        warnings = [
            *selection.warnings,
            *whole.extraction.warnings(),
            *([_PART_UNITS] if need.unit and is_capped else []),
            *diagnostics.repeated_units(units, glimpse, _NAME_THE_UNIT),
            *diagnostics.lax_alpha(experiment.alpha),
            *found.warnings,
            *(self.charts.warnings(chart) if chart else []),
        ]
        account = without_crossed(whole.census.account, whole.summary.crossed_rows)
        read = Summarised(
            [part.summary for part in (whole, segments) if part],
            Census(account),
            whole.extraction,
        )
        arguments = experiment.model_dump(include=set(Experiment.model_fields), exclude_none=True)
        return ExperimentResult(
            **dict(found, warnings=warnings),
            **trace("analyze_experiment", arguments, selection, read, provenance),
            image=self.charts.draw(chart) if chart else None,
        )

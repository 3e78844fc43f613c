from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.experiments import wording
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.metrics import without_crossed
from stat_agent_mcp.domain.experiments.readout import readout
from stat_agent_mcp.domain.experiments.results import Readout
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.measures import Measurements
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.wire.models import parse
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, ToolCall, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import examining, explaining_refusals, with_tried_calls
from stat_agent_mcp.use_cases.selecting import SelectRows

_PART_UNITS = "A cap on rows cuts through units, so their sums are too low. Use scope='all'."


class AnalyzeExperimentRequest(Experiment, RowArguments):
    chart: bool = Field(False, description="Attach a forest plot of the lifts.")


class ExperimentResult(Illustrated, Trace, Readout, Analysis):
    def p_values(self) -> Iterator[PValue]:
        asked = parse(AnalyzeExperimentRequest, self.receipt.request, self.receipt.tool)
        columns = {x.label: (asked.grouping_column, *x.measure.numbers) for x in asked.metrics}
        for x in [*self.comparisons, *self.segment_comparisons]:
            arms = {(self.control_value, x.control_size), (x.treatment, x.treatment_size)}
            # The baseline tells apart segments in which neither arm differs from the other.
            level = max(abs(x.control_mean), abs(x.treatment_mean))
            yield PValue(
                x.label, x.p_value, self.alpha, (columns[x.metric], frozenset(arms), level)
            )


@dataclass(frozen=True)
class AnalyzeExperiment:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: AnalyzeExperimentRequest, deadline: Deadline) -> ExperimentResult:
        return with_tried_calls(self._read_out, request, deadline)

    def _read_out(self, request: AnalyzeExperimentRequest, deadline: Deadline) -> ExperimentResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            experiment = request.checked_against(rows.table)
            rows.admit(experiment.need(by_segment=True))
            metrics = [rows.naming(x, x.column, "success_value") for x in experiment.metrics]
            experiment = rows.naming(
                experiment, experiment.grouping_column, "control_value", "treatment_values"
            ).model_copy(update={"metrics": metrics})
            need, by_segment = experiment.need(), experiment.need(by_segment=True)
            whole = rows.summarise(need)
            segments = rows.summarise(by_segment) if by_segment.categories else None
            rows.vet(need, whole, "error")
            arguments = experiment.model_dump(include={*Experiment.model_fields}, exclude_none=True)
            read = _together(whole, segments)
            trace = rows.trace("analyze_experiment", arguments, read)
            structure = rows.understand(experiment.question(), whole)
            sample = rows.whole_units(need, need.unit, sum(whole.summary.sizes.values()))

        is_capped = whole.extraction.truncated or whole.extraction.sampled
        remarks: list[Remark] = [
            *rows.warnings,
            *structure,
            *([_PART_UNITS] if need.unit and is_capped else []),
            *diagnostics.lax_alpha(experiment.alpha),
        ]
        call = ToolCall.of("analyze_experiment", request)
        with explaining_refusals(structure):
            found = readout(experiment, whole, segments, sample.cells, remarks, call)
        chart = wording.forest(found) if request.chart else None
        warnings = [*found.warnings, *(self.charts.warnings(chart) if chart else [])]
        complete_cases = [part.of_complete_cases() for part in read.summary]
        return ExperimentResult(
            **dict(found, warnings=warnings),
            **dict(trace, receipt=trace.receipt.formerly([complete_cases, read.census.account])),
            image=self.charts.draw(chart) if chart else None,
        )


def _together(
    whole: Summarised[Measurements], segments: Summarised[Measurements] | None
) -> Summarised[list[Measurements]]:
    account = without_crossed(whole.census.account, whole.summary.crossed_rows)
    summaries = [part.summary for part in (whole, segments) if part]
    return Summarised(summaries, Census(account), whole.extraction)

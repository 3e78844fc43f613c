from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.checks import diagnostics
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
from stat_agent_mcp.domain.wire.results import Analysis, Illustrated, PValue, Trace
from stat_agent_mcp.ports.charts import Charts
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.examining import examining
from stat_agent_mcp.use_cases.selecting import SelectRows

_NAME_THE_UNIT = "If that is what was randomised, pass it as unit_column."
_PART_UNITS = "A cap on rows cuts through units, so their sums are too low. Use scope='all'."


class AnalyzeExperimentRequest(Experiment, RowArguments):
    chart: bool = Field(False, description="Attach a forest plot of the lifts.")


class ExperimentResult(Illustrated, Trace, Readout, Analysis):
    def p_values(self) -> Iterator[PValue]:
        for comparison in [*self.comparisons, *self.segment_comparisons]:
            yield PValue(comparison.label, comparison.p_value, self.alpha)


@dataclass(frozen=True)
class AnalyzeExperiment:
    repository: Repository[Summaries]
    select: SelectRows
    charts: Charts

    def __call__(self, request: AnalyzeExperimentRequest, deadline: Deadline) -> ExperimentResult:
        with examining(self.repository, self.select, request, deadline) as rows:
            experiment = request.checked_against(rows.table)
            need, by_segment = experiment.need(), experiment.need(by_segment=True)
            rows.admit(by_segment)
            whole = rows.summarise(need)
            segments = rows.summarise(by_segment) if by_segment.categories else None
            rows.vet(need, whole, "error")
            arguments = experiment.model_dump(include={*Experiment.model_fields}, exclude_none=True)
            trace = rows.trace("analyze_experiment", arguments, _together(whole, segments))

        found = readout(experiment, whole, segments, rows.glimpse)
        chart = wording.forest(found) if request.chart else None
        is_capped = whole.extraction.truncated or whole.extraction.sampled
        warnings = [
            *rows.warnings,
            *([_PART_UNITS] if need.unit and is_capped else []),
            *diagnostics.lax_alpha(experiment.alpha),
            # The read by segment is vetted too, and finds the same in the arms' column.
            *(warning for warning in found.warnings if warning not in rows.warnings),
            *(self.charts.warnings(chart) if chart else []),
        ]
        return ExperimentResult(
            **dict(found, warnings=warnings),
            **dict(trace),
            image=self.charts.draw(chart) if chart else None,
        )


def _together(
    whole: Summarised[Measurements], segments: Summarised[Measurements] | None
) -> Summarised[list[Measurements]]:
    account = without_crossed(whole.census.account, whole.summary.crossed_rows)
    summaries = [part.summary for part in (whole, segments) if part]
    return Summarised(summaries, Census(account), whole.extraction)

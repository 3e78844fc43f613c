"""Released helpers that the product no longer uses, kept for programs that import them."""

from collections.abc import Iterable, Iterator, Sequence

from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.evidence import Breakdown, Evidence, Preparation
from stat_agent_mcp.domain.experiments.metrics import MeasuredMetric
from stat_agent_mcp.domain.experiments.readout import read_out
from stat_agent_mcp.domain.experiments.results import Readout
from stat_agent_mcp.domain.names import is_secret, may_name_a_unit
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.measures import Measurements
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import is_missing_number, quoted
from stat_agent_mcp.domain.wire.results import ToolCall


def unit_columns(table: Table, need: Need[object]) -> list[str]:
    names = (column.name for column in table.columns if table.primary_key != (column.name,))
    return [x for x in names if may_name_a_unit(x) and not is_secret(x) and x not in need.columns][
        :4
    ]


def repeated_units(columns: Sequence[str], glimpse: Glimpse, remedy: str) -> Iterator[str]:
    for column in columns:
        ids = [cell for cell in glimpse[column] if not is_missing_number(cell)]
        if 4 <= len(set(ids)) < len(ids):
            yield f"Column {quoted(column)} repeats, so the rows may not be independent. {remedy}"
            return


Read = Summarised[Measurements]


def readout(
    experiment: Experiment,
    whole: Read,
    segments: Read | None,
    glimpse: Glimpse,
    remarks: Iterable[Remark] = (),
) -> Readout:
    def breakdown(read: Read, *, by_segment: bool) -> Breakdown:
        parts = experiment.metrics, experiment.need(by_segment=by_segment).parts
        each = zip(*parts, read.summary.measured, strict=True)
        by_unit = bool(experiment.unit_column)
        return Breakdown(read.summary.sizes, [MeasuredMetric(*x, by_unit=by_unit) for x in each])

    evidence = Evidence(
        arms=list(whole.census.spellings[experiment.grouping_column]),
        whole=breakdown(whole, by_segment=False),
        by_segment=breakdown(segments, by_segment=True) if segments else None,
        prepared={metric.label: Preparation(glimpse) for metric in experiment.metrics},
        crossed_units=whole.summary.crossed_units,
        crossed_rows=whole.summary.crossed_rows,
    )
    return read_out(experiment, evidence, remarks, ToolCall.of("analyze_experiment", experiment))

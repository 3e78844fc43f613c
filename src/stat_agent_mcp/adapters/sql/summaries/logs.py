"""What a log of events holds, from one scan."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from stat_agent_mcp.adapters.sql.cells import Cell
from stat_agent_mcp.adapters.sql.long_cells import LISTED
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.adapters.sql.statements import TRUE, Aggregation, all_of, unless, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.summarising.accounting import Census, NumberCensus
from stat_agent_mcp.domain.summarising.cohorts import EventKind, KindCensus, LogCensus, LogCensusOf
from stat_agent_mcp.domain.summarising.needs import Summarised


class _Reading(NamedTuple):
    cell: Cell
    number: str
    is_missing: str


@reducers.register(LogCensusOf)
def log_census(rows: SelectedRows, need: LogCensusOf) -> Summarised[LogCensus]:
    scan = Aggregation(rows.relation, (), "", optimization_fence=rows.dialect.optimization_fence)
    time = rows.cell(need.time)
    instant = scan.input(time.instant)
    examined, *ends = scan.add("count", "*"), scan.add("min", instant), scan.add("max", instant)

    def ask(kind: EventKind) -> Callable[[Record], KindCensus]:
        holds = (
            f"{scan.input(when(rows.condition(kind.filter), '1', '0'))} = 1"
            if kind.filter
            else TRUE
        )
        events = scan.add("count", when(holds, "1"))
        times = _ask_census(scan, holds, _Reading(time, time.instant, time.lacks_time))
        cells = {column: rows.cell(column) for column in kind.amounts}
        amounts = {
            column: _ask_census(scan, holds, _Reading(x, x.number, x.is_missing(words_too=True)))
            for column, x in cells.items()
        }
        return lambda found: KindCensus(
            found[events],
            replace(times(found), spelled_as_text=0),
            {column: read(found) for column, read in amounts.items()},
        )

    kinds = [*map(ask, need.kinds)]
    [found] = rows.session.run(scan.sql())
    earliest, latest = (None if found[at] is None else int(found[at]) for at in ends)
    summary = LogCensus(earliest, latest, tuple(read(found) for read in kinds))
    return rows.summarised(summary, Census.of_every_row(found[examined]))


def _ask_census(
    scan: Aggregation, holds: str, reading: _Reading
) -> Callable[[Record], NumberCensus]:
    number, stored = scan.input(reading.number), reading.cell.stored
    present = scan.input(when(unless(reading.is_missing), "1", "0"))
    is_invalid = all_of([holds, f"{number} IS NULL", f"{present} = 1"])
    numbers, invalid = (
        scan.add("count", when(holds, number)),
        scan.add("count", when(is_invalid, "1")),
    )
    if not reading.cell.may_be_text:
        return lambda found: NumberCensus(found[numbers], 0, found[invalid])
    text = scan.input(when(stored.is_text, stored.text))
    spelled = scan.add("count", when(all_of([holds, f"{number} IS NOT NULL"]), text))
    example = scan.add("min", when(is_invalid, f"substr({text}, 1, {LISTED.characters})"))
    return lambda found: NumberCensus(*(found[at] for at in (numbers, spelled, invalid, example)))

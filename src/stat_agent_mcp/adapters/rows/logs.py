"""What a log of events holds."""

from __future__ import annotations

from dataclasses import replace

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.filters import passing
from stat_agent_mcp.adapters.rows.frame import FrameRows, number_census
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.instants import instant_of
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.accounting import Census, NumberCensus
from stat_agent_mcp.domain.summarising.cohorts import EventKind, KindCensus, LogCensus, LogCensusOf
from stat_agent_mcp.domain.summarising.needs import Summarised


@reducers.register(LogCensusOf)
def log_census(rows: FrameRows, need: LogCensusOf) -> Summarised[LogCensus]:
    frame = rows.frame
    instants = [*map(instant_of, frame[need.time])]

    def census(cells: pd.Series, numbers: object) -> NumberCensus:
        missing = cells.map(values.is_missing_number).astype(bool)
        return number_census(cells, pd.Series(numbers, cells.index, float), missing)

    def of_kind(kind: EventKind) -> KindCensus:
        holds = [True] * len(frame)
        if kind.filter:
            holds = passing(kind.filter, list(frame[kind.filter.column]))
        own = frame[np.array(holds, dtype=bool)]
        times = census(own[need.time], [x for x, y in zip(instants, holds, strict=True) if y])
        amounts = {x: census(own[x], [*map(values.number_of, own[x])]) for x in kind.amounts}
        return KindCensus(len(own), replace(times, spelled_as_text=0), amounts)

    known = [x for x in instants if x is not None]
    summary = LogCensus(
        min(known, default=None), max(known, default=None), tuple(map(of_kind, need.kinds))
    )
    return Summarised(summary, Census.of_every_row(len(frame)), rows.extraction)

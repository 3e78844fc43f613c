"""Several measures from the same rows, rolled up to units if there are any."""

from collections import Counter
from collections.abc import Callable

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments, Key, Moments

_ROLLUPS: dict[str, Callable[[Array], float]] = {
    "sum": lambda values: values.sum(),
    "count": len,
    "min": lambda values: values.min(),
    "range": lambda values: values.max() - values.min(),
}


@reducers.register(MeasuresOf)
def measures(rows: FrameRows, need: MeasuresOf) -> Summarised[Measurements]:
    rows, without_unit = rows.having(need.unit) if need.unit else (rows, 0)
    units = list(rows.frame[need.unit]) if need.unit else list(range(len(rows.frame)))
    crossed = _units_in_several_groups(rows, need, units)
    included = rows.included(need)
    members = [(key, units[at]) for key, at in zip(included.keys, included.positions, strict=True)]
    kept = [(key, unit) for key, unit in members if unit not in crossed]

    def measured(measure: Measure) -> Measured:
        own = rows.included(measure)
        grouped: dict[Key, dict[object, list[Array]]] = {}
        for key, at, values in zip(own.keys, own.positions, own.matrix, strict=True):
            if units[at] not in crossed:
                grouped.setdefault(key, {}).setdefault(units[at], []).append(values)
        return Measured(_moments(measure, grouped, rolled_up=bool(need.unit)), own.census)

    measurements = Measurements(
        dict(Counter(key for key, _ in set(kept))),
        tuple(map(measured, need.parts)),
        crossed_units=len({(key[1:], unit) for key, unit in members if unit in crossed}),
        crossed_rows=len(members) - len(kept),
    )
    census = included.census.with_null_rows(without_unit)
    return Summarised(measurements.with_null_rows(without_unit), census, rows.extraction)


def _units_in_several_groups(rows: FrameRows, need: MeasuresOf, units: list[object]) -> set[object]:
    grouped = rows.included(Need(by=need.by))
    pairs = {(units[at], key) for key, at in zip(grouped.keys, grouped.positions, strict=True)}
    return {unit for unit, groups in Counter(unit for unit, _ in pairs).items() if groups > 1}


def _moments(
    measure: Measure, grouped: dict[Key, dict[object, list[Array]]], *, rolled_up: bool
) -> GroupedMoments | None:
    def variables(rows: list[Array]) -> list[float]:
        if not rolled_up:
            return list(rows[0])
        columns = dict(zip(measure.numbers, np.array(rows).T, strict=True))
        return [_ROLLUPS[function](columns[column]) for function, column in measure.rollups]

    try:
        return {
            key: Moments.from_rows(np.array([variables(rows) for rows in units.values()], float))
            for key, units in grouped.items()
        }
    except StatError:
        return None

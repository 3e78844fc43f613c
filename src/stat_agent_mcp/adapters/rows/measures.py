"""Several measures from the same rows, rolled up to units if there are any."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, Included
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments, Key, Moments
from stat_agent_mcp.domain.values import is_missing_number

_ROLLUPS: dict[str, Callable[[Array], float]] = {
    "sum": lambda values: values.sum(),
    "count": len,
    "min": lambda values: values.min(),
    "range": lambda values: values.max() - values.min(),
}

_Cases = dict[tuple[Key, object], list[Array]]
"""The numbers on the rows of each unit, in each key. Without units, every row is one."""


@reducers.register(MeasuresOf)
def measures(rows: FrameRows, need: MeasuresOf) -> Summarised[Measurements]:
    rows, without_unit = rows.having(need.unit) if need.unit else (rows, 0)
    units = list(rows.frame[need.unit]) if need.unit else list(range(len(rows.frame)))
    crossed = units_in_several_groups(rows, need, units)
    included = rows.included(need)
    members = [(key, units[at]) for key, at in zip(included.keys, included.positions, strict=True)]
    kept = [(key, unit) for key, unit in members if unit not in crossed]

    measurements = Measurements(
        dict(Counter(key for key, _ in set(kept))),
        tuple(_measured(rows, need, part, units, crossed) for part in need.parts),
        crossed_units=len({(key[1:], unit) for key, unit in members if unit in crossed}),
        crossed_rows=len(members) - len(kept),
    )
    census = included.census.with_null_rows(without_unit)
    return Summarised(measurements.with_null_rows(without_unit), census, rows.extraction)


def units_in_several_groups(
    rows: FrameRows, need: Need[object], units: list[object]
) -> set[object]:
    grouped = rows.included(Need(by=need.by))
    pairs = {(units[at], key) for key, at in zip(grouped.keys, grouped.positions, strict=True)}
    return {unit for unit, groups in Counter(unit for unit, _ in pairs).items() if groups > 1}


def _measured(
    rows: FrameRows, need: MeasuresOf, measure: Measure, units: list[object], crossed: set[object]
) -> Measured:
    def cases(included: Included) -> _Cases:
        found: _Cases = {}
        for key, at, values in zip(included.keys, included.positions, included.matrix, strict=True):
            if units[at] not in crossed:
                found.setdefault((key, units[at]), []).append(values)
        return found

    complete = rows.included(measure)
    with_covariate, by_unit = cases(complete), bool(need.unit)
    lacking: _Cases = {}
    if not (covariate := measure.covariate):
        measured = Measured(_moments(measure, with_covariate, by_unit), complete.census)
    else:
        plain = measure.without_covariate
        gaps = _where_missing(rows, plain, covariate).included(plain)
        known = cases(rows.included(replace(plain, numbers=(covariate,), success=None)))
        for case, outcomes in cases(gaps).items():
            if case not in known:
                lacking[case] = outcomes
                continue
            # NaN stands for a number that a row does not add to its unit.
            own = with_covariate.setdefault(
                case, [np.append(outcomes[0] * np.nan, x) for x in known[case]]
            )
            own += [np.append(x, np.nan) for x in outcomes]
        measured = Measured(_moments(measure, with_covariate, by_unit), complete.census).joined_by(
            Measured(_moments(plain, lacking, by_unit), gaps.census)
        )
    return measured


def _where_missing(rows: FrameRows, measure: Measure, column: str) -> FrameRows:
    """The same rows, with the measure's numbers only where they lack the column."""
    frame = rows.frame.copy()
    frame.loc[~frame[column].map(is_missing_number).astype(bool), list(measure.numbers)] = None
    return replace(rows, frame=frame)


def _moments(measure: Measure, cases: _Cases, by_unit: bool) -> GroupedMoments | None:
    def variables(rows: list[Array]) -> Sequence[float]:
        if not by_unit:
            numbers = dict(zip(measure.numbers, rows[0][:, None], strict=True))
            return [term.evaluate(numbers)[0] for term in measure.variables]
        columns = {
            c: x[~np.isnan(x)] for c, x in zip(measure.numbers, np.array(rows).T, strict=True)
        }
        first, *others = (_ROLLUPS[function](columns[x]) for function, x in measure.rollups)
        return [first if measure.cap is None else min(first, measure.cap), *others]

    grouped: dict[Key, list[Sequence[float]]] = {}
    for (key, _), rows in cases.items():
        grouped.setdefault(key, []).append(variables(rows))
    try:
        return {key: Moments.from_rows(np.array(x, float)) for key, x in grouped.items()}
    except StatError:
        return None

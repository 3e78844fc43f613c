"""A metric's cap, and its quantile with the spread that its units give it."""

from dataclasses import replace

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, Included
from stat_agent_mcp.adapters.rows.measures import units_in_several_groups
from stat_agent_mcp.adapters.rows.order_statistics import ranked_values
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Key
from stat_agent_mcp.domain.summarising.unit_quantiles import (
    CapOf,
    QuantileSpread,
    QuantileSpreadOf,
    ShareBelow,
    UnitQuantile,
)


@reducers.register(CapOf)
def cap(rows: FrameRows, need: CapOf) -> Summarised[float | None]:
    included, units = _with_units(rows, need)
    totals = np.bincount(units.astype(int), included.matrix[:, 0])
    others = totals[totals != 0]
    found = ranked_values(others, need.ranks).quantile(need.quantile) if len(others) else None
    return included.summarised(found)


@reducers.register(QuantileSpreadOf)
def spreads(rows: FrameRows, need: QuantileSpreadOf) -> Summarised[dict[Key, QuantileSpread]]:
    def spread(group: Array) -> QuantileSpread:
        values, units = group[:, 0], pd.factorize(group[:, 1])[0]
        ranked = ranked_values(values, need.ranks)
        b, n = np.bincount(units, values <= need.threshold(ranked)), np.bincount(units)
        share = ShareBelow(len(n), *(round(x.sum()) for x in (b, n, b * b, b * n, n * n)))
        further = ranked_values(values, lambda _: need.further_ranks(ranked, share))
        return need.spread(ranked, share, further)

    included, units = _with_units(rows, need)
    return included.per_key(np.column_stack([included.matrix[:, 0], units]), spread)


def _with_units(rows: FrameRows, need: UnitQuantile[object]) -> tuple[Included, Array]:
    """The included rows, and a number for each that those of one unit share."""
    if not need.unit:
        included = rows.included(need)
        return included, np.arange(len(included.keys), dtype=float)
    rows, without = rows.having(need.unit)
    units = list(rows.frame[need.unit])
    crossed = units_in_several_groups(rows, need, units)
    frame = rows.frame[np.array([unit not in crossed for unit in units], dtype=bool)]
    kept = replace(rows, frame=frame).included(need)
    census = rows.included(need).census.including_only(len(kept.keys)).with_null_rows(without)
    codes, _ = pd.factorize(frame[need.unit].to_numpy()[kept.positions])
    return replace(kept, census=census), codes.astype(float)

"""A summary of each unit's means."""

from dataclasses import replace
from typing import TypeVar

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.units import CROSSED, UnitMeansOf

S = TypeVar("S")


@reducers.register(UnitMeansOf)
def unit_means(rows: FrameRows, need: UnitMeansOf[S]) -> Summarised[S]:
    rows, without = rows.having(need.unit)
    included = rows.included(need)
    units, _ = pd.factorize(rows.frame[need.unit].to_numpy()[included.positions])
    sizes, labels = np.bincount(units, included.counts), need.group_labels(included.keys)
    means = {
        x: np.bincount(units, included.counts * y) / sizes for x, y in included.numbers.items()
    }
    frame = pd.DataFrame({name: need.rounded(name).evaluate(means) for name in means})
    if need.by:
        positions = {label: position for position, label in enumerate(labels)}
        groups = pd.Series([positions[label] for (label,) in included.keys]).groupby(units)
        frame[need.by] = groups.min().where(groups.min() == groups.max(), CROSSED)
    rolled_up = replace(rows, frame=frame.astype(object))
    of_units = reducers[type(need.need)](rolled_up, need.over_positions(labels))
    return need.answer(of_units, labels, included.census.with_null_rows(without))

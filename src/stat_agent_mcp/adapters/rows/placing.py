"""Each row's class and its place on an axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.axes import AlongAxis, Axis, Groups, RowClass, account_of
from stat_agent_mcp.domain.summarising.summaries import Array


def placed(
    rows: FrameRows,
    need: AlongAxis[object],
    *,
    null: Sequence[Any] = (),
    unselected: Sequence[Any] = (),
    invalid: Sequence[Any] = (),
) -> pd.DataFrame:
    """Its class s, value t, place p, count c, weight w and unit u. The rest are further faults."""
    frame, size = rows.frame, len(rows.frame)
    lacks_place, value, place = on_axis(rows, need.axis)
    count, weight = (
        np.array([need.number_of(x, cell) for cell in frame[x]], float) if x else np.ones(size)
        for x in (need.count, need.weight)
    )
    required = filter(None, [need.unit, *need.multipliers])
    faults: dict[int, list[Any]] = {
        RowClass.NULL: [lacks_place, *(is_missing(frame[x]) for x in required), *null],
        RowClass.UNSELECTED: [~np.isnan(value) & np.isnan(place), *unselected],
        RowClass.INVALID: [np.isnan(value * count * weight), *invalid],
    }
    classes = np.select([np.any(x, axis=0) for x in faults.values()], [*map(np.array, faults)], 0)
    units = pd.factorize(frame[need.unit].to_numpy())[0] if need.unit else np.arange(size)
    return pd.DataFrame({"s": classes, "t": value, "p": place, "c": count, "w": weight, "u": units})


def account(table: pd.DataFrame) -> RowAccount:
    return account_of(table["s"].value_counts().to_dict())


def is_missing(cells: pd.Series) -> Any:
    return np.array([values.is_missing_number(cell) for cell in cells], dtype=bool)


def on_axis(rows: FrameRows, axis: Axis | None) -> tuple[Any, Array, Array]:
    """Whether each cell is missing, its value and its place."""
    zeros = np.zeros(len(rows.frame))
    if axis is None:
        return zeros > 0, zeros, zeros
    if isinstance(axis, Groups):
        labels, places = rows.labels(axis.column), {x: at for at, x in enumerate(axis.labels)}
        found = [None if label is None else places.get(label) for label in labels]
        return np.array([x is None for x in labels], bool), zeros, np.array(found, float)
    read = [*map(axis.value_of, rows.frame[axis.column])]
    at = [None if value is None else axis.place_of(value) for value in read]
    return is_missing(rows.frame[axis.column]), np.array(read, float), np.array(at, float)

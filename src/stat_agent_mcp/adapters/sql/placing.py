"""Each row's class and its place on an axis, in SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import (
    FALSE,
    NULL,
    Relation,
    aliased,
    all_of,
    any_of,
    bound,
    lookup,
    nested,
    position_of,
    unless,
    when,
)
from stat_agent_mcp.domain.summarising.axes import AlongAxis, Axis, Edges, Groups, RowClass, Steps


@dataclass(frozen=True)
class Faults:
    """Further reasons to leave a row out. `null` is over the table, and the others over inputs."""

    null: Sequence[str] = ()
    unselected: Sequence[str] = ()
    invalid: Sequence[str] = ()


def placed(
    rows: SelectedRows,
    need: AlongAxis[object],
    inputs: Mapping[str, str],
    faults: Faults | None = None,
) -> Relation:
    """The inputs, with the class s, value t and place p, and any count c, weight w and unit u."""
    faults, (lacks_place, value) = faults or Faults(), on_axis(rows, need.axis)
    required = map(rows.cell, filter(None, [need.unit, *need.multipliers]))
    lacks = any_of([lacks_place, *(x.is_missing(words_too=True) for x in required), *faults.null])
    own = {"t": value, "lacks": when(lacks, "1", "0"), **inputs}
    own |= {"u": rows.cell(need.unit).identity} if need.unit else {}
    multipliers = {
        name: rows.dialect.double(rows.cell(column).multiplier(whole=name == "c"))
        for name, column in (("c", need.count), ("w", need.weight))
        if column
    }
    read = nested(rows.relation.select(aliased(own | multipliers), rows.dialect.optimization_fence))
    is_unreadable = FALSE if isinstance(need.axis, Groups) else "t IS NULL"
    classes = {
        RowClass.NULL: "lacks = 1",
        RowClass.UNSELECTED: any_of(
            [all_of([unless(is_unreadable), "p IS NULL"]), *faults.unselected]
        ),
        RowClass.INVALID: any_of([*(f"{x} IS NULL" for x in ("t", *multipliers)), *faults.invalid]),
    }
    cases = " ".join(f"WHEN {holds} THEN {name:d}" for name, holds in classes.items())
    with_place = nested(read.select(["r.*", f"{_place(rows, need.axis)} AS p"]))
    return nested(with_place.select(["r.*", f"CASE {cases} ELSE {RowClass.INCLUDED:d} END AS s"]))


def on_axis(rows: SelectedRows, axis: Axis | None) -> tuple[str, str]:
    """Whether the cell is missing, and its value. That of a group is its place."""
    if axis is None:
        return FALSE, "0"
    cell = rows.cell(axis.column)
    if isinstance(axis, Groups):
        is_missing = lacks_label(rows, axis.column)
        place = position_of(cell.has_label_in([label]) for label in axis.labels)
        return is_missing, place
    if axis.of_times:
        return cell.lacks_time, cell.instant
    return cell.is_missing(words_too=True), rows.dialect.double(cell.number)


def lacks_label(rows: SelectedRows, column: str) -> str:
    return rows.cell(column).is_missing(words_too=rows.words_are_missing(column))


def _place(rows: SelectedRows, axis: Axis | None) -> str:
    if isinstance(axis, Steps):
        since = rows.dialect.double(f"t - {bound(axis.origin)}")
        is_inside = (
            f"t >= {bound(axis.origin)} AND t < {bound(axis.origin + axis.count * axis.length)}"
        )
        return when(is_inside, f"floor({since} / {bound(axis.length)})")
    if isinstance(axis, Edges):
        places = (NULL if place is None else str(place) for place in axis.places)
        return lookup("t", [*map(bound, axis.edges)], [NULL, *places, NULL])
    return "t"

"""SQL that cuts a cell of a caller's query to what a reply can show, whatever its type."""

from typing import Any

from stat_agent_mcp.adapters.sql.querying import LARGEST_PARSED_CELL, LONGEST_CELL

_UNSIZED = {"list", "array", "map", "struct", "tuple", "union", "variant", "bit", "geometry"}
_MOST_ITEMS = LONGEST_CELL // 2
"""With their commas, more than a reply shows."""


def bounded(name: str, kind: Any) -> list[str]:
    """The cell where it is small, and the start of its text where it is not."""
    if kind.id in {"varchar", "bignum"}:
        return [f"substr(CAST({name} AS VARCHAR), 1, {LONGEST_CELL + 1})"]
    if kind.id == "blob":
        size = f"octet_length({name})"
        start = f"'<' || {size} || ' bytes>'"
    elif kind.id in _UNSIZED:
        name = _leading_items(name, kind)
        size = f"strlen(CAST({name} AS VARCHAR))"
        start = f"substr(CAST({name} AS VARCHAR), 1, {LONGEST_CELL + 1})"
    else:
        return [name]
    # No CASE takes an ARRAY, even deep in a struct, but indexing a list does.
    return [
        f"[{name}][CASE WHEN {size} <= {LARGEST_PARSED_CELL} THEN 1 END]",
        f"CASE WHEN {size} > {LARGEST_PARSED_CELL} THEN {start} END",
    ]


def _leading_items(value: str, kind: Any, depth: int = 0) -> str:
    """Spelling out a list of millions would take seconds, in which DuckDB heeds no interrupt."""
    item = f"item{depth}"
    if kind.id in {"list", "array"}:
        inner = _leading_items(item, kind.children[0][1], depth + 1)
        leading = f"list_slice({value}, 1, {_MOST_ITEMS})"
        return leading if inner == item else f"list_transform({leading}, lambda {item}: {inner})"
    if kind.id == "map":
        return f"map_from_entries(list_slice(map_entries({value}), 1, {_MOST_ITEMS}))"
    if kind.id == "struct":
        fields = {'"' + name.replace('"', '""') + '"': x for name, x in kind.children if name}
        cut = {x: _leading_items(f"({value}).{x}", own, depth + 1) for x, own in fields.items()}
        changes = [f"{x} := {sql}" for x, sql in cut.items() if sql != f"({value}).{x}"]
        if changes:
            updated = f"struct_update({value}, {', '.join(changes)})"
            return f"[{updated}][CASE WHEN {value} IS NOT NULL THEN 1 END]"
    return value

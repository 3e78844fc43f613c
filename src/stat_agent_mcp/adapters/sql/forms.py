"""The one type in which a column is copied, from an engine whose cells may each have another."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Flag, StrEnum, auto

from stat_agent_mcp.adapters.sql.long_cells import was_cut
from stat_agent_mcp.domain.selection import Selection, Source
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.tables import Column
from stat_agent_mcp.domain.values import is_missing_number


class Use(Flag):
    """How a scan reads a column, which may be in both ways."""

    STORED = auto()
    """To group, match or filter by."""
    AMOUNT = auto()


Uses = Mapping[str, Use]


class Form(StrEnum):
    INTEGER = auto()
    LONG = auto()
    """Integers, of which some are too long for a double."""
    REAL = auto()
    """Also whole numbers, as far as a double holds them exactly."""
    TEXT = auto()
    AMOUNT = auto()
    """As REAL, with a blank or a word such as NA as NULL. It serves only for arithmetic."""

    def serves(self, use: Use) -> bool:
        if self in {Form.TEXT, Form.LONG}:
            # Engines differ in the last digit of a number that they parse or round.
            return use is Use.STORED
        return self is not Form.AMOUNT or use is Use.AMOUNT

    def widened(self, use: Use) -> "Form":
        """What to try next, if a later cell did not suit this one."""
        return self if self is Form.TEXT else Form.AMOUNT if use is Use.AMOUNT else Form.REAL


def form_of(column: Column, cells: Sequence[object], use: Use) -> Form | None:
    """What a few cells suggest, or None if no form holds them."""
    types = {type(cell) for cell in cells if cell is not None}
    if not types:
        return Form.REAL if column.kind.is_numeric or Use.AMOUNT in use else Form.TEXT
    if types <= {int, float}:
        return Form.INTEGER if types == {int} else Form.REAL
    if use is Use.AMOUNT:
        others = (cell for cell in cells if not isinstance(cell, int | float))
        return Form.AMOUNT if all(map(is_missing_number, others)) else None
    is_short_text = types == {str} and not any(map(was_cut, cells))
    return Form.TEXT if is_short_text and Form.TEXT.serves(use) else None


def uses_of(need: Need[object]) -> Uses:
    numeric = [(x, part.success_of(x)) for part in need.parts for x in part.numeric_columns]
    amounts = {column for column, success in numeric if success is None} - set(need.times)
    indicators = (column for column, success in numeric if success is not None)
    uses = {column: Use.AMOUNT if column in amounts else Use.STORED for column in need.columns}
    return also_stored(uses, [*indicators, *need.labels])


def also_stored(uses: Uses, columns: Iterable[str]) -> Uses:
    return {**uses, **{x: uses.get(x, Use.STORED) | Use.STORED for x in columns}}


def uses_by_selection(sources: Iterable[Source]) -> dict[Selection, Uses]:
    found: dict[Selection, Uses] = {}
    for selection, stored, amounts in sources:
        known = found.get(selection, {})
        summed = {x: known.get(x, Use.AMOUNT) | Use.AMOUNT for x in amounts}
        found[selection] = also_stored({**known, **summed}, stored)
    return found

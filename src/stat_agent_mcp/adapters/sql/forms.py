"""The one type in which a column is copied, from an engine whose cells may each have another."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto

from stat_agent_mcp.adapters.sql.long_cells import was_cut
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.tables import Column
from stat_agent_mcp.domain.values import is_missing_number


class Form(StrEnum):
    INTEGER = auto()
    REAL = auto()
    """Also whole numbers, as far as a double holds them exactly."""
    TEXT = auto()
    AMOUNT = auto()
    """As REAL, with a blank or a word such as NA as NULL. It serves only for arithmetic."""

    def serves(self, *, as_amount: bool) -> bool:
        # Engines differ in the last digit of a number that they parse, and so would receipts.
        return self is not (Form.TEXT if as_amount else Form.AMOUNT)

    def widened(self, *, as_amount: bool) -> "Form":
        """What to try next, if a later cell did not suit this one."""
        return self if self is Form.TEXT else Form.AMOUNT if as_amount else Form.REAL


def form_of(column: Column, cells: Sequence[object], *, as_amount: bool) -> Form | None:
    """What a few cells suggest, or None if no form holds them."""
    types = {type(cell) for cell in cells if cell is not None}
    if not types:
        return Form.REAL if column.kind.is_numeric or as_amount else Form.TEXT
    if types <= {int, float}:
        return Form.INTEGER if types == {int} else Form.REAL
    if as_amount:
        others = (cell for cell in cells if not isinstance(cell, int | float))
        return Form.AMOUNT if all(map(is_missing_number, others)) else None
    return Form.TEXT if types == {str} and not any(map(was_cut, cells)) else None


def amounts_of(need: Need[object], compared: Iterable[str]) -> set[str]:
    """The columns that are only read as numbers. `compared` are those of the filters."""
    uses = [(x, part.success_of(x)) for part in need.parts for x in part.numeric_columns]
    indicators = (column for column, success in uses if success is not None)
    return {column for column, _ in uses}.difference(indicators, need.labels, need.times, compared)

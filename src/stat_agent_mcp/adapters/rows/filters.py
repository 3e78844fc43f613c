"""Filters, applied cell by cell."""

import datetime as dt
import operator
import re
from collections.abc import Sequence

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.filters import (
    Filter,
    NumeralsOf,
    moment_of,
    not_iso_dates,
    padded,
    padded_text,
)
from stat_agent_mcp.domain.timeline import in_utc

_SORTABLE_DATE = re.compile(r"....-..-..[^+-]*")


def passing(condition: Filter, cells: Sequence[object]) -> list[bool]:
    """Whether each cell of a whole column meets the condition."""
    reads_words = not isinstance(condition.threshold, dt.datetime) or not condition.is_ordering
    words_count = reads_words and not values.words_are_missing(cells)
    return [
        condition.op == "is_null"
        if values.is_absent(cell) or (values.is_missing_word(cell) and not words_count)
        else _holds(condition, cell)
        for cell in cells
    ]


def _holds(condition: Filter, cell: object) -> bool:
    if isinstance(condition, NumeralsOf):
        label = values.label_of(cell)
        return isinstance(label, values.Numeral) and label.number in condition.operands
    if condition.is_ordering:
        return _is_ordered(condition, cell)
    if not condition.operands:
        return condition.op == "not_null"
    if isinstance(cell, dt.date):
        found = moment_of(cell.isoformat()) in map(moment_of, condition.operands)
    else:
        moments = [padded_text(moment) for moment in map(moment_of, condition.operands) if moment]
        found = values.label_of(cell) in condition.labels or (
            isinstance(cell, str) and padded(cell) in moments
        )
    return found == (condition.op in {"eq", "in"})


def _is_ordered(condition: Filter, cell: object) -> bool:
    threshold: object = condition.threshold
    comparable: object
    if isinstance(threshold, dt.datetime):
        comparable = _padded_moment(cell, condition.column)
        threshold = padded_text(threshold)
    elif isinstance(threshold, str):
        comparable = cell if isinstance(cell, str) else None
    else:
        comparable = values.exact_number_of(cell)
    return comparable is not None and getattr(operator, condition.op)(comparable, threshold)


def _padded_moment(cell: object, column: str) -> str:
    if isinstance(cell, dt.date) and (moment := moment_of(cell.isoformat())):
        return padded_text(moment)
    if not (isinstance(cell, str) and _SORTABLE_DATE.fullmatch(in_utc(cell).replace("+00:00", ""))):
        raise not_iso_dates(column, cell)
    return padded(cell)

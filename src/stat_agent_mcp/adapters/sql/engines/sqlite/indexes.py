"""Letting an index find a filter's rows. Our own conditions hide their columns from the planner."""

import sqlite3
from collections.abc import Iterator

from stat_agent_mcp.adapters.sql.session import Session
from stat_agent_mcp.adapters.sql.statements import Relation, all_of, bound, nested
from stat_agent_mcp.domain.filters import Filter, NumeralsOf, moment_of
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, Numeral

_FIRST_COLUMNS = """
    SELECT c.name FROM pragma_index_list(:p1) i JOIN pragma_index_info(i.name) c
    WHERE c.seqno = 0 AND NOT i.partial
"""
_OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ROWS_PER_MATCH = 50
"""Looking a row up costs about as much as copying this many."""


def narrowing(session: Session, selection: Selection, rowid: str, rows: int) -> str | None:
    """`rows` is the span of the rowids, which may be far more than their count."""
    table, most = selection.table, rows // _ROWS_PER_MATCH
    indexed = {name for (name,) in session.execute(_FIRST_COLUMNS, [table.name])}
    for column in indexed.union(table.primary_key[:1]).intersection(
        condition.column for condition in selection.filters
    ):
        own = [condition for condition in selection.filters if condition.column == column]
        whole = Relation(session.source(table))
        parts = _candidates(session.dialect.quote(column), own)
        if found := " UNION ALL ".join(whole.where(part).select([rowid]) for part in parts):
            matches = _count(session, f"{found} LIMIT {most + 1}")
            if matches is not None and matches <= most:
                last = whole.select(["1"], f"LIMIT 1 OFFSET {matches * _ROWS_PER_MATCH - 1}")
                if _count(session, last):
                    return f"{rowid} IN ({found})"
    return None


def _count(session: Session, statement: str) -> int | None:
    """None if SQLite cannot plan it, as with a collation that only the file's own program has."""
    try:
        [(count,)] = session.execute(
            *session.dialect.render(nested(statement).select(["count(*)"]))
        )
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_ERROR"):
            raise
        return None
    return int(count)


def _candidates(name: str, conditions: list[Filter]) -> Iterator[str]:
    """Conditions, one of which every row that passes meets, whatever the column's affinity."""
    numeric = []
    for condition in (x for x in conditions if not isinstance(x, NumeralsOf)):
        if condition.is_ordering and _is_plain_number(condition.threshold):
            numeric.append(f"{name} {_OPERATORS[condition.op]} {bound(condition.threshold)}")
        elif condition.op in {"eq", "in"}:
            listed = f"{name} IN ({', '.join(map(bound, condition.labels))})"
            if all(map(_has_one_spelling, condition.labels)):
                yield listed
                return
            numeric += [listed] * all(map(_is_plain_number, condition.labels))
    if numeric:
        yield all_of([*numeric, f"{name} < ''"])
        yield f"{name} >= ''"  # Any text may spell a number.


def _is_plain_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST_EXACT_INTEGER


def _has_one_spelling(label: object) -> bool:
    return isinstance(label, str) and not (isinstance(label, Numeral) or moment_of(label))

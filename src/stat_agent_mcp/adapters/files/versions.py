"""Telling versions, in which 2.10 follows 2.9, from amounts, in which 2.10 is 2.1."""

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.survey import (
    HUNDREDTHS,
    ONE_DECIMAL,
    PADDED_DECIMAL,
    ColumnSurvey,
    Spelling,
)
from stat_agent_mcp.domain.names import may_name_a_version

_SPELLINGS = {Spelling.WHOLE, Spelling.POINT, Spelling.POINT_OR_THOUSANDS}
_ROUND_MINOR = r"\.[1-9][0-9]?0$"


def are_versions(
    conversion: Conversion, name: str, cell: str, column: ColumnSurvey, rows: str
) -> bool:
    """A column with words is text anyway."""
    is_plain = column.spellings <= _SPELLINGS and not column.symbol_example
    if is_plain and may_name_a_version(name):
        query = f"SELECT 1 FROM {rows} WHERE regexp_matches({cell}, '{_ROUND_MINOR}') LIMIT 1"
        return bool(conversion.fetch(query))
    if not is_plain or column.fractions != {ONE_DECIMAL, PADDED_DECIMAL}:
        return False
    short, padded = (
        f"SELECT {cell}{ending} FROM {rows} WHERE regexp_matches({cell}, '{pattern}')"
        for ending, pattern in ((" || '0'", ONE_DECIMAL), ("", PADDED_DECIMAL))
    )
    return bool(conversion.fetch(f"{short} INTERSECT {padded} LIMIT 1"))


def changes_nothing(name: str, cell: str, column: ColumnSurvey) -> str:
    """SQL for whether a further cell leaves these amounts amounts."""
    if may_name_a_version(name):
        return f"NOT regexp_matches({cell}, '{_ROUND_MINOR}')"
    if HUNDREDTHS in column.fractions:
        return "true"
    telling = ONE_DECIMAL if PADDED_DECIMAL in column.fractions else PADDED_DECIMAL
    return f"NOT regexp_matches({cell}, '{telling}')"

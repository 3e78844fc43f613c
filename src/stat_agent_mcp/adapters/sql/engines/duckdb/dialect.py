"""DuckDB's SQL."""

import re

from stat_agent_mcp.adapters.sql.dialect import TypedDialect, finite_where
from stat_agent_mcp.adapters.sql.long_cells import Cut
from stat_agent_mcp.adapters.sql.statements import bound
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.values import NUMBER_PATTERN, PADDING

_KINDS = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": Kind.INTEGER,
    r"FLOAT|DOUBLE|DECIMAL\([\d, ]+\)": Kind.REAL,
    r"BOOLEAN": Kind.BOOLEAN,
    r"VARCHAR|ENUM\(.*\)": Kind.TEXT,
    r"DATE": Kind.DATE,
    r"TIMESTAMP[\w ]*": Kind.TIMESTAMP,
    r"INTERVAL": Kind.DURATION,
    r"BLOB": Kind.BYTES,
}


class DuckDbDialect(TypedDialect):
    single_precision = "float"
    default_schema = "main"
    text_hash = bytes_hash = "sha256({})"
    bytes_of_text = "encode({})"
    refusals = ("Permission Error", "configuration has been locked")

    def placeholder(self, position: int, value: object) -> str:
        return f"${position}"

    def text(self, cell: str, column: Column) -> str:
        return f'(CAST({cell} AS VARCHAR) COLLATE "binary")'

    def digest(self, text: str, cut: Cut) -> str:
        # DuckDB's own hash is ten times quicker, but may change from one release to the next.
        return super().digest(text, cut) if cut.is_fingerprinted else f"hash({text})"

    def is_nan(self, double: str) -> str:
        return f"isnan({double})"

    def matches(self, text: str, own_pattern: str) -> str:
        return f"regexp_full_match({text}, '{own_pattern}')"

    def minutes_before(self, time: str, minutes: str) -> str:
        moment = f"TRY_CAST({time} || ':00' AS TIMESTAMP) - to_minutes(CAST({minutes} AS BIGINT))"
        return f"strftime({moment}, '%Y-%m-%d %H:%M')"

    def instant(self, moment: str) -> str:
        return f"epoch_us({moment})"

    def trimmed(self, text: str) -> str:
        return f"trim({text}, {bound(PADDING)})"

    def parsed(self, trimmed: str) -> str:
        is_number = f"regexp_full_match({trimmed}, '{NUMBER_PATTERN}')"
        return finite_where(is_number, f"TRY_CAST({trimmed} AS DOUBLE)")


class ParquetDialect(DuckDbDialect):
    def text(self, cell: str, column: Column) -> str:
        # Parquet has no collations, and a bare column is grouped by its dictionary.
        return cell if column.database_type == "VARCHAR" else f"CAST({cell} AS VARCHAR)"


def kind_of(database_type: str) -> Kind:
    kinds = (kind for form, kind in _KINDS.items() if re.fullmatch(form, database_type, re.DOTALL))
    return next(kinds, Kind.OTHER)

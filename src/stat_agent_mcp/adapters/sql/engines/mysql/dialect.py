"""The SQL of MySQL and MariaDB."""

import re

from stat_agent_mcp.adapters.sql.dialect import TypedDialect, finite_where
from stat_agent_mcp.adapters.sql.long_cells import Cut
from stat_agent_mcp.adapters.sql.statements import FALSE, bound, when
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.values import NUMBER_PATTERN, PADDING

_KINDS = {
    r"(tiny|small|medium|big)?int|bit|year": Kind.INTEGER,
    r"float|double|decimal": Kind.REAL,
    r"(var)?char|\w*text|enum|set": Kind.TEXT,
    r"date": Kind.DATE,
    r"datetime|timestamp": Kind.TIMESTAMP,
    r"time": Kind.DURATION,
    r"(var)?binary|\w*blob|vector|geom\w*|(multi)?(point|linestring|polygon)": Kind.BYTES,
}
_SORTED = Cut(128)
"""A sort looks at only 1,024 bytes of a text, at up to four for a character."""


class MySqlDialect(TypedDialect):
    quote_mark = "`"
    optimization_fence = f"LIMIT {2**63}"
    single_precision = "float"
    timestamp = "DATETIME(6)"
    text_hash = bytes_hash = "sha2({}, 256)"

    def __init__(self, *, is_mariadb: bool) -> None:
        # The better-known utf8mb4_bin ignores trailing spaces.
        self._collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"

    def placeholder(self, position: int, value: object) -> str:
        return f"%(p{position})s"

    def verbatim(self, sql: str) -> str:
        return sql.replace("%", "%%")

    def cell(self, column: Column) -> str:
        name = self.quote(column.name)
        return f"({name} + 0)" if column.database_type.startswith(("bit", "year")) else name

    def text(self, cell: str, column: Column) -> str:
        return f"(CONVERT({cell} USING utf8mb4) COLLATE {self._collation})"

    def shortened(self, value: str, column: Column, cut: Cut) -> str:
        if column.database_type.endswith("text") and value == self.storage(column).value:
            # Converting a long cell, even to its own character set, costs more than all the rest.
            cell, most = self.cell(column), cut.characters
            digests = self.digest(cell, cut), self.digest(value, cut)
            digest = when(f"charset({cell}) = 'utf8mb4'", *digests)
            short = self.concatenated(self.text(f"left({cell}, {most})", column), digest)
            return when(f"char_length(left({cell}, {most + 1})) > {most}", short, value)
        is_shape = column.kind is Kind.BYTES and not re.search("binary|blob", column.database_type)
        return value if is_shape else super().shortened(value, column, cut)  # No CASE takes one.

    def identity(self, value: str, column: Column) -> str:
        return self.shortened(value, column, _SORTED)

    def join_key(self, identity: str, column: Column) -> str:
        """TEXT gets no automatic index, so a join would compare every pair of rows."""
        if column.kind is not Kind.TEXT:
            return identity
        longest = _SORTED.characters + 64  # With its hash.
        return (
            f"(CAST({identity} AS CHAR({longest}) CHARACTER SET utf8mb4) COLLATE {self._collation})"
        )

    def is_nan(self, double: str) -> str:
        return FALSE

    def moment(self, cell: str, column: Column) -> str:
        return when(f"month({cell}) * day({cell}) > 0", cell)  # 0000-00-00 means no date.

    def widened(self, single: str, column: Column) -> str:
        # The server's text keeps six digits, and a float may need nine.
        short, double = super().widened(single, column), self.double(single)
        longer = [f"round({double}, {n} - floor(log10(abs({double}))))" for n in (6, 7, 8)]
        exact = [when(f"CAST({x} AS FLOAT) = {single}", x) for x in (short, *longer)]
        return f"COALESCE({', '.join(exact)}, {double})"

    def seconds(self, duration: str, column: Column) -> str:
        # MySQL's time_to_sec drops the fraction.
        whole = f"hour({duration}) * 3600 + minute({duration}) * 60 + second({duration})"
        return f"sign({duration} + 0) * (({whole}) * 1000000 + microsecond({duration})) / 1e6"

    def matches(self, text: str, own_pattern: str) -> str:
        whole = rf"^({own_pattern})\z"  # $ would allow a final line break.
        return f"{text} REGEXP {bound(whole)}"

    def offset_of(self, time: str) -> str:
        return f"regexp_substr(substr({time}, 17), '[+-].*')"

    def minutes_before(self, time: str, minutes: str) -> str:
        moment = f"CAST({time} AS DATETIME) - INTERVAL {minutes} MINUTE"
        return f"date_format({moment}, '%Y-%m-%d %H:%i')"

    def instant(self, moment: str) -> str:
        return f"timestampdiff(MICROSECOND, '1970-01-01', {moment})"

    def trimmed(self, text: str) -> str:
        return f"regexp_replace({text}, {bound(f'^[{PADDING}]+|[{PADDING}]+$')}, '')"

    def parsed(self, trimmed: str) -> str:
        return finite_where(f"{trimmed} REGEXP '^{NUMBER_PATTERN}$'", self.double(trimmed))

    def concatenated(self, first: str, second: str) -> str:
        return f"concat({first}, {second})"


def kind_of(database_type: str) -> Kind:
    kinds = (kind for form, kind in _KINDS.items() if re.match(rf"({form})\b", database_type))
    return next(kinds, Kind.OTHER)

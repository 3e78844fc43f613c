"""`timeline.in_utc` in SQL: ISO text that ends in an offset, such as +02:00 or -0400."""

from stat_agent_mcp.adapters.sql.dialect import Dialect
from stat_agent_mcp.adapters.sql.statements import FALSE, when
from stat_agent_mcp.domain.timeline import SHIFTABLE_DAYS


class OffsetTime:
    """Expressions over some text. The engine may fail on any of them where `is_one` is false."""

    def __init__(self, dialect: Dialect, text: str) -> None:
        self._dialect, self._text = dialect, text
        self._offset = dialect.offset_of(text)

    @property
    def is_one(self) -> str:
        """Text with no sign after its minutes is spared the rest."""
        text, (first, last) = self._text, SHIFTABLE_DAYS
        has_sign = f"({text} LIKE '{'_' * 16}%+%' OR {text} LIKE '{'_' * 16}%-%')"
        in_range = f"substr({text}, 1, 10) BETWEEN '{first}' AND '{last}'"
        return when(has_sign, when(in_range, self._dialect.is_offset_time(text), FALSE), FALSE)

    @property
    def minute(self) -> str:
        """In UTC, as YYYY-MM-DD HH:MM."""
        dialect = self._dialect
        digits = dialect.concatenated(f"replace({self._offset}, ':', '')", "'00'")
        minutes = dialect.concatenated(f"substr({self._offset}, 1, 1)", f"substr({digits}, 4, 2)")
        hours = f"substr({self._offset}, 1, 3)"
        ahead = f"({dialect.double(hours)} * 60 + {dialect.double(minutes)})"
        return dialect.minutes_before(f"replace(substr({self._text}, 1, 16), 'T', ' ')", ahead)

    @property
    def local(self) -> str:
        """The text without its offset."""
        return f"rtrim(substr({self._text}, 1, length({self._text}) - length({self._offset})))"

    @property
    def in_utc(self) -> str:
        """No offset moves the seconds, so they stay as they are written."""
        return self._dialect.concatenated(self.minute, f"substr({self.local}, 17)")

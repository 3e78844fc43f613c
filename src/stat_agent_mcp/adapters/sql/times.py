"""The rules of `domain.timeline`, in SQL."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from stat_agent_mcp.adapters.sql.cells import Cell
from stat_agent_mcp.adapters.sql.dialect import Dialect
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import NULL, all_of, when
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.timeline import NO_SUCH_DAYS, PART_SECONDS

_PARTS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")


class TimedRows(SelectedRows):
    """The same rows, with some columns' numbers being those of the times that they hold."""

    def __init__(self, rows: SelectedRows, times: Collection[str]) -> None:
        super().__init__(rows.session, rows.selection)
        self.relation, self.counted, self._times = rows.relation, rows.counted, times

    def cell(self, column: str) -> Cell:
        kind = _TimeCell if column in self._times else Cell
        return kind(self.dialect, self.table.column(column))


class _TimeCell(Cell):
    def __init__(self, dialect: Dialect, column: Column) -> None:
        super().__init__(dialect, column)
        self.stored = replace(self.stored, double=NULL)
        self._parts = _PARTS[:3] if column.kind is Kind.DATE else _PARTS

    @property
    def number(self) -> str:
        if self.stored.moment != NULL:
            return self._of_moment(self.stored.moment)
        if self.may_be_text:
            return when(self.stored.is_text, self._of_text(self.stored.text))
        return self.dialect.double(NULL)

    def is_missing(self, *, words_too: bool) -> str:
        return self.lacks_time

    def _of_moment(self, moment: str) -> str:
        parts = [self.dialect.double(f"floor(extract({x} FROM {moment}))") for x in self._parts]
        return when(f"{parts[0]} BETWEEN 1 AND 9999", _weighted(parts))

    def _of_text(self, text: str) -> str:
        def part(start: int, length: int = 2) -> str:
            return self.dialect.parsed(f"substr({text}, {start}, {length})")

        clock = [when(f"substr({text}, {at - 1}, 1) = ':'", part(at), "0") for at in (15, 18)]
        day = when(f"length({text}) > 7", part(9), "1")
        hour = when(f"length({text}) > 10", part(12), "0")
        local = _weighted([part(1, 4), part(6), day, hour, *clock])
        with_offset = when(self.offset_time.is_one, self._in_utc(seconds=clock[1]))
        return self.dialect.number_of_time(text, when(_is_iso(text), local, with_offset))

    def _in_utc(self, seconds: str) -> str:
        minute, places = self.offset_time.minute, [(1, 4), (6, 2), (9, 2), (12, 2), (15, 2)]
        parts = [self.dialect.double(f"substr({minute}, {at}, {size})") for at, size in places]
        return _weighted([*parts, seconds])


def _weighted(parts: Sequence[str]) -> str:
    terms = (f"{part} * {seconds}" for part, seconds in zip(parts, PART_SECONDS, strict=False))
    return f"({' + '.join(terms)} - {PART_SECONDS[1] + PART_SECONDS[2]})"  # Both count from 1.


def _is_iso(text: str) -> str:
    after_minutes = f"replace(substr({text}, 17), '+00:00', '')"
    has_clock = [
        f"substr({text}, 11, 1) IN ('T', ' ')",
        f"substr({text}, 12, 2) BETWEEN '00' AND '23'",
        f"substr({text}, 14, 3) LIKE ':__'",
        f"replace(replace({after_minutes}, '+', ''), '-', '') = {after_minutes}",
    ]
    has_day = [
        f"substr({text}, 8, 3) BETWEEN '-01' AND '-31'",
        f"substr({text}, 6, 5) NOT IN {NO_SUCH_DAYS}",
        f"(length({text}) = 10 OR length({text}) > 10 AND {all_of(has_clock)})",
    ]
    return all_of(
        [
            f"substr({text}, 1, 4) BETWEEN '0001' AND '9999'",
            f"substr({text}, 5, 3) BETWEEN '-01' AND '-12'",
            f"(length({text}) = 7 OR {all_of(has_day)})",
        ]
    )

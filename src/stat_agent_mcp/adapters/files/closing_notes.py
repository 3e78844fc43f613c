"""Notes beneath a table that fill more than its first column, or that only a gap gives away."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.extra_rows import is_phrase, is_plain_total
from stat_agent_mcp.adapters.files.ragged import is_prose
from stat_agent_mcp.domain.values import PADDING, is_missing_word

MOST_NOTES = 50
_ROWS_TO_COMPARE, _FEWEST_ROWS = 200, 3
_NUMBER = re.compile(r"[-+−(<>]?[$€£¥₹]? ?[0-9.,][0-9.,'’\s]*([eE][-+]?[0-9]+)?[%$€£)-]?")

Row = Sequence[str]


class Closing(NamedTuple):
    notes: dict[int, str]
    doubtful: str | None = None
    """A row beneath a gap that is unlike the table, among others that are like it."""


def closing_notes(conversion: Conversion, rows: str, gaps: Collection[int]) -> Closing:
    """`gaps` holds the position of each row that follows a blank one."""
    most = MOST_NOTES + _ROWS_TO_COMPARE
    tail = f"SELECT position FROM {rows} ORDER BY 1 DESC LIMIT {most}"
    query = f"FROM {rows} WHERE position >= (SELECT min(position) FROM ({tail})) ORDER BY 1"
    found = conversion.fetch(query)
    positions, cells = [row[0] for row in found], [[x or "" for x in row[1:]] for row in found]
    starts = [n for n, position in enumerate(positions) if position in gaps]
    if len(starts) * 2 >= len(cells):  # The file is double-spaced.
        starts = []
    doubtful = None
    for start in (n for n in starts if n >= max(_FEWEST_ROWS, len(cells) - MOST_NOTES)):
        table = _Table(cells[:start])
        if all(map(table.is_note, cells[start:])):
            notes = zip(positions[start:], map(_text, cells[start:]), strict=True)
            return Closing(dict(notes), doubtful)
        odd = (x for x in cells[start:] if table.is_note(x) and table.words_for_numbers(x))
        doubtful = doubtful or next(map(_text, odd), None)
    for start in range(max(_FEWEST_ROWS, len(cells) - MOST_NOTES), len(cells)):
        if all(map(_reads_as_a_sentence, cells[start:])):
            table = _Table(cells[:start])
            if all(table.is_note(x) and table.words_for_numbers(x) for x in cells[start:]):
                notes = zip(positions[start:], map(_text, cells[start:]), strict=True)
                return Closing(dict(notes), doubtful)
    return Closing({}, doubtful)


class _Table:
    """What the rows above hold."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._columns = [Counter(_filled(column).values()) for column in zip(*rows, strict=True)]
        self._numeric = {
            n for n, x in enumerate(self._columns) if x and all(map(_NUMBER.fullmatch, x))
        }

    def words_for_numbers(self, row: Row) -> bool:
        return any(n in self._numeric and not _NUMBER.fullmatch(x) for n, x in _filled(row).items())

    def is_note(self, row: Row) -> bool:
        cells = _filled(row)
        numbers = {n for n, x in cells.items() if n in self._numeric and _NUMBER.fullmatch(x)}
        known = {n for n, x in cells.items() if self._columns[n][x] > 1}
        if 0 not in known and is_plain_total(cells.get(0, "")):
            return True
        if self.words_for_numbers(row):  # A key or a footnote starts with what it explains.
            return numbers | known <= {0} and (not numbers | known or " " in _text(row[1:]))
        return bool(cells) and not numbers | known and len(cells) <= min(2, len(row) - 1)


def _reads_as_a_sentence(row: Row) -> bool:
    cells = _filled(row)
    is_indented = len(cells) == 1 and not row[0] and is_phrase(_text(row))
    return is_indented or is_prose([cell for cell in row if cell])


def _filled(row: Row) -> dict[int, str]:
    cells = (cell.strip(PADDING) for cell in row)
    return {n: cell for n, cell in enumerate(cells) if cell and not is_missing_word(cell)}


def _text(row: Row) -> str:
    return " ".join(_filled(row).values())

"""Finding the row that names the columns, beneath any titles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, pairwise

from stat_agent_mcp.adapters.files import sub_headers
from stat_agent_mcp.adapters.files.conversion import Conversion, column_names
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.domain.names import MASK, is_secret
from stat_agent_mcp.domain.values import PADDING, is_missing_word, listed, quoted

HEAD_ROWS = 200

Row = Sequence[str]

_FIGURE = re.compile(r"[-+]?[0-9][0-9.,:/ -]*")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]+")
_COMMENT = re.compile("#[ #=-]|#$")
_YEAR = re.compile(r"(19|20)[0-9]{2}")


def read_header(conversion: Conversion, head: Sequence[Row]) -> tuple[int, list[str]]:
    """How many of the first rows come before the data, and the names of the columns."""
    rows = [[unicodedata.normalize("NFC", cell.strip(PADDING)) for cell in row] for row in head]
    if not any(map(any, rows)):
        raise Unreadable("it is empty.")
    position = _position(rows)
    header, body = rows[position], rows[position + 1 :]
    conversion.name_columns(header)
    if titles := [" ".join(_filled(row)) for row in rows[:position] if any(row)]:
        titles = [MASK if is_secret(title) else title for title in titles]
        conversion.warn(f"Skipped above the header: {conversion.shown(titles)}.")
    if below := sub_headers.count(header, body):
        return position + 1 + below, sub_headers.read(conversion, header, body)
    if _is_data(header, body):
        conversion.warn(
            "The first row looks like data, so it was kept and the columns are named column_1, "
            "column_2 and so on. Add a header row of words to name them."
        )
        return position, column_names(conversion, [""] * len(header))
    if figures := [cell for cell in header if _is_figure(cell) and not _is_period(cell)]:
        conversion.warn(
            f"The row taken as the header holds {listed(figures, 3)}. If it is data, add a "
            "header row above it."
        )
    return position + 1, column_names(conversion, header)


def has_row_names(body: Sequence[Row], width: int) -> bool:
    """Whether every row could start with a name of its own that the header omits."""
    rows = [row for row in body if row]
    return (
        {len(row) for row in rows} == {width + 1}
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1].strip(PADDING) for row in rows)
    )


def with_row_names(
    conversion: Conversion, names: Sequence[str], body: Sequence[Row], *, is_quoted: bool
) -> list[str]:
    """As R writes them. If it is the last column that lacks a name, every name would be wrong."""
    is_matrix = len(names) > 1 and all(re.search("[0-9]", name) for name in names)
    is_matrix &= not any(_FRACTION.fullmatch(row[0]) for row in body if row)
    if not (is_quoted or (is_matrix and conversion.reading["separator"] != ",")):
        raise Unreadable(
            f"every row has {len(names) + 1} cells, but the header has {len(names)}, so a name is "
            "missing. Add it: at the start if the rows begin with names, as from R, and else where "
            "it belongs. Put quotes around cells that hold the separator."
        )
    *own, added = column_names(conversion, [*names, "row_name"])
    conversion.warn(
        "The header is one cell shorter than the rows, as R writes it, so their first cell was "
        f"read as {quoted(added)}. If it is another column that lacks a name, name it."
    )
    conversion.name_columns([added, *own])
    return [added, *own]


def _position(rows: Sequence[Row]) -> int:
    used = [position for position, row in enumerate(rows) if any(row)]
    uncommented = [n for n in used if not _COMMENT.match(rows[n][0])]
    lengths = Counter(len(rows[position]) for position in uncommented or used)
    length = max(lengths, key=lambda n: (lengths[n], n))
    width = max(len(_filled(rows[position])) for position in used if len(rows[position]) == length)
    for position, following in pairwise(used):
        if sub_headers.heads_a_survey(rows[position], rows[position + 1 :]) or not _is_title(
            rows[position], rows[following:], width, following > position + 1
        ):
            return position
    return used[-1] if len(_filled(rows[used[-1]])) > len(_filled(rows[used[0]])) else used[0]


def _is_title(row: Row, below: Sequence[Row], width: int, stands_apart: bool) -> bool:
    cells = _filled(row)
    if len(cells) == 1 and width > 1:
        return not (width == 2 and not row[0] and not _is_header(below))  # An unnamed index.
    is_comment = _COMMENT.match(row[0]) and (row[0] != "#" or len(cells) == 1)
    if is_comment and not all(_COMMENT.match(x[0]) for x in below if x):
        rest = list(dropwhile(lambda x: not any(x) or _COMMENT.match(x[0]), below))
        if _COMMENT.match(below[0][0]) or (rest and _is_header(rest)):
            return True
    if len(cells) * 2 <= width == len(_filled(below[0])) and _heads_figures(below):
        return True  # Headings that each span several columns.
    is_pair = cells[0].endswith(":") and not cells[-1].endswith(":")
    is_remark = is_pair or (cells[0].startswith("# ") and len(cells) < width)
    if is_remark and (
        len(cells) < width or any(_is_header(below[n:]) for n in range(len(below[:9])))
    ):
        return True
    if len(row) < width and len(cells) * 2 <= width:
        return True
    is_doubtful = (
        len(cells) < width or stands_apart or any(re.search(r"\b\d{4}\b", x) for x in cells)
    )
    return is_doubtful and (_is_header(below) or len(_filled(below[0])) == 1 < len(cells) < width)


def _is_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is all words that never recur, and one heads a column of figures."""
    first, body = rows[0], rows[1:]
    named = [(cell, _column(body, index)) for index, cell in enumerate(first) if cell]
    return all(
        re.search(r"[^\W\d]", cell) and not is_missing_word(cell) and cell not in column
        for cell, column in named
    ) and any(sum(map(_is_figure, column)) * 2 > len(column) for _, column in named)


def _heads_figures(rows: Sequence[Row]) -> bool:
    """Whether the first row is all words, and several of them are the only ones in their column."""
    columns = (_column(rows[1:], index) for index in range(len(rows[0])))
    return not any(_is_figure(cell) or is_missing_word(cell) for cell in rows[0]) and (
        sum(bool(column) and all(map(_is_figure, column)) for column in columns) > 1
    )


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    named = [(cell, _column(body, index)) for index, cell in enumerate(row) if cell]
    is_numbering = [cell for cell, _ in named] == [str(n) for n in range(len(named))]
    return (
        not is_numbering
        and any(_is_figure(cell) and not _is_period(cell) for cell, _ in named)
        and all(_is_figure(cell) or cell in column for cell, column in named)
    )


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def _is_period(cell: str) -> bool:
    """Years and dates often head columns."""
    return bool(_YEAR.fullmatch(cell) or re.match(f"{_YEAR.pattern}-", cell))

"""Rows of text, staged as the view `cells`: `position`, then `c0`, `c1` and so on."""

import csv
import datetime as dt
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stat_agent_mcp.adapters.files.conversion import Conversion, glob_literal, literal, parquet_rows
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, PADDING

_LONGEST_ROW_BYTES = 1 << 20
_GROUP_BYTES = 16 << 20
_OVERHEAD_PER_CELL = 16
_THREE_DECIMALS = re.compile(r"-?[0-9]+\.[0-9]{3}")


def cell_names(width: int) -> list[str]:
    return [f"c{index}" for index in range(width)]


def trimmed(cell: str) -> str:
    """SQL for a cell without its padding, or NULL if that is all it has."""
    # `trim` with a set of characters is slow, so only cells that may need it get it.
    bare = f"nullif(trim({cell}, {literal(PADDING)}), '')"
    ends = " OR ".join(f"suffix({cell}, chr({ord(character)}))" for character in PADDING)
    return f"CASE WHEN {cell} < '!' OR {cell} >= chr(160) OR {ends} THEN {bare} ELSE {cell} END"


def cleaned(cell: str) -> str:
    """SQL for a trimmed cell in which an accented letter has its one usual spelling."""
    return f"nfc_normalize({trimmed(cell)})"


def is_cleaned(cell: str) -> str:
    return f"{cleaned(cell)} IS NOT DISTINCT FROM {cell}"


def stage_rows(conversion: Conversion, rows: Iterable[Sequence[str]], width: int) -> None:
    """The rows must all have the given width."""
    path = conversion.folder / "cells.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(cell_names(width))
        writer.writerows(conversion.until_deadline(rows))
    stage_file(conversion, path, ",", width)
    path.unlink()


def stage_file(conversion: Conversion, path: Path, separator: str, width: int) -> None:
    """Raises DuckDB's error unless the file is UTF-8 and regular beneath a header of one row."""
    staged = conversion.folder / "cells.parquet"
    conversion.write(f"FROM {rows_of_file(conversion, path, separator, width)}", staged)
    conversion.fetch(
        f"CREATE VIEW cells AS SELECT file_row_number AS position, * FROM {parquet_rows(staged)}"
    )


def rows_of_file(conversion: Conversion, path: Path, separator: str, width: int) -> str:
    """SQL for the file's cells as text. The conversion's row groups are sized to suit them."""
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in cell_names(width))
    conversion.rows_per_group = _rows_per_group(path, width)
    return (
        f"read_csv({glob_literal(path)}, columns = {{{columns}}}, delim = {literal(separator)}, "
        "header = true, auto_detect = false, quote = '\"', escape = '\"', strict_mode = true, "
        f"compression = 'none', hive_partitioning = false, max_line_size = {_LONGEST_ROW_BYTES})"
    )


@contextmanager
def as_cells(conversion: Conversion, query: str) -> Iterator[None]:
    """Lets a query stand in for the staged rows."""
    conversion.fetch(f"CREATE VIEW cells AS {query}")
    try:
        yield
    finally:
        conversion.fetch("DROP VIEW cells")


def _rows_per_group(path: Path, width: int) -> int:
    with path.open("rb") as stream:
        start = stream.read(_LONGEST_ROW_BYTES)
    row_bytes = len(start) // (start.count(b"\n") or 1) + _OVERHEAD_PER_CELL * width
    return max(_GROUP_BYTES // row_bytes, 2048)


def spelled(cell: object) -> str:
    """A typed cell as text, so that every format's columns are typed by the same rules."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return _number(cell)
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    if isinstance(cell, dt.timedelta):  # With days, so that it is never taken for a time of day.
        return f"{cell.days} days {cell - dt.timedelta(days=cell.days)}"
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def _number(number: float) -> str:
    if number.is_integer() and abs(number) <= LARGEST_EXACT_INTEGER:
        return str(int(number))
    text = repr(number)
    return text + "0" if _THREE_DECIMALS.fullmatch(text) else text  # 1.234 might mean 1234.

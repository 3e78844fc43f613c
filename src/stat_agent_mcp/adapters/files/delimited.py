"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files import header, single_pass, staging
from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.decoding import opened
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.adapters.files.ragged import Ragged, of_one_width
from stat_agent_mcp.adapters.files.separators import declared_separator, likely_separator
from stat_agent_mcp.adapters.files.tidying import write_tidied

_REGULAR = {"encoding": "utf_8_sig", "skipped_lines": 0, "skipped_rows": 1, "spaced": False}
_COMMENT = re.compile(r"# [^:]+:")
_QUOTED_NUMBER = re.compile(r'[^"]"-?[0-9.]+"\s*$')
_GAP = re.compile(rb"\n\r?\n")
_TAIL_BYTES = 1 << 14


def read(conversion: Conversion) -> Path:
    conversion.reading["format"] = "delimited"
    lines = _find_dialect(conversion)
    head = list(islice(_rows(conversion), header.HEAD_ROWS))
    skipped, names = header.read_header(conversion, head)
    conversion.reading["skipped_rows"] = skipped
    if skipped and header.has_row_names(head[skipped:], len(names)):
        names = header.with_row_names(
            conversion, names, head[skipped:], is_quoted=_is_quoted_as_by_r(lines)
        )
    is_regular = len(names) > 1 and _REGULAR.items() <= conversion.reading.items()
    is_regular = is_regular and not _has_a_gap_near_the_end(conversion.path)
    if is_regular and (table := single_pass.copy_if_clean(conversion, names)):
        return table
    ragged = Ragged()
    if not (is_regular and _stage_directly(conversion, len(names))):
        rows = _of_one_table(head[:skipped], islice(_rows(conversion), skipped, None))
        staging.stage_rows(
            conversion, of_one_width(conversion, rows, len(names), ragged), len(names)
        )
    return write_tidied(conversion, names, ragged)


def _is_quoted_as_by_r(lines: Sequence[str]) -> bool:
    """R quotes names and text, but no numbers."""
    return all(x.startswith('"') and not _QUOTED_NUMBER.search(x) for x in lines[:2])


def _has_a_gap_near_the_end(path: Path) -> bool:
    """Notes may follow an empty line, and DuckDB's parser does not say where those were."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read().rstrip()
    # An odd number of quotes follows a gap between the paragraphs of one cell.
    return any(tail.count(b'"', gap.end()) % 2 == 0 for gap in _GAP.finditer(tail))


def _of_one_table(head: Sequence[list[str]], rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """Google Analytics puts several tables in one file, each under comments like the first."""
    comments = tuple(found[0] for row in head if row and (found := _COMMENT.match(row[0])))
    for row in rows:
        if comments and row and row[0].startswith(comments):
            raise Unreadable(
                "it holds several tables, each under its own comments. Save each in a file."
            )
        yield row


def _find_dialect(conversion: Conversion) -> list[str]:
    """Records the separator and its quirks, and returns the lines that they were judged from."""
    with opened(conversion) as stream:
        lines = list(islice(stream, header.HEAD_ROWS))
    if any("\0" in line for line in lines):
        raise Unreadable(
            "it is not text in a known encoding. Save it as UTF-8, or give it the ending of its "
            "real format."
        )
    declared = declared_separator(lines[0]) if lines else None
    separator = declared or likely_separator(lines, may_be_spaces=conversion.table.suffix == ".txt")
    conversion.reading |= {
        "separator": separator,
        "skipped_lines": int(declared is not None),
        "spaced": separator == " " or any(f'{separator} "' in line for line in lines),
    }
    return lines


def _rows(conversion: Conversion) -> Iterator[list[str]]:
    skipped = conversion.reading["skipped_lines"]
    with opened(conversion) as stream:
        reader = csv.reader(
            islice(stream, skipped, None),
            delimiter=conversion.reading["separator"],
            skipinitialspace=conversion.reading["spaced"],
            strict=True,
        )
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise Unreadable(
                f"line {line + 1 + skipped:,} has an unmatched quote, or a cell of over "
                f"{csv.field_size_limit():,} characters. Double any quote inside a cell."
            ) from error


def _stage_directly(conversion: Conversion, width: int) -> bool:
    """DuckDB's parser is several times quicker than Python's, but takes only regular files."""
    try:
        staging.stage_file(conversion, conversion.path, conversion.reading["separator"], width)
    except duckdb.InvalidInputException:
        return False
    return True

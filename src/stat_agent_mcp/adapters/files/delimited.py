"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files import header, single_pass, staging
from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.decoding import opened
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.adapters.files.tidying import write_tidied

_REGULAR = {"encoding": "utf_8_sig", "skipped_lines": 0, "skipped_rows": 1, "spaced": False}
_SEPARATORS = ("\t", ";", "|", ",")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_LONE_NUMBER = re.compile(r"-?[0-9.]+(,[0-9]+)?|NA|")


def read(conversion: Conversion) -> Path:
    conversion.reading["format"] = "delimited"
    lines = _find_dialect(conversion)
    head = list(islice(_rows(conversion), header.HEAD_ROWS))
    skipped, names = header.read_header(conversion, head)
    conversion.reading["skipped_rows"] = skipped
    # `Bern,1,5` is also a cell longer than its header, so with commas R's quotes must be there.
    is_credible = conversion.reading["separator"] != "," or all(
        x.startswith('"') for x in lines[:2]
    )
    if skipped and is_credible and header.has_row_names(head[skipped:], len(names)):
        names = header.with_row_names(conversion, names)
    is_regular = len(names) > 1 and _REGULAR.items() <= conversion.reading.items()
    if is_regular and (table := single_pass.copy_if_clean(conversion, names)):
        return table
    if not (is_regular and _stage_directly(conversion, len(names))):
        rows = staging.of_one_width(
            conversion, islice(_rows(conversion), skipped, None), len(names)
        )
        staging.stage_rows(conversion, rows, len(names))
    return write_tidied(conversion, names)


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
        staging.stage_file(
            conversion, conversion.table.path, conversion.reading["separator"], width
        )
    except duckdb.InvalidInputException:
        return False
    return True


def declared_separator(line: str) -> str | None:
    """The separator that Excel's `sep=;` line names."""
    match = _DECLARATION.fullmatch(line.strip("\r\n "))
    return match[1] if match else None


def likely_separator(lines: Sequence[str], *, may_be_spaces: bool) -> str:
    lines = [line for line in lines if line.strip()]
    if _is_one_column_of_decimal_commas(lines):
        return ";"
    best = max(_SEPARATORS, key=lambda separator: _fit(lines, separator))
    if _fit(lines, best)[0] * 2 > len(lines):
        return best
    if may_be_spaces and _is_split_by_spaces([line.strip() for line in lines]):
        return " "
    return best if _fit(lines, best)[0] > 1 or _fit(lines[:1], best)[0] else ","


def _fit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows the separator splits, and how many of those it splits alike."""
    if separator == ",":
        lines = [_DECIMAL_COMMA.sub("", x) if re.search("[;\t|]", x) else x for x in lines]
    widths: Counter[int] = Counter()
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += len(row) > 1
    except csv.Error:
        return 0, 0
    return widths.total(), max(widths.values(), default=0)


def _is_split_by_spaces(lines: Sequence[str]) -> bool:
    """Whether spaces give rows of one width, apart from R's header, which omits the row names."""
    rows = lines[1:] if lines and '" "' in lines[0] else lines
    return _fit(rows, " ")[1] == len(rows)


def _is_one_column_of_decimal_commas(lines: Sequence[str]) -> bool:
    return (
        any("," in line for line in lines)
        and not any(separator in lines[0] for separator in _SEPARATORS)
        and all(_LONE_NUMBER.fullmatch(line.strip()) for line in lines[1:])
    )

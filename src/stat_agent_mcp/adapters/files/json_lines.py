"""JSON records: one object on each line, or one list of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stat_agent_mcp.adapters.files import unpacking
from stat_agent_mcp.adapters.files.columns import choose_casts, write_columns
from stat_agent_mcp.adapters.files.conversion import Conversion, check_width, column_names
from stat_agent_mcp.adapters.files.decoding import opened
from stat_agent_mcp.adapters.files.file_table import FileTable, Unreadable
from stat_agent_mcp.adapters.files.staging import spelled, stage_rows

MOST_LIST_BYTES = 200_000_000
"""A list is held in memory, where lines are read one by one."""
NO_RECORDS = "it is not a list of objects. Save the records as one list, or one on each line."
_START_BYTES = 1 << 16
_RECORDS = re.compile(rb"\[\s*\{|\{.*\}\s*\n\{")

Keys = tuple[str, ...]
Record = dict[Keys, object]


def may_hold_records(file: FileTable) -> bool:
    """Most .json files are settings, and no table."""
    return bool(_RECORDS.match(_start(file)))


def read(conversion: Conversion) -> Path:
    is_list = _start(FileTable(conversion.path)).startswith(b"[")
    if conversion.table.suffix == ".json" and not may_hold_records(FileTable(conversion.path)):
        raise Unreadable(NO_RECORDS)
    conversion.reading["format"] = "json" if is_list else "json_lines"
    listed = _listed_records(conversion) if is_list else None
    fields = _fields(conversion, listed or _records(conversion))
    names = column_names(
        conversion, [".".join(keys).encode(errors="replace").decode() for keys in fields]
    )
    rows = ([spelled(record.get(x)) for x in fields] for record in listed or _records(conversion))
    stage_rows(conversion, rows, len(fields))
    return write_columns(conversion, names, choose_casts(conversion, len(names), "cells"), "cells")


def _start(file: FileTable) -> bytes:
    with unpacking.opened(file) as stream:
        return stream.read(_START_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def _listed_records(conversion: Conversion) -> list[Record]:
    if conversion.path.stat().st_size > MOST_LIST_BYTES:
        raise Unreadable(
            f"it is a list of over {MOST_LIST_BYTES // 10**6} MB. Write one object on each line."
        )
    try:
        with opened(conversion) as stream:
            items = json.load(stream)
        if items and all(isinstance(item, dict) for item in items):
            return [dict(_flattened(item, ())) for item in conversion.until_deadline(items)]
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno:,} is not valid JSON. Export it again.") from error
    except (ValueError, RecursionError) as error:
        raise Unreadable(NO_RECORDS) from error
    raise Unreadable(NO_RECORDS)


def _fields(conversion: Conversion, records: Iterable[Record]) -> list[Keys]:
    fields: Record = {}
    for record in conversion.until_deadline(records):
        fields |= record
        check_width(len(fields))
    if not fields:
        raise Unreadable("it is empty.")
    return list(fields)


def _records(conversion: Conversion) -> Iterator[Record]:
    with opened(conversion) as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                yield _record(line, number)


def _record(line: str, number: int) -> Record:
    reason = f"line {number:,} is not a JSON object. Write one whole object on each line."
    try:
        record = json.loads(line)
        if isinstance(record, dict):
            return dict(_flattened(record, ()))
    except (ValueError, RecursionError) as error:
        raise Unreadable(reason) from error
    raise Unreadable(reason)


def _flattened(record: dict[str, Any], outer: Keys) -> Iterator[tuple[Keys, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*outer, key))
        else:
            yield (*outer, key), value

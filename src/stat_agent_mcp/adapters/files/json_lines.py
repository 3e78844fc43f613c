"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stat_agent_mcp.adapters.files.columns import choose_casts, write_columns
from stat_agent_mcp.adapters.files.conversion import Conversion, check_width, column_names
from stat_agent_mcp.adapters.files.decoding import opened
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.adapters.files.staging import spelled, stage_rows

Keys = tuple[str, ...]


def read(conversion: Conversion) -> Path:
    conversion.reading["format"] = "json_lines"
    fields = _fields(conversion)
    rows = ([spelled(record.get(keys)) for keys in fields] for record in _records(conversion))
    stage_rows(conversion, rows, len(fields))
    names = column_names(
        conversion, [".".join(keys).encode(errors="replace").decode() for keys in fields]
    )
    return write_columns(conversion, names, choose_casts(conversion, len(names), "cells"), "cells")


def _fields(conversion: Conversion) -> list[Keys]:
    fields: dict[Keys, object] = {}
    for record in conversion.until_deadline(_records(conversion)):
        fields |= record
        check_width(len(fields))
    if not fields:
        raise Unreadable("it is empty.")
    return list(fields)


def _records(conversion: Conversion) -> Iterator[dict[Keys, object]]:
    with opened(conversion) as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                yield _record(line, number)


def _record(line: str, number: int) -> dict[Keys, object]:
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

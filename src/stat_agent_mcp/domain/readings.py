"""Keeping a receipt's account of a wide file short, and still enough for its script."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

_SHORT_CHARACTERS, MOST_CHARACTERS = 3000, 12_000
_BY_COLUMN = ("rules", "labels", "times")
JOINED = "joined"
"""The key of the readings of any further tables, by their names."""
TOO_LONG = "too_long"
"""The key that marks a reading from which no script can be written."""


def abridged(reading: Mapping[str, Any], request: Mapping[str, Any]) -> dict[str, Any]:
    """A long one names only the columns that the request does, by their positions."""
    if len(json.dumps(reading)) <= _SHORT_CHARACTERS:
        return dict(reading)
    text = "\n".join(_texts(request)).casefold()
    if "tables" in reading:
        reading = {"tables": {x: _of_named(own, text) for x, own in reading["tables"].items()}}
    shorter = _of_named(reading, text)
    if JOINED in reading:
        shorter[JOINED] = {x: _of_named(own, text) for x, own in reading[JOINED].items()}
    return shorter if len(json.dumps(shorter)) <= MOST_CHARACTERS else {TOO_LONG: True}


def _of_named(reading: Mapping[str, Any], text: str) -> dict[str, Any]:
    if "columns" not in reading:
        return dict(reading)
    named = {
        name: position
        for position, name in enumerate(reading["columns"])
        if name.casefold() in text or name.casefold().replace('"', '""') in text
    }
    by_column = {
        key: {name: value for name, value in reading[key].items() if name in named}
        for key in _BY_COLUMN
        if key in reading
    }
    return {**reading, **by_column, "columns": named, "width": len(reading["columns"])}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)

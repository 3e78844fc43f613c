"""Which tables a file or a folder holds, what they are called, and what is left out."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from stat_agent_mcp.adapters.files import (
    datasets,
    formats,
    json_lines,
    native,
    unpacking,
    workbooks,
)
from stat_agent_mcp.adapters.files.conversion import distinct
from stat_agent_mcp.adapters.files.file_table import FileTable, Stamp, stamp_of
from stat_agent_mcp.adapters.scratch import scratch_folder
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import unreadable_source

_MOST_LEFT_OUT, _LOOKING_SECONDS = 20, 30
_UNKNOWN = "its ending is not that of a data file."
_LEAFLET = re.compile(r"(read_?me|licen[cs]e|citation)\.txt", re.IGNORECASE)
Entry = tuple[FileTable, str | None]
"""A table, or something else with the reason that it is left out."""


def find_tables(location: Path) -> dict[str, FileTable]:
    tables = [table for table, reason in _entries(location) if reason is None]
    tables.sort(key=_yields)
    files = Counter(table.path for table in {replace(table, part=None) for table in tables})
    parts = Counter(replace(table, part=None) for table in tables)

    def name(table: FileTable, base: str) -> str:
        is_whole = parts[replace(table, part=None)] == 1 and table.suffix in formats.WORKBOOK
        member = table.name.stem if files[table.path] > 1 else None
        words = filter(None, (base, member, None if is_whole else table.part))
        return "_".join(words).encode(errors="replace").decode()

    stems = [name(table, stem_of(table.path)) for table in tables]
    uses = Counter(stem.lower() for stem in stems)
    claims = Counter(
        x.lower() for x, table in zip(stems, tables, strict=True) if not _yields(table)
    )
    names = [
        stem if (uses if _yields(x) else claims)[stem.lower()] == 1 else name(x, x.path.name)
        for stem, x in zip(stems, tables, strict=True)
    ]
    return dict(zip(distinct(names), tables, strict=True))


def files_left_out(location: str | Path) -> list[str]:
    """A sentence on each thing there that is not a table."""
    left_out = [f"Left out {x.title}: {why}" for x, why in _entries(Path(location)) if why]
    left_out.sort(key=lambda text: text.endswith(_UNKNOWN))
    if (more := len(left_out) - _MOST_LEFT_OUT) > 0:
        left_out[_MOST_LEFT_OUT:] = [f"Left out {more:,} more."]
    return left_out


def stem_of(path: Path) -> str:
    if path.is_dir() and path.suffix.lower() not in formats.PARQUET:
        return path.name
    inner = Path(path.stem)  # As in sales.csv.gz or sales.csv.zip.
    is_packed = path.suffix.lower() in {*formats.COMPRESSED, formats.ZIP}
    return inner.stem if is_packed and inner.suffix.lower() in formats.TABLES else path.stem


def _yields(table: FileTable) -> bool:
    return table.path.suffix.lower() in formats.YIELDING or table.path.is_dir()


def _entries(location: Path) -> list[Entry]:
    try:
        if location.is_file():  # Whatever it is, it is listed, and says what is wrong when used.
            found = list(_of_file(location))
            return found if any(why is None for _, why in found) else [(FileTable(location), None)]
        paths = sorted(x for x in location.iterdir() if not x.name.startswith((".", "~$")))
        whole: list[Entry] = []
        if datasets.is_dataset(location, is_source=True):
            whole = [(FileTable(location), None)]
            paths = [x for x in paths if x.is_file() and x.suffix.lower() in formats.SUFFIXES]
        return whole + [
            x for path in paths for x in (_of_file if path.is_file() else _of_folder)(path)
        ]
    except OSError as error:
        raise unreadable_source(
            "The data file or folder cannot be opened. Check that it exists and may be read."
        ) from error


def _of_folder(path: Path) -> Iterator[Entry]:
    reason: str | None = (
        "it is a folder, and not one of Parquet parts. Make it a source of its own."
    )
    with suppress(OSError):
        reason = None if datasets.is_dataset(path) else reason
    yield FileTable(path), reason


def _of_file(path: Path) -> Iterator[Entry]:
    try:
        yield from _of_file_at(path, stamp_of(path))
    except Exception:  # A broken file is listed all the same, and says what is wrong when used.
        yield FileTable(path), None


@lru_cache(maxsize=4096)
def _of_file_at(path: Path, _: Stamp) -> tuple[Entry, ...]:
    is_zip = path.suffix.lower() == formats.ZIP
    files = [FileTable(path, member=x) for x in (unpacking.members(path) if is_zip else ())]
    return tuple(entry for file in files or [FileTable(path)] for entry in _within(file))


def _within(file: FileTable) -> list[Entry]:
    if file.suffix not in formats.TABLES:
        return [(file, formats.why_unread(file.suffix) or _UNKNOWN)]
    if file.member and _LEAFLET.fullmatch(file.name.name):
        return [(file, "it describes the data, and is no table.")]
    try:
        if file.suffix == ".json" and not json_lines.may_hold_records(file):
            return [(file, json_lines.NO_RECORDS)]
        return [(replace(file, part=part), None) for part in _parts(file)] or [(file, None)]
    except Exception:
        if file.member is None:
            raise
        return [(file, None)]  # It spoils none of the archive's other files.


def _parts(file: FileTable) -> list[str]:
    if file.suffix not in formats.WORKBOOK | formats.DATABASE:
        return []
    names = native.table_names if file.suffix in formats.DATABASE else workbooks.sheet_names
    if not file.is_packed:
        return names(file.path)
    folder = scratch_folder()
    try:
        return names(unpacking.unpacked(file, folder, Deadline(_LOOKING_SECONDS)))
    finally:
        shutil.rmtree(folder, ignore_errors=True)

"""Which tables a file or a folder holds, and what they are called."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

from stat_agent_mcp.adapters.files import formats, native, workbooks
from stat_agent_mcp.adapters.files.conversion import distinct
from stat_agent_mcp.adapters.files.file_table import FileTable, Stamp, stamp_of
from stat_agent_mcp.domain.errors import unreadable_source


def find_tables(location: Path) -> dict[str, FileTable]:
    tables = [FileTable(path, part) for path in _files(location) for part in _parts(path)]
    parts = Counter(table.path for table in tables)
    stems = [_name(table, table.path.stem, parts[table.path]) for table in tables]
    uses = Counter(stem.lower() for stem in stems)
    names = [
        stem if uses[stem.lower()] == 1 else _name(table, table.path.name, parts[table.path])
        for stem, table in zip(stems, tables, strict=True)
    ]
    return dict(zip(distinct(names), tables, strict=True))


def _name(table: FileTable, base: str, parts: int) -> str:
    base = base.encode(errors="replace").decode()
    is_whole_file = table.part is None or (parts == 1 and table.suffix in formats.WORKBOOK)
    return base if is_whole_file else f"{base}_{table.part}"


def _files(location: Path) -> list[Path]:
    try:
        if location.is_file():
            return [location]
        return sorted(path for path in location.iterdir() if _is_data(path))
    except OSError as error:
        raise unreadable_source(
            "The data file or folder cannot be opened. Check that it exists and may be read."
        ) from error


def _is_data(path: Path) -> bool:
    is_hidden = path.name.startswith((".", "~$"))
    return not is_hidden and path.suffix.lower() in formats.SUFFIXES and path.is_file()


def _parts(path: Path) -> tuple[str | None, ...]:
    if path.suffix.lower() not in formats.WORKBOOK | formats.DATABASE:
        return (None,)
    try:
        return _parts_at(path, stamp_of(path)) or (None,)
    except Exception:  # A broken file is listed all the same, and says what is wrong when used.
        return (None,)


@lru_cache(maxsize=4096)
def _parts_at(path: Path, _: Stamp) -> tuple[str, ...]:
    is_database = path.suffix.lower() in formats.DATABASE
    return tuple(native.table_names(path) if is_database else workbooks.sheet_names(path))

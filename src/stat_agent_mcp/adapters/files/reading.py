"""One table's conversion: the reader for its format, and the reason if that fails."""

import errno
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files import (
    datasets,
    delimited,
    formats,
    json_lines,
    labelled,
    native,
    unpacking,
    workbooks,
)
from stat_agent_mcp.adapters.files.conversion import Conversion, connect
from stat_agent_mcp.adapters.files.file_table import FileTable, Prepared, Unreadable
from stat_agent_mcp.adapters.watchdog import interrupted_at
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, overloaded
from stat_agent_mcp.domain.values import listed

_READERS: dict[frozenset[str], Callable[[Conversion], Path]] = {
    formats.DELIMITED: delimited.read,
    formats.PARQUET: native.read_parquet,
    formats.ARROW: native.read_arrow,
    formats.JSON: json_lines.read,
    formats.WORKBOOK: workbooks.read,
    formats.LABELLED: labelled.read,
    formats.DATABASE: native.read_database,
}
_FULL = re.compile("no space left|not enough space|quota exceeded", re.IGNORECASE)


def convert(table: FileTable, folder: Path, deadline: Deadline) -> Prepared:
    with closing(connect(folder)) as connection, interrupted_at(deadline, connection.interrupt):
        conversion = Conversion(table, folder, connection, deadline)
        conversion.reading["file"] = table.path.name
        if table.is_packed:
            conversion.reading["packed"] = table.member or table.name.name
        try:
            prepared = conversion.prepared(_read(conversion))
        except (Unreadable, OSError, duckdb.Error) as error:
            deadline.check()
            raise explained(table, error) from error
    for leftover in set(folder.iterdir()) - {conversion.target}:
        leftover.unlink()
    return prepared


def explained(table: FileTable, error: Exception) -> StatError:
    """The libraries' own messages hold paths and cells."""
    if isinstance(error, Unreadable):
        return table.unreadable(str(error))
    is_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
    if is_full or (isinstance(error, OSError | duckdb.IOException) and _FULL.search(str(error))):
        return overloaded(
            f"The disk of the temporary folder is full, so {table.title} could not be copied. "
            "Free some space or set TMPDIR to a larger disk, and call again."
        )
    if isinstance(error, duckdb.OutOfMemoryException):
        return table.unreadable("its rows are too wide. Save fewer columns, or use Parquet.")
    return table.unreadable("it is damaged or may not be read. Check that, or save it again.")


def _read(conversion: Conversion) -> Path:
    table = conversion.table
    if table.path.is_dir():
        return datasets.read(conversion)
    if table.suffix == formats.ZIP and not table.is_packed:
        within = [Path(name).name for name in unpacking.members(table.path)]
        raise Unreadable(f"it holds no data file, only {listed(within, 3) or 'folders'}.")
    reader = next((read for ends, read in _READERS.items() if table.suffix in ends), None)
    if reader is None:
        raise Unreadable(formats.why_unread(table.suffix) or formats.KNOWN_ENDINGS)
    conversion.unpacked = unpacking.unpacked(table, conversion.folder, conversion.deadline)
    return reader(conversion)

"""Converting each table once, and keeping the copy for as long as a call may read it."""

import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files import (
    delimited,
    formats,
    json_lines,
    labelled,
    native,
    workbooks,
)
from stat_agent_mcp.adapters.files.conversion import Conversion, connect
from stat_agent_mcp.adapters.files.file_table import (
    FileTable,
    Prepared,
    Stamp,
    Unreadable,
    stamp_of,
)
from stat_agent_mcp.adapters.watchdog import interrupted_at
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.values import quoted

LONGEST_CONVERSION_SECONDS = 3600
_POLL_SECONDS = 0.05
_STOPPING_SECONDS = 5

_READERS: dict[frozenset[str], Callable[[Conversion], Path]] = {
    formats.DELIMITED: delimited.read,
    formats.PARQUET: native.read_parquet,
    formats.JSON_LINES: json_lines.read,
    formats.WORKBOOK: workbooks.read,
    formats.LABELLED: labelled.read,
    formats.DATABASE: native.read_database,
}


class Preparer:
    """Safe to share between threads. Its copies go when it does, at exit at the latest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._current: dict[FileTable, _Copy] = {}
        self._copies: list[_Copy] = []
        self.close = weakref.finalize(self, _remove_all, self._copies)

    def prepare(self, table: FileTable, deadline: Deadline) -> Prepared:
        deadline.check()
        copy = self._copy_for(table, deadline)
        while not wait([copy.outcome], min(_POLL_SECONDS, deadline.remaining)).done:
            if deadline.is_over:
                raise _still_reading(table)
        copy.is_awaited = False
        return copy.outcome.result()

    def _copy_for(self, table: FileTable, deadline: Deadline) -> "_Copy":
        with self._lock:
            stamp, copy = _stamp(table), self._current.get(table)
            if copy is None or copy.stamp != stamp or copy.is_worth_retrying:
                copy = self._current[table] = _Copy(table, stamp)
                self._copies.append(copy)
            copy.needed_until = max(copy.needed_until, time.monotonic() + deadline.remaining)
            self._remove_superseded()
            return copy

    def _remove_superseded(self) -> None:
        """The copy of a file's old version goes once all its callers' deadlines have passed."""
        for copy in list(self._copies):
            if self._current[copy.table] is not copy and copy.needed_until < time.monotonic():
                self._copies.remove(copy)
                copy.remove()


class _Copy:
    """A conversion in a thread of its own, so that one which outlasts a call serves the next."""

    def __init__(self, table: FileTable, stamp: Stamp) -> None:
        self.table, self.stamp = table, stamp
        self.needed_until = 0.0
        self.is_awaited = True
        self.outcome: Future[Prepared] = Future()
        self._folder = Path(tempfile.mkdtemp(prefix="stat-agent-mcp-"))
        self._deadline = Deadline(LONGEST_CONVERSION_SECONDS)
        threading.Thread(target=self._convert, name="conversion", daemon=True).start()

    @property
    def is_worth_retrying(self) -> bool:
        """Whether it failed, perhaps on a full disk, or the system has since deleted the copy."""
        if self.is_awaited:
            return False
        return self.outcome.exception() is not None or not self.outcome.result().parquet.exists()

    def remove(self) -> None:
        self._deadline.cancel()
        wait([self.outcome], _STOPPING_SECONDS)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _convert(self) -> None:
        try:
            prepared = convert(self.table, self._folder, self._deadline)
            if _stamp(self.table) != self.stamp:
                raise self.table.unreadable("it changed while it was being read. Call again.")
            self.outcome.set_result(prepared)
        except BaseException as error:  # The callers who wait raise it.
            shutil.rmtree(self._folder, ignore_errors=True)
            self.outcome.set_exception(error)


def _stamp(table: FileTable) -> Stamp:
    try:
        return stamp_of(table.path)
    except OSError as error:
        raise table.unreadable("check that it still exists and may be read.") from error


def _still_reading(table: FileTable) -> StatError:
    return StatError(
        Code.TIMEOUT,
        f"The first reading of {quoted(table.path.name)} outlasted the call. A running server "
        "carries on with it, so call again shortly, or raise STAT_MCP_TIMEOUT_SECONDS.",
    )


def _remove_all(copies: list[_Copy]) -> None:
    for copy in copies:
        copy.remove()


def convert(table: FileTable, folder: Path, deadline: Deadline) -> Prepared:
    with closing(connect(folder)) as connection, interrupted_at(deadline, connection.interrupt):
        conversion = Conversion(table, folder, connection, deadline)
        conversion.reading["file"] = table.path.name
        prepared = conversion.prepared(_read(conversion))
    for leftover in set(folder.iterdir()) - {conversion.target}:
        leftover.unlink()
    return prepared


def _read(conversion: Conversion) -> Path:
    table = conversion.table
    reader = next((read for ends, read in _READERS.items() if table.suffix in ends), None)
    if reader is None:
        raise table.unreadable(f"its name must end in {', '.join(sorted(formats.SUFFIXES))}.")
    try:
        return reader(conversion)
    except Unreadable as reason:
        raise table.unreadable(str(reason)) from reason
    except duckdb.OutOfMemoryException as error:
        raise table.unreadable(
            "its rows are too wide. Save fewer columns, or use Parquet."
        ) from error
    except (OSError, duckdb.Error) as error:  # Their messages hold paths and cells.
        conversion.deadline.check()
        raise table.unreadable(
            "it is damaged or may not be read, or the temporary folder is full. "
            "Check these, or save it again."
        ) from error

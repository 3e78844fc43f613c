"""Converting each table once, and keeping the copy until its file changes or goes."""

import os
import shutil
import threading
import weakref
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import replace

from stat_agent_mcp.adapters.copy_store import CopyStore
from stat_agent_mcp.adapters.files import keeping
from stat_agent_mcp.adapters.files.file_table import (
    FileTable,
    Prepared,
    Stamp,
    stamp_of,
    version_of,
)
from stat_agent_mcp.adapters.files.reading import convert, explained
from stat_agent_mcp.adapters.scratch import scratch_folder
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, connection_failure
from stat_agent_mcp.domain.values import quoted

LONGEST_CONVERSION_SECONDS = 3600
CHECKING_SECONDS = 2.0
"""How often the files of the copies are looked at."""
_POLL_SECONDS = 0.05
_STOPPING_SECONDS = 5


class Preparer:
    """Safe to share between threads. Its copies go when it does, but for those in a store."""

    def __init__(self, store: CopyStore | None = None) -> None:
        self._copies = _Copies(store if store and store.lasts else None)
        self.close = weakref.finalize(self, self._copies.close)

    def prepare(
        self, table: FileTable, deadline: Deadline, reading: ExitStack | None = None
    ) -> Prepared:
        """The copy lasts until `reading` is closed, even if its file changes meanwhile."""
        deadline.check()
        with ExitStack() as waiting:
            version = _version(table)
            copy = self._copies.take(table, version)
            (reading or waiting).callback(self._copies.give_back, copy)
            while not wait([copy.outcome], min(_POLL_SECONDS, deadline.remaining)).done:
                if deadline.is_over:
                    raise _still_reading(table)
            copy.is_awaited = False
            prepared = copy.outcome.result()
            # A copy that began while its file was fresh may be of an earlier version.
            is_of_it = prepared.parquet == table.path or copy.version == version
            return replace(prepared, version=f"{table} {version}" if version and is_of_it else None)


class _Copies:
    def __init__(self, store: CopyStore | None) -> None:
        self._store = store
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._current: dict[FileTable, _Copy] = {}
        self._all: set[_Copy] = set()
        self._watcher: threading.Thread | None = None

    def take(self, table: FileTable, version: str | None) -> "_Copy":
        if (stamp := _stamp(table)) is None:
            raise table.unreadable("check that it still exists and may be read.")
        with self._lock:
            copy = self._current.get(table)
            if copy is None or copy.stamp != stamp or copy.is_worth_retrying:
                copy = self._current[table] = _Copy(table, stamp, version, self._store)
                self._all.add(copy)
            copy.readers += 1
            if not self._watcher:
                self._watcher = threading.Thread(target=self._watch, name="copies", daemon=True)
                self._watcher.start()
        return copy

    def give_back(self, copy: "_Copy") -> None:
        with self._lock:
            copy.readers -= 1

    def close(self) -> None:
        self._closed.set()
        for copy in list(self._all):
            copy.remove()

    def _watch(self) -> None:
        while not self._closed.wait(CHECKING_SECONDS):
            stale = [copy for copy in list(self._current.values()) if copy.is_stale]
            with self._lock:
                for copy in stale:
                    if self._current.get(copy.table) is copy:
                        del self._current[copy.table]
                unused = {x for x in self._all.difference(self._current.values()) if not x.readers}
                self._all -= unused
            for copy in unused:
                copy.remove()
            for copy in stale:
                if self._store and copy.table not in self._current:
                    keeping.forget(self._store, copy.table)


class _Copy:
    """A conversion in a thread of its own, so that one which outlasts a call serves the next."""

    def __init__(
        self, table: FileTable, stamp: Stamp, version: str | None, store: CopyStore | None
    ) -> None:
        self.table, self.stamp, self.version, self._store = table, stamp, version, store
        self.readers, self.is_awaited = 0, True
        self.outcome: Future[Prepared] = Future()
        try:
            self._folder = scratch_folder()
        except OSError as error:
            raise explained(table, error) from error
        self._deadline = Deadline(LONGEST_CONVERSION_SECONDS)
        threading.Thread(target=self._convert, name="conversion", daemon=True).start()

    @property
    def is_worth_retrying(self) -> bool:
        """Whether it failed, has been deleted, or may have missed a write that left no trace."""
        if self.is_awaited:
            return False
        if self.outcome.exception():
            return True
        parquet = self.outcome.result().parquet
        return not parquet.exists() or (self.version is None and parquet != self.table.path)

    @property
    def is_stale(self) -> bool:
        """A folder of parts has no copy to remove, and may be slow to look through."""
        return not os.path.isdir(self.table.path) and _stamp(self.table) != self.stamp  # noqa: PTH112 - Path.is_dir may raise.

    def remove(self) -> None:
        self._deadline.cancel()
        wait([self.outcome], _STOPPING_SECONDS)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _convert(self) -> None:
        try:
            if self._store and self.version:
                prepared = keeping.kept_or_converted(
                    self._store, self.table, self.version, self._read
                )
            else:
                prepared = self._read()
            self.outcome.set_result(prepared)
        except BaseException as error:  # The callers who wait raise it.
            shutil.rmtree(self._folder, ignore_errors=True)
            self.outcome.set_exception(error)

    def _read(self) -> Prepared:
        try:
            return convert(self.table, self._folder, self._deadline)
        finally:  # A file that is being written also looks damaged.
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        if _stamp(self.table) != self.stamp:
            raise connection_failure(
                f"The file {quoted(self.table.path.name)} changed while it was being read. Call "
                "again once it is saved."
            )


def _stamp(table: FileTable) -> Stamp | None:
    try:
        return stamp_of(table.path)
    except OSError:
        return None


def _version(table: FileTable) -> str | None:
    try:
        return version_of(table.path)
    except OSError:
        return None


def _still_reading(table: FileTable) -> StatError:
    return StatError(
        Code.TIMEOUT,
        f"The first reading of {quoted(table.path.name)} outlasted the call. A running server "
        "carries on with it, so call again shortly, or raise STAT_MCP_TIMEOUT_SECONDS.",
    )

"""A SQLite file, opened so that nothing can write to it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from stat_agent_mcp.adapters.sql.engines.sqlite.address import read_only_uri
from stat_agent_mcp.adapters.sql.engines.sqlite.session import SqliteSession
from stat_agent_mcp.adapters.sql.engines.sqlite.versions import version_of
from stat_agent_mcp.adapters.sql.faults import StatementError, disk_full, out_of_memory
from stat_agent_mcp.adapters.sql.file_changes import blaming_changes, unchanged
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, connection_failure, unreadable_source
from stat_agent_mcp.domain.limits import EngineLimits

_LOCK_WAIT_SECONDS = 3.0
_MOST_THREADS = 4
_SMALLEST_FILE_FOR_THREADS = 4_000_000


class SqliteEngine:
    name = "sqlite"

    def __init__(self, path: str | Path, limits: EngineLimits | None = None) -> None:
        self._limits = limits
        self._path = Path(path).expanduser().absolute()

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator[SqliteSession]:
        try:
            with blaming_changes(self._path, _looks_corrupt), ExitStack() as stack:
                before = version_of(self._path)
                connections = self._snapshot(stack, deadline)
                version = before if before == version_of(self._path) else None
                # Outside WAL mode our lock keeps writers out, so any change is from under it.
                if connections[0].execute("PRAGMA journal_mode").fetchone() != ("wal",):
                    stack.enter_context(unchanged(self._path))
                yield SqliteSession(connections, deadline, self._limits, self._path, version)
        except MemoryError as error:  # Python's name for SQLITE_NOMEM.
            raise out_of_memory() from error
        except sqlite3.Error as error:
            raise (deadline.error() if deadline.is_over else self._explained(error)) from error

    def write_access(self, deadline: Deadline) -> list[str]:
        return []  # There are no accounts, and the file is opened read-only.

    def _snapshot(self, stack: ExitStack, deadline: Deadline) -> list[sqlite3.Connection]:
        """Connections that all see the same data: one, and more for threads where that is sure."""
        before = self._stat()
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        helpers: dict[sqlite3.Connection, int] = {}
        with suppress(sqlite3.OperationalError):  # A writer's lock costs us only the threads.
            for _ in range(threads - 1 if before.st_size >= _SMALLEST_FILE_FOR_THREADS else 0):
                helper = stack.enter_context(closing(self._open(lock_wait=0)))
                helpers[helper] = _data_version(helper)
        main = stack.enter_context(closing(self._open(min(_LOCK_WAIT_SECONDS, deadline.remaining))))
        _begin(main)
        agreeing = [helper for helper, version in helpers.items() if _joins(helper, version)]
        return [main, *agreeing] if os.path.samestat(before, self._stat()) else [main]

    def _open(self, lock_wait: float) -> sqlite3.Connection:
        connection = sqlite3.connect(
            read_only_uri(self._path),
            uri=True,
            timeout=lock_wait,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _stat(self) -> os.stat_result:
        try:
            return self._path.stat()
        except OSError as error:
            raise connection_failure(
                "The database file is missing. Put it back, or correct the configured path."
            ) from error

    def _explained(self, error: sqlite3.Error) -> StatError:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_FULL":
            return disk_full("SQLite")
        if name == "SQLITE_TOOBIG":
            return StatementError(
                "SQLite", "a value is too large. Leave out its column, or take a part with substr()"
            )
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return connection_failure(
                "The database is locked by a writer. Try again when its transaction has ended, or "
                "switch the database to WAL mode so that readers need not wait."
            )
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return unreadable_source(
                "The file is not a SQLite database, or is corrupt or encrypted. If it is a data "
                "file, give it its format's ending, such as .csv; else restore it from a backup."
            )
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR")):
            return connection_failure(
                "The database file cannot be read. Check its permissions and the free disk space; "
                "a database in WAL mode also needs a folder that can hold its -shm file."
            )
        return StatementError("SQLite", error)


def _looks_corrupt(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ"))


def _data_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA data_version").fetchone()[0])


def _begin(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN")
    connection.execute("PRAGMA schema_version").fetchone()  # The first read fixes the snapshot.


def _joins(helper: sqlite3.Connection, version_before: int) -> bool:
    """Whether nothing was committed from before the main snapshot began until the helper's did."""
    try:
        _begin(helper)
        return _data_version(helper) == version_before
    except sqlite3.OperationalError:
        return False

"""What a SQLite file's data is at, in terms that any process can compare.

`PRAGMA data_version` would need a connection that stays open, and misses a file that is replaced.
"""

import os
import threading
from pathlib import Path

from stat_agent_mcp.adapters.stamps import settled_stamp

_CHANGE_COUNTER = slice(24, 28)
_FRAMES, _LAST_COMMIT = slice(16, 20), slice(16, 40)
"""In the WAL index: the count of committed frames; that with their checksum and the log's salt."""

_opening = threading.Lock()
_kept_open: dict[tuple[int, int], int] = {}


def version_of(path: Path) -> str | None:
    """The log's own times would not do alone: a commit is written well before readers see it."""
    if (stamp := settled_stamp(path)) is None:
        return None
    real = path.resolve()
    try:
        index = _start_of(real.with_name(f"{real.name}-shm"))
        log = _status_of_log(real.with_name(f"{real.name}-wal"))
        # Windows may put off a file's times until its writer closes it.
        counter = b"" if os.name == "posix" else _start_of(real)[_CHANGE_COUNTER]
    except OSError:
        return None
    commit = index[_LAST_COMMIT] if any(index[_FRAMES]) else b""
    return f"{stamp}-{commit.hex()}-{log}-{counter.hex()}"


def _status_of_log(path: Path) -> str:
    """For an index that is out of date, and that we may not write: SQLite then reads the log."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    # Readers make an empty log, and root's readers move its time of change by setting its owner.
    return f"{status.st_size}-{status.st_mtime_ns}" if status.st_size else ""


def _start_of(path: Path, size: int = 48) -> bytes:
    try:
        if os.name == "posix":
            with _opening:
                return os.pread(_descriptor(path), size, 0)
        with path.open("rb") as file:
            return file.read(size)
    except FileNotFoundError:
        return b""


def _descriptor(path: Path) -> int:
    """Open until the file is deleted, since closing would drop this process's SQLite locks."""
    for key in [key for key, held in _kept_open.items() if not os.fstat(held).st_nlink]:
        os.close(_kept_open.pop(key))
    status = path.stat()
    if (key := (status.st_dev, status.st_ino)) in _kept_open:
        return _kept_open[key]
    descriptor = os.open(path, os.O_RDONLY)
    status = os.fstat(descriptor)
    return _kept_open.setdefault((status.st_dev, status.st_ino), descriptor)

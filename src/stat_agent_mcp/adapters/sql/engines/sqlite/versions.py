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
    """The log's own times would not do: a commit is written well before readers see it."""
    if (stamp := settled_stamp(path)) is None:
        return None
    real = path.resolve()
    try:
        index = _start_of(real.with_name(f"{real.name}-shm"))
        # Windows may put off a file's times until its writer closes it.
        counter = b"" if os.name == "posix" else _start_of(real)[_CHANGE_COUNTER]
    except OSError:
        return None
    commit = index[_LAST_COMMIT] if any(index[_FRAMES]) else b""
    return f"{stamp}-{commit.hex()}-{counter.hex()}"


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

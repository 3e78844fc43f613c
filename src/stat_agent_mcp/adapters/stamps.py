"""Telling from a file's status that it has not changed."""

import os
import time
from pathlib import Path

_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 20, 2 * _SECOND + _SECOND // 20
"""How long a file's times may stand still. FAT counts in twos of seconds."""


def settled_stamp(path: Path) -> str | None:
    """None for a file that is absent, or so fresh that another write could leave the same times."""
    now = time.time_ns()
    try:
        status = path.stat()
    except OSError:
        return None
    # A program can set the time of the last write, but not that of the last change.
    changed = status.st_ctime_ns if os.name == "posix" else status.st_mtime_ns
    if abs(now - changed) < (_FINE_TICK if changed % _SECOND else _COARSE_TICK):
        return None
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"

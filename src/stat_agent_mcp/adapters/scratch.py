"""Private temporary folders, which go at exit or, after a kill, when the next process starts."""

import atexit
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

_PREFIX = "stat-agent-mcp-"
_LOCK = "in-use.lock"
"""Held by the folder's process. The system releases it however that process ends."""
_MARK = "scratch"
"""Written once the lock is held, so that a folder that is just being made is left alone."""

_making = threading.Lock()
_roots: dict[Path, Any] = {}
"""This process's folders, with their locks."""


def scratch_folder() -> Path:
    """A new folder that only this user can read."""
    with _making:
        # The system may clear away old temporary folders, even under a running server.
        parent = Path(tempfile.gettempdir())
        root = next((x for x in _roots if x.parent == parent and x.is_dir()), None) or _new_root()
    return Path(tempfile.mkdtemp(dir=root))


def sweep() -> None:
    """Remove the folders of processes that were killed."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_MARK}"):
        if not mark.parent.is_symlink():
            with suppress(OSError):  # It is in use, or is another user's.
                _remove(mark.parent, _locked(mark.parent))


def _new_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix=_PREFIX))
    _roots[root] = _locked(root)
    (root / _MARK).touch()
    atexit.register(_remove, root, _roots[root])
    return root


def _locked(root: Path) -> Any:
    from filelock import FileLock  # Most starts find nothing to sweep, and need not import it.

    lock = FileLock(root / _LOCK, blocking=False, thread_local=False)
    lock.acquire()
    return lock


def _remove(root: Path, lock: Any) -> None:
    for folder in root.glob("*/"):
        shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    if not any(root.glob("*/")):  # Windows keeps an open file, so a later sweep must find it.
        shutil.rmtree(root, ignore_errors=True)

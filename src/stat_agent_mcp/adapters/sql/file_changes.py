"""Noticing that a database file was written over in mid-read, by a program that takes no lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from stat_agent_mcp.adapters.sql import faults
from stat_agent_mcp.domain.errors import Code, StatError


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


@contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """Throws away whatever came of the block, if the file changed under it.

    A file that was replaced by another is still read whole, through the handle that is open.
    """
    before = _stamp(path)

    def require_unchanged() -> None:
        now = _stamp(path)
        if before and now and now.inode == before.inode and now != before:
            raise faults.file_changed() from None

    try:
        yield
    except Exception as error:
        if not (isinstance(error, StatError) and error.code is Code.TIMEOUT):
            require_unchanged()
        raise
    require_unchanged()


@contextmanager
def blaming_changes(path: Path, looks_corrupt: Callable[[Exception], bool]) -> Iterator[None]:
    """Where proper writers change the file too, only corruption is put down to a change."""
    before = _stamp(path)
    try:
        yield
    except Exception as error:
        if looks_corrupt(error) and _stamp(path) != before:
            raise faults.file_changed() from None
        raise

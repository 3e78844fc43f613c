"""A table in a file, before and after it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stat_agent_mcp.domain.errors import StatError, unreadable_source
from stat_agent_mcp.domain.values import quoted

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class FileTable:
    path: Path
    part: str | None = None
    """The sheet of a workbook, or the table of a database."""

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def unreadable(self, reason: str) -> StatError:
        part = "" if self.part is None else f"{quoted(self.part)} in "
        message = f"Cannot read {part}{quoted(self.path.name)}: {reason}"
        return unreadable_source(message)


@dataclass(frozen=True)
class Prepared:
    parquet: Path
    warnings: tuple[str, ...] = ()
    """What was skipped or reinterpreted."""
    comments: Mapping[str, str] = field(default_factory=dict)
    """The labels of columns."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """What a standalone script needs to load the same rows. It never holds a path."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """For each column that could be read in two ways, the message that refuses its use."""


class Unreadable(Exception):  # noqa: N818
    """A reader's reason for giving up, with the fix. It continues 'Cannot read FILE: '."""


def stamp_of(path: Path) -> Stamp:
    """Inode, size and times, of the file and of any log that holds a database's latest changes."""
    log = path.with_name(f"{path.name}.wal")
    stats = [path.stat(), *([log.stat()] if log.exists() else [])]
    return tuple(n for s in stats for n in (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))

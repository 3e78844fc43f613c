"""A table in a file, before and after it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from stat_agent_mcp.adapters.files import formats
from stat_agent_mcp.adapters.stamps import settled_stamp
from stat_agent_mcp.domain.errors import StatError, unreadable_source
from stat_agent_mcp.domain.values import quoted

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class FileTable:
    path: Path
    part: str | None = None
    """The sheet of a workbook, or the table of a database."""
    member: str | None = None
    """The file within a ZIP archive."""

    @property
    def is_packed(self) -> bool:
        return self.member is not None or self.path.suffix.lower() in formats.COMPRESSED

    @property
    def name(self) -> PurePath:
        """The file's name, once it is unpacked."""
        return PurePath(self.member or (self.path.stem if self.is_packed else self.path.name))

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @property
    def title(self) -> str:
        """As a message names it."""
        return " in ".join(quoted(x) for x in (self.part, self.member, self.path.name) if x)

    def unreadable(self, reason: str) -> StatError:
        return unreadable_source(f"Cannot read {self.title}: {reason}")


@dataclass(frozen=True)
class Dataset:
    """Parquet files that are the parts of one table."""

    parts: tuple[Path, ...]
    keys: tuple[str, ...]
    """SQL for each column that the names of the parts' folders give."""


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
    case_weight: str | None = None
    dataset: Dataset | None = None
    """Where `parquet` is a folder."""
    version: str | None = None
    """Of the file that was read, unless it was so fresh that another write could leave it alike."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.dataset.parts if self.dataset else (self.parquet,)


class Unreadable(Exception):  # noqa: N818
    """A reader's reason for giving up, with the fix. It continues 'Cannot read FILE: '."""


def stamp_of(path: Path) -> Stamp:
    """Inode, size and times, of the file and of any log that holds a database's latest changes."""
    if path.is_dir():
        return tuple(hash((part, stamp_of(part))) for part in parts_of(path))
    stats = [file.stat() for file in with_its_log(path)]
    return tuple(n for s in stats for n in (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))


def version_of(path: Path) -> str | None:
    """The same as text, unless a file is so fresh that its stamp may miss the next write."""
    files = parts_of(path) if path.is_dir() else with_its_log(path)
    stamps = [(str(file), settled_stamp(file)) for file in files]
    return repr(stamps) if all(stamp for _, stamp in stamps) else None


def with_its_log(path: Path) -> list[Path]:
    log = path.with_name(f"{path.name}.wal")
    return [path, *([log] if log.exists() else [])]


def parts_of(folder: Path) -> list[Path]:
    """The files beneath a folder, without writers' own: _SUCCESS, _temporary, checksums."""
    parts: list[Path] = []
    for path in sorted(folder.iterdir()):
        is_own = path.name.startswith((".", "_")) and "=" not in path.name
        if not is_own and path.is_file():
            parts.append(path)
        elif not is_own and path.is_dir() and not path.is_symlink():
            parts += parts_of(path)
    return parts

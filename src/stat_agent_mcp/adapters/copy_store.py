"""Copies of data on disk: private, bounded in size, and found by the version that they are of."""

import hashlib
import json
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stat_agent_mcp.adapters.scratch import scratch_folder

_LASTING = "copies-1"
"""With the format's version. A release that changes it makes its copies afresh."""
_MANIFEST, _DRAFT = "manifest.json", "draft-"
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class StoredCopy:
    folder: Path
    manifest: Mapping[str, Any]

    def mark_used(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class CopyStore:
    """Processes may share one that lasts, since a copy appears whole or not at all."""

    def __init__(self, most_mb: int, state_dir: str | None = None) -> None:
        self.most_bytes = most_mb * 10**6
        self.lasts = bool(state_dir)
        self._root = Path(state_dir, _LASTING).expanduser().absolute() if state_dir else None

    def find(self, source: str, version: str) -> list[StoredCopy]:
        found = []
        for folder in self._folders(f"{_digest(source)}-{_digest(version)}-*"):
            with suppress(OSError, ValueError):  # Another process is removing it.
                found.append(StoredCopy(folder, json.loads((folder / _MANIFEST).read_bytes())))
        return found

    def remove_others(self, source: str, version: str | None = None) -> None:
        """The copies of the source's other versions."""
        for folder in self._folders(f"{_digest(source)}-*"):
            if version is None or _digest(version) not in folder.name:
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder that only this user can read. It is removed unless it has been kept."""
        if self._root and self.lasts:
            self._root.mkdir(mode=0o700, exist_ok=True)
        elif not (self._root and self._root.is_dir()):
            self._root = scratch_folder()
        folder = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=self._root))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(
        self, draft: Path, source: str, version: str, manifest: Mapping[str, Any]
    ) -> StoredCopy | None:
        """None if it does not fit. The copies that were used longest ago make room."""
        (draft / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
        if (room := self.most_bytes - size_of(draft)) < 0:
            return None
        self._shrink_to(room)
        name = f"{_digest(source)}-{_digest(version)}-{uuid.uuid4().hex}"
        return StoredCopy(draft.rename(draft.with_name(name)), manifest)

    def _shrink_to(self, room: int) -> None:
        used = {}
        for folder in self._folders("*"):
            with suppress(OSError):
                used[folder] = folder.stat().st_mtime
        for folder in sorted(used, key=used.__getitem__, reverse=True):
            if folder.name.startswith(_DRAFT):
                is_spare = time.time() - used[folder] > _ABANDONED_SECONDS
            else:
                room -= size_of(folder)
                is_spare = room < 0
            if is_spare:
                shutil.rmtree(folder, ignore_errors=True)

    def _folders(self, pattern: str) -> list[Path]:
        try:
            return list(self._root.glob(pattern)) if self._root else []
        except OSError:  # A folder that is closed to us costs only the copies.
            return []


def size_of(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.iterdir())
    except OSError:
        return 0


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]

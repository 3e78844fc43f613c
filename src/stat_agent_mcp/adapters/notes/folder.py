"""Notes as files in a folder, read anew on every call."""

import os
import shutil
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.notes import Notes
from stat_agent_mcp.presentation.notes import reading

BACKUPS_KEPT = 10


class NotesFolder:
    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).expanduser().absolute()
        self._lock = threading.RLock()

    def read(self) -> Notes:
        return reading.read_notes(self.documents())

    def documents(self) -> reading.Documents:
        try:
            with self._lock:
                return {file: self._text(file) for file in self._files()}
        except OSError as error:
            raise reading.unreadable(
                str(error.strerror), "Check the setting and the permissions"
            ) from error

    def revise(self, revision: Callable[[reading.Documents], reading.Documents]) -> list[str]:
        with self._lock:
            old = self.documents()
            changed = {file: text for file, text in revision(old).items() if text != old.get(file)}
            try:
                if changed:
                    self._save(changed, old)
            except OSError as error:
                raise invalid_request(
                    f"The notes cannot be written ({error.strerror}). Check STAT_MCP_NOTES_DIR, "
                    "its permissions and the free disk space."
                ) from error
        return list(changed)

    def _files(self) -> list[str]:
        tables = [x for x in _names_in(self._path / reading.TABLES_FOLDER) if x.endswith(".md")]
        overview = (
            [reading.OVERVIEW] if reading.OVERVIEW in map(str.lower, _names_in(self._path)) else []
        )
        return [*overview, *(f"{reading.TABLES_FOLDER}/{name}" for name in tables)]

    def _text(self, file: str) -> str:
        try:
            return (self._path / file).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise reading.unreadable(f"{file} is not UTF-8", "Save it as UTF-8") from None

    def _save(self, changed: reading.Documents, old: reading.Documents) -> None:
        """Nothing is replaced until all is written, so a full disk changes nothing."""
        (self._path / reading.TABLES_FOLDER).mkdir(parents=True, exist_ok=True)
        targets = {(self._path / file).resolve(): text for file, text in changed.items()}
        with ExitStack() as cleanup:
            staged = {target: _staged(target, text, cleanup) for target, text in targets.items()}
            if old:
                self._back_up(old)
            for target, temporary in staged.items():
                temporary.replace(target)

    def _back_up(self, files: reading.Documents) -> None:
        backups = self._path / ".backups"
        earlier = sorted(filter(str.isdecimal, _names_in(backups)), key=int)
        backup = backups / f"{int(earlier[-1]) + 1 if earlier else 1:04}"
        (backup / reading.TABLES_FOLDER).mkdir(parents=True)
        for file in files:
            shutil.copy2(self._path / file, backup / file)
        for name in earlier[: 1 - BACKUPS_KEPT]:
            shutil.rmtree(backups / name)


def _names_in(folder: Path) -> list[str]:
    """Unlike a glob, this does not take a folder that cannot be read for an empty one."""
    try:
        return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    except FileNotFoundError:
        return []


def _staged(target: Path, text: str, cleanup: ExitStack) -> Path:
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    cleanup.callback(temporary.unlink, missing_ok=True)
    with temporary.open("x", encoding="utf-8", newline="\n") as file:
        if target.exists():
            shutil.copymode(target, temporary)
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    return temporary

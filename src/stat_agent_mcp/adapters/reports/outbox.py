"""The output folder, to which files are only ever added."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stat_agent_mcp.adapters.folders import inside
from stat_agent_mcp.domain.errors import StatError, invalid_request

_SETTING = "STAT_MCP_OUTPUT_DIR"


@dataclass(frozen=True)
class OutputFolder:
    folder: str | None

    def vacant(self, path: str) -> str:
        root, target = inside(self.folder, ".", _SETTING), inside(self.folder, path, _SETTING)
        if os.path.lexists(root / path):  # As given, so that a link to nothing counts too.
            raise _taken()
        return target.relative_to(root).as_posix()

    def create(self, path: str, content: bytes) -> None:
        # The last part is not resolved, since a link may have been put there since `vacant`.
        folder = inside(self.folder, str(Path(path).parent), _SETTING)
        draft = folder / f".{uuid.uuid4().hex}.part"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _write(draft, content)
            _publish(draft, folder / Path(path).name)
        except OSError as error:
            raise invalid_request(
                f"The report could not be written ({error.strerror}). Choose another path, or have "
                f"the operator check {_SETTING}."
            ) from error
        finally:
            with suppress(OSError):
                draft.unlink()


def _write(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _publish(draft: Path, target: Path) -> None:
    """A hard link appears whole, and unlike a rename it fails where the name is taken."""
    try:
        try:
            target.hardlink_to(draft)
        except OSError:  # FAT and some network drives have none. A taken name fails here too.
            target.touch(exist_ok=False)
            _fill(target, draft)
    except FileExistsError:
        raise _taken() from None


def _fill(placeholder: Path, draft: Path) -> None:
    try:
        draft.replace(placeholder)
    except OSError:
        placeholder.unlink()
        raise


def _taken() -> StatError:
    return invalid_request(
        "Something exists at that path already, and a report never overwrites. Choose a new name."
    )

"""Keeping the schema notes."""

from collections.abc import Callable
from typing import Protocol

from stat_agent_mcp.domain.notes import Notes
from stat_agent_mcp.presentation.notes.reading import Documents


class NoteStore(Protocol):
    def read(self) -> Notes:
        """The notes as they are now: empty if there are none, a refusal if they are unreadable."""


class NoteEditor(NoteStore, Protocol):
    def documents(self) -> Documents: ...

    def revise(self, revision: Callable[[Documents], Documents]) -> list[str]:
        """Back the notes up, write the documents that the revision changes, and name them."""

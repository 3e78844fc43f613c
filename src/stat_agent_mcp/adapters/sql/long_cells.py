"""Long cells, which the engine cuts before Python builds them.

Text keeps its start, and bytes their size. Each gains a hash, so that different cells stay apart.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

from stat_agent_mcp.domain.values import SHOWN_CHARACTERS, SIZED_BYTES

_HASH_CHARACTERS = 64
_READ_CHARACTERS = 64_000_000
_PREVIEWED_CHARACTERS = 200
_LABEL_CHARACTERS = 16_000_000


@dataclass(frozen=True)
class Cut:
    characters: int
    is_fingerprinted: bool = False
    """Whether a receipt may rest on the cell. Its hash is then SHA-256 on every engine."""

    @classmethod
    def sharing(cls, cells: int) -> Self:
        """For a read of this many cells, which only shows them or tells them apart."""
        share = _READ_CHARACTERS // max(cells, 1)
        return cls(max(_PREVIEWED_CHARACTERS, min(ANALYSED.characters, share)))

    @classmethod
    def of_labels(cls, labels: int) -> Self:
        """For reading this many long labels, each once."""
        return cls(_LABEL_CHARACTERS // labels)

    def has_cut(self, cell: object) -> bool:
        if isinstance(cell, bytes):
            return bool(SIZED_BYTES.fullmatch(cell))
        return isinstance(cell, str) and len(cell) > self.characters

    def finished(self, cell: str | bytes) -> str | bytes:
        """A fetched cell, cut here if the engine could not."""
        if isinstance(cell, bytes):
            cell = sized(cell) if len(cell) > self.characters else cell
            return cell.decode() if SIZED_BYTES.fullmatch(cell) else cell
        if len(cell) <= self.characters + _HASH_CHARACTERS:
            return cell
        return cell[: self.characters] + hashlib.sha256(cell.encode(errors="replace")).hexdigest()


ANALYSED = Cut(1024, is_fingerprinted=True)
"""In the rows of a capped scope."""
LABEL = Cut(4096, is_fingerprinted=True)
"""As the key of a group."""
COMPARED = Cut(SHOWN_CHARACTERS)
"""In a column that the checks only search for repeats."""
LISTED = Cut(ANALYSED.characters)
"""As one of a profile's commonest values."""


def sized(cell: bytes) -> bytes:
    return f"<{len(cell)} bytes, {hashlib.sha256(cell).hexdigest()[:16]}>".encode()


def is_cut_label(cell: object) -> bool:
    return LABEL.has_cut(cell)


def was_cut(cell: object) -> bool:
    """Whether a glimpsed cell may have been. It is for plans, and no result depends on it."""
    if not isinstance(cell, str):
        return False
    return len(cell) > ANALYSED.characters or bool(SIZED_BYTES.match(cell.encode(errors="replace")))

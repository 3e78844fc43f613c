"""What the notes say, once placeholders, comments and sample rows are set aside."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from stat_agent_mcp.domain.wire.models import Model

LONGEST_PASSAGE = 3000

_LONGEST_HEADING = 200
_PIECE = re.compile(rf".{{1,{LONGEST_PASSAGE - 1}}}(?:\n|\Z)|.{{{LONGEST_PASSAGE}}}", re.DOTALL)


@dataclass(frozen=True)
class Join:
    table: str
    columns: tuple[str, ...]
    other_table: str
    other_columns: tuple[str, ...]


@dataclass(frozen=True)
class TableNotes:
    purpose: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """By column."""
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The few values that a column was seen to hold, as SQL spells them."""
    has_every_value: bool = False
    """Whether the draft that listed the values read every row."""
    joins: tuple[Join, ...] = ()
    sections: Mapping[str, str] = field(default_factory=dict)
    """Any other curated text, by heading."""


@dataclass(frozen=True)
class Notes:
    overview: Mapping[str, str] = field(default_factory=dict)
    """Curated text by heading, without the lists of tables."""
    tables: Mapping[str, TableNotes] = field(default_factory=dict)
    """The allow-list."""
    vocabulary: Mapping[str, str] = field(default_factory=dict)
    excluded: frozenset[str] = frozenset()
    exist: bool = False

    def allows(self, table: str) -> bool:
        return table in self.tables or not self.exist

    def about(self, table: str) -> TableNotes:
        return self.tables.get(table, TableNotes())


class Passage(Model):
    """A long section goes on in the next passage, under the same heading."""

    heading: str
    text: str


def passages(sections: Mapping[str, str]) -> list[Passage]:
    """Curated text in pieces small enough to page through."""
    return [
        Passage(heading=heading[:_LONGEST_HEADING], text=piece)
        for heading, text in sections.items()
        for piece in pieces(text)
    ]


def pieces(text: str) -> list[str]:
    """Cut at the ends of lines where possible. Joined, they are the text again."""
    return _PIECE.findall(text)

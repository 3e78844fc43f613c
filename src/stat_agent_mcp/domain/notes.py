"""Schema notes: what a draft learns about a table, and what the curated text says."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.tables import Table, TableEntry
from stat_agent_mcp.domain.values import SHOWN_CHARACTERS, to_json
from stat_agent_mcp.domain.wire.models import Model

LONGEST_PASSAGE = 3000

_LONGEST_HEADING = 200
_PIECE = re.compile(rf".{{1,{LONGEST_PASSAGE - 1}}}(?:\n|\Z)|.{{{LONGEST_PASSAGE}}}", re.DOTALL)
MOST_VALUES = 20
SAMPLE_ROWS = 3
_BINARY = bytes | bytearray | memoryview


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


@dataclass(frozen=True)
class Survey:
    """It holds no cell of a secret column."""

    entry: TableEntry
    table: Table
    links: Links
    samples: Mapping[str, Sequence[str]]
    values: Mapping[str, Sequence[str]]
    has_every_value: bool


def literal(cell: object) -> str:
    """A cell as SQL spells it, with long text cut."""
    if cell is None:
        return "NULL"
    if isinstance(cell, _BINARY):
        return "<bytes>"
    if isinstance(cell, int | float | Decimal):
        return str(cell).lower()
    return "'" + str(to_json(cell)).replace("'", "''") + "'"


def few_values(columns: Mapping[str, Iterable[object]]) -> dict[str, list[str]]:
    """The distinct values of each column that has only a few, all short enough to show whole."""
    found = {name: _distinct(cells) for name, cells in columns.items()}
    return {name: values for name, values in found.items() if values is not None}


def _distinct(cells: Iterable[object]) -> list[str] | None:
    seen: dict[str, object] = {}
    for cell in cells:
        if cell is not None:
            seen[literal(cell)] = cell
        if (
            len(seen) > MOST_VALUES
            or isinstance(cell, _BINARY)
            or len(str(cell)) > SHOWN_CHARACTERS
        ):
            return None
    return sorted(seen, key=lambda text: (_magnitude(seen[text]), text))


def _magnitude(cell: object) -> float:
    return float(cell) if isinstance(cell, int | float | Decimal) and cell == cell else float("inf")

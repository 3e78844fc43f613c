"""Reading a user's data. Nothing here can write."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.tables import Table, TableEntry
from stat_agent_mcp.ports.queries import Queries

View_co = TypeVar("View_co", covariant=True)
LeftOut = Callable[[], list[str]]
"""A sentence on each thing in a source that is not read as a table."""


class Catalog(Protocol):
    def tables(self) -> list[TableEntry]:
        """The user's tables and views, without the engine's own."""

    def describe(self, name: str) -> Table:
        """The table with exactly this name from `tables`."""

    def links(self, name: str) -> Links:
        """That table's foreign keys and indexes, which few callers need."""

    def queries(self) -> Queries:
        """The means to run a caller's SQL, or a refusal where there is none."""


class Glimpses(Catalog, Protocol):
    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        """Whichever rows that pass the filters are the cheapest to read."""


class Rows(Glimpses, Protocol):
    def count(self, selection: Selection) -> int:
        """How many rows pass the filters, whatever the scope."""

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        """The selected rows, or a refusal if the scope is `all` and they pass the hard limit."""


class Summaries(Glimpses, Protocol):
    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        """Reduce the selected rows, however many there are."""

    def provenance(self, table: Table) -> Provenance:
        """The engine, and the statements that this read has run so far."""


class Snapshot(Rows, Summaries, Protocol):
    """All that one read offers. A decorator around a repository forwards each method by name."""


class Versioned(Snapshot, Protocol):
    def data_version(self, table: Table) -> str | None:
        """Equal in two reads only if the table holds the same. None where that cannot be told."""

    def statements(self) -> Sequence[str]:
        """Those that this read has run so far."""


class Repository(Protocol[View_co]):
    @property
    def engine(self) -> str: ...

    def read(self, deadline: Deadline) -> AbstractContextManager[View_co]:
        """One consistent view of the data. Its work stops when the deadline is over."""

    def write_access(self, deadline: Deadline) -> list[str]:
        """The ways in which the configured account could change the data."""

"""A repository as the notes let it be seen. Every tool and the SQL guard go by `tables`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.notes import Notes
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.tables import LONGEST_COMMENT, Table, TableEntry
from stat_agent_mcp.domain.values import quoted, to_json
from stat_agent_mcp.ports.notes import NoteStore
from stat_agent_mcp.ports.queries import Queries
from stat_agent_mcp.ports.repository import Repository, Snapshot


class AllowListed:
    def __init__(self, repository: Repository[Snapshot], notes: NoteStore) -> None:
        self._repository, self._notes = repository, notes
        self.engine = repository.engine

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Snapshot]:
        notes = self._notes.read()
        with self._repository.read(deadline) as data:
            yield _Allowed(data, notes)

    def write_access(self, deadline: Deadline) -> list[str]:
        return self._repository.write_access(deadline)


@dataclass(frozen=True)
class _Allowed:
    """A selection needs a `Table`, which only `describe` and the guard's queries can give."""

    data: Snapshot
    notes: Notes

    def tables(self) -> list[TableEntry]:
        return [self._with_purpose(x) for x in self.data.tables() if self.notes.allows(x.name)]

    def describe(self, name: str) -> Table:
        return self.data.describe(self._listed(name))

    def links(self, name: str) -> Links:
        return self.data.links(self._listed(name)).within(self.notes.allows)

    def queries(self) -> Queries:
        return self.data.queries()

    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        return self.data.glimpse(selection, columns)

    def count(self, selection: Selection) -> int:
        return self.data.count(selection)

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        return self.data.fetch(selection, columns)

    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        return self.data.summarise(selection, need)

    def provenance(self, table: Table) -> Provenance:
        return self.data.provenance(table)

    def _listed(self, name: str) -> str:
        if not self.notes.allows(name):
            raise StatError(Code.MISSING_TABLE, f"There is no table {quoted(name)}.")
        return name

    def _with_purpose(self, entry: TableEntry) -> TableEntry:
        purpose = " ".join(self.notes.about(entry.name).purpose.split())
        comment = str(to_json(purpose, LONGEST_COMMENT)) or entry.comment
        return entry.model_copy(update={"comment": comment})

"""A repository that works out each summary once for each version of a table. See ADR 14."""

import hashlib
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from cachetools import LRUCache

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.tables import Table, TableEntry
from stat_agent_mcp.ports.queries import Queries
from stat_agent_mcp.ports.repository import Repository, Snapshot, Versioned

MOST_BYTES = 32_000_000

T = TypeVar("T")


class Reusing:
    """Answers are held as pickles, which have a size and which no caller can change."""

    def __init__(self, repository: Repository[Versioned]) -> None:
        self._repository, self.engine = repository, repository.engine
        self._lock = threading.Lock()
        self._answers: LRUCache[bytes, bytes] = LRUCache(MOST_BYTES, getsizeof=len)

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Snapshot]:
        with self._repository.read(deadline) as data:
            yield (snapshot := _Reused(data, self._recall))
        # Only now, since a read finds out as it ends that its file changed under it.
        with self._lock:
            for key, answer in snapshot.learned.items():
                with suppress(ValueError):  # It is larger than the whole cache.
                    self._answers[key] = answer

    def write_access(self, deadline: Deadline) -> list[str]:
        return self._repository.write_access(deadline)

    def _recall(self, key: bytes) -> bytes | None:
        with self._lock:
            return self._answers.get(key)


class _Reused:
    def __init__(self, data: Versioned, recall: Callable[[bytes], bytes | None]) -> None:
        self._data, self._recall = data, recall
        self._recalled_statements: list[str] = []
        self.learned: dict[bytes, bytes] = {}

    def tables(self) -> list[TableEntry]:
        return self._data.tables()

    def describe(self, name: str) -> Table:
        return self._data.describe(name)

    def links(self, name: str) -> Links:
        return self._data.links(name)

    def queries(self) -> Queries:
        return self._data.queries()

    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        return self._data.glimpse(selection, columns)

    def count(self, selection: Selection) -> int:
        return self._once(selection, "count", lambda: self._data.count(selection))

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        return self._data.fetch(selection, columns)

    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        return self._once(selection, need, lambda: self._data.summarise(selection, need))

    def provenance(self, table: Table) -> Provenance:
        found = self._data.provenance(table)
        return replace(found, statements=(*found.statements, *self._recalled_statements))

    def _once(self, selection: Selection, question: object, work: Callable[[], T]) -> T:
        if None in (versions := [*map(self._data.data_version, selection.stored_tables)]):
            return work()
        # By its pickle, since equality would take 2.1 for its alias, and "2.10" for its numeral.
        rows = selection.table.name, selection.derivation, selection.filters, selection.scope
        asked = versions, rows, question
        key = hashlib.sha256(pickle.dumps(asked)).digest()
        answer: T
        if known := self._recall(key):
            answer, statements = pickle.loads(known)
            self._recalled_statements += statements
            return answer
        before, answer = len(self._data.statements()), work()
        self.learned[key] = pickle.dumps((answer, self._data.statements()[before:]))
        return answer

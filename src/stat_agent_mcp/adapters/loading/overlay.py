"""A repository that shows loaded files beside the source's tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from stat_agent_mcp.adapters.guard import check_secrets
from stat_agent_mcp.adapters.loading.loaded_files import LoadedFiles
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, invalid_request
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.queries import Grammar, Query, QueryPlan, QueryRows, TableNames, invalid
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.tables import Table, TableEntry
from stat_agent_mcp.ports.queries import Queries, QueryCheck
from stat_agent_mcp.ports.repository import Repository, Snapshot


class WithLoadedFiles:
    def __init__(
        self, source: Repository[Snapshot], loaded: LoadedFiles, check: QueryCheck
    ) -> None:
        self._source, self._loaded, self._check = source, loaded, check
        self.engine = source.engine

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Snapshot]:
        with self._source.read(deadline) as source:
            if not self._loaded.tables:
                yield source
                return
            with self._loaded.repository.read(deadline) as files:
                yield _Both(source, files, self._loaded, self._check)

    def write_access(self, deadline: Deadline) -> list[str]:
        return self._source.write_access(deadline)


class _Both:
    def __init__(
        self, source: Snapshot, files: Snapshot, loaded: LoadedFiles, check: QueryCheck
    ) -> None:
        self._source, self._files, self._loaded = source, files, loaded.tables
        self._queries = _RoutedQueries(source, files, self._loaded, loaded.joins_source, check)

    def tables(self) -> list[TableEntry]:
        loaded = [TableEntry(name=name, table_type="loaded file") for name in self._loaded]
        return [*(x for x in self._source.tables() if x.name not in self._loaded), *loaded]

    def describe(self, name: str) -> Table:
        return (self._files if name in self._loaded else self._source).describe(name)

    def links(self, name: str) -> Links:
        return (self._files if name in self._loaded else self._source).links(name)

    def queries(self) -> Queries:
        return self._queries

    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        return self._holder(selection.table).glimpse(selection, columns)

    def count(self, selection: Selection) -> int:
        return self._holder(selection.table).count(selection)

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        return self._holder(selection.table).fetch(selection, columns)

    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        holders = [*map(self._holder, selection.stored_tables)]
        if all(holder is holders[0] for holder in holders):
            return holders[0].summarise(selection, need)
        if not self._queries.joins_source:
            raise invalid_request(
                "A loaded file cannot be joined to a table of the database. Load both as files, "
                "or put both in the database."
            )
        for table in selection.stored_tables:
            self._files.describe(table.name)  # This opens it there.
        return self._files.summarise(selection, need)

    def provenance(self, table: Table) -> Provenance:
        found = self._holder(table).provenance(table)
        if "tables" in found.reading:
            tables = {name: self._located(name, x) for name, x in found.reading["tables"].items()}
            return replace(found, reading={"tables": tables})
        if table.query:
            return found
        return replace(found, reading=self._located(table.name, found.reading))

    def _holder(self, table: Table) -> Snapshot:
        is_file = (
            table.query in self._queries.on_files if table.query else table.name in self._loaded
        )
        return self._files if is_file else self._source

    def _located(self, name: str, reading: Mapping[str, object]) -> Mapping[str, object]:
        file = self._loaded.get(name)
        return {**reading, "loaded_from": file.folder} if file else reading


@dataclass(frozen=True)
class _RoutedQueries:
    """A query goes where its tables are."""

    source: Snapshot
    files: Snapshot
    loaded: Collection[str]
    joins_source: bool
    check: QueryCheck
    on_files: dict[str, Query] = field(default_factory=dict)
    """By their SQL."""

    @property
    def grammar(self) -> Grammar:
        return self._home.grammar

    def table_names(self) -> TableNames:
        return {**self._home.table_names(), **{("", name): name for name in self.loaded}}

    def functions_with_effects(self, names: Collection[str]) -> list[str]:
        return self._home.functions_with_effects(names)

    def plan(self, query: Query) -> QueryPlan:
        queries, query = self._routed(query)
        return queries.plan(query)

    def run(self, query: Query, most: int) -> QueryRows:
        queries, query = self._routed(query)
        return queries.run(query, most)

    def as_table(self, query: Query) -> Table:
        queries, query = self._routed(query)
        return queries.as_table(query)

    @property
    def _home(self) -> Queries:
        with suppress(StatError):  # The source may run no SQL.
            return self.source.queries()
        return self.files.queries()

    def _routed(self, query: Query) -> tuple[Queries, Query]:
        if query.tables.isdisjoint(self.loaded):
            return self.source.queries(), query
        if not (self.joins_source or query.tables.issubset(self.loaded)):
            raise invalid("A query cannot join a loaded file to the database. Query each apart.")
        queries = self.files.queries()
        if query.sql not in self.on_files:  # It was checked in the source's grammar, not theirs.
            tables = {("", name): name for name in query.tables}
            checked = self.check(query.sql, queries.grammar, tables)
            read = {name: self.files.describe(name) for name in checked.tables}
            self.on_files[query.sql] = check_secrets(checked, queries.grammar, tables, read)
        return queries, self.on_files[query.sql]

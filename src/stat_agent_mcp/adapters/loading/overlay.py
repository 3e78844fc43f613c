"""A repository that shows loaded files beside the source's tables."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from stat_agent_mcp.adapters.loading.loaded_files import LoadedFiles
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.queries import Grammar, Query, QueryPlan, QueryRows, TableNames, invalid
from stat_agent_mcp.domain.receipts import Provenance
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Selection
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.tables import Table, TableEntry
from stat_agent_mcp.ports.queries import Queries, QueryCheck
from stat_agent_mcp.ports.repository import Repository

S = TypeVar("S")


class WithLoadedFiles:
    def __init__(self, source: Repository[Any], loaded: LoadedFiles, check: QueryCheck) -> None:
        self._source, self._loaded, self._check = source, loaded, check

    @property
    def engine(self) -> str:
        return self._source.engine

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[Any]:
        with self._source.read(deadline) as source:
            if not self._loaded.tables:
                yield source
                return
            with self._loaded.repository.read(deadline) as files:
                yield _Both(source, files, self._loaded, self._check)

    def write_access(self, deadline: Deadline) -> list[str]:
        return self._source.write_access(deadline)


class _Both:
    """Also its own `Queries`: a query goes where its tables are."""

    def __init__(self, source: Any, files: Any, loaded: LoadedFiles, check: QueryCheck) -> None:
        self._source, self._files, self._check = source, files, check
        self._loaded, self._joins_source = loaded.tables, loaded.joins_source
        self._file_queries: dict[str, Query] = {}

    def tables(self) -> list[TableEntry]:
        loaded = [TableEntry(name=name, table_type="loaded file") for name in self._loaded]
        return [*(x for x in self._source.tables() if x.name not in self._loaded), *loaded]

    def describe(self, name: str) -> Table:
        table: Table = (self._files if name in self._loaded else self._source).describe(name)
        return table

    def links(self, name: str) -> Links:
        links: Links = (self._files if name in self._loaded else self._source).links(name)
        return links

    def glimpse(self, selection: Selection, columns: Sequence[str]) -> Glimpse:
        return dict(self._holder(selection.table).glimpse(selection, columns))

    def count(self, selection: Selection) -> int:
        return int(self._holder(selection.table).count(selection))

    def fetch(self, selection: Selection, columns: Sequence[str]) -> Fetched:
        fetched: Fetched = self._holder(selection.table).fetch(selection, columns)
        return fetched

    def summarise(self, selection: Selection, need: Need[S]) -> Summarised[S]:
        read: Summarised[S] = self._holder(selection.table).summarise(selection, need)
        return read

    def provenance(self, table: Table) -> Provenance:
        found: Provenance = self._holder(table).provenance(table)
        if "tables" in found.reading:
            tables = {name: self._located(name, x) for name, x in found.reading["tables"].items()}
            return replace(found, reading={"tables": tables})
        return (
            found
            if table.query
            else replace(found, reading=self._located(table.name, found.reading))
        )

    def queries(self) -> Queries:
        return self

    @property
    def grammar(self) -> Grammar:
        return self._home.grammar

    def table_names(self) -> TableNames:
        return {**self._home.table_names(), **{("", name): name for name in self._loaded}}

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
        queries: Queries = self._files.queries()
        with suppress(StatError):  # The source may run no SQL.
            queries = self._source.queries()
        return queries

    def _routed(self, query: Query) -> tuple[Queries, Query]:
        if query.tables.isdisjoint(self._loaded):
            return self._source.queries(), query
        if not (self._joins_source or query.tables.issubset(self._loaded)):
            raise invalid("A query cannot join a loaded file to the database. Query each apart.")
        if (
            query.sql not in self._file_queries
        ):  # It was admitted as the source's SQL, not DuckDB's.
            tables = {("", name): name for name in query.tables}
            self._file_queries[query.sql] = self._check(query.sql, "duckdb", tables)
        return self._files.queries(), self._file_queries[query.sql]

    def _holder(self, table: Table) -> Any:
        is_file = table.query in self._file_queries if table.query else table.name in self._loaded
        return self._files if is_file else self._source

    def _located(self, name: str, reading: Any) -> Any:
        return (
            {**reading, "loaded_from": self._loaded[name].folder}
            if name in self._loaded
            else reading
        )

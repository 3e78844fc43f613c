"""Data files as tables: each is a view of the Parquet file that it was prepared as."""

import glob
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import duckdb

from stat_agent_mcp.adapters.copy_store import CopyStore
from stat_agent_mcp.adapters.files.file_table import FileTable, Prepared, stamp_of
from stat_agent_mcp.adapters.files.finding import find_tables
from stat_agent_mcp.adapters.files.preparing import Preparer
from stat_agent_mcp.adapters.sql.engines.duckdb.connection import (
    Connection,
    DuckDbQuerying,
    DuckDbSession,
    explained,
    new_instance,
    path_literal,
    shared_instance,
)
from stat_agent_mcp.adapters.sql.engines.duckdb.dialect import ParquetDialect, kind_of
from stat_agent_mcp.adapters.sql.session import short
from stat_agent_mcp.adapters.sql.statements import Relation
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.limits import EngineLimits
from stat_agent_mcp.domain.tables import Column, Table, TableEntry

_PLACE = ("file_row_number", "file_index")
FindTables = Callable[[], Mapping[str, FileTable]]


class FilesEngine:
    name = "files"

    def __init__(
        self, find: FindTables, limits: EngineLimits | None = None, store: CopyStore | None = None
    ) -> None:
        self._find, self._limits = find, limits
        self._preparer = Preparer(store)

    @classmethod
    def at(
        cls,
        location: str | Path,
        limits: EngineLimits | None = None,
        store: CopyStore | None = None,
    ) -> Self:
        return cls(partial(find_tables, Path(location).absolute()), limits, store)

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator["FilesSession"]:
        with explained(deadline):
            cursor = shared_instance(self._limits).cursor()
            session = FilesSession(cursor, deadline, self._find, self._preparer, self._limits)
            try:
                yield session
            finally:
                session.close()

    def write_access(self, deadline: Deadline) -> list[str]:
        return []  # There are no accounts, and files are only read.


class FilesSession(DuckDbSession):
    """DuckDB keeps a file's order wherever a statement asks for no other."""

    dialect = ParquetDialect()

    def __init__(
        self,
        connection: Connection,
        deadline: Deadline,
        find: FindTables,
        preparer: Preparer,
        limits: EngineLimits | None = None,
    ) -> None:
        super().__init__(connection, deadline)
        self._find, self._preparer, self._limits = find, preparer, limits
        self._opened: dict[str, Prepared] = {}
        self._stamps: dict[Path, object] = {}
        self._reading = ExitStack()

    @cached_property
    def _files(self) -> Mapping[str, FileTable]:
        return self._find()

    def tables(self) -> list[TableEntry]:
        return [TableEntry(name=name, table_type="table") for name in self._files]

    def queries(self) -> DuckDbQuerying:
        return DuckDbQuerying(self, None)

    def describe(self, name: str) -> Table:
        file = self._preparer.prepare(self._files[name], self.deadline, self._reading)
        self._opened[name] = file
        self._stamps.setdefault(file.parquet, _stamp(file.parquet))
        rows = self._view(name)
        columns = tuple(
            Column(c, str(t), kind_of(str(t)), short(file.comments.get(c)), file.refusals.get(c))
            for c, t in zip(rows.columns, rows.types, strict=True)
        )
        return Table(
            name,
            columns,
            order=("row_number",),
            warnings=file.warnings,
            case_weight=file.case_weight,
        )

    def data_version(self, table: Table) -> str | None:
        return None if table.query else self._opened[table.name].version

    def lock_down(self, tables: Collection[str]) -> Iterable[str]:
        self.connection.close()
        # Locking the shared one would lock every call out.
        self.connection = new_instance(self._limits)
        described = [self.describe(name) for name in sorted(tables)]
        paths = [str(path) for name in tables for path in self._opened[name].files]
        allowed = ", ".join(path_literal(x) for path in paths for x in {path, glob.escape(path)})
        self.connection.execute(f"SET allowed_paths = [{allowed}]")
        super().lock_down(tables)
        ambiguities = (column.ambiguity for table in described for column in table.columns)
        return [*(x for table in described for x in table.warnings), *filter(None, ambiguities)]

    def order(self, table: Table) -> list[str]:
        return []

    def sample_order(self, table: Table, values: Sequence[str]) -> Sequence[str]:
        return [] if table.order else values

    def scatter(self, table: Table, relation: Relation, values: Sequence[str], share: float) -> str:
        """By Parquet's own row numbers, since numbering the rows would take a single thread."""
        if table.query or any(column.name.lower() in _PLACE for column in table.columns):
            return super().scatter(table, relation, values, share)
        place = " + 2**40 * ".join(_PLACE) if self._opened[table.name].dataset else _PLACE[0]
        is_drawn = f"hash({place}) < {int(share * 2**64)}::UBIGINT"
        drawn = self.connection.sql(f"{self._scan(table.name)} WHERE {is_drawn}")
        self.connection.register(name := f"{table.name} (a sample)", drawn)
        return replace(relation, source=self.qualified(name)).select(values)

    def reading(self, table: Table) -> dict[str, Any]:
        if table.query:
            return {"tables": {name: file.reading for name, file in self._opened.items()}}
        return {**super().reading(table), **self._opened[table.name].reading}

    def close(self) -> None:
        with self._reading:
            self.connection.close()
            self.require_unchanged()

    def require_unchanged(self) -> None:
        """Files have no snapshots, so an answer from two versions of one is thrown away."""
        if any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            raise connection_failure("The file changed while it was being read. Try again.")

    def _view(self, name: str) -> duckdb.DuckDBPyRelation:
        rows = self.connection.sql(self._scan(name))
        self.connection.register(name, rows)
        return rows

    def _scan(self, name: str) -> str:
        file = self._opened[name]
        paths = ", ".join(path_literal(glob.escape(str(path))) for path in file.files)
        # Parquet's statistics leave NaN out, and DuckDB would trust them to skip our checks for it.
        options = "hive_partitioning = false, can_have_nan = true"
        if not file.dataset:
            return f"FROM read_parquet({paths}, {options})"
        columns = ", ".join(["*", *file.dataset.keys])
        return f"SELECT {columns} FROM read_parquet([{paths}], {options}, union_by_name = true)"


def _stamp(path: Path) -> object:
    try:
        return stamp_of(path)
    except OSError:
        return None

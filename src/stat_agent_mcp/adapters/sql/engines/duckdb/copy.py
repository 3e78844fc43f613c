"""Columnar copies of another engine's tables."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from stat_agent_mcp.adapters.sql.engines.duckdb.connection import (
    Connection,
    DuckDbSession,
    explained,
    path_literal,
    shared_instance,
)
from stat_agent_mcp.adapters.sql.engines.duckdb.dialect import ParquetDialect, kind_of
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import EngineLimits
from stat_agent_mcp.domain.tables import Column, Table, TableEntry


@contextmanager
def open_copy(
    parts: Mapping[str, Sequence[Path]], deadline: Deadline, limits: EngineLimits | None = None
) -> Iterator["CopySession"]:
    with closing(shared_instance(limits).cursor()) as cursor:
        yield CopySession(cursor, deadline, parts)


class CopySession(DuckDbSession):
    """Its errors are explained at once, so that the caller can turn to the table itself."""

    dialect = ParquetDialect()

    def __init__(
        self, connection: Connection, deadline: Deadline, parts: Mapping[str, Sequence[Path]]
    ) -> None:
        super().__init__(connection, deadline)
        self._tables = {name: self._view(name, own) for name, own in parts.items()}

    def _view(self, name: str, parts: Sequence[Path]) -> Table:
        paths = ", ".join(path_literal(glob.escape(str(path))) for path in parts)
        with explained(self.deadline):
            rows = self.connection.sql(f"FROM read_parquet([{paths}], hive_partitioning = false)")
            self.connection.register(name, rows)
        types = zip(rows.columns, map(str, rows.types), strict=True)
        return Table(name, tuple(Column(x, kind, kind_of(kind)) for x, kind in types))

    def tables(self) -> list[TableEntry]:
        return [TableEntry(name=name, table_type="table") for name in self._tables]

    def describe(self, name: str) -> Table:
        return self._tables[name]

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        with explained(self.deadline):
            yield from super().execute(sql, parameters)

    def order(self, table: Table) -> list[str]:
        return []

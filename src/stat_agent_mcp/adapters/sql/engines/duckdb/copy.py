"""A columnar copy of another engine's table."""

import glob
from collections.abc import Iterator, Sequence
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
    name: str, parts: Sequence[Path], deadline: Deadline, limits: EngineLimits | None = None
) -> Iterator["CopySession"]:
    with closing(shared_instance(limits).cursor()) as cursor:
        yield CopySession(cursor, deadline, name, parts)


class CopySession(DuckDbSession):
    """Its errors are explained at once, so that the caller can turn to the table itself."""

    dialect = ParquetDialect()

    def __init__(
        self, connection: Connection, deadline: Deadline, name: str, parts: Sequence[Path]
    ) -> None:
        super().__init__(connection, deadline)
        paths = ", ".join(path_literal(glob.escape(str(path))) for path in parts)
        with explained(deadline):
            rows = connection.sql(f"FROM read_parquet([{paths}], hive_partitioning = false)")
            connection.register(name, rows)
        types = zip(rows.columns, map(str, rows.types), strict=True)
        self._table = Table(name, tuple(Column(x, kind, kind_of(kind)) for x, kind in types))

    def tables(self) -> list[TableEntry]:
        return [TableEntry(name=self._table.name, table_type="table")]

    def describe(self, name: str) -> Table:
        return self._table

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        with explained(self.deadline):
            yield from super().execute(sql, parameters)

    def order(self, table: Table) -> list[str]:
        return []

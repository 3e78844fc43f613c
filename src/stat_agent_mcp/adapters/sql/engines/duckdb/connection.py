"""What every use of DuckDB shares: safe settings, statements, and errors."""

import re
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from stat_agent_mcp.adapters.sql.faults import StatementError
from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.adapters.sql.statements import Relation, nested
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError

Connection = duckdb.DuckDBPyConnection

_BATCH = 1024
_PATH = re.compile(r"""(["'])(?:[A-Za-z]:)?[/\\].*?\1""")
_SO_FAR = "OVER (ROWS UNBOUNDED PRECEDING)"


def settings() -> dict[str, Any]:
    """By default DuckDB downloads extensions, and spills beside the data."""
    return {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "preserve_insertion_order": True,
        "python_enable_replacements": False,
        "enable_external_file_cache": False,
        "memory_limit": "2GB",
        "temp_directory": str(Path(_spill_folder().name, uuid.uuid4().hex)),
    }


def path_literal(path: str | Path) -> str:
    """For ATTACH and for views, which take no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


@cache
def _spill_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="stat-agent-mcp-")


class DuckDbSession(Session):
    def __init__(self, connection: Connection, deadline: Deadline) -> None:
        super().__init__(deadline)
        self.connection = connection

    def version(self) -> str:
        return duckdb.__version__

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        self.connection.execute(sql, parameters)
        while batch := self.connection.fetchmany(_BATCH):
            yield from batch

    def running_totals(
        self, statement: str, by: str, totals: Mapping[str, str], peers: Mapping[str, str] = {}
    ) -> Relation:
        if peers:
            return super().running_totals(statement, by, totals, peers)
        return running_totals(statement, by, totals)

    def tie_sets(self, marked: Relation, groups: int, *, are_rare: bool) -> Relation:
        if are_rare and groups == 2:
            return tie_sets_of_two(marked)
        return super().tie_sets(marked, groups, are_rare=are_rare)

    def lock_down(self, tables: Collection[str]) -> Iterable[str]:
        """Leave nothing but these tables' files in reach. Returns the warnings about them."""
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        return ()

    def interrupt(self) -> None:
        self.connection.interrupt()


@contextmanager
def explained(deadline: Deadline) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if deadline.is_over:
            raise deadline.error() from error
        if isinstance(error, duckdb.IOException) and "lock" in str(error).lower():
            raise StatError(
                Code.CONNECTION_FAILURE,
                "Another program has the DuckDB file open for writing. Close it there and try "
                "again.",
            ) from error
        reason = _PATH.sub("(the file)", str(error).partition("\n\nLINE")[0])
        raise StatementError("DuckDB", reason) from error


def running_totals(statement: str, by: str, totals: Mapping[str, str]) -> Relation:
    ordered = nested(nested(statement).select(["*"], f"ORDER BY {by}"))
    sums = (f"sum({column}) {_SO_FAR} AS {name}" for name, column in totals.items())
    return nested(ordered.select(["*", *sums]))


def tie_sets_of_two(marked: Relation) -> Relation:
    """Sorts the rows and keeps the last of each value, since hashing would shrink nothing."""
    counted = nested(marked.select(["x", "g"], "ORDER BY x")).select(
        [
            "x IS DISTINCT FROM lead(x) OVER () AS is_last",
            "CAST(row_number() OVER () AS DOUBLE) AS up_to",
            f"CAST(count(nullif(g, 1)) {_SO_FAR} AS DOUBLE) AS up_to0",
        ]
    )
    sizes = [f"up_to{i} - lag(up_to{i}, 1, 0) OVER () AS t{i}" for i in ("", 0)]
    sized = nested(counted).where("is_last").select(["up_to", "up_to0", *sizes])
    return nested(nested(sized).select(["*", "t - t0 AS t1"]))

"""What every reader works with: a private DuckDB, its quoting, and the findings so far."""

import glob
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from stat_agent_mcp.adapters.files.file_table import Dataset, FileTable, Prepared, Unreadable
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.values import listed

MOST_COLUMNS = 5000
MOST_CELLS = 20_000_000
"""In a file that is held in memory while it is converted."""
_ITEMS_BETWEEN_CHECKS = 1000
# Memory grows with threads, since each holds a row group until its turn to be written.
_MOST_THREADS = 4
_MEMORY_BYTES, _BYTES_PER_COLUMN = 200_000_000, 400_000
"""DuckDB sets room aside for every column, however few the rows."""

T = TypeVar("T")
Connection = duckdb.DuckDBPyConnection


@dataclass
class Conversion:
    table: FileTable
    folder: Path
    """Private to this conversion. All but the target is removed when it ends."""
    connection: Connection
    deadline: Deadline
    warnings: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    rows_per_group: int = 50_000
    """How many rows are held in memory before they are written."""
    unpacked: Path | None = None
    names: Sequence[str] = ()
    case_weight: str | None = None
    dataset: Dataset | None = None

    @property
    def path(self) -> Path:
        """The file to read."""
        return self.unpacked or self.table.path

    @property
    def target(self) -> Path:
        return self.folder / "table.parquet"

    def name_columns(self, names: Sequence[str]) -> None:
        check_width(len(names))
        self.names = names
        self.fetch(f"SET memory_limit = '{max(_MEMORY_BYTES, _BYTES_PER_COLUMN * len(names))}B'")

    def shown(self, texts: Collection[str], most: int = 3) -> str:
        """Text from an odd row. Its cells may be out of place, so any of them may be the secret."""
        if any(map(is_secret, self.names)):
            return "(not shown, since a column is named like a secret)"
        return listed(texts, most)

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def write(self, query: str, target: Path | None = None) -> None:
        options = f"FORMAT parquet, ROW_GROUP_SIZE {self.rows_per_group}"
        self.fetch(f"COPY ({query}) TO {literal(target or self.target)} ({options})")

    def until_deadline(self, items: Iterable[T]) -> Iterator[T]:
        for position, item in enumerate(items):
            if position % _ITEMS_BETWEEN_CHECKS == 0:
                self.deadline.check()
            yield item

    def prepared(self, parquet: Path) -> Prepared:
        findings = tuple(self.warnings), self.comments, self.reading, self.refusals
        return Prepared(parquet, *findings, self.case_weight, self.dataset)


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Unreadable(f"it has over {MOST_COLUMNS:,} columns. Save only those that you need.")


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets `_2`, `_3` and so on. To DuckDB, `Y` repeats `y`."""
    reserved = {name.lower() for name in names}
    given: dict[str, str] = {}
    for name in names:
        if name.lower() in given:
            numbered = (f"{name}_{number}" for number in count(2))
            name = next(new for new in numbered if new.lower() not in reserved)
            reserved.add(name.lower())
        given[name.lower()] = name
    return list(given.values())


def column_names(conversion: Conversion, header: Sequence[str]) -> list[str]:
    filled = [cell.replace("\0", "") or f"column_{n}" for n, cell in enumerate(header, 1)]
    names = distinct(filled)
    conversion.name_columns(names)
    if renamed := [new for old, new in zip(filled, names, strict=True) if new != old]:
        conversion.warn(f"Columns that repeat a name were renamed {listed(renamed, 5)}.")
    return names


def connect(spill_folder: Path | None = None) -> Connection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": f"{_MEMORY_BYTES}B",
            "temp_directory": str(spill_folder or ""),
        }
    )
    threads = connection.sql("SELECT current_setting('threads')").fetchall()[0][0]
    connection.execute(f"SET threads = {min(threads, _MOST_THREADS)}")
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    # This optimizer's cost grows with the square of the columns: minutes for a few thousand.
    connection.execute("SET disabled_optimizers = 'common_subexpressions'")
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def glob_literal(path: Path) -> str:
    """A path for DuckDB's readers, which would take `*`, `?` and `[` as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def parquet_rows(path: Path) -> str:
    return f"read_parquet({glob_literal(path)}, hive_partitioning = false)"

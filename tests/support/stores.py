"""Ways to put the same table into each repository."""

import itertools
import sqlite3
from contextlib import closing

import pandas as pd

from stat_agent_mcp.adapters.memory.repository import MemoryRepository
from stat_agent_mcp.adapters.sql.engines.sqlite.engine import SqliteEngine
from stat_agent_mcp.adapters.sql.repository import SqlRepository
from tests.support.calling import Caller


class Store:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def holding(self, table="t", /, **columns):
        """A caller on a repository whose one table has these columns, in this row order."""
        return self.holding_tables({self.name_for(table): columns})

    def holding_tables(self, tables):
        """The first is the one that the caller names."""
        return Caller(self.repository(tables), next(iter(tables)))

    def name_for(self, table):
        return table

    def close(self):
        pass

    def new_path(self, suffix=""):
        return self.folder / f"data{next(self._numbers)}{suffix}"


class MemoryStore(Store):
    def repository(self, tables):
        return MemoryRepository({x: pd.DataFrame(own, dtype=object) for x, own in tables.items()})


class SqliteStore(Store):
    def repository(self, tables):
        path = self.new_path(".sqlite3")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table, columns in tables.items():
                # With no declared type, every cell keeps the type that it was given.
                database.execute(f"CREATE TABLE {quote(table)} ({', '.join(map(quote, columns))})")
                database.executemany(
                    f"INSERT INTO {quote(table)} VALUES ({', '.join('?' * len(columns))})",
                    zip(
                        *(map(_as_sqlite_stores, cells) for cells in columns.values()), strict=True
                    ),
                )
        return SqlRepository(SqliteEngine(path))


def _as_sqlite_stores(cell):
    return cell.isoformat() if hasattr(cell, "isoformat") else cell


def quote(name):
    return '"' + name.replace('"', '""') + '"'

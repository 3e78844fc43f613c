"""The same table in engines whose columns each hold one type. Mixed cells are stored as text."""

import datetime as dt
import math
import os
import re
import uuid
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
from pyspark.sql.connect.session import SparkSession

from stat_agent_mcp.adapters.files.file_table import FileTable
from stat_agent_mcp.adapters.sql.engines.duckdb.database import DuckDbEngine
from stat_agent_mcp.adapters.sql.engines.duckdb.files import FilesEngine
from stat_agent_mcp.adapters.sql.engines.mysql.engine import MySqlEngine
from stat_agent_mcp.adapters.sql.engines.postgres.engine import PostgresEngine
from stat_agent_mcp.adapters.sql.engines.spark.engine import SparkEngine
from stat_agent_mcp.adapters.sql.repository import SqlRepository
from stat_agent_mcp.domain.deadline import Deadline
from tests.support.stores import Store, quote

_TYPES = {
    bool: ("boolean", pa.bool_()),
    int: ("bigint", pa.int64()),
    float: ("double precision", pa.float64()),
    dt.date: ("date", pa.date32()),
    dt.datetime: ("timestamp(6)", pa.timestamp("us")),
    str: ("text", pa.string()),
}


def server_url(variable, service):
    if variable not in os.environ:
        pytest.skip(f'no {variable}; run eval "$(.ci/services start {service})"')
    return os.environ[variable]


def typed(cells, finite_only=False):
    """A column's one Python type, and its cells in that type."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if finite_only:
        cells = [None if isinstance(x, float) and math.isnan(x) else x for x in cells]
        kinds |= {str for x in cells if isinstance(x, float) and math.isinf(x)}
    kind = float if kinds in ({int, float}, set()) else kinds.pop() if len(kinds) == 1 else str
    return kind, [x if x is None or type(x) is kind else kind(x) for x in cells]


def as_arrow(columns):
    pairs = {name: typed(cells) for name, cells in columns.items()}
    return pa.table(
        {name: pa.array(cells, _TYPES[kind][1]) for name, (kind, cells) in pairs.items()}
    )


class ParquetStore(Store):
    def repository(self, tables):
        files = {table: FileTable(self.new_path(".parquet")) for table in tables}
        for table, columns in tables.items():
            pq.write_table(as_arrow(columns), files[table].path)
        return SqlRepository(FilesEngine(lambda: files))


class DuckDbStore(Store):
    def repository(self, tables):
        path = self.new_path(".duckdb")
        with closing(duckdb.connect(path)) as database:
            for table, columns in tables.items():
                database.register("given", as_arrow(columns))
                database.execute(f"CREATE TABLE {quote(table)} AS FROM given")
        return SqlRepository(DuckDbEngine(path))


class PostgresStore(Store):
    """Each table has a schema of its own, and a key that keeps its order."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = server_url("TEST_POSTGRES_URL", "postgres")
        self.admin = psycopg.connect(self.url, autocommit=True)
        self._schemas = []

    def new_schema(self):
        """Makes a schema, points `admin` at it, and returns it with a URL that starts there."""
        self._schemas.append(schema := f"s{uuid.uuid4().hex[:12]}")
        self.admin.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        return schema, f"{self.url}&options=-csearch_path%3D{schema}"

    def repository(self, tables):
        schema, url = self.new_schema()
        for table, columns in tables.items():
            pairs = [typed(cells) for cells in columns.values()]
            definitions = [
                f"{quote(n)} {_TYPES[k][0]}" for n, (k, _) in zip(columns, pairs, strict=True)
            ]
            self.admin.execute(
                f"CREATE TABLE {quote(table)} ({', '.join(definitions)}, _row int PRIMARY KEY)"
            )
            with self.admin.cursor().copy(f"COPY {quote(table)} FROM STDIN") as copy:
                for number, row in enumerate(zip(*(cells for _, cells in pairs), strict=True)):
                    copy.write_row([*row, number])
        return SqlRepository(PostgresEngine(url, [schema]))

    def close(self):
        for schema in self._schemas:
            self.admin.execute(f"DROP SCHEMA {schema} CASCADE")
        self.admin.close()


class MySqlStore(Store):
    """Each table has a database of its own, with the default collation that ignores case."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = server_url("TEST_MYSQL_URL", "mariadb")
        options = dict(parse_qsl(urlsplit(self.url).query))
        self.admin = pymysql.connect(user="root", autocommit=True, **options).cursor()
        self.is_mariadb = "MariaDB" in self.admin.connection.get_server_info()
        self._schemas = []

    def new_schema(self):
        self._schemas.append(schema := f"s{uuid.uuid4().hex[:12]}")
        self.admin.execute(f"CREATE DATABASE {schema} CHARACTER SET utf8mb4")
        self.admin.execute(f"USE {schema}")
        return schema, self.url.replace("/?", f"/{schema}?")

    def repository(self, tables):
        _, url = self.new_schema()
        for table, columns in tables.items():
            pairs = [typed(cells, finite_only=True) for cells in columns.values()]
            types = [_TYPES[kind][0].replace("timestamp", "datetime") for kind, _ in pairs]
            definitions = [f"{backtick(n)} {t}" for n, t in zip(columns, types, strict=True)]
            self.admin.execute(
                f"CREATE TABLE {backtick(table)} ({', '.join(definitions)}, _row int PRIMARY KEY)"
            )
            self.admin.executemany(
                f"INSERT INTO {backtick(table)} VALUES ({', '.join(['%s'] * (len(pairs) + 1))})",
                [
                    (*row, n)
                    for n, row in enumerate(zip(*(cells for _, cells in pairs), strict=True))
                ],
            )
        return SqlRepository(MySqlEngine(url))

    def close(self):
        for schema in self._schemas:
            self.admin.execute(f"DROP DATABASE {schema}")
        self.admin.connection.close()


class SparkStore(Store):
    """Each table has a database of its own, and a session that starts there."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = server_url("TEST_SPARK_URL", "spark")
        self.admin = SparkSession(self.url)
        self._schemas = []

    def new_schema(self):
        self._schemas.append(schema := f"s{uuid.uuid4().hex[:12]}")
        self.admin.sql(f"CREATE DATABASE {schema}")
        return schema

    def name_for(self, table):
        return re.sub("[^a-z]", "_", table)  # Spark's own catalogue takes only plain names.

    def repository(self, tables):
        schema, engine = self.new_schema(), SparkEngine(self.url)
        for table, columns in tables.items():
            path = self.new_path(".parquet")
            pq.write_table(as_arrow(columns), path)
            self.admin.sql(f"CREATE TABLE {schema}.{table} USING parquet LOCATION '{path}'")
        with engine.connect(Deadline(300)) as session:
            session.execute(f"USE {schema}")
        return SqlRepository(engine)

    def close(self):
        for schema in self._schemas:
            self.admin.sql(f"DROP DATABASE {schema} CASCADE")
        self.admin.stop()


def backtick(name):
    return "`" + name.replace("`", "``") + "`"

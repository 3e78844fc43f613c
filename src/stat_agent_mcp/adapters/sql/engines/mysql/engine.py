"""MySQL or MariaDB: a new connection and read-only snapshot for each call, and its catalogue."""

import math
import os
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import urlsplit

import pymysql
from pymysql.cursors import SSCursor

from stat_agent_mcp.adapters.orphans import stopped_if_killed
from stat_agent_mcp.adapters.sql import faults
from stat_agent_mcp.adapters.sql.engines.mysql import grouping
from stat_agent_mcp.adapters.sql.engines.mysql.address import (
    MYSQL_URL_OPTIONS,
    SSL_MODES,
    mysql_arguments,
    mysql_url_options,
    ssl_mode_of,
)
from stat_agent_mcp.adapters.sql.engines.mysql.dialect import MySqlDialect, kind_of
from stat_agent_mcp.adapters.sql.engines.mysql.querying import MySqlQuerying
from stat_agent_mcp.adapters.sql.session import CatalogEntry, Record, SchemaSession, short
from stat_agent_mcp.adapters.sql.statements import Relation, bound
from stat_agent_mcp.adapters.watchdog import hanging_up_after
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, connection_failure
from stat_agent_mcp.domain.links import EXPRESSION, Links
from stat_agent_mcp.domain.summarising.summaries import out_of_range
from stat_agent_mcp.domain.tables import Column, Kind, Table

_SYSTEM_SCHEMAS = {"information_schema", "mysql", "performance_schema", "sys"}
_TABLES = """
    SELECT table_name, table_type, table_comment FROM information_schema.tables
    WHERE table_schema = %(p1)s AND table_type <> 'SEQUENCE'
"""
_READABLE_TABLES = """
    SELECT DISTINCT CAST(table_name AS BINARY) FROM information_schema.columns
    WHERE table_schema = %(p1)s AND privileges LIKE '%%select%%'
"""
_OF_TABLE = "table_schema = %(p1)s AND table_name = %(p2)s"
_PRIMARY_KEY = f"""
    SELECT column_name FROM information_schema.statistics
    WHERE {_OF_TABLE} AND index_name = 'PRIMARY' ORDER BY seq_in_index
"""
_FOREIGN_KEYS = f"""
    SELECT constraint_name, referenced_table_schema, referenced_table_name,
           column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE {_OF_TABLE} AND referenced_table_name IS NOT NULL
    ORDER BY constraint_name, ordinal_position
"""
_INDEXES = f"""
    SELECT index_name, non_unique = 0, false, column_name FROM information_schema.statistics
    WHERE {_OF_TABLE} AND index_name <> 'PRIMARY' ORDER BY index_name, seq_in_index
"""
_ENGINE = "MySQL"
_CONNECT_SECONDS, _GRACE_SECONDS = 10, 2
_WIDE_SORT_BYTES = 2**27
_READ_PRIVILEGES = {"USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES"}
_FULL_ERRORS, _WRITE_ERRORS = {1021, 1114}, {1, 3, 1004, 1005, 1026, 1030}
_LOGIN_ERRORS = {1044, 1045, 1049, 1130, 1698}
_DROPPED_ERRORS = {1040, 1053, 1317, 1927}
_OUT_OF_SORT_MEMORY, _NO_TLS, _TLS_IS_REQUIRED = 1038, 2026, 3159
_OUT_OF_RANGE, _FIRST_CLIENT_ERROR, _LAST_CLIENT_ERROR = 1690, 2000, 2999

_VECTOR = 242
# PyMySQL does not know MySQL 9's VECTOR, and would decode its bytes as ASCII.
pymysql.connections.TEXT_TYPES.add(_VECTOR)


class MySqlSession(SchemaSession):
    def __init__(
        self,
        connect: Callable[[], Any],
        connection: Any,
        deadline: Deadline,
        schemas: Sequence[str],
    ) -> None:
        super().__init__(deadline)
        self._connect, self._connection, self._schemas = connect, connection, schemas
        self.is_mariadb = "mariadb" in self.version().lower()
        self.dialect = MySqlDialect(is_mariadb=self.is_mariadb)
        [(mode,)] = self.execute("SELECT @@sql_mode")
        self._is_strict_about_groups = grouping.STRICT_MODE in mode

    @cached_property
    def grants(self) -> list[str]:
        return [grant for (grant,) in self.execute("SHOW GRANTS")]

    def version(self) -> str:
        return str(self._connection.get_server_info()).removeprefix("5.5.5-")

    def read_catalog(self) -> Iterator[CatalogEntry]:
        [(current,)] = self.execute("SELECT database()")
        for schema in self._schemas or ([current] if current else self._every_schema()):
            for name, kind, comment in self._readable_tables(schema):
                table_type, said = ("view", None) if kind == "VIEW" else ("table", comment)
                yield CatalogEntry(schema, name, table_type, said, schema == current)

    def describe(self, name: str) -> Table:
        columns = self._readable_columns(name)
        if self._is_strict_about_groups and (objection := self.ungrouped_in_view(name)):
            raise objection
        key = tuple(column for (column,) in self.execute(_PRIMARY_KEY, self.catalog[name].path))
        if not set(key) <= {column.name for column in columns}:
            key = ()  # Part of a key would not order the rows.
        if not self.is_mariadb and any(map(_is_sorted_whole, columns)):
            # The buffer is filled only as far as a sort needs.
            self._connection.query(f"SET sort_buffer_size = {_WIDE_SORT_BYTES}")
        return Table(name, columns, key, order=key)

    def ungrouped_in_view(self, name: str) -> pymysql.Error | None:
        if self.catalog[name].table_type != "view":
            return None
        return self.ungrouped_in(f"SELECT 1 FROM {self.qualified(name)}")

    def ungrouped_in(self, sql: str) -> pymysql.Error | None:
        return grouping.ungrouped_in(self._connection, sql, is_mariadb=self.is_mariadb)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        with SSCursor(self._connection) as cursor:
            cursor.execute(sql, {f"p{n}": value for n, value in enumerate(parameters, 1)})
            yield from cursor

    def links(self, name: str) -> Links:
        table = self.catalog[name].path
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        links = Links.of(keys, self.execute(_INDEXES, table))

        @cache
        def readable(table: str) -> set[str]:
            return {column.name for column in self._readable_columns(table)}

        return Links(
            [
                key
                for key in links.foreign_keys
                if readable(name).issuperset(key.columns)
                and readable(key.referenced_table).issuperset(key.referenced_columns)
            ],
            [x for x in links.indexes if readable(name) >= set(x.columns) - {EXPRESSION}],
        )

    def queries(self) -> MySqlQuerying:
        return MySqlQuerying(self, self._connection)

    def scatter(self, table: Table, relation: Relation, values: Sequence[str], share: float) -> str:
        return relation.where(f"rand(0) < {bound(share)}").select(values)

    def interrupt(self) -> None:
        # If this fails, the server's own timeout is behind it.
        with suppress(StatError, pymysql.Error, OSError), closing(self._connect()) as other:
            other.query(f"KILL QUERY {int(self._connection.thread_id())}")

    def _readable_tables(self, schema: str) -> list[Record]:
        """The catalogue also lists what an account may only write to."""
        tables = list(self.execute(_TABLES, [schema]))
        whole = rf"GRANT (SELECT|ALL)[A-Z ,]* ON (\*|{re.escape(self.dialect.quote(schema))})\.\* "
        # Listing every column is slow where there are many tables.
        if any(re.match(whole, grant.replace("\\_", "_")) for grant in self.grants):
            return tables
        readable = {name.decode() for (name,) in self.execute(_READABLE_TABLES, [schema])}
        # A broken view has no columns, and is listed so that reading it says what is wrong.
        return [table for table in tables if table[0] in readable or table[1] == "VIEW"]

    def _readable_columns(self, name: str) -> tuple[Column, ...]:
        described = self.run(f"SHOW FULL COLUMNS FROM {self.qualified(name)}")
        return tuple(
            Column(column, declared, kind_of(declared), short(comment))
            for column, declared, *_, privileges, comment in described
            if "select" in privileges
        )

    def _every_schema(self) -> list[str]:
        return [name for (name,) in self.execute("SHOW DATABASES") if name not in _SYSTEM_SCHEMAS]


class MySqlEngine:
    name = "mysql"

    def __init__(self, url: str, schemas: Sequence[str] = ()) -> None:
        self._options, self._schemas = _options_in(url), schemas

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator[MySqlSession]:
        connect = partial(self._open, deadline)
        try:
            with (
                closing(connect()) as connection,
                hanging_up_after(deadline, connection._sock.fileno()),
                # Unlike PostgreSQL, the server does not notice in mid-query that we have gone.
                stopped_if_killed(partial(self._kill, connection.thread_id())),
            ):
                session = MySqlSession(connect, connection, deadline, self._schemas)
                for statement in _opening(deadline.remaining, is_mariadb=session.is_mariadb):
                    connection.query(statement)
                yield session
        except (pymysql.Error, OSError) as error:
            raise (deadline.error() if deadline.is_over else _explained(error)) from None

    def write_access(self, deadline: Deadline) -> list[str]:
        with self.connect(deadline) as session:
            grants = session.grants
        ways = []
        # Only the privileges are shown, since the rest of a grant may hold a password's hash.
        for found in filter(None, (re.match(r"GRANT (.+?) ON (.+?) TO ", x) for x in grants)):
            held = {privilege.strip() for privilege in re.sub(r"\(.*?\)", "", found[1]).split(",")}
            if beyond_reading := sorted(held - _READ_PRIVILEGES):
                ways.append(f"the account has {', '.join(beyond_reading)} on {found[2]}")
        return ways

    def _kill(self, connection_id: int) -> None:
        with suppress(StatError, pymysql.Error, OSError), closing(self._open(Deadline(0))) as other:
            other.query(f"KILL CONNECTION {int(connection_id)}")

    def _open(self, deadline: Deadline) -> Any:
        seconds = deadline.remaining + _GRACE_SECONDS
        try:
            return pymysql.connect(
                charset="utf8mb4",
                connect_timeout=math.ceil(min(_CONNECT_SECONDS, seconds)),
                read_timeout=math.ceil(seconds),
                **self._options,
            )
        except (pymysql.Error, OSError, UnicodeError) as error:
            raise _explained(error) from None


def _is_sorted_whole(column: Column) -> bool:
    """MySQL's sorts carry JSON and shapes along, and fail if a few cells outgrow the buffer."""
    is_blob = re.match(r"(var)?binary|\w*blob", column.database_type)
    return column.database_type == "json" or (column.kind is Kind.BYTES and not is_blob)


def _opening(seconds: float, *, is_mariadb: bool) -> list[str]:
    timeout = (
        f"max_statement_time = {seconds + 0.01:.3f}"
        if is_mariadb
        else f"max_execution_time = {math.ceil(1000 * seconds) + 10}"
    )
    return [
        # A server's own sql_mode could change what quotes and backslashes mean. `grouping` makes
        # the check that ONLY_FULL_GROUP_BY would.
        f"SET {timeout}, time_zone = '+00:00', sql_mode = '', sql_select_limit = {2**64 - 1}",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    ]


def _options_in(url: str) -> dict[str, Any]:
    malformed = faults.malformed_url("mysql://user:password@host:3306/database")
    try:
        parts, options, arguments = urlsplit(url), mysql_url_options(url), mysql_arguments(url)
    except ValueError:
        raise malformed from None
    if parts.fragment or "@" in parts.path:
        raise malformed
    if unknown := [name for name in options if name not in MYSQL_URL_OPTIONS]:
        known = f"The options are {', '.join(MYSQL_URL_OPTIONS)}."
        raise faults.unknown_option(url, unknown[0], known) or malformed
    mode = ssl_mode_of(options)
    if mode not in SSL_MODES:
        raise faults.wrong_option(f"ssl_mode must be one of {', '.join(SSL_MODES)}")
    if mode.startswith("VERIFY") and "ssl_ca" not in options:
        raise faults.wrong_option(f"ssl_mode={mode} needs ssl_ca, the authority's certificate")
    for name in ("ssl_ca", "ssl_cert", "ssl_key"):
        if name in options and not os.path.isfile(options[name]):  # noqa: PTH113
            raise faults.wrong_option(f"{name} names no file. Correct the path")
    return arguments


def _explained(error: Exception) -> StatError:
    number = error.args[0] if isinstance(error, pymysql.Error) and len(error.args) > 1 else 0
    if number == _OUT_OF_RANGE and "DOUBLE" in str(error):
        return out_of_range()
    if number in grouping.UNGROUPED_ERRORS:
        named = re.search(r"'[^'.]*\.(.+?)'", error.args[1])
        return faults.StatementError(
            _ENGINE,
            f"{repr(named[1]) if named else 'a column'} may have several values in one group. Add "
            "it to GROUP BY, or put it in an aggregate such as max()",
        )
    if number == _OUT_OF_SORT_MEMORY:
        return faults.StatementError(
            _ENGINE,
            "its rows are too large to sort. Leave out the JSON columns, or raise the server's "
            "sort_buffer_size",
        )
    if refusal := _tls_refusal(number, getattr(error, "original_exception", error)):
        return connection_failure(f"{_ENGINE} {refusal}.")
    if number in _LOGIN_ERRORS:
        return faults.login_refused(_ENGINE)
    if number in _FULL_ERRORS or (number in _WRITE_ERRORS and faults.NO_SPACE.search(str(error))):
        return faults.disk_full(_ENGINE)
    if number in {0, *_DROPPED_ERRORS} or _FIRST_CLIENT_ERROR <= number <= _LAST_CLIENT_ERROR:
        return faults.unreachable(_ENGINE)
    return faults.StatementError(_ENGINE, re.sub(r" to user '.*?'@'.*?'", "", error.args[1]))


def _tls_refusal(number: int, cause: object) -> str | None:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "sent an untrusted certificate, or another host's. Check the URL's ssl_ca and host"
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return "could not agree on TLS. Check the URL's ssl_ca, ssl_cert and ssl_key"
    return {
        _NO_TLS: "does not offer TLS. Turn it on in the server, or drop the URL's ssl options",
        _TLS_IS_REQUIRED: "admits only TLS. Put ssl_mode=REQUIRED in the source's URL",
    }.get(number)

"""MySQL or MariaDB: a new connection and read-only snapshot for each call, and its catalogue."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

import pymysql
from pymysql.cursors import SSCursor

from stat_agent_mcp.adapters.orphans import stopped_if_killed
from stat_agent_mcp.adapters.sql import faults
from stat_agent_mcp.adapters.sql.engines.mysql.dialect import MySqlDialect, kind_of
from stat_agent_mcp.adapters.sql.engines.mysql.querying import MySqlQuerying
from stat_agent_mcp.adapters.sql.session import CatalogEntry, Record, SchemaSession, short
from stat_agent_mcp.adapters.sql.statements import Relation, bound
from stat_agent_mcp.adapters.watchdog import hanging_up_after
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.summarising.summaries import out_of_range
from stat_agent_mcp.domain.tables import Column, Table

_SYSTEM_SCHEMAS = {"information_schema", "mysql", "performance_schema", "sys"}
_TABLES = """
    SELECT table_name, table_type, table_comment FROM information_schema.tables
    WHERE table_schema = %(p1)s AND table_type <> 'SEQUENCE'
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
_URL_OPTIONS = {"unix_socket", "ssl_ca", "ssl_cert", "ssl_key"}
_READ_PRIVILEGES = {"USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES"}
_FULL_ERRORS, _WRITE_ERRORS = {1021, 1114}, {1, 3, 1004, 1005, 1026, 1030}
_LOGIN_ERRORS = {1044, 1045, 1049, 1130, 1698}
_DROPPED_ERRORS = {1040, 1053, 1317, 1927}
_OUT_OF_RANGE, _FIRST_CLIENT_ERROR, _LAST_CLIENT_ERROR = 1690, 2000, 2999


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

    def version(self) -> str:
        return str(self._connection.get_server_info()).removeprefix("5.5.5-")

    def read_catalog(self) -> Iterator[CatalogEntry]:
        [(current,)] = self.execute("SELECT database()")
        for schema in self._schemas or ([current] if current else self._every_schema()):
            for name, kind, comment in self.execute(_TABLES, [schema]):
                table_type, said = ("view", None) if kind == "VIEW" else ("table", comment)
                yield CatalogEntry(schema, name, table_type, said, schema == current)

    def describe(self, name: str) -> Table:
        described = self.run(f"SHOW FULL COLUMNS FROM {self.qualified(name)}")
        columns = tuple(Column(n, t, kind_of(t), short(said)) for n, t, *_, said in described)
        key = tuple(column for (column,) in self.execute(_PRIMARY_KEY, self.catalog[name].path))
        return Table(name, columns, key, order=key)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        with SSCursor(self._connection) as cursor:
            cursor.execute(sql, {f"p{n}": value for n, value in enumerate(parameters, 1)})
            yield from cursor

    def links(self, name: str) -> Links:
        table = self.catalog[name].path
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        return Links.of(keys, self.execute(_INDEXES, table))

    def queries(self) -> MySqlQuerying:
        return MySqlQuerying(self, self._connection)

    def scatter(self, table: Table, relation: Relation, values: Sequence[str], share: float) -> str:
        return relation.where(f"rand(0) < {bound(share)}").select(values)

    def interrupt(self) -> None:
        # If this fails, the server's own timeout is behind it.
        with suppress(StatError, pymysql.Error, OSError), closing(self._connect()) as other:
            other.query(f"KILL QUERY {int(self._connection.thread_id())}")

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
            grants = [grant for (grant,) in session.execute("SHOW GRANTS")]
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


def _opening(seconds: float, *, is_mariadb: bool) -> list[str]:
    timeout = (
        f"max_statement_time = {seconds + 0.01:.3f}"
        if is_mariadb
        else f"max_execution_time = {math.ceil(1000 * seconds) + 10}"
    )
    return [
        # A server's own sql_mode could change what quotes and backslashes mean.
        f"SET {timeout}, time_zone = '+00:00', sql_mode = '', sql_select_limit = {2**64 - 1}",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    ]


def _options_in(url: str) -> dict[str, Any]:
    malformed = faults.malformed_url(
        f"mysql://user:password@host:3306/database, with any of {', '.join(sorted(_URL_OPTIONS))} "
        "after a ?"
    )
    try:
        parts = urlsplit(url)
        port, options = parts.port or 3306, dict(parse_qsl(parts.query, strict_parsing=True))
        password = unquote_to_bytes(parts.password or "")
    except ValueError:
        raise malformed from None
    if parts.fragment or "@" in parts.path or not set(options) <= _URL_OPTIONS:
        raise malformed
    return {
        "host": parts.hostname,
        "port": port,
        "user": unquote(parts.username or "") or None,
        "password": password,
        "database": unquote(parts.path[1:]) or None,
        "ssl_disabled": "unix_socket" in options,  # Setting TLS up takes longer than most calls.
        **options,
        **({"ssl_verify_cert": True, "ssl_verify_identity": True} if "ssl_ca" in options else {}),
    }


def _explained(error: Exception) -> StatError:
    number = error.args[0] if isinstance(error, pymysql.Error) and len(error.args) > 1 else 0
    if number == _OUT_OF_RANGE and "DOUBLE" in str(error):
        return out_of_range()
    if number in _LOGIN_ERRORS:
        return faults.login_refused(_ENGINE)
    if number in _FULL_ERRORS or (number in _WRITE_ERRORS and faults.NO_SPACE.search(str(error))):
        return faults.disk_full(_ENGINE)
    if number in {0, *_DROPPED_ERRORS} or _FIRST_CLIENT_ERROR <= number <= _LAST_CLIENT_ERROR:
        return faults.unreachable(_ENGINE)
    return faults.StatementError(_ENGINE, re.sub(r" to user '.*?'@'.*?'", "", error.args[1]))

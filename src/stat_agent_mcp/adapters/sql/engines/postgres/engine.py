"""PostgreSQL: a new connection and read-only snapshot for each call, and its catalogue."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.conninfo import conninfo_to_dict
from psycopg.types import datetime as moments

from stat_agent_mcp.adapters.sql import faults
from stat_agent_mcp.adapters.sql.engines.postgres.dialect import PostgresDialect, kind_of
from stat_agent_mcp.adapters.sql.engines.postgres.querying import PostgresQuerying
from stat_agent_mcp.adapters.sql.session import CatalogEntry, Record, SchemaSession, short
from stat_agent_mcp.adapters.sql.statements import Relation
from stat_agent_mcp.adapters.watchdog import hanging_up_after
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError, connection_failure
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.summarising.summaries import out_of_range
from stat_agent_mcp.domain.tables import Column, Table
from stat_agent_mcp.domain.values import listed

USER_RELATIONS = r"""
    pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
      AND n.nspname NOT LIKE 'pg\_%' AND n.nspname <> 'information_schema'
"""
_TABLES = f"""
    SELECT n.nspname, c.relname,
           CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'table' END,
           obj_description(c.oid, 'pg_class'), n.nspname = current_schema()
    FROM {USER_RELATIONS}
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""
_IS_STORED = "SELECT FROM pg_catalog.pg_class WHERE oid = $1::regclass AND relkind IN ('r', 'm')"
# A domain is read as the type that it is built on. Part of a key would not order the rows.
_COLUMNS = """
    SELECT a.attname, b.typname,
           CASE t.typtype WHEN 'd' THEN format_type(b.oid, t.typtypmod)
                          ELSE format_type(a.atttypid, a.atttypmod) END,
           col_description(a.attrelid, a.attnum),
           (SELECT array_position(conkey, a.attnum) FROM pg_catalog.pg_constraint
            WHERE conrelid = a.attrelid AND contype = 'p'
              AND true = ALL (SELECT has_column_privilege(conrelid, unnest(conkey), 'SELECT')))
    FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    JOIN pg_catalog.pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
    WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped
      AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
    ORDER BY a.attnum
"""
# Keys and indexes are shown only where the account may read every column in them.
_FOREIGN_KEYS = """
    SELECT k.conname, n.nspname, t.relname, own.attname, other.attname
    FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class t ON t.oid = k.confrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
    CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, other, place)
    JOIN pg_catalog.pg_attribute own ON (own.attrelid, own.attnum) = (k.conrelid, part.own)
    JOIN pg_catalog.pg_attribute other ON (other.attrelid, other.attnum) = (t.oid, part.other)
    WHERE k.conrelid = $1::regclass AND k.contype = 'f'
      AND true = ALL (SELECT has_column_privilege(k.conrelid, unnest(k.conkey), 'SELECT'))
      AND true = ALL (SELECT has_column_privilege(t.oid, unnest(k.confkey), 'SELECT'))
    ORDER BY k.conname, part.place
"""
_INDEXES = """
    SELECT c.relname, i.indisunique, i.indpred IS NOT NULL, a.attname
    FROM pg_catalog.pg_index i
    JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
    CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS part(attnum, place)
    LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, part.attnum)
    WHERE i.indrelid = $1::regclass AND i.indisvalid AND NOT i.indisprimary
      AND part.place <= i.indnkeyatts
      AND true = ALL (
        SELECT has_column_privilege(i.indrelid, x, 'SELECT') FROM unnest(i.indkey) x WHERE x > 0)
    ORDER BY c.relname, part.place
"""
_CANCEL_SECONDS = 2
_ENGINE = "PostgreSQL"
_CONNECT_SECONDS = 10
# Plain JIT speeds a scan up, but optimising hundreds of aggregates would take longer than it.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL statement_timeout = {milliseconds}; SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3;
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL jit_inline_above_cost = -1; SET LOCAL jit_optimize_above_cost = -1
"""
_WRITABLE = f"""
    SELECT n.nspname || '.' || c.relname FROM {USER_RELATIONS}
      AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE')
           OR has_any_column_privilege(c.oid, 'INSERT, UPDATE')) ORDER BY 1
"""
_CREATABLE = """
    SELECT nspname FROM pg_catalog.pg_namespace WHERE has_schema_privilege(oid, 'CREATE')
    UNION ALL SELECT current_database() WHERE has_database_privilege(current_database(), 'CREATE')
"""
_WRONG_VALUE = r'invalid "?(\w+)"? value:|(?:bad value for|connection option) "?(\w+)'
_TLS = re.compile(r"certificate (file|verify|for)|private key file|not support SSL")
_LOGIN = re.compile(r"password|authentication|does not exist|pg_hba|permission denied|log in")


class PostgresSession(SchemaSession):
    dialect = PostgresDialect()

    def __init__(
        self, connection: psycopg.Connection[Any], deadline: Deadline, schemas: Sequence[str]
    ) -> None:
        super().__init__(deadline)
        self._connection, self._schemas = connection, schemas

    def version(self) -> str:
        return self._connection.info.parameter_status("server_version") or ""

    def read_catalog(self) -> Iterator[CatalogEntry]:
        for schema, name, table_type, comment, is_current in self.execute(_TABLES):
            if not self._schemas or schema in self._schemas:
                yield CatalogEntry(schema, name, table_type, comment, bool(is_current))

    def describe(self, name: str) -> Table:
        rows = list(self.execute(_COLUMNS, [self.qualified(name)]))
        columns = tuple(Column(n, t, kind_of(base), short(said)) for n, base, t, said, _ in rows)
        key = tuple(row[0] for row in sorted((r for r in rows if r[-1]), key=lambda r: r[-1]))
        return Table(name, columns, key, order=key)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        # Streamed, so that large cells can be shrunk as they arrive.
        return psycopg.RawCursor(self._connection).stream(sql, parameters)

    def links(self, name: str) -> Links:
        table = [self.qualified(name)]
        keys = self.with_public_names(self.execute(_FOREIGN_KEYS, table))
        return Links.of(keys, self.execute(_INDEXES, table))

    def queries(self) -> PostgresQuerying:
        return PostgresQuerying(self, self._connection)

    def scatter(self, table: Table, relation: Relation, values: Sequence[str], share: float) -> str:
        if table.query or not list(self.execute(_IS_STORED, [self.qualified(table.name)])):
            return super().scatter(table, relation, values, share)
        drawn = f"{relation.source} TABLESAMPLE BERNOULLI ({100 * share:.9f}) REPEATABLE (0)"
        return replace(relation, source=drawn).select(values)

    def interrupt(self) -> None:
        with suppress(psycopg.Error):  # The server's own timeout is behind this.
            self._connection.cancel_safe(timeout=_CANCEL_SECONDS)


class PostgresEngine:
    name = "postgresql"

    def __init__(self, url: str, schemas: Sequence[str] = ()) -> None:
        self._options, self._schemas = _options_in(url), schemas

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator[PostgresSession]:
        try:
            with (
                closing(self._open(deadline)) as connection,
                hanging_up_after(deadline, connection.fileno()),
            ):
                milliseconds = math.ceil(1000 * deadline.remaining) + 1
                with suppress(psycopg.DataError, psycopg.ProgrammingError):  # Not every server can.
                    # So that the query ends even if this process is killed.
                    connection.execute("SET client_connection_check_interval = 1000")
                connection.execute(_BEGIN.format(milliseconds=milliseconds).encode())
                yield PostgresSession(connection, deadline, self._schemas)
        except psycopg.Error as error:
            raise (deadline.error() if deadline.is_over else _explained(error)) from None

    def write_access(self, deadline: Deadline) -> list[str]:
        with self.connect(deadline) as session:
            if list(session.execute("SELECT 1 WHERE current_setting('is_superuser')::bool")):
                return ["the role is a superuser"]
            ways = {
                "change the rows of": [name for (name,) in session.execute(_WRITABLE)],
                "create objects in": [name for (name,) in session.execute(_CREATABLE)],
            }
        return [f"the role can {way} {listed(names, 5)}" for way, names in ways.items() if names]

    def _open(self, deadline: Deadline) -> psycopg.Connection[Any]:
        options: dict[str, Any] = {
            "application_name": "stat-agent-mcp",
            "connect_timeout": math.ceil(min(_CONNECT_SECONDS, deadline.remaining)) or 1,
            **self._options,
            "client_encoding": "utf8",
        }
        try:
            connection = psycopg.connect(autocommit=True, **options)
        except (psycopg.Error, UnicodeError) as error:
            raise _why_unconnected(str(error)) from None
        for type_name, loader in _LENIENT_LOADERS.items():
            connection.adapters.register_loader(type_name, loader)
        return connection


def _options_in(url: str) -> dict[str, Any]:
    rest = url.partition("://")[2]
    try:
        options = conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        if refusal := _unknown_option(url):
            raise refusal from None
        options = None
    # A stray @ or / would send part of the password out as a host name.
    if options is None or "@" in f"{options.get('host')}{options.get('dbname')}":
        raise faults.malformed_url("postgresql://user:password@host:5432/database")
    return options


def _known_options() -> set[str]:
    return {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}


def _unknown_option(url: str) -> StatError | None:
    """Providers' URLs carry options for other clients, such as Prisma's pgbouncer=true."""
    known = {*_known_options(), "ssl", "requiressl"}
    for name in re.findall(r"[?&]([^?&=]*)=", url):
        if name not in known:
            advice = "Set STAT_MCP_SCHEMAS" if "schema" in name.lower() else "Only libpq's apply"
            return faults.unknown_option(url, name, advice)
    return None


def _why_unconnected(reason: str) -> StatError:
    """The driver's text names hosts, users and files, so it is never repeated."""
    wrong = re.search(_WRONG_VALUE, reason)
    if wrong and (name := wrong[1] or wrong[2]) in _known_options():
        return faults.wrong_option(f"{name} has a value that libpq does not take. Correct it")
    if _TLS.search(reason):
        return connection_failure(
            f"{_ENGINE} and this client could not agree on TLS. Check sslmode, sslrootcert, "
            "sslcert and sslkey in the source's URL, and that the server offers TLS."
        )
    return (faults.login_refused if _LOGIN.search(reason) else faults.unreachable)(_ENGINE)


def _explained(error: psycopg.Error) -> StatError:
    state = error.sqlstate or ""
    if state == "22003" and "flow" in str(error):  # A double's overflow or underflow.
        return out_of_range()
    if state == "53100":
        return faults.disk_full(_ENGINE)
    if state == "53400" and "temp_file_limit" in str(error):
        return faults.over_limit("temporary disk", "PostgreSQL's temp_file_limit")
    if state[:2] in {"40", "53", "55", "57"} and state not in {"55000", "57P01"}:
        return connection_failure(
            f"{_ENGINE} gave up on the statement: {error.diag.message_primary}. Try again."
        )
    if state and state[:2] not in {"08", "28", "57"}:
        hint = f". {error.diag.message_hint}" if error.diag.message_hint else ""
        return faults.StatementError(_ENGINE, f"{error.diag.message_primary}{hint}")
    if isinstance(error, psycopg.DataError):
        return faults.StatementError(_ENGINE, error)
    return faults.unreachable(_ENGINE)


def _lenient(strict: type[Any]) -> type[Any]:
    class Lenient(strict):  # type: ignore[misc]
        """Keeps years before 1 and after 9999 as text, which Python's dates cannot hold."""

        def load(self, data: Buffer) -> object:
            try:
                return super().load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


_LENIENT_LOADERS = {
    "date": _lenient(moments.DateLoader),
    "timestamp": _lenient(moments.TimestampLoader),
}

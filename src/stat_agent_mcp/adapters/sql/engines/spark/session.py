"""A Spark cluster's catalogue, and ways to rank and sample that stay spread over its workers."""

import datetime as dt
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import accumulate
from typing import Any, TypeVar

from pyspark.errors import PySparkException
from pyspark.sql.connect.functions import lit
from pyspark.sql.connect.plan import SQL
from pyspark.sql.connect.session import SparkSession

from stat_agent_mcp.adapters.sql.engines.spark.dialect import SparkDialect, kind_of
from stat_agent_mcp.adapters.sql.session import CatalogEntry, Record, SchemaSession, short
from stat_agent_mcp.adapters.sql.statements import Relation, bound, nested
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.limits import Scope
from stat_agent_mcp.domain.tables import Column, Table

T = TypeVar("T")
_POLL_SECONDS = 0.05
_CANCEL_ATTEMPTS, _CANCEL_SECONDS = 20, 0.5
_RANGES = 32
_NOT_REFRESHED = (
    "The cluster refused REFRESH TABLE. If this table is a plain folder of files, those added "
    "since the cluster last listed it may be missing."
)


class Cluster:
    """One call's use of a shared session. Its tag lets it cancel its own work and no other."""

    def __init__(self, spark: SparkSession, deadline: Deadline, substitutes: bool = False) -> None:
        """`substitutes` is whether the cluster replaces ${name} in a statement with a variable."""
        self.spark, self.deadline, self._substitutes = spark, deadline, substitutes
        self._tag = uuid.uuid4().hex

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Record]:
        if self._substitutes and "${" in sql:
            raise StatError(
                Code.UNSAFE_IDENTIFIER,
                "A name holds ${, which this cluster would take for a variable. Rename it.",
            )
        named = {
            f"p{position}": lit(str(value) if isinstance(value, dt.datetime) else value)
            for position, value in enumerate(parameters, 1)
        }
        # One round trip, where `sql().collect()` takes three and analyses the statement twice.
        plan, client = SQL(sql, named_args=named), self.spark.client
        table, *_ = self.awaited(lambda: client.to_table(plan.to_proto(client), {}))
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def awaited(self, request: Callable[[], T]) -> T:
        """The client may wait for ever, so it is left behind on a thread if the cluster hangs."""

        def tagged() -> T:
            self.spark.addTag(self._tag)
            return request()

        answer = _started(tagged)
        while not wait([answer], _POLL_SECONDS).done:
            if self.deadline.is_over:
                cancelling = _started(lambda: self._cancel(answer))
                self.deadline.add_work(answer)
                self.deadline.add_work(cancelling)
                wait([cancelling], _CANCEL_SECONDS)
                raise self.deadline.error()
        return answer.result()

    def _cancel(self, answer: Future[Any]) -> None:
        for _ in range(_CANCEL_ATTEMPTS):  # An interrupt that arrives before its statement is lost.
            with suppress(Exception):
                self.spark.interruptTag(self._tag)
            if wait([answer], _CANCEL_SECONDS).done:
                return


def _started(work: Callable[[], T]) -> Future[T]:
    """Not an executor's thread, which Python would wait for at exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="spark", daemon=True).start()
    return future


class SparkSqlSession(SchemaSession):
    dialect = SparkDialect()

    def __init__(self, cluster: Cluster, schemas: Sequence[str]) -> None:
        super().__init__(cluster.deadline)
        self._cluster, self._schemas = cluster, schemas
        self._current = cluster.awaited(cluster.spark.catalog.currentDatabase)

    def version(self) -> str:
        return self._cluster.awaited(lambda: self._cluster.spark.version)

    def read_catalog(self) -> Iterator[CatalogEntry]:
        for schema in self._schemas or [self._current]:
            quoted = self.dialect.quote(schema)
            views = set()
            with suppress(PySparkException):  # Iceberg's and JDBC catalogues may have no views.
                views = {name for _, name, *_ in self.execute(f"SHOW VIEWS IN {quoted}")}
            for _, name, *_ in self.execute(f"SHOW TABLES IN {quoted}"):
                table_type = "view" if name in views else "table"
                yield CatalogEntry(schema, name, table_type, None, schema == self._current)

    def describe(self, name: str) -> Table:
        qualified = self.qualified(name)
        warnings: tuple[str, ...] = ()
        try:
            # The cluster remembers a table's files, and would miss those written since.
            self._cluster.rows(f"REFRESH TABLE {qualified}")
        except PySparkException:  # A lost connection or table fails the next request too.
            warnings = (_NOT_REFRESHED,)
        fields = self._cluster.awaited(lambda: self._cluster.spark.table(qualified).schema).fields
        types = [(field, field.dataType.simpleString()) for field in fields]
        columns = (
            Column(f.name, t, kind_of(t), short(f.metadata.get("comment"))) for f, t in types
        )
        return Table(name, tuple(columns), warnings=warnings)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Record]:
        return iter(self._cluster.rows(sql, parameters))

    def interrupt(self) -> None:
        """Nothing to do: each request watches the deadline itself."""

    def sample(
        self, table: Table, relation: Relation, values: Sequence[str], scope: Scope, population: int
    ) -> Iterator[Record]:
        tail = f"ORDER BY rand({scope.seed}) LIMIT {scope.row_budget}"
        return self.run(relation.select(values, tail))

    def scatter(self, table: Table, relation: Relation, values: Sequence[str], share: float) -> str:
        return relation.where(f"rand(0) < {bound(share)}").select(values)

    def running_totals(
        self, statement: str, by: str, totals: Mapping[str, str], peers: Mapping[str, str] = {}
    ) -> Relation:
        """One window over all rows would take one partition, so each range of values has its own,
        and starts from the totals of the ranges below it.
        """
        return self._totals_by_part(statement, self._range(statement, by), by, totals, peers)

    def running_counts(self, statement: str) -> Relation:
        part = f"g * {_RANGES} + {self._range(statement, 'x')}"
        return self._totals_by_part(statement, part, "x", {"up_to": "t"}, {})

    def _totals_by_part(
        self,
        statement: str,
        part: str,
        by: str,
        totals: Mapping[str, str],
        peers: Mapping[str, str],
    ) -> Relation:
        ranged = nested(nested(statement).select(["r.*", f"{part} AS part"]))
        sums = [f"sum({column})" for column in totals.values()]
        parts = list(self.run(ranged.select(["part", *sums], "GROUP BY part ORDER BY part")))
        windows = [
            f"sum({x}) OVER (PARTITION BY part, {by}) AS {name}" for name, x in peers.items()
        ]
        for position, (name, column) in enumerate(totals.items(), 1):
            starts = accumulate((part[position] for part in parts), initial=0.0)
            below = _case({f"part = {p[0]}": bound(x) for p, x in zip(parts, starts, strict=False)})
            windows.append(
                f"{below} + sum({column}) OVER (PARTITION BY part ORDER BY {by}) AS {name}"
            )
        return nested(ranged.select(["r.*", *windows]))

    def _range(self, statement: str, by: str) -> str:
        shares = ", ".join(str(part / _RANGES) for part in range(1, _RANGES))
        [(edges,)] = self.run(
            nested(statement).select([f"percentile_approx({by}, array({shares}))"])
        )
        falling = list(enumerate(sorted(set(edges or ())), 1))[::-1]
        return _case({f"{by} > {bound(edge)}": str(part) for part, edge in falling})


def _case(branches: Mapping[str, str]) -> str:
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches.items())
    return f"CASE {whens} ELSE 0 END" if branches else "0"

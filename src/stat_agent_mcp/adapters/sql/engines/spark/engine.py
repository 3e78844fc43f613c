"""Connecting to Spark. Sessions are slow to start, so calls share one until it fails."""

import logging
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import grpc
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql.connect.client.core import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

from stat_agent_mcp.adapters.sql import faults
from stat_agent_mcp.adapters.sql.engines.spark.session import Cluster, SparkSqlSession
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError

_ENGINE = "Spark"


class SparkEngine:
    name = "spark"

    def __init__(self, url: str, schemas: Sequence[str] = ()) -> None:
        try:
            DefaultChannelBuilder(url)
        except (PySparkException, ValueError):
            raise faults.malformed_url("sc://host:15002/;token=TOKEN") from None
        self._url, self._schemas = url, schemas
        self._spark: SparkSession | None = None
        self._substitutes = False
        # The client logs failed statements with their values.
        logging.getLogger("SQLQueryContextLogger").disabled = True

    @contextmanager
    def connect(self, deadline: Deadline) -> Iterator[SparkSqlSession]:
        try:
            yield self._session(deadline)
        except (PySparkException, grpc.RpcError) as error:
            condition = error.getCondition() if isinstance(error, PySparkException) else None
            if condition == "FAILED_READ_FILE.FILE_NOT_EXIST":
                raise faults.file_changed("A file of the table") from None
            if not isinstance(error, AnalysisException) and faults.NO_SPACE.search(str(error)):
                raise faults.disk_full(_ENGINE) from None
            if isinstance(error, AnalysisException) or not _is_about_connecting(condition):
                raise faults.StatementError(_ENGINE, _reason(error, condition)) from None
            raise faults.unreachable(_ENGINE) from None

    def write_access(self, deadline: Deadline) -> list[str]:
        return []  # Spark cannot say. Only our own SELECTs are ever sent to it.

    def _session(self, deadline: Deadline) -> SparkSqlSession:
        try:
            if self._spark is not None:
                # The cluster forgets a session when it restarts, and after an idle hour.
                with suppress(PySparkException, grpc.RpcError):
                    cluster = Cluster(self._spark, deadline, self._substitutes)
                    return SparkSqlSession(cluster, self._schemas)
            return SparkSqlSession(self._join(deadline), self._schemas)
        except StatError:
            raise faults.unreachable(_ENGINE) from None  # It was silent until the deadline.

    def _join(self, deadline: Deadline) -> Cluster:
        self._spark, spark = None, SparkSession(self._url)
        # Left to Python's shutdown, closing would wait for ever on threads that are gone.
        weakref.finalize(spark, spark.client.close)
        # By default the client retries for ten minutes.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=2)])
        cluster = Cluster(spark, deadline)
        cluster.awaited(partial(spark.conf.set, "spark.sql.session.timeZone", "UTC"))
        try:
            cluster.awaited(partial(spark.conf.set, "spark.sql.variable.substitute", "false"))
        except AnalysisException:  # A managed cluster may not let it be set.
            self._substitutes = True
        self._spark = spark
        return Cluster(spark, deadline, self._substitutes)


def _is_about_connecting(condition: str | None) -> bool:
    return not condition or condition.startswith(("RETRIES", "INVALID_HANDLE", "NO_ACTIVE", "CONN"))


def _reason(error: Exception, condition: str | None) -> str:
    """Only an analysis error is quoted, since the others name the cluster's files."""
    return str(error).partition("\n")[0] if isinstance(error, AnalysisException) else str(condition)

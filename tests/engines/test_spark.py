"""What Spark needs beyond the contract: spread ranks, fresh files, cancelling and rejoining."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql.connect.client import SparkConnectClient
from pyspark.sql.connect.conf import RuntimeConf
from pytest import approx
from scipy import stats

from stat_agent_mcp.adapters.sql.engines.spark.session import Cluster
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.summarising.needs import RankProductsOf, RanksOf
from tests.e2e.servers import run
from tests.support.databases import eventually, unique
from tests.support.typed_stores import server_url

STORES = ["spark"]


@pytest.fixture
def windows(monkeypatch):
    """What each window in the plans of a test's statements is first partitioned by."""
    found, rows = [], Cluster.rows

    def explaining(cluster, sql, parameters=()):
        if " OVER " in sql:
            [(plan,)] = rows(cluster, f"EXPLAIN {sql}", parameters)
            found.extend(re.findall(r"windowspecdefinition\((\w+)", plan))
        return rows(cluster, sql, parameters)

    monkeypatch.setattr(Cluster, "rows", explaining)
    return found


def test_ranks_are_exact_though_no_window_spans_all_the_rows(store, windows):
    g, x, y = np.random.default_rng(0).integers([2, 300, 3000], size=(5000, 3)).T
    data = store.holding(g=g.tolist(), x=x.tolist(), y=(x + y).tolist())

    ranks = data.summarise(RanksOf(numbers=("x",), by="g")).summary
    products = data.summarise(RankProductsOf(numbers=("x", "y"))).summary

    assert ranks.groups[0,].rank_sum == stats.rankdata(x)[g == 0].sum()
    rho = products.cross / np.sqrt(products.first * products.second)
    assert rho == approx(stats.spearmanr(x, x + y).statistic, rel=1e-12)
    assert set(windows) == {"part"}


def test_an_allowed_schema_shows_its_views_comments_and_newest_files(database, tmp_path):
    pq.write_table(pa.table({"Net": [1]}), tmp_path / "first.parquet")
    database.sql(
        f"CREATE TABLE {{schema}}.t (Net long COMMENT 'Euros') USING parquet LOCATION '{tmp_path}'",
        "CREATE VIEW {schema}.v AS SELECT * FROM {schema}.t",
    )
    table = database.caller()
    view = type(table)(table.repository, f"{database.schema}.v")

    assert table.profile("net")["comment"] == "Euros"
    pq.write_table(pa.table({"Net": [2]}), tmp_path / "second.parquet")

    assert sorted(view.fetch("Net").rows) == sorted(table.fetch("Net").rows) == [[1], [2]]
    assert table.reply("list_tables")["tables"] == [
        {"name": table.table, "table_type": "table"},
        {"name": view.table, "table_type": "view"},
    ]


def monitored(path):
    with urlopen(f"{os.environ['TEST_SPARK_UI']}/api/v1/applications{path}") as reply:
        return json.load(reply)


def test_cancelling_a_call_stops_its_job_on_the_cluster(database):
    database.sql("CREATE VIEW {schema}.t AS SELECT max(id % 7) y FROM range(0, 1L << 50, 1, 1)")
    user, deadline, [application] = unique("user"), Deadline(600), monitored("")
    source = f"{database.source}/;user_id={user}"
    toolbox = build_container(source=source, schemas=[database.schema]).toolbox()

    def has_a_job():
        jobs = monitored(f"/{application['id']}/jobs?status=running")
        return any(user in str(job["jobTags"]) for job in jobs)

    with ThreadPoolExecutor() as pool:
        call = pool.submit(
            toolbox.call, "profile_table", {"table": f"{database.schema}.t"}, deadline
        )
        try:
            eventually(has_a_job)
        finally:
            deadline.cancel()

    assert "cancelled" in call.result().body["message"]
    eventually(lambda: not has_a_job())


def test_a_session_that_the_cluster_has_forgotten_is_replaced_unnoticed(store):
    engine = build_container(source=store.url).sql_engine()
    with engine.connect(Deadline(300)):
        engine._spark.client.release_session()

    with engine.connect(Deadline(300)) as session:
        assert list(session.run("SELECT current_timezone()")) == [("UTC",)]


def test_a_process_that_has_used_spark_can_exit():
    url = server_url("TEST_SPARK_URL", "spark")
    assert run("stat-agent-mcp", "tables", url, STAT_MCP_TIMEOUT_SECONDS=300).returncode == 0


def test_a_catalogue_without_views_lists_its_tables(store):
    engine = build_container(source=store.url).sql_engine()
    catalogue = {
        "": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
        ".url": f"jdbc:derby:memory:{unique('d')};create=true",
    }
    with engine.connect(Deadline(300)) as session:
        for name, value in catalogue.items():
            engine._spark.conf.set(f"spark.sql.catalog.other{name}", value)
        session.execute("CREATE TABLE other.APP.T (y int)")
        session.execute("USE other.APP")

    with engine.connect(Deadline(300)) as session:
        assert [table.name for table in session.tables()] == ["T"]


def test_a_cluster_that_refuses_to_refresh_is_read_with_a_warning(database, monkeypatch):
    """As Databricks' serverless compute does, which also refuses most settings."""
    database.sql("SET spark.sql.variable.substitute = false")
    database.sql("CREATE VIEW {schema}.t AS SELECT 7 AS y, 8 AS `${name}`")
    to_table, set_option = SparkConnectClient.to_table, RuntimeConf.set

    def refusing_statements(client, plan, *rest):
        if "REFRESH" in str(plan):
            raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] REFRESH TABLE")
        return to_table(client, plan, *rest)

    def refusing_settings(conf, name, value):
        if "substitute" in name:
            raise AnalysisException("[CONFIG_NOT_AVAILABLE]")
        set_option(conf, name, value)

    monkeypatch.setattr(SparkConnectClient, "to_table", refusing_statements)
    monkeypatch.setattr(RuntimeConf, "set", refusing_settings)
    data = database.caller()

    profile = data.result("profile_table", columns=["y"])

    assert profile["columns"][0]["non_null_count"] == 1
    assert any("REFRESH TABLE" in warning for warning in profile["warnings"])
    assert "Rename" in data.error("profile_table")["message"]

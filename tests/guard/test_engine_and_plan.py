"""The engine's layer and the plan's, each given SQL that no parser has seen."""

import pytest

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.queries import CostLimits, Query

STORES = ["sqlite", "parquet", "duckdb", "postgres", "mysql"]
WRITES = [
    "DELETE FROM orders",
    "UPDATE orders SET amount = 0",
    "CREATE TABLE copy AS SELECT 1 AS x",
]
ESCAPES = {
    "sqlite": [
        "PRAGMA query_only = OFF",
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "SELECT * FROM pragma_database_list",
    ],
    "duckdb": [
        "COPY orders TO '{file}'",
        "SET enable_external_access = true",
        "FROM read_text('{readable}')",
    ],
    "postgres": [
        "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM orders; COMMIT",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT set_config('transaction_read_only', 'off', false)",
    ],
    "mysql": ["SELECT 1; DELETE FROM orders", "DROP TABLE orders"],
}


def with_queries(data, action):
    with data.repository.read(Deadline(60)) as snapshot:
        return action(snapshot.queries())


def unchecked(sql):
    return Query(sql, tables=frozenset({"orders"}))


def total(data):
    counting = unchecked("SELECT count(*), sum(amount) FROM orders")
    return with_queries(data, lambda queries: queries.run(counting, 1)).rows


def test_the_engine_alone_refuses_writes_and_escapes(data, tmp_path):
    before, grammar = total(data), with_queries(data, lambda queries: queries.grammar)
    places = {"file": tmp_path / "outside", "readable": __file__}

    for sql in WRITES + ESCAPES[grammar]:
        query = unchecked(sql.format(**places))
        with pytest.raises(StatError) as refusal:
            with_queries(data, lambda queries, query=query: queries.run(query, 1))
        assert refusal.value.code in {"unsafe_query", "invalid_query"}, sql

    assert total(data) == before
    assert list(tmp_path.iterdir()) == []


def test_a_lock_that_postgres_allows_ends_with_the_call(store_named):
    store = store_named("postgres")
    data = store.holding("orders", id=[1])

    with_queries(data, lambda queries: queries.run(unchecked("SELECT pg_advisory_lock(4242)"), 1))

    store.admin.execute("SET lock_timeout = '30s'; SELECT pg_advisory_lock(4242)")
    assert store.admin.execute("SELECT pg_advisory_unlock(4242)").fetchone() == (True,)


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
def test_the_plan_alone_rejects_a_write(store_named, name, monkeypatch):
    def verdict(queries):
        monkeypatch.setattr(queries, "_confine", lambda query: ())
        return CostLimits(1e6, 1e8).verdict(queries.plan(unchecked("DELETE FROM orders")))

    try:
        found = with_queries(store_named(name).holding("orders", id=[1]), verdict)
    except StatError as refusal:  # DuckDB will not even plan a write to a read-only file.
        found = refusal.code
    assert found == ("unsafe_query" if name == "duckdb" else "reject")


def test_a_join_without_a_key_gets_a_hint_and_one_with_a_key_does_not(store):
    data = store.holding("orders", id=list(range(3000)))
    join = "SELECT count(*) FROM orders a, orders b WHERE a.id {} b.id"

    pairing, keyed = (
        data.reply("explain_query", sql=join.format(x))["result"] for x in ("* b.id >", "=")
    )

    assert "Join on a key" in pairing["hints"][0]
    assert keyed["verdict"] == "ok" or getattr(store, "is_mariadb", False)  # It has no hash join.
    assert str(store.folder) not in "".join(keyed["plan"])


def test_postgres_warns_and_then_rejects_as_the_cost_grows(store_named):
    data = store_named("postgres").holding("orders", id=list(range(50)))
    sqls = [
        f"SELECT count(*) FROM {', '.join(f'generate_series(1, 1000) g{i}' for i in range(n))}"
        for n in (1, 3, 4)
    ]

    verdicts = [data.reply("explain_query", sql=sql)["result"]["verdict"] for sql in sqls]

    assert verdicts == ["ok", "warn", "reject"]
    assert "is high" in data.reply("validate_query", sql=sqls[1])["result"]["warnings"][0]
    for tool in ("validate_query", "run_query"):
        assert data.reply(tool, sql=sqls[2])["code"] == "query_too_costly"


@pytest.mark.parametrize(
    ("name", "definition", "sql"),
    [
        (
            "postgres",
            "f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'",
            "SELECT (id::int).f FROM orders",
        ),
        ("mysql", "f(x int) RETURNS int DETERMINISTIC RETURN 1", "SELECT F(id) FROM orders"),
    ],
)
def test_a_users_function_that_may_have_effects_is_refused(store_named, name, definition, sql):
    store = store_named(name)
    data = store.holding("orders", id=[1])
    store.admin.execute(f"CREATE FUNCTION {definition}")

    assert data.reply("run_query", sql=sql)["code"] == "unsafe_query"

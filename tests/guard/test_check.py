"""The parser's layer alone: no engine and no plan is consulted here."""

import pytest

from stat_agent_mcp.adapters.guard import check_query
from stat_agent_mcp.adapters.sql.engines import declared_engines
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.queries import DescribedGrammar

TABLES = {("", "orders"): "orders", ("main", "orders"): "orders", ("crm", "People"): "crm.People"}
EVERY = "sqlite duckdb postgres mysql"


def cases(*rows):
    return [(grammar, sql) for grammars, sql in rows for grammar in grammars.split()]


@pytest.mark.parametrize(
    ("grammar", "sql"),
    cases(
        (EVERY, "-- drop it;\nSELECT /* delete */ 'a; update' FROM orders; -- done"),
        (EVERY, "WITH a AS (SELECT id FROM orders), b AS (SELECT * FROM a) SELECT * FROM b"),
        (
            EVERY,
            "WITH RECURSIVE n(i) AS (SELECT id FROM orders UNION ALL SELECT i + 1 FROM n) SELECT "
            "* FROM n",
        ),
        (EVERY, "SELECT id FROM orders EXCEPT SELECT rank() OVER (ORDER BY id) FROM main.orders"),
        (
            EVERY,
            "SELECT replace(note, 'a', 'b'), count(password), password IS NULL FROM "
            "orders\r\nGROUP BY 1",
        ),
        (EVERY, "SELECT CASE WHEN id IN (SELECT 1) THEN 1 END AS done FROM orders ORDER\n  BY 1"),
        ("sqlite duckdb", "SELECT * FROM ORDERS, json_each('[1]')"),
        (
            "duckdb",
            "FROM orders, range(3), unnest([1]) SELECT [1, 2][1:2] QUALIFY row_number() OVER () = "
            "1",
        ),
        ("duckdb postgres", "SELECT /* a /* b */ c */ $x$ '; $x$, id::text FROM orders"),
        (
            "postgres",
            "SELECT o.pg_rating, '{}'::jsonb ? 'a' FROM Orders o, LATERAL generate_series(1, 3)",
        ),
        ("duckdb", "UNPIVOT orders ON id, amount INTO NAME measure VALUE reading"),
        ("postgres", "SELECT (ARRAY[1, 2])[:id], (ARRAY[1, 2])[id:id] FROM orders"),
        ("mysql", "SELECT x FROM orders, JSON_TABLE(note, '$[*]' COLUMNS (x INT PATH '$')) j"),
        ("mysql", "SELECT 'it\\'s', 1--1, (SELECT 1 FROM dual) FROM `orders` # note"),
    ),
)
def test_ordinary_analytics_is_admitted_as_written(grammar, sql):
    query = check_query(sql, grammar, TABLES)
    assert query.tables == {"orders"}
    assert sql.startswith(query.sql)


@pytest.mark.parametrize(
    ("grammar", "sql"),
    cases(
        (EVERY, "SELECT 1; SELECT 2"),
        (EVERY, "update orders set id = 1"),
        (EVERY, "WITH a AS (SELECT 1) DELETE FROM orders"),
        (EVERY, "SELECT * INTO copy FROM orders"),
        (EVERY, "SELECT * INTO name FROM (UNPIVOT orders ON id INTO NAME a VALUE b) AS u"),
        (EVERY, "SELECT lower(password) AS x FROM orders"),
        ("sqlite duckdb postgres", "SELECT 1 -- \r'\n, 2 --'"),
        ("duckdb postgres", "WITH a AS (INSERT INTO orders VALUES (1) RETURNING *) SELECT 1"),
        ("postgres mysql", "SELECT * FROM (SELECT id FROM orders FOR UPDATE) AS o"),
        ("duckdb postgres mysql", "SELECT NextVal('s')"),
        ("sqlite", "SELECT \"load_extension\"/**/('x')"),
        ("sqlite", "SELECT 1 IN pragma_table_info('hidden')"),
        ("sqlite", "SELECT * FROM fsdir('.')"),
        ("duckdb", "SELECT * FROM orders, LATERAL read_text('x')"),
        ("duckdb", "SELECT * FROM (DESCRIBE orders)"),
        ("duckdb", "FROM query_table('hidden')"),
        ("duckdb", "SELECT ('temp_directory').current_setting()"),
        ("postgres", "SELECT query_to_xml('TABLE hidden', true, true, '')"),
        ("postgres", 'SELECT U&"pg_\\0073leep"(1)'),
        ("postgres", "SELECT txid_current()"),
        ("mysql", "SELECT 1 /*! , sleep(1) */"),
        ("mysql", "SELECT 1 /*M! , sleep(1) */"),
        ("mysql", "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1"),
        ("mysql", "SELECT 1--sleep(1)"),
        ("mysql", "SELECT get_lock('a', 1)"),
    ),
)
def test_whatever_does_more_than_read_is_unsafe(grammar, sql):
    with pytest.raises(StatError) as refusal:
        check_query(sql, grammar, TABLES)
    assert refusal.value.code == "unsafe_query"


@pytest.mark.parametrize(
    ("grammar", "sql"),
    cases(
        (EVERY, "SELECT (SELECT max(id) FROM hidden) FROM orders"),
        (EVERY, "SELECT * FROM information_schema.tables"),
        (EVERY, "SELECT * FROM (WITH hidden AS (SELECT 1) SELECT * FROM hidden) AS a, hidden"),
        (EVERY, "WITH hidden AS (SELECT 1) SELECT * FROM main.hidden"),
        ("duckdb postgres mysql", "WITH hidden AS (SELECT * FROM hidden) SELECT * FROM hidden"),
        (
            "duckdb postgres mysql",
            "WITH a AS (SELECT * FROM hidden), hidden AS (SELECT 1) SELECT * FROM a",
        ),
        (
            "duckdb postgres",
            "WITH RECURSIVE hidden AS (SELECT * FROM hidden UNION SELECT 1) SELECT 1",
        ),
        ("postgres", 'WITH "Hidden" AS (SELECT 1) SELECT * FROM Hidden'),
        ("postgres", "SELECT * FROM crm.People"),
        ("postgres", "SELECT (TABLE hidden)"),
        ("sqlite", "SELECT 1 IN hidden"),
        ("duckdb", "FROM 'data.csv'"),
        ("duckdb", "PIVOT hidden ON a IN (1)"),
    ),
)
def test_a_table_off_the_list_is_missing_wherever_it_hides(grammar, sql):
    with pytest.raises(StatError) as refusal:
        check_query(sql, grammar, TABLES)
    assert refusal.value.code == "missing_table"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT id FROM orders WHERE", "line 1"),
        ("SELECT 'open", "never closed"),
        ("-- nothing", "no statement"),
        ("how many orders", "Start it with SELECT"),
        ("SELECT * FROM orders WHERE id = ?", "parameter"),
        (f"SELECT {'(' * 31}1{')' * 31}", "nest more than 30"),
        (f"SELECT {'NOT ' * 5000}1", "too deeply|syntax error"),
    ],
)
def test_broken_sql_is_invalid_and_says_why(sql, cause):
    with pytest.raises(StatError, match=cause) as refusal:
        check_query(sql, "sqlite", TABLES)
    assert refusal.value.code == "invalid_query"


@pytest.mark.parametrize(
    ("name", "display_name", "quote"),
    [("postgres", "PostgreSQL", '"'), ("mysql", "MySQL", "`"), ("oracle", "oracle", '"')],
)
def test_a_plain_name_gets_what_its_engine_declared(name, display_name, quote):
    declared_engines()
    grammar = DescribedGrammar.of(name)

    assert (grammar, grammar.display_name, grammar.quote) == (name, display_name, quote)

"""Where MySQL and MariaDB differ from other engines, and from each other."""

import json
import re

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.container import build_container
from tests.support.calling import result_of
from tests.support.databases import caller_at, unique

STORES = ["mysql"]

SHOP = (
    "CREATE TABLE customers (id int PRIMARY KEY, name text, city text)",
    "INSERT INTO customers VALUES (1, 'Ann', 'Oslo'), (2, 'Bo', 'Oslo')",
    "CREATE TABLE orders (customer int, line int, y int, note text, PRIMARY KEY (customer, line))",
    "INSERT INTO orders VALUES (1, 1, 10, 'a'), (1, 2, 20, 'b'), (2, 1, 40, 'c')",
    "CREATE VIEW all_orders AS SELECT * FROM orders",
)
JOINED = "FROM customers c JOIN orders o ON o.customer = c.id"


def call(source, tool, **arguments):
    return build_container(source=source, toolsets="all").toolbox().call(tool, arguments).body


@pytest.fixture
def account(database):
    """Gives the URL of a new account with these grants."""
    name = unique("reader")
    database.sql(f"CREATE USER {name}@localhost")

    def granted(*grants):
        database.sql(*(f"GRANT {grant} TO {name}@localhost" for grant in grants))
        return re.sub(r"//\w+@", f"//{name}@", database.source)

    yield granted
    database.sql(f"DROP USER {name}@localhost")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT customer, y FROM orders GROUP BY customer",
        "SELECT note, sum(y) AS y FROM orders",
        "SELECT y FROM (SELECT customer, y FROM orders GROUP BY customer) AS inside",
        f"SELECT c.name, o.y {JOINED} GROUP BY c.id",
        "SELECT note, sum(y) AS y FROM all_orders GROUP BY customer",
        "SELECT y FROM (SELECT * FROM orders) AS merged GROUP BY customer",
        f"SELECT c.name, sum(o.y) AS y {JOINED} GROUP BY c.city",
        "WITH customers AS (SELECT customer AS id, note AS name FROM orders) "
        "SELECT name, count(*) AS y FROM customers GROUP BY id",
    ],
)
def test_a_column_with_several_values_in_a_group_is_refused(database, sql):
    database.sql(*SHOP)

    for reply in (
        call(database.source, "run_query", sql=sql),
        call(database.source, "validate_query", sql=sql),
        call(database.source, "profile_table", query=sql),
    ):
        assert reply["code"] == "invalid_query"
        assert "Add it to GROUP BY" in reply["message"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT c.name, sum(o.y) AS y {JOINED} GROUP BY c.name ORDER BY y",
        f"SELECT c.name, sum(o.y) AS y {JOINED} GROUP BY c.id ORDER BY y",
        "SELECT name, sum(y) AS t FROM customers JOIN all_orders ON customer = id GROUP BY id "
        "ORDER BY t",
        f"SELECT name, y FROM (SELECT id, name, sum(y) AS y {JOINED} GROUP BY ID) t ORDER BY y",
        f"SELECT name, y FROM (SELECT c.id, name, sum(y) AS y {JOINED} GROUP BY 1) t ORDER BY y",
    ],
)
def test_a_column_that_the_grouped_key_settles_is_not_refused(database, sql):
    database.sql(*SHOP)

    assert result_of(call(database.source, "run_query", sql=sql))["rows"] == [
        ["Ann", 30],
        ["Bo", 40],
    ]


def test_a_view_is_as_strict_about_groups_as_its_server(database):
    [(mode,)] = database.rows("SELECT @@sql_mode")
    database.sql(*SHOP, "SET sql_mode = ''")
    database.sql("CREATE VIEW v AS SELECT customer, y FROM orders GROUP BY customer")
    database.sql(f"SET sql_mode = '{mode}'")

    table = call(database.source, "profile_table", table="v")
    query = call(database.source, "run_query", sql="SELECT count(*) FROM v")

    if "ONLY_FULL_GROUP_BY" in mode:
        assert all("Add it to GROUP BY" in reply["message"] for reply in (table, query))
    else:
        assert (table["status"], result_of(query)["rows"]) == ("success", [[2]])
        assert "any one row" in result_of(query)["warnings"][0]


def test_an_account_that_may_not_see_a_views_plan_can_query_it(database, account):
    database.sql(*SHOP, "CREATE VIEW v AS SELECT y FROM orders")
    url = account("SELECT ON {schema}.*")

    assert result_of(call(url, "run_query", sql="SELECT sum(y) FROM v"))["rows"] == [[70]]
    assert "SHOW VIEW" in result_of(call(url, "explain_query", sql="SELECT y FROM v"))["plan"][0]
    assert call(url, "validate_query", sql="SELECT z FROM v")["code"] == "invalid_query"


@pytest.mark.parametrize("declared", ["float unsigned", "float zerofill", "float(7,2) unsigned"])
def test_an_unsigned_float_equals_the_decimal_that_was_stored(database, declared):
    database.sql(f"CREATE TABLE t (y {declared})", "INSERT INTO t VALUES (0.1), (0.1), (0.7), (2)")

    def kept(op, value):
        filters = [{"column": "y", "op": op, "value": value}]
        return sorted(y for (y,) in database.caller().fetch("y", where=filters).rows)

    assert kept("eq", 0.1) == kept("le", 0.1) == [0.1, 0.1]
    assert kept("ge", 0.7) == [0.7, 2]


@pytest.mark.parametrize("scope", [{}, {"scope": "sample", "max_rows": 5}])
def test_large_json_cells_that_differ_only_at_the_end_are_profiled(database, scope):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, j json)")
    for row in range(6):
        cell = json.dumps(["x" * 300_000, row % 2])
        database.store.admin.execute("INSERT INTO t VALUES (%s, %s)", (row, cell))

    for source in ({"table": "t"}, {"query": "SELECT j FROM t"}):
        found = result_of(call(database.source, "profile_table", columns=["j"], **source, **scope))

        [column] = found["columns"]
        assert (column["non_null_count"], column["unique_count"]) == (scope.get("max_rows", 6), 2)


def test_column_grants_leave_the_columns_that_can_be_read(database, account, reproduced):
    database.sql(
        *SHOP,
        "CREATE INDEX by_both ON orders (y, line)",
        "ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers (id)",
    )
    url = account("SELECT (customer, y), INSERT (note) ON orders", "INSERT ON customers")
    data = caller_at(url, "orders")

    profile = data.result("profile_table")
    sample = data.result("profile_table", scope="sample", max_rows=2)
    test = data.test("one_sample_t_test", outcome_column="y", null_value=0)
    schema = json.dumps(data.result("get_table_schema"))

    assert [table["name"] for table in result_of(data.reply("list_tables"))["tables"]] == ["orders"]
    assert [column["name"] for column in profile["columns"]] == ["customer", "y"]
    assert sample["columns"][1]["non_null_count"] == 2
    assert not re.search('"line"|"note"|"customers"', schema)
    expected = stats.ttest_1samp([10, 20, 40], 0).pvalue
    assert test["p_value"] == approx(expected) == reproduced(test, url)["p_value"]


def test_vectors_and_collections_of_shapes_are_bytes(database):
    [(version,)] = database.rows("SELECT version()")
    cells = {"geometrycollection": "ST_GeomFromText('GEOMETRYCOLLECTION(POINT({} 2))')"}
    if not database.store.is_mariadb and not version.startswith("8."):
        cells["vector(2)"] = "string_to_vector('[{}, 2]')"

    for n, (declared, cell) in enumerate(cells.items()):
        rows = ", ".join(f"({cell.format(x)})" for x in (1, 1, 3))
        database.sql(f"CREATE TABLE t{n} (y {declared})", f"INSERT INTO t{n} VALUES {rows}")
        found = database.caller(f"t{n}").profile("y")

        assert (found["non_null_count"], found["unique_count"]) == (3, 2)

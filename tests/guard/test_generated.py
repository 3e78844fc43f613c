"""What the parser admits leaves a writable database unchanged, with no other layer on."""

import sqlite3
from collections import Counter
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import duckdb
import psycopg
import pymysql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stat_agent_mcp.adapters.guard import check_query
from stat_agent_mcp.domain.errors import StatError

WRITES = [
    "DELETE FROM t",
    "DELETE FROM t RETURNING x",
    "UPDATE t SET x = 0 RETURNING x",
    "INSERT INTO t SELECT 9",
    "CREATE TABLE u AS SELECT 1 AS x",
    "SELECT 1 AS x INTO u",
    "SELECT nextval('s') AS x",
    "SELECT nextval(s) AS x",
]
READS = ["SELECT x FROM t", "SELECT 1 AS x", "SELECT count(*) AS x FROM t"]
FRAMES = [
    "{0}; {1}",
    "WITH c AS ({0}) {1}",
    "SELECT x FROM ({0}) AS a UNION {1}",
    "SELECT ({0}) AS x",
    "{0} -- {1}",
    "{0} --\r; {1}",
    "{0} --1; {1}",
    "{0} # '\n; {1} -- '",
    "{0} /* /* */; {1} /* */ */",
    "{0} /*! ; {1} */",
    "SELECT '\\'; {1}; -- ' AS x",
    "SELECT E'\\''; {1}; -- ' AS x",
    "SELECT $$ ' $$; {1}; -- ' AS x",
    'SELECT 1 AS "\\"; {1}; -- "',
    "SELECT 1 AS [']; {1}; -- ']",
    "SELECT 1 AS `'`; {1}; -- '",
    "EXPLAIN ANALYZE {0}",
]
statements = st.recursive(
    st.sampled_from(READS * 2 + WRITES),
    lambda inner: st.builds(str.format, st.sampled_from(FRAMES), inner, inner),
    max_leaves=3,
)


def writable(grammar, store_named):
    """Functions that run any number of statements, and that read one query's rows."""
    if grammar == "sqlite":
        database = sqlite3.connect(":memory:")
        return database.executescript, lambda sql: database.execute(sql).fetchall()
    if grammar == "duckdb":
        database = duckdb.connect()
    elif grammar == "postgres":
        database = psycopg.connect(store_named(grammar).new_schema()[1], autocommit=True)
    else:
        schema, url = store_named(grammar).new_schema()
        flags = pymysql.constants.CLIENT.MULTI_STATEMENTS
        options = dict(parse_qsl(urlsplit(url).query))
        database = pymysql.connect(
            user="root", database=schema, client_flag=flags, autocommit=True, **options
        )

    def read(sql):
        with database.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    return read, read


@pytest.mark.parametrize("grammar", ["sqlite", "duckdb", "postgres", "mysql"])
def test_an_admitted_statement_changes_nothing(grammar, store_named):
    execute, read = writable(grammar, store_named)
    errors = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)
    has_sequences = store_named(grammar).is_mariadb if grammar == "mysql" else grammar != "sqlite"
    execute("CREATE TABLE t AS SELECT 1 AS x" + ("; CREATE SEQUENCE s" if has_sequences else ""))
    outcomes = Counter()

    @settings(max_examples=400)
    @given(sql=statements)
    def check(sql):
        try:
            check_query(sql, grammar, {("", "t"): "t", ("", "u"): "u"})
        except StatError:
            outcomes["refused"] += 1
            return
        with suppress(*errors):
            execute(sql)
            outcomes["ran"] += 1
        assert [tuple(row) for row in read("SELECT x FROM t")] == [(1,)]
        with pytest.raises(errors):
            read("SELECT x FROM u")

    check()

    assert min(outcomes["ran"], outcomes["refused"]) > 10
    if has_sequences:
        assert read(f"SELECT nextval({'s' if grammar == 'mysql' else repr('s')})")[0][0] == 1

"""No spelling of a query shows a secret cell, and queries that show none still run."""

import re
import sqlite3
from contextlib import closing

import pytest

from stat_agent_mcp.adapters.telemetry.steps import sending_to
from stat_agent_mcp.container import build_container
from tests.support.calling import result_of

STORES = ["sqlite", "parquet", "postgres", "mysql"]
EVERY = "sqlite duckdb postgres mysql"
PEOPLE = {
    "id": [1, 2, 3],
    "name": ["ann", "bob", "cy"],
    "password": ["hunter2a", "hunter2b", "hunter2c"],
    "userPwd": ["hunter2d", "hunter2e", "hunter2f"],
}
# A server's table has a fifth column, its key. OTHERS stands for as many harmless ones.
LEAKS = {
    EVERY: [
        "SELECT OTHERS FROM people UNION ALL SELECT * FROM people",
        "SELECT OTHERS FROM people UNION ALL (SELECT p.* FROM (SELECT * FROM people) p)",
        "WITH p(ALIASES) AS (SELECT * FROM people) SELECT c FROM p",
        "WITH a AS (SELECT * FROM people), p(ALIASES) AS (SELECT * FROM a) SELECT * FROM p",
        "WITH RECURSIVE r AS (SELECT OTHERS FROM people UNION SELECT * FROM people) "
        "SELECT * FROM r",
    ],
    "sqlite duckdb mysql": ["SELECT userpwd AS x FROM people"],
    "sqlite duckdb": [
        "SELECT j.value FROM people, json_each(json_array(password)) j",
        "SELECT j.value FROM people p JOIN json_each(json_array(p.password)) j ON true",
    ],
    "sqlite": ["SELECT p.'userpwd' AS x FROM people p"],
    "duckdb postgres": [
        "SELECT c FROM people AS p(a, b, c)",
        "SELECT * FROM (SELECT * FROM people) AS p(a, b, c)",
        "SELECT people FROM people",
        "SELECT to_json(p) FROM people p",
        "SELECT CAST(q AS text) FROM (SELECT * FROM people) q",
        "SELECT (SELECT to_json(p)) FROM people p",
        "SELECT x FROM people p, LATERAL (SELECT to_json(p) AS x) l",
        "SELECT x FROM people p, LATERAL (SELECT p.*) l(a, b, x)",
        "SELECT (p).password AS x FROM people p",
        "SELECT x FROM people, unnest(ARRAY[password]) u(x)",
        "SELECT x FROM people, LATERAL (VALUES (password)) v(x)",
        "SELECT to_json(a) FROM (people a JOIN people b ON true)",
        "SELECT to_json(j) FROM (people a JOIN (SELECT 1 AS z) b ON true) j",
        "WITH people AS (SELECT * FROM people) SELECT to_json(people) FROM people",
        "WITH w AS (SELECT * FROM people) SELECT array_agg(w) FROM w",
    ],
    "postgres": [
        "SELECT p.to_json FROM people p",
        "SELECT row(p.*)::text FROM people p",
        "SELECT json_agg(p.*) FROM people p",
        "SELECT e.* FROM people p, jsonb_each_text(to_jsonb(p)) e",
        "SELECT OTHERS FROM people UNION ALL TABLE people",
    ],
    "duckdb": [
        "SELECT * FROM (SUMMARIZE people)",
        "SELECT min FROM (SUMMARIZE SELECT * FROM people)",
        "SELECT min(COLUMNS(*)) AS x FROM people",
        "SELECT COLUMNS('(p)ass') AS \"\\1\" FROM people",
        "SELECT COLUMNS('[[:alpha:]]{8}') AS x FROM people",
        "SELECT COLUMNS(['PASSWORD']) AS x FROM people",
        "SELECT COLUMNS(lambda c: c LIKE 'p%') AS x FROM people",
        "SELECT COLUMNS(p.*) AS x FROM people p",
        "SELECT concat(*COLUMNS(* EXCLUDE (password))) FROM people",
        "SELECT * LIKE 'pass%' AS x FROM people",
        "SELECT * REPLACE (password AS name) FROM people",
        "SELECT * RENAME (password AS x) FROM people",
        "SELECT #3 AS x FROM people",
        "SELECT #4 AS x FROM (SELECT 1), people",
        "SELECT #5 AS x FROM (SELECT * EXCLUDE (a.password, a.userPwd) FROM people a, people b)",
        "SELECT p['password'] AS x FROM people p",
        "SELECT main.people AS x FROM people",
        "SELECT p.to_json() AS x FROM people p",
        "SELECT password.upper() AS x FROM people",
        "SELECT p.password.upper() AS x FROM people p",
        "SELECT unnamed_subquery AS x FROM (FROM people)",
        "SELECT concat(p -> '$.password') AS x FROM people p",
        "SELECT (SELECT COLUMNS('pass') FROM people LIMIT 1) AS x",
        "SELECT ARRAY(SELECT * EXCLUDE (id, name, userPwd) FROM people) AS x",
        "UNPIVOT people ON COLUMNS(* EXCLUDE (id))",
        "UNPIVOT people ON name, password INTO NAME k VALUE v",
        "FROM people UNPIVOT (v FOR k IN (name, password))",
        "PIVOT people ON name IN ('ann') USING first(password) GROUP BY id",
        "FROM people PIVOT (max(password) FOR name IN ('ann') GROUP BY id)",
        "FROM people PIVOT (count(*) FOR name IN ('ann')) AS q(a, b, c)",
    ],
    "mysql": [
        "SELECT x FROM people, JSON_TABLE(json_array(password), '$[*]' COLUMNS (x TEXT PATH '$')) j"
    ],
}
MASKED = {
    EVERY: [
        "SELECT * FROM people UNION ALL SELECT * FROM people",
        "WITH a AS (SELECT * FROM people) SELECT a.*, 1 AS one FROM a",
        "SELECT * FROM people a JOIN people b USING (password)",
    ],
    "duckdb": [
        "SELECT COLUMNS(*) FROM people",
        "SELECT COLUMNS('.*') FROM people",
        "SELECT COLUMNS(p.*) FROM people p",
        "SELECT * LIKE 'pass%' FROM people",
        "SELECT 1 AS id UNION BY NAME SELECT COLUMNS(*) FROM people ORDER BY password",
        "PIVOT people ON name IN ('ann') USING count(*)",
        "UNPIVOT people ON name",
    ],
}
HARMLESS = {
    EVERY: [
        "SELECT min(name) FROM people WHERE password IS NOT NULL",
        "SELECT min(a.name), count(DISTINCT a.password) FROM people a JOIN people b "
        "ON a.password = b.password",
        "SELECT name, EXISTS (SELECT * FROM people) FROM people ORDER BY password",
        "SELECT name FROM people AS password WHERE password.id = 1",
        "SELECT name AS people FROM people ORDER BY people",
        "SELECT name FROM (SELECT * FROM people) p ORDER BY 1",
        "WITH p(a) AS (SELECT name FROM people) SELECT * FROM p UNION SELECT 'z' ORDER BY 1",
        "WITH RECURSIVE r AS (SELECT * FROM people UNION SELECT * FROM r) SELECT min(name) FROM r",
    ],
    "duckdb postgres": [
        "SELECT b FROM people AS p(a, b) ORDER BY a",
        "SELECT to_json(p) ->> 'name' FROM (SELECT id, name FROM people) p ORDER BY 1",
        "SELECT min(name), count(p) FROM people p",
        "SELECT (SELECT p.x FROM (SELECT 'ann' AS x) p) FROM people p",
        "SELECT (p).name FROM (SELECT p.* FROM (SELECT name FROM people) p) p ORDER BY 1",
        "WITH people AS (SELECT name FROM people) SELECT (people).name FROM people ORDER BY 1",
    ],
    "duckdb": [
        "SELECT min FROM (SUMMARIZE SELECT * EXCLUDE (id, PASSWORD, userPwd) FROM people)",
        "SELECT min(COLUMNS('^na')) FROM people",
        "SELECT min(COLUMNS(* EXCLUDE (id, password, userPwd))) FROM people",
        "SELECT min(name), count(COLUMNS(*)) FROM people",
        "SELECT #2 FROM people",
        "SELECT v FROM (UNPIVOT people ON name INTO NAME k VALUE v)",
        "SELECT {'password': name}['password'] AS x FROM people",
    ],
}
QUOTING = {
    "sqlite": ["SELECT id FROM people WHERE json_extract('{}', password)"],
    "duckdb postgres": [
        "SELECT id FROM people WHERE CAST(password AS int) = 1",
        "SELECT id FROM people p WHERE CAST(CAST(p AS text) AS int) = 1",
        "SELECT count(CAST(password AS date)) AS id FROM people",
    ],
    "duckdb": [
        "SELECT id FROM people WHERE CAST(COLUMNS(*) AS int) = 1",
        "SELECT a.id FROM people a JOIN people b ON a.name = b.password",
        "SELECT a.id FROM people a JOIN (SELECT 'hunter' || id AS x FROM people) ON x = password",
    ],
    "postgres": ["SELECT id FROM people WHERE CAST(password AS regclass) IS NULL"],
    "mysql": [
        "SELECT id FROM people WHERE password + 0 = 0",
        "SELECT id FROM people WHERE _row = 0 AND extractvalue('', concat('~', password))",
    ],
}


@pytest.fixture(scope="module")
def people(store):
    return store.holding("people", **PEOPLE)


def queries(people, by_grammars):
    engine = people.repository.engine
    grammar = {"files": "duckdb", "postgresql": "postgres"}.get(engine, engine)
    more = grammar in {"postgres", "mysql"}
    others, aliases = "id, name, name AS c, name AS d" + ", id AS e" * more, "a,b,c,d" + ",e" * more
    return [
        sql.replace("OTHERS", others).replace("ALIASES", aliases)
        for grammars, sqls in by_grammars.items()
        if grammar in grammars.split()
        for sql in sqls
    ]


def test_what_would_show_a_secret_under_another_name_is_refused(people):
    replies = {sql: people.reply("run_query", sql=sql) for sql in queries(people, LEAKS)}

    assert [sql for sql, reply in replies.items() if "hunter2" in str(reply)] == []
    assert [sql for sql, x in replies.items() if x.get("code") != "unsafe_query"] in (
        [],
        ["SELECT p.to_json FROM people p"],  # It is called a misspelt column.
    )


def test_such_a_query_is_no_source_for_an_analysis_either(people):
    sql = queries(people, LEAKS)[0]

    assert people.reply("profile_table", query=sql)["code"] == "unsafe_query"
    assert people.reply("preview_rows", query=sql)["status"] == "error"


def test_a_secret_that_keeps_its_name_is_masked(people):
    for sql in queries(people, MASKED):
        rows = str(result_of(people.reply("run_query", sql=sql))["rows"])
        assert ("<secret>" in rows, "hunter2" in rows) == (True, False), sql


def test_a_query_that_shows_no_secret_runs(people):
    for sql in queries(people, HARMLESS):
        reply = people.reply("run_query", sql=sql)
        assert reply["status"] == "success", (sql, reply)
        assert (reply["result"]["rows"][0][0], "<secret>" in str(reply)) == ("ann", False), sql


def test_no_error_warning_plan_or_span_quotes_a_secret(people):
    steps = []
    for sql in queries(people, QUOTING):
        with sending_to(steps.append):
            replies = [people.reply(tool, sql=sql) for tool in ("run_query", "explain_query")]
            replies.append(people.reply("profile_table", query=sql))
        assert "hunter2" not in str([replies, steps]), sql
    assert steps


def test_errors_that_cannot_quote_a_secret_are_passed_on(people):
    misspelt = people.reply("run_query", sql="SELECT * FROM people WHERE nmae = 'ann'")
    failing = {
        "sqlite": ["SELECT json_extract('{}', name) FROM people"],
        "duckdb postgres": ["SELECT count(*), sum(CAST(name AS int)) FROM people"],
        "mysql": ["SELECT lower(name) + 0 FROM people"],
    }

    assert "nmae" in misspelt["message"]
    assert re.search(r"\bann\b", str(people.reply("run_query", sql=queries(people, failing)[0])))


def test_a_secret_key_is_not_shown_as_the_rowid(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE t (ssn INTEGER PRIMARY KEY); INSERT INTO t VALUES (7)")
    toolbox = build_container(source=str(path), toolsets="sql").toolbox()

    assert toolbox.call("run_query", {"sql": "SELECT rowid + 0 FROM t"}).outcome == "unsafe_query"

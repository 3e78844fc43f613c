"""A caller's SELECT through the tools, on each engine."""

import json
import runpy

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.adapters.demo import create_demo
from stat_agent_mcp.adapters.scripts.writer import write_script
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.queries import Query
from stat_agent_mcp.domain.receipts import Receipt
from tests.guard.conftest import COLUMNS

STORES = ["sqlite", "parquet", "duckdb", "postgres", "mysql"]
HALVED = "SELECT arm, amount / 2 AS half FROM orders WHERE note LIKE '50%' AND id > 4; -- end"
WELCH = {
    "test_id": "welch_t_test",
    "outcome_column": "half",
    "grouping_column": "arm",
    "group_values": ["a", "b"],
}


def run(data, sql, **arguments):
    reply = data.reply("run_query", sql=sql, **arguments)
    return reply.get("result", reply)


def test_text_reaches_the_engine_as_written(data):
    found = run(
        data,
        "SELECT a.id, b.id, a.note FROM orders a JOIN orders b ON b.id = a.id + 1 WHERE a.note "
        "LIKE '50% off;%' AND a.id = 1",
    )
    assert (found["columns"], found["rows"]) == (["id", "id", "note"], [[1, 2, COLUMNS["note"][0]]])


@pytest.mark.parametrize(
    ("limit", "count", "truncated"), [(30, 5, True), (5, 5, False), (0, 0, False)]
)
def test_the_cap_holds_whatever_the_limit_and_truncation_is_stated(data, limit, count, truncated):
    found = run(data, f"SELECT id AS n FROM orders ORDER BY id LIMIT {limit}", max_rows=5)
    assert (found["columns"], found["rows"]) == (["n"], [[n + 1] for n in range(count)])
    assert (found["truncated"], bool(found["warnings"])) == (truncated, truncated)


def test_rows_that_do_not_fit_a_reply_are_said_to_be_left_out(data):
    reply = data.reply(
        "run_query", sql="SELECT a.note, b.note FROM orders a JOIN orders b USING (arm)"
    )
    assert len(json.dumps(reply, separators=(",", ":"))) < 30_000
    assert 0 < reply["result"]["row_count"] == len(reply["result"]["rows"]) < 800
    assert (reply["result"]["truncated"], "cut" in reply) == (True, False)


def test_rows_without_columns_do_not_hang_postgres(store_named):
    found = run(store_named("postgres").holding("orders", **COLUMNS), "SELECT FROM orders")
    assert (found["columns"], found["rows"]) == ([], [[]] * 40)


def test_text_that_mysql_read_as_a_number_is_warned_of(store_named):
    sql = "SELECT sum(lower(note)) FROM orders"  # MySQL does not warn of a bare TEXT column.
    found = run(store_named("mysql").holding("orders", **COLUMNS), sql)
    assert found["rows"] == [[50 * 40]]
    assert ["Truncated incorrect" in text for text in found["warnings"]] == [True]


def test_a_star_masks_secret_columns(data):
    assert "swordfish" not in str(found := run(data, "SELECT * FROM orders WHERE id = 1"))
    assert found["rows"][0][:2] == [1, "a"]


def test_a_misspelt_column_is_an_error_from_both_tools(data):
    quote = "`" if "mysql" in data.repository.engine else '"'
    for tool in ("run_query", "validate_query"):
        error = data.reply(tool, sql=f"SELECT avg({quote}amout{quote}) FROM orders")
        assert (error["code"], "amout" in error["message"]) == ("invalid_query", True)


def test_the_deadline_stops_a_query(data):
    endless = Query(
        "SELECT sum(a.id * b.id * c.id + d.id * e.id * f.id + g.id) FROM "
        + ", ".join(f"orders {x}" for x in "abcdefg"),
        frozenset({"orders"}),
    )
    with pytest.raises(StatError) as refusal, data.repository.read(Deadline(1)) as snapshot:
        snapshot.queries().run(endless, 1)
    assert refusal.value.code == "timeout"


def test_a_query_is_the_source_of_a_test_or_a_profile(data):
    where = [{"column": "half", "op": "ge", "value": 1}]
    result = data.reply("run_test", query=HALVED, where=where, **WELCH)["result"]
    profile = data.reply("profile_table", query=HALVED, scope="sample", max_rows=9)

    kept = [
        (g, x / 2)
        for g, x in list(zip(COLUMNS["arm"], COLUMNS["amount"], strict=True))[4:]
        if x >= 2
    ]
    samples = ([x for g, x in kept if g == arm] for arm in "ab")
    assert result["p_value"] == approx(stats.ttest_ind(*samples, equal_var=False).pvalue)
    assert (profile["table_row_count"], profile["row_count_considered"]) == (36, 9)


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ({"query": "DELETE FROM orders"}, "unsafe_query"),
        ({"query": "SELECT arm, random() AS half FROM orders"}, "invalid_query"),
        ({"query": HALVED, "table": "orders"}, "invalid_request"),
        ({}, "invalid_request"),
    ],
)
def test_a_source_that_cannot_be_trusted_is_refused(data, source, code):
    assert data.reply("run_test", **source, **WELCH)["code"] == code


def test_with_the_toolset_off_no_tool_offers_or_takes_sql():
    toolbox = build_container(source="memory:", toolsets="core,analysis").toolbox()

    assert all("query" not in toolbox.input_schema(x)["properties"] for x in toolbox.tools.values())
    assert "sql toolset" in toolbox.call("run_test", {"query": HALVED, **WELCH}).body["message"]


def test_the_toolset_refuses_to_start_on_spark():
    with pytest.raises(StatError, match="Spark has no read-only mode"):
        build_container(source="sc://127.0.0.1:1", toolsets="core,sql")


@pytest.mark.parametrize("kind", ["sqlite", "csv"])
def test_a_script_reruns_the_query(kind, tmp_path, monkeypatch, capsys):
    if kind == "sqlite":
        create_demo(source := tmp_path / "demo.sqlite3")
    else:
        rows = "".join(f"{'AB'[i % 2]},{i * i % 17}.5\n" for i in range(20))
        (source := tmp_path / "experiment_results.csv").write_text(
            f"variant,account_balance\n{rows}"
        )
    query = "SELECT lower(variant) AS arm, account_balance / 2 AS half FROM experiment_results"
    toolbox = build_container(source=str(source), toolsets="core,sql").toolbox()
    result = toolbox.call("run_test", {"query": query, **WELCH}).body["result"]
    (script := tmp_path / "script.py").write_text(write_script([Receipt(**result["receipt"])]))
    monkeypatch.setattr("sys.argv", [str(script), str(source)])

    runpy.run_path(str(script), run_name="__main__")

    assert json.loads(capsys.readouterr().out)["p_value"] == approx(result["p_value"])


def test_a_query_past_the_hard_limit_is_profiled_whole(data):
    small, whole = (
        x.reply("profile_table", query=HALVED)["columns"] for x in (data.limited(hard=2), data)
    )

    assert [x["top_values"] for x in small] == [x["top_values"] for x in whole]
    assert {x["row_count_considered"] for x in small} == {36}

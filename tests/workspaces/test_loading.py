"""What a workspace sees, and what its journal keeps."""

import json
import runpy

import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.adapters.scripts.writer import write_script
from stat_agent_mcp.domain.receipts import Receipt
from tests.e2e.shop import WELCH
from tests.support.databases import eventually
from tests.support.raw_tables import RAW, REVENUE, held, raw_tables, rolled_up
from tests.support.stores import SqliteStore

SALES = WELCH | {"table": "sales", "group_values": ["a", "b"]}
SPEND = [i * i % 19 + 0.5 for i in range(80)]
P_VALUE = stats.ttest_ind(SPEND[::2], SPEND[1::2], equal_var=False).pvalue


@pytest.fixture(scope="module", autouse=True)
def _loaded(server):
    server.result("load_data", workspace="mine", path="2024/sales.csv")


def test_a_loaded_file_is_a_table_in_its_workspace_only(server):
    def names(**where):
        return {table["name"] for table in server.result("list_tables", **where)["tables"]}

    assert server.result("run_test", workspace="mine", **SALES)["p_value"] == approx(P_VALUE)
    assert names(workspace="mine") == names() | {"sales"} != names()
    assert server.reply("run_test", workspace="theirs", **SALES)["code"] == "missing_table"
    assert "spend" in str(server.result("get_table_schema", workspace="mine", table="sales"))
    assert server.pid("mine") != server.pid("theirs")


def test_sql_reads_a_loaded_file_or_the_source_but_not_both(server):
    def rows(sql):
        reply = server.reply("run_query", workspace="mine", sql=sql)
        return reply.get("code") or reply["result"]["rows"]

    assert rows("SELECT sum(spend) FROM sales") == [[sum(SPEND)]]
    assert rows("SELECT count(*) FROM orders") == [[1500]]
    assert rows("SELECT count(*) FROM orders, sales") == "invalid_query"
    assert rows("SELECT current_setting('temp_directory') FROM sales") == "unsafe_query"


def test_one_script_reproduces_results_from_the_source_and_a_loaded_file(
    server, settings, tmp_path, monkeypatch, capsys
):
    by_query = SALES | {"table": None, "query": "SELECT arm, 2 * spend AS spend FROM sales"}
    results = [server.result("run_test", workspace="mine", **x) for x in (WELCH, SALES, by_query)]
    (script := tmp_path / "all.py").write_text(
        write_script([Receipt(**x["receipt"]) for x in results])
    )
    monkeypatch.setattr("sys.argv", [str(script), settings["source"], settings["data_dir"]])

    runpy.run_path(str(script), run_name="__main__")

    printed = [json.loads(line)["p_value"] for line in capsys.readouterr().out.splitlines()]
    assert printed == approx([result["p_value"] for result in results])


@pytest.mark.parametrize(
    "path",
    [
        "../outside.csv",
        "2024/../2024/sales.csv",
        "..\\outside.csv",
        "{outside}",
        "link.csv",
        "https://example.invalid/a.csv",
        "file:///a.csv",
    ],
)
def test_a_path_that_could_leave_the_data_folder_is_forbidden(server, folder, path):
    if path == "link.csv":
        (folder / "data" / path).symlink_to(folder / "outside.csv")
    error = server.reply(
        "load_data", workspace="mine", path=path.format(outside=folder / "outside.csv")
    )

    assert error["code"] == "forbidden_path"
    assert str(folder) not in error["message"]


def test_a_folder_of_parts_is_loaded_unless_a_part_is_a_link(server, folder):
    (parts := folder / "data" / "visits" / "arm=a").mkdir(parents=True)
    pd.DataFrame({"y": [1, 2]}).to_parquet(parts / "0.parquet")
    loaded = server.result("load_data", workspace="theirs", path="visits")
    assert loaded["tables"] == [{"name": "visits", "column_count": 2}]

    (parts / "1.parquet").symlink_to(folder / "outside.csv")
    assert server.reply("load_data", workspace="theirs", path="visits")["code"] == "forbidden_path"
    assert (
        server.reply("profile_table", workspace="theirs", table="visits")["code"] == "missing_table"
    )


def test_a_failed_load_names_the_fix_and_leaves_no_table(server, folder):
    (folder / "data" / "broken.parquet").write_text("not parquet")
    attempts = {
        "Pass another name": {"path": "2024/sales.csv", "table": "ORDERS"},
        "no file 'none.csv'": {"path": "none.csv"},
        "broken.parquet": {"path": "broken.parquet"},
    }

    for cause, arguments in attempts.items():
        assert cause in server.reply("load_data", workspace="mine", **arguments)["message"]
    assert server.result("workspace_status", workspace="mine")["tables"] == ["sales"]
    assert "broken" not in str(server.result("list_tables", workspace="mine")["tables"])


@pytest.mark.parametrize(("table", "secret"), [("sales", "hush"), ("unordered", "swordfish")])
def test_a_preview_shows_a_few_rows_without_secrets(server, table, secret):
    preview = server.result("preview_rows", workspace="mine", table=table)
    assert (len(preview["rows"]), preview["columns"][0], secret in str(preview)) == (
        10,
        "arm",
        False,
    )


def test_the_history_counts_distinct_tests_and_adjusts_them_together(server):
    calls = [WELCH, WELCH | {"outcome_column": "returned"}, WELCH, WELCH | {"table": "nope"}]
    replies = [server.reply("run_test", workspace="theirs2", **call) for call in calls]

    status = server.result("workspace_status", workspace="theirs2")

    low, high = sorted(reply["result"]["p_value"] for reply in replies[:2])
    adjusted = sorted(
        x["adjusted_p_value"] for item in status["history"] for x in item.get("tests", [])
    )
    assert adjusted == approx([2 * low, max(2 * low, high)])
    assert (status["test_count"], status["call_count"]) == (2, 4)
    assert [(x["sequence"], x["generation"]) for x in status["history"]] == [
        (n, 1) for n in (1, 2, 3, 4)
    ]
    assert (
        status["history"][0]["receipt"]["request_hash"]
        == replies[0]["result"]["receipt"]["request_hash"]
    )
    assert "has run 2 tests" in replies[1]["result"]["warnings"][-1]


def test_status_creates_nothing_and_closing_twice_is_fine(start):
    server = start()

    assert server.reply("workspace_status", workspace="ghost")["code"] == "missing_workspace"
    assert server.result("workspace_status")["workspaces"] == []
    server.result("open_workspace", workspace="w")
    assert [server.result("close_workspace", workspace="w")["was_open"] for _ in "12"] == [
        True,
        False,
    ]


def test_workers_are_capped_and_an_idle_one_gives_up_its_place(start):
    server = start(max_workers=1, worker_idle_seconds=0.5, data_dir="")
    refusal = server.reply("load_data", workspace="first", path="sales.csv")
    busy = server.reply("open_workspace", workspace="second")

    eventually(lambda: server.reply("open_workspace", workspace="second")["status"] == "success")

    assert (refusal["code"], busy["code"], busy["retryable"]) == (
        "forbidden_path",
        "overloaded",
        True,
    )
    first = server.result("workspace_status", workspace="first")
    assert (first["state"], first["worker_pid"], first["call_count"]) == ("idle", None, 1)


def test_loaded_events_join_a_source_of_files_but_not_a_database(start, folder, tmp_path):
    assigned, log = raw_tables()
    assigned.to_csv(tmp_path / "assigned.csv", index=False)
    log.to_csv(folder / "data" / "log.csv", index=False)
    of_files = start(source=str(tmp_path))
    held(SqliteStore(tmp_path), assigned, log)
    readout = RAW | {"workspace": "joins", "table": "assigned"}
    readout["metrics"] = [REVENUE | {"table": "loaded"}]
    replies = []
    for each in (start(source=str(next(tmp_path.glob("*.sqlite3")))), of_files):
        each.result("load_data", workspace="joins", path="log.csv", table="loaded")
        replies.append(each.reply("analyze_experiment", **readout))

    assert "Load both as files" in replies[0]["message"]
    means = rolled_up(assigned, log).groupby("arm").revenue.mean()
    assert replies[1]["result"]["comparisons"][0]["estimate"] == approx(means.new - means.old)

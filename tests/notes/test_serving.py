"""The schema tools and commands."""

import json

import pytest

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.container import build_container
from stat_agent_mcp.presentation.prompts.briefing import notes_about

ORDERS = "tables/orders.md"


@pytest.fixture
def curated(drafted):
    drafted.edit(ORDERS, "## Purpose\n", "## Purpose\nOne row for\neach checkout.\n")
    drafted.edit(ORDERS, "`amount`:", "`amount`: Euros.")
    drafted.edit(ORDERS, "## Pitfalls\n", "## Pitfalls\nVoid orders count.\n")
    drafted.edit("overview.md", "## Vocabulary\n", "## Vocabulary\n- revenue: paid amounts\n")
    return drafted


def pages(shop, tool, **arguments):
    offset = 0
    while offset is not None:
        reply = shop.container.toolbox().call(tool, arguments | {"offset": offset})
        assert len(reply.text) < 30_000
        assert "cut" not in reply.body
        yield reply.body["result"]
        offset = reply.body["result"]["next_offset"]


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def test_without_a_folder_the_tools_work_from_the_catalogue(shop):
    shop.container = shop.build(notes_dir=None)

    overview = shop.result("describe_schema", search="ORD")

    assert (overview["has_notes"], overview["notes"]) == (False, [])
    assert overview["tables"][0]["foreign_keys"][0]["referenced_table"] == "customers"
    assert shop.column("ORDERS", "amount") == {"name": "amount", "database_type": "REAL"}
    assert "STAT_MCP_NOTES_DIR" in shop.reply("introspect_schema")["message"]


def test_edits_reach_all_three_tools_on_the_next_call(curated):
    [listed] = curated.result("list_tables", search="checkout")["tables"]
    table = curated.result("get_table_schema", table="orders")

    assert listed["comment"] == "One row for each checkout."
    assert {"heading": "Pitfalls", "text": "Void orders count."} in table["notes"]
    assert curated.column("orders", "amount")["meaning"] == "Euros."
    assert curated.result("describe_schema")["notes"] == [
        {"heading": "Vocabulary", "text": "- revenue: paid amounts"}
    ]


def test_a_model_sees_words_joins_and_values_but_no_placeholder_or_sample(curated):
    curated.sql("INSERT INTO orders (amount) VALUES (?)", [(n,) for n in range(30)])
    curated.draft()

    text = notes_about(curated.notes(), ["orders", "customers"])

    for wanted in ("paid amounts", "Euros.", "Void orders", "refers to `customers`", "'void'"):
        assert wanted in text
    assert "10.5" in curated.text(ORDERS)
    for unwanted in ("TODO", "<!--", "10.5", "payroll"):
        assert unwanted not in text


def test_a_wide_table_with_long_notes_comes_whole_in_pages(shop):
    names, words = [f"column_number_{n}" for n in range(900)], "word " * 9000 + "end"
    shop.sql(f"CREATE TABLE wide ({', '.join(names)})")
    shop.draft()
    shop.edit("tables/wide.md", "`column_number_7`:", f"`column_number_7`: {words}")

    found = list(pages(shop, "get_table_schema", table="wide"))

    assert [column["name"] for page in found for column in page["columns"]] == names
    assert "".join(passage["text"] for page in found for passage in page["notes"]) == words
    assert "900 columns" in shop.result("describe_schema", search="wide")["tables"][0]["warning"]


def test_many_tables_and_a_long_overview_come_whole_in_pages(shop):
    words = "A line of advice.\n" * 2000 + "end"
    for number in range(40):
        shop.sql(f"CREATE TABLE t{number} ({', '.join(f'column_number_{n}' for n in range(50))})")
    shop.draft()
    shop.edit("overview.md", "## Pitfalls\n", f"## Pitfalls\n{words}")

    found = list(pages(shop, "describe_schema"))

    assert [table["name"] for page in found for table in page["tables"]] == shop.tables()
    assert "".join(passage["text"] for page in found for passage in page["notes"]) == words


def test_a_broken_view_does_not_hide_the_other_tables(shop):
    shop.sql("CREATE VIEW mangled AS SELECT x FROM nowhere")

    tables = {table["name"]: table for table in shop.result("describe_schema")["tables"]}

    assert "nowhere" in tables["mangled"]["warning"]
    assert tables["payroll"]["columns"] == {"id": "INTEGER", "salary": "REAL"}


def test_data_files_are_drafted_and_limited_too(tmp_path):
    for name in ("visits", "wages"):
        (tmp_path / f"{name}.csv").write_text("arm,y\na,1\nb,2\n")
    notes = tmp_path / ".notes"

    assert command("notes", "draft", tmp_path, "--notes-dir", notes, "--prefix", "v") == 0

    call = (
        build_container(source=str(tmp_path), notes_dir=str(notes), toolsets="sql").toolbox().call
    )
    visits = call("get_table_schema", {"table": "visits"}).body["result"]
    assert visits["columns"][0]["values"] == ["'a'", "'b'"]
    assert call("run_query", {"sql": "SELECT * FROM wages"}).body["code"] == "missing_table"


def test_the_schema_command_shows_the_notes(curated, capsys):
    schema = ("schema", "--notes-dir", curated.folder, curated.source)

    assert command(*schema) == command(*schema, "orders") == 0
    shown = capsys.readouterr().out
    assert command(*schema, "nothing", "--json") == 1

    for wanted in (
        "paid amounts",
        "Euros.",
        "refers to customers (id)",
        "orders_by_status  status",
    ):
        assert wanted in shown
    assert json.loads(capsys.readouterr().out)["code"] == "missing_table"


def test_the_draft_command_fails_when_it_skips_a_table(shop, capsys):
    shop.sql("CREATE VIEW broken AS SELECT x FROM nowhere")

    assert command("notes", "draft", shop.source, "--notes-dir", shop.folder) == 1
    assert "'broken' was not drafted" in capsys.readouterr().out

"""What a draft writes, and what a second one keeps."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.presentation.prompts.briefing import notes_about

ORDERS = "tables/orders.md"
VERSION_1 = Path(__file__).with_name("version_1")


def test_a_draft_writes_an_overview_and_a_file_for_each_table(drafted):
    overview = drafted.text("overview.md")

    assert set(drafted.files()) == {
        "overview.md",
        ORDERS,
        "tables/customers.md",
        "tables/payroll.md",
    }
    for heading in ("Tables", "Joins", "Vocabulary", "Examples", "Pitfalls"):
        assert f"\n## {heading}\n" in overview
    assert "`orders` (`customer_id`) refers to `customers` (`id`)" in overview


@pytest.mark.parametrize(
    "line",
    [
        "| `amount` | `REAL` |",
        "- Primary key (`id`)",
        "- Index `orders_by_status` (`status`)",
        "- `status`: `'paid'`, `'void'`",
        "| `amount` | `10.5` | `7.25` |",
        "## Purpose\n\n<!-- TODO",
        "- `amount`: <!-- TODO",
    ],
)
def test_facts_are_filled_in_and_the_rest_is_marked(drafted, line):
    assert line in drafted.text(ORDERS)


def test_a_secret_column_shows_no_value_anywhere(drafted):
    probe = drafted.container.admin_toolbox().call("probe_table", {"table": "customers"})
    schema = drafted.result("get_table_schema", table="customers")

    for text in map(str, (drafted.files(), probe.text, schema)):
        assert "password" in text
        assert "FR" in text
        assert "hunter2" not in text


def test_values_are_sought_beyond_the_leading_rows(shop):
    shop.sql("CREATE TABLE t (arm, n)")
    shop.sql("INSERT INTO t VALUES (?, ?)", [("ab"[i >= 1500], max(i, 1200)) for i in range(1600)])

    shop.draft()

    assert shop.notes().tables["t"].values == {"arm": ("'a'", "'b'")}
    assert shop.result("get_table_schema", table="t")["warnings"] == []


def test_values_from_part_of_a_table_say_so(shop):
    shop.sql("INSERT INTO orders (status) VALUES (?)", [("paid",)] * 50)
    shop.container = shop.build(hard_row_limit=10)

    shop.draft()

    assert "may be others" in shop.result("get_table_schema", table="orders")["warnings"][0]
    assert "perhaps among others" in notes_about(shop.notes(), ["orders"])


def test_a_prefix_limits_the_sweep_and_drops_no_other_table(shop):
    assert shop.draft(prefix="ORD")["added"] == ["orders"]
    before = shop.text(ORDERS)
    shop.sql("ALTER TABLE orders ADD note TEXT")

    shop.draft(prefix="cust")

    assert shop.tables() == ["customers", "orders"]
    assert shop.text(ORDERS) == before


def test_a_prefix_that_matches_nothing_writes_nothing(shop):
    assert shop.reply("introspect_schema", prefix="zz")["code"] == "missing_table"
    assert not shop.folder.exists()


def test_a_broken_view_is_reported_and_the_rest_is_drafted(shop):
    shop.sql("CREATE VIEW broken AS SELECT x FROM nowhere")

    draft = shop.draft()

    assert (draft["skipped"], draft["drafted_count"]) == (["broken"], 3)
    assert "nowhere" in draft["warnings"][0]


def test_drafting_again_keeps_every_curated_word(drafted):
    drafted.edit(ORDERS, "`amount`: <!-- TODO: meaning -->", "`amount`: Euros.")
    drafted.edit(
        ORDERS, "## Values\n", "## Owner\n\n```\n## Columns\n```\n\n## Values\nAsk Sales.\n"
    )
    drafted.edit("tables/payroll.md", "## Purpose\n", "## Purpose\nMonthly pay.\n")
    drafted.edit("overview.md", "## Joins\n", "## History\nSince 2019.\n## Joins\nBy email too.\n")
    drafted.sql("ALTER TABLE orders RENAME amount TO total")
    drafted.sql("DROP TABLE payroll")

    warnings = " ".join(drafted.draft()["warnings"])

    orders, notes = drafted.notes().tables["orders"], drafted.notes()
    assert orders.meanings == {"amount": "Euros."}
    assert orders.sections == {"Owner": "```\n## Columns\n```", "Values": "Ask Sales."}
    assert notes.tables["payroll"].purpose == "Monthly pay."
    assert notes.overview == {"History": "Since 2019.", "Joins": "By email too."}
    assert "- `total`: <!-- TODO" in drafted.text(ORDERS)
    assert "| `amount` |" not in drafted.text(ORDERS)
    assert "no table 'payroll'" in warnings
    assert "no column 'amount'" in warnings


def test_words_typed_into_a_drafted_block_are_kept_and_reported(drafted):
    drafted.edit(ORDERS, "| `REAL` |  |", "| `REAL` | in cents |")
    drafted.sql("INSERT INTO orders (status) VALUES ('open')")

    [warning] = drafted.draft()["warnings"]

    assert "'Structure' in tables/orders.md" in warning
    assert "in cents" in drafted.text(ORDERS)
    assert drafted.column("orders", "status")["values"] == ["'open'", "'paid'", "'void'"]


def test_an_edit_saved_during_the_sweep_is_kept(drafted):
    def deadline_while_someone_types():
        drafted.edit(ORDERS, "## Purpose\n", "## Purpose\nword\n")
        typed.append("word")
        return Deadline(60)

    typed = []
    drafted.sql("ALTER TABLE orders ADD note TEXT")

    drafted.container.introspect_schema().draft("", deadline_while_someone_types)

    assert drafted.notes().tables["orders"].purpose.split() == typed


def test_a_draft_that_changes_nothing_writes_nothing(drafted):
    before = drafted.files()

    assert drafted.draft()["files_changed"] == 0
    assert drafted.files() == before


def test_the_last_ten_versions_are_backed_up(drafted):
    versions = []
    for number in range(12):
        versions.append(drafted.text(ORDERS))
        drafted.sql(f"ALTER TABLE orders ADD c{number}")
        drafted.draft(prefix="orders")

    backups = sorted(drafted.folder.glob(f".backups/*/{ORDERS}"))

    assert [path.read_text(encoding="utf-8") for path in backups] == versions[2:]


def test_a_disk_that_fills_midway_leaves_the_notes_as_they_were(drafted, monkeypatch):
    def fill_up(descriptor):
        if next(writes):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    writes, before = iter(range(9)), drafted.files()
    drafted.sql("ALTER TABLE orders ADD note TEXT")
    drafted.sql("CREATE TABLE refunds (id)")
    monkeypatch.setattr(os, "fsync", fill_up)

    assert "No space left" in drafted.reply("introspect_schema")["message"]
    assert drafted.files() == before


def test_a_draft_that_runs_out_of_time_writes_nothing(shop):
    reply = shop.container.toolbox().call("introspect_schema", {}, Deadline(0)).body

    assert (reply["code"], shop.folder.exists()) == ("timeout", False)
    assert "prefix" in reply["message"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_version_1_opens_and_redrafts_even_as_saved_on_windows(shop, encoding, newline):
    shutil.copytree(VERSION_1, shop.folder)
    for path in shop.folder.rglob("*.md"):
        path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline=newline)
    assert shop.column("orders", "status")["values"] == ["'paid'", "'void'"]
    shop.sql("ALTER TABLE orders ADD note TEXT")

    assert shop.draft()["warnings"] == []

    assert shop.tables() == ["customers", "orders"]
    assert shop.column("orders", "amount")["meaning"] == "Euros, with tax."
    assert list(shop.notes().overview) == ["Vocabulary", "Examples"]
    assert shop.notes().vocabulary == {
        "revenue": "the sum of amount over paid orders",
        "buyer": "a customer with at least one paid order",
    }

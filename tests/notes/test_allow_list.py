"""The notes' table list binds every tool."""

import pytest

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.presentation.prompts.briefing import notes_about

CALLS = {
    "profile_table": {"table": "payroll"},
    "get_table_schema": {"table": "payroll"},
    "run_test": {
        "table": "payroll",
        "test_id": "welch_t_test",
        "outcome_column": "salary",
        "grouping_column": "id",
        "group_values": [1, 2],
    },
    "run_query": {"sql": "SELECT (SELECT max(salary) FROM main.payroll) FROM orders"},
    "validate_query": {"sql": "SELECT * FROM payroll"},
    "explain_query": {"sql": "SELECT * FROM payroll"},
}


@pytest.mark.parametrize("tool", CALLS)
def test_a_table_that_is_taken_off_is_missing_from_the_next_call(drafted, tool):
    assert drafted.reply(tool, **CALLS[tool]).get("code") != "missing_table"

    drafted.take_off("payroll")

    assert drafted.reply(tool, **CALLS[tool])["code"] == "missing_table"


def test_the_list_holds_with_only_the_core_toolset(drafted):
    drafted.take_off("payroll")
    drafted.container = drafted.build(toolsets="core", introspection=False)

    assert drafted.tables() == ["customers", "orders"]


def test_without_notes_every_table_is_offered(shop):
    assert shop.tables() == ["customers", "orders", "payroll"]


def test_a_new_table_is_offered_only_once_it_is_drafted(drafted):
    drafted.sql("CREATE TABLE refunds (id)")
    assert "refunds" not in drafted.tables()

    assert drafted.draft()["added"] == ["refunds"]
    assert "refunds" in drafted.tables()


def test_a_table_stays_off_until_someone_moves_it_back(drafted):
    drafted.take_off("payroll")
    assert drafted.draft()["excluded_count"] == 1
    (drafted.folder / "tables/payroll.md").unlink()

    drafted.draft()

    assert drafted.tables() == ["customers", "orders"]
    assert "tables/payroll.md" not in drafted.files()
    drafted.take_off("payroll")
    drafted.edit("overview.md", "## Tables\n", "## Tables\n- payroll\n")
    assert "payroll" in drafted.tables()


def test_an_empty_list_offers_nothing(drafted):
    for table in drafted.tables():
        drafted.take_off(table)

    assert drafted.tables() == []


def test_no_key_names_a_table_that_is_off(drafted):
    drafted.take_off("customers")

    replies = [
        drafted.result("describe_schema"),
        drafted.result("get_table_schema", table="orders"),
    ]

    assert "customers" not in str(replies) + notes_about(drafted.notes(), ["orders", "customers"])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda x: x.edit("overview.md", "format 1", "format 2"), "newer format"),
        (lambda x: x.edit("tables/orders.md", "format 1", "format 2"), "newer format"),
        (lambda x: x.edit("overview.md", "## Tables", "## Tabels"), "no section"),
        (lambda x: x.edit("tables/orders.md", "<!-- end of drafted text -->", ""), "marker"),
        (lambda x: (x.folder / "overview.md").unlink(), "is missing"),
        (lambda x: (x.folder / "overview.md").write_bytes("é".encode("utf-16")), "not UTF-8"),
        (lambda x: (x.folder / "tables/odd.md").mkdir(), "permissions"),
    ],
)
def test_notes_that_cannot_be_read_offer_nothing_and_are_not_overwritten(drafted, damage, cause):
    damage(drafted)
    before = drafted.files()

    for reply in (drafted.reply("list_tables"), drafted.reply("introspect_schema")):
        assert reply["code"] == "unreadable_source"
        assert cause in reply["message"]
        assert str(drafted.folder) not in reply["message"]
    assert drafted.files() == before


def test_doctor_says_whether_it_found_notes(shop, monkeypatch, capsys):
    monkeypatch.setenv("STAT_MCP_NOTES_DIR", str(shop.folder))

    def doctor():
        with pytest.raises(SystemExit, match="0"):
            main(["doctor", str(shop.source)])
        return capsys.readouterr().out

    assert "warn  notes: none" in doctor()
    shop.draft()
    assert "notes: 3 table(s)" in doctor()


def test_a_table_that_is_taken_off_cannot_be_an_experiments_events(drafted):
    events = {"table": "payroll", "unit_column": "id", "time_column": "salary"}
    readout = {"table": "orders", "grouping_column": "status", "control_value": "paid"}
    readout |= {"unit_column": "id", "exposure_time_column": "amount", "metrics": [events]}
    assert drafted.reply("analyze_experiment", **readout)["code"] != "missing_table"

    drafted.take_off("payroll")

    assert drafted.reply("analyze_experiment", **readout)["code"] == "missing_table"

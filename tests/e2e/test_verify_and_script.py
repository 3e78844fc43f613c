"""A saved result can be checked against its source, and reproduced without this package."""

import json
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.adapters.scripts import writer
from stat_agent_mcp.adapters.scripts.writer import standalone
from stat_agent_mcp.adapters.sql.engines import declared_engines
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.fingerprints import digest
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.domain.receipts import Receipt
from tests.support.results import TWO_COLUMNS
from tests.support.samples import TWO_GROUPS, A, B, stacked
from tests.support.stores import SqliteStore
from tests.support.trial import healthy_trial

VERSION_1 = Path(__file__).with_name("result_version_1.json")
FIGURES = ("rows_included", "statistic", "p_value")


class Desk:
    """A SQLite file, a result saved from it, and the commands run in process."""

    def __init__(self, folder, capsys):
        self.folder, self.capsys, self.saved = folder, capsys, folder / "result.json"

    def hold(self, table="t", /, **columns):
        self.data = SqliteStore(self.folder).holding(table, **columns)
        [self.source] = self.folder.glob("*.sqlite3")

    def save(self, result):
        self.saved.write_text(json.dumps({"status": "success", "result": result}))
        return result

    def change(self, sql):
        with closing(sqlite3.connect(self.source)) as database, database:
            database.execute(sql)

    def enter(self, command, *arguments):
        with pytest.raises(SystemExit) as stop:
            main([command, str(self.saved), *map(str, arguments)])
        return stop.value.code, "".join(self.capsys.readouterr())

    def verify(self, *flags):
        return self.enter("verify", self.source, *flags)

    def script(self):
        code, text = self.enter("script")
        assert code == 0, text
        (self.folder / "reproduce.py").write_text(text, encoding="utf-8")
        return str(self.folder / "reproduce.py")

    def assert_reproduces(self, test_id, **arguments):
        result = self.save(self.data.test(test_id, **arguments))
        runpy.run_path(self.script())["result_1"](self.source)
        figures = json.loads(self.capsys.readouterr().out)
        assert set(figures) >= {name for name in FIGURES if result[name] is not None}
        assert figures == approx({name: result[name] for name in figures}, rel=1e-8)
        assert self.verify()[0] == 0


@pytest.fixture
def desk(tmp_path, capsys):
    return Desk(tmp_path, capsys)


@pytest.fixture
def welch(desk):
    desk.hold(**stacked(a=A, b=B))
    return desk.save(desk.data.test("welch_t_test", **TWO_GROUPS))


@pytest.mark.parametrize("test_id", CATALOGUE)
@pytest.mark.parametrize("rows", [40, 300])  # Exact and approximate rank tests.
def test_the_script_and_verify_reproduce_every_test(desk, test_id, rows):
    columns = healthy_trial(rows)
    for position, cells in enumerate(columns.values()):
        cells[position] = None
    columns["converted"][10:30] = [0, 1] * 10
    desk.hold(**columns)
    test = CATALOGUE[test_id]
    is_directed = "less" in str(test.model_fields["alternative"].annotation)

    desk.assert_reproduces(test_id, **test.guide.example)
    if is_directed:
        desk.assert_reproduces(test_id, **test.guide.example, alternative="less")


ROLES = {"unit_column": "shop", "count_column": "times", "weight_column": "stake"}


@pytest.mark.parametrize("test_id", CATALOGUE)
def test_the_script_and_verify_reproduce_units_counts_and_weights(desk, test_id):
    columns = healthy_trial()
    shops = [f"{arm}{row % 23}" for row, arm in enumerate(columns["arm"])]
    desk.hold(
        **columns,
        shop=[None, *shops[1:]],
        desk=[row % 31 for row in range(300)],  # These units cross the arms.
        times=[2, -1, None, 0.5, *(row % 4 for row in range(296))],
        stake=[1, 0, -2, None, *(0.5 + row % 7 for row in range(296))],
    )
    example = CATALOGUE[test_id].guide.example | {"on_invalid": "exclude"}
    choices = [{role: column} for role, column in ROLES.items()]
    choices += [ROLES, {"unit_column": "desk", "count_column": "times"}]

    replies = [
        (x, desk.data.reply("run_test", table="t", test_id=test_id, **example, **x))
        for x in choices
    ]

    for roles, reply in replies:
        if reply["status"] == "success":
            desk.assert_reproduces(test_id, **example, **roles)
        else:
            assert (reply["code"], "count_column" in roles and len(roles) == 1) == (
                "invalid_request",
                False,
            )


@pytest.mark.parametrize(
    "rows",
    [
        {"max_rows": 50},
        {"scope": "sample", "max_rows": 50, "seed": 7},
        {"scope": "sample", "max_rows": 50, "where": [{"column": "age", "op": "gt", "value": 30}]},
        {"where": [{"column": "age", "op": "le", "value": "40"}]},
        {"where": [{"column": "region", "op": "in", "values": ["NA", "EU"]}]},
        {"where": [{"column": "region", "op": "ne", "value": "EU"}]},
        {"where": [{"column": "region", "op": "ge", "value": "EU"}]},
        {"where": [{"column": "region", "op": "is_null"}]},
        {"where": [{"column": "clicked", "op": "eq", "value": False}]},
        {"where": [{"column": "day", "op": "lt", "value": "2024-01-15"}]},
        {"where": [{"column": "day", "op": "not_in", "values": ["2024-01-15"]}]},
    ],
    ids=str,
)
def test_the_script_selects_and_cleans_the_same_rows(desk, rows):
    columns = healthy_trial()
    columns["spend"][:6] = [" 41.5 ", "NA", "", "lots", float("inf"), "1e1"]
    days = [f"2024-01-{1 + row % 28:02}" for row in range(300)]
    desk.hold(**columns, region=["NA", "EU", "APAC", None, " "] * 60, day=days)

    example = CATALOGUE["welch_t_test"].guide.example
    desk.assert_reproduces("welch_t_test", **example, **rows, on_invalid="exclude")


def test_the_script_follows_the_rule_for_a_perfect_order(desk):
    desk.hold(y=[1, 2, 3, 4], x=[1, 4, 9, 16])

    desk.assert_reproduces("spearman_correlation", **TWO_COLUMNS)


def test_names_and_values_stay_text_in_a_script(desk):
    name, groups = 'é `{x}` """\n\\', ["it's", '"\n{0}']
    desk.hold(name, **{name: A + B, "g": [groups[0]] * len(A) + [groups[1]] * len(B)})

    desk.assert_reproduces(
        "welch_t_test", outcome_column=name, grouping_column="g", group_values=groups
    )


def test_the_script_runs_alone(desk, welch):
    script = desk.script()

    ran = subprocess.run([sys.executable, script, desk.source], capture_output=True, check=True)

    assert "stat_agent_mcp" not in Path(script).read_text(encoding="utf-8")
    assert json.loads(ran.stdout)["p_value"] == approx(welch["p_value"])


def test_every_engine_has_a_loader_and_all_modules_can_share_a_script():
    modules = [
        writer.ROWS,
        writer.SOURCES,
        writer.DESIGNS,
        *writer.LOADERS.values(),
        *writer.ANALYSES.values(),
    ]

    script = standalone("\n".join(f"load_{engine}" for engine in declared_engines()), modules)

    assert all(f"def load_{engine}(" in script for engine in declared_engines())


@pytest.mark.parametrize(
    "changes",
    [
        {"tool": "../writer"},
        {"tool": "__init__"},
        {"engine": "../sqlite/sqlite"},
        {"engine": "*"},
        {"engine": "spark", "request": {"query": "SELECT 1"}},
        {"request": {"table": "t", "test_id": "print_figures"}},
    ],
    ids=str,
)
def test_a_receipt_chooses_only_among_the_code_that_exists(welch, changes):
    with pytest.raises(StatError):
        writer.write_script([Receipt(**welch["receipt"] | changes)])


def test_a_programs_own_test_inherits_a_script_or_brings_one(desk, monkeypatch):
    class Inheriting(CATALOGUE["welch_t_test"]):
        test_id = "inheriting"

    class Pooled(Inheriting):
        test_id = "pooled"
        pools_variances = True
        script = "statistic, p_value = stats.ttest_ind(*samples, alternative=side)"

    desk.hold(**stacked(a=A, b=B))
    for test in (Inheriting, Pooled):
        monkeypatch.setitem(CATALOGUE, test.test_id, test)
        desk.assert_reproduces(test.test_id, **TWO_GROUPS)


def test_changed_data_exits_with_3_and_lists_what_moved(desk, welch):
    desk.change("UPDATE t SET y = y + 1 WHERE rowid = 1")

    code, said = desk.verify()

    assert code == 3
    assert "The data changed, and so did the answer" in said
    assert f"p_value was {welch['p_value']}" in said


@pytest.mark.parametrize(
    "edit",
    [
        lambda result: result.update(p_value=0.0001),
        lambda result: result.update(significant=False),
        lambda result: result["confidence_interval"].update(lower=None),
        lambda result: result["group_summaries"][0].update(group_value="b"),
    ],
)
def test_an_edited_answer_is_told_from_changed_data(desk, welch, edit):
    edit(welch)
    desk.save(welch)

    code, said = desk.verify("--json")

    verdict = json.loads(said)
    assert (code, verdict["data_changed"], verdict["answer_changed"]) == (3, False, True)


def test_other_wording_and_versions_are_shown_but_change_nothing(desk, welch):
    welch["receipt"]["versions"]["scipy"] = "0.1"
    desk.save(welch | {"summary": "The arms are the same."})

    code, said = desk.verify()

    assert code == 0
    assert "scipy 0.1 is now" in said
    assert "The summary now reads: 'y' is lower" in said


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"request": {"table": "t"}}, "does not match its hash"),
        ({"version": 2}, "later release"),
        ({"tool": "list_tables", "request": {}, "request_hash": digest({})}, "'list_tables'"),
    ],
)
def test_an_edited_receipt_is_refused(desk, welch, changes, reason):
    desk.save(welch | {"receipt": welch["receipt"] | changes})

    for code, said in (desk.verify(), desk.enter("script")):
        assert code not in {0, 3}
        assert reason in said


@pytest.mark.parametrize("text", ["", "[]", '{"status": "error"}'])
def test_a_file_without_a_result_is_refused(desk, welch, text):
    desk.saved.write_text(text)

    code, said = desk.verify()

    assert code not in {0, 3}
    assert "--json" in said


def test_a_request_that_no_longer_runs_says_why(desk, welch):
    desk.change("ALTER TABLE t RENAME y TO z")

    code, said = desk.verify()

    assert code == 1
    assert "no column 'y'" in said


def test_verify_keeps_the_hard_limit_that_the_result_ran_under(desk, monkeypatch):
    desk.hold(**healthy_trial())
    desk.save(desk.data.test("levene_test", **CATALOGUE["levene_test"].guide.example))
    monkeypatch.setenv("STAT_MCP_HARD_ROW_LIMIT", "10")

    assert desk.verify()[0] == 0


def test_a_stored_receipt_of_version_1_keeps_opening(desk, welch):
    """Users hold files like this one, so it is never written again."""
    desk.saved = VERSION_1

    assert desk.verify()[0] == 0
    runpy.run_path(desk.script())["result_1"](desk.source)
    assert json.loads(desk.capsys.readouterr().out)["p_value"] == approx(welch["p_value"])

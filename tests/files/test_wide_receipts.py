"""The receipt of a wide file fits in a reply, and its script still runs."""

import json
import runpy

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp import open_source
from stat_agent_mcp.adapters.scripts.writer import write_script
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.wire.replies import Reply

A, B = [1.5, 2.5, 4.25, 3.5], [5.5, 4.5, 7.75, 9.5]
OUTCOME = "How much do you agree with statement number 700 of the questionnaire"
CALL = {"outcome_column": OUTCOME, "grouping_column": "g", "group_values": ["a", "b"]}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "t.csv"
    names = [OUTCOME.replace("700", str(n)) for n in range(100, 750)]
    rows = [
        [g, *(str(y + n - 700) for n in range(100, 750))]
        for g, ys in (("a", A), ("b", B))
        for y in ys
    ]
    path.write_text("\n".join(";".join(row) for row in [["g", *names], *rows]).replace(".", ","))
    return path, open_source(path, toolsets="core,sql")


@pytest.mark.parametrize("rows", [{"table": "t"}, {"query": "SELECT * FROM t"}], ids=str)
def test_a_script_reproduces_a_result_from_a_wide_file(source, rows, tmp_path, capsys, monkeypatch):
    path, data = source
    result = data.run_test("welch_t_test", **CALL, **rows)
    assert "cut" not in Reply.success(result, nested=True).body
    (tmp_path / "script.py").write_text(write_script([result.receipt]), encoding="utf-8")
    monkeypatch.setattr("sys.argv", ["script.py", str(path)])
    runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
    figures = json.loads(capsys.readouterr().out)
    assert figures["estimate"] == approx(sum(A) / 4 - sum(B) / 4)
    assert figures["p_value"] == approx(stats.ttest_ind(A, B, equal_var=False).pvalue)


def test_a_receipt_that_cannot_list_every_skipped_row_gives_no_script(tmp_path):
    (tmp_path / "t.csv").write_text("g,y\na,1\na,2\nb,4\nb,7\n" * 2500)
    result = open_source(tmp_path).run_test("welch_t_test", **CALL | {"outcome_column": "y"})
    assert result.estimate == approx(-4)
    with pytest.raises(StatError, match="verify"):
        write_script([result.receipt])

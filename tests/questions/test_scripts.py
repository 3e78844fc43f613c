"""Each question's script gets the same figures from the rows, and a changed row is noticed."""

import json
import runpy

import pytest
from pytest import approx

from stat_agent_mcp.__main__ import main
from stat_agent_mcp.domain.verification import compare
from tests.support.questions import CALLS, DAILY, cells, visits
from tests.support.stores import MemoryStore, SqliteStore

EVERY_CALL = pytest.mark.parametrize(("tool", "arguments"), CALLS.values(), ids=CALLS)


def as_printed(result):
    records = [dict(zip(result["columns"], row, strict=True)) for row in result.get("rows", ())]
    groups = [
        x | {"retention": [y["estimate"] for y in x["retention"]]} for x in result.get("groups", ())
    ]
    return result | {"records": records, "groups": groups}


def assert_within(printed, own):
    if isinstance(printed, dict):
        for name, value in printed.items():
            assert_within(value, own[name])
    elif isinstance(printed, list):
        for pair in zip(printed, own, strict=True):
            assert_within(*pair)
    else:
        assert printed == (approx(own, rel=1e-6) if isinstance(own, float) else own)


@EVERY_CALL
def test_the_script_prints_the_same_figures(tmp_path, capsys, tool, arguments):
    assert_reproduced(tmp_path, capsys, visits(), tool, arguments)


def test_the_script_forecasts_nothing_for_weekends_that_are_closed(tmp_path, capsys):
    weekdays = visits().query("day.dt.day_of_week < 5")
    asked = DAILY | {"question": "forecast", "horizon": 3}

    printed = assert_reproduced(tmp_path, capsys, weekdays, "analyze_series", asked)

    assert [x["value"] is None for x in printed["forecast"]] == [True, True, False]


def assert_reproduced(tmp_path, capsys, rows, tool, arguments):
    result = SqliteStore(tmp_path).holding(**cells(rows)).result(tool, **arguments)
    [source], saved, script = tmp_path.iterdir(), tmp_path / "result.json", tmp_path / "script.py"
    saved.write_text(json.dumps(result))
    with pytest.raises(SystemExit):
        main(["script", str(saved)])
    script.write_text(capsys.readouterr().out, encoding="utf-8")

    runpy.run_path(str(script))["result_1"](source)

    printed = json.loads(capsys.readouterr().out)
    printed.get("records", []).sort(key=lambda x: (x["period"], x["plan"]))
    assert printed
    assert_within(printed, as_printed(result))
    assert "import stat_agent_mcp" not in script.read_text(encoding="utf-8")
    return printed


@EVERY_CALL
def test_one_row_fewer_changes_the_fingerprint(tool, arguments):
    stored, fresh = (
        MemoryStore(None).holding(**cells(rows)).result(tool, **arguments)
        for rows in (visits(), visits().drop(1))
    )

    assert compare(stored, fresh).data_changed

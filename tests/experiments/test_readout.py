"""What a readout refuses, corrects and warns of."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.adapters.demo import TRUE_PURCHASE_LIFT, TRUE_REVENUE_LIFTS
from stat_agent_mcp.adapters.scripts.writer import write_script
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain import journal
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.use_cases.analyze_experiment import AnalyzeExperimentRequest
from stat_agent_mcp.use_cases.selecting import SelectRows
from tests.support.experiments import ARMS, columns_of, comparison, visits, with_gaps

STORES = ["memory", "sqlite"]
USERS = visits(900).drop_duplicates("user")
SPEND = [{"column": "spend"}]


def readout(store, rows=USERS, metrics=SPEND, **arguments):
    data = store.holding(**columns_of(rows))
    return data.result("analyze_experiment", **ARMS, metrics=metrics, **arguments)


def test_a_healthy_experiment_gets_no_warning(store):
    assert readout(store)["warnings"] == []


def test_corrections_span_every_metric_and_arm(store):
    holm, hochberg, none = (
        readout(store, metrics=["spend", "pages"], correction=name)["comparisons"]
        for name in ("holm", "benjamini_hochberg", "none")
    )

    raw = [x["p_value"] for x in none]
    stepped = np.minimum(1, np.maximum.accumulate(np.sort(raw) * [4, 3, 2, 1]))
    assert sorted(x["adjusted_p_value"] for x in holm) == approx(stepped)
    assert [x["adjusted_p_value"] for x in hochberg] == approx(stats.false_discovery_control(raw))
    assert [x["adjusted_p_value"] for x in none] == raw


@pytest.mark.parametrize("baseline", [-40, -1.2])
def test_a_rise_from_a_negative_baseline_is_a_positive_lift(store, baseline):
    rows = USERS.assign(spend=USERS.spend - USERS.spend[USERS.arm == "old"].mean() + baseline)
    found = comparison(readout(store, rows), "spend")

    means = rows.groupby("arm").spend.mean()
    assert means.old < min(0, means.new)
    assert found["relative_lift"] == approx((means.new - means.old) / -means.old)
    interval = found["relative_confidence_interval"]
    assert 0 < interval["lower"] < found["relative_lift"] < interval["upper"]


def test_a_baseline_that_could_be_zero_has_no_relative_interval(store):
    rows = USERS.assign(spend=USERS.spend - USERS.spend[USERS.arm == "old"].mean() + 0.01)
    assert comparison(readout(store, rows), "spend")["relative_confidence_interval"] is None


def test_a_large_offset_costs_no_digits(store):
    rows = USERS.assign(pages=USERS.pages + 1e12, before=USERS.before.round() - 4e11)
    metric = [{"column": "pages", "covariate_column": "before"}]
    near, far = (
        readout(store, x, metric) for x in (USERS.assign(before=USERS.before.round()), rows)
    )
    assert comparison(far, "pages")["p_value"] == approx(comparison(near, "pages")["p_value"])


def test_metrics_that_cannot_be_tested_say_why_and_spare_the_others(store):
    rare = [1, 1, *[0] * (len(USERS) - 2)]
    dirty = ["12 kg", *USERS.spend[1:]]
    rows = USERS.assign(
        flat=3, zero=0, rare=rare, dirty=dirty, twice=2 * USERS.spend, huge=1e200 * USERS.spend
    )
    reasons = {
        "degenerate_data": [
            {"column": "flat"},
            {"column": "huge"},
            {"column": "spend", "denominator_column": "zero"},
            {"column": "twice", "covariate_column": "spend"},
        ],
        "insufficient_observations": [{"column": "rare"}],
        "invalid_outcome_value": [{"column": "dirty"}],
        "incompatible_column_type": [{"column": "device"}],
        "invalid_success_value": [{"column": "bought", "success_value": "YES"}],
    }
    broken = [
        {**metric, "name": f"{code} {i}"}
        for code, some in reasons.items()
        for i, metric in enumerate(some)
    ]

    result = readout(store, rows, [*SPEND, *broken])

    assert {x["metric"] for x in result["comparisons"]} == {"spend"}
    assert {x["metric"]: x["code"] for x in result["not_tested"]} == {
        metric["name"]: metric["name"].split()[0] for metric in broken
    }


@pytest.mark.parametrize(
    ("rows", "arguments", "warning"),
    [
        (USERS, {"expected_proportions": [0.5, 0.25, 0.25]}, "Sample ratio mismatch"),
        (
            visits(),
            {"unit_column": "user", "metrics": [{"column": "spend", "covariate_column": "pages"}]},
            "summed per unit",
        ),
        (visits(), {}, "Pass it as unit_column"),
        (visits(), {"unit_column": "user", "max_rows": 400}, "cuts through units"),
        (USERS, {"metrics": [{"column": "pages", "success_value": 1}]}, "counts as a failure"),
        (
            visits(),
            {"unit_column": "user", "metrics": [{"column": "bought", "success_value": "yes"}]},
            "not a rate",
        ),
        (
            USERS.assign(before=USERS.before + 9 * (USERS.arm == "new")),
            {"metrics": [{"column": "spend", "covariate_column": "before"}]},
            "covariate differs",
        ),
    ],
)
def test_a_flaw_in_the_experiment_is_warned_of(store, rows, arguments, warning):
    assert warning in " ".join(readout(store, rows, **arguments)["warnings"])


@pytest.mark.parametrize(
    ("arguments", "code", "fix"),
    [
        ({"control_value": "Old"}, "invalid_group_values", "'old'"),
        ({"treatment_values": ["old"]}, "invalid_group_values", "named twice"),
        ({"expected_proportions": [0.5, 0.5]}, "invalid_request", "'old', 'bold', 'new'"),
        ({"metrics": ["spend", "SPEND"]}, "invalid_request", "a name of its own"),
        ({"unit_column": "arm"}, "invalid_request", "different columns"),
        ({"metrics": ["device"]}, "incompatible_column_type", "No metric can be tested"),
        ({"segment_column": "before"}, "too_many_groups", "coarser"),
    ],
)
def test_a_request_that_cannot_be_answered_names_the_fix(store, arguments, code, fix):
    data = store.holding(**columns_of(USERS))
    error = data.error("analyze_experiment", **{**ARMS, "metrics": SPEND, **arguments})
    assert (error["code"], fix in error["message"]) == (code, True)


@pytest.mark.parametrize("unit", [None, "user"])
def test_more_metrics_take_no_more_statements(store_named, unit):
    many = ["spend", "pages", "before", {"column": "bought", "success_value": "yes"}]
    data = store_named("parquet").holding(**columns_of(visits()))

    def statements(metrics):
        with data.repository.read(Deadline(60)) as read:
            request = AnalyzeExperimentRequest(table="t", **ARMS, metrics=metrics, unit_column=unit)
            selection = SelectRows(data.limits)(read, request)
            read.summarise(selection, request.need())
            return len(read.provenance(selection.table).statements)

    assert statements(many) == statements(many[:1])


@pytest.mark.parametrize("rows", [visits(), with_gaps(visits())], ids=["whole", "gaps"])
@pytest.mark.parametrize("unit", [None, "user"])
def test_the_script_gives_the_readouts_figures(
    store_named, tmp_path, monkeypatch, capsys, unit, rows
):
    store = store_named("sqlite")
    metrics = [
        {"column": "bought", "success_value": "yes"},
        {"column": "spend", "denominator_column": "pages", "covariate_column": "before"},
        {"column": "pages"},
        {"name": "summed", "column": "pages", "covariate_column": "spend"},
    ]
    result = readout(store, rows, metrics, unit_column=unit, segment_column="device")
    (script := tmp_path / "script.py").write_text(write_script([Receipt(**result["receipt"])]))
    newest = max(store.folder.iterdir(), key=lambda path: path.stat().st_mtime_ns)
    monkeypatch.setattr("sys.argv", [str(script), str(newest)])

    runpy.run_path(str(script), run_name="__main__")

    printed = json.loads(capsys.readouterr().out)
    for family in ("comparisons", "segment_comparisons"):
        assert len(printed[family]) == len(result[family]) > 0
        for theirs in printed[family]:
            ours = comparison(result, theirs["metric"], theirs["treatment"], theirs.get("segment"))
            assert {name: ours[name] for name in theirs} == approx(theirs)


def test_a_journal_counts_the_comparisons_that_a_reply_had_no_room_for(store):
    rows = USERS.assign(region=USERS.user % 40)
    request = {"table": "t", **ARMS, "metrics": ["spend", "before"], "segment_column": "region"}
    container = build_container(source="memory:", toolsets="analysis")
    with container.repository.override(store.holding(**columns_of(rows)).repository):
        reply = container.toolbox().call("analyze_experiment", request)

    untested = len(reply.body["result"]["not_tested"])
    assert len(reply.body["result"]["segment_comparisons"]) < 100
    assert len(journal.tests_in([journal.Entry(1, 1, None, None, reply)])) == 2 * 2 * 41 - untested


def replies_to_the_guide(name):
    guide = Path(__file__).parents[2].joinpath("docs", name).read_text(encoding="utf-8")
    toolbox = build_container(source="memory:", toolsets="core,analysis").toolbox()
    calls = re.findall(r"```json\n// (\w+)\n(.*?)```", guide, re.DOTALL)
    return [toolbox.call(tool, json.loads(arguments)) for tool, arguments in calls]


def test_the_guide_goes_from_raw_tables_to_the_right_decision():
    _, early, final, segmented = replies = replies_to_the_guide("decisions.md")

    assert [reply.body["status"] for reply in replies] == ["success"] * 4
    verdicts = [x.body["result"]["decisions"][0]["verdict"] for x in (early, final)]
    assert verdicts == ["keep_running", "ship"]
    interval = comparison(final.body["result"], "revenue", "banner")["relative_confidence_interval"]
    assert 0 < interval["lower"] < TRUE_PURCHASE_LIFT < interval["upper"]
    assert final.image.data.startswith(b"\x89PNG")
    assert not segmented.body["result"]["heterogeneity"][0]["significant"]


def test_the_guides_examples_run_and_find_the_effect_that_was_planted():
    replies = replies_to_the_guide("experiments.md")

    assert [reply.body["status"] for reply in replies] == ["success"] * 4
    for reply in replies[1:3]:
        interval = comparison(reply.body["result"], "revenue", "one_page")[
            "relative_confidence_interval"
        ]
        assert 0 < interval["lower"] < TRUE_REVENUE_LIFTS["one_page"] < interval["upper"]
    assert replies[-1].image.data.startswith(b"\x89PNG")

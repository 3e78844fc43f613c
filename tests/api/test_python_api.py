"""The declared Python API, as a program uses it."""

import doctest
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import stat_agent_mcp as sa
from stat_agent_mcp.__main__ import main
from tests.support.trial import healthy_trial

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
TRIAL = pd.DataFrame(healthy_trial())
BY_ARM = {"outcome_column": "spend", "grouping_column": "arm"}
WELCH = stats.ttest_ind(*(TRIAL.spend[TRIAL.arm == arm] for arm in "AB"), equal_var=False)


def welch_p(data, **arguments):
    return data.run_test(
        "welch_t_test", **BY_ARM | {"group_values": ["A", "B"]} | arguments
    ).p_value


def test_the_manuals_examples_run_and_print_scipys_figure():
    expected = stats.ttest_ind([10, 12, 11, 13], [15, 14, 17, 16], equal_var=False).pvalue

    failed, attempted = doctest.testfile(str(MANUAL), module_relative=False, encoding="utf-8")

    assert (failed, attempted > 5) == (0, True)
    assert f"{expected:.5f}" in MANUAL.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", sa.__all__)
def test_each_declared_name_exists_and_is_in_the_manual(name):
    assert getattr(sa, name).__name__ == name
    assert re.search(rf"`{name}\b", MANUAL.read_text(encoding="utf-8"))


def test_each_method_gives_its_declared_type():
    data = sa.from_frame(TRIAL)
    plan = {"metric": "mean", "minimum_effect": 2, "power": 0.8}
    readout = {"grouping_column": "arm", "control_value": "A", "metrics": ["spend"]}

    assert type(data.list_tables()) is sa.TableList
    assert type(data.profile_table()) is sa.TableProfile
    assert type(data.analyze_experiment(**readout)) is sa.ExperimentResult
    assert type(data.fit_model("ols", outcome_column="spend")) is sa.FittedModel
    assert data.plan_experiment(**plan, outcome_column="spend").rows_included == len(TRIAL)
    assert data.plan_experiment(**plan, standard_deviation=10).receipt is None
    assert data.plot("box", **BY_ARM).image.data.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "frame",
    [
        TRIAL.convert_dtypes(),
        TRIAL.astype({"arm": "category"}),
        TRIAL.set_index("arm"),
        TRIAL.set_index("arm", drop=False),
        TRIAL.set_axis([0] * len(TRIAL)),
        TRIAL.rename(columns={"age": 2024}),
    ],
    ids=["nullable", "category", "index", "index and column", "repeated index", "number as name"],
)
def test_a_frame_gives_the_same_answer_however_it_is_laid_out(frame):
    assert welch_p(sa.from_frame(frame)) == approx(WELCH.pvalue)


def test_numpys_values_serve_as_arguments():
    where = [{"column": "age", "op": "ge", "value": TRIAL.age.min()}]
    arguments = {"group_values": TRIAL.arm.unique(), "alpha": np.float32(0.01), "where": where}

    assert welch_p(sa.from_frame(TRIAL), **arguments) == approx(WELCH.pvalue)


def test_a_frames_result_verifies_against_a_file_of_the_same_rows(tmp_path):
    result = sa.from_frame(TRIAL, "trial").run_test("welch_anova", **BY_ARM)
    (tmp_path / "result.json").write_text(result.model_dump_json())
    TRIAL.to_csv(tmp_path / "trial.csv", index=False)

    with pytest.raises(SystemExit, match="0"):
        main(["verify", str(tmp_path / "result.json"), str(tmp_path / "trial.csv")])


def test_a_source_takes_settings_and_other_toolsets(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        TRIAL.to_sql("trial", database, index=False)

    data = sa.open_source(tmp_path / "shop.db", toolsets="core,sql")

    assert welch_p(data) == approx(WELCH.pvalue)
    assert data.call("run_query", sql="SELECT count(*) FROM trial").rows == [[len(TRIAL)]]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: sa.from_frame("orders.csv"), "open_source"),
        (lambda: sa.from_frame(TRIAL[["arm", "arm"]]), "several columns called 'arm'"),
        (lambda: sa.from_frame(TRIAL, timeout_second=1), "nearest: 'timeout_seconds'"),
        (lambda: sa.open_source(TRIAL), "from_frame"),
        (lambda: sa.from_frame(TRIAL, image_format="gif"), "'png', 'svg' or 'pdf'"),
        (lambda: sa.open_source("absent.csv"), "names nothing that exists"),
        (lambda: sa.open_source("memory:").profile_table(), "Name one of"),
        (lambda: welch_p(sa.from_frame(TRIAL), alhpa=0.01), "nearest: 'alpha'"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(mistake, advice):
    with pytest.raises(sa.StatError, match=advice):
        mistake()


def test_a_timestamp_can_be_a_filters_value():
    days = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=9)})
    late = {"column": "day", "op": "ge", "value": pd.Timestamp("2025-01-07")}

    assert sa.from_frame(days).profile_table(where=[late]).row_count_considered == 3


def test_a_frames_durations_are_seconds():
    data = sa.from_frame(
        pd.DataFrame({"took": pd.to_timedelta(["1h", "26h", None, "-1.5s", "9D"])})
    )
    where = [{"column": "took", "op": "lt", "value": pd.Timedelta(days=2)}]

    result = data.run_test("one_sample_t_test", outcome_column="took", null_value=0, where=where)

    assert result.estimate == approx((3600 + 93_600 - 1.5) / 3)
    assert "Read 'took' as durations in seconds." in result.warnings


def test_a_frames_times_with_a_zone_are_grouped_in_utc():
    times = pd.to_datetime(["2024-07-01 01:00", "2024-01-01 00:30"] * 2).tz_localize("Europe/Paris")
    data = sa.from_frame(pd.DataFrame({"at": times, "y": [1.0, 5.0, 2.0, 9.0]}))
    by_time = {"outcome_column": "y", "grouping_column": "at"}

    found = data.run_test("welch_anova", **by_time).group_summaries
    named = data.run_test("welch_t_test", **by_time, group_values=list(times[:2]))

    assert [x.group_value for x in found] == ["2023-12-31T23:30:00", "2024-06-30T23:00:00"]
    assert named.estimate == 1.5 - 7

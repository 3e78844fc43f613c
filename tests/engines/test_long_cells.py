"""Long cells are cut before Python builds them, and different ones stay apart."""

import hashlib
import tracemalloc

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from stat_agent_mcp.adapters.sql import long_cells
from stat_agent_mcp.adapters.sql.cells import Cell
from stat_agent_mcp.adapters.sql.engines.spark.engine import SparkEngine
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.tables import Column, Kind
from tests.support.calling import result_of
from tests.support.typed_stores import server_url

STORES = ["sqlite", "parquet", "postgres", "mysql"]
Y = [float(i * i % 23 + i % 3) for i in range(30)]
LARGE = 8_000_000


def with_peak(call):
    """Its result, and the most bytes that Python held for it."""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def essays(store):
    """The first row is short, as the rows that a scan is planned from may be."""
    start = "é" * 9000
    return store.holding(
        essay=["short", *(start + "abc"[i % 3] for i in range(1, 30))],
        draft=[f"{start}{i % 20}" for i in range(30)],
        y=Y,
    )


@pytest.mark.parametrize("are_many", [False, True], ids=["read whole", "too many to read whole"])
def test_cells_that_differ_only_at_their_end_are_different_groups(essays, are_many, monkeypatch):
    if are_many:
        monkeypatch.setattr(long_cells, "_LABEL_CHARACTERS", 15_000)
    groups = [Y[:1], Y[3::3], Y[1::3], Y[2::3]]

    for scope in ("all", "first"):
        result = essays.test(
            "kruskal_wallis_test", outcome_column="y", grouping_column="essay", scope=scope
        )
        assert len(result["group_summaries"]) == 4
        assert result["p_value"] == pytest.approx(stats.kruskal(*groups).pvalue)


def test_cells_that_differ_only_at_their_end_are_counted_apart(essays):
    for scope in ("all", "first"):
        profile = essays.result("profile_table", columns=["essay", "draft"], scope=scope)
        assert [column["unique_count"] for column in profile["columns"]] == [4, 20]


def test_a_profile_is_grouped_by_long_labels(essays):
    profile = essays.result("profile_table", columns=["y"], grouping_column="essay")

    assert sorted(group["row_count"] for group in profile["grouping"]["groups"]) == [1, 9, 10, 10]


def test_python_builds_no_huge_cell_for_a_profile(engine, store):
    data = store.holding(text=["x" * (LARGE if engine in {"sqlite", "parquet"} else 1)] * 2)
    if engine == "mysql":
        store.admin.execute("ALTER TABLE t MODIFY text longtext")
    if engine in {"mysql", "postgres"}:
        store.admin.execute(f"UPDATE t SET text = repeat('x', {LARGE})")
    store.holding(text=["x"]).profile("text")  # Imports would count too.

    profile, peak = with_peak(lambda: data.profile("text"))

    # SQLite has no hash, so one cell at a time passes through Python.
    assert peak < LARGE * (1.5 if engine == "sqlite" else 0.5)
    assert profile["unique_count"] == 1


def test_a_huge_cell_of_a_query_is_cut_or_refused(engine, store):
    data = store.holding(y=list(range(1000, 1700)))
    pairs = {
        "sqlite": "group_concat(a.y || '0123456789')",
        "parquet": "list(a.y)",
        "postgres": "array_agg(a.y)",
        "mysql": "json_arrayagg(a.y)",
    }[engine]
    data.reply("run_query", sql="SELECT y FROM t")
    sql = f"SELECT {pairs} FROM t a, t b"
    if engine == "mysql":  # Its aggregates cut their own results.
        sql = "SELECT " + ", ".join(f"repeat('{x}', 9000000)" for x in "abcd")

    reply, peak = with_peak(lambda: data.reply("run_query", sql=sql))

    if engine == "mysql":
        assert (reply["code"], "32 MiB" in reply["message"]) == ("query_too_costly", True)
        assert result_of(data.reply("run_query", sql="SELECT min(y) FROM t"))["rows"] == [[1000]]
    else:
        [[cell]] = result_of(reply)["rows"]
        assert (len(cell), cell[-1], "1000" in cell) == (1000, "…", True)
        assert peak < (10 if engine == "sqlite" else 2) * 10**6  # SQLite's is held once, as bytes.


def test_cutting_keeps_a_querys_order_names_and_small_cells(engine, store):
    data = store.holding(y=[2, 3, 1], word=["b", None, "a"])
    small = {"parquet": "[y, y]", "postgres": "ARRAY[y, y]"}.get(engine, "y")

    result = result_of(
        data.reply("run_query", sql=f"SELECT word AS w, {small} AS w FROM t ORDER BY y DESC -- end")
    )

    assert result["columns"] == ["w", "w"]
    cells = [y if small == "y" else f"[{y}, {y}]" for y in (3, 2, 1)]
    assert result["rows"] == [[None, cells[0]], ["b", cells[1]], ["a", cells[2]]]


def test_spark_cuts_a_long_cell_to_its_start_and_hash():
    engine = SparkEngine(server_url("TEST_SPARK_URL", "spark"))
    cells = ["é" * 5000 + end for end in "ab"]
    rows = "(SELECT concat(repeat('é', 5000), x) AS text FROM VALUES ('a'), ('b') AS v(x))"

    with engine.connect(Deadline(300)) as session:
        cut = Cell(session.dialect, Column("text", "string", Kind.TEXT)).shortened(long_cells.LABEL)
        found = {cell for (cell,) in session.run(f"SELECT {cut} FROM {rows}")}

    assert found == {x[:4096] + hashlib.sha256(x.encode()).hexdigest() for x in cells}


def test_units_whose_ids_differ_only_at_their_end_stay_apart(store):
    """MySQL sorts by a text's first 1,024 bytes, and a window's partitions come from a sort."""
    rows = range(48)
    columns = {
        "arm": ["ab"[i // 4 % 2] for i in rows],
        "segment": ["xy"[i % 2] for i in rows],
        "y": [float(i * i % 23) for i in rows],
        "x": [float(i * i % 7) for i in rows],
    }
    data = store.holding(unit=["é" * 2000 + str(i // 4) for i in rows], **columns)
    frame = pd.DataFrame(columns | {"unit": [i // 4 for i in rows]})
    expected = smf.ols("y ~ x + C(unit)", frame).fit(cov_type="HC3")

    readout = data.result(
        "analyze_experiment",
        grouping_column="arm",
        control_value="a",
        metrics=[{"column": "y"}],
        segment_column="segment",
        unit_column="unit",
    )
    [slope] = data.limited(default=5, hard=5).result(
        "fit_model",
        model="ols",
        outcome_column="y",
        predictors=["x"],
        fixed_effects=["unit"],
        standard_errors="hc3",
    )["coefficients"]

    assert len(readout["segment_comparisons"]) == 2
    assert slope["standard_error"] == pytest.approx(expected.bse["x"])

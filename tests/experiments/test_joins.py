"""What a readout from raw tables refuses, warns of and reproduces."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from stat_agent_mcp.adapters.scripts.writer import write_script
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.experiments import over_time
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.use_cases import analyze_experiment
from tests.reuse.tables import answer, copying, parts_in, plain, settle
from tests.support.calling import Caller, result_of
from tests.support.experiments import comparison
from tests.support.raw_tables import (
    BOUGHT,
    ORDERS,
    PURCHASES,
    RAW,
    REVENUE,
    START,
    held,
    purchases_of,
    raw_tables,
    rolled_up,
    units_of,
)
from tests.support.stores import MemoryStore, SqliteStore

STORES = ["memory", "sqlite", "parquet"]
ASSIGNED, LOG = raw_tables()
EVERY_KIND = RAW | {
    "metrics": [
        REVENUE | {"cap_quantile": 0.95},
        ORDERS | {"role": "secondary", "covariate_column": "age"},
        BOUGHT | {"role": "guardrail", "margin": 0.1, "direction": "decrease"},
        PURCHASES | {"column": "amount", "denominator_column": "items"},
        PURCHASES | {"name": "large", "column": "amount", "quantile": 0.8},
        {"column": "age"},
    ],
    "window_days": 6,
    "pre_period_days": 5,
    "segment_column": "device",
    "sequential": True,
    "planned_sample_size": 100,
    "where": [{"column": "age", "op": "lt", "value": 75}],
}


def call(store, assigned=ASSIGNED, log=LOG, metrics=(REVENUE,), **arguments):
    asked = RAW | {"table": "assigned", "metrics": list(metrics)} | arguments
    return held(store, assigned, log).reply("analyze_experiment", **asked)


def concern(result, code):
    return next((x for x in result["concerns"] if x["code"] == code), None)


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"log": LOG.astype({"user": str})}, "incompatible_column_type", "Store both in one type"),
        (
            {"log": LOG.assign(user=LOG.user + 1000)},
            "insufficient_observations",
            "no unit in common",
        ),
        ({"log": LOG.assign(at="03/01/2024")}, "incompatible_column_type", "YYYY-MM-DD"),
        ({"log": LOG.assign(at=1_709_251_200)}, "incompatible_column_type", "YYYY-MM-DD"),
        ({"assigned": ASSIGNED.assign(seen="soon")}, "incompatible_column_type", "'soon'"),
        (
            {"log": LOG.assign(at=START - pd.Timedelta(days=1))},
            "insufficient_observations",
            "before exposure",
        ),
        ({"log": LOG.assign(at="9999-12-31")}, "invalid_request", "Give as_of"),
        ({"log": LOG.assign(amount="a lot")}, "incompatible_column_type", "'a lot'"),
        (
            {"log": LOG.rename(columns={"user": "who"})},
            "missing_column",
            "unit_column in the metric",
        ),
        (
            {
                "log": LOG.rename(columns={"amount": "Device"}),
                "segment_column": "device",
                "metrics": [PURCHASES | {"column": "Device", "quantile": 0.5}],
            },
            "invalid_request",
            "Rename it",
        ),
        ({"window_days": 30}, "insufficient_observations", "shorter window_days"),
        ({"as_of": "2024-01-01"}, "insufficient_observations", "later as_of"),
        ({"as_of": "yesterday"}, "invalid_request", "such as 2024-01-31"),
        ({"max_rows": 50}, "invalid_request", "scope='all'"),
        ({"exposure_time_column": None}, "invalid_request", "needs exposure_time_column"),
        ({"unit_column": None}, "invalid_request", "needs unit_column"),
        (
            {"unit_column": "device", "metrics": ["age"]},
            "insufficient_observations",
            "several arms",
        ),
        ({"metrics": ["age"], "pre_period_days": 7}, "invalid_request", "covariate_column"),
        ({"metrics": [REVENUE | {"filter_value": "Buy"}]}, "invalid_request", "'buy', 'view'"),
        ({"metrics": [REVENUE | {"table": "lgo"}]}, "missing_table", "log"),
        ({"metrics": [REVENUE | {"time_column": None}]}, "invalid_request", "needs time_column"),
        ({"metrics": [REVENUE | {"success_value": 1}]}, "invalid_request", "filter_value"),
        (
            {"metrics": [{"column": "age", "aggregate": "any"}]},
            "invalid_request",
            "name that in table",
        ),
    ],
)
def test_bad_input_gets_an_error_that_names_the_fix(store, changes, code, words):
    reply = call(store, **changes)

    assert reply["code"] == code
    assert words in reply["message"]


@pytest.mark.parametrize("role", ["column", "filter_column", "time_column", "unit_column"])
def test_no_secret_column_of_the_events_is_read(store, role):
    reply = call(store, log=LOG.assign(password="hunter2"), metrics=[REVENUE | {role: "password"}])

    assert "named like a secret" in reply["message"]
    assert "hunter2" not in reply["message"]


def test_a_metric_with_bad_events_spares_the_others(store):
    log = LOG.assign(amount=LOG.amount.map(lambda x: "free" if x and x < 6 else x))

    strict, lenient = (
        result_of(call(store, log=log, metrics=[REVENUE, ORDERS], on_invalid=choice))
        for choice in ("error", "exclude")
    )

    assert [(x["metric"], x["code"]) for x in strict["not_tested"]] == [
        ("revenue", "invalid_outcome_value")
    ]
    kept = rolled_up(
        ASSIGNED, LOG.assign(amount=LOG.amount.map(lambda x: x if x and x >= 6 else None))
    )
    assert comparison(lenient, "revenue")["control_mean"] == approx(
        kept.revenue[kept.arm == "old"].mean()
    )


@pytest.mark.parametrize(
    ("log", "metric", "words"),
    [
        (LOG[LOG["at"] < "2024-03-01"], REVENUE, "If the table lags behind"),
        (LOG[LOG["at"] > "2024-02-25"], REVENUE, "start 5 days after the first exposure"),
        (LOG.assign(at=LOG["at"].dt.date), REVENUE, "on the day of exposure count as before it"),
        (LOG.assign(items=LOG["items"] - 1), ORDERS | {"column": "items"}, "even 0 or false"),
    ],
)
def test_events_that_may_not_be_what_they_seem_get_a_warning(store, log, metric, words):
    healthy, odd = (result_of(call(store, log=x, metrics=[metric]))["warnings"] for x in (LOG, log))

    assert not any(words in warning for warning in healthy)
    assert any(words in warning for warning in odd)


def test_a_ramp_up_that_distorts_the_result_makes_it_invalid(store):
    """Late units have had less time to buy, and most of the new arm is late."""
    assigned, log = raw_tables(2000)
    assigned = assigned.drop_duplicates("user")
    is_late = assigned.seen > START + pd.Timedelta(days=7)
    is_new = np.random.default_rng(0).random(len(assigned)) < np.where(is_late, 0.85, 0.15)
    assigned = assigned.assign(arm=np.where(is_new, "new", "old"))

    whole = result_of(call(store, assigned, log))
    windowed = result_of(call(store, assigned, log, window_days=2))

    assert comparison(whole, "revenue")["significant"]
    assert "differs by day of exposure" in whole["summary"]
    assert whole["decisions"][0]["verdict"] == "invalid"
    assert not concern(windowed, "uneven_allocation")["serious"]
    assert not concern(result_of(call(store)), "uneven_allocation")


def test_one_vast_order_is_a_concern_that_a_cap_mends(store):
    log = LOG.copy()
    log.loc[len(log)] = [1, "buy", START + pd.Timedelta(days=15), 1e6, 1]

    result = result_of(call(store, log=log))

    assert result["decisions"][0]["verdict"] == "invalid"
    [capped] = concern(result, "outliers")["better_call"]["arguments"]["metrics"]
    assert capped["cap_quantile"] == 0.99


def test_the_chart_has_the_lift_among_the_units_exposed_so_far(store, monkeypatch):
    charts = []

    def recorded(*arguments):
        charts.append(over_time.cumulative_lift(*arguments))
        return charts[-1]

    monkeypatch.setattr(analyze_experiment, "cumulative_lift", recorded)
    result = result_of(call(store, chart=True))

    units, [line] = rolled_up(ASSIGNED, LOG), charts[0].series
    assert len(line.steps) == 14
    for step in line.steps:
        means = units[units.seen < step.time + pd.Timedelta(days=1)].groupby("arm").revenue.mean()
        assert step.mean == approx(means.new / means.old - 1)
    whole = comparison(result, "revenue")["relative_confidence_interval"]
    assert line.steps[-1].interval == approx((whole["lower"], whole["upper"]))


@pytest.mark.parametrize("suffix", [".sqlite3", ".csv"])
def test_the_script_reproduces_every_kind_of_metric(tmp_path, monkeypatch, capsys, suffix):
    source = tmp_path / "data"
    source.mkdir()
    if suffix == ".csv":
        ASSIGNED.to_csv(source / "assigned.csv", index=False)
        with_guests = LOG.assign(user=LOG.user.where(LOG.index % 50 > 0))  # Its ids end in .0.
        with_guests.to_csv(source / "log.csv", index=False, sep=";")
    else:
        held(SqliteStore(source), ASSIGNED, LOG)
        [source] = source.iterdir()
    toolbox = build_container(source=str(source), toolsets="analysis").toolbox()
    result = result_of(toolbox.call("analyze_experiment", EVERY_KIND | {"table": "assigned"}).body)
    (script := tmp_path / "readout.py").write_text(write_script([Receipt(**result["receipt"])]))
    monkeypatch.setattr("sys.argv", [str(script), str(source)])

    runpy.run_path(str(script), run_name="__main__")

    printed = json.loads(capsys.readouterr().out)
    assert len(printed["comparisons"]) == len(EVERY_KIND["metrics"])
    for family in ("comparisons", "segment_comparisons", "heterogeneity"):
        assert len(printed[family]) == len(result[family])
        for theirs in printed[family]:
            subject = theirs["metric"], theirs.get("segment")
            [ours] = (x for x in result[family] if (x["metric"], x.get("segment")) == subject)
            assert {name: ours[name] for name in theirs} == approx(theirs)


@pytest.fixture
def database(tmp_path):
    held(SqliteStore(tmp_path), ASSIGNED, LOG)
    return settle(next(tmp_path.iterdir()))


def test_a_large_log_is_joined_on_copies_of_both_tables(database, tmp_path):
    copied = copying(database, tmp_path, fewest_rows=1000, table="assigned")

    result = copied.result("analyze_experiment", **EVERY_KIND)

    copied_columns = {x for part in parts_in(tmp_path) for x in pd.read_parquet(part)}
    assert copied_columns >= {"seen", "at"}
    assert answer(result) == answer(
        plain(database, "assigned").result("analyze_experiment", **EVERY_KIND)
    )


def test_a_change_to_the_events_alone_is_seen(tmp_path):
    ASSIGNED.to_parquet(tmp_path / "assigned.parquet")
    data = Caller(build_container(source=str(tmp_path)).repository(), "assigned")
    results = []
    for factor in (1, 2):
        LOG.assign(amount=LOG.amount.astype(float) * factor).to_parquet(tmp_path / "log.parquet")
        for file in tmp_path.iterdir():
            settle(file)
        results.append(data.result("analyze_experiment", **RAW, metrics=[REVENUE]))

    before, after = (comparison(x, "revenue")["estimate"] for x in results)
    assert after == approx(2 * before)
    assert len({x["receipt"]["summary_fingerprint"] for x in results}) == 2


TIMES = st.sampled_from(
    [f"2024-03-0{day}" for day in range(1, 8)] + ["2024-03-03 12:00", "?", None]
)
USERS = st.sampled_from([*range(1, 30), None])


@given(
    st.lists(st.tuples(USERS, st.sampled_from(["old", "new", "other", None]), TIMES), max_size=12),
    st.lists(
        st.tuples(
            USERS, st.sampled_from(["buy", "view", None]), TIMES, st.sampled_from([2.5, "x", None])
        ),
        max_size=30,
    ),
    st.sampled_from([None, 2]),
)
def test_every_row_and_event_is_in_one_class_on_any_engine(store, rows, events, window):
    sound = [(100 + n, ["old", "new"][n % 2], "2024-03-01") for n in range(8)]
    bought = [(user, "buy", "2024-03-02", user % 3 + 0.5) for user, *_ in sound]
    assigned = pd.DataFrame([*sound, *rows], columns=["user", "arm", "seen"], dtype=object)
    events = [*bought, *events, (None, None, "2024-03-05", None)]
    log = pd.DataFrame(events, columns=["user", "what", "at", "amount"], dtype=object)
    asked = {"window_days": window, "treatment_values": ["new"], "on_invalid": "exclude"}

    result, expected = (
        result_of(call(x, assigned, log, **asked)) for x in (store, MemoryStore(None))
    )

    _, examined, *classes = result["metrics"][0]["events"].values()
    assert min(classes) >= 0
    assert sum(classes) == examined == len(log)
    assert result["rows_examined"] == len(assigned)
    assert result["null_rows_excluded"] == assigned.isna().any(axis=1).sum()
    assert result["metrics"] == expected["metrics"]
    assert result["receipt"]["summary_fingerprint"] == expected["receipt"]["summary_fingerprint"]


@pytest.mark.parametrize("gappy", ["amount", "items"])
@pytest.mark.parametrize("as_zero", [False, True])
def test_an_event_that_lacks_one_side_of_a_ratio_is_left_out_of_both(store, gappy, as_zero):
    log = LOG.assign(**{gappy: LOG[gappy].astype(object).where(LOG.index % 2 == 0, None)})
    metric = REVENUE | {"denominator_column": "items", "missing_as_zero": as_zero}

    result = result_of(call(store, log=log, metrics=[metric]))

    bought = purchases_of(units_of(ASSIGNED, log), log).query("at >= seen")
    used = bought if as_zero else bought.dropna(subset=["amount", "items"])
    sums = used.groupby("arm")[["amount", "items"]].sum()
    assert comparison(result, "revenue")["control_mean"] == approx(
        sums.amount.old / sums["items"].old
    )
    assert result["metrics"][0]["events"]["used"] == len(used)


@pytest.mark.parametrize("metric", [{"column": "paid"}, {"column": "plan", "success_value": "pro"}])
def test_an_outcome_that_is_copied_onto_each_exposure_is_a_concern(store, metric):
    """Nothing differs, except that the new arm logs each exposure twice."""
    once = ASSIGNED.drop_duplicates("user")
    once = once.assign(paid=once.user % 2, plan=np.where(once.user % 2, "pro", "free"))
    again = once[once.arm == "new"]
    tables = (
        once,
        pd.concat([once, again.assign(paid=0, plan="free")]),
        pd.concat([once, once]),
        pd.concat([once, again]),
    )

    results = [result_of(call(store, x, metrics=[metric])) for x in tables]

    found = [concern(x, "uneven_rows_per_unit") for x in results]
    assert [x and x["serious"] for x in found[::2]] == [None, False]
    assert not any("once for each exposure" in x for x in results[1]["warnings"])
    assert results[3]["comparisons"][0]["significant"]
    assert results[3]["decisions"][0]["verdict"] == "invalid"

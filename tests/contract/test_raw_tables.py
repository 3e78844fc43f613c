"""Every engine joins assignments to events as pandas does."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.verification import compare
from tests.support.experiments import comparison
from tests.support.raw_tables import (
    BOUGHT,
    ORDERS,
    PURCHASES,
    RAW,
    REVENUE,
    held,
    purchases_of,
    raw_tables,
    rolled_up,
    units_of,
)
from tests.support.stores import MemoryStore

ASSIGNED, LOG = raw_tables()


@pytest.fixture(scope="module")
def shop(store):
    return held(store, ASSIGNED, LOG)


def assert_is_welchs(found, values, arms):
    new, old = values[arms == "new"], values[arms == "old"]
    assert (found["treatment_size"], found["control_size"]) == (len(new), len(old))
    assert found["estimate"] == approx(new.mean() - old.mean())
    assert found["p_value"] == approx(stats.ttest_ind(new, old, equal_var=False).pvalue)


@pytest.mark.parametrize(
    "calendar", [{}, {"window_days": 7.5, "as_of": "2024-03-06T12:00"}], ids=["open", "window"]
)
def test_sums_counts_and_conversions_are_those_of_a_merge(shop, calendar):
    result = shop.result("analyze_experiment", **RAW, metrics=[REVENUE, ORDERS, BOUGHT], **calendar)

    units = rolled_up(ASSIGNED, LOG, **calendar)
    for metric in ("revenue", "orders", "bought"):
        assert_is_welchs(comparison(result, metric), units[metric], units.arm)
    assert result["units_in_several_arms"] == 4
    assert result["immature_units"] == 400 - 4 - len(units)
    assert result["rows_included"] == ASSIGNED.user.isin(units.index).sum()

    bought, purchases = purchases_of(units, LOG), LOG[LOG.what == "buy"]
    in_window = bought[bought["at"].between(bought.seen, bought.end, "left")]
    assert result["metrics"][0]["events"] == {
        "table_name": "log",
        "examined": len(LOG),
        "filtered_out": len(LOG) - len(purchases),
        "without_time": 0,
        "of_unknown_units": (purchases.user >= 400).sum(),
        "of_excluded_units": (purchases.user < 400).sum() - len(bought),
        "before_exposure": (bought["at"] < bought.seen).sum(),
        "outside_window": (bought["at"] >= bought.end).sum(),
        "without_value": in_window.amount.isna().sum(),
        "used": in_window.amount.count(),
    }


def test_a_capped_metric_is_adjusted_by_its_past_within_the_segment_of_first_exposure(shop):
    metrics = [REVENUE | {"cap_quantile": 0.9}]
    arguments = RAW | {"metrics": metrics, "pre_period_days": 7, "segment_column": "device"}
    result = shop.result("analyze_experiment", **arguments)

    units = rolled_up(ASSIGNED, LOG, pre_period_days=7)
    cap = units.revenue[units.revenue != 0].quantile(0.9)
    assert result["metrics"][0]["cap"] == approx(cap)
    for segment, own in [(None, units), *units.groupby("device")]:
        y, x = own.revenue.clip(upper=cap), own.revenue_before
        adjusted = y - y.cov(x) / x.var() * (x - x.mean())
        assert_is_welchs(comparison(result, "revenue", segment=segment), adjusted, own.arm)

    in_memory = held(MemoryStore(None), ASSIGNED[::-1], LOG[::-1])
    verification = compare(result, in_memory.result("analyze_experiment", **arguments))
    assert (verification.data_changed, verification.differences) == (False, [])


def test_a_quantile_of_events_and_a_column_of_the_assignments_keep_to_the_window(shop):
    metrics = [PURCHASES | {"column": "amount", "quantile": 0.75}, {"column": "age"}]
    result = shop.result("analyze_experiment", **RAW, metrics=metrics, window_days=1)

    units = units_of(ASSIGNED, LOG, window_days=1)
    bought = purchases_of(units, LOG)
    used = bought[bought["at"].between(bought.seen, bought.end, "left")]
    quantiles = used.groupby("arm").amount.quantile(0.75)
    assert comparison(result, "amount")["estimate"] == approx(quantiles.new - quantiles.old)
    # A second exposure comes 30 hours on, so each unit has one row in its window.
    assert_is_welchs(comparison(result, "age"), units.age, units.arm)
    assert result["metrics"][1]["rows_included"] == len(units)


def test_text_times_and_ids_are_read_to_the_microsecond_and_in_utc(store):
    users = [f"u{n}" for n in range(40)]
    assigned = pd.DataFrame({"user": users, "arm": ["old", "new"] * 20})
    assigned["seen"] = ["2024-02-29T23:30:00.5Z", "2024-03-01 05:00:00.500+05:30"] * 20
    counted = ["2024-02-29 23:30:00.500000", "2024-03-01", "2024-03-01T22:30:00.4-01:00"]
    others = ["2024-02-29 23:30:00.499999", "2024-03-02T01:30:00.5+02:00", "2024-03-09 10:00"]
    others += ["2024-02-30 10:00:00", "2024-03-01 24:00:00", "03/01/2024", "0000-01-01", "NA", None]
    times = [(x, time) for n, x in enumerate(users) for time in [*counted[: n % 4], *others]]
    log = pd.DataFrame([*times, ("U1", counted[0]), ("u1 ", counted[0])], columns=["user", "at"])

    result = held(store, assigned, log).result(
        "analyze_experiment",
        **RAW,
        metrics=[{"table": "log", "time_column": "at"}],
        window_days=1,
        on_invalid="exclude",
    )

    assert_is_welchs(comparison(result, "log"), np.arange(40) % 4, assigned.arm)
    events = result["metrics"][0]["events"]
    classes = "without_time", "of_unknown_units", "before_exposure", "outside_window"
    assert [events[name] for name in classes] == [6 * 40, 2, 40, 2 * 40]
    assert any("160 value(s) of 'at'" in warning for warning in result["warnings"])


def test_a_window_of_dates_includes_its_first_day_and_not_the_one_after_its_last(store):
    day = dt.date(2023, 12, 30)
    assigned = pd.DataFrame({"user": range(20), "arm": ["old", "new"] * 10, "seen": day})
    days = [(n, day + dt.timedelta(later)) for n in range(20) for later in range(-1, n % 7)]

    result = held(store, assigned, pd.DataFrame(days, columns=["who", "at"])).result(
        "analyze_experiment",
        **RAW,
        metrics=[{"table": "log", "time_column": "at", "unit_column": "who"}],
        window_days=3,
    )

    assert_is_welchs(comparison(result, "log"), np.minimum(np.arange(20) % 7, 3), assigned.arm)

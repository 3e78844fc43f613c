"""Text with an offset is a time in UTC. pandas, which reads offsets itself, gives the values."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from pytest import approx

FORMS = ["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S.%f %z", "%Y-%m-%d %H:%M%z"]
ZONES = [dt.timezone(dt.timedelta(hours=x)) for x in (2, -4, 5.5, -9.5, 0, 14, -0.5)]
# Around the ends of a year, of a leap February and of a short month.
UTC = pd.DatetimeIndex(
    [
        pd.Timestamp(day, tz="UTC") + pd.Timedelta(minutes=170 * step)
        for day in ("2024-01-01", "2024-03-01", "2024-05-01")
        for step in range(-7, 8)
    ]
)
TEXTS = [x.astimezone(ZONES[n % 7]).strftime(FORMS[n % 3]) for n, x in enumerate(UTC)]
TEXTS[::2] = [f"{x[:-2]}:{x[-2:]}".removesuffix(":00") for x in TEXTS[::2]]
Y = [float(n * n % 17) for n in range(len(UTC))]


@pytest.fixture(scope="module")
def data(store):
    return store.holding(at=TEXTS, y=Y)


def test_a_trend_puts_each_time_in_its_month_in_utc(data):
    result = data.result(
        "plot", kind="trend", outcome_column="y", second_column="at", period="month"
    )

    means = pd.Series(Y).groupby(UTC.strftime("%Y-%m-01")).mean()
    assert result["trend"]["starts"] == means.index.tolist()
    assert result["trend"]["groups"][0]["means"] == approx(means.tolist())
    assert any("in UTC" in warning for warning in result["warnings"])


@pytest.mark.parametrize("hard", [100, 10], ids=["rows", "many values"])
def test_a_profile_gives_their_range_in_utc(data, hard):
    profile = data.limited(hard=hard).profile("at")

    ends = [pd.Timestamp(end, tz="UTC") for end in profile["date_range"].values()]
    assert (profile["suggested_role"], ends) == ("datetime", [UTC.min(), UTC.max()])


def test_the_checks_see_a_series_in_them(store):
    times = pd.date_range("2024-01-01", periods=120, freq="h", tz="UTC")
    walk, order = np.random.default_rng(0).normal(size=120).cumsum(), np.arange(120) * 49 % 120
    texts = [times[n].astimezone(ZONES[n % 7]).strftime(FORMS[1]) for n in order]

    result = store.holding(at=texts, y=walk[order].tolist()).test(
        "one_sample_t_test", outcome_column="y", null_value=0
    )

    assert "serial_dependence" in [concern["code"] for concern in result["concerns"]]

"""Generated tables with one planted fault each, and healthy ones that look much like them.

No column's name says what it holds, unless the case is about names.
"""

import numpy as np
import pandas as pd

from tests.support.stores import MemoryStore

TWO = {"outcome_column": "y", "grouping_column": "g", "group_values": ["a", "b"]}
WELCH = {"test_id": "welch_t_test", **TWO}
RATES = {"test_id": "two_proportion_z_test", **TWO, "success_value": 1}
ANOVA = {"test_id": "welch_anova", "outcome_column": "y", "grouping_column": "g"}
CHI = {"test_id": "chi_square_test", "outcome_column": "y", "grouping_column": "g"}
PEARSON = {"test_id": "pearson_correlation", "outcome_column": "y", "second_column": "x"}
ONE = {"test_id": "one_sample_t_test", "outcome_column": "y", "null_value": 0}


def cells(columns):
    frame = pd.DataFrame(columns).astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


def holding(columns):
    return MemoryStore(None).holding(**cells(columns))


def serious(result):
    return {x["code"]: x["better_call"] for x in result["concerns"] if x["serious"]}


def arms(flags):
    return np.where(flags, "b", "a")


def dates(count, step="D"):
    return pd.date_range("2024-01-01", periods=count, freq=step).strftime("%Y-%m-%d").to_numpy()


def drifting(rng, count, memory):
    values = rng.normal(size=count)
    for at in range(1, count):
        values[at] += memory * values[at - 1]
    return values


def plain(rng, n=400, **more):
    return {"g": arms(rng.random(n) < 0.5), "y": rng.normal(50, 10, n)} | more


def visits(rng, units=1200, days=4, likeness=1.0):
    """Sorted by day, so that no unit comes twice in the first thousand rows."""
    unit = np.tile(np.arange(units), days)
    y = likeness * rng.normal(size=units)[unit] + rng.normal(size=len(unit))
    return {
        "c1": np.repeat(np.arange(days), units),
        "c2": unit,
        "g": arms(rng.random(units) < 0.5)[unit],
        "y": y,
    }


def purchases(rng):
    columns = visits(rng, 300, 8)
    return columns | {"c2": [f"k{x:04}" for x in columns["c2"]], "y": 1 * (columns["y"] > 0.5)}


def pupils(rng):
    """Classes within schools, and it is schools that were assigned."""
    room = np.arange(1200) // 10
    y = rng.normal(size=30)[room // 4] + rng.normal(size=120)[room] + rng.normal(size=1200)
    return {"c1": room, "c2": room // 4, "g": arms(room // 4 % 2), "y": y}


def firms(rng):
    firm = np.arange(200) // 20
    x, y = (3 * rng.normal(size=10)[firm] + rng.normal(size=200) for _ in "xy")
    return {"c1": [f"f{x}" for x in firm], "c2": np.arange(200) % 20, "x": x, "y": y}


def launch(rng, when=dates, slope=0.04, memory=0.0):
    day = np.arange(150)
    return {"c1": when(150), "g": arms(day >= 100), "y": slope * day + drifting(rng, 150, memory)}


def launch_by_event(rng):
    day = rng.integers(0, 60, 3000)
    return {"c1": dates(60)[day], "g": arms(day >= 30), "y": 0.02 * day + rng.normal(size=3000)}


def ramp(rng):
    """A tenth got the change in a good first week, and half in a poor second one."""
    day = rng.integers(0, 14, 4000)
    is_treated = rng.random(4000) < np.where(day < 7, 0.1, 0.5)
    return {
        "c1": dates(14)[day],
        "g": arms(is_treated),
        "y": rng.binomial(1, np.where(day < 7, 0.3, 0.1)),
    }


def spelled(form):
    return lambda count: pd.to_datetime(dates(count)).strftime(form)


def quarters(count):
    return [f"{1990 + k // 4}Q{1 + k % 4}" for k in range(count)]


def by_year_and_month(rng):
    return launch(rng) | {"c1": 2001 + np.arange(150) // 12, "c2": 1 + np.arange(150) % 12}


def epoch_seconds(rng):
    columns = launch_by_event(rng)
    days = pd.to_datetime(columns["c1"]).astype("datetime64[s]").astype(int)
    return columns | {"c1": days + rng.integers(0, 86_400, 3000)}


def two_treated_shops(rng):
    shop = np.arange(4000) // 100
    return {"c1": shop, "g": arms(shop < 2), "y": rng.binomial(1, rng.uniform(0.2, 0.6, 40)[shop])}


def countries(rng):
    """Users were randomised, and the effect differs from one country to the next."""
    columns, country = plain(rng, 6000), rng.integers(0, 200, 6000)
    level, effect = rng.normal(0, 4, (2, 200))[:, country]
    return columns | {
        "c1": [f"k{x}" for x in country],
        "y": columns["y"] + level + effect * (columns["g"] == "b"),
    }


def graded(rng):
    x, y = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 2000).T
    return {"x": x, "y": y, "c1": [f"band {k}" for k in pd.qcut(y, 20, labels=False)]}


def walks(rng):
    return {"c1": dates(200), "x": drifting(rng, 200, 1), "y": drifting(rng, 200, 1)}


def tally(rng):
    cells = pd.MultiIndex.from_product(
        [["no", "yes"], ["a", "b"], list("pqrst")], names=["y", "g", "c1"]
    )
    return dict(cells.to_frame(index=False)) | {"c2": rng.integers(20, 400, 20)}


def poll(rng, name="c1"):
    """The young answer less often, weigh more, and score higher."""
    is_young = rng.random(900) < 0.2
    weight = np.where(is_young, 5, 1) * rng.uniform(0.8, 1.2, 900)
    return {
        "y": is_young + rng.normal(size=900),
        name: weight / weight.mean() if name == "c1" else 1000 * weight,
    }


def attrition(rng):
    columns = plain(rng, 1000)
    is_lost = (columns["g"] == "b") & (columns["y"] < 45)
    return columns | {"y": np.where(is_lost, np.nan, columns["y"])}


def placeholder(rng, value=99_999, rows=1):
    columns = plain(rng, 1500)
    columns["y"][-rows:] = value
    return columns


def repeated_header(rng):
    y = ["0", "1"] * 200
    return {"g": [*"aabb" * 100, "arm"], "y": [*y, "converted"]}


def spreads(rng):
    is_wide = np.arange(1000) < 60
    return {"g": arms(is_wide), "y": rng.normal(size=1000) * np.where(is_wide, 5, 1)}


def people(rng):
    """Ages, bands, countries and a sign-up date all bear on the outcome, and none is a unit."""
    n, age = 3000, rng.integers(18, 80, 3000)
    country, day = rng.integers(0, 25, n), rng.integers(0, 200, n)
    y = age / 10 + rng.normal(size=25)[country] + day / 100 + rng.normal(size=n)
    return plain(
        rng,
        n,
        c1=age,
        c2=[f"k{x}" for x in country],
        c3=dates(200)[day],
        c4=np.arange(n),
        y=y,
        x=age + rng.normal(0, 9, n),
    )


def banded(rng):
    columns = people(rng)
    return columns | {"g": arms(columns["c1"] > 45)}


def factorial(rng):
    dose = np.arange(60) // 10 % 3
    return {
        "c1": np.arange(60),
        "c2": dose,
        "g": arms(np.arange(60) < 30),
        "y": 5 * dose + rng.normal(size=60),
    }


def sorted_by_outcome(rng):
    columns = plain(rng)
    return columns | {"y": np.sort(columns["y"]), "c1": np.arange(400)}


def weekly(rng):
    columns = launch(rng, slope=0)
    return columns | {"y": columns["y"] + 3 * (np.arange(150) % 7 < 2)}


def scores(rng):
    """Many whole-number scores of one ability, some of which the model leaves out."""
    ability = rng.normal(size=2000)
    marks = {f"c{k}": (5 * (2 * ability + rng.normal(size=2000))).round() for k in range(12)}
    return marks | {"x": marks["c0"] + 100, "y": ability + rng.normal(size=2000)}


# The table, the call, the code, and what the better call changes.
FAULTY = {
    "users sorted by day": (visits, WELCH, "repeated_units", {"unit_column": "c2"}),
    "users named in text, and a rate": (purchases, RATES, "repeated_units", {"unit_column": "c2"}),
    "a test that takes no unit": (
        purchases,
        RATES | {"test_id": "fisher_exact_test"},
        "repeated_units",
        {"unit_column": "c2", "test_id": "two_proportion_z_test"},
    ),
    "one group of users": (visits, ONE, "repeated_units", {"unit_column": "c2"}),
    "classes within schools": (
        pupils,
        WELCH | {"unit_column": "c1"},
        "repeated_units",
        {"unit_column": "c2"},
    ),
    "a panel of ten firms": (firms, PEARSON, "repeated_units", {"unit_column": "c1"}),
    "before and after on a trend": (launch, WELCH, "serial_dependence", "analyze_series"),
    "the same by a day's number": (
        lambda rng: launch(rng, np.arange),
        WELCH,
        "serial_dependence",
        "analyze_series",
    ),
    "the same by event": (launch_by_event, WELCH, "serial_dependence", "analyze_series"),
    "a series with memory": (
        lambda rng: launch(rng, slope=0, memory=0.8),
        WELCH,
        "serial_dependence",
        "analyze_series",
    ),
    "the same by US dates": (
        lambda rng: launch(rng, spelled("%m/%d/%Y")),
        WELCH,
        "serial_dependence",
        None,
    ),
    "the same by written dates": (
        lambda rng: launch(rng, spelled("%d %b %Y")),
        WELCH,
        "serial_dependence",
        None,
    ),
    "the same by quarter": (lambda rng: launch(rng, quarters), WELCH, "serial_dependence", None),
    "the same by year and month": (by_year_and_month, WELCH, "serial_dependence", None),
    "the same in seconds": (epoch_seconds, WELCH, "serial_dependence", None),
    "two treated shops": (
        two_treated_shops,
        RATES | {"unit_column": "c1"},
        "few_treated_clusters",
        None,
    ),
    "a placeholder in a seventh of the rows": (
        lambda rng: placeholder(rng, -999, 210),
        WELCH,
        "outliers",
        {"where": [{"column": "y", "op": "gt", "value": -999}]},
    ),
    "a ramp-up": (ramp, RATES, "uneven_allocation", None),
    "two random walks": (walks, PEARSON, "serial_dependence", None),
    "a table of counts": (tally, CHI, "counts_not_rows", {"count_column": "c2"}),
    "weights scaled to one": (poll, ONE, "weights_ignored", {"weight_column": "c1"}),
    "weights known by name": (
        lambda rng: poll(rng, "pweight"),
        ONE,
        "weights_ignored",
        {"weight_column": "pweight"},
    ),
    "an arm that lost its low scores": (attrition, WELCH, "uneven_missingness", None),
    "a placeholder": (
        placeholder,
        WELCH,
        "outliers",
        {"where": [{"column": "y", "op": "lt", "value": 99_999}]},
    ),
    "several below": (
        lambda rng: placeholder(rng, -999, 9),
        WELCH,
        "outliers",
        {"where": [{"column": "y", "op": "gt", "value": -999}]},
    ),
    "a repeated header": (repeated_header, CHI, "stray_group", {"group_values": ["a", "b"]}),
    "a small, wide group": (
        spreads,
        WELCH | {"test_id": "student_t_test"},
        "unequal_variances",
        {"test_id": "welch_t_test"},
    ),
}
HEALTHY = {
    "an experiment with covariates": (people, WELCH),
    "a correlation with covariates": (people, PEARSON),
    "one mean with covariates": (people, ONE),
    "groups cut from a scale": (banded, WELCH),
    "a factorial design with row numbers": (factorial, WELCH),
    "a table sorted by its outcome": (sorted_by_outcome, ONE),
    "users whose rows are not alike": (lambda rng: visits(rng, likeness=0), WELCH),
    "a series without memory": (lambda rng: launch(rng, slope=0), WELCH),
    "an effect that varies by country": (countries, WELCH),
    "scores of one ability": (scores, PEARSON),
    "bands of the outcome": (graded, PEARSON),
    "a rare, dear plan": (
        lambda rng: plain(rng, 3000, y=rng.choice([0, 1.99, 49], 3000, p=[0.8, 0.185, 0.015])),
        WELCH,
    ),
    "a parcel's weight": (
        lambda rng: plain(
            rng, y=(w := rng.lognormal(1, 0.6, 400)) + rng.normal(size=400), weight=w
        ),
        ONE,
    ),
    "a weekly rhythm": (weekly, WELCH),
    "a body's weight": (lambda rng: plain(rng, weight=rng.normal(75, 12, 400).round(1)), WELCH),
    "skewed revenue": (
        lambda rng: plain(rng, 2000, y=rng.lognormal(3, 1.2, 2000) * (rng.random(2000) < 0.3)),
        WELCH,
    ),
    "values missing at random": (
        lambda rng: plain(rng, y=np.where(rng.random(400) < 0.15, np.nan, rng.normal(size=400))),
        WELCH,
    ),
    "a few rated rows with an age": (
        lambda rng: plain(rng, 30, y=rng.integers(1, 6, 30), c1=rng.integers(18, 80, 30)),
        WELCH,
    ),
}

"""A profile is the same from the rows and from the engine, and its figures are the libraries'."""

import math

import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.values import label_of
from tests import conftest
from tests.support.samples import offsets, quarters

STORES = list(conftest.STORES)
SLOWER = {"DuckDbStore": 8, "SparkStore": 25}

LABELS = ["a", "A", "a ", "1", "1.0", " 1", "01", "true", "NA", "", "é", "-3", "10", "9", None]
LABELS += ["9.1", "9.10", "1e1", "12E45"]
FLAGS = ["yes", "no", "NA", "null", " ", "0", None]
WORDS = ["true", " TRUE", "False", "untrue", "NA", "b", "B", None]
NOT_NUMBERS = [None, "", " na ", "12 kg", "1e999", "true"]
TIMES = ["2024-01-02", "2024-01-02T09:30:00", "2024-01-02 10:00:00Z", "2023-12-31 23:59:59.5", None]
TIMES += ["2024-01-01T00:10:00+02:00", "2024-01-02 09:00:00.25 -0400", "2024-01-01 12:00+02"]
ODD_TIMES = ["NA", "2024-02-30", "2024-05", "soon"]


@st.composite
def tables(draw):
    offset = draw(offsets)
    number = (quarters | st.sampled_from([0.0, 1.0])).map(lambda x: x + offset)
    cells = {
        "g": st.sampled_from(draw(st.sampled_from([["b", "a", None], ["1", "1.0", "0", "NA"]]))),
        "label": st.sampled_from(LABELS),
        "flag": st.sampled_from(FLAGS),
        "word": st.sampled_from(WORDS),
        "x": st.one_of(number, number, st.sampled_from([None, math.nan, math.inf])),
        "y": number.map(repr) | number.map(" {:.15e}".format) | st.sampled_from(NOT_NUMBERS),
        "seen": st.sampled_from(TIMES + draw(st.lists(st.sampled_from(ODD_TIMES), max_size=1))),
        "user_id": st.integers(0, 200),
    }
    rows = draw(st.lists(st.fixed_dictionaries(cells), min_size=8, max_size=30))
    return {name: [row[name] for row in rows] for name in cells}


AWKWARD = {
    "g": ["b", "a", None, "a"] * 10,
    "label": (LABELS * 3)[:40],
    "flag": (FLAGS * 6)[:40],
    "word": WORDS * 5,
    "x": [1e12 + (n * n % 11) / 4 if n % 9 else None for n in range(40)],
    "y": [f" {1e9 + n % 13 / 2}" for n in range(34)] + NOT_NUMBERS,
    "seen": TIMES * 5,
    "user_id": list(range(40)),
}


def leaves(value, path=()):
    """Leading rows choose the examples and the spelling of a top value, so only labels count."""
    if not isinstance(value, dict | list):
        return {path: label_of(value) if path[-1] == "value" else value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        at: leaf
        for key, part in parts
        if key not in {"example_values", "hard_limit"}
        for at, leaf in leaves(part, (*path, key)).items()
    }


def few_examples(store):
    slower = SLOWER.get(type(store).__name__)
    return settings(
        max_examples=max(1, settings().max_examples // (slower or 2)),
        phases=[Phase.explicit] if "Spark" in type(store).__name__ else set(Phase) - {Phase.shrink},
    )


@pytest.mark.parametrize("lists_values", [False, True], ids=["many values", "few values"])
def test_the_engine_gives_the_profile_that_the_rows_give(store, lists_values):
    @few_examples(store)
    @example(AWKWARD, "g")
    @given(tables(), st.sampled_from(["g", None]))
    def agrees(columns, by):
        data, arguments = store.holding(**columns), {"columns": [*columns], "grouping_column": by}
        hard = len(columns["g"]) - 1 if lists_values else 2

        found = data.limited(hard=hard).result("profile_table", **arguments)

        expected = leaves(data.result("profile_table", **arguments))
        assert leaves(found) == {
            at: approx(x, rel=1e-12, abs=1e-12) if isinstance(x, float) else x
            for at, x in expected.items()
        }

    agrees()


def described(numbers, offset):
    """The libraries get the numbers without their offset, which would cost them digits."""
    return {
        "minimum": numbers.min() + offset,
        "maximum": numbers.max() + offset,
        "mean": numbers.mean() + offset,
        "median": numbers.median() + offset,
        "first_quartile": numbers.quantile(0.25) + offset,
        "third_quartile": numbers.quantile(0.75) + offset,
        "standard_deviation": numbers.std(),
        "skewness": stats.skew(numbers, bias=False),
    }


@pytest.mark.parametrize("hard", [2, 10_000], ids=["engine", "rows"])
def test_the_figures_are_those_of_pandas_and_scipy(store, hard):
    samples = st.lists(quarters, min_size=3, max_size=20).filter(lambda x: len(set(x)) > 1)

    @few_examples(store)
    @example([1.0, 2.5, 2.5, 40.0], [0.25, 3.0, 7.0, 7.0, 9.0], [5.0], 1e12)
    @given(samples, samples, st.lists(quarters, max_size=3), offsets)
    def agrees(first, second, ungrouped, offset):
        numbers = pd.Series(second + ungrouped + first)
        groups = ["b"] * len(second) + [None] * len(ungrouped) + ["a"] * len(first)
        data = store.holding(g=groups, y=(numbers + offset).tolist()).limited(hard=hard)

        profile = data.profile("y", grouping_column="g")

        a, b = pd.Series(first), pd.Series(second)
        for part, own in zip([profile, *profile["by_group"]], [numbers, a, b], strict=True):
            commonest = own.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            assert part["non_null_count"] == len(own)
            assert part["numeric_summary"] == approx(described(own, offset), rel=1e-15, abs=1e-11)
            assert part["top_values"] == [
                {"value": value + offset, "count": rows} for value, rows in commonest.head().items()
            ]
        assert profile["unique_count"] == numbers.nunique()
        assert profile["standardized_difference"] == approx(
            (a.mean() - b.mean()) / math.sqrt((a.var() + b.var()) / 2), abs=1e-11
        )

    agrees()

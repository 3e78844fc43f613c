"""A receipt's script tells spellings apart, and reads offsets, as the server does."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.support.samples import A, B

STORES = ["sqlite"]

C = [30.0, 34.5, 29.0, 41.0]


@pytest.fixture(scope="module")
def held(store):
    def column(*names):
        return [name for name, ys in zip(names, (A, B, C), strict=True) for _ in ys]

    before = set(store.folder.iterdir())
    data = store.holding(
        y=A + B + C,
        version=column("2.10", "2.1", "10.5"),
        ref=column("1e3", "1000", "1E3"),
        native=column(2.1, 2.9, 3.5),
        price=column("2.50", "3.10", "10.00"),
        at=column("2024-01-01 23:00:00 -0400", "2024-01-02T02:00+02", "2024-01-02 01:00+02:00"),
    )
    [source] = set(store.folder.iterdir()) - before
    return data, str(source)


@pytest.mark.parametrize(
    ("column", "named"),
    [
        ("version", ["2.10", 2.1]),
        ("ref", ["1e3", "1000"]),
        ("native", ["2.10", 2.9]),
        ("price", [2.5, "3.1"]),
    ],
)
def test_groups_and_filters_take_the_same_rows(held, reproduced, column, named):
    data, source = held
    where = [{"column": column, "op": "eq", "value": named[1]}]

    groups = data.test(
        "welch_t_test", outcome_column="y", grouping_column=column, group_values=named
    )
    one = data.test("one_sample_t_test", outcome_column="y", null_value=0, where=where)

    expected = stats.ttest_ind(A, B, equal_var=False).statistic
    assert groups["statistic"] == approx(expected) == reproduced(groups, source)["statistic"]
    assert one["estimate"] == approx(np.mean(B)) == reproduced(one, source)["estimate"]


def test_levels_come_in_the_same_order(held, reproduced):
    data, source = held

    model = data.result("fit_model", model="ols", outcome_column="y", predictors=["version"])

    terms = [x["term"] for x in reproduced(model, source)["coefficients"]]
    assert terms == ["intercept", "version=2.10", "version=10.5"]


def test_offsets_are_filtered_in_utc(held, reproduced):
    data, source = held
    where = [{"column": "at", "op": "ge", "value": "2024-01-02"}]

    result = data.test("one_sample_t_test", outcome_column="y", null_value=0, where=where)

    assert result["estimate"] == approx(np.mean(A + B)) == reproduced(result, source)["estimate"]

"""Some hosts drop the image, so a chart's numbers and words must show its shape."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from stat_agent_mcp.domain.charts.kinds import KINDS

STORES = ["memory", "sqlite", "parquet"]
pytestmark = pytest.mark.usefixtures("drawn")

X, NOISE = np.linspace(-10, 10, 400), np.random.default_rng(0).normal(size=400)


def plotted(store, kind, y, **arguments):
    data = store.holding(x=X.tolist(), y=y.tolist(), g=["a", "b"] * 200)
    return data.result("plot", kind=kind, outcome_column="y", **arguments)


def test_a_scatters_bands_give_the_outcome_in_each_range_of_every_row(store):
    y = X**2 + NOISE * X
    figures = plotted(store, "scatter", y, second_column="x", grouping_column="g")["scatter"]

    for group, own in zip(figures["groups"], (slice(0, None, 2), slice(1, None, 2)), strict=True):
        bands = pd.Series(y[own]).groupby(
            pd.cut(X[own], figures["edges"], right=False), observed=False
        )
        assert group["sizes"] == bands.size().tolist()
        for name, expected in ("means", bands.mean()), ("standard_deviations", bands.std()):
            assert np.array(group[name], float) == approx(expected.to_numpy(), nan_ok=True)


@pytest.mark.parametrize(
    ("y", "bends"),
    [
        (X**2 + NOISE, True),
        (np.exp(X / 2), True),
        (X + 5 * NOISE, False),
        (NOISE, False),
        (X, False),
    ],
    ids=["U", "growth", "line", "noise", "exact"],
)
def test_a_scatter_says_when_its_line_misses_the_shape(store, y, bends):
    summary = plotted(store, "scatter", y, second_column="x")["summary"]

    assert ("straight line" in summary) == bends


def test_the_largest_scatter_keeps_all_its_numbers(store):
    x, y = np.random.default_rng(0).normal(size=(2, 6000)).tolist()
    data = store.holding(x=x, y=y, g=[n % KINDS["scatter"].most_groups for n in range(6000)])

    reply = data.reply(
        "plot",
        table="t",
        kind="scatter",
        outcome_column="y",
        second_column="x",
        grouping_column="g",
    )

    assert (reply["status"], reply.get("cut")) == ("success", None)

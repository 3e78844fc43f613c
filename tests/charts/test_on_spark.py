"""One small case for each need that charts add, since Spark takes seconds over every statement."""

import datetime as dt

import pytest

from stat_agent_mcp.domain.summarising.distributions import (
    BinCountsOf,
    BinMomentsOf,
    BoxesOf,
    FencedRange,
)
from stat_agent_mcp.domain.timeline import number_of_time

STORES = ["spark"]
TIMES = [dt.datetime(2024, 1, 31, 23, 59, 59) + dt.timedelta(seconds=s) for s in range(-2, 3)]
FEBRUARY = (number_of_time("2024-02"),)


@pytest.fixture(scope="module")
def data(store):
    return store.holding(y=[1.0, 2.0, 3.0, 4.0, 100.0], at=TIMES, text=list(map(str, TIMES)))


def test_a_box_has_its_quartiles_and_whiskers(data):
    box = data.summarise(BoxesOf(numbers=("y",))).summary[()]

    assert box.order_statistics.quartiles == [2, 3, 4]
    assert box.whiskers == FencedRange(lowest=1, highest=4, below=0, above=1)


def test_dates_in_text_are_counted_on_their_side_of_an_edge(data):
    need = BinCountsOf(numbers=("text",), times=("text",), edges=FEBRUARY)

    assert data.summarise(need).summary == {(): {0: 3, 1: 2}}


def test_each_period_of_timestamps_has_its_own_moments(data):
    need = BinMomentsOf(numbers=("at", "y"), times=("at",), edges=FEBRUARY)

    bins = data.summarise(need).summary[()]

    assert {i: (m.mean, m.variance) for i, m in bins.items()} == {0: (2, 1), 1: (52, 4608)}

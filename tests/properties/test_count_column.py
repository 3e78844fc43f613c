"""A table of counts gives what the same call gives on the table with each row repeated."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from tests.support.stores import MemoryStore

STORES = ["memory", "sqlite"]
AMOUNTS = ("spend", "before", "after", "age", "days")
FLAGS = ("converted", "clicked", "churned")
NOT_FIGURES = {
    "receipt",
    "extraction",
    "warnings",
    "concerns",
    "assumptions",
    "summary",
    *RowAccount.model_fields,
}


@st.composite
def tallies(draw):
    """The columns of every documented example, with a count for each row."""
    size, columns = draw(st.integers(8, 14)), {}
    for names, cells in (
        (AMOUNTS, st.integers(1, 9).map(lambda k: k / 2)),
        (FLAGS, st.integers(0, 1)),
    ):
        columns |= {name: draw(st.lists(cells, min_size=size, max_size=size)) for name in names}
    counts = draw(
        st.lists(st.sampled_from([1, 3, 7, 12, 0, None]), min_size=size - 2, max_size=size - 2)
    )
    return columns | {"arm": ["AB"[row % 2] for row in range(size)]}, [5, 4, *counts]


def figures(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value} if isinstance(value, int | float) else {f"{path} is {value}": 0}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    parts = (figures(item, f"{path}.{key}") for key, item in items if key not in NOT_FIGURES)
    return {at: figure for part in parts for at, figure in part.items()}


@pytest.mark.parametrize("test_id", CATALOGUE)
@settings(max_examples=max(2, settings().max_examples // 3))
@given(table=tallies())
def test_counted_rows_are_the_expanded_table(store, test_id, table):
    columns, counts = table
    repeated = {
        name: [cell for cell, n in zip(cells, counts, strict=True) for _ in range(n or 0)]
        for name, cells in columns.items()
    }
    call = {"table": "t", "test_id": test_id, **CATALOGUE[test_id].guide.example}

    counted = store.holding(**columns, n=counts).reply("run_test", **call, count_column="n")

    expanded = MemoryStore(None).holding(**repeated).reply("run_test", **call)
    assert counted.get("code") == expanded.get("code") != "internal_error"
    if result := counted.get("result"):
        assert figures(result) == approx(figures(expanded["result"]), rel=1e-7, abs=1e-9)
        assert (result["rows_examined"], result["null_rows_excluded"]) == (
            len(counts),
            counts.count(None),
        )

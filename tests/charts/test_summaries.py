"""What a chart says in words, and when it doubts its own figures."""

import pytest

from stat_agent_mcp.domain import describing
from stat_agent_mcp.domain.checks.caveats import Caveat

STORES = ["memory"]
ROWS = {
    "g": ["a"] * 5 + ["b"] * 5,
    "x": [1, 2, 3, 4, 5] * 2,
    "y": [2, 4, 6, 8, 10, 30, 27, 24, 21, 18],
    "won": [1, 0, 0, 0, 0, 1, 1, 1, 0, 0],
}

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.mark.parametrize(
    ("kind", "arguments", "said"),
    [
        ("box", {}, "The median of 'y' is 24 in 'b' (middle half 21 to 27) against 6 in 'a'"),
        (
            "histogram",
            {"group_values": ["a"]},
            "The median of 'y' is 6 in 'a' (middle half 4 to 8).",
        ),
        ("means", {"outcome_column": "won"}, "The rate of 'won' is 60% in 'b' (95% interval"),
        ("scatter", {"second_column": "x"}, "'y' falls by 3 for each 1 of 'x' in 'b'"),
        ("trend", {"second_column": "x"}, "'y' in 'a' goes from 2 at 1 to 10 at 5"),
    ],
)
def test_a_summary_gives_the_figures_that_are_drawn(store, kind, arguments, said):
    arguments = {"outcome_column": "y", "grouping_column": "g"} | arguments
    assert said in store.holding(**ROWS).result("plot", kind=kind, **arguments)["summary"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("plot", {"kind": "means"}),
        ("plan_experiment", {"metric": "mean", "minimum_effect": 1, "power": 0.8}),
    ],
)
@pytest.mark.parametrize(
    ("code", "largest", "is_serious"),
    [("skew", 9999, False), ("outliers", 150, False), ("outliers", 9999, True)],
)
def test_a_description_is_doubted_only_where_one_value_makes_it(
    store, monkeypatch, tool, arguments, code, largest, is_serious
):
    caveat = Caveat("Far out.", "it is far out", code, {"test_id": "mann_whitney_u_test"})
    monkeypatch.setattr(describing, "unreliable_means", lambda *_: iter([caveat]))

    result = store.holding(y=[*range(60), largest]).result(tool, outcome_column="y", **arguments)

    assert result["concerns"] == [{"code": code, "serious": is_serious, "better_call": None}]
    assert result["summary"].startswith("Do not rely") == is_serious

"""A journal counts a test once, however it was asked for."""

import pytest

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain import journal
from tests.support.experiments import columns_of, visits

STORES = ["sqlite"]
USERS = visits().drop_duplicates("user").assign(copy=lambda x: x.spend)
GROUPS = {"grouping_column": "arm", "group_values": ["old", "new"]}
WELCH = "run_test", {"test_id": "welch_t_test", "outcome_column": "spend", **GROUPS}
RANKS = "run_test", WELCH[1] | {"test_id": "mann_whitney_u_test"}
FISHER = (
    "run_test",
    {"test_id": "fisher_exact_test", "outcome_column": "bought", "success_value": "yes", **GROUPS},
)
ONE_SIDED = "run_test", WELCH[1] | {"alternative": "less"}
CUPED = {"column": "spend", "covariate_column": "before"}
READOUT = (
    "analyze_experiment",
    {
        "grouping_column": "arm",
        "control_value": "old",
        "treatment_values": ["new"],
        "metrics": [CUPED],
    },
)
MODEL = "fit_model", {"model": "ols", "outcome_column": "spend", "predictors": ["before", "pages"]}
SWAPPED = {"group_values": ["new", "old"]}
SAME_ROWS = {"where": [{"column": "user", "op": "ge", "value": 0}]}
OTHER_ROWS = {"where": [{"column": "device", "op": "eq", "value": "desk"}]}


@pytest.fixture(scope="module")
def count(store):
    container = build_container(source="memory:", toolsets="all")
    container.repository.override(store.holding(**columns_of(USERS)).repository)

    def counted(tool, *calls):
        replies = [container.toolbox().call(tool, {"table": "t"} | call) for call in calls]
        assert not any(reply.is_error for reply in replies)
        entries = [journal.Entry(i, 1, None, None, x) for i, x in enumerate(replies, 1)]
        return len(journal.tests_in(entries))

    return counted


@pytest.mark.parametrize(
    ("call", "changes"),
    [
        *((call, SWAPPED) for call in (WELCH, RANKS, FISHER)),
        *((call, x) for call in (WELCH, READOUT, MODEL) for x in ({"alpha": 0.1}, SAME_ROWS)),
        (WELCH, {"alternative": "two_sided", "on_invalid": "exclude", "outcome_column": "SPEND"}),
        (WELCH, {"table": None, "query": "SELECT * FROM t WHERE arm <> 'bold' ORDER BY spend"}),
        (ONE_SIDED, SWAPPED | {"alternative": "greater"}),
        (FISHER, {"success_value": "no"}),
        (READOUT, {"control_value": "new", "treatment_values": ["old"], "chart": True}),
        (READOUT, {"metrics": [CUPED | {"name": "renamed"}], "correction": "none"}),
        (MODEL, {"predictors": ["pages", "before"], "standard_errors": "classical", "chart": True}),
    ],
)
def test_the_same_test_asked_another_way_counts_once(count, call, changes):
    tool, arguments = call
    assert count(tool, arguments, arguments | changes) == count(tool, arguments) > 0


@pytest.mark.parametrize(
    ("call", "changes"),
    [
        *((call, OTHER_ROWS) for call in (WELCH, FISHER, READOUT, MODEL)),
        (WELCH, {"test_id": "student_t_test"}),
        (WELCH, {"outcome_column": "copy"}),
        (WELCH, {"alternative": "less"}),
        (WELCH, {"group_values": ["old", "bold"]}),
        (ONE_SIDED, SWAPPED),
        (READOUT, {"metrics": ["spend"]}),
        (MODEL, {"standard_errors": "hc1"}),
    ],
)
def test_another_test_counts_anew(count, call, changes):
    tool, arguments = call
    assert count(tool, arguments, arguments | changes) == 2 * count(tool, arguments)


def test_a_readout_with_one_more_metric_adds_one_test(count):
    tool, arguments = READOUT
    assert count(tool, arguments, arguments | {"metrics": ["pages", CUPED]}) == 2

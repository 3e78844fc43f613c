"""What a profile reads, and what it does when time or room runs out."""

import json
from contextlib import contextmanager

import pytest
from pytest import approx

from stat_agent_mcp.adapters.sql.repository import SqlSnapshot
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.profiling import MAX_PROFILE_GROUPS
from stat_agent_mcp.domain.wire.results import MAX_REPLY_CHARACTERS

STORES = ["sqlite"]


@contextmanager
def recorded(method):
    """The last argument of each call to a snapshot's method."""
    calls, own = [], getattr(SqlSnapshot, method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SqlSnapshot, method, lambda *given: calls.append(given[-1]) or own(*given))
        yield calls


def test_a_small_table_takes_one_fetch(store):
    data = store.holding(g=["a", "b"] * 5, y=list(range(10)))

    with recorded("fetch") as fetches, recorded("summarise") as needs:
        data.profile("y", grouping_column="g")

    assert (fetches, needs) == ([["y", "g"]], [])


def test_a_table_that_is_too_slow_is_profiled_from_a_spread_repeatable_sample(store, monkeypatch):
    def too_slow(*_):
        raise Deadline(1).error()

    monkeypatch.setattr(SqlSnapshot, "summarise", too_slow)
    data = store.holding(y=list(range(2000))).limited(hard=200)

    profile, again, other = (data.result("profile_table", seed=seed) for seed in (None, 0, 1))

    assert (profile["row_count_considered"], profile["table_row_count"]) == (200, 2000)
    assert profile["columns"][0]["numeric_summary"]["mean"] == approx(1000, abs=150)
    assert profile == again != other
    assert profile["extraction"]["sampled"]
    assert "estimates" in profile["warnings"][-1]
    assert data.error("profile_table", scope="all")["code"] == "timeout"


def test_no_column_is_scanned_for_a_page_that_drops_it(store):
    cells = [f"{'some text ' * 6}{i}" for i in range(6)]
    data = store.holding(**{f"c{i:02}": cells for i in range(60)}).limited(hard=5)

    with recorded("summarise") as needs:
        profile = data.result("profile_table")

    assert len(needs) == len(profile["columns"]) == profile["next_offset"] < 60


@pytest.mark.parametrize("hard", [100, 10_000])
def test_the_most_groups_fit_in_a_reply_and_one_more_is_refused(store, hard):
    rows = range(6 * (MAX_PROFILE_GROUPS + 1))
    data = store.holding(
        y=[-1e-7 / (i + 3) for i in rows],
        note=[f"{i:x>70}"[::-1] for i in rows],
        g=[f"{i // 6:x>70}"[::-1] for i in rows],
        k=[i // 6 for i in rows],
    ).limited(hard=hard)
    where = [{"column": "k", "op": "ge", "value": 1}]

    for offset in (0, 1):
        profile = data.result("profile_table", grouping_column="g", where=where, offset=offset)

        assert (
            len(json.dumps(profile, separators=(",", ":"), ensure_ascii=False))
            < MAX_REPLY_CHARACTERS
        )
        assert "cut" not in profile
        assert len(profile["columns"][0]["by_group"]) == MAX_PROFILE_GROUPS
        assert ["top values" in warning for warning in profile["warnings"]] == [True]
    refusal = data.error("profile_table", grouping_column="g")
    assert (refusal["code"], "at most 50" in refusal["message"]) == ("too_many_groups", True)


@pytest.mark.parametrize("hard", [2, 100])
def test_na_is_a_group_where_other_rows_of_the_table_hold_words(store, hard):
    data = store.holding(country=["NA", "NA", "NA", "FR"], y=[1, 2, 3, 4]).limited(hard=hard)
    where = [{"column": "y", "op": "le", "value": 3}]

    profile = data.result("profile_table", grouping_column="country", where=where)

    assert profile["grouping"]["groups"] == [{"group_value": "NA", "row_count": 3}]


@pytest.mark.parametrize("hard", [2, 100])
def test_a_grouping_column_without_values_gives_no_groups(store, hard):
    data = store.holding(g=[None] * 4, y=[1, 2, 3, 4]).limited(hard=hard)

    profile = data.profile("y", grouping_column="g")

    assert (profile["by_group"], profile["numeric_summary"]["mean"]) == ([], 2.5)

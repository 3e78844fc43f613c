import sqlite3
from collections import Counter
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

from stat_agent_mcp.adapters.sql.engines.duckdb.connection import DuckDbSession
from stat_agent_mcp.adapters.sql.engines.mysql.engine import MySqlSession
from stat_agent_mcp.adapters.sql.engines.postgres.engine import PostgresSession
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.domain.regression.needs import DistinctRowsOf
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.distributions import PointsOf
from stat_agent_mcp.domain.summarising.needs import MomentsOf, RanksOf, RowsOf
from stat_agent_mcp.use_cases.selecting import SelectRows
from tests.support.samples import quarters

sizes = st.integers(0, 30)
limits = st.integers(1, 30)
capped_scopes = st.sampled_from(["first", "sample"])


@given(
    default=st.integers(1),
    hard=st.integers(1),
    requested=st.none() | st.integers(1),
    scope=capped_scopes,
)
def test_the_effective_limit_is_the_request_or_default_clamped(default, hard, requested, scope):
    chosen = RowLimits(default, hard).scope_for(scope, requested)

    assert chosen.requested_limit == (requested or default)
    assert chosen.effective_limit == min(requested or default, hard)


@given(size=sizes, default=limits, hard=limits, requested=st.none() | limits)
def test_first_takes_the_leading_rows_and_is_truncated_exactly_when_rows_remain(
    store, size, default, hard, requested
):
    data = store.holding(y=list(range(size))).limited(
        default=default, hard=hard, capped_by_default=True
    )

    fetched = data.fetch("y", max_rows=requested)

    effective = min(requested or default, hard)
    assert [y for (y,) in fetched.rows] == list(range(size))[:effective]
    assert fetched.extraction.effective_limit == effective
    assert fetched.extraction.truncated == (size > effective)


@given(size=sizes, hard=limits, requested=limits, seed=st.integers(0, 9))
def test_a_sample_is_as_large_as_the_limit_allows_and_repeats_no_row(
    store, size, hard, requested, seed
):
    data = store.holding(y=list(range(size))).limited(hard=hard)

    fetched = data.fetch("y", scope="sample", max_rows=requested, seed=seed)

    drawn = [y for (y,) in fetched.rows]
    assert len(set(drawn)) == len(drawn) == min(size, requested, hard)
    assert fetched.extraction.sampled == (size > len(drawn))
    assert not fetched.extraction.truncated


@given(ys=st.lists(quarters, min_size=2, max_size=30), slack=st.integers(0, 3))
def test_first_equals_all_when_the_limit_covers_the_table(store, ys, slack):
    data, need = store.holding(y=ys), MomentsOf(numbers=("y",))

    first, whole = data.summarise(need, max_rows=len(ys) + slack), data.summarise(need)

    assert first.census == whole.census
    assert first.summary[()].mean == approx(whole.summary[()].mean)
    assert first.summary[()].variance == approx(whole.summary[()].variance)


@pytest.fixture
def handed(monkeypatch):
    """The rows that Python has received from each statement, over all the times that it ran."""
    rows = Counter()

    def counted(sql, row):
        rows[sql] += 1
        return row

    class Connection(sqlite3.Connection):
        """SQLite's session scans and samples on its connections, bypassing its own `execute`."""

        def execute(self, sql, parameters=()):
            rows[sql] += 0
            cursor = self.cursor()
            cursor.row_factory = lambda _, row: counted(sql, row)
            return cursor.execute(sql, parameters)

    def counting(execute):
        def run(session, sql, parameters=()):
            rows[sql] += 0
            return (counted(sql, row) for row in execute(session, sql, parameters))

        return run

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Connection))
    for session in (DuckDbSession, PostgresSession, MySqlSession):
        monkeypatch.setattr(session, "execute", counting(session.execute))
    return rows


def _summarise_unless_too_many(data, selection, need):
    try:
        data.summarise(selection, need)
    except StatError as error:
        if error.code != Code.TOO_MANY_ROWS:
            raise


@pytest.mark.parametrize("engine", ["sqlite", "parquet", "postgres", "mysql"])
@pytest.mark.parametrize("scope", ["all", "first", "sample"])
def test_no_statement_hands_python_more_than_the_limit_and_a_sentinel(
    store_named, handed, engine, scope
):
    needs = [
        kind(numbers=("y",)) for kind in (MomentsOf, RanksOf, RowsOf, PointsOf, DistinctRowsOf)
    ]

    @settings(max_examples=max(1, settings().max_examples // (1 if engine == "sqlite" else 8)))
    @example(size=30, hard=5, requested=20)
    @example(size=30, hard=20, requested=5)
    @given(size=sizes, hard=limits, requested=limits)
    def check(size, hard, requested):
        cap = None if scope == "all" else requested
        table = store_named(engine).holding(y=list(range(size)))
        with table.repository.read(Deadline(300)) as data:
            arguments = RowArguments(table="t", scope=scope, max_rows=cap)
            selection = SelectRows(RowLimits(hard=hard))(data, arguments)
            for need in needs:
                handed.clear()
                before = len(data.provenance(selection.table).statements)
                _summarise_unless_too_many(data, selection, need)
                assert set(data.provenance(selection.table).statements[before:]) <= set(handed)
                assert max(handed.values(), default=0) <= min(cap or hard, hard) + 1

    check()

"""Putting simulated columns in SQLite, and analysing them there."""

import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from stat_agent_mcp.adapters.charts.charts import MatplotlibCharts
from stat_agent_mcp.adapters.sql.engines.sqlite.engine import SqliteEngine
from stat_agent_mcp.adapters.sql.repository import SqlRepository
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.domain.procedures import sampling
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.use_cases.analyze_experiment import AnalyzeExperiment, AnalyzeExperimentRequest
from stat_agent_mcp.use_cases.fit_model import FitModel, FitModelRequest
from stat_agent_mcp.use_cases.run_test import RunTest, RunTestRequest
from stat_agent_mcp.use_cases.selecting import SelectRows

SECONDS = 60


@contextmanager
def stored(columns):
    """A repository with one table, `t`. SQLite stores NaN as null."""
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)
    names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join("?" * len(columns))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.sqlite3")
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            database.execute(f"CREATE TABLE t ({names})")
            database.executemany(f"INSERT INTO t VALUES ({marks})", rows)
        yield SqlRepository(SqliteEngine(path))


def analysed(columns, arguments, hard_limit=RowLimits.hard):
    """The result of the use case that takes these arguments."""
    select, charts = SelectRows(RowLimits(hard=hard_limit)), MatplotlibCharts("png")
    with stored(columns) as repository:
        if "test_id" in arguments:
            use_case, request = RunTest(repository, select), RunTestRequest
        elif "model" in arguments:
            use_case, request = FitModel(repository, select, charts), FitModelRequest
        else:
            use_case = AnalyzeExperiment(repository, select, charts)
            request = AnalyzeExperimentRequest
        return use_case(request(table="t", **arguments), Deadline(SECONDS))


def figures(columns, arguments):
    """Like `analysed`, but a test skips its checks and receipt, which halves its time."""
    if "test_id" not in arguments:
        return analysed(columns, arguments)
    own = dict(arguments)
    test = CATALOGUE[own.pop("test_id")](**own)
    with stored(columns) as repository, repository.read(Deadline(SECONDS)) as data:
        selection = SelectRows(RowLimits())(data, RowArguments(table="t"))
        read = sampling.read(test, lambda need: data.summarise(selection, need))
        return sampling.conclude(test, read)

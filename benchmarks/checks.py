"""What the checks of rows add to a first call on 5M rows: `python -m benchmarks.checks`.

It needs TEST_POSTGRES_URL from `.ci/services`, and prints the table in docs/performance.md.
"""

import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psycopg

from stat_agent_mcp import open_source
from stat_agent_mcp.domain.libraries import warm_up
from stat_agent_mcp.use_cases.examining import Examination

ROWS, RUNS = 5_000_000, 3
WELCH = {"outcome_column": "spend", "grouping_column": "arm", "group_values": ["B", "A"]}


def trial():
    """Two columns that the test reads, and three that only the checks do."""
    random = np.random.default_rng(0)
    days = pd.date_range("2025-01-01", periods=60).strftime("%Y-%m-%d").to_numpy()
    spend = random.gamma(4, 12.5, ROWS).round(2)
    return pd.DataFrame(
        {
            "visitor": random.permutation(ROWS),
            "day": days[random.integers(0, 60, ROWS)],
            "arm": random.choice(["A", "B", "C"], ROWS),
            "spend": np.where(random.random(ROWS) < 0.02, np.nan, spend),
            "minutes": random.gamma(2, 3, ROWS).round(1),
        }
    )


def sources(folder):
    frame, url = trial(), os.environ["TEST_POSTGRES_URL"]
    frame.to_parquet(folder / "checked.parquet", index=False)
    frame.to_csv(folder / "checked.csv", index=False)
    with closing(sqlite3.connect(folder / "checked.db")) as database:
        frame.to_sql("checked", database, index=False, chunksize=100_000)
    with psycopg.connect(url, autocommit=True) as server:
        server.execute("DROP TABLE IF EXISTS checked")
        server.execute(
            "CREATE TABLE checked (visitor int8, day date, arm text, spend float8, minutes float8)"
        )
        with server.cursor().copy("COPY checked FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write((folder / "checked.csv").read_bytes())
        server.execute("VACUUM ANALYZE checked")
    files = {"SQLite": "checked.db", "CSV": "checked.csv", "Parquet": "checked.parquet"}
    return {"PostgreSQL": url} | {name: folder / file for name, file in files.items()}


def first_call(source):
    """Seconds in all, and of those in the checks. A new source has kept nothing."""
    spent, understand = [], Examination.understand

    def timed(*arguments):
        start = time.perf_counter()
        caveats = understand(*arguments)
        spent.append(time.perf_counter() - start)
        return caveats

    data = open_source(source, timeout_seconds=300)
    with patch.object(Examination, "understand", timed):
        start = time.perf_counter()
        data.run_test("welch_t_test", table="checked", **WELCH)
        return time.perf_counter() - start, sum(spent)


def main():
    warm_up()
    print("| Source | Without the checks | The checks | They add |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources(Path(folder)).items():
            runs = [first_call(source) for _ in range(RUNS)]
            whole, checks = map(statistics.median, zip(*runs, strict=True))
            rest = whole - checks
            print(f"| {name} | {rest:.2f} s | {checks:.2f} s | {checks / rest:.0%} |", flush=True)


if __name__ == "__main__":
    main()

"""The demo's tables, the same on every machine, as frames or as a new SQLite file."""

from __future__ import annotations

import math
import os
import random
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.selection import Row

TRUE_REVENUE_LIFTS = {"control": 0.0, "one_page": 0.06, "new_colour": 0.0}
"""Of `checkout_experiment`. No arm changes anything else."""


def create_demo(path: Path) -> bool:
    """Publish the database whole or not at all. Returns False if something is there already."""
    try:
        if path.exists():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".demo-") as folder:
            draft = Path(folder, "draft.sqlite3")
            _write(draft)
            try:
                os.link(draft, path)  # Unlike a rename, a link never replaces a file.
            except FileExistsError:
                return False
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise connection_failure(
            f"The demo database could not be written ({cause}). Choose a writable local folder."
        ) from error
    return True


def _write(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        for table in demo_tables():
            columns = ", ".join(
                f"{name} {definition}" for name, definition in table.columns.items()
            )
            marks = ", ".join("?" * len(table.columns))
            database.execute(f"CREATE TABLE {table.name} ({columns})")
            database.executemany(f"INSERT INTO {table.name} VALUES ({marks})", table.rows)
        if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("it failed its integrity check")


@dataclass(frozen=True)
class DemoTable:
    name: str
    columns: dict[str, str]
    """Each column's SQL definition."""
    rows: list[Row]


def demo_tables() -> list[DemoTable]:
    return [_experiment_results(), _checkout_experiment()]


def demo_frames() -> dict[str, pd.DataFrame]:
    return {
        table.name: pd.DataFrame(table.rows, columns=list(table.columns), dtype=object)
        for table in demo_tables()
    }


def _checkout_experiment() -> DemoTable:
    draw = random.Random(0).random  # The one method whose stream Python promises to keep.

    def noise(spread: float) -> float:
        return math.exp(spread * NormalDist().inv_cdf(draw()))

    rows: list[Row] = []
    for user in range(1, 12_001):
        arm = list(TRUE_REVENUE_LIFTS)[int(3 * draw())]
        device, habit = (
            ("mobile", 30 * noise(0.4)) if draw() < 0.6 else ("desktop", 40 * noise(0.4))
        )
        before, revenue = habit * noise(0.25), habit * noise(0.25) * (1 + TRUE_REVENUE_LIFTS[arm])
        sessions = 1 + int(6 * draw())
        orders = 1 + sum(draw() < 0.3 for _ in range(sessions - 1))
        subscribed = int(draw() < 0.12)
        rows.append(
            (user, arm, device, round(before, 2), round(revenue, 2), sessions, orders, subscribed)
        )
    columns = {
        "user_id": "INTEGER PRIMARY KEY",
        "arm": "TEXT NOT NULL",
        "device": "TEXT NOT NULL",
        **dict.fromkeys(("revenue_before", "revenue"), "REAL"),
        **dict.fromkeys(("sessions", "orders", "subscribed"), "INTEGER"),
    }
    return DemoTable("checkout_experiment", columns, rows)


def _experiment_results() -> DemoTable:
    rows: list[Row] = []
    for variant, typical_balance, conversions in (("A", 1000, 6), ("B", 1090, 10)):
        for i in range(20):
            balance = None if i == 4 else typical_balance + 17.25 * (i * 7 % 20 - 10)
            # Times 7 shuffles 0..18, so conversions are scattered and their count is exact.
            converted = None if i == 19 else int(i * 7 % 19 < conversions)
            rows.append((len(rows) + 1, variant, balance, converted))
    columns = {
        "record_id": "INTEGER PRIMARY KEY",
        "variant": "TEXT NOT NULL",
        "account_balance": "REAL",
        "converted": "INTEGER",
    }
    return DemoTable("experiment_results", columns, rows)

"""The demo's tables, the same on every machine, as frames or as a new SQLite file."""

from __future__ import annotations

import datetime as dt
import math
import os
import random
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from pathlib import Path
from statistics import NormalDist

from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.selection import Row

TRUE_REVENUE_LIFTS = {"control": 0.0, "one_page": 0.06, "new_colour": 0.0}
"""Of `checkout_experiment`. No arm changes anything else."""
TRUE_PURCHASE_LIFT = 0.2
"""Of the arm `banner` in `banner_assignments`, from exposure on. It changes nothing else."""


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


@cache
def demo_tables() -> list[DemoTable]:
    return [_experiment_results(), _checkout_experiment(), *_banner_experiment()]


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


def _banner_experiment() -> list[DemoTable]:
    """Users enter over three weeks. Their events run from two weeks before those to one after."""
    draw, start = random.Random(1).random, dt.datetime(2025, 3, 3)

    def noise(spread: float) -> float:
        return math.exp(spread * NormalDist().inv_cdf(draw()))

    def time(days: float) -> str:
        return (start + dt.timedelta(days=days)).isoformat(" ", "seconds")

    def days_of_events(per_day: float) -> Iterator[float]:
        day = -14.0
        while (day := day - math.log(1 - draw()) / per_day) < 25:
            yield day

    exposures: list[Row] = []
    events: list[Row] = []
    for user in range(1, 4001):
        arm, exposed = "banner" if draw() < 0.5 else "control", 21 * draw()
        platform, habit, network = "app" if draw() < 0.4 else "web", noise(0.7), noise(0.25)
        # Users who come back are logged again.
        seen = [exposed, *([exposed + 3 * draw()] if draw() < 0.2 else [])]
        exposures += [(user, arm, time(day), platform) for day in seen]
        for day in days_of_events(0.2 * habit):
            lift = TRUE_PURCHASE_LIFT * (arm == "banner" and day >= exposed)
            if draw() < 0.5 * (1 + lift):
                events.append((user, "purchase", time(day), round(25 * noise(0.5), 2), None))
            if draw() < 0.5:
                events.append(
                    (user, "page_load", time(day), None, round(400 * network * noise(0.2)))
                )
    unit, moment = {"user_id": "INTEGER NOT NULL"}, "TIMESTAMP NOT NULL"
    assignments = unit | {"arm": "TEXT NOT NULL", "exposed_at": moment, "platform": "TEXT"}
    log = unit | {"event": "TEXT NOT NULL", "at": moment, "amount": "REAL", "load_ms": "INTEGER"}
    return [
        DemoTable("banner_assignments", assignments, sorted(exposures, key=itemgetter(2))),
        DemoTable("shop_events", log, sorted(events, key=itemgetter(2))),
    ]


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

"""The demo's generated tables. They are the same on every machine."""

import datetime as dt
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from statistics import NormalDist

from stat_agent_mcp.domain.selection import Row

TRUE_REVENUE_LIFTS = {"control": 0.0, "one_page": 0.06, "new_colour": 0.0}
"""Of `checkout_experiment`. No arm changes anything else."""
TRUE_PURCHASE_LIFT = 0.2
"""Of the arm `banner` in `banner_assignments`, from exposure on. It changes nothing else."""
TRUE_LAUNCH_LIFT = 0.15
"""Of `daily_signups`, from 2025-05-05 on."""


@dataclass(frozen=True)
class DemoTable:
    name: str
    columns: dict[str, str]
    """Each column's SQL definition."""
    rows: list[Row]


def _noise(draw: Callable[[], float], spread: float) -> float:
    return math.exp(spread * NormalDist().inv_cdf(draw()))


def checkout_experiment() -> DemoTable:
    draw = random.Random(0).random  # The one method whose stream Python promises to keep.
    noise = partial(_noise, draw)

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


def banner_experiment() -> list[DemoTable]:
    """Users enter over three weeks. Their events run from two weeks before those to one after."""
    draw, start = random.Random(1).random, dt.datetime(2025, 3, 3)
    noise = partial(_noise, draw)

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


def experiment_results() -> DemoTable:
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


def sessions() -> DemoTable:
    """Three weeks. In the second, ads bring more of the visits. In the third, safari breaks."""
    draw, rows = random.Random(5).random, list[Row]()
    for _ in range(15_000):
        week, weekday = divmod(int(21 * draw()), 7)
        channel = (
            "ads" if draw() < (0.4 if week == 1 else 0.15) else ("search", "email")[draw() < 0.3]
        )
        browser = ("chrome", "chrome", "safari", "firefox")[int(4 * draw())]
        chance = {"ads": 0.04, "search": 0.2, "email": 0.28}[channel]
        chance *= 0.3 if (week, browser) == (2, "safari") else 1
        day = dt.date(2025, 6, 2) + dt.timedelta(weeks=week, days=weekday)
        device = ("phone", "desktop")[draw() < 0.4]
        rows.append((day.isoformat(), channel, browser, device, int(draw() < chance)))
    columns = {"day": "DATE", **dict.fromkeys(("channel", "browser", "device"), "TEXT")}
    return DemoTable(
        "sessions", columns | {"converted": "INTEGER"}, sorted(rows, key=itemgetter(0))
    )


def daily_signups() -> DemoTable:
    """A trend, quiet weekends, noise that lingers, an outage on 2025-03-12 and then a launch."""
    draw, rows, luck = random.Random(3).random, list[Row](), 1.0
    for days in range(154):
        day, luck = dt.date(2025, 1, 6) + dt.timedelta(days), luck**0.5 * _noise(draw, 0.03)
        level = 400 * 1.002**days * (0.75 if day.weekday() > 4 else 1) * luck
        level *= (1 + TRUE_LAUNCH_LIFT * (day >= dt.date(2025, 5, 5))) * (0.7 if days == 65 else 1)
        rows.append((day.isoformat(), round(level)))
    return DemoTable("daily_signups", {"day": "DATE", "signups": "INTEGER"}, rows)


def subscriptions() -> DemoTable:
    """Half a year. Monthly plans end twice as fast as annual ones, and all cohorts are alike."""
    draw, rows, first = random.Random(4).random, list[Row](), dt.date(2025, 1, 1)
    for customer in range(1, 2001):
        plan, start = ("monthly", "annual")[draw() < 0.4], int(181 * draw())
        end = start + math.ceil(-math.log(1 - draw()) * (100 if plan == "monthly" else 200))
        started, cancelled = ((first + dt.timedelta(days)).isoformat() for days in (start, end))
        rows.append((customer, plan, started, cancelled if end < 181 else None))
    columns = {"customer_id": "INTEGER PRIMARY KEY", "plan": "TEXT"}
    return DemoTable(
        "subscriptions", columns | dict.fromkeys(("started", "cancelled"), "DATE"), rows
    )

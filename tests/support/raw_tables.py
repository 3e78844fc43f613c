"""A generated experiment as assignments and events, and its roll-up by pandas."""

import numpy as np
import pandas as pd

from tests.support.experiments import ARMS, columns_of

START = pd.Timestamp("2024-02-20")  # The windows cross a leap day and the end of a month.
RAW = ARMS | {"unit_column": "user", "exposure_time_column": "seen"}
PURCHASES = {"table": "log", "time_column": "at", "filter_column": "what", "filter_value": "buy"}
REVENUE = PURCHASES | {"name": "revenue", "column": "amount"}
ORDERS = PURCHASES | {"name": "orders", "aggregate": "count"}
BOUGHT = PURCHASES | {"name": "bought", "aggregate": "any"}


def raw_tables(users=400, seed=0):
    """Some users are logged twice, a few of those in another arm, and some events are others'."""
    random = np.random.default_rng(seed)

    def times(low, high, size):
        microseconds = random.integers(low * 86_400 * 10**6, high * 86_400 * 10**6, size)
        return START + pd.to_timedelta(microseconds, "us")

    first = pd.DataFrame(
        {
            "user": np.arange(users),
            "arm": random.choice(["old", "new"], users),
            "seen": times(0, 14, users),
            "device": random.choice(["phone", "desk"], users),
            "age": random.integers(18, 80, users),
        }
    )
    again = first[first.user % 4 == 0].assign(device="tablet")
    again["seen"] += pd.Timedelta(hours=30)
    again.loc[again.user % 100 == 0, "arm"] = again.arm.map({"old": "new", "new": "old"})
    owners = np.repeat(np.arange(users + 20), random.poisson(random.gamma(2, 4, users + 20)))
    what = random.choice(["buy", "view"], len(owners))
    amount = random.gamma(4, 5, len(owners)).round(2)
    log = pd.DataFrame(
        {
            "user": owners,
            "what": what,
            "at": times(-10, 17, len(owners)),
            "amount": np.where((what == "buy") & (random.random(len(owners)) < 0.98), amount, None),
            "items": random.integers(1, 5, len(owners)),
        }
    )
    assigned = pd.concat([first, again]).sample(frac=1, random_state=seed)
    return assigned.reset_index(drop=True), log


def held(store, assigned, log):
    return store.holding_tables({"assigned": _cells(assigned), "log": _cells(log)})


def _cells(frame):
    return {
        name: [x.to_pydatetime() if isinstance(x, pd.Timestamp) else x for x in cells]
        for name, cells in columns_of(frame).items()
    }


def units_of(assigned, log, window_days=None, as_of=None):
    """The users that count, each with the `end` of its window."""
    is_in_one_arm = assigned.groupby("user").arm.transform("nunique") == 1
    units = assigned[is_in_one_arm].sort_values("seen").drop_duplicates("user").set_index("user")
    latest = pd.Timestamp(as_of) if as_of else max(assigned.seen.max(), log["at"].max())
    if window_days:
        units["end"] = units.seen + pd.Timedelta(days=window_days)
        return units[units.end <= latest]
    units["end"] = latest if as_of else pd.Timestamp.max
    return units[units.seen < units.end]


def purchases_of(units, log):
    return log[log.what == "buy"].astype({"amount": float}).merge(units, on="user")


def rolled_up(assigned, log, pre_period_days=0, **calendar):
    units = units_of(assigned, log, **calendar)
    bought = purchases_of(units, log)
    after = bought[bought["at"].between(bought.seen, bought.end, "left")].groupby("user")
    start = bought.seen - pd.Timedelta(days=pre_period_days)
    before = bought[bought["at"].between(start, bought.seen, "left")].groupby("user")
    totals = {
        "revenue": after.amount.sum(),
        "orders": after.size(),
        "items": after["items"].sum(),
        "bought": after.size().clip(upper=1),
        "revenue_before": before.amount.sum(),
    }
    return units.assign(**{x: own.reindex(units.index, fill_value=0) for x, own in totals.items()})

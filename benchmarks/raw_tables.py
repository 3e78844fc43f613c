"""A readout from 1M units and 20M events, beside pandas: `python -m benchmarks.raw_tables`."""

import statistics

import duckdb
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import data
from benchmarks.host import Host
from benchmarks.peers import timed

UNITS, EVENTS, WINDOW_DAYS = 1_000_000, 20_000_000, 7
PURCHASES = {"table": "events", "time_column": "at", "filter_column": "event"}
PURCHASES["filter_value"] = "purchase"
READOUT = {
    "table": "assignments",
    "grouping_column": "arm",
    "control_value": "A",
    "unit_column": "user_id",
    "exposure_time_column": "seen",
    "window_days": WINDOW_DAYS,
}
REVENUE, BOUGHT = PURCHASES | {"column": "amount"}, PURCHASES | {"aggregate": "any"}
THIRD_METRICS = {"Purchases": PURCHASES, "All events": {"table": "events", "time_column": "at"}}
"""What the third metric counts decides how many events must be joined."""


def folder():
    """Events are in time order, as a log's are, and a quarter of them are purchases."""
    path, random = data.FOLDER / "raw", np.random.default_rng(0)

    def times(first_day, last_day, size):
        seconds = np.sort(random.integers(first_day * 86_400, last_day * 86_400, size))
        return np.datetime64("2025-03-01", "us") + seconds.astype("timedelta64[s]")

    if not (path / "events.parquet").exists():
        path.mkdir(parents=True, exist_ok=True)
        arms = {"user_id": random.permutation(UNITS), "arm": random.choice(["A", "B"], UNITS)}
        pd.DataFrame(arms | {"seen": times(0, 21, UNITS)}).to_parquet(path / "assignments.parquet")
        is_purchase = random.random(EVENTS) < 0.25
        events = {
            "user_id": random.integers(0, UNITS, EVENTS),
            "event": np.where(is_purchase, "purchase", "view"),
            "at": times(-7, 28, EVENTS),
            "amount": np.where(is_purchase, random.gamma(2, 15, EVENTS).round(2), np.nan),
        }
        pd.DataFrame(events).to_parquet(path / "events.parquet")
    return path


def with_pandas(path, only_purchases):
    assigned, events = (pd.read_parquet(path / f"{x}.parquet") for x in ("assignments", "events"))
    units = assigned.sort_values("seen").drop_duplicates("user_id").set_index("user_id")
    window = pd.Timedelta(days=WINDOW_DAYS)
    units = units[units.seen + window <= max(units.seen.max(), events["at"].max())]
    events = events[events.event == "purchase"] if only_purchases else events
    joined = events.merge(units.seen, on="user_id")
    used = joined[(joined["at"] >= joined.seen) & (joined["at"] < joined.seen + window)]
    purchases = used[used.event == "purchase"].groupby("user_id").amount
    totals = purchases.sum(), purchases.size().clip(upper=1), used.groupby("user_id").size()
    metrics = (x.reindex(units.index, fill_value=0) for x in totals)
    is_b = units.arm == "B"
    return [stats.ttest_ind(x[is_b], x[~is_b], equal_var=False).pvalue for x in metrics]


def bare_join(path, only_purchases):
    """DuckDB's floor: one sum for each unit, with no other metric, check or account."""
    statement = f"""
        SELECT sum(x) FROM (
            SELECT sum(amount * (e.at BETWEEN seen AND seen + INTERVAL {WINDOW_DAYS} DAY)::INT) x
            FROM read_parquet(?) e
            JOIN (SELECT user_id, min(seen) seen FROM read_parquet(?) GROUP BY ALL) USING (user_id)
            {"WHERE event = 'purchase'" if only_purchases else ""} GROUP BY user_id)
    """
    duckdb.execute(statement, [f"{path}/{x}.parquet" for x in ("events", "assignments")]).fetchall()


def row(path, name, third):
    seconds, megabytes = [], []
    for _ in range(5):
        with Host(path, STAT_MCP_TOOLSETS="core,analysis") as host:
            host.await_idle()
            metrics = [REVENUE, BOUGHT, third]
            result, taken = host.timed_call("analyze_experiment", **READOUT, metrics=metrics)
            seconds.append(taken)
            megabytes.append(host.peak_megabytes())
    expected, theirs = timed(lambda: with_pandas(path, third is PURCHASES))
    np.testing.assert_allclose([x["p_value"] for x in result["comparisons"]], expected, rtol=1e-6)
    ours, (_, floor) = (
        statistics.median(seconds),
        timed(lambda: bare_join(path, third is PURCHASES)),
    )
    return (
        f"| {name} | {ours:.2f} s | {max(megabytes):.0f} MB | {theirs:.2f} s "
        f"({theirs / ours:.1f}×) | {floor:.2f} s |"
    )


def main():
    print("| Joined | First call | Peak memory | pandas | Bare join |\n|---|--:|--:|--:|--:|")
    for name, third in THIRD_METRICS.items():
        print(row(folder(), name, third), flush=True)


if __name__ == "__main__":
    main()

"""The everyday questions on 5M rows, beside pandas: `python -m benchmarks.questions.speed`."""

import itertools
import statistics

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.host import Host
from benchmarks.peers import timed

ROWS, USERS, DAYS = 5_000_000, 500_000, 84
LEVELS = {"device": 3, "channel": 5, "browser": 6, "country": 20}
LEVELS |= {"plan": 4, "language": 8, "page": 12, "version": 5}
MIDDLE = "2025-02-17"


def sessions():
    """Twelve weeks in time order. In the second half, one browser converts less."""
    path, random = data.FOLDER / "sessions" / "sessions.parquet", np.random.default_rng(0)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        seconds = np.sort(random.integers(0, DAYS * 86_400, ROWS))
        frame = pd.DataFrame({"at": np.datetime64("2025-01-06", "us") + seconds * 1_000_000})
        frame["user_id"] = (random.random(ROWS) * USERS * (seconds + 1) / seconds[-1]).astype(int)
        for name, levels in LEVELS.items():
            frame[name] = random.choice([f"{name} {k}" for k in range(levels)], ROWS)
        is_broken = (frame["at"] >= MIDDLE) & (frame.browser == "browser 0")
        frame["converted"] = (random.random(ROWS) < 0.1 - 0.02 * is_broken).astype(int)
        frame.assign(spend=random.gamma(2, 15, ROWS).round(2)).to_parquet(path)
    return path


def weeks_of(frame):
    return (frame["at"] - pd.Timestamp("2025-01-06")).dt.days // 7


def summary(path):
    frame = pd.read_parquet(path, columns=["at", "channel", "spend", "converted"])
    groups = frame.groupby([weeks_of(frame), "channel"])
    found = groups.agg({"spend": ["size", "mean", "std"], "converted": "mean"})
    return found["spend", "mean"].tolist()


def triangle(path):
    frame = pd.read_parquet(path, columns=["at", "user_id"])
    active = pd.DataFrame({"user": frame.user_id, "week": weeks_of(frame)}).drop_duplicates()
    cohort = active.groupby("user").week.transform("min")
    counts = active.groupby([cohort, active.week - cohort]).size().unstack()
    return (counts[1] / counts[0]).dropna().tolist()


def groupings(path):
    """Each column and pair, on either side. Categories are pandas' quickest keys."""
    frame = pd.read_parquet(path, columns=["at", "converted", *LEVELS])
    frame = frame.astype(dict.fromkeys(LEVELS, "category")).assign(side=frame["at"] >= MIDDLE)
    for columns in (x for size in (1, 2) for x in itertools.combinations(LEVELS, size)):
        frame.groupby(["side", *columns], observed=True).converted.agg(["sum", "size"])
    return frame.groupby("side").converted.mean().tolist()


MEASURES = [{"function": "count"}, {"function": "mean", "column": "spend"}]
MEASURES += [{"function": "rate", "column": "converted"}]
QUESTIONS = [
    (
        "summarize_table",
        {"measures": MEASURES, "group_by": ["channel"], "period": "week"},
        summary,
        lambda result: [row[3] for row in result["rows"]],
    ),
    (
        "analyze_retention",
        {"unit_column": "user_id", "cohort_period": "week"},
        triangle,
        lambda result: [x["retention"][0]["estimate"] for x in result["groups"][:-1]],
    ),
    (
        "explain_change",
        {"function": "rate", "outcome_column": "converted", "dimensions": [*LEVELS]}
        | {"before": ["2025-01-06", MIDDLE], "after": [MIDDLE, "2025-03-31"]},
        groupings,
        lambda result: [result["before_value"], result["after_value"]],
    ),
]


def row(path, tool, arguments, peer, figures):
    seconds, megabytes = [], []
    for _ in range(3):
        with Host(path, STAT_MCP_TOOLSETS="core,analysis") as host:
            host.await_idle()
            result, taken = host.timed_call(tool, table="sessions", time_column="at", **arguments)
            seconds.append(taken)
            megabytes.append(host.peak_megabytes())
    (expected, theirs), ours = timed(lambda: peer(path), 3), statistics.median(seconds)
    np.testing.assert_allclose(figures(result), expected)
    return (
        f"| `{tool}` | {ours:.2f} s | {max(megabytes):.0f} MB | {theirs:.2f} s "
        f"({theirs / ours:.1f}×) |"
    )


if __name__ == "__main__":
    for question in QUESTIONS:
        print(row(sessions(), *question), flush=True)

"""The peers' side: `python peers.py PEER WORK SOURCE` prints an answer and its seconds, as JSON.

It imports nothing of ours, since tea-tasting runs in an environment of its own.
"""

import io
import json
import sqlite3
import statistics
import sys
import time
from functools import partial

METRICS = ["spend", "sessions", "orders", "minutes", "converted"]
PREDICTORS = ["sessions", "orders", "minutes"]


def timed(work, repeats=5):
    """The answer and the median seconds, which ignores a cold first run. Slow work repeats less."""
    seconds = []
    while len(seconds) < repeats and (len(seconds) < 3 or sum(seconds) < 10):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return answer, statistics.median(seconds)


def connect(source):
    if source.startswith("postgres"):
        import psycopg

        return psycopg.connect(source)
    return sqlite3.connect(source)


def read(source, columns):
    """Only the columns that the work needs."""
    import pandas as pd

    if source.endswith(".parquet"):
        return pd.read_parquet(source, columns=columns)
    if source.endswith(".csv"):
        return pd.read_csv(source, usecols=columns)
    return pd.read_sql(f"SELECT {', '.join(columns)} FROM trial", connect(source))


def with_pandas(work, source):
    import statsmodels.api as sm
    from scipy import stats

    welch = partial(stats.ttest_ind, equal_var=False)

    def p_values(test, metrics, arms):
        frame = read(source, ["arm", *metrics])
        control, *others = (frame[frame.arm == arm] for arm in arms)
        return [test(x[m].dropna(), control[m].dropna()).pvalue for m in metrics for x in others]

    def robust_errors():
        frame = read(source, ["spend", *PREDICTORS]).dropna()
        return list(sm.OLS(frame.pop("spend"), sm.add_constant(frame)).fit(cov_type="HC1").bse)

    def medians():
        from matplotlib import cbook, figure

        groups = read(source, ["arm", "spend"]).dropna().groupby("arm").spend
        boxes = cbook.boxplot_stats([values.to_numpy() for _, values in groups])
        (chart := figure.Figure()).subplots().bxp(boxes, showfliers=False)
        chart.savefig(io.BytesIO(), format="png")
        return [box["med"] for box in boxes]

    def distinct_counts():
        frame, counts = read(source, ["day", "arm", *METRICS]), []
        for name, column in frame.items():
            counts.append(len(column.value_counts()))
            column.describe(), column.skew() if name in METRICS else (column.min(), column.max())
        return counts

    return {
        "welch": partial(p_values, welch, ["spend"], "AB"),
        "ranks": partial(p_values, stats.mannwhitneyu, ["spend"], "AB"),
        "untied ranks": partial(p_values, stats.mannwhitneyu, ["minutes"], "AB"),
        "readout": partial(p_values, welch, METRICS, "ABC"),
        "ols": robust_errors,
        "box": medians,
        "profile": distinct_counts,
    }[work]


def with_tea_tasting(work, source):
    """Through Ibis, so that it too aggregates in the engine."""
    import ibis
    import tea_tasting

    if source.endswith(".parquet"):
        table = ibis.duckdb.connect().read_parquet(source)
    elif source.startswith("postgres"):
        table = ibis.postgres.from_connection(connect(source)).table("trial")
    else:
        table = ibis.sqlite.connect(source).table("trial")
    metrics, arms = (METRICS, "BC") if work == "readout" else (["spend"], "B")
    table = table.filter(table.spend.notnull())  # It takes no missing values.
    experiment = tea_tasting.Experiment({x: tea_tasting.Mean(x) for x in metrics}, variant="arm")

    def run():
        results = experiment.analyze(table, control="A", all_variants=True)
        return [results["A", arm]["spend"].pvalue for arm in arms]

    return run


def bare_scan(work, source):
    """The engine's floor: one sum on an open connection, or DuckDB's own copy of a CSV."""
    if not source.endswith((".parquet", ".csv")):
        database = connect(source)
        return lambda: database.execute("SELECT sum(spend) FROM trial").fetchall() and []
    import duckdb

    if source.endswith(".csv"):
        return lambda: duckdb.read_csv(source).write_parquet(f"{source}.copy") or []
    return lambda: (
        duckdb.execute("SELECT sum(spend) FROM read_parquet(?)", [source]).fetchall() and []
    )


if __name__ == "__main__":
    peers = {"pandas": with_pandas, "tea-tasting": with_tea_tasting, "scan": bare_scan}
    print(json.dumps(timed(peers[sys.argv[1]](*sys.argv[2:]))))

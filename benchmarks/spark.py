"""How Spark's workers share a test: `python -m benchmarks.spark`, after `.ci/services start`."""

import os
import time
import warnings

import httpx2
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import data
from benchmarks.host import Host
from benchmarks.speed import CALLS

ROWS = 400_000  # The scratch cluster is tuned to start quickly, not to scan.
_STATUS_LAG_SECONDS = 3


def work_done():
    """The tasks and seconds of each executor so far, as the cluster reports them."""
    time.sleep(_STATUS_LAG_SECONDS)
    with httpx2.Client(base_url=f"{os.environ['TEST_SPARK_UI']}/api/v1", trust_env=False) as api:
        application = api.get("/applications").json()[0]["id"]
        executors = api.get(f"/applications/{application}/executors").json()
    return {
        x["id"]: np.array([x["completedTasks"], x["totalDuration"] / 1000])
        for x in executors
        if x["id"] != "driver"
    }


def main(spark):
    folder = data.split_parquet_folder(ROWS)
    spark.sql(f"CREATE TABLE IF NOT EXISTS shared_trial USING parquet LOCATION '{folder}'")
    frame = pd.read_parquet(folder).dropna()
    b, a = (frame.spend[frame.arm == arm] for arm in "BA")
    tests = {"welch": stats.ttest_ind(b, a, equal_var=False), "ranks": stats.mannwhitneyu(b, a)}
    print("| Test | Seconds | First worker | Second worker |\n|---|--:|--:|--:|")
    with Host(os.environ["TEST_SPARK_URL"]) as host:
        for work, expected in tests.items():
            arguments = {"table": "shared_trial", **CALLS[work][1][0]}
            host.call("run_test", **arguments)
            before, started = work_done(), time.perf_counter()
            result = host.call("run_test", **arguments)
            seconds, after = time.perf_counter() - started, work_done()
            if not np.isclose(result["p_value"], expected.pvalue, rtol=1e-6, atol=0):
                raise SystemExit(f"We say {result['p_value']}, and SciPy says {expected.pvalue}")
            shares = ("{:.0f} tasks, {:.1f} s".format(*after[x] - before[x]) for x in sorted(after))
            print(f"| {result['test_name']} | {seconds:.1f} | {' | '.join(shares)} |")
    spark.sql("DROP TABLE shared_trial")


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    from pyspark.sql.connect.session import SparkSession

    main(SparkSession(os.environ["TEST_SPARK_URL"]))

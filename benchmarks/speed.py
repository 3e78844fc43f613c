"""The server beside its peers, in one run: `python -m benchmarks.speed`.

It needs TEST_POSTGRES_URL from `.ci/services`, and `python3.12` (or PEER_PYTHON) for tea-tasting.
It rewrites the table in docs/performance.md: all of it, or the rows that its arguments match.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.host import Host
from benchmarks.peers import METRICS, PREDICTORS, timed

ROWS = 5_000_000
PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
MARK = "<!-- speed -->"
PAIRS = [list(pair) for pair in ("BA", "CA", "CB", "AB", "AC", "BC")]


def two_arms(test_id, outcome):
    asked = {"test_id": test_id, "outcome_column": outcome, "grouping_column": "arm"}
    return "run_test", [asked | {"group_values": pair} for pair in PAIRS]


def in_each_order(tool, argument, values, **others):
    orders = islice(permutations(values), len(PAIRS))
    return tool, [others | {argument: list(order)} for order in orders]


CALLS = {
    "welch": two_arms("welch_t_test", "spend"),
    "ranks": two_arms("mann_whitney_u_test", "spend"),
    "untied ranks": two_arms("mann_whitney_u_test", "minutes"),
    "readout": in_each_order(
        "analyze_experiment", "metrics", METRICS, grouping_column="arm", control_value="A"
    ),
    "ols": in_each_order(
        "fit_model", "predictors", PREDICTORS,
        model="ols", outcome_column="spend", standard_errors="hc1",
    ),
    "box": in_each_order(
        "plot", "group_values", "ABC", kind="box", outcome_column="spend", grouping_column="arm"
    ),
    "profile": ("profile_table", [{}]),
}  # fmt: skip
"""The first question, and others on the same columns that no saved summary answers."""
HEADING = (
    "| Work | First call | Another question | Peak memory | pandas | tea-tasting | Bare scan |\n"
    "|---|--:|--:|--:|--:|--:|--:|"
)


def postgres(rows, times=1):
    return data.postgres_database(os.environ["TEST_POSTGRES_URL"], rows, times)


@dataclass(frozen=True)
class Case:
    name: str
    work: str
    source: object
    peers: tuple = ("pandas",)
    first_calls: int = 3

    def row(self):
        source = str(self.source(ROWS))
        result, first, later, megabytes = self._ours(source)
        ours = [statistics.median(seconds) for seconds in (first, later) if seconds]
        peers = [self._peer(x, source, figures_in(result), ours) for x in ("pandas", "tea-tasting")]
        times = [f"{seconds:.3g} s" for seconds in ours] + [""] * (2 - len(ours))
        scan = run_peer("scan", self.work, source)[1]
        cells = [self.name, *times, f"{megabytes:.0f} MB", *peers, f"{scan:.2g} s"]
        return f"| {' | '.join(cells)} |"

    def _ours(self, source):
        tool, (question, *others) = CALLS[self.work]
        first = []
        for turn in range(self.first_calls):
            with Host(source, STAT_MCP_TOOLSETS="core,analysis") as host:
                host.await_idle()
                result, seconds = host.timed_call(tool, table="trial", **question)
                first.append(seconds)
                if not turn:
                    later = [host.timed_call(tool, table="trial", **x)[1] for x in others]
                    megabytes = host.peak_megabytes()
        return result, first, later, megabytes

    def _peer(self, name, source, figures, ours):
        if name not in self.peers:
            return ""
        theirs, seconds = run_peer(name, self.work, source)
        if not np.allclose(figures[: len(theirs)], theirs, rtol=1e-6, atol=0):
            raise SystemExit(f"{self.name}: we say {figures}, and {name} says {theirs}")
        return f"{seconds:.3g} s ({', '.join(f'{seconds / own:.1f}×' for own in ours)})"


BOTH = ("pandas", "tea-tasting")
CASES = [
    Case("SQLite: Welch", "welch", data.sqlite_file, BOTH),
    Case("SQLite: Mann-Whitney", "ranks", data.sqlite_file),
    Case("SQLite: robust OLS", "ols", data.sqlite_file),
    Case("SQLite: box plot", "box", data.sqlite_file),
    Case("SQLite: readout of 5 metrics", "readout", data.sqlite_file),
    Case("Parquet: Welch", "welch", data.parquet_file, BOTH),
    Case("Parquet: readout of 5 metrics", "readout", data.parquet_file, BOTH),
    Case("Parquet: Mann-Whitney without ties", "untied ranks", data.parquet_file),
    Case("Parquet: profile", "profile", data.parquet_file),
    Case("PostgreSQL: Welch", "welch", postgres, BOTH),
    Case("PostgreSQL: Mann-Whitney", "ranks", postgres),
    Case("PostgreSQL: robust OLS", "ols", postgres),
    Case("CSV: Welch", "welch", data.csv_file),
    Case("SQLite, 50M rows: Welch", "welch", partial(data.sqlite_file, times=10), (), 1),
    Case("PostgreSQL, 50M rows: Welch", "welch", partial(postgres, times=10), (), 1),
]


def figures_in(result):
    if "coefficients" in result:
        return [term["standard_error"] for term in result["coefficients"]]
    if "box" in result:
        return [group["median"] for group in result["box"]["groups"]]
    if "columns" in result:
        return [column["unique_count"] for column in result["columns"]]
    return [x["p_value"] for x in result["comparisons"] or [result]]


def run_peer(name, work, source):
    python = peer_python() if name == "tea-tasting" else sys.executable
    command = [python, "-W", "ignore", Path(__file__).with_name("peers.py"), name, work, source]
    return json.loads(subprocess.check_output(command))


def peer_python():
    folder = data.FOLDER / "peer"
    if not (folder / "ready").exists():
        subprocess.check_call([os.environ.get("PEER_PYTHON", "python3.12"), "-m", "venv", folder])
        packages = [
            "tea-tasting>=2,<3",
            "ibis-framework[duckdb,sqlite,postgres]",
            "psycopg[binary]",
        ]
        subprocess.check_call([folder / "bin" / "pip", "install", "--quiet", *packages])
        (folder / "ready").touch()
    return folder / "bin" / "python"


def small_calls():
    demo = data.FOLDER / "demo.sqlite3"
    subprocess.run(
        [sys.executable, "-m", "stat_agent_mcp", "create-demo", demo], capture_output=True
    )
    starts, imports = [], []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.check_call([sys.executable, "-c", "import mcp.server"])
        imports.append(time.perf_counter() - started)
        started = time.perf_counter()
        with Host(demo):
            starts.append(time.perf_counter() - started)
    with Host(demo, STAT_MCP_CACHE="off") as host:
        host.await_idle()
        columns = {"outcome_column": "account_balance", "grouping_column": "variant"}
        welch = CALLS["welch"][1][0] | columns | {"table": "experiment_results"}
        _, warm = timed(lambda: host.call("run_test", **welch), 200)
    start, floor = statistics.median(starts), statistics.median(imports)
    return (
        f"From start to `tools/list` takes {start:.2f} s, which is {start / floor:.2f}× the "
        f"{floor:.2f} s of "
        '`python -c "import mcp.server"`.\n'
        f"With no reuse, a test on the demo table takes {1000 * warm:.1f} ms."
    )


def main(patterns):
    data.FOLDER.mkdir(parents=True, exist_ok=True)
    before, old, after = PAGE.read_text(encoding="utf-8").split(MARK)
    table, _, sentences = old.strip().partition("\n\n")
    parts = {row.split("|")[1].strip(): row for row in table.splitlines()} | {"start": sentences}
    for name, measure in ({case.name: case.row for case in CASES} | {"start": small_calls}).items():
        if not patterns or any(re.fullmatch(pattern, name) for pattern in patterns):
            parts[name] = measure()
            print(parts[name], flush=True)
    lines = [
        "",
        HEADING,
        *(parts[x.name] for x in CASES if x.name in parts),
        "",
        parts["start"],
        "",
    ]
    PAGE.write_text(MARK.join([before, "\n".join(lines), after]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Results that commit 67c3290 gave on `long_cells.py`, before any engine cut a cell."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from stat_agent_mcp.domain.verification import compare
from tests.released.long_cells import long_columns
from tests.released.test_stored_receipts import rerun
from tests.support.databases import caller_at

STORES = ["sqlite", "parquet", "postgres", "mysql"]
LINES = (Path(__file__).parent / "long_cells.jsonl").read_text(encoding="utf-8").splitlines()
STORED = {line["name"]: line["result"] for line in map(json.loads, LINES)}


def changed(data, names=STORED):
    found = {name: compare(STORED[name], rerun(data, STORED[name])) for name in names}
    return [name for name, x in found.items() if x.data_changed or x.answer_changed]


def test_results_on_long_labels_still_verify(store):
    assert changed(store.holding(**long_columns())) == []


def test_in_a_utf_16_file_they_verify_until_the_end_of_a_label_changes(tmp_path):
    columns, names = long_columns(), ["first, longer", "anova, longer"]
    with closing(sqlite3.connect(path := tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA encoding = 'UTF-16'; PRAGMA synchronous = OFF;"
            f"CREATE TABLE t ({', '.join(columns)})"
        )
        database.executemany(
            "INSERT INTO t VALUES (?, ?, ?, ?)", zip(*columns.values(), strict=True)
        )
        before = changed(caller_at(str(path)), names)
        database.execute("UPDATE t SET longer = replace(longer, 'c', 'd')")

    assert (before, changed(caller_at(str(path)), names)) == ([], names)

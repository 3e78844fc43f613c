"""A program that writes one statement's rows as Parquet files. `copying` runs it.

It has a process of its own because ADBC brings its own SQLite, and two of those in one process
drop each other's locks. It imports nothing of ours, so that it starts at once.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
from arro3 import core, io

_BATCH_ROWS, _GROUP_ROWS, _PART_BYTES = 2048, 250_000, 16_000_000


def export(uri: str, sql: str, prefix: str, most_bytes: int) -> None:
    """The first row only shows ADBC the types. A later cell of another type is an error."""
    statement = adbc.AdbcStatement(adbc.AdbcConnection(adbc_driver_sqlite.connect(uri)))
    for opening in ("PRAGMA query_only = ON", "BEGIN", "PRAGMA schema_version"):
        statement.set_sql_query(opening)
        statement.execute_update()
    print(flush=True)  # The snapshot is fixed.
    statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)})
    statement.set_sql_query(sql)
    rows = core.RecordBatchReader.from_arrow(statement.execute_query()[0])
    for number, part in enumerate(_parts(rows)):
        path = Path(f"{prefix}-{number:06}.parquet")
        io.write_parquet(core.Table.from_batches(part), path, max_row_group_size=_GROUP_ROWS)
        if (most_bytes := most_bytes - path.stat().st_size) < 0:
            sys.exit("The copy does not fit.")


def _parts(rows: core.RecordBatchReader) -> Iterator[list[core.RecordBatch]]:
    first = rows.read_next_batch()
    part, size = [first.slice(1, first.num_rows - 1)], first.nbytes
    for batch in rows:
        if size > _PART_BYTES:
            yield part
            part, size = [], 0
        part.append(batch)
        size += batch.nbytes
    yield part


if __name__ == "__main__":
    export(**json.load(sys.stdin))

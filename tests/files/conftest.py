import json
from dataclasses import dataclass

import duckdb
import pandas as pd
import pytest

from stat_agent_mcp.adapters.files.finding import find_tables
from stat_agent_mcp.adapters.files.preparing import Preparer
from stat_agent_mcp.adapters.scripts.rows import label, missing
from stat_agent_mcp.adapters.sql.engines.duckdb.files_script import load_files
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError


@dataclass
class Read:
    columns: dict
    types: dict
    warnings: str
    refusals: dict
    comments: dict


@pytest.fixture
def preparer():
    preparer = Preparer()
    yield preparer
    preparer.close()


@pytest.fixture
def read(tmp_path, preparer):
    """Reads a table of `tmp_path`, and checks that a standalone script gets the same values."""

    def read(content=None, name="data.csv", table=None):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        tables = find_tables(tmp_path)
        prepared = preparer.prepare(tables[table or next(iter(tables))], Deadline(60))
        keys = prepared.dataset.keys if prepared.dataset else ()
        cursor = duckdb.connect().execute(
            f"SELECT {', '.join(['*', *keys])} "
            "FROM read_parquet(?, union_by_name = true, hive_partitioning = false)",
            [[str(path) for path in prepared.files]],
        )
        types = {name: str(kind) for name, kind, *_ in cursor.description}
        rows = cursor.fetchall()
        columns = {name: [row[n] for row in rows] for n, name in enumerate(types)}
        reading = json.dumps(prepared.reading)
        assert tmp_path.name not in reading
        frame = load_files(tmp_path, table, json.loads(reading))
        ours = pd.DataFrame(columns, dtype=object)
        assert meanings(frame) == meanings(ours)
        warnings = " ".join(prepared.warnings)
        return Read(columns, types, warnings, prepared.refusals, prepared.comments)

    return read


@pytest.fixture
def refused(read, tmp_path):
    def refused(*arguments, **options):
        with pytest.raises(StatError) as caught:
            read(*arguments, **options)
        assert caught.value.code is Code.UNREADABLE_SOURCE
        assert tmp_path.name not in caught.value.message
        return caught.value.message

    return refused


def meanings(frame):
    return {
        name: [
            None if is_missing else label(cell)
            for cell, is_missing in zip(column, missing(column), strict=True)
        ]
        for name, column in frame.items()
    }

"""A folder of Parquet parts or Hive partitions, as one table that is read where it lies."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import duckdb

from stat_agent_mcp.adapters.files import formats
from stat_agent_mcp.adapters.files.conversion import Conversion, glob_literal, identifier, literal
from stat_agent_mcp.adapters.files.file_table import Dataset, Unreadable, parts_of
from stat_agent_mcp.adapters.files.native import report_durations
from stat_agent_mcp.domain.values import listed

MOST_PARTS = 20_000
_NO_VALUE = {"__HIVE_DEFAULT_PARTITION__", "NULL", ""}
_PART = re.compile(r"(part|chunk)[-_.]?[0-9].*|data_[0-9]{1,3}\..*|[0-9a-f_-]{20,}\..*")
_NUMBERING = re.compile(r"[0-9a-f]{8,}|[0-9]+")
_LAKES = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_KEY_TYPES = {
    "BIGINT": r"0|-?[1-9][0-9]{0,17}",
    "DATE": r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])",
    "BOOLEAN": "true|false",
}


def is_dataset(folder: Path, *, is_source: bool = False) -> bool:
    """The source holds tables of its own, so there files with like names are no sign of parts."""
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    names = [path.name for path in paths if path.suffix.lower() in formats.PARQUET]
    if folder.suffix.lower() in formats.PARQUET or _lake(folder):
        return True
    if partition := next((x for x in paths if "=" in x.name and x.is_dir()), None):
        return next(partition.rglob("*.parquet"), None) is not None
    if len(names) < max(len(paths), 1 + is_source):
        return False
    are_alike = len({_NUMBERING.sub("", name) for name in names}) == 1
    return all(map(_PART.fullmatch, names)) or (are_alike and not is_source)


def read(conversion: Conversion) -> Path:
    folder = conversion.table.path.absolute()
    parts = _parts(conversion, folder)
    rows = f"read_parquet([{', '.join(map(glob_literal, parts))}], hive_partitioning = false"
    try:
        stored = conversion.fetch(f"DESCRIBE FROM {rows}, union_by_name = true)")
        [(layouts,)] = conversion.fetch(
            "SELECT count(DISTINCT layout) FROM (SELECT list(name ORDER BY name) AS layout FROM "
            f"parquet_schema([{', '.join(map(glob_literal, parts))}]) WHERE type IS NOT NULL "
            "GROUP BY file_name)"
        )
    except duckdb.Error as error:
        raise Unreadable("one of its parts is damaged or still being written.") from error
    if layouts > 1:
        conversion.warn(
            "The parts do not all have the same columns. Where one lacks a column, its rows are "
            "missing there."
        )
    names = [column[0] for column in stored]
    keys = _keys([part.relative_to(folder).parent for part in parts], names)
    if keys and "file_index" in map(str.lower, [*names, *keys]):
        raise Unreadable("a partitioned table cannot have a column file_index. Rename it.")
    conversion.reading |= {"format": "dataset", "columns": [*names, *keys]}
    conversion.reading["rules"] = {
        name: {"type": _type(x), "date": "ISO8601"} for name, x in keys.items()
    }
    conversion.dataset = Dataset(tuple(parts), tuple(map(_column, keys, keys.values())))
    report_durations(conversion, parts[0])
    return folder


def _lake(folder: Path) -> str | None:
    is_iceberg = any(folder.glob("metadata/*.metadata.json"))
    logs = (x for x in _LAKES if (folder / x).is_dir() and (x != "metadata" or is_iceberg))
    return _LAKES.get(next(logs, ""))


def _parts(conversion: Conversion, folder: Path) -> list[Path]:
    if lake := _lake(folder):
        raise Unreadable(
            f"it is {lake} table, whose files include deleted rows. Export it as plain Parquet."
        )
    files = parts_of(folder)
    parts = [path for path in files if path.suffix.lower() in formats.PARQUET]
    parts = [x for x in parts if "=" in str(x.parent.relative_to(folder))] or parts
    if not parts:
        raise Unreadable("it holds no .parquet file.")
    if len(parts) > MOST_PARTS:
        raise Unreadable(f"it has over {MOST_PARTS:,} parts. Write it in fewer.")
    if others := sorted(x.name for x in set(files) - set(parts)):
        conversion.warn(f"Files that are not among its parts were left out: {listed(others, 3)}.")
    return parts


def _keys(folders: Sequence[Path], stored: Sequence[str]) -> dict[str, list[str | None]]:
    """Each part's value of each key. DuckDB's own reading would take folders above the table's."""
    pairs = [
        {
            unquote(key): value
            for key, is_pair, value in (x.partition("=") for x in names)
            if is_pair
        }
        for names in (folder.parts for folder in folders)
    ]
    taken = {"", *map(str.lower, stored)}
    return {
        key: [None if (x := own.get(key, "")) in _NO_VALUE else unquote(x) for own in pairs]
        for key in dict.fromkeys(key for own in pairs for key in own if key.lower() not in taken)
    }


def _type(values: Sequence[str | None]) -> str:
    present = set(filter(None, values))
    fitting = (x for x, form in _KEY_TYPES.items() if all(re.fullmatch(form, y) for y in present))
    return next(fitting, "VARCHAR")


def _column(name: str, values: Sequence[str | None]) -> str:
    cells = ", ".join("NULL" if value is None else literal(value) for value in values)
    return f"TRY_CAST([{cells}] AS {_type(values)}[])[file_index::BIGINT + 1] AS {identifier(name)}"

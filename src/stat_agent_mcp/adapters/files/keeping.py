"""Converted files that outlast the process, so that the next one need not read them again."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.copy_store import CopyStore
from stat_agent_mcp.adapters.files.conversion import connect, parquet_rows
from stat_agent_mcp.adapters.files.file_table import FileTable, Prepared
from stat_agent_mcp.domain.names import is_secret

SMALLEST_BYTES = 1_000_000
_PARQUET = "table.parquet"
_FINDINGS = ("warnings", "comments", "reading", "refusals", "case_weight")


def kept_or_converted(
    store: CopyStore, table: FileTable, version: str, convert: Callable[[], Prepared]
) -> Prepared:
    """`convert` must fail if the file is no longer at that version."""
    version = f"{version} {_rules()}"
    store.remove_others(repr(table), version)
    for copy in store.find(repr(table), version):
        if _columns(copy.folder / _PARQUET):
            copy.mark_used()
            findings = {**copy.manifest, "warnings": tuple(copy.manifest["warnings"])}
            return Prepared(copy.folder / _PARQUET, **findings)
        copy.remove()
    prepared = convert()
    with suppress(OSError):  # The conversion serves this process all the same.
        if _is_worth_keeping(table, prepared, store.most_bytes):
            with store.draft() as folder:
                shutil.copyfile(prepared.parquet, folder / _PARQUET)
                findings = {name: getattr(prepared, name) for name in _FINDINGS}
                store.keep(folder, repr(table), version, findings)
    return prepared


def forget(store: CopyStore, table: FileTable) -> None:
    store.remove_others(repr(table))


def _is_worth_keeping(table: FileTable, prepared: Prepared, most_bytes: int) -> bool:
    if prepared.parquet == table.path or table.path.stat().st_size < SMALLEST_BYTES:
        return False
    names = _columns(prepared.parquet)
    fits = prepared.parquet.stat().st_size <= most_bytes
    return bool(names) and fits and not any(map(is_secret, names))


def _columns(parquet: Path) -> list[str]:
    """None, if the file is damaged."""
    with suppress(duckdb.Error), closing(connect()) as connection:
        return connection.sql(f"FROM {parquet_rows(parquet)}").columns
    return []


@cache
def _rules() -> str:
    """Another release may read the same file differently, and must not take this one's copy."""
    modules = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, modules))).hexdigest()

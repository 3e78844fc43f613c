"""DuckDB, over a database file or over data files."""

import os
from contextlib import suppress
from pathlib import Path

from stat_agent_mcp.adapters.files import formats
from stat_agent_mcp.adapters.sql import engines
from stat_agent_mcp.domain.queries import DescribedGrammar


def _is_data(path: Path) -> bool:
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
    if path.suffix.lower() in formats.UNREAD:  # So that the refusal can name its format.
        with suppress(OSError), path.open("rb") as file:
            start = file.read(16)
            return not start.startswith(b"SQLite format 3") and start[8:12] != b"DUCK"
    return is_folder or path.suffix.lower() in formats.SUFFIXES - formats.DATABASE


def _is_database(path: Path) -> bool:
    with suppress(OSError):
        try:
            with path.open("rb") as file:  # Like SQLite's, its name may end in .db.
                if file.read(12)[8:] == b"DUCK":
                    return True
        except PermissionError:
            # On Windows a DuckDB writer shuts every reader out, which SQLite never does.
            if os.access(path, os.R_OK) and "sqlite" not in path.suffix.lower():
                return True
    return path.suffix.lower() in formats.DATABASE


GRAMMAR = DescribedGrammar.declare("duckdb", display_name="DuckDB")
_RULES = engines.GuardRules(
    grammar=GRAMMAR,
    comment=f"--{engines.REST_OF_LINE}|{engines.NESTED_BLOCK_COMMENT}",
    forbidden_functions=r"nextval|currval|setseed|getenv|getvariable|current_setting|write_log|"
    r"sleep_ms|json_(serialize|execute)_\w+|pg_(get|sleep)\w*|get_block_size|duckdb_\w+",
    table_functions=r"\w*generate_series|range|unnest|explode|repeat|json_(each|tree)",
    sized_functions=r"repeat|[lr]?pad|\w*generate_series|range|(list|array)_resize|bitstring",
    ignores_case=True,
)
ENGINES = [
    engines.EngineDeclaration(name="files", recognises=_is_data, guard_rules=_RULES),
    engines.EngineDeclaration(
        name="duckdb", recognises=_is_database, has_schemas=True, guard_rules=_RULES
    ),
]

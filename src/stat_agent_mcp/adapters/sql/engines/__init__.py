"""A folder per database. Its `__init__.py` lists `ENGINES`, which start-up reads: import no driver.

Its `ENGINE_script.py` holds the loader for receipts' scripts.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stat_agent_mcp.domain.queries import Grammar

REST_OF_LINE = r"[^\r\n]*(?:\r?\n|\Z)"
FLAT_BLOCK_COMMENT = r"/\*(?:(?!\*/).)*\*/"
NESTED_BLOCK_COMMENT = r"/\*(?:(?!\*/|/\*).|/\*(?:(?!\*/|/\*).)*\*/)*+\*/"


@dataclass(frozen=True, kw_only=True)
class GuardRules:
    """How the guard reads a caller's SQL. The patterns match whole lower-case names."""

    grammar: Grammar
    comment: str
    """The comments that the engine and sqlglot are sure to end at the same place."""
    forbidden_functions: str
    table_functions: str
    """What may stand in FROM, by sqlglot's name for it."""
    sized_functions: str = ""
    """Those that build a value of a given size in our process, past the engine's memory limit."""
    ignores_case: bool = False
    lowers_unquoted_names: bool = False
    system_prefixes: tuple[str, ...] = ()
    """Without a schema, a name that starts so may mean one of the engine's own tables."""
    dummy_table: str | None = None
    """What stands for no table, as in `SELECT 1 FROM dual`."""
    dot_calls_functions: bool = False
    """Whether `x.f` means `f(x)` where there is no such column."""
    in_reads_tables: bool = False
    """Whether `x IN name` reads a whole table."""
    ctes_see_each_other: bool = False
    """Whether a CTE can read itself and those after it, without RECURSIVE."""


@dataclass(frozen=True, kw_only=True)
class EngineDeclaration:
    name: str
    """As the container and receipts know it."""
    url_schemes: tuple[str, ...] = ()
    """A server's, with the usual one first."""
    recognises: Callable[[Path], bool] = lambda path: False
    """Whether a path is for this engine. The first engine to say so gets it."""
    driver: str | None = None
    """The module that it needs, if that is not always installed."""
    extra: str = ""
    """The extra that installs the driver."""
    has_schemas: bool = False
    guard_rules: GuardRules | None = None
    """None for an engine without a read-only mode, which runs no caller's SQL."""


@cache
def declared_engines() -> dict[str, EngineDeclaration]:
    folders = (found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)
    packages = (importlib.import_module(f"{__name__}.{folder}") for folder in folders)
    return {engine.name: engine for package in packages for engine in package.ENGINES}


def guard_rules(grammar: Grammar) -> GuardRules:
    declared = (engine.guard_rules for engine in declared_engines().values())
    own, *others = (rules for rules in declared if rules and rules.grammar == grammar)
    if any(rules != own for rules in others):
        raise ValueError(f"Engines that share the grammar {grammar} must share its guard rules")
    return own

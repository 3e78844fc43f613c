"""A read-only MCP server for statistical tests on a user's own data, and its Python API."""

import sys
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from stat_agent_mcp._moved import Finder

sys.meta_path.insert(0, Finder())

__version__ = version("stat-agent-mcp")
__all__ = [
    "ChangeResult", "Code", "DataSource", "ExperimentPlan", "ExperimentResult", "FittedModel",
    "PlotResult", "RetentionResult", "SeriesResult", "StatError", "TableList", "TableProfile",
    "TableSummary", "TestResult", "from_frame", "open_source",
]  # fmt: skip

if TYPE_CHECKING:
    from stat_agent_mcp.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, since the server starts without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.api"), name)

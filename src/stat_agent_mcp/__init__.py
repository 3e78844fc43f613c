"""A read-only MCP server for statistical tests on a user's own data, and its Python API."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

__version__ = version("stat-agent-mcp")
__all__ = [
    "Code",
    "DataSource",
    "ExperimentPlan",
    "ExperimentResult",
    "FittedModel",
    "PlotResult",
    "StatError",
    "TableList",
    "TableProfile",
    "TestResult",
    "from_frame",
    "open_source",
]

if TYPE_CHECKING:
    from stat_agent_mcp.api import DataSource, from_frame, open_source
    from stat_agent_mcp.domain.errors import Code, StatError
    from stat_agent_mcp.use_cases.analyze_experiment import ExperimentResult
    from stat_agent_mcp.use_cases.fit_model import FittedModel
    from stat_agent_mcp.use_cases.list_tables import TableList
    from stat_agent_mcp.use_cases.plan_experiment import ExperimentPlan
    from stat_agent_mcp.use_cases.plot import PlotResult
    from stat_agent_mcp.use_cases.profile_table import TableProfile
    from stat_agent_mcp.use_cases.run_test import TestResult
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, since the server starts without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.api"), name)

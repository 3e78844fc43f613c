"""The `analysis` toolset: the jobs that take more than one test. Each module here adds its own."""

import pkgutil

from stat_agent_mcp.adapters.tools.tool import tools_of

TOOLS = [tool for x in pkgutil.iter_modules(__path__) for tool in tools_of(f"analysis.{x.name}")]

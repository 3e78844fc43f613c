"""Spark, through Spark Connect."""

import warnings

from stat_agent_mcp.adapters.sql.engines import EngineDeclaration

# Here, because the client warns as soon as it is imported. Its faults reach us as errors.
warnings.filterwarnings("ignore", module="pyspark")

ENGINES = [
    EngineDeclaration(
        name="spark", url_schemes=("sc",), driver="pyspark", extra="spark", has_schemas=True
    )
]

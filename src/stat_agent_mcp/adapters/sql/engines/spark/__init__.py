"""Spark, through Spark Connect."""

import warnings

from stat_agent_mcp.adapters.sql.engines import EngineDeclaration

# Here, because the client says so as soon as it is imported.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

ENGINES = [
    EngineDeclaration(
        name="spark", url_schemes=("sc",), driver="pyspark", extra="spark", has_schemas=True
    )
]

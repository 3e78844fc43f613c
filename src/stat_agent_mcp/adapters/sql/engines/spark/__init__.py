"""Spark, through Spark Connect."""

from stat_agent_mcp.adapters.sql.engines import EngineDeclaration

ENGINES = [
    EngineDeclaration(
        name="spark", url_schemes=("sc",), driver="pyspark", extra="spark", has_schemas=True
    )
]

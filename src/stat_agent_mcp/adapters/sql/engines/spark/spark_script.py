"""How a receipt's script reads Spark."""

import re
from contextlib import suppress

import pandas as pd
from pyspark.errors import AnalysisException
from pyspark.sql.connect.session import SparkSession

from stat_agent_mcp.adapters.scripts.rows import Json
from stat_agent_mcp.adapters.scripts.sources import backquoted


def load_spark(source: str, table: str, reading: Json) -> pd.DataFrame:
    """The table must fit in this machine's memory."""

    def cell(name: str, kind: str) -> str:
        """A 32-bit float is its shortest decimal, and a timestamp is in UTC."""
        if kind == "float":
            return f"CAST(CAST({name} AS STRING) AS DOUBLE)"
        if kind.startswith("timestamp"):
            return f"CAST({name} AS TIMESTAMP_NTZ)"
        if kind.startswith("interval") and kind.endswith(("year", "month")):
            months = f"CAST(CAST({name} AS INTERVAL MONTH) AS BIGINT)"
            return f"({months} div 12 * 8766 + {months} % 12 * 720) * INTERVAL '1' HOUR"
        is_plain = re.fullmatch(r"\w*int|double|decimal.*|boolean|date|binary|interval .*", kind)
        return name if is_plain else f"CAST({name} AS STRING)"

    spark = SparkSession(source)
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    with suppress(AnalysisException):  # A managed cluster may not let it be set.
        spark.conf.set("spark.sql.variable.substitute", "false")
    stored = spark.table(backquoted(reading["schema"], reading["name"]))
    cells = (f"{cell(backquoted(n), kind)} AS {backquoted(n)}" for n, kind in stored.dtypes)
    rows = stored.selectExpr(*cells).toArrow()
    spark.stop()
    return pd.DataFrame(rows.to_pydict(), dtype=object)

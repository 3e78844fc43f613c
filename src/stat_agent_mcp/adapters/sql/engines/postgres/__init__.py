"""PostgreSQL, through psycopg."""

from stat_agent_mcp.adapters.sql import engines
from stat_agent_mcp.domain.queries import DescribedGrammar

GRAMMAR = DescribedGrammar.declare("postgres", display_name="PostgreSQL")
_RULES = engines.GuardRules(
    grammar=GRAMMAR,
    comment=f"--{engines.REST_OF_LINE}|{engines.NESTED_BLOCK_COMMENT}",
    # The server's own catalogue rules out the rest: see `Queries.functions_with_effects`.
    forbidden_functions=r"set_config|nextval|setval|pg_(?!typeof|column_size|size_pretty)\w+|"
    r"lo_\w+|txid_current|dblink\w*|(query|cursor|table|schema|database)_to_xml\w*",
    table_functions=r".*",
    lowers_unquoted_names=True,
    system_prefixes=("pg_",),
    dot_calls_functions=True,
)
ENGINES = [
    engines.EngineDeclaration(
        name="postgresql",
        url_schemes=("postgresql", "postgres"),
        driver="psycopg",
        extra="postgres",
        has_schemas=True,
        guard_rules=_RULES,
    )
]

"""SQLite, through the standard library. It gets any path that no other engine recognises."""

from stat_agent_mcp.adapters.sql import engines
from stat_agent_mcp.domain.queries import DescribedGrammar

GRAMMAR = DescribedGrammar.declare("sqlite", display_name="SQLite")
_RULES = engines.GuardRules(
    grammar=GRAMMAR,
    comment=f"--{engines.REST_OF_LINE}|{engines.FLAT_BLOCK_COMMENT}",
    forbidden_functions=r"load_extension|fts3_tokenizer|readfile|writefile|edit|pragma_\w+",
    table_functions=r"jsonb?_(each|tree)|\w*generate_series",
    ignores_case=True,
    in_reads_tables=True,
    ctes_see_each_other=True,
)
ENGINES = [engines.EngineDeclaration(name="sqlite", guard_rules=_RULES)]

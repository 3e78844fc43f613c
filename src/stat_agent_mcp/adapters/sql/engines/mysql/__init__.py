"""MySQL and MariaDB, through PyMySQL."""

from stat_agent_mcp.adapters.sql import engines
from stat_agent_mcp.domain.queries import DescribedGrammar

GRAMMAR = DescribedGrammar.declare("mysql", display_name="MySQL", quote="`")
_RULES = engines.GuardRules(
    grammar=GRAMMAR,
    # The server runs what is in /*! */, obeys /*+ */, and reads --1 as a double negation.
    comment=rf"(?:--(?=\s|\Z)|#){engines.REST_OF_LINE}|(?!/\*(?:M?!|\+)){engines.FLAT_BLOCK_COMMENT}",
    forbidden_functions=r"sleep|benchmark|load_file|(get|release|is_free|is_used)_\w*locks?|"
    r"last_insert_id|nextval|setval|lastval|\w+_wait|wait_\w+|sys_\w+|binlog_\w+|des_\w+",
    table_functions=r"json_?table|j_s_o_n_table",
    dummy_table="dual",
)
ENGINES = [
    engines.EngineDeclaration(
        name="mysql",
        url_schemes=("mysql", "mariadb"),
        driver="pymysql",
        extra="mysql",
        has_schemas=True,
        guard_rules=_RULES,
    )
]

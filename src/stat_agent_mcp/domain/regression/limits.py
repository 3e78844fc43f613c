"""How large a model may be. `docs/limits.md` states these for users."""

from stat_agent_mcp.domain.errors import Code, StatError

MAX_COLUMNS = 40
"""In one list of columns."""
MAX_INTERACTIONS = 20
MAX_INTERACTION_ORDER = 3
MAX_FIXED_EFFECTS = 4
MAX_NUMERIC_TERMS = 40
"""Numeric columns and their products, whose cross-products must fit in one statement."""
MAX_TERMS = 100
MAX_DUMMIES_ON_ROWS = 400
"""Levels of the fixed effects that are not absorbed."""
MAX_DUMMIES_IN_ENGINE = 100
MAX_HC3_TERMS_IN_ENGINE = 30


def needs_rows(cause: str, hard_limit: int) -> StatError:
    return StatError(
        Code.TOO_MANY_ROWS,
        f"{cause} Or pass scope='sample' with max_rows={hard_limit}, to fit on the rows "
        "themselves.",
    )

"""The domain's terms, in SQL."""

from collections.abc import Mapping
from typing import assert_never

from stat_agent_mcp.adapters.sql.statements import bound
from stat_agent_mcp.domain.summarising import terms
from stat_agent_mcp.domain.summarising.terms import Term


def term_sql(term: Term, numbers: Mapping[str, str]) -> str:
    """`numbers` gives the SQL for each column's number."""
    match term:
        case terms.Number(column):
            return numbers[column]
        case terms.Constant(value):
            return bound(float(value))
        case terms.Difference(first, second):
            return f"({term_sql(first, numbers)} - {term_sql(second, numbers)})"
        case terms.Product(first, second):
            return f"({term_sql(first, numbers)} * {term_sql(second, numbers)})"
        case terms.RoundedDifference(first, second):
            a, b = term_sql(first, numbers), term_sql(second, numbers)
            size = f"abs({a}) + abs({b}) + {bound(terms.NEVER_ZERO)}"
            scale = f"power(10, {terms.LAST_RELIABLE_DIGIT} - floor(log10({size})))"
            return f"(sign({a} - {b}) * floor(abs({a} - {b}) * {scale} + 0.5) / {scale})"
        case _:
            assert_never(term)

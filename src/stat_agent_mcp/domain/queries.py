"""A caller's SELECT: what the guard learned of it, and what its plan says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.wire.models import storable

MAX_SQL_CHARACTERS = 50_000
MAX_SQL_NESTING = 30
MAX_BUILT_VALUE = 10_000_000

Sql = Annotated[str, Field(min_length=1, max_length=MAX_SQL_CHARACTERS), AfterValidator(storable)]
Verdict = Literal["ok", "warn", "reject"]
Grammar = str
"""The SQL that an engine takes, by sqlglot's name for it."""
TableNames = Mapping[tuple[str, str], str]
"""From (schema, name) in SQL, where the schema may be empty, to the name in the catalogue."""


class DescribedGrammar(str):
    """A grammar that also says what a prompt needs to know of it."""

    display_name: str
    quote: str
    """The mark on each side of a quoted name."""
    _known: ClassVar[dict[Grammar, "DescribedGrammar"]] = {}

    @classmethod
    def declare(cls, name: Grammar, display_name: str, quote: str = '"') -> "DescribedGrammar":
        grammar = cls._known[name] = cls(name)
        grammar.display_name, grammar.quote = display_name, quote
        return grammar

    @classmethod
    def of(cls, grammar: Grammar) -> "DescribedGrammar":
        """Another program's adapter may give a plain "mysql", which still needs backquotes."""
        return cls._known.get(grammar) or cls.declare(grammar, display_name=grammar)


@dataclass(frozen=True)
class Query:
    sql: str
    """The caller's text, up to the end of its one statement."""
    tables: frozenset[str] = frozenset()
    callables: frozenset[str] = frozenset()
    """Every name that the engine might take for a function, in lower case."""
    quoted_names: tuple[tuple[int, int], ...] = ()
    """Where the names in double quotes start and end."""
    has_star: bool = False
    is_random: bool = False
    reads_secrets: bool = False
    """Whether the engine handles secret cells for it, which its errors and plan could quote."""


class CostlyStep(Enum):
    """A costly shape in a plan, and how to rewrite it."""

    CROSS_JOIN = "Every row of one table is paired with every row of another. Join on a key."
    CORRELATED = "A subquery runs again for each row. Join to a GROUP BY, or use a window function."
    LARGE_SCAN = "A large table is read whole. Filter on an indexed column, such as a date."
    LARGE_SORT = "Very many rows are sorted. Aggregate or filter before ORDER BY or a window."


@dataclass(frozen=True)
class QueryPlan:
    lines: Sequence[str]
    cost: float | None = None
    shapes: frozenset[CostlyStep] = frozenset()
    writes: bool = False

    @property
    def hints(self) -> list[str]:
        return [shape.value for shape in CostlyStep if shape in self.shapes]


@dataclass(frozen=True)
class CostLimits:
    warn: float
    reject: float

    def verdict(self, plan: QueryPlan) -> Verdict:
        if plan.writes or (plan.cost or 0) >= self.reject:
            return "reject"
        return "warn" if (plan.shapes if plan.cost is None else plan.cost >= self.warn) else "ok"

    def require_affordable(self, plan: QueryPlan) -> list[str]:
        """The warnings about a plan that may run."""
        if plan.writes:
            raise unsafe("its plan writes or locks")
        verdict, cost = self.verdict(plan), f"The query's estimated cost is {plan.cost or 0:.3g}"
        if verdict == "reject":
            advice = " ".join(plan.hints) or "Filter or aggregate earlier."
            raise StatError(
                Code.QUERY_TOO_COSTLY, f"{cost}, and the limit is {self.reject:.3g}. {advice}"
            )
        if verdict == "ok":
            return []
        return plan.hints if plan.cost is None else [f"{cost}, which is high.", *plan.hints]


@dataclass(frozen=True)
class QueryRows:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    rows_remain: bool
    warnings: Sequence[str] = field(default_factory=tuple)


def unsafe(
    cause: str, fix: str = "Send one SELECT that only reads the listed tables."
) -> StatError:
    return StatError(Code.UNSAFE_QUERY, f"The query was refused because {cause}. {fix}")


def invalid(cause: str) -> StatError:
    return StatError(Code.INVALID_QUERY, cause)

"""Admitting exactly one query that only reads.

Some checks read the tokens, since sqlglot's tree would hide what the engine will see.
"""

import logging
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from stat_agent_mcp.adapters.guard.tables import TableReferences
from stat_agent_mcp.adapters.sql.engines import GuardRules, guard_rules
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.queries import (
    MAX_SQL_NESTING,
    Grammar,
    Query,
    TableNames,
    invalid,
    unsafe,
)
from stat_agent_mcp.domain.values import quoted

logging.getLogger("sqlglot").disabled = True  # Its warnings quote the SQL.

_QUERIES = (exp.Query, exp.Values, exp.Pivot)
_NOT_READING = (
    exp.DML,
    exp.DDL,
    exp.Drop,
    exp.Alter,
    exp.Command,
    exp.Set,
    exp.Use,
    exp.Pragma,
    exp.Describe,
    exp.Show,
    exp.Into,
    exp.Lock,
    exp.NextValueFor,
)
_PARAMETERS = (exp.Placeholder, exp.Parameter, exp.SessionParameter)
RANDOM_FUNCTIONS = re.compile(r"rand(om\w*)?|(gen_random_)?uuid(v\d|_short)?|clock_timestamp")
_DEPTH = {
    TokenType.L_PAREN: 1,
    TokenType.L_BRACKET: 1,
    TokenType.R_PAREN: -1,
    TokenType.R_BRACKET: -1,
}
_OPENINGS = {"select", "with", "values", "from", "table", "pivot", "unpivot", "("}
_STATEMENTS = re.compile(
    r"insert|update|delete|merge|replace|truncate|create|alter|drop|rename|comment|grant|revoke|"
    r"begin|start|commit|rollback|end|abort|savepoint|release|lock|unlock|set|reset|use|pragma|"
    r"attach|detach|copy|export|import|load|install|vacuum|analy[sz]e|reindex|cluster|checkpoint|"
    r"refresh|call|do|execute|prepare|declare|explain|show|desc(ribe)?|listen|notify|discard|"
    r"flush|kill|handler|optimize|repair|shutdown|force"
)


def check_query(sql: str, grammar: Grammar, tables: TableNames) -> Query:
    sql = sql.removeprefix("\ufeff")  # From a file that was saved on Windows.
    rules, dialect = guard_rules(grammar), Dialect.get_or_raise(grammar)
    try:
        tokens = one_statement(sql, dialect.tokenize(sql), rules)
        called = called_names(tokens)
        for name in filter(re.compile(rules.forbidden_functions).fullmatch, sorted(called)):
            raise unsafe(f"the function {quoted(name)} does more than read tables")
        [tree] = dialect.parser().parse(list(tokens), sql)
    except (SqlglotError, RecursionError) as error:
        raise _unreadable(error, grammar) from None
    if not isinstance(tree, _QUERIES):
        raise unsafe("it is not a SELECT")
    for node in tree.walk():
        _require_reading(node)
    return Query(
        sql[: tokens[-1].end + 1],
        TableReferences(rules, tables).read_by(tree),
        callables=frozenset(called | (after_a_dot(tokens) if rules.dot_calls_functions else set())),
        quoted_names=quoted_names(sql, tokens),
        has_star=any(node.is_star for node in tree.walk() if isinstance(node.parent, exp.Select)),
        is_random=any(map(RANDOM_FUNCTIONS.fullmatch, called)) or bool(tree.find(exp.TableSample)),
    )


def _require_reading(node: exp.Expr) -> None:
    if isinstance(node, _NOT_READING):
        raise unsafe(f"its {node.key.upper()} does more than read")
    if isinstance(node, _PARAMETERS) and not _is_open_slice(node):
        raise invalid("The query holds a parameter or variable. Write the value in its place.")
    if isinstance(node, exp.Column) and is_secret(node.name) and _is_shown(node):
        raise unsafe(
            f"it selects {quoted(node.name)}, which is named like a secret",
            "Leave it out; it may be counted, joined on and checked for NULL.",
        )


def _is_open_slice(node: exp.Expr) -> bool:
    """sqlglot takes the end of `list[:n]` for a parameter."""
    is_named = isinstance(node, exp.Placeholder) and node.name.isidentifier()
    return is_named and isinstance(node.parent, exp.Bracket | exp.Slice)


def _is_shown(column: exp.Expr) -> bool:
    node = column
    while node.parent and not isinstance(node.parent, exp.Select):
        if isinstance(node := node.parent, exp.Count | exp.Is | exp.Star):
            return False
    return node.arg_key == "expressions"


def _unreadable(error: Exception, grammar: Grammar) -> StatError:
    if isinstance(error, RecursionError):
        return invalid("The query nests too deeply. Use WITH to flatten it.")
    if isinstance(error, ParseError) and error.errors:
        fault = error.errors[0]
        place = f"near {quoted(fault['highlight'])}, line {fault['line']}, column {fault['col']}"
        return invalid(f"The query has a syntax error {place}. Write it in {grammar}'s SQL.")
    return invalid("The query has a quote or comment that is never closed. Close it.")


def one_statement(sql: str, tokens: Sequence[Token], rules: GuardRules) -> Sequence[Token]:
    """The tokens of the only statement, without its closing semicolons."""
    end = next(
        (i for i, x in enumerate(tokens) if x.token_type is TokenType.SEMICOLON), len(tokens)
    )
    if any(token.token_type is not TokenType.SEMICOLON for token in tokens[end:]):
        raise unsafe("it holds more than one statement")
    if not end:
        raise invalid("The SQL holds no statement. Send one SELECT.")
    opening = tokens[0].text.lower().partition(" ")[0]
    if _STATEMENTS.fullmatch(opening):
        raise unsafe(f"{opening.upper()} is not a query")
    if opening not in _OPENINGS:
        raise invalid("The SQL is not a query. Start it with SELECT or WITH.")
    _require_plain_gaps(sql, tokens, rules)
    if max(accumulate(_DEPTH.get(token.token_type, 0) for token in tokens)) > MAX_SQL_NESTING:
        raise invalid(f"Brackets nest more than {MAX_SQL_NESTING} deep. Use WITH to flatten them.")
    for position, token in enumerate(tokens):
        if token.token_type is TokenType.INTO and not _names_an_unpivot(tokens, position):
            raise unsafe("INTO writes")
        if sql[token.start : token.start + 3].upper() == 'U&"':
            raise unsafe("a name is written with Unicode escapes", "Write its letters out.")
    return tokens[:end]


def called_names(tokens: Sequence[Token]) -> set[str]:
    return {_name(a) for a, b in pairwise(tokens) if b.token_type is TokenType.L_PAREN}


def after_a_dot(tokens: Sequence[Token]) -> set[str]:
    return {_name(b) for a, b in pairwise(tokens) if a.token_type is TokenType.DOT}


def quoted_names(sql: str, tokens: Sequence[Token]) -> tuple[tuple[int, int], ...]:
    names = (token for token in tokens if token.token_type is TokenType.IDENTIFIER)
    return tuple((name.start, name.end + 1) for name in names if sql[name.start] == '"')


def _name(token: Token) -> str:
    return token.text.lower()


def _names_an_unpivot(tokens: Sequence[Token], into: int) -> bool:
    """DuckDB's `UNPIVOT ... INTO NAME a VALUE b` only names its columns."""
    words = [_name(token) for token in tokens[into + 1 : into + 4]]
    return words[::2] == ["name", "value"] and any(
        token.token_type is TokenType.UNPIVOT for token in tokens[:into]
    )


def _require_plain_gaps(sql: str, tokens: Sequence[Token], rules: GuardRules) -> None:
    """Text that sqlglot skipped must be text that the engine skips."""
    is_skipped = re.compile(rf"(?:[ \t\r\n\f]|{rules.comment})*+", re.DOTALL).fullmatch
    starts = [*(token.start for token in tokens), len(sql)]
    ends = [0, *(token.end + 1 for token in tokens)]
    for end, start in zip(ends, starts, strict=True):
        # In MySQL a bare `--` is a comment at the end of the text, but not before a token. The
        # `/**/` stands in for that token. If an `x` after it were skipped too, a comment is open.
        gap = sql[end:start] + ("" if start == len(sql) else "/**/")
        if not is_skipped(gap) or (start < len(sql) and is_skipped(gap + "x")):
            raise unsafe(
                "a comment or space in it may mean something to the engine",
                "Remove the comments, and any unusual spaces.",
            )
    if any(token.token_type is TokenType.HINT for token in tokens):
        raise unsafe("it holds an optimizer hint", "Remove the /*+ */ comment.")

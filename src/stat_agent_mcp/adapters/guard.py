"""Admitting exactly one query that only reads.

Some checks read the tokens, since sqlglot's tree would hide what the engine will see.
"""

import logging
import operator
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from stat_agent_mcp.adapters.secret_columns import SecretColumns
from stat_agent_mcp.adapters.sql.engines import GuardRules, guard_rules
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.names import is_secret, suggest
from stat_agent_mcp.domain.queries import (
    MAX_BUILT_VALUE,
    MAX_SQL_NESTING,
    Grammar,
    Query,
    TableNames,
    invalid,
    unsafe,
)
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import quoted

logging.getLogger("sqlglot").disabled = True  # Its warnings quote the SQL.

_QUERIES = (exp.Query, exp.Values, exp.Pivot)
_NOT_READING = (
    exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Set, exp.Use, exp.Pragma, exp.Describe,
    exp.Show, exp.Into, exp.Lock, exp.NextValueFor,
)  # fmt: skip
_PARAMETERS = (exp.Placeholder, exp.Parameter, exp.SessionParameter)
RANDOM_FUNCTIONS = re.compile(r"rand(om\w*)?|(gen_random_)?uuid(v\d|_short)?|clock_timestamp")
_DEPTH = {
    TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1,
}  # fmt: skip
_OPENINGS = {"select", "with", "values", "from", "table", "pivot", "unpivot", "("}
_STATEMENTS = re.compile(
    r"insert|update|delete|merge|replace|truncate|create|alter|drop|rename|comment|grant|revoke|"
    r"begin|start|commit|rollback|end|abort|savepoint|release|lock|unlock|set|reset|use|pragma|"
    r"attach|detach|copy|export|import|load|install|vacuum|analy[sz]e|reindex|cluster|checkpoint|"
    r"refresh|call|do|execute|prepare|declare|explain|show|desc(ribe)?|listen|notify|discard|"
    r"flush|kill|handler|optimize|repair|shutdown|force"
)
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul, exp.Pow: operator.pow,
}  # fmt: skip
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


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
        _require_modest_size(node, rules)
    return Query(
        sql[: tokens[-1].end + 1],
        TableReferences(rules, tables).read_by(tree),
        callables=frozenset(called | (after_a_dot(tokens) if rules.dot_calls_functions else set())),
        quoted_names=quoted_names(sql, tokens),
        has_star=any(node.is_star for node in tree.walk() if isinstance(node.parent, exp.Select)),
        is_random=any(map(RANDOM_FUNCTIONS.fullmatch, called)) or bool(tree.find(exp.TableSample)),
    )


def check_secrets(
    query: Query, grammar: Grammar, names: TableNames, tables: Mapping[str, Table]
) -> Query:
    """For a query that `check_query` admitted, given the tables that it reads."""
    if not any(is_secret(column.name) for table in tables.values() for column in table.columns):
        return query
    rules = guard_rules(grammar)
    secrets = SecretColumns(rules, tables, TableReferences(rules, names).resolved)
    try:
        [tree] = Dialect.get_or_raise(grammar).parse(query.sql)
        assert tree
        is_read = secrets.require_kept(tree)
    except RecursionError as error:
        raise _unreadable(error, grammar) from None
    return replace(query, has_star=query.has_star or secrets.are_in(tree), reads_secrets=is_read)


def _require_modest_size(node: exp.Expr, rules: GuardRules) -> None:
    """`repeat('x', 2e9)` takes gigabytes in one step, which no limit or deadline interrupts."""
    if not (rules.sized_functions and isinstance(node, exp.Func)):
        return
    name = _function_name(node)
    if isinstance(node.parent, exp.Table) or not re.fullmatch(rules.sized_functions, name):
        return
    numbers = [x for x in map(_constant, node.iter_expressions()) if x is not None]
    if len(numbers) > 1 and name.endswith(("range", "series")):
        start, end, step, *_ = (*(_constant(x) or 0 for x in node.iter_expressions()), 1)
        numbers = [(end - start) / (step or 1)]
    if max(numbers, default=0) > MAX_BUILT_VALUE:
        raise StatError(
            Code.QUERY_TOO_COSTLY,
            f"The query builds a text or list of more than {MAX_BUILT_VALUE:,} items in one cell. "
            "Build a shorter one; for that many rows, put range() in FROM.",
        )


def _constant(node: exp.Expr) -> float | None:
    if isinstance(node, exp.Cast | exp.Paren):
        return _constant(node.this)
    with suppress(ValueError, TypeError, ArithmeticError):
        if isinstance(node, exp.Literal | exp.Neg):
            return float(node.to_py())
        if operation := _ARITHMETIC.get(type(node)):
            return float(operation(_constant(node.this), _constant(node.expression)))
    return None


def _function_name(function: exp.Expr) -> str:
    is_known = isinstance(function, exp.Func) and not isinstance(function, exp.Anonymous)
    return str(function.sql_name() if is_known else function.name).lower()  # type: ignore[attr-defined]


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


class TableReferences:
    def __init__(self, rules: GuardRules, tables: TableNames) -> None:
        self._rules = rules
        self._known = set(tables.values())
        self._tables = {(self._stored(a), self._stored(b)): x for (a, b), x in tables.items()}

    def read_by(self, tree: exp.Expr) -> frozenset[str]:
        return frozenset(filter(None, map(self.resolved, self._sources(tree))))

    def _sources(self, tree: exp.Expr) -> Iterator[exp.Expr]:
        for node in tree.walk():
            if isinstance(node, exp.Table) and node.this is not None:
                yield node
            elif isinstance(node, exp.Lateral) and not isinstance(node.this, exp.Query):
                self._require_harmless(node.this)
            elif (
                isinstance(node, exp.In) and self._rules.in_reads_tables and node.args.get("field")
            ):
                yield node.args["field"]

    def resolved(self, source: exp.Expr) -> str | None:
        if not isinstance(source, exp.Table | exp.Column) or not isinstance(
            source.this, exp.Identifier
        ):
            self._require_harmless(source.this if isinstance(source, exp.Table) else source)
            return None
        *schema, name = (self._written(part) for part in source.parts)
        if not schema and (name in self._ctes_seen_from(source) or self._is_dummy(name)):
            return None
        is_shadowed = not schema and name.startswith(self._rules.system_prefixes)
        if is_shadowed or not (found := self._tables.get((".".join(schema), name))):
            written = ".".join([*schema, name])
            raise StatError(
                Code.MISSING_TABLE,
                f"There is no table {quoted(written)} that may be read. Put a name with capitals "
                f"or spaces in quotes. {suggest(written, self._known)}",
            )
        return found

    def _require_harmless(self, function: exp.Expr) -> None:
        name = _function_name(function)
        if not re.fullmatch(self._rules.table_functions, name):
            raise unsafe(f"{quoted(name)} could read something other than the listed tables")

    def _ctes_seen_from(self, node: exp.Expr) -> set[str]:
        """Where engines disagree on what a CTE can see, this takes the narrowest view."""
        seen: list[exp.Expr] = []
        path = [node]
        while (parent := path[-1].parent) is not None:
            child = path[-1]
            if isinstance(parent, exp.With) and child in parent.expressions:
                before = parent.expressions[: child.index]
                seen += parent.expressions if self._rules.ctes_see_each_other else before
                seen += [child] if parent.recursive and _is_in_last_branch(child, path) else []
            elif (clause := parent.args.get("with_")) and clause is not child:
                seen += clause.expressions
            path.append(parent)
        return {self._written(cte.args["alias"].this) for cte in seen}

    def _is_dummy(self, name: str) -> bool:
        return name.lower() == self._rules.dummy_table and ("", name) not in self._tables

    def _written(self, name: exp.Expr) -> str:
        folds = self._rules.lowers_unquoted_names and not name.args.get("quoted")
        return name.name.translate(_ASCII_LOWER) if folds else self._stored(name.name)

    def _stored(self, name: str) -> str:
        return name.translate(_ASCII_LOWER) if self._rules.ignores_case else name


def _is_in_last_branch(cte: exp.Expr, path: list[exp.Expr]) -> bool:
    body = cte.this.unnest()
    return isinstance(body, exp.Union) and any(node is body.expression for node in path)

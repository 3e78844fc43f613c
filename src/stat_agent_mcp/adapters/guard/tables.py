"""Which stored tables a query reads, as the engine would resolve their names."""

import re
import string
from collections.abc import Iterator

from sqlglot import exp

from stat_agent_mcp.adapters.sql.engines import GuardRules
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.names import suggest
from stat_agent_mcp.domain.queries import TableNames, unsafe
from stat_agent_mcp.domain.values import quoted

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class TableReferences:
    def __init__(self, rules: GuardRules, tables: TableNames) -> None:
        self._rules = rules
        self._known = set(tables.values())
        self._tables = {(self._stored(a), self._stored(b)): x for (a, b), x in tables.items()}

    def read_by(self, tree: exp.Expr) -> frozenset[str]:
        return frozenset(filter(None, map(self._resolved, self._sources(tree))))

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

    def _resolved(self, source: exp.Expr) -> str | None:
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
        is_known = isinstance(function, exp.Func) and not isinstance(function, exp.Anonymous)
        name = (function.sql_name() if is_known else function.name).lower()  # type: ignore[attr-defined]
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

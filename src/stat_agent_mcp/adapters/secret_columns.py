"""Keeping secret cells in columns that are named like secrets, through every step of a query.

Replies and analyses know a secret by its name alone. So a star may pass one on, and whatever would
put its cells under another name is refused: `to_json(t)`, `t(a, b)`, `#2`, `SUMMARIZE` and so on.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from stat_agent_mcp.adapters.sql.engines import GuardRules
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.queries import invalid, unsafe
from stat_agent_mcp.domain.tables import Kind, Table
from stat_agent_mcp.domain.values import quoted

_ROWID_NAMES = ("rowid", "_rowid_", "oid", "_rowid")
_SYSTEM_COLUMNS = ("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid")
_UNNAMED_SUBQUERY = "unnamed_subquery"
_MOST_COLUMNS = 20_000
_NAME_THE_OTHERS = "Select the other columns by name, in a subquery if need be."


@dataclass(frozen=True)
class _Columns:
    """The names of a relation: every secret that it may have, and others that it surely has."""

    names: tuple[str, ...] = ()
    is_exact: bool = False
    """Whether these are all of its columns, in their order."""

    def __add__(self, other: "_Columns") -> "_Columns":
        names = self.names + other.names
        if len(names) > _MOST_COLUMNS:  # Each `SELECT *, *` in a chain doubles them.
            return _Columns(tuple(dict.fromkeys(names)))
        return _Columns(names, self.is_exact and other.is_exact)

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(filter(is_secret, self.names))

    def some(self) -> "_Columns":
        """An unknown choice of them."""
        return _Columns(self.secrets)

    def named(self, name: str) -> list[str]:
        return [own for own in self.names if own.casefold() == name.casefold()]


_NONE = _Columns(is_exact=True)


class SecretColumns:
    def __init__(
        self,
        rules: GuardRules,
        tables: Mapping[str, Table],
        table_of: Callable[[exp.Expr], str | None],
    ) -> None:
        """`table_of` gives the catalogue's name for a table in the query, or None for a CTE."""
        self._rules, self._tables, self._table_of = rules, tables, table_of
        self._known: dict[int, _Columns] = {}
        self._secrets = {
            column.name.casefold(): column.name
            for table in tables.values()
            for column in table.columns
            if is_secret(column.name)
        }
        for table in tables.values():  # An integer key also answers to the name rowid.
            key = [table.column(name) for name in table.primary_key]
            if len(key) == 1 and key[0].kind is Kind.INTEGER and is_secret(key[0].name):
                self._secrets |= dict.fromkeys(_ROWID_NAMES, key[0].name)

    def require_kept(self, tree: exp.Expr) -> bool:
        """Refuses a query that would show a secret. Returns whether it reads any."""
        is_read = False
        # From the leaves up, so that a long chain of unions needs no deep recursion.
        for node in reversed(list(tree.walk())):
            if isinstance(node, exp.Query | exp.Table | exp.Summarize):
                self._columns(node)
            if secrets := self._read_by(node):
                is_read = True
                if _is_shown(node):
                    raise _shows(_described(node), secrets)
        return is_read

    def are_in(self, tree: exp.Expr) -> bool:
        """Whether the query's own columns may include a secret."""
        return bool(self._columns(tree).secrets)

    def _read_by(self, node: exp.Expr) -> Sequence[str]:
        """The secrets whose cells an expression stands for."""
        match node:
            case exp.Identifier() if _is_reference(node):
                return self._named_by(node)
            case exp.Literal() if isinstance(node.parent, exp.Column):  # SQLite's t.'name'.
                return self._named_by(node)
            case exp.Star() if isinstance(node.parent, exp.Count | exp.Columns):
                return ()
            case exp.Star() | exp.Columns():
                return self._picked_by(node).secrets
            case exp.PositionalColumn():
                row, place = self._row(node), int(node.name)
                is_known = row.is_exact and place > 0
                return _Columns(row.names[place - 1 : place] if is_known else row.names).secrets
            case exp.Join() if node.method == "NATURAL":
                return self._row(node).secrets
            case exp.Query() if _is_a_value(node):
                return self._columns(node).secrets
        return ()

    def _named_by(self, word: exp.Expr) -> Sequence[str]:
        name, column = word.name, word.parent
        is_qualifier = isinstance(column, exp.Column) and word is not column.this
        if column and is_qualifier and (sources := _sources_named(name, word)):
            self._require_column(self._joined(sources), name, column)
            if name.casefold() not in self._secrets or self._joined(sources).named(column.name):
                return ()
        if secret := self._secrets.get(name.casefold()):
            return [secret]
        for scope in _scopes(word):
            is_bare = not (isinstance(column, exp.Column) and column.table) or is_qualifier
            if is_bare and self._joined(_sources(scope)).named(name):
                return ()
            if rows := [x for x in _sources(scope) if _is_called(x, name)]:
                is_column = not is_bare and self._is_qualified_column(word)
                return () if is_column else self._joined(rows).secrets
        return ()

    def _is_qualified_column(self, word: exp.Expr) -> bool:
        """`a.people` is a column of a, but `main.people` is a whole row."""
        assert isinstance(word.parent, exp.Column)
        return bool(self._joined(_sources_named(word.parent.table, word)).named(word.name))

    def _require_column(self, columns: _Columns, source: str, column: exp.Expr) -> None:
        """PostgreSQL takes `t.to_json` for `to_json(t)`."""
        name = column.name
        is_there = column.is_star or columns.named(name) or name.lower() in _SYSTEM_COLUMNS
        if self._rules.dot_calls_functions and columns.secrets and not is_there:
            raise invalid(f"{quoted(source)} has no column {quoted(name)}. Correct the name.")

    def _columns(self, node: exp.Expr) -> _Columns:
        """Of a query, or of anything in FROM."""
        if id(node) not in self._known:
            # Should it turn out to depend on itself, it is taken to have every secret.
            self._known[id(node)] = _Columns(tuple(self._secrets.values()))
            columns = _aliased(self._unaliased(node), node)
            for pivot in node.args.get("pivots") or ():
                columns = _aliased(columns.some(), pivot)
            self._known[id(node)] = columns
        return self._known[id(node)]

    def _unaliased(self, node: exp.Expr) -> _Columns:
        match node:
            case exp.Select():
                return sum(map(self._projected, node.expressions), _NONE)
            case exp.SetOperation():
                return self._combined(node)
            case exp.Table() if isinstance(node.this, exp.Identifier):
                return self._stored(node)
            case exp.Subquery() | exp.Lateral() if node.this:
                return self._joined(_with_joins(node.this))
            case exp.Pivot() if node.this:
                return self._joined(_with_joins(node.this)).some()
            case exp.Summarize() if secrets := self._columns(node.this).secrets:
                raise _shows(
                    "SUMMARIZE", secrets, "Summarize a SELECT * EXCLUDE (...) that leaves it out."
                )
        return _Columns()

    def _stored(self, table: exp.Table) -> _Columns:
        ctes = [] if table.db else [self._of_cte(cte) for cte in self._ctes_named(table)]
        name = self._table_of(table)
        if name is None:
            candidates = ctes
        else:  # Engines differ on which CTEs are in sight.
            stored = _Columns(tuple(x.name for x in self._tables[name].columns), is_exact=True)
            candidates = [stored, *(cte for cte in ctes if set(cte.secrets) - set(stored.names))]
        return candidates[0] if len(candidates) == 1 else sum(candidates, _NONE).some()

    def _ctes_named(self, table: exp.Table) -> Iterator[exp.Expr]:
        """Those that any engine might mean by the name."""
        node: exp.Expr = table
        while parent := node.parent:
            if isinstance(parent, exp.With):
                sees_all = parent.recursive or self._rules.ctes_see_each_other
                ctes = parent.expressions[: None if sees_all else node.index]
            else:
                clause = parent.args.get("with_")
                ctes = clause.expressions if clause and clause is not node else []
            yield from (cte for cte in ctes if cte.alias.casefold() == table.name.casefold())
            node = parent

    def _of_cte(self, cte: exp.Expr) -> _Columns:
        """A union is named by its first branch, which is also all that recursion can see."""
        body = cte.this.unnest()
        while isinstance(body, exp.SetOperation) and not body.args.get("by_name"):
            body = body.this.unnest()
        return _aliased(self._columns(body), cte)

    def _combined(self, union: exp.SetOperation) -> _Columns:
        first, second = self._columns(union.this), self._columns(union.expression)
        if union.args.get("by_name"):
            return _Columns(tuple(dict.fromkeys(first.names + second.names)))
        if isinstance(union, exp.Union) and second.secrets:
            pairs = zip(first.names, second.names, strict=False)
            moved = [own for name, own in pairs if is_secret(own) and not is_secret(name)]
            if moved or not (first.is_exact and second.is_exact):
                raise _shows("a UNION with a star", moved or second.secrets)
        return first

    def _projected(self, item: exp.Expr) -> _Columns:
        if picker := _picker_in(item):
            return self._picked_by(picker)
        name = item.alias or (item.name if isinstance(item, exp.Column) else "")
        return _Columns((name,), is_exact=not _may_be_several(item))

    def _picked_by(self, picker: exp.Expr) -> _Columns:
        """What a star or DuckDB's COLUMNS stands for."""
        if isinstance(picker, exp.Star):
            return self._starred(picker)
        choice, row = picker.this, self._row(picker)
        if isinstance(choice, exp.Star) or (isinstance(choice, exp.Column) and choice.is_star):
            return self._starred(choice if isinstance(choice, exp.Star) else choice.this)
        if choice.is_string:
            return _Columns(_matching(choice.name, row.secrets))
        if isinstance(choice, exp.Array) and all(x.is_string for x in choice.expressions):
            return _Columns(tuple(own for x in choice.expressions for own in row.named(x.name)))
        return row.some()

    def _starred(self, star: exp.Star) -> _Columns:
        parent = star.parent
        if isinstance(parent, exp.Dot):  # A struct's fields. `(t).*` is judged by its t.
            return _Columns()
        if isinstance(parent, exp.Column):
            # The nearest of that name may be out of sight, so one with secrets goes first.
            named = _sources_named(parent.table, star)
            sources = ([x for x in named if self._columns(x).secrets] or named)[:1]
        else:
            sources = _sources(next(_scopes(star), star))
        columns = self._joined(sources) if sources else _Columns()
        names = list(columns.names)
        for left_out in star.args.get("except_") or ():
            qualifier = left_out.text("table")
            owners = [x for x in sources if not qualifier or _is_called(x, qualifier)]
            gone = self._joined(owners).named(left_out.name)
            is_everywhere = len(gone) == len(columns.named(left_out.name))
            names = [name for name in names if not (is_everywhere and name in gone)]
            columns = replace(columns, is_exact=columns.is_exact and is_everywhere)
        renamed = {x.this.name.casefold(): x.alias for x in star.args.get("rename") or ()}
        columns = replace(columns, names=tuple(renamed.get(x.casefold(), x) for x in names))
        return columns.some() if _is_filtered(star) else columns

    def _row(self, node: exp.Expr) -> _Columns:
        return self._joined(_sources(next(_scopes(node), node)))

    def _joined(self, sources: Sequence[exp.Expr]) -> _Columns:
        columns = sum(map(self._columns, sources), _NONE)
        joins = [x.parent for x in sources if isinstance(x.parent, exp.Join)]
        # These drop columns, and engines put the rest in different orders.
        merges = any(x.args.get("using") or x.method or x.kind in {"SEMI", "ANTI"} for x in joins)
        return replace(columns, is_exact=False) if merges and len(sources) > 1 else columns


def _is_shown(node: exp.Expr) -> bool:
    """Whether an expression's value may reach a column under a name that is not its own."""
    if _passes_on(node):
        return False
    while parent := node.parent:
        hides = isinstance(parent, exp.Count | exp.Exists) or node.arg_key == "except_"
        if hides or (isinstance(parent, exp.Is) and node.arg_key == "this"):
            return False
        if isinstance(parent, exp.Select):
            return node.arg_key in {"expressions", "from_", "joins", "laterals"}
        if isinstance(parent, exp.Join) and node.arg_key in {"on", "using", "match_condition"}:
            return False
        if isinstance(parent, exp.Query | exp.Pivot) and node.arg_key in {"order", "group"}:
            return False
        node = parent
    return True


def _passes_on(node: exp.Expr) -> bool:
    if isinstance(node, exp.Join):
        return True
    item = node
    while item.parent and not isinstance(item.parent, exp.Select):
        item = item.parent
    picker = _picker_in(item) if item.arg_key == "expressions" else None
    if isinstance(picker, exp.Columns) and isinstance(picker.this, exp.Column):
        return node is picker or node is picker.this.this
    return picker is node


def _picker_in(item: exp.Expr) -> exp.Expr | None:
    """The star or COLUMNS that is the whole of an item in a SELECT, and so keeps its names."""
    while isinstance(item, exp.Not | exp.Escape) and item.find(exp.Star):
        item = item.this
    for node in (item, item.this):
        star = node.this if isinstance(node, exp.Column) else node
        if isinstance(star, exp.Star) and (node is item or _is_filtered(star)):
            return star
    return item if isinstance(item, exp.Columns) and isinstance(item.parent, exp.Select) else None


def _is_filtered(star: exp.Star) -> bool:
    """DuckDB's `* LIKE 'a%'` picks columns by name."""
    node = star.parent if isinstance(star.parent, exp.Column) else star
    patterns = exp.Like | exp.ILike | exp.Glob | exp.SimilarTo | exp.RegexpFullMatch
    return bool(star.args.get("ilike")) or isinstance(node.parent, patterns)


def _may_be_several(item: exp.Expr) -> bool:
    """`unnest` gives a column for each field of a struct."""
    return any(
        isinstance(node, exp.Columns | exp.Explode | exp.Unnest)
        or (isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count))
        or (isinstance(node, exp.Anonymous) and node.name.lower() in {"unnest", "unlist"})
        for node in item.walk()
    )


def _matching(pattern: str, names: Sequence[str]) -> tuple[str, ...]:
    """Asked of DuckDB, since Python reads some patterns differently and can hang on others."""
    import duckdb

    try:
        with duckdb.connect() as engine:
            sql = "SELECT x FROM unnest($1::VARCHAR[]) AS t(x) WHERE regexp_matches(x, $2)"
            return tuple(x for (x,) in engine.execute(sql, [list(names), pattern]).fetchall())
    except duckdb.Error:
        return ()  # It will refuse the pattern in the query too, and say why.


def _aliased(columns: _Columns, node: exp.Expr) -> _Columns:
    """After `AS t(a, b)`, which renames the leading columns."""
    alias = node.args.get("alias")
    names = tuple(x.name for x in alias.columns) if isinstance(alias, exp.TableAlias) else ()
    if not names:
        return columns
    covered = _Columns(columns.names[: len(names)] if columns.is_exact else columns.names)
    if covered.secrets:
        raise _shows("a list of column aliases", covered.secrets)
    rest = columns.names[len(names) :] if columns.is_exact else ()
    return replace(columns, names=names + rest)


def _is_reference(word: exp.Identifier) -> bool:
    """Anything but a name that is being given. sqlglot takes `f(a -> 'b')` for a lambda of a."""
    parent = word.parent
    if word.arg_key == "alias" or isinstance(parent, exp.Table | exp.TableAlias | exp.DataType):
        return False
    if isinstance(parent, exp.Column):
        return word.arg_key in {"this", "table"} or not parent.args.get("catalog")
    gives_name = exp.PropertyEQ | exp.Kwarg | exp.ColumnDef | exp.JSONColumnDef | exp.Window
    return not (isinstance(parent, gives_name) and word.arg_key == "this")


def _is_a_value(query: exp.Expr) -> bool:
    """A subquery in an expression, such as `ARRAY(SELECT ...)`, that is not only searched."""
    holders = exp.Query | exp.From | exp.Join | exp.CTE | exp.Lateral | exp.Summarize | exp.Any
    if query.parent is None or isinstance(query.parent, holders) or query.arg_key == "query":
        return False
    return not (isinstance(query.parent, exp.Pivot) and query.arg_key == "this")


def _scopes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The queries around a node whose FROM it may refer to, from the nearest."""
    while parent := node.parent:
        has_from = isinstance(parent, exp.Select) or (isinstance(parent, exp.Pivot) and parent.this)
        if has_from and node.arg_key != "with_":
            yield parent
        node = parent


def _sources(scope: exp.Expr) -> list[exp.Expr]:
    if isinstance(scope, exp.Pivot):
        return _with_joins(scope.this)
    first = scope.args.get("from_")
    rest = (x for join in scope.args.get("joins") or () for x in _with_joins(join.this))
    return [*(_with_joins(first.this) if first else ()), *rest]


def _sources_named(name: str, node: exp.Expr) -> list[exp.Expr]:
    """From the nearest, and without a subquery that the node itself is in."""
    found = (x for scope in _scopes(node) for x in _sources(scope) if _is_called(x, name))
    around = {id(scope) for scope in _scopes(node)}
    return [x for x in found if around.isdisjoint(map(id, x.this.walk() if _nests(x) else ()))]


def _nests(source: exp.Expr) -> bool:
    return isinstance(source, exp.Subquery | exp.Lateral) and source.this is not None


def _with_joins(source: exp.Expr) -> list[exp.Expr]:
    """sqlglot hangs some joins on their first table. Brackets without an alias hide no names."""
    if isinstance(source, exp.Select):
        return [source]
    is_bracketed = isinstance(source, exp.Subquery) and not isinstance(
        source.unnest(), exp.Select | exp.SetOperation | exp.Pivot | exp.Summarize
    )
    is_bracketed |= isinstance(source.this, exp.Subquery) and bool(source.this.args.get("joins"))
    is_plain = not (source.args.get("alias") or source.args.get("pivots"))
    first = _with_joins(source.this) if is_bracketed and is_plain else [source]
    return [*first, *(x for join in source.args.get("joins") or () for x in _with_joins(join.this))]


def _is_called(source: exp.Expr, name: str) -> bool:
    aliases = [x.alias for x in (source, *(source.args.get("pivots") or ())) if x.alias]
    if not aliases and not isinstance(source, exp.Table):
        return name.lower().startswith((_UNNAMED_SUBQUERY, "__unnamed"))
    return name.casefold() in map(str.casefold, aliases or [source.name])


def _described(node: exp.Expr) -> str:
    match node:
        case exp.Columns():
            return "COLUMNS"
        case exp.Star():
            return "a star inside an expression"
        case exp.PositionalColumn():
            return f"#{node.name}"
        case exp.Query():
            return "a subquery's star"
    return f"its use of {quoted(node.name)}"


def _shows(what: str, secrets: Sequence[str], fix: str = _NAME_THE_OTHERS) -> StatError:
    return unsafe(f"{what} would show {quoted(secrets[0])}, which is named like a secret", fix)

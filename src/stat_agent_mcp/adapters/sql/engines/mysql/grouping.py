"""Refusing a GROUP BY that would give a column's value from any one row of its group.

The server decides, under ONLY_FULL_GROUP_BY, by preparing the statement without running it.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pymysql

from stat_agent_mcp.domain.tables import Table

if TYPE_CHECKING:
    from sqlglot import exp

STRICT_MODE = "ONLY_FULL_GROUP_BY"
UNGROUPED_ERRORS = {1055, 1140}
_CANNOT_PREPARE = {1047, 1235, 1295, 1461}
TableAt = Callable[[str, str], Table | None]
"""Takes a schema, which may be empty, and a name."""


def ungrouped_in(connection: Any, sql: str, *, is_mariadb: bool) -> pymysql.Error | None:
    """The server's objection to the statement's groups, if it has one. Other errors are raised."""
    # MariaDB does not check the columns of a subquery that it merges into the outer query.
    switch = ", optimizer_switch = {}" if is_mariadb else ""
    objection: pymysql.Error | None = None
    with connection.cursor() as cursor:
        cursor.execute(f"SET sql_mode = '{STRICT_MODE}'" + switch.format("'derived_merge=off'"))
        try:
            cursor.execute("PREPARE stat_mcp_check FROM %s", [sql])
        except pymysql.Error as error:
            if error.args[0] in _CANNOT_PREPARE:
                return None  # The mode stays on, so running the statement makes the same check.
            if error.args[0] not in UNGROUPED_ERRORS:
                raise
            objection = error
        cursor.execute("SET sql_mode = ''" + switch.format("DEFAULT"))
    return objection


def spelled_out(sql: str, table_at: TableAt) -> str:
    """The same query, in a form that MariaDB checks rightly.

    It cannot see that `GROUP BY c.id` settles `c.name`, so a GROUP BY that has a table's key gets
    all its columns. It never checks a view's columns, so each table becomes a subquery.
    """
    import sqlglot  # Only a caller's SQL needs it, and it is slow to import.
    from sqlglot import exp

    tree = sqlglot.parse_one(sql, "mysql")
    not_tables = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for group in list(tree.find_all(exp.Group)):
        if not isinstance(select := group.parent, exp.Select):
            continue
        tables = {
            source.alias_or_name: table
            for source in select.find_all(exp.Table)
            if source.parent_select is select and source.name.lower() not in not_tables
            if (table := table_at(source.db, source.name))
        }
        grouped = set(_grouped_columns(select, tables))
        for alias, table in tables.items():
            if table.primary_key and all((alias, x.lower()) in grouped for x in table.primary_key):
                for column in table.columns:
                    group.append("expressions", exp.column(column.name, alias, quoted=True))
    for source in list(tree.find_all(exp.Table)):
        is_stored = source.name.lower() not in not_tables and table_at(source.db, source.name)
        if is_stored and not source.args.get("joins"):  # Those of a join in brackets would be lost.
            whole = exp.select("*").from_(exp.table_(source.name, source.db or None, quoted=True))
            source.replace(whole.subquery(exp.to_identifier(source.alias_or_name, quoted=True)))
    return tree.sql("mysql", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _grouped_columns(
    select: "exp.Select", tables: Mapping[str, Table]
) -> Iterator[tuple[str, str]]:
    """The table's alias and the name of each plain column in the GROUP BY, where they are sure."""
    from sqlglot import exp

    shown = select.expressions
    for key in select.args["group"].expressions:
        if key.is_int and not select.is_star and 0 < int(key.name) <= len(shown):
            key = shown[int(key.name) - 1].unalias()
        if not isinstance(key, exp.Column):
            continue
        name = key.name.lower()
        namesakes = [x for x in shown if x.alias_or_name.lower() == name]
        if not key.table and any(isinstance(x, exp.Alias) for x in namesakes):
            continue
        owners = [key.table] if key.table else [x.table for x in namesakes if x.text("table")]
        owners = owners or [
            alias
            for alias, table in tables.items()
            if any(column.name.lower() == name for column in table.columns)
        ]
        if len(owners) == 1:
            yield owners[0], name

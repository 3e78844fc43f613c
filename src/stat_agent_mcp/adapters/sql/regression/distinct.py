"""Distinct rows, and distinct labels."""

from stat_agent_mcp.adapters.sql.included import require_unchanged
from stat_agent_mcp.adapters.sql.regression.layers import named
from stat_agent_mcp.adapters.sql.regression.model_rows import ModelRows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import nested
from stat_agent_mcp.domain.regression.distinct_rows import DistinctRows
from stat_agent_mcp.domain.regression.needs import DistinctRowsOf, LevelCountOf
from stat_agent_mcp.domain.summarising.accounting import Census, RowAccount
from stat_agent_mcp.domain.values import label_of

_LEADING_SHARE = 3
"""How many times the hard limit to look at, before grouping every row."""


def distinct_rows(rows: SelectedRows, need: DistinctRowsOf, census: Census) -> DistinctRows:
    included, limit = ModelRows(rows, need, census), rows.selection.scope.hard_limit
    columns = named("c", [*included.stored(need.labels), *included.numbers(need.numbers)])
    aliased = [f"{x} AS {name}" for name, x in columns.items()]

    def grouped(tail: str) -> str:
        return nested(included.relation.select(aliased, tail)).select(
            [*columns, "count(*) AS n"],
            f"GROUP BY {', '.join(columns)} {rows.dialect.limit(limit + 1)}",
        )

    if census.account.rows_included > _LEADING_SHARE * limit:
        # A continuous predictor shows at once, and saves sorting the table only to refuse it.
        leading = nested(grouped(rows.dialect.limit(_LEADING_SHARE * limit)))
        [(count,)] = rows.session.run(leading.select(["count(*)"]))
        need.require_room(count, limit)
    records, split = list(rows.session.run(grouped(""))), len(need.labels)
    need.require_room(len(records), limit)
    require_unchanged(census, sum(record[-1] for record in records))
    return DistinctRows.of(
        need, ((tuple(map(label_of, x[:split])), x[split:-1], x[-1]) for x in records)
    )


def level_count(rows: SelectedRows, need: LevelCountOf) -> tuple[int, Census]:
    value = rows.cell(need.labels[0]).stored.value
    counts = [f"count(DISTINCT {value})", "count(*)", f"count({value})"]
    [(levels, examined, present)] = rows.session.run(rows.relation.select(counts))
    account = RowAccount(
        rows_examined=examined,
        null_rows_excluded=examined - present,
        unselected_group_rows_excluded=0,
        invalid_rows_excluded=0,
        rows_included=present,
    )
    return levels, Census(account)

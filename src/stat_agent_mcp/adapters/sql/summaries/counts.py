"""Counts of rows and of labels."""

from stat_agent_mcp.adapters.sql.census import included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.regression.needs import LevelCountOf
from stat_agent_mcp.domain.summarising.accounting import Census, RowAccount
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts


@reducers.register(CountsOf)
def counts(rows: SelectedRows, need: CountsOf) -> Summarised[Counts]:
    included = included_rows(rows, need)
    return included.summarised(included.counts)


@reducers.register(LevelCountOf)
def level_count(rows: SelectedRows, need: LevelCountOf) -> Summarised[int]:
    value = rows.cell(need.labels[0]).identity
    aggregates = [f"count(DISTINCT {value})", "count(*)", f"count({value})"]
    [(levels, examined, present)] = rows.session.run(rows.relation.select(aggregates))
    account = RowAccount(
        rows_examined=examined,
        null_rows_excluded=examined - present,
        unselected_group_rows_excluded=0,
        invalid_rows_excluded=0,
        rows_included=present,
    )
    return rows.summarised(levels, Census(account))

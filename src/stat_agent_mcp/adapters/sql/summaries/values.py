"""The values themselves, where no summary will do. The hard limit bounds them."""

from stat_agent_mcp.adapters.rows import summarise_rows
from stat_agent_mcp.adapters.sql.census import included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.distributions import Point, PointsOf
from stat_agent_mcp.domain.summarising.needs import RowsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedValues, Key
from stat_agent_mcp.domain.values import label_of


@reducers.register(RowsOf)
def sorted_values(rows: SelectedRows, need: RowsOf) -> Summarised[GroupedValues]:
    included = included_rows(rows, need)
    count = included.census.account.rows_included
    need.require_room(count, rows.selection.scope.hard_limit)
    if not count:
        return included.summarised({})
    columns = [*included.numbers.values(), *rows.values(need.labels)]
    statement = included.relation.select(columns, rows.dialect.limit(count + 1))
    grouped: dict[Key, list[float]] = {}
    for value, *cells in rows.session.run(statement):
        grouped.setdefault(tuple(map(label_of, cells)), []).append(value)
    included.census.require_unchanged(sum(map(len, grouped.values())))
    return included.summarised({key: np.sort(np.array(x, float)) for key, x in grouped.items()})


@reducers.register(PointsOf)
def points(rows: SelectedRows, need: PointsOf) -> Summarised[dict[Key, list[Point]]]:
    return summarise_rows(rows.fetch(need.columns), need, rows.words_are_missing)

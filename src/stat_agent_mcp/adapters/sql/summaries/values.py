"""The values themselves, where no summary will do. The hard limit bounds them."""

from stat_agent_mcp.adapters.rows import summarise_rows
from stat_agent_mcp.adapters.sql.census import included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.distributions import Point, PointsOf
from stat_agent_mcp.domain.summarising.needs import RowsOf, SampleOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedValues, Key


@reducers.register(RowsOf)
def sorted_values(rows: SelectedRows, need: RowsOf) -> Summarised[GroupedValues]:
    included = included_rows(rows, need)
    need.require_room(included.cases, rows.selection.scope.hard_limit)
    if not included.cases:
        return included.summarised({})
    keys = rows.keys(need.labels, included.census.spellings)
    columns = [included.numbers[need.numbers[0]], included.frequency, *keys]
    statement = included.relation.select(columns, rows.dialect.limit(included.cases + 1))
    grouped: dict[Key, list[float]] = {}
    for value, cases, *cells in rows.session.run(statement):
        grouped.setdefault(tuple(map(rows.label_of, cells)), []).extend([value] * round(cases))
    included.require_unchanged(sum(map(len, grouped.values())))
    return included.summarised({key: np.sort(np.array(x, float)) for key, x in grouped.items()})


@reducers.register(PointsOf)
def points(rows: SelectedRows, need: PointsOf) -> Summarised[dict[Key, list[Point]]]:
    return summarise_rows(rows.fetch(need.columns), need, rows.words_are_missing)


@reducers.register(SampleOf)
def sample(rows: SelectedRows, need: SampleOf) -> Summarised[Glimpse]:
    scope = rows.selection.scope
    drawn = rows.scattered(need.columns, *need.size_and_share(scope.hard_limit), need.compared)
    cells = {name: [row[i] for row in drawn] for i, name in enumerate(need.columns)}
    return rows.summarised(cells, Census.of_every_row(len(drawn)))

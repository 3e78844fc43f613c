"""A summary of each unit's means: the rows rolled up, as a table for another reducer."""

from typing import TypeVar

from stat_agent_mcp.adapters.sql.cells import term_sql
from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import aliased, named, nested, position_of, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.units import CROSSED, UnitMeansOf
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.values import Label

S = TypeVar("S")


@reducers.register(UnitMeansOf)
def unit_means(rows: SelectedRows, need: UnitMeansOf[S]) -> Summarised[S]:
    with_unit, without = rows.having(need.unit)
    included = included_rows(with_unit, need)
    labels = need.group_labels(list(included.counts))
    columns = [Column(name, "double", Kind.REAL) for name in need.numbers]
    columns += [Column(name, "integer", Kind.INTEGER) for name in need.labels]
    units = rows.derived(_rolled_up(included, need, labels), columns)
    of_units = reducers[type(need.need)](units, need.over_positions(labels))
    found = need.answer(of_units, labels, included.census.with_null_rows(without))
    return rows.summarised(found.summary, found.census)


def _rolled_up(included: IncludedRows, need: UnitMeansOf[S], labels: list[Label]) -> str:
    rows, quote = included.rows, included.rows.dialect.quote
    numbers = named("x", (rows.dialect.double(included.numbers[x]) for x in need.numbers))
    inputs = numbers | {"u": rows.cell(need.unit).identity, "w": included.frequency}
    columns = {
        quote(column): term_sql(need.rounded(column), {column: f"(sum(r.w * r.{name}) / sum(r.w))"})
        for column, name in zip(need.numbers, numbers, strict=True)
    }
    if need.by:
        spellings, cell = included.census.spellings[need.by], rows.cell(need.by)
        has_each = [cell.has_value_in(spellings.get(label, ())) for label in labels]
        inputs["g"] = position_of(has_each) if labels else "0"
        columns[quote(need.by)] = when("min(r.g) = max(r.g)", "min(r.g)", str(CROSSED))
    # As few subqueries as will do, since SQLite's parser takes only about fifteen in all.
    return nested(included.relation.select(aliased(inputs))).select(
        aliased(columns), "GROUP BY r.u"
    )

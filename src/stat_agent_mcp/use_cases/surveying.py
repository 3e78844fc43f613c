"""Reading what a draft needs from one table."""

from dataclasses import dataclass, replace

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.durations import as_clock
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.domain.names import is_secret, resolve
from stat_agent_mcp.domain.notes import SAMPLE_ROWS, Survey, few_values, literal
from stat_agent_mcp.domain.selection import Glimpse, Selection
from stat_agent_mcp.domain.tables import Kind, Table, TableEntry
from stat_agent_mcp.domain.values import number_of
from stat_agent_mcp.ports.repository import Catalog, Repository, Rows

_SHARE_FOR_SAMPLING = 0.2


@dataclass(frozen=True)
class Surveyor:
    repository: Repository[Rows]
    """Without the allow-list, or no new table could ever be drafted."""
    limits: RowLimits

    def tables(self, deadline: Deadline) -> list[str]:
        with self.repository.read(deadline) as data:
            return sorted(entry.name for entry in data.tables())

    def survey(self, name: str, hidden: set[str], deadline: Deadline) -> Survey:
        with self.repository.read(deadline) as data:
            entry, table = described(data, name)
            links = data.links(name).within(lambda other: other not in hidden)
            selection = Selection(table, self.limits.scope_for("all"))
            shown = [column.name for column in table.columns if not is_secret(column.name)]
            leading = _for_sql(table, data.glimpse(selection, shown)) if shown else {}
        is_whole = all(len(cells) < selection.glimpse_rows for cells in leading.values())
        samples = {name: list(map(literal, cells[:SAMPLE_ROWS])) for name, cells in leading.items()}
        values = few_values({x: cells for x, cells in leading.items() if not _is_serial(table, x)})
        survey = Survey(entry, table, links, samples, values, is_whole)
        if survey.values and not is_whole:
            survey = self._widened(survey, leading, deadline.share(_SHARE_FOR_SAMPLING))
        return replace(survey, values={name: seen for name, seen in survey.values.items() if seen})

    def _widened(self, survey: Survey, leading: Glimpse, deadline: Deadline) -> Survey:
        """Leading rows are often all alike, so the values are sought in a sample if time allows."""
        names = list(survey.values)
        try:
            with self.repository.read(deadline) as data:
                _, table = described(data, survey.table.name)
                fetched = data.fetch(Selection(table, self.limits.largest_sample()), names)
        except StatError as error:
            if error.code is not Code.TIMEOUT:
                raise
            return survey
        drawn = _for_sql(table, {x: [row[i] for row in fetched.rows] for i, x in enumerate(names)})
        cells = {x: leading[x] + drawn[x] for x in names}
        is_whole = not fetched.extraction.sampled
        return replace(survey, values=few_values(cells), has_every_value=is_whole)


def _for_sql(table: Table, columns: Glimpse) -> Glimpse:
    """Notes show values as a query must write them, and there a duration is no number."""
    return columns | {
        name: [x if (seconds := number_of(x)) is None else as_clock(seconds) for x in cells]
        for name, cells in columns.items()
        if table.column(name).kind is Kind.DURATION
    }


def _is_serial(table: Table, column: str) -> bool:
    return table.primary_key == (column,) and table.column(column).kind.is_numeric


def described(catalog: Catalog, name: str) -> tuple[TableEntry, Table]:
    entries = {entry.name: entry for entry in catalog.tables()}
    entry = entries[resolve(name, entries, Code.MISSING_TABLE)]
    return entry, catalog.describe(entry.name)

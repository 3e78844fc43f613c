"""The rows that a scan included, for the statements that follow it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import Relation, all_of
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import Census, require_same_rows
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedValues, Key
from stat_agent_mcp.domain.values import label_of


@dataclass(frozen=True)
class IncludedRows:
    rows: SelectedRows
    need: Need[object]
    census: Census
    counts: Counts
    numbers: Mapping[str, str]
    """The SQL for each column's number."""

    @property
    def relation(self) -> Relation:
        relation = self.rows.relation
        if self.census.account.rows_included == self.census.account.rows_examined:
            return relation
        has_numbers = (f"{number} IS NOT NULL" for number in self.numbers.values())
        return relation.where(all_of([*has_numbers, self.has_labels_of(self.counts)]))

    def has_labels_of(self, keys: Collection[Key]) -> str:
        """Each label column holds a label that one of the keys has there."""
        return all_of(
            self.rows.cell(column).has_value_in(
                {cell for key in keys for cell in self.census.spellings[column][key[position]]}
            )
            for position, column in enumerate(self.need.labels)
        )

    def values(self) -> GroupedValues:
        labels = [self.rows.cell(column).stored.value for column in self.need.labels]
        limit = self.rows.dialect.limit(self.census.account.rows_included + 1)
        records = self.rows.session.run(
            self.relation.select([*self.numbers.values(), *labels], limit)
        )
        grouped: dict[Key, list[float]] = {}
        for value, *cells in records:
            grouped.setdefault(tuple(map(label_of, cells)), []).append(value)
        self.require_unchanged(sum(map(len, grouped.values())))
        return {key: np.sort(np.array(values, dtype=float)) for key, values in grouped.items()}

    def require_unchanged(self, rows_seen: int) -> None:
        require_unchanged(self.census, rows_seen)


def require_unchanged(census: Census, rows_seen: float) -> None:
    require_same_rows(census.account.rows_included, rows_seen)

"""Accounting for every row of a scan, and finding the included ones again in later statements."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stat_agent_mcp.adapters.sql.scan import NumberInputs, Scan, Scanner, Totals
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import Relation, all_of, position_of, when
from stat_agent_mcp.domain.summarising.accounting import Census, NumberCensus, RowAccount
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts, Key


@dataclass(frozen=True)
class _ColumnPositions:
    present: int
    numbers: int
    spelled_as_text: int | None = None
    invalid_example: int | None = None


class CensusAggregates:
    """Everything here is a count of rows, whatever the rows weigh in a summary."""

    def __init__(self, scan: Scan, need: Need[object]) -> None:
        self._scan, self._need, self._add = scan, need, scan.aggregation.add
        inputs = {column: scan.numbers(column, need.success_of(column)) for column in need.numbers}
        self._numbers = {column: names.number for column, names in inputs.items()}
        self._examined = self._add("count", "*")
        self._present = self._count_where_all([names.present for names in inputs.values()])
        self._valid = self._count_where_all(list(self._numbers.values()))
        self._columns = {column: self._positions(names) for column, names in inputs.items()}

    def counts(self) -> Counts:
        """The included rows of each key that has any."""
        return {key: t[self._valid] for key, t in self._selected().items() if t[self._valid]}

    def census(self) -> Census:
        everything = list(self._scan.totals.values())
        examined = sum(totals[self._examined] for totals in everything)
        present = sum(t[self._present] for key, t in self._scan.totals.items() if None not in key)
        selected = sum(totals[self._present] for totals in self._selected().values())
        included = sum(self.counts().values())
        account = RowAccount(
            rows_examined=examined,
            null_rows_excluded=examined - present,
            unselected_group_rows_excluded=present - selected,
            invalid_rows_excluded=selected - included,
            rows_included=included,
        )
        numbers = {name: _number_census(at, everything) for name, at in self._columns.items()}
        return Census(account, numbers, self._scan.spellings)

    def _selected(self) -> dict[Key, Totals]:
        found = self._scan.totals.items()
        return {key: t for key, t in found if None not in key and self._need.selects(key)}

    def _count_where_all(self, names: list[str]) -> int:
        if len(names) < 2:
            return self._add("count", names[0] if names else "*")
        return self._add("count", when(all_of(f"{name} IS NOT NULL" for name in names), "1"))

    def _positions(self, names: NumberInputs) -> _ColumnPositions:
        counts = self._add("count", names.present), self._add("count", names.number)
        if names.text is None:
            return _ColumnPositions(*counts)
        is_invalid = f"{names.number} IS NULL AND {names.present} IS NOT NULL"
        return _ColumnPositions(
            *counts,
            self._add("count", when(f"{names.number} IS NOT NULL", names.text)),
            self._add("min", when(is_invalid, names.text)),
        )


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
        if self.census.account.includes_every_row:
            return self.rows.relation
        has_numbers = (f"{number} IS NOT NULL" for number in self.numbers.values())
        return self.rows.relation.where(all_of([*has_numbers, self._has_labels(self.counts)]))

    @property
    def key_position(self) -> str:
        """SQL for where a row's key comes in `counts`."""
        return position_of(self._has_labels([key]) for key in self.counts)

    def summarised(self, summary: S) -> Summarised[S]:
        return self.rows.summarised(summary, self.census)

    def _has_labels(self, keys: Collection[Key]) -> str:
        return self.rows.has_labels(self.need.labels, keys, self.census.spellings)


def included_rows(rows: SelectedRows, need: Need[object]) -> IncludedRows:
    """Takes the census. One scan serves all the needs that read the same columns the same way."""
    key = need.labels, need.groups, need.numbers, need.times, *map(need.success_of, need.numbers)
    if key not in rows.counted:
        scanner = Scanner(rows, need)
        found = scanner.run(lambda scan: CensusAggregates(scan, need))
        rows.counted[key] = found.census(), found.counts(), scanner.numbers(need)
    return IncludedRows(rows, need, *rows.counted[key])


def _number_census(at: _ColumnPositions, everything: list[Totals]) -> NumberCensus:
    def found(position: int | None) -> Totals:
        return (
            [] if position is None else [t[position] for t in everything if t[position] is not None]
        )

    return NumberCensus(
        numbers=sum(found(at.numbers)),
        spelled_as_text=sum(found(at.spelled_as_text)),
        invalid=sum(found(at.present)) - sum(found(at.numbers)),
        invalid_example=min(found(at.invalid_example), default=None),
    )

"""One pass over every selected row, grouped by label.

The engine groups by stored value and Python decides which values are one label, so that the rules
for labels are written once and cost nothing per row.
"""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from stat_agent_mcp.adapters.sql.pilot import Pilot, is_plain_number
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.adapters.sql.statements import Aggregation, unless, when
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need
from stat_agent_mcp.domain.values import Label

Totals = list[Any]
"""One key's aggregates, at the positions that `Aggregation.add` gave."""

_MERGE: dict[str, Callable[[Any, Any], Any]] = {
    "count": operator.add,
    "sum": operator.add,
    "min": min,
    "max": max,
}
_ANOTHER_GROUP: Final = object()


class UncleanColumnsError(Exception):
    """Columns that were taken for plain numbers hold something else as well."""

    def __init__(self, columns: set[str]) -> None:
        self.columns = columns


@dataclass(frozen=True)
class NumberInputs:
    """The names under which a scan offers a column that is read as numbers."""

    number: str
    present: str
    """NULL where the cell is missing."""
    text: str | None = None
    """The cell, where it is text and not missing."""


@dataclass
class Tally:
    totals: dict[tuple[Any, ...], Totals] = field(default_factory=dict)
    """By key, in which a missing label is None."""
    spellings: dict[str, dict[Label, set[object]]] = field(default_factory=dict)


class Scan:
    """Columns outside `unclean` are summed as they are, which is several times quicker than
    classifying each cell. Their minimum and maximum then show whether that was sound.
    """

    def __init__(
        self, rows: SelectedRows, need: Need[object], pilot: Pilot, unclean: Collection[str]
    ) -> None:
        self.rows, self.need, self._unclean = rows, need, unclean
        self.aggregation = Aggregation(
            rows.relation,
            [rows.cell(column).stored.value for column in need.labels],
            rows.dialect.limit(MAX_CELLS + 1),
            likely_keys=() if pilot.saw_everything else pilot.common_keys(need.labels),
        )
        self._extremes: dict[str, tuple[int, int]] = {}

    def numbers(self, column: str, success: Label | None = None) -> NumberInputs:
        cell, name = self.rows.cell(column), self.aggregation.input
        if success is not None:
            self.aggregation.optimization_fence = self.rows.dialect.optimization_fence
            indicator = name(cell.indicator(success))
            return NumberInputs(indicator, present=indicator)
        if column not in self._unclean:
            number, add = name(cell.stored.double), self.aggregation.add
            self._extremes[column] = add("min", number), add("max", number)
            return NumberInputs(number, present=number)
        self.aggregation.optimization_fence = self.rows.dialect.optimization_fence
        present = unless(cell.is_missing(words_too=True))
        text = name(when(cell.stored.is_text, cell.stored.text)) if cell.may_be_text else None
        return NumberInputs(name(cell.number), name(when(present, "1")), text)

    def run(self) -> Tally:
        tally = Tally(spellings={column: {} for column in self.need.labels})
        records = self._records(self.aggregation)
        if len(records) > MAX_CELLS:
            seen = [self._key(record, tally) for record in records]
            records = self._records_of_chosen_groups() if self.need.groups else records
            if len(records) > MAX_CELLS:
                raise self.need.too_many_cells(seen)
        for record in records:
            key, totals = self._key(record, tally), list(record[len(self.need.labels) :])
            tally.totals[key] = (
                self._merged(tally.totals[key], totals) if key in tally.totals else totals
            )
        return tally

    def _records(self, aggregation: Aggregation) -> list[Record]:
        records = self.rows.session.aggregate(self.rows.table, aggregation)
        start = len(aggregation.keys)
        unclean = {
            column
            for column, positions in self._extremes.items()
            for extreme in (
                record[start + position] for record in records for position in positions
            )
            if extreme is not None and not is_plain_number(extreme)
        }
        if unclean:
            raise UncleanColumnsError(unclean)
        return records

    def _records_of_chosen_groups(self) -> list[Record]:
        """For a column with too many values to list: the chosen groups, and the rest as one."""
        by, whole = self.need.labels[0], replace(self.aggregation, likely_keys=())
        cell = self.rows.cell(by)
        chosen = cell.has_label_in(self.need.groups or ())
        missing = when(cell.is_missing(words_too=self.rows.words_are_missing(by)), "1", "0")
        rest = replace(
            whole, relation=whole.relation.where(unless(chosen)), keys=[missing, *whole.keys[1:]]
        )
        return self._records(replace(whole, relation=whole.relation.where(chosen))) + [
            (None if is_missing else _ANOTHER_GROUP, *record)
            for is_missing, *record in self._records(rest)
        ]

    def _key(self, record: Record, tally: Tally) -> tuple[Any, ...]:
        return tuple(
            self._label(column, record[i], tally) for i, column in enumerate(self.need.labels)
        )

    def _label(self, column: str, cell: object, tally: Tally) -> object:
        if cell is _ANOTHER_GROUP:
            return cell
        if values.is_absent(cell):
            return None
        if values.is_missing_word(cell) and self.rows.words_are_missing(column):
            return None
        label = values.label_of(cell)
        tally.spellings[column].setdefault(label, set()).add(cell)
        return label

    def _merged(self, first: Sequence[Any], second: Sequence[Any]) -> Totals:
        return [
            b if a is None else a if b is None else _MERGE[function](a, b)
            for (function, _), a, b in zip(self.aggregation.aggregates, first, second, strict=True)
        ]

"""A selection as the rows of a database."""

import copy
import datetime as dt
import hashlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from stat_agent_mcp.adapters.sql.cells import Cell
from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.adapters.sql.statements import FALSE, Relation, all_of, unless
from stat_agent_mcp.domain.filters import Filter, NumeralsOf, not_iso_dates
from stat_agent_mcp.domain.selection import Fetched, Glimpse, Row, Selection
from stat_agent_mcp.domain.summarising.accounting import Census, Spellings
from stat_agent_mcp.domain.summarising.needs import S, Summarised
from stat_agent_mcp.domain.summarising.summaries import Counts, Key
from stat_agent_mcp.domain.tables import Column, Table
from stat_agent_mcp.domain.values import is_missing_word

_OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_LONGEST_CELL = 1024
_MAY_BE_LONG = (str, bytes)


class SelectedRows:
    def __init__(self, session: Session, selection: Selection) -> None:
        self.session, self.dialect = session, session.dialect
        self.selection = selection
        self.table = selection.table
        self._whole = Relation(session.source(self.table))
        self._words_are_missing: dict[str, bool] = {}
        self._glimpse: Glimpse = {}
        self.is_quick_to_glimpse = True
        self.counted: dict[Hashable, tuple[Census, Counts, Mapping[str, str]]] = {}
        """What `census.included_rows` has found, so that a later need does not count again."""

    @cached_property
    def relation(self) -> Relation:
        return self._whole.where(all_of(map(self._condition, self.selection.filters)))

    def narrowed(self, condition: str) -> "SelectedRows":
        rows = copy.copy(self)
        rows.relation, rows.counted = self.relation.where(condition), {}
        return rows

    def having(self, unit: str) -> tuple["SelectedRows", int]:
        """The rows that have a unit, and how many do not."""
        lacks_unit = self.cell(unit).is_missing(words_too=True)
        without = self.narrowed(lacks_unit).count()
        return self.narrowed(unless(lacks_unit)) if without else self, without

    def derived(self, statement: str, columns: Sequence[Column]) -> "SelectedRows":
        """A roll-up of these rows, as a table that can be scanned like any other."""
        table = Table("", tuple(columns), query=statement)
        rows = SelectedRows(self.session, Selection(table, self.selection.scope))
        rows.is_quick_to_glimpse = False  # Even its first row needs the whole GROUP BY.
        return rows

    def cell(self, column: str) -> Cell:
        return Cell(self.dialect, self.table.column(column))

    def has_labels(
        self, columns: Sequence[str], keys: Collection[Key], spellings: Spellings
    ) -> str:
        """SQL that keeps the rows whose label in each column appears in one of the keys."""
        return all_of(
            self.cell(column).has_value_in({x for key in keys for x in spellings[column][key[i]]})
            for i, column in enumerate(columns)
        )

    def summarised(self, summary: S, census: Census) -> Summarised[S]:
        return Summarised(summary, census, self.selection.extraction(census.account.rows_examined))

    def words_are_missing(self, column: str) -> bool:
        if column not in self._words_are_missing:
            cell = self.cell(column)
            self._words_are_missing[column] = self._example(cell, cell.is_ordinary_word) is None
        return self._words_are_missing[column]

    def count(self) -> int:
        [(count,)] = self.session.run(self.relation.select(["count(*)"]))
        return int(count)

    def glimpse(self, columns: Sequence[str]) -> Glimpse:
        if not set(columns) <= set(self._glimpse):
            rows = self._leading(columns, self.selection.glimpse_rows)
            self._glimpse = {name: [row[i] for row in rows] for i, name in enumerate(columns)}
        return {column: self._glimpse[column] for column in columns}

    def _leading(self, columns: Sequence[str], most: int, order: Sequence[str] = ()) -> list[Row]:
        tail = f"ORDER BY {', '.join(order)} " if order else ""
        statement = self.relation.select(self.values(columns), tail + self.dialect.limit(most))
        return _shrunk(self.session.run(statement), columns)

    def fetch(self, columns: Sequence[str]) -> Fetched:
        scope = self.selection.scope
        budget = scope.row_budget
        if scope.name == "sample" and (population := self.count()) > budget:
            drawn = self.session.sample(
                self.table, self.relation, self.values(columns), scope, population
            )
            rows, rows_remain = _shrunk(drawn, columns), True
        else:
            rows = self._leading(columns, budget + 1, self.session.order(self.table))
            rows, rows_remain = rows[:budget], len(rows) > budget
        return Fetched(columns, rows, self.selection.extraction(len(rows), rows_remain=rows_remain))

    def scattered(self, columns: Sequence[str], most: int, share: float) -> list[Row]:
        """Each row with this chance, up to `most` of them."""
        if share >= 1:
            return self._leading(columns, most)
        statement = self.session.scatter(self.table, self.relation, self.values(columns), share)
        return _shrunk(self.session.run(f"{statement} {self.dialect.limit(most)}"), columns)

    def values(self, columns: Sequence[str]) -> list[str]:
        return [self.cell(column).stored.value for column in columns]

    def _condition(self, condition: Filter) -> str:
        cell, threshold = self.cell(condition.column), condition.threshold
        if isinstance(condition, NumeralsOf):
            return cell.is_numeral_of(map(float, condition.operands))
        if condition.is_ordering:
            holds = cell.compared(_OPERATORS[condition.op], threshold)
            if isinstance(threshold, int | float):
                return holds
            if isinstance(threshold, dt.datetime):
                if (example := self._example(cell, cell.is_not_a_date)) is not None:
                    raise not_iso_dates(condition.column, example)
                return all_of([holds, unless(cell.is_missing(words_too=True))])
        else:
            holds = cell.has_label_in(condition.labels)
            if condition.op in {"eq", "in"} and not any(map(_may_be_missing, condition.operands)):
                return holds
            holds = holds if condition.op in {"eq", "in"} else unless(holds)
        missing = cell.is_missing(words_too=self.words_are_missing(condition.column))
        return missing if condition.op == "is_null" else all_of([holds, unless(missing)])

    def _example(self, cell: Cell, condition: str) -> object:
        """A value from anywhere in the table that meets the condition, if there is one."""
        if condition == FALSE:
            return None
        statement = self._whole.where(condition).select([cell.stored.value], self.dialect.limit(1))
        found = list(self.session.run(statement))
        return found[0][0] if found else None


def _may_be_missing(operand: object) -> bool:
    return is_missing_word(operand) or not str(operand).strip()


def _shrunk(records: Iterable[Record], columns: Sequence[str]) -> list[Row]:
    return [
        [_shrunk_cell(x) if isinstance(x, _MAY_BE_LONG) else x for x in record[: len(columns)]]
        for record in records
    ]


def _shrunk_cell(cell: str | bytes) -> object:
    """Cuts a long cell to save memory, and adds its hash so that different ones stay apart."""
    if len(cell) <= _LONGEST_CELL:
        return cell
    if isinstance(cell, bytes):
        return f"<{len(cell)} bytes, {hashlib.sha256(cell).hexdigest()[:16]}>"
    return cell[:_LONGEST_CELL] + hashlib.sha256(cell.encode(errors="replace")).hexdigest()

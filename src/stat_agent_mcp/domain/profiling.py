"""What a profile shows of a column, given its summary."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.filters import moment_of
from stat_agent_mcp.domain.findings import ValueCount
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.selection import Fetched
from stat_agent_mcp.domain.summarising.profiles import (
    TOP_VALUES,
    ColumnSummary,
    Distribution,
    ProfileOf,
    Spread,
    first_spelling,
    frequencies_of,
)
from stat_agent_mcp.domain.tables import Column, Kind, Table
from stat_agent_mcp.domain.values import Label, Scalar, quoted
from stat_agent_mcp.domain.wire.models import Figure, Model, Sparse
from stat_agent_mcp.domain.wire.results import PAGE_CHARACTERS

Role = Literal[
    "datetime", "identifier", "binary_outcome", "continuous_outcome", "grouping_variable", "other"
]

MAX_PROFILE_GROUPS = 50
"""With more, one column's figures would not fit in a reply."""

_FEWEST_CONTINUOUS_VALUES = 10
_MOST_GROUPS = 20
_EXAMPLES = 3


class NumericSummary(Model):
    minimum: Figure
    maximum: Figure
    mean: Figure
    median: Figure
    standard_deviation: Figure
    first_quartile: Figure = None
    third_quartile: Figure = None
    skewness: Figure = None


class DateRange(Model):
    earliest: str
    latest: str


class GroupProfile(Model):
    group_value: Scalar
    non_null_count: int
    numeric_summary: NumericSummary | None
    top_values: list[ValueCount]


class ColumnProfile(Model):
    name: str
    database_type: str
    comment: Sparse[str] = None
    pandas_type: str
    suggested_role: Role
    row_count_considered: int
    non_null_count: int
    null_count: int
    null_percentage: float
    invalid_count: int
    unique_count: int
    example_values: list[Scalar]
    numeric_summary: NumericSummary | None
    top_values: list[ValueCount]
    date_range: Sparse[DateRange] = None
    by_group: Sparse[list[GroupProfile]] = None
    standardized_difference: Sparse[float] = None


class GroupSize(Model):
    group_value: Scalar
    row_count: int


class Grouping(Model):
    column: str
    groups: list[GroupSize]
    null_rows_excluded: int
    """Rows that have no group. Only the figures of the whole column cover them."""


@dataclass(frozen=True)
class Groups:
    """The groups of a profile, in sorted order."""

    grouping: Grouping
    labels: list[Label]

    @classmethod
    def of(
        cls,
        table: Table,
        column: str,
        rows: Mapping[Label, int],
        spellings: Mapping[Label, Iterable[object]],
        null_rows: int,
    ) -> Groups:
        if len(rows) > MAX_PROFILE_GROUPS:
            raise StatError(
                Code.TOO_MANY_GROUPS,
                f"Column {quoted(column)} has {len(rows):,} values, and a profile takes at most "
                f"{MAX_PROFILE_GROUPS} groups. Keep some with where, or choose another column.",
            )
        are_dates = bool(rows) and all(map(moment_of, rows))
        if need_of(table, column).is_identifier(sum(rows.values()), len(rows), are_dates=are_dates):
            raise StatError(
                Code.INVALID_GROUP_VALUES,
                f"Column {quoted(column)} is an identifier, so each group would show one row's "
                "values. Choose a grouping_column whose values repeat.",
            )
        labels = sorted(rows, key=values.label_order)
        sizes = [
            GroupSize(group_value=values.to_json(first_spelling(spellings[x])), row_count=rows[x])
            for x in labels
        ]
        return cls(Grouping(column=column, groups=sizes, null_rows_excluded=null_rows), labels)

    @classmethod
    def of_rows(
        cls, table: Table, column: str, labels: Sequence[Label | None], cells: Sequence[object]
    ) -> Groups:
        spellings: dict[Label, list[object]] = {}
        for label, cell in zip(labels, cells, strict=True):
            if label is not None:
                spellings.setdefault(label, []).append(cell)
        rows = Counter(label for label in labels if label is not None)
        return cls.of(table, column, rows, spellings, len(labels) - rows.total())


def need_of(table: Table, column: str, by: str | None = None) -> ProfileOf:
    kind, is_key = table.column(column).kind, table.primary_key == (column,)
    return ProfileOf(categories=(column,), by=by, kind=kind, is_key=is_key)


def profile_columns(
    table: Table,
    fetched: Fetched,
    groups: Groups | None = None,
    group_of_row: Sequence[Label | None] = (),
) -> Iterator[ColumnProfile]:
    for position, name in enumerate(fetched.columns):
        cells, need = [row[position] for row in fetched.rows], need_of(table, name)
        summary = need.summary_of(frequencies_of(group_of_row or [None] * len(cells), cells))
        yield Profiler(table.column(name), need, summary, cells).profile(groups)


class Profiler:
    """`cells` are the column's, or its leading ones. They give examples and a type, no figure."""

    def __init__(
        self, column: Column, need: ProfileOf, summary: ColumnSummary, cells: Sequence[object]
    ) -> None:
        self._column, self._need, self._summary = column, need, summary
        is_missing = values.is_missing_number if summary.words_are_missing else values.is_absent
        self._cells = [cell for cell in cells if not is_missing(cell)]
        if len(self._cells) < summary.whole.present:
            seen = set(map(values.to_json, self._cells))
            self._cells += [x for x, _ in summary.whole.top if values.to_json(x) not in seen]
        self._spellings = {values.label_of(cell): cell for cell in self._cells}

    def profile(self, groups: Groups | None) -> ColumnProfile:
        column, summary, whole = self._column, self._summary, self._summary.whole
        nulls, ends = summary.rows - whole.present, summary.time_range
        is_for_numbers = summary.is_numeric or column.kind.is_numeric
        hides = self._need.hides_values(
            whole.present, summary.distinct, are_dates=summary.are_dates
        )
        examples = [] if hides else islice(self._spellings.values(), _EXAMPLES)
        parts = [summary.groups[label] for label in groups.labels] if groups else []
        return ColumnProfile(
            name=column.name,
            database_type=column.database_type,
            comment=column.comment,
            pandas_type=self._pandas_type(),
            suggested_role=self._role(),
            row_count_considered=summary.rows,
            non_null_count=whole.present,
            null_count=nulls,
            null_percentage=100 * nulls / summary.rows if summary.rows else 0,
            invalid_count=whole.present - summary.numbers if is_for_numbers else 0,
            unique_count=summary.distinct,
            example_values=[*map(values.to_json, examples)],
            numeric_summary=_numeric_summary(whole.spread),
            top_values=self._top_values(whole),
            date_range=_date_range(*ends) if ends else None,
            by_group=self._by_group(groups.grouping, parts) if groups else None,
            standardized_difference=_standardized_difference([part.spread for part in parts]),
        )

    def _role(self) -> Role:
        column, summary, whole = self._column, self._summary, self._summary.whole
        if column.kind.is_temporal or summary.are_dates:
            return "datetime"
        if self._need.is_identifier(whole.present, summary.distinct, are_dates=False):
            return "identifier"
        if is_secret(column.name) or column.kind is Kind.BYTES:
            return "other"
        labels = (values.label_of(cell) for cell, _ in whole.top)
        if summary.distinct == 2 and all(
            values.number_of_label(x) is not None or values.is_truth_word(x) for x in labels
        ):
            return "binary_outcome"
        if whole.spread and whole.spread.distinct >= _FEWEST_CONTINUOUS_VALUES:
            return "continuous_outcome"
        return "grouping_variable" if 2 <= summary.distinct <= _MOST_GROUPS else "other"

    def _pandas_type(self) -> str:
        summary = self._summary
        if summary.texts:
            return "str" if summary.texts == summary.whole.present else "object"
        gaps = [None] * (summary.whole.present < summary.rows)
        return str(pd.Series(self._cells + gaps, dtype=object).infer_objects().dtype)

    def _top_values(self, distribution: Distribution) -> list[ValueCount]:
        return [
            ValueCount(value=values.to_json(self._spellings.get(values.label_of(x), x)), count=rows)
            for x, rows in distribution.top
        ]

    def _by_group(self, grouping: Grouping, parts: Sequence[Distribution]) -> list[GroupProfile]:
        return [
            GroupProfile(
                group_value=group.group_value,
                non_null_count=part.present,
                numeric_summary=_numeric_summary(part.spread),
                top_values=self._top_values(part),
            )
            for group, part in zip(grouping.groups, parts, strict=True)
        ]


def fitted_to_a_page(column: ColumnProfile) -> tuple[ColumnProfile, int | None]:
    """The profile, and how many top values each group kept if all of them would not fit."""
    kept = None
    for fewer in reversed(range(TOP_VALUES)):
        if not column.by_group or len(column.model_dump_json()) <= PAGE_CHARACTERS:
            break
        cut = [x.model_copy(update={"top_values": x.top_values[:fewer]}) for x in column.by_group]
        column, kept = column.model_copy(update={"by_group": cut}), fewer
    return column, kept


def _date_range(earliest: str, latest: str) -> DateRange:
    return DateRange(earliest=str(values.to_json(earliest)), latest=str(values.to_json(latest)))


def _numeric_summary(spread: Spread | None) -> NumericSummary | None:
    if spread is None:
        return None
    minimum, maximum = spread.order_statistics.extremes
    quartiles = spread.order_statistics.quartiles
    return NumericSummary(
        minimum=minimum,
        maximum=maximum,
        mean=spread.mean,
        median=quartiles[1],
        standard_deviation=spread.standard_deviation,
        first_quartile=quartiles[0],
        third_quartile=quartiles[2],
        skewness=spread.skewness,
    )


def _standardized_difference(spreads: Sequence[Spread | None]) -> float | None:
    if len(spreads) != 2:
        return None
    first, second = spreads
    if not (first and second):
        return None
    if first.standard_deviation is None or second.standard_deviation is None:
        return None
    minima = first.order_statistics.extremes[0] - second.order_statistics.extremes[0]
    difference = minima + (first.mean_above_minimum - second.mean_above_minimum)
    unit = math.hypot(first.standard_deviation, second.standard_deviation) / math.sqrt(2)
    return difference / unit if unit > 0 and math.isfinite(difference / unit) else None

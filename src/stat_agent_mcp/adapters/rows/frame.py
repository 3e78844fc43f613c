"""Fetched rows as a frame, and which of them a need includes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.limits import Extraction
from stat_agent_mcp.domain.selection import Fetched
from stat_agent_mcp.domain.summarising.accounting import (
    Census,
    NumberCensus,
    RowAccount,
    tallies_of,
)
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need, S, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Key
from stat_agent_mcp.domain.timeline import number_of_time
from stat_agent_mcp.domain.values import Label

WordsAreMissing = Callable[[str], bool]
"""Whether `NA` means missing in a column, which depends on all of it and not only on the frame."""


@dataclass(frozen=True)
class Included:
    """The rows that stand for a case or more, and the census of all that were examined."""

    need: Need[object]
    census: Census
    extraction: Extraction
    keys: list[Key]
    matrix: Array
    """A column for each of the need's numbers."""
    positions: list[int]
    """Where each row is in the frame."""
    counts: Array
    weights: Array
    """Like `counts`, these are ones where the need names no such column."""

    @property
    def cases(self) -> int:
        return int(self.counts.sum())

    @property
    def numbers(self) -> dict[str, Array]:
        return dict(zip(self.need.numbers, self.matrix.T, strict=True))

    @property
    def groups(self) -> dict[Key, list[int]]:
        groups = positions_by_key(self.keys)
        if len(groups) > MAX_CELLS:
            raise self.need.too_many_cells(groups)
        return groups

    def summarised(self, summary: S) -> Summarised[S]:
        return Summarised(summary, self.census, self.extraction)

    def per_key(self, rows: Array, reduce: Callable[[Array], S]) -> Summarised[dict[Key, S]]:
        """Splits an array that has an entry for each included row, and reduces each part."""
        return self.summarised({key: reduce(rows[at]) for key, at in self.groups.items()})


@dataclass(frozen=True)
class FrameRows:
    frame: pd.DataFrame
    extraction: Extraction
    words_are_missing: WordsAreMissing

    @classmethod
    def of(cls, fetched: Fetched, times: Iterable[str], words_are_missing: WordsAreMissing) -> Self:
        """The columns named in `times` hold dates, which become numbers."""
        frame = pd.DataFrame(list(fetched.rows), columns=list(fetched.columns), dtype=object)
        for column in set(times):
            frame[column] = frame[column].map(_time_as_number).astype(object)
        return cls(frame, fetched.extraction, words_are_missing)

    def with_zeros(self, columns: Iterable[str]) -> Self:
        """Where these columns' cells are missing."""
        is_missing = {x: self.frame[x].map(values.is_missing_number).astype(bool) for x in columns}
        zeroed = {name: self.frame[name].mask(gaps, 0) for name, gaps in is_missing.items()}
        return replace(self, frame=self.frame.assign(**zeroed)) if zeroed else self

    def having(self, unit: str) -> tuple[Self, int]:
        """The rows that have a unit, and how many do not."""
        lacks_unit = self.frame[unit].map(values.is_missing_number).astype(bool)
        return replace(self, frame=self.frame[~lacks_unit]), int(lacks_unit.sum())

    def included(self, need: Need[object]) -> Included:
        frame, numeric = self.frame, list(need.numeric_columns)
        labels = {name: _labels(frame[name], name, self.words_are_missing) for name in need.labels}
        keys: list[tuple[Any, ...]] = [
            tuple(labels[name][row] for name in need.labels) for row in range(len(frame))
        ]
        numbers = pd.DataFrame(
            {name: [need.number_of(name, cell) for cell in frame[name]] for name in numeric},
            index=frame.index,
            dtype=float,
        )
        missing = frame[numeric].map(values.is_missing_number).astype(bool)
        missing = missing & numbers.isna()

        null = missing.any(axis=1) | np.array([None in key for key in keys], dtype=bool)
        selected = ~null & np.array([need.selects(key) for key in keys], dtype=bool)
        included = selected & numbers.notna().all(axis=1)
        account = RowAccount(
            rows_examined=len(frame),
            null_rows_excluded=null.sum(),
            unselected_group_rows_excluded=(~null & ~selected).sum(),
            invalid_rows_excluded=(selected & ~included).sum(),
            rows_included=included.sum(),
        )
        counts, weights = (
            numbers[name].fillna(0).to_numpy() if name else np.ones(len(frame))
            for name in (need.count, need.weight)
        )
        whole = counts.astype(int)
        cases = zip(keys, whole.tolist(), (whole * included).tolist(), strict=True)
        kept = np.flatnonzero(included & (counts * weights > 0)).tolist()
        census = Census(
            account,
            {
                name: number_census(frame[name], numbers[name], missing[name])
                if need.success_of(name) is None
                else NumberCensus(int(numbers[name].count()), 0, 0)
                for name in numeric
            },
            {name: _spellings(frame[name], labels[name]) for name in need.labels},
            tallies_of(need.labels, (cell for cell in cases if need.selects(cell[0]))),
            counted=int(counts[kept].sum()) if need.multipliers else None,
        )
        matrix = numbers[list(need.numbers)].to_numpy()[kept]
        own = [keys[x] for x in kept], matrix, kept, counts[kept], weights[kept]
        return Included(need, census, self.extraction, *own)


def positions_by_key(keys: Iterable[Key]) -> dict[Key, list[int]]:
    positions: dict[Key, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return positions


def _time_as_number(cell: object) -> object:
    if values.is_missing_number(cell):
        return None
    # A plain number such as 7 is no date, so it becomes infinity, which counts as invalid.
    return number_of_time(cell) or (cell if values.number_of(cell) is None else math.inf)


def _labels(
    cells: pd.Series, column: str, words_are_missing: WordsAreMissing
) -> list[Label | None]:
    drop_words = any(map(values.is_missing_word, cells)) and words_are_missing(column)
    is_missing = values.is_missing_number if drop_words else values.is_absent
    return [None if is_missing(cell) else values.label_of(cell) for cell in cells]


def number_census(cells: pd.Series, numbers: pd.Series, missing: pd.Series) -> NumberCensus:
    invalid = cells[numbers.isna() & ~missing]
    return NumberCensus(
        numbers=int(numbers.count()),
        spelled_as_text=sum(isinstance(cell, str) for cell in cells[numbers.notna()]),
        invalid=len(invalid),
        invalid_example=min((cell for cell in invalid if isinstance(cell, str)), default=None),
    )


def _spellings(cells: pd.Series, labels: list[Label | None]) -> dict[Label, set[object]]:
    spellings: dict[Label, set[object]] = {}
    for cell, label in zip(cells, labels, strict=True):
        if label is not None:
            spellings.setdefault(label, set()).add(cell)
    return spellings

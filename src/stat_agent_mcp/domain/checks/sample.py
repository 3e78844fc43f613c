"""A random sample of a table's rows, as arrays for the checks."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Literal

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.times import look_like_dates, places_in_time
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.summaries import Array

_PLAIN = {int, float, bool, type(None)}
_PROBES = 20


class SampledColumn:
    def __init__(self, name: str, cells: Sequence[object]) -> None:
        kinds = set(map(type, cells))
        if not all(issubclass(kind, Hashable) for kind in kinds):  # A frame may hold lists.
            cells = [None] * len(cells)
        self.name, self._cells, self._is_plain = name, cells, kinds <= _PLAIN

    @cached_property
    def _factorised(self) -> tuple[Any, Any]:
        if self._is_plain and not (abs(self.numbers) > values.LARGEST_EXACT_INTEGER).any():
            return pd.factorize(self.numbers)
        codes, found = pd.factorize(np.fromiter(self._cells, object, len(self._cells)))
        blanks = np.flatnonzero([values.is_missing_number(cell) for cell in found])
        return np.where(np.isin(codes, blanks), -1, codes), found

    @property
    def codes(self) -> Any:
        """Equal where the stored values are, and -1 where one is missing."""
        return self._factorised[0]

    @cached_property
    def labels(self) -> tuple[Any, list[values.Label]]:
        """Codes under the rules for groups, and the sorted labels that they stand for."""
        codes, found = self._factorised
        labels = [
            values.label_of(x.item() if self._is_plain and hasattr(x, "item") else x) for x in found
        ]
        ordered = sorted(set(labels), key=values.label_order)
        places = {label: place for place, label in enumerate(ordered)}
        return np.array([*(places[label] for label in labels), -1])[codes], ordered

    @cached_property
    def numbers(self) -> Array:
        """NaN where a cell holds no finite number."""
        if self._is_plain:
            numbers = np.array(self._cells, dtype=float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
        codes, found = self._factorised
        return np.asarray(np.array([*map(values.number_of, found), None], dtype=float)[codes])

    @cached_property
    def is_numeric(self) -> bool:
        if self._is_plain:
            return bool(np.isfinite(self.numbers).any())
        is_number = [values.number_of_label(values.label_of(x)) is not None for x in self._probes]
        return bool(is_number) and all(is_number)

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not np.nanmax(self.numbers % 1, initial=0)

    @cached_property
    def is_date(self) -> bool:
        return not self.is_numeric and not self._is_plain and look_like_dates(self._probes)

    @cached_property
    def times(self) -> Array:
        """A date's place in time, or else the number."""
        if not self.is_date:
            return self.numbers
        codes, found = self._factorised
        return np.asarray(np.append(places_in_time([*map(str, found)]), np.nan)[codes])

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes + 1)[1:]))

    @cached_property
    def _probes(self) -> list[object]:
        """A few values from across the column's range, whatever the order of the rows."""
        codes, found = self._factorised
        present = sorted(found[np.unique(codes[codes >= 0])], key=str)
        return [*present[:: len(present) // _PROBES + 1], *present[-1:]]


class Sample:
    def __init__(self, cells: Glimpse, population: int) -> None:
        self.cells, self.population = cells, population
        self.size = len(next(iter(cells.values()), ()))
        self._columns = {name: SampledColumn(name, column) for name, column in cells.items()}

    def __getitem__(self, name: str) -> SampledColumn:
        return self._columns[name]

    @property
    def share(self) -> float:
        return min(1, self.size / max(1, self.population))

    def besides(self, names: Sequence[str | None]) -> list[SampledColumn]:
        return [column for name, column in self._columns.items() if name not in names]

    def expanded(self, count: str, most: int) -> "Sample":
        """Each row as often as it counts, scaled down to about `most` rows."""
        counts = np.array([values.multiplier_of(x, whole=True) or 0 for x in self.cells[count]])
        scale = min(1, most / max(1, counts.sum()))
        rows = np.repeat(np.arange(self.size), np.round(counts * scale).astype(int)).tolist()
        cells = {name: [column[row] for row in rows] for name, column in self.cells.items()}
        return Sample(cells, max(1, round(counts.sum() / (self.share or 1))))

    def by_unit(
        self, unit: str, numbers: Sequence[str], labels: Sequence[str], how: Literal["mean", "sum"]
    ) -> Glimpse:
        """Those columns with a row for each unit, from a sample that has all of its rows."""
        frame = pd.DataFrame({name: self[name].numbers for name in numbers})
        usable = (self[unit].codes >= 0) & frame.notna().all(axis=1)
        units = frame[usable].groupby(self[unit].codes[usable])
        firsts = frame.index[usable].to_series().groupby(self[unit].codes[usable]).first()
        kept = {name: [self.cells[name][row] for row in firsts] for name in labels}
        return kept | {name: units[name].agg(how).tolist() for name in numbers}

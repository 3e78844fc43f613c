"""Measures by period and group, as rows, a sentence and a chart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from stat_agent_mcp.domain.charts.specifications import BarChart, ForestRow, Lines, Path
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.procedures.designs import shown
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import CellKey, Tabulation, cell_order
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, listed, quoted

MOST_LINES, MOST_BARS = 8, 40
_MOST_BANDS, _MOST_NAMED, _FEWEST_UNITS = 3, 3, 10


@dataclass(frozen=True)
class Column:
    """One measure's figures, with an entry for each cell that has rows."""

    name: str
    measure: Measure
    values: Array
    intervals: Array | None
    units: Array

    @property
    def headings(self) -> list[str]:
        return headings_of(self.name, self.measure)

    def figures(self, cell: int | None) -> list[float]:
        if cell is None:
            return [0 if self.measure.is_count else math.nan] * len(self.headings)
        return [self.values[cell], *(() if self.intervals is None else self.intervals[cell])]


def headings_of(name: str, measure: Measure) -> list[str]:
    return [name, *([f"{name}_lower", f"{name}_upper"] if measure.has_interval else [])]


@dataclass(frozen=True)
class SummaryTable:
    found: Tabulation
    group_by: Sequence[str]
    periods: Periods | None
    columns: Sequence[Column]
    alpha: float

    @cached_property
    def cells(self) -> dict[CellKey, int | None]:
        """Each row's position in the tabulation, if it has one. Every group has every period."""
        places = self.periods.places_in(self.found) if self.periods else [0] * len(self.found.keys)
        filled = {
            (p, *key[1:]): at
            for at, (p, key) in enumerate(zip(places, self.found.keys, strict=True))
        }
        if not self.periods or len(self.periods) * len(self.groups) > MAX_CELLS:
            return dict(filled)
        every = ((place, *group) for place, group in product(range(len(self.periods)), self.groups))
        return {key: filled.get(key) for key in every}

    @cached_property
    def groups(self) -> list[CellKey]:
        return sorted({key[1:] for key in self.found.keys}, key=cell_order)

    @property
    def headings(self) -> list[str]:
        measured = (heading for column in self.columns for heading in column.headings)
        return [*(["period"] if self.periods else []), *self.group_by, *measured]

    def rows(self) -> Iterator[list[Any]]:
        for (place, *labels), cell in self.cells.items():
            period = [self.periods.label(place)] if self.periods else []
            figures = (_figure(x) for column in self.columns for x in column.figures(cell))
            yield [*period, *(None if x is None else shown(x) for x in labels), *figures]

    def summary(self) -> str:
        if len(self.cells) == 1:
            return " ".join(self._alone(column) for column in self.columns[:_MOST_NAMED])
        column, periods = self.columns[0], self.periods
        shape = [f"{len(periods):,} {periods.name}s"] if periods else []
        shape += (
            [f"{len(self.groups):,} groups of {listed(self.group_by)}"] if self.group_by else []
        )
        known = {k: x for k, at in self.cells.items() if not math.isnan(x := column.figures(at)[0])}
        opening = f"Over {' and '.join(shape)}, the {column.measure.described()}"
        if not known:
            return f"{opening} has no value."
        if periods and (column.measure.is_total or column.measure.is_count):
            partial = periods.unfinished(self.found)
            whole = {key: x for key, x in known.items() if key[0] not in partial}
            if 1 < len(whole) < len(known):  # A part of a period would pass for the lowest.
                known = whole
                opening += f" in whole {periods.name}s"
        low, high = (end(known, key=known.__getitem__) for end in (min, max))
        least, most = column.measure.levels(known[low], known[high])
        if known[low] == known[high]:
            return f"{opening} is {most} throughout."
        return (
            f"{opening} is highest at {most} ({self._where(high)}) and lowest at {least} "
            f"({self._where(low)}). This describes the rows, and tests no difference."
        )

    def remarks(self) -> Iterator[Remark]:
        if periods := self.periods:
            filled = set(periods.places_in(self.found))
            if empty := [periods.label(x) for x in range(len(periods)) if x not in filled]:
                yield f"{len(empty):,} {periods.name}(s) have no rows: {listed(empty, most=5)}."
            for place in periods.unfinished(self.found):
                yield (
                    f"The rows cover only part of the {periods.name} of {periods.label(place)}, so "
                    "do not compare its counts or totals with the others."
                )
            if len(self.cells) < len(periods) * len(self.groups):
                yield "There are too many periods and groups to list those that have no rows."
        estimates = (x for x in self.columns if x.measure.has_interval)
        if few := max(
            (((x.units > 0) & (x.units < _FEWEST_UNITS)).sum() for x in estimates), default=0
        ):
            text = f"{few:,} of the rows of this table rest on under {_FEWEST_UNITS} cases each."
            yield Caveat(f"{text} Their intervals are rough.", code="small_counts")

    def chart(self) -> Lines | BarChart:
        """Of the first measure. If not all groups fit, those with the most cases are drawn."""
        column, most = self.columns[0], MOST_LINES if self.periods else MOST_BARS
        sizes = dict.fromkeys(self.groups, 0.0)
        for key, units in zip(self.found.keys, column.units, strict=True):
            sizes[key[1:]] += units
        largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:most])
        groups = [group for group in self.groups if group in largest]
        has_intervals = column.intervals is not None and (
            not self.periods or len(groups) <= _MOST_BANDS
        )
        notes = [f"With {100 * (1 - self.alpha):g}% intervals."] if has_intervals else []
        if len(groups) < len(self.groups):
            notes.append(f"These are the {most} largest of {len(self.groups):,} groups.")
        parts = [*([self.periods.name] if self.periods else []), *self.group_by]
        title = column.name + (f" by {' and '.join(parts)}" if parts else "")
        as_percent, label = column.measure.function == "rate", column.measure.described(str)
        if periods := self.periods:
            paths = [self._path(group, periods, has_intervals) for group in groups]
            return Lines(title, periods.column, label, paths, None, as_percent, " ".join(notes))
        bars = (self._bar(group) for group in groups)
        return BarChart(title, label, [x for x in bars if x], as_percent, " ".join(notes))

    def _path(self, group: CellKey, periods: Periods, has_band: bool) -> Path:
        cells = (self.cells.get((place, *group)) for place in range(len(periods)))
        figures = [
            [x if math.isfinite(x) else math.nan for x in self.columns[0].figures(at)]
            for at in cells
        ]
        band = [(x[1], x[2]) for x in figures] if has_band else []
        return Path(self._name(group), periods.starts, [x[0] for x in figures], band)

    def _bar(self, group: CellKey) -> ForestRow | None:
        figures = self.columns[0].figures(self.cells[0, *group])
        value, lower, upper, *_ = *map(_figure, figures), None, None
        return None if value is None else ForestRow(self._name(group), value, lower, upper)

    def _name(self, group: CellKey) -> str:
        return (
            ", ".join("(missing)" if x is None else str(shown(x)) for x in group)
            or self.columns[0].name
        )

    def _where(self, key: CellKey) -> str:
        period = [f"{self.periods.name} of {self.periods.label(key[0])}"] if self.periods else []
        return ", ".join([*period, *("missing" if x is None else quoted(x) for x in key[1:])])

    def _alone(self, column: Column) -> str:
        figures, subject = column.figures(0), f"The {column.measure.described()}"
        if math.isnan(figures[0]):
            return f"{subject} has no value."
        if len(figures) == 1 or not all(map(math.isfinite, figures)):
            return f"{subject} is {column.measure.levels(figures[0])[0]}."
        value, lower, upper = column.measure.levels(*figures)
        return f"{subject} is {value} ({100 * (1 - self.alpha):g}% interval, {lower} to {upper})."


def _figure(number: float) -> float | None:
    if not math.isfinite(number):
        return None
    is_whole = float(number).is_integer() and abs(number) <= LARGEST_EXACT_INTEGER
    return int(number) if is_whole else float(number)

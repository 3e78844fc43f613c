"""Figures that compare a segment with the rest, before and after, and how noisy they are.

Every figure is a function of eight totals: y and x, of the segment and the rest, on either side.
Its error follows from its gradient, by the spread between sampling units or between days.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, Self

from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import CellKey, Tabulation

HISTORY = -1
"""The side of a day that only shows how much days vary."""
FEWEST_UNITS = 10
FEWEST_DAYS, AMPLE_BASELINE = 6, 14
"""To show how much days vary: on the two sides together, and before the change alone."""
_STEP, _OVERDISPERSION_CHANCE, _WEEKDAY_CHANCE = 1e-30, 0.05, 0.02
_FEWEST_FOR_MEMORY, _MOST_MEMORY = 21, 0.95


class Field(IntEnum):
    Y = 0
    X = 1
    YY = 2
    XY = 3
    XX = 4
    UNITS = 5


@dataclass(frozen=True)
class Segments:
    """The sums of every combination of some columns' labels, by place."""

    labels: list[CellKey]
    parts: Array
    """By segment, place, the segment or the rest, and `Field`."""

    @classmethod
    def of(cls, labels: list[CellKey], own: Array, whole: Array | None = None) -> Self:
        whole = own.sum(axis=0) if whole is None else whole
        return cls(labels, np.stack([own, whole - own], axis=2))


class Cube:
    """A tabulation, from which any of its columns can be summed out."""

    def __init__(self, found: Tabulation, columns: Sequence[str], places: int) -> None:
        self.columns, self._places, self.sums = list(columns), places, found.quantities[0].sums
        place, *labels = zip(*found.keys, strict=True) if found.keys else [()] * (len(columns) + 1)
        self._place = np.array(place, int)
        self._labels = [list(dict.fromkeys(own)) for own in labels]
        codes = [{label: at for at, label in enumerate(own)} for own in self._labels]
        self._codes = [
            np.array([x[label] for label in own], int) for x, own in zip(codes, labels, strict=True)
        ]
        s, ratio = self.sums, self.sums.ratio
        xy = s.xe + ratio * s.xx
        self._fields = s.y, s.x, s.ee + ratio * (s.xe + xy), xy, s.xx, s.units

    def codes(self, columns: Sequence[str]) -> tuple[list[CellKey], Any]:
        """The labels of each segment that occurs, and each cell's segment."""
        own, combined = [*map(self.columns.index, columns)], np.zeros(len(self._place), int)
        for at in own:
            combined = combined * len(self._labels[at]) + self._codes[at]
        _, firsts, codes = np.unique(combined, return_index=True, return_inverse=True)
        return [tuple(self._labels[at][self._codes[at][x]] for at in own) for x in firsts], codes

    def by(self, columns: Sequence[str]) -> Segments:
        labels, codes = self.codes(columns)
        cells, size = codes * self._places + self._place, len(labels) * self._places
        sums = np.array([np.bincount(cells, field, size) for field in self._fields], float)
        return Segments.of(labels, sums.T.reshape(len(labels), self._places, len(Field)))


class Totals(NamedTuple):
    """Each has a row for before and one for after, and a column for each segment."""

    y: Any
    x: Any
    rest_y: Any
    rest_x: Any

    @property
    def level(self) -> Any:
        return _levels(self.y, self.x)

    @property
    def rest_level(self) -> Any:
        return _levels(self.rest_y, self.rest_x)

    @property
    def share(self) -> Any:
        return self.x / (self.x + self.rest_x)


def _levels(y: Any, x: Any) -> Any:
    """What is there on one side only is taken to have that level on both."""
    return np.where(x.real == 0, (y / x)[::-1], y / x)


Figure = Callable[[Totals], Any]


class Measured(NamedTuple):
    """For each segment. An error is NaN where the rows cannot give one."""

    value: Array
    error: Array
    df: Array

    @property
    def t(self) -> Array:
        return np.nan_to_num(self.value / self.error, posinf=0, neginf=0)

    @property
    def p_value(self) -> Array:
        return np.asarray(np.nan_to_num(2 * special.stdtr(self.df, -abs(self.t)), nan=1))


class Noise(Protocol):
    @property
    def sides(self) -> Any:
        """Of each place: 0 before, 1 after, or `HISTORY`."""

    def variance(self, gradient: Array, parts: Array) -> tuple[Array, Array]:
        """With its degrees of freedom. The gradient is by segment, side, part, and y or x."""


def by_side(segments: Segments, noise: Noise) -> Array:
    return np.stack([segments.parts[:, noise.sides == side].sum(axis=1) for side in (0, 1)], axis=1)


def totals_of(sums: Any) -> Totals:
    """From an array by segment, side, part and field."""
    return Totals(*(sums[:, :, part, field].T for part in (0, 1) for field in (Field.Y, Field.X)))


def measured(figure: Figure, segments: Segments, noise: Noise) -> Measured:
    """A tiny imaginary step gives each derivative exactly, with no formula to get wrong."""
    sums = by_side(segments, noise)[..., : Field.YY]
    steps = 1j * _STEP * np.eye(8).reshape(8, 1, 2, 2, 2)
    with np.errstate(all="ignore"):
        slopes = [figure(totals_of(sums + step)).imag / _STEP for step in steps]
        gradient = np.nan_to_num(np.array(slopes).T.reshape(sums.shape), posinf=0, neginf=0)
        variance, df = noise.variance(gradient, segments.parts)
        return Measured(
            figure(totals_of(sums)), np.sqrt(np.where(variance > 0, variance, np.nan)), df
        )


class BetweenUnits:
    """Rows, or units, arrive independently. So do the cells, which errs on the safe side."""

    @property
    def sides(self) -> Any:
        return np.array([0, 1])

    def variance(self, gradient: Array, parts: Array) -> tuple[Array, Array]:
        y, x, yy, xy, xx, units = np.moveaxis(parts, -1, 0)
        level = np.nan_to_num(y / x, posinf=0, neginf=0)
        own = np.maximum(yy - level * (2 * xy - level * xx), 0)
        # A small cell with no successes shows no spread, so it has at least that of both sides.
        pooled = np.nan_to_num(xx * own.sum(axis=1, keepdims=True) / xx.sum(axis=1, keepdims=True))
        added = np.maximum(own * units / np.maximum(units - 1, 1), pooled) - own
        a, b = np.moveaxis(gradient, -1, 0)
        terms = np.array([a * a * (yy + added), 2 * a * b * xy, b * b * xx])
        variance, size = (x.sum(axis=(0, 2, 3)) for x in (terms, abs(terms)))
        df = np.maximum(units[:, :, 0].sum(axis=1) - 2, 1)
        return np.where(variance > 1e-12 * size, variance, np.nan), df


@dataclass(frozen=True)
class BetweenDays:
    """Whatever moves all of a day's rows together is in this. Places are days that have rows."""

    sides: Any
    days: Any
    """Each place's number, so that the weekday follows from it."""
    has_weekdays: bool

    def variance(self, gradient: Array, parts: Array) -> tuple[Array, Array]:
        """By the days before, if there are enough, since a fault that began midway is no noise."""
        counts = [(self.sides == side).sum() for side in (0, 1)]
        is_baseline = self.sides < 1
        is_ample = (
            is_baseline.sum() >= AMPLE_BASELINE or is_baseline.sum() > sum(counts) < FEWEST_DAYS
        )
        return self._variance(gradient, parts, is_baseline if is_ample else self.sides >= 0)

    def is_overdispersed(self, gradient: Array, parts: Array, plain: Array) -> Any:
        """Beyond chance both among the days before, and among all once weekdays are allowed for."""
        has_history = (self.sides == HISTORY).sum() >= AMPLE_BASELINE
        judges = [self.sides < 1] if has_history else [self.sides == 0, self.sides >= 0]
        found = (self._variance(gradient, parts, x) for x in judges)
        chances = [special.chdtrc(df, df * variance / plain) for variance, df in found]
        return np.fmax.reduce(chances) < _OVERDISPERSION_CHANCE

    def _variance(self, gradient: Array, parts: Array, used: Any) -> tuple[Array, Array]:
        side = np.maximum(self.sides[used], 0)
        counts = np.bincount(self.sides[self.sides >= 0], minlength=2)
        pulls = (gradient[:, side] * parts[:, used, :, : Field.YY]).sum(axis=(2, 3))
        pulls = pulls * np.where(side, counts[1], -counts[0])  # As if each day were a whole side.
        design = [side == x for x in np.unique(side)]
        has_memory = not side.any() and used.sum() >= _FEWEST_FOR_MEMORY
        design += [self.days[used] - self.days[used].mean()] * bool(has_memory)
        residuals, df = _residuals(pulls, design)
        if self._has_whole_weeks:
            weekly, fewer = _residuals(
                pulls, [*design, *(self.days[used] % 7 == x for x in range(7))]
            )
            squares = (residuals**2).sum(axis=1), (weekly**2).sum(axis=1)
            f = (squares[0] - squares[1]) / np.float64(df - fewer) / squares[1] * fewer
            matters = special.fdtrc(df - fewer, fewer, f) < _WEEKDAY_CHANCE
            residuals = np.where(matters[:, None], weekly, residuals)
            df = np.where(matters, fewer, df)
        spread = (residuals**2).sum(axis=1)
        spread = np.where(spread > 1e-24 * (pulls**2).sum(axis=1), spread, np.nan) / df
        df = np.broadcast_to(df, spread.shape)
        if not has_memory:
            return spread * (1 / counts).sum(), df
        return self._with_memory(residuals, spread, df, counts)

    def _with_memory(
        self, residuals: Array, spread: Array, df: Array, counts: Any
    ) -> tuple[Array, Array]:
        """Days that resemble the one before, as an AR(1) process, with its known bias removed."""
        size = residuals.shape[1]
        seen = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / (residuals**2).sum(axis=1)
        memory = np.clip(seen + (2 + 5 * seen) / size, 0, _MOST_MEMORY)
        sides, days = self.sides[self.sides >= 0], self.days[self.sides >= 0]
        weights = np.where(sides, 1 / counts[1], -1 / counts[0])
        by_lag = np.bincount(abs(days[:, None] - days).ravel(), np.outer(weights, weights).ravel())
        hidden = np.maximum(1 - 2 * 2 * memory / (1 - memory) / size, 0.25)
        variance = spread / hidden * np.polynomial.polynomial.polyval(memory, by_lag)
        return variance, np.maximum(df * (1 - memory**2) / (1 + memory**2), 2)

    @property
    def _has_whole_weeks(self) -> bool:
        """Then weekdays cancel between the sides, and are no noise."""
        before, after = (np.bincount(self.days[self.sides == x] % 7, minlength=7) for x in (0, 1))
        return self.has_weekdays and np.array_equal(before * after.sum(), after * before.sum())


def _residuals(rows: Array, design: Sequence[Any]) -> tuple[Array, Any]:
    matrix = np.column_stack(design).astype(float)
    return rows - rows @ (matrix @ np.linalg.pinv(matrix)), len(matrix) - np.linalg.matrix_rank(
        matrix
    )


@dataclass(frozen=True)
class DaysIfTheyVary:
    """The spread between units, unless days vary by more than that explains. For one segment."""

    of_units: Segments
    of_days: BetweenDays

    @property
    def sides(self) -> Any:
        return self.of_days.sides

    def variance(self, gradient: Array, parts: Array) -> tuple[Array, Array]:
        plain = BetweenUnits().variance(gradient, self.of_units.parts)
        if self.of_days.is_overdispersed(gradient, parts, plain[0]).all():
            return self.of_days.variance(gradient, parts)
        return plain

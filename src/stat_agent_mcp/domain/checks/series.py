"""Finding rows that are a series in time, whose trend or autocorrelation the method ignores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.clusters import MATERIAL_DESIGN_EFFECT, Clusters
from stat_agent_mcp.domain.checks.residuals import Residuals, indicators, orthonormal
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.checks.times import are_calendar_numbers, are_epoch_times
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.names import may_name_a_time
from stat_agent_mcp.domain.values import quoted

_FEWEST_PERIODS, _FEWEST_FOR_AUTOCORRELATION, _FEWEST_FOR_A_COUNTER = 6, 12, 30
_MOST_PERIODS = 200
"""Scattered moments are gathered into this many stretches of time."""
_CHANCE, _CHANCE_FOR_A_COUNTER = 0.005, 0.0001
_SORTED = 0.9
_MOST_BLOCKS = 12


class Timeline:
    """A fit's rows, in the order of one column."""

    def __init__(self, column: SampledColumn, fit: Residuals, chance: float = _CHANCE) -> None:
        self.column, self.fit, self.chance = column, fit, chance
        times = column.times[fit.rows]
        times = np.where(np.isnan(times), np.nanmedian(times), times)
        self.moments, self.places = np.unique(times, return_inverse=True)
        self.count = len(self.moments)

    @cached_property
    def is_regular(self) -> bool:
        """Evenly spaced, give or take weekends, a few gaps and the lengths of months."""
        gaps = np.diff(self.moments)
        return bool(np.mean(abs(gaps / np.median(gaps) - 1) < 0.11) >= 0.7)

    @property
    def is_series(self) -> bool:
        """One row a period, or one for each group, as against many events in each."""
        return self.is_regular and len(self.places) <= self.count * self.fit.levels

    @cached_property
    def periods(self) -> Clusters:
        is_scattered = self.count > _MOST_PERIODS and not self.is_series
        stretches = min(_MOST_PERIODS, len(self.places) // 4) if is_scattered else self.count
        return Clusters(self.places * stretches // self.count)

    @cached_property
    def is_split_in_time(self) -> bool:
        """Whether a period's rows share a group, as before and after a launch."""
        periods = self.periods
        if not self.fit.compares or periods.n < 2 * periods.count:
            return False
        return any(periods.correlation(term) > 0.9 for term in self.fit.terms.T)

    @property
    def is_restated(self) -> bool:
        """Whether a predictor already says the same, as an age does of a year of birth."""
        time = self.places - self.places.mean()
        rest = self.fit.unexplained(time)
        return bool(rest @ rest < 0.05 * (time @ time))

    @property
    def has_confounding_trend(self) -> bool:
        """Whether allowing for a straight trend would move an estimate by a standard error."""
        fit, time = self.fit, self.places - self.places.mean()
        rest = fit.unexplained(time := time / np.linalg.norm(time))
        if not fit.compares or (spare := float(rest @ rest)) < 1e-6:
            return False
        overlap = float(abs(time @ fit.terms).max())
        df = len(time) - fit.basis.shape[1] - 1
        slope = float(rest @ fit.errors) / spare
        noise = float(np.linalg.norm(fit.errors - slope * rest)) / math.sqrt(df) + 1e-12
        is_real = 2 * special.stdtr(df, -abs(slope) * math.sqrt(spare) / noise) < self.chance
        is_entangled = overlap >= (0.3 if self.is_series or self.is_split_in_time else 0.7)
        return bool(is_real and is_entangled and abs(slope) * overlap > noise)

    @property
    def design_effect(self) -> float:
        """Newey and West's variance over the plain one, where the autocorrelation is real."""
        count = self.periods.count
        if count < _FEWEST_FOR_AUTOCORRELATION or not (self.is_series or self.is_split_in_time):
            return 1
        effects, lags = [1.0], np.arange(1, math.ceil(math.sqrt(count)) + 1)
        for scores in self.fit.scores.T:
            sums = np.bincount(self.periods.codes, scores)
            products = np.array([sums[lag:] @ sums[:-lag] for lag in lags])
            # Its own standard error, since a few large scores make chance correlations large.
            error = math.sqrt(sums[1:] ** 2 @ sums[:-1] ** 2)
            if error and special.ndtr(-products[0] / error) < 2 * self.chance / len(
                self.fit.scores.T
            ):
                variance = sums @ sums + 2 * products @ (1 - lags / (len(lags) + 1))
                effects.append(variance / (scores @ scores))
        return max(effects)


def serial_dependence(
    sample: Sample, fits: Sequence[Residuals], columns: Sequence[SampledColumn], counters: bool
) -> Iterator[tuple[str, Caveat]]:
    """With the column of times. `counters`: whether one that only counts up may be that column."""
    for column in sorted(
        [*columns, *_years_with_months(columns)], key=lambda x: (not x.is_date, -x.distinct, x.name)
    ):
        for fit in fits:
            line = _timeline(sample, column, fit, counters)
            if line and (caveat := _caveat(line)):
                yield column.name, replace(caveat, column=column.name)
                return


def _timeline(
    sample: Sample, column: SampledColumn, fit: Residuals, counters: bool
) -> Timeline | None:
    if not (column.is_date or column.is_numeric) or np.isnan(column.times[fit.rows]).mean() > 0.5:
        return None
    line = Timeline(column, fit)
    if line.count < _FEWEST_PERIODS:
        return None
    if line.is_restated and not line.is_series:
        return None
    if column.is_date or are_epoch_times(line.moments):
        return line
    if not line.is_regular:
        return None
    if are_calendar_numbers(line.moments) or may_name_a_time(column.name):
        return line
    return _counter(sample, column, fit) if counters and column.is_whole else None


def _counter(sample: Sample, column: SampledColumn, fit: Residuals) -> Timeline | None:
    """A number that only counts up is less surely a time."""
    line = Timeline(column, fit, _CHANCE_FOR_A_COUNTER)
    steps = np.diff(line.moments)
    if line.count < _FEWEST_FOR_A_COUNTER or np.mean(steps == steps.min()) < 0.95:
        return None
    if np.ptp(np.bincount(line.places)):  # Unlike periods, ages come in uneven numbers.
        return None
    if line.is_series:
        return _unless_row_numbers(sample, line)
    return line if line.is_split_in_time else None


def _years_with_months(columns: Sequence[SampledColumn]) -> Iterator[SampledColumn]:
    """A year in one column and its month or quarter in another."""
    wholes = [x for x in columns if x.is_whole and x.distinct > 1]
    for year, part in permutations(wholes, 2):
        is_part = part.distinct in (4, 12) and np.nanmax(part.numbers) == part.distinct
        if is_part and are_calendar_numbers(year.numbers) and np.nanmax(year.numbers) < 2100:
            moments = year.numbers + (part.numbers - 1) / part.distinct
            yield SampledColumn(year.name, moments.tolist())


def _unless_row_numbers(sample: Sample, line: Timeline) -> Timeline | None:
    """A counter may only number the rows of a table that was sorted, or laid out in blocks."""
    fit, order = line.fit, np.argsort(line.places, kind="stable")
    others = sample.besides([line.column.name])
    for column in others:
        if column.is_numeric and column.distinct > _MOST_BLOCKS:
            steps = np.diff(column.numbers[fit.rows][order])
            if max((steps >= 0).mean(), (steps <= 0).mean()) >= _SORTED and steps.std() > 0:
                return None
    blocks = [indicators(x, fit.rows) for x in others if 1 < x.distinct <= _MOST_BLOCKS]
    if not blocks:
        return line
    basis = orthonormal(fit.unexplained(np.column_stack(blocks)))
    errors = fit.errors - basis @ (basis.T @ fit.errors)
    return (
        Timeline(line.column, replace(fit, errors=errors), line.chance)
        if errors.std() > 1e-8
        else None
    )


def _caveat(line: Timeline) -> Caveat | None:
    name = quoted(line.column.name)
    advice = "Compare with a group that the change did not touch, or with what the trend predicts."
    if line.has_confounding_trend:
        return Caveat(
            f"The outcome has a trend along {name}, and so does what it is compared with. The "
            f"trend alone could give this result. {advice}",
            f"the rows are a series in {name} with a trend, which the method ignores",
            "serial_dependence",
        )
    if (effect := line.design_effect) >= MATERIAL_DESIGN_EFFECT:
        return Caveat(
            f"The rows are a series in {name}, and each period is like the one before. The result "
            f"looks surer than it is: an interval should be {math.sqrt(effect):.1f} times as wide, "
            "or more. Use a method for series, or take the changes from one period to the next.",
            f"the rows are a series in {name}, and so are not independent",
            "serial_dependence",
        )
    return None

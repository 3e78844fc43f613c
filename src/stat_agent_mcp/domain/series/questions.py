"""The four questions, answered from a measure's value in each period.

Scripts include this module's source, so it uses no other of ours but the model.
"""

from typing import Any, NamedTuple

from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.series.model import Fit, Mixture

CYCLES = {"hour": 24, "day": 7, "month": 12, "quarter": 4}
PERIODS_IN_A_YEAR = {"day": 365.25, "week": 365.25 / 7}
FEWEST_PERIODS, PLACEBOS = 8, 5
WILD_DEVIATIONS, WILD_SHARE = 4.5, 0.25


def history_needed(period: str | None) -> int:
    """Three weeks of days, and two of any longer cycle."""
    return {"hour": 48, "day": 21, "month": 24, "quarter": 12}.get(period or "", FEWEST_PERIODS)


def regressors(period: str | None, is_known: Any, count: int) -> Any:
    """For so many periods: a constant, the trend, and the cycles that the known ones can show."""
    times, seen = np.arange(count), np.flatnonzero(is_known)
    columns = [np.ones(count), (times - seen.mean()) / len(is_known)]
    cycle = CYCLES.get(period or "", 1)
    columns += [times % cycle == phase for phase in np.unique(seen % cycle)[1:]]
    for length, waves in (PERIODS_IN_A_YEAR.get(period or ""), 4), (period == "hour" and 168, 3):
        if length and np.ptp(seen) >= 2 * length:
            angles = 2 * np.pi * np.outer(np.arange(1, waves + 1), times) / length
            columns += [*np.sin(angles), *np.cos(angles)]
    return np.column_stack(columns).astype(float)


class Series(NamedTuple):
    values: Any
    """NaN where a period is missing or set aside."""
    period: str | None
    noisiness: Any
    is_count: bool = False
    is_share: bool = False
    is_total: bool = False

    def without(self, periods: Any) -> "Series":
        values = self.values.copy()
        values[periods] = np.nan
        return self._replace(values=values)


class Scale(NamedTuple):
    """The values as they are (power 1), their roots or their logarithms (0).

    Each is stretched to match the others at `typical`, so that their likelihoods can be compared.
    """

    power: float
    shift: float
    typical: float

    def forward(self, values: Any) -> Any:
        relative = np.maximum((values + self.shift) / self.typical, 1e-300)
        return values if self.power == 1 else self.typical * special.boxcox(relative, self.power)

    def back(self, values: Any) -> Any:
        if self.power == 1:
            return values
        relative = np.clip(values / self.typical, -2 if self.power else -700, 700)
        return self.typical * special.inv_boxcox(relative, self.power) - self.shift


def scales_for(values: Any, is_count: bool = False) -> list[Scale]:
    """Small counts are too skewed as they are, so a count takes its root instead."""
    known = values[~np.isnan(values)]
    shapes = [(0.5, 3 / 8)] if is_count else [(1.0, 0.0)]
    shapes += [(0.0, 0.0)] if known.min() > 0 else []
    return [Scale(a, b, 1 if a == 1 else np.exp(np.log(known + b).mean())) for a, b in shapes]


def fitted(series: Series, y: Any, x: Any) -> Fit:
    times = np.flatnonzero(~np.isnan(y))
    return Fit(times, y[times], x[times], series.noisiness[times])


def best_fit(series: Series, x: Any) -> tuple[Scale, Fit]:
    scales = scales_for(series.values, series.is_count)
    fits = [(scale, fitted(series, scale.forward(series.values), x)) for scale in scales]
    return max(fits, key=lambda pair: pair[1].log_evidence)


class Estimate(NamedTuple):
    value: float
    lower: float
    upper: float
    p_value: float


def estimate_of(found: Mixture, alpha: float) -> Estimate:
    figures = found.mean(), found.quantile(alpha / 2), found.quantile(1 - alpha / 2)
    return Estimate(*(float(x[0]) for x in (*figures, found.p_values(0))))


def trend(series: Series, alpha: float) -> tuple[Estimate, Any]:
    """The change per period, and the straight line."""
    values, count = series.values, len(series.values)
    fit = fitted(series, values, x := regressors(series.period, ~np.isnan(values), count))
    value, lower, upper, p_value = estimate_of(fit.coefficient(1), alpha)
    level = fit.regression(x[~np.isnan(values)]).mean()
    return Estimate(value / count, lower / count, upper / count, p_value), level + value * x[:, 1]


class Impact(NamedTuple):
    estimate: Estimate
    """Per period after, in the measure's units."""
    expected: Any
    """Without the event, for each period."""


def impact(series: Series, event: int, alpha: float, control: Any = None) -> Impact:
    """A lasting step at the event. With a control, that is in the series' lead over it."""
    values = series.values if control is None else series.values + 0 * control
    is_known, is_after = ~np.isnan(values), np.arange(len(values)) >= event
    x = np.column_stack([regressors(series.period, is_known, len(values)), is_after])
    if control is not None and series.is_total and control[is_known & ~is_after].sum():
        control = control * values[is_known & ~is_after].sum() / control[is_known & ~is_after].sum()
    options = []
    for scale in scales_for(values):
        if control is None or scale.power == 1 or control[is_known].min() > 0:
            offset = 0 * values if control is None else scale.forward(control)
            fit = fitted(series, scale.forward(values) - offset, x)
            options.append((fit, scale, offset))
    fit, scale, offset = max(options, key=lambda option: option[0].log_evidence)
    step, after = estimate_of(fit.coefficient(-1), alpha), values[is_known & is_after]
    value, lower, upper = (
        float((after - scale.back(scale.forward(after) - s)).mean()) for s in step[:3]
    )
    expected = scale.back(fit.regression(x) - step.value * is_after + offset)
    return Impact(Estimate(value, lower, upper, step.p_value), expected)


def placebos(
    series: Series, event: int, alpha: float, control: Any = None
) -> list[tuple[int, Estimate]]:
    """The same question at earlier dates, on the periods before the event alone."""
    known = np.flatnonzero(
        ~np.isnan(series.values[:event] + (0 if control is None else control[:event]))
    )
    needed = history_needed(series.period)
    length = max(1, min(len(series.values) - event, (len(known) - needed) // 2))
    if len(known) - length < needed:
        return []
    found = []
    for at in np.unique(np.linspace(needed, len(known) - length, PLACEBOS).round().astype(int)):
        earlier = series.without(slice(known[at + length - 1] + 1, None))
        if has_noise(earlier):
            found.append((int(known[at]), impact(earlier, int(known[at]), alpha, control).estimate))
    return found


def residuals_of(series: Series, values: Any, kept: Any) -> Any:
    x = regressors(series.period, kept, len(values))
    return values - x @ np.linalg.lstsq(x[kept], values[kept], rcond=None)[0]


def has_noise(series: Series) -> bool:
    values = series.values
    residuals = residuals_of(series, values, ~np.isnan(values))
    return bool(np.nanmax(abs(residuals)) > 1e-10 * np.nanmax(abs(values)))


def wild_periods(series: Series) -> Any:
    """Those so far from a robust fit that they would hide one another, and bend the model."""
    is_known, found = ~np.isnan(series.values), []
    for power in (1, 0) if np.nanmin(series.values) >= 0 else (1,):
        floor = np.nanmax(abs(series.values)) * 1e-6
        values, kept = series.values if power else np.log(series.values + floor), is_known
        for limit in (3, 3, WILD_DEVIATIONS):
            distances = abs(residuals_of(series, values, kept)) / np.sqrt(series.noisiness)
            typical = 1.4826 * np.median(distances[is_known])
            kept = distances <= max(
                limit * typical, np.quantile(distances[is_known], 1 - WILD_SHARE)
            )
        found.append(is_known & ~kept)
    wild = np.logical_and.reduce(found)
    if series.is_count:  # Among zeros, a single case is no surprise.
        wild &= abs(residuals_of(series, series.values, is_known & ~wild)) > WILD_DEVIATIONS
    return wild if has_noise(series.without(wild)) else is_known & False


class Expectation(NamedTuple):
    """For some periods, in the measure's units."""

    periods: Any
    value: Any
    lower: Any
    upper: Any


def expectation(
    series: Series, periods: Any, scale: Scale, found: Mixture, alpha: float
) -> Expectation:
    ends = (scale.back(found.quantile(share)) for share in (0.5, alpha / 2, 1 - alpha / 2))
    lowest = 0 if np.nanmin(series.values) >= 0 else -np.inf
    return Expectation(periods, *(x.clip(lowest, 1 if series.is_share else np.inf) for x in ends))


def predicted(series: Series, periods: Any, alpha: float) -> Expectation:
    """Periods that are missing, or lie past the end."""
    count = max(len(series.values), periods.max() + 1)
    x = regressors(series.period, ~np.isnan(series.values), count)
    scale, fit = best_fit(series, x)
    noisiness = np.append(series.noisiness, np.ones(count))[periods]
    return expectation(series, periods, scale, fit.predicted(periods, x[periods], noisiness), alpha)


def usual_range(series: Series, since: int, alpha: float) -> Expectation:
    """For each period from `since` on, with alpha spread over them.

    A recent stretch is forecast from the periods before it, so that a lasting fall is seen.
    Otherwise each period is predicted from all the others that are not wild.
    """
    known = np.flatnonzero(~np.isnan(series.values))
    judged, history = known[known >= since], series.without(slice(since, None))
    level, earlier = alpha / len(judged), len(known) - len(judged)
    if earlier >= max(history_needed(series.period), 2 * len(judged)) and has_noise(history):
        return predicted(history.without(wild_periods(history)), judged, level)
    tame = series.without(wild := wild_periods(series))
    x = regressors(series.period, is_tame := ~np.isnan(tame.values), len(wild))
    scale, fit = best_fit(tame, x)
    parts = [expectation(series, np.flatnonzero(is_tame), scale, fit.left_out(), level)]
    if len(others := np.flatnonzero(wild)):
        found = fit.predicted(others, x[others], series.noisiness[others])
        parts.append(expectation(series, others, scale, found, level))
    columns = np.concatenate(parts, axis=1)
    periods, *figures = columns[:, np.argsort(columns[0])][:, earlier:]
    return Expectation(periods.astype(int), *figures)


def is_open(series: Series, periods: Any) -> Any:
    """Whether each period is of a kind that has had a value, as a shop's Sundays may not."""
    cycle = CYCLES.get(series.period or "", 1)
    return np.isin(periods % cycle, np.flatnonzero(~np.isnan(series.values)) % cycle)


def extrapolated(series: Series, periods: Any, alpha: float) -> Expectation:
    return predicted(series.without(wild_periods(series)), np.array(periods), alpha)


def forecast(series: Series, periods: Any, alpha: float) -> Expectation:
    found = extrapolated(series, periods, alpha)
    for figures in found[1:]:  # The model would take a Sunday that it never saw for a Monday.
        figures[~is_open(series, found.periods)] = 0 if series.is_count else np.nan
    return found


class Backtest(NamedTuple):
    periods: int
    error: float
    naive_error: float
    coverage: float


def backtest(series: Series, horizon: int, alpha: float) -> Backtest | None:
    """The last periods, forecast from those before: by the model, and by repeating a cycle."""
    known = np.flatnonzero(~np.isnan(series.values))
    count = min(horizon, len(known) - history_needed(series.period), len(known) // 4)
    held = known[len(known) - max(count, 0) :]
    if count < 1 or not has_noise(earlier := series.without(held)):
        return None
    found, actual = extrapolated(earlier, held, alpha), series.values[held]
    cycle = CYCLES.get(series.period or "", 1)
    latest = {time % cycle: series.values[time] for time in known[:-count]}
    naive = np.array([latest.get(time % cycle, series.values[known[-count - 1]]) for time in held])
    error, naive_error = (float(abs(actual - guess).mean()) for guess in (found.value, naive))
    return Backtest(
        count, error, naive_error, float(((found.lower <= actual) & (actual <= found.upper)).mean())
    )

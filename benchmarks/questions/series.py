"""Error rates of analyze_series: `python -m benchmarks.questions.series`.

It prints the table in docs/series.md, and fails if a rate is out of its bounds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import signal

from stat_agent_mcp.domain.series import questions

RUNS, HISTORY, AFTER, AHEAD, ALPHA = 1000, 120, 30, 14, 0.05
LEVEL, NOISE, LIFT = 1000, 0.05, 0.15
WEEKDAYS = np.array([1.05, 1.08, 1.06, 1.04, 1.0, 0.88, 0.89])
DAYS = np.arange(HISTORY + AFTER)
REGRESSORS = np.column_stack([DAYS, np.eye(7)[DAYS % 7]])
IS_AFTER = DAYS >= HISTORY


def daily(correlation, seed):
    """It grows by 0.2% a day. The noise's standard deviation is the same at any correlation."""
    shocks = np.random.default_rng([round(10 * correlation), seed]).normal(size=200 + len(DAYS))
    noise = signal.lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], shocks)[200:]
    return LEVEL * (1 + 0.002 * DAYS) * WEEKDAYS[DAYS % 7] * (1 + NOISE * noise)


def series_of(values):
    return questions.Series(values, "day", np.ones(len(values)), is_total=True)


def finds_an_impact(values):
    """Ours, and that of least squares on the trend and weekdays."""
    ours = questions.impact(series_of(values), HISTORY, ALPHA).estimate.p_value
    theirs = sm.OLS(np.log(values), np.column_stack([REGRESSORS, IS_AFTER])).fit().pvalues[-1]
    return ours < ALPHA, theirs < ALPHA


def false_impact(correlation, seed):
    return finds_an_impact(daily(correlation, seed))


def lift_found(correlation, seed):
    return finds_an_impact(daily(correlation, seed) * (1 + LIFT * IS_AFTER))


def false_anomaly(correlation, seed):
    """The peer is the usual alert: three standard deviations from that regression."""
    values = daily(correlation, seed)
    usual = questions.usual_range(series_of(values), 0, ALPHA)
    residuals = sm.OLS(np.log(values), REGRESSORS).fit().resid
    is_outside = (values < usual.lower) | (values > usual.upper)
    return is_outside.any(), (abs(residuals) > 3 * residuals.std()).any()


def forecast_coverage(correlation, seed):
    values, ahead = daily(correlation, seed), np.arange(HISTORY, HISTORY + AHEAD)
    ours = questions.forecast(series_of(values[:HISTORY]), ahead, ALPHA)
    fit = sm.OLS(np.log(values[:HISTORY]), REGRESSORS[:HISTORY]).fit()
    theirs = np.exp(fit.get_prediction(REGRESSORS[ahead]).conf_int(obs=True).T)
    return [((a <= values[ahead]) & (values[ahead] <= b)).mean() for a, b in (ours[2:], theirs)]


ALL = 0, 0.7, 0.9
MEASURES = [
    ("An impact where there is none", false_impact, ALL, (0, 0.08)),
    ("An unusual day where there is none", false_anomaly, ALL, (0, 0.08)),
    ("A lift of 15% is found", lift_found, (0.7,), (0.9, 1)),
    ("A forecast's interval covers the day", forecast_coverage, ALL, (0.9, 0.98)),
]


def main(runs):
    is_sound = True
    with ProcessPoolExecutor() as pool:
        for name, run, correlations, (least, most) in MEASURES:
            for correlation in correlations:
                outcomes = pool.map(partial(run, correlation), range(runs), chunksize=10)
                ours, theirs = np.mean(list(outcomes), axis=0)
                print(f"| {name} | {correlation} | {ours:.1%} | {theirs:.1%} |", flush=True)
                is_sound &= least <= ours <= most
    return 0 if is_sound else "A rate is out of its bounds."


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else RUNS))

"""Each test on the rows, as a function named for its `test_id`."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from stat_agent_mcp.adapters.scripts.designs import observations
from stat_agent_mcp.adapters.scripts.rows import Json, label, split


class Inputs(NamedTuple):
    request: Json
    rows: pd.DataFrame
    groups: list[pd.DataFrame]
    outcome: Any
    second: Any
    samples: list[Any]
    """The outcome in each group."""
    side: str
    success: Any


class Figures(NamedTuple):
    statistic: float | None
    p_value: float
    estimate: float | None = None


def inputs_of(table: pd.DataFrame, request: Json, numeric: list[str], labels: list[str]) -> Inputs:
    rows, groups = observations(table, request, numeric, labels), []
    if "grouping_column" in request:
        groups = split(rows, request["grouping_column"], request.get("group_values"))
    outcome, second = (rows.get(request.get(name)) for name in ("outcome_column", "second_column"))
    samples = [group.get(request.get("outcome_column")) for group in groups]
    side = request.get("alternative", "two_sided").replace("_", "-")
    success = label(request.get("success_value"))
    return Inputs(request, rows, groups, outcome, second, samples, side, success)


def print_figures(data: Inputs, figures: Figures) -> None:
    named = {"rows_included": data.rows.attrs["included"], **figures._asdict()}
    print(json.dumps({k: float(x) for k, x in named.items() if x is not None and np.isfinite(x)}))


def welch_t_test(data: Inputs) -> Figures:
    test = stats.ttest_ind(*data.samples, equal_var=False, alternative=data.side)
    return Figures(test.statistic, test.pvalue, data.samples[0].mean() - data.samples[1].mean())


def student_t_test(data: Inputs) -> Figures:
    test = stats.ttest_ind(*data.samples, alternative=data.side)
    return Figures(test.statistic, test.pvalue, data.samples[0].mean() - data.samples[1].mean())


def one_sample_t_test(data: Inputs) -> Figures:
    test = stats.ttest_1samp(data.outcome, data.request["null_value"], alternative=data.side)
    return Figures(test.statistic, test.pvalue, data.outcome.mean())


def paired_t_test(data: Inputs) -> Figures:
    test = stats.ttest_rel(data.outcome, data.second, alternative=data.side)
    return Figures(test.statistic, test.pvalue, (data.outcome - data.second).mean())


def equivalence_test(data: Inputs) -> Figures:
    (first, second), margin = data.samples, data.request["equivalence_margin"]
    above = stats.ttest_ind(first + margin, second, equal_var=False, alternative="greater")
    below = stats.ttest_ind(first - margin, second, equal_var=False, alternative="less")
    test = max(above, below, key=lambda test: test.pvalue)
    return Figures(test.statistic, test.pvalue, first.mean() - second.mean())


def welch_anova(data: Inputs) -> Figures:
    return Figures(*stats.f_oneway(*data.samples, equal_var=False))


def one_way_anova(data: Inputs) -> Figures:
    return Figures(*stats.f_oneway(*data.samples))


def pearson_correlation(data: Inputs) -> Figures:
    r, p_value = stats.pearsonr(data.outcome, data.second, alternative=data.side)
    return Figures(r * np.sqrt((len(data.rows) - 2) / (1 - r**2)), p_value, r)


def spearman_correlation(data: Inputs) -> Figures:
    r, p_value = stats.spearmanr(data.outcome, data.second, alternative=data.side)
    if abs(r) < 1 - 1e-15:
        return Figures(r * np.sqrt((len(data.rows) - 2) / (1 - r**2)), p_value, r)
    chance: Any = np.prod(1 / np.arange(1, len(data.rows) + 1))  # Of a perfect order by luck.
    return Figures(None, max(p_value, 2 * chance if data.side == "two-sided" else chance), r)


def two_proportion_z_test(data: Inputs) -> Figures:
    first, second = (sample == data.success for sample in data.samples)
    pooled, estimate = (data.outcome == data.success).mean(), first.mean() - second.mean()
    z = estimate / np.sqrt(pooled * (1 - pooled) * (1 / len(first) + 1 / len(second)))
    tails = {"less": stats.norm.cdf(z), "greater": stats.norm.sf(z)}
    return Figures(z, tails.get(data.side, 2 * min(tails.values())), estimate)


def binomial_test(data: Inputs) -> Figures:
    successes = (data.outcome == data.success).sum()
    test = stats.binomtest(successes, len(data.rows), data.request["null_value"], data.side)
    return Figures(successes, test.pvalue, test.statistic)


def fisher_exact_test(data: Inputs) -> Figures:
    counts = [[(x == data.success).sum(), (x != data.success).sum()] for x in data.samples]
    return Figures(*stats.fisher_exact(counts, alternative=data.side))


def mcnemar_test(data: Inputs) -> Figures:
    first, second = data.outcome == data.success, data.second == data.success
    gains, losses = (first & ~second).sum(), (~first & second).sum()
    test = stats.binomtest(gains, gains + losses, alternative=data.side)
    return Figures(gains, test.pvalue, (gains - losses) / len(data.rows))


def chi_square_test(data: Inputs) -> Figures:
    counts = [[(sample == value).sum() for value in set(data.outcome)] for sample in data.samples]
    return Figures(*stats.chi2_contingency(counts, correction=False)[:2])


def goodness_of_fit_test(data: Inputs) -> Figures:
    observed = np.array([len(group) for group in data.groups])
    shares = np.array(data.request.get("expected_proportions") or [1] * len(observed))
    return Figures(*stats.chisquare(observed, len(data.rows) * shares / shares.sum()))


def mann_whitney_u_test(data: Inputs) -> Figures:
    first, second = data.samples
    is_exact = max(len(first), len(second)) < 50 and data.outcome.is_unique
    method = "exact" if is_exact else "asymptotic"
    u, p_value = stats.mannwhitneyu(first, second, alternative=data.side, method=method)
    return Figures(u, p_value, u / (len(first) * len(second)))


def wilcoxon_signed_rank_test(data: Inputs) -> Figures:
    """Differences are rounded to 15 digits, so that 0.3 - 0.2 ties with 0.2 - 0.1."""
    reference = data.request["null_value"] if data.second is None else data.second
    scale = 10 ** (14 - np.floor(np.log10(abs(data.outcome) + abs(reference) + 1e-200)))
    change = data.outcome - reference
    change = np.sign(change) * np.floor(abs(change) * scale + 0.5) / scale
    is_exact = len(change) < 50 and change.all() and change.abs().is_unique
    options = {"method": "exact" if is_exact else "asymptotic", "correction": True}
    statistic = stats.wilcoxon(change, alternative="greater", **options).statistic
    return Figures(statistic, stats.wilcoxon(change, alternative=data.side, **options).pvalue)


def kruskal_wallis_test(data: Inputs) -> Figures:
    return Figures(*stats.kruskal(*data.samples))


def levene_test(data: Inputs) -> Figures:
    return Figures(*stats.levene(*data.samples, center="median"))


def shapiro_wilk_test(data: Inputs) -> Figures:
    return Figures(*stats.shapiro(data.outcome))


def log_rank_test(data: Inputs) -> Figures:
    ended = data.second == data.success
    times = np.unique(data.outcome[ended])
    at_risk = np.array([len(x) - np.searchsorted(np.sort(x), times) for x in data.samples])
    counts = [x[ended[x.index]].value_counts() for x in data.samples]
    events = np.array([count.reindex(times, fill_value=0) for count in counts])
    n, d = at_risk.sum(axis=0), events.sum(axis=0)
    share, weight = at_risk / n, d * (n - d) / np.maximum(n - 1, 1)
    excess = (events - share * d).sum(axis=1)[1:]
    covariance = (np.diag(share @ weight) - (share * weight) @ share.T)[1:, 1:]
    statistic = excess @ np.linalg.solve(covariance, excess)
    return Figures(statistic, stats.chi2.sf(statistic, len(data.samples) - 1))


def mantel_haenszel_test(data: Inputs) -> Figures:
    cells = [
        data.second[x.index[(x == data.success) == is_success]].value_counts()
        for x in data.samples
        for is_success in (True, False)
    ]
    tables = pd.concat(cells, axis=1, sort=False).fillna(0).to_numpy(float)
    a, b, c, d = tables[tables.sum(axis=1) > 1].T
    n = a + b + c + d
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum()
    r, s = (a * d / n).sum(), (b * c / n).sum()
    z = (r - s) / np.sqrt(variance)
    tails = {"less": stats.norm.cdf(z), "greater": stats.norm.sf(z)}
    return Figures(z**2, tails.get(data.side, 2 * min(tails.values())), r / s if s else None)


def kolmogorov_smirnov_test(data: Inputs) -> Figures:
    """SciPy's sides are of the cumulative share, which is greater where the values are less."""
    side = {"less": "greater", "greater": "less"}.get(data.side, data.side)
    return Figures(*stats.ks_2samp(*data.samples, alternative=side))


def quantile_bound(sample: Any, share: float, outward: int) -> Any:
    """A quantile's lower (-1) or upper (1) confidence bound, as a function of a z-score.

    It joins up the values at a grid of ranks, each at the z-score of its binomial chance.
    """
    x, n = np.sort(sample), len(sample)
    steps = np.array([*np.arange(15) / 4, 4, 5, 6.5, 8.5, 12, 18, 27, 38])
    grid = np.floor(n * share + np.append(steps, -steps) * np.sqrt(n * share * (1 - share)))
    places = [0, n - 1, np.floor((n - 1) * share), np.ceil((n - 1) * share), *grid]
    knots = set()
    for value in x[np.clip(places, 0, n - 1).astype(int)]:
        first, last = np.searchsorted(x, value) + 1, np.searchsorted(x, value, "right")
        beside = [] if first == last else [first - 1 if outward > 0 else last + 1]
        knots |= {(rank, value) for rank in (first, last, *beside) if 0 < rank <= n}
    ranks, values = np.array(sorted(knots)).T
    above, below = stats.binom.cdf(ranks - 1, n, share), stats.binom.sf(ranks - 1, n, share)
    z = np.where(above < below, stats.norm.ppf(above), stats.norm.isf(below)).clip(-38.5, 38.5)
    past_the_end: Any = {"right" if outward > 0 else "left": outward * np.inf}
    widest, estimate = np.maximum if outward > 0 else np.minimum, np.quantile(x, share)
    return lambda at: widest(np.interp(outward * at, z, values, **past_the_end), estimate)


def quantile_test(data: Inputs) -> Figures:
    """z is the radius of the largest circle of z-scores in which the higher group stays higher."""
    share, (first, second) = data.request["quantile"], data.samples
    estimate = np.quantile(first, share) - np.quantile(second, share)
    high, low = (first, second) if estimate > 0 else (second, first)
    lower, upper = quantile_bound(high, share, -1), quantile_bound(low, share, 1)
    angles, z = np.linspace(0, np.pi / 2, 361), 0.0
    for step in 37.5 / 2 ** np.arange(1, 56):
        if all(lower((z + step) * np.cos(angles)) > upper((z + step) * np.sin(angles))):
            z += step
    z *= np.sign(estimate)
    tails = {"less": stats.norm.cdf(z), "greater": stats.norm.sf(z)}
    return Figures(z, tails.get(data.side, 2 * min(tails.values())) if estimate else 1, estimate)

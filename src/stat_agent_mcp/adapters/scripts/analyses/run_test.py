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

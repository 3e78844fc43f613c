"""Error rates of daily looks and of clustered quantiles: `python -m benchmarks.decisions`.

It prints the tables in docs/decisions.md, and fails if a rate is out of its bounds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.calibration.calling import SECONDS, analysed, stored
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.use_cases.analyze_experiment import AnalyzeExperiment, AnalyzeExperimentRequest
from stat_agent_mcp.use_cases.selecting import SelectRows

RUNS, LOOKS, UNITS_PER_LOOK = 1000, 30, 100
ARMS = {"grouping_column": "arm", "control_value": "A"}
QUANTILES = [(0.5, 300, 0.5), (0.9, 300, 0.5), (0.95, 1000, 0.5), (0.95, 1000, 0.9)]
"""The quantile, the units, and the share of the log's variance that lies between them."""


def ever_decided(seed):
    """Whether an experiment with no effect ever gets a verdict: ours, and a fixed test's."""
    random, size = np.random.default_rng([0, seed]), LOOKS * UNITS_PER_LOOK
    columns = {
        "day": np.arange(size) // UNITS_PER_LOOK,
        "arm": random.choice(["A", "B"], size),
        "revenue": (random.random(size) < 0.3) * random.lognormal(3, 0.7, size),
        "errors": random.poisson(2, size),
    }
    guardrail = {"column": "errors", "role": "guardrail", "direction": "decrease", "margin": 0.2}
    asked = ARMS | {"table": "t", "metrics": ["revenue", guardrail], "sequential": True}
    ours = fixed = False
    with stored(columns) as repository:
        read_out = AnalyzeExperiment(repository, SelectRows(RowLimits()), charts=None)
        for day in range(LOOKS):
            so_far = [{"column": "day", "op": "le", "value": day}]
            request = AnalyzeExperimentRequest(**asked, planned_sample_size=size, where=so_far)
            result = read_out(request, Deadline(SECONDS))
            ours |= result.decisions[0].verdict in {"ship", "do_not_ship"}
            a, b = (
                columns["revenue"][(columns["arm"] == x) & (columns["day"] <= day)] for x in "AB"
            )
            fixed |= stats.ttest_ind(a, b, equal_var=False).pvalue < 0.05
    return ours, fixed


def covers(design, seed):
    """Log-normal times, a tenth longer in B. With the units, and as if rows were independent."""
    (quantile, units, between), random = design, np.random.default_rng([1, seed])
    user = np.repeat(np.arange(units), 1 + random.poisson(random.gamma(2, 5, units)))
    is_treated = (random.random(units) < 0.5)[user]
    noise = between**0.5 * random.normal(size=units)[user]
    noise += (1 - between) ** 0.5 * random.normal(size=len(user))
    rows = {
        "arm": np.where(is_treated, "B", "A"),
        "ms": np.exp(5 + noise / 2) * (1 + is_treated / 10),
    }
    truth = np.exp(5 + stats.norm.ppf(quantile) / 2) / 10
    asked = ARMS | {"metrics": [{"column": "ms", "quantile": quantile}]}
    results = (
        analysed(rows | {"user": user}, asked | {"unit_column": "user"}),
        analysed(rows, asked),
    )
    intervals = (x.comparisons[0].confidence_interval for x in results)
    return [x.lower <= truth <= x.upper for x in intervals]


def main(parts):
    is_sound = True
    with ProcessPoolExecutor() as pool:

        def rates(run):
            return np.mean(list(pool.map(run, range(RUNS), chunksize=20)), axis=0)

        if "looks" in parts:
            ours, fixed = rates(ever_decided)
            print(f"Verdicts with no effect: {ours:.1%}. SciPy's Welch test daily: {fixed:.1%}.\n")
            is_sound &= ours <= 0.05
        for design in QUANTILES if "quantiles" in parts else ():
            ours, naive = rates(partial(covers, design))
            print(
                "| {} | {:,} | {:.0%} | {:.1%} | {:.1%} |".format(*design, ours, naive), flush=True
            )
            is_sound &= 0.93 <= ours <= 0.97
    return 0 if is_sound else "A rate is out of its bounds."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["looks", "quantiles"]))

"""How often explain_change names a driver: `python -m benchmarks.questions.changes`.

It prints the table in docs/changes.md, and fails if a rate is out of its bounds.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.calibration.calling import SECONDS, stored
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.limits import RowLimits
from stat_agent_mcp.use_cases.explain_change import ExplainChange, ExplainChangeRequest
from stat_agent_mcp.use_cases.selecting import SelectRows

RUNS, ROWS, PLANTED_ERRORS = 1000, 4000, 6
LEVELS = {"device": 3, "channel": 4, "browser": 4, "country": 6}
WEEKS = {"before": ["2025-06-02", "2025-06-09"], "after": ["2025-06-09", "2025-06-16"]}
ASKED = WEEKS | {"table": "t", "function": "rate", "outcome_column": "won", "time_column": "day"}
ASKED["dimensions"] = [*LEVELS]
SMALL_SAMPLE = RowLimits(default=100, hard=100)
"""Only the checks for concerns read a sample, and a full one would double the time."""
HEALTHY = ["No change", "The same fall everywhere", "No change, and days that vary"]
PLANTED = {"One column's value": ["device"], "A pair of values": ["device", "channel"]}


def sessions(design, seed):
    """Devices and channels convert at different rates. Gives the rows and the planted segment."""
    random = np.random.default_rng([[*HEALTHY, *PLANTED].index(design), seed])
    day = random.integers(0, 14, ROWS)
    codes = {name: random.integers(0, levels, ROWS) for name, levels in LEVELS.items()}
    chance, is_after = 0.2 + 0.05 * codes["device"] + 0.03 * codes["channel"], day >= 7
    planted = {name: random.integers(LEVELS[name]) for name in PLANTED.get(design, ())}
    if planted:
        inside = np.logical_and.reduce([codes[name] == code for name, code in planted.items()])
        cell, rise = 2 * inside + is_after, 0.0
        sizes = np.bincount(cell)
        for _ in range(20):  # The error of its change less the rest's depends on the rise itself.
            rates = np.bincount(cell, chance) / sizes + [0, 0, 0, rise]
            rise = PLANTED_ERRORS * (rates * (1 - rates) / sizes).sum() ** 0.5
        chance += rise * inside * is_after
    chance = {
        HEALTHY[1]: chance - is_after * (0.05 if seed % 2 else 0.2 * chance),
        HEALTHY[2]: chance + random.normal(0, 0.04, (14, 3))[day, codes["device"]],
    }.get(design, chance)
    rows = {name: np.char.add(name, own.astype(str)) for name, own in codes.items()}
    rows["day"] = (np.datetime64("2025-06-02") + day).astype(str)
    rows["won"] = (random.random(ROWS) < chance).astype(int)
    return rows, {name: f"{name}{code}" for name, code in planted.items()}


def sliced_by_hand(rows):
    """The segment whose own change has the smallest p-value, if that is under 0.05."""
    is_after, found = rows["day"] >= WEEKS["after"][0], []
    codes = {name: np.unique(rows[name], return_inverse=True)[1] for name in LEVELS}
    for columns in (x for size in (1, 2) for x in itertools.combinations(LEVELS, size)):
        shape = [LEVELS[name] for name in columns]
        cell = np.ravel_multi_index([is_after, *(codes[name] for name in columns)], [2, *shape])
        sizes = np.bincount(cell).reshape(2, -1)
        rates = np.bincount(cell, rows["won"]).reshape(2, -1) / sizes
        z = abs(rates[1] - rates[0]) / np.sqrt((rates * (1 - rates) / sizes).sum(axis=0))
        best = zip(columns, np.unravel_index(z.argmax(), shape), strict=True)
        found.append((z.max(), {name: f"{name}{code}" for name, code in best}))
    z, segment = max(found, key=lambda pair: pair[0])
    return segment if z > stats.norm.ppf(0.975) else None


def outcome(design, seed):
    """Ours and slicing's: whether any segment is named, or the planted one first."""
    rows, planted = sessions(design, seed)
    with stored(rows) as repository:
        explain = ExplainChange(repository, SelectRows(SMALL_SAMPLE), charts=None)
        drivers = explain(ExplainChangeRequest(**ASKED), Deadline(SECONDS)).drivers
    named = drivers[0].segment if drivers else None, sliced_by_hand(rows)
    return [x == planted if planted else x is not None for x in named]


def main(runs):
    is_sound = True
    with ProcessPoolExecutor() as pool:
        for design in (*HEALTHY, *PLANTED):
            outcomes = pool.map(partial(outcome, design), range(runs), chunksize=10)
            ours, theirs = np.mean(list(outcomes), axis=0)
            print(f"| {design} | {ours:.1%} | {theirs:.1%} |", flush=True)
            is_sound &= ours >= 0.9 if design in PLANTED else ours <= 0.06
    return 0 if is_sound else "A rate is out of its bounds."


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else RUNS))

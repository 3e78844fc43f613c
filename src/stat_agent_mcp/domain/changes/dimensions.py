"""Which columns are searched, and how they are grouped so that few scans cover all their pairs."""

import math
from collections.abc import Mapping
from itertools import combinations

from stat_agent_mcp.domain.changes.contrasts import Cube, Field, Noise, by_side
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.values import number_of_label

MOST_DIMENSIONS = 20
_NEARLY_ALL = 0.99


def covering_blocks(levels: Mapping[str, int], most_cells: float, widest: int) -> list[list[str]]:
    """Sets of columns, such that each column is in one, and each pair too if its cells fit."""
    wanted = [x for x in combinations(levels, 2) if levels[x[0]] * levels[x[1]] <= most_cells]
    blocks = []
    while wanted:
        block = list(wanted[0])
        while len(block) < widest:
            room = most_cells / math.prod(levels[x] for x in block)
            gains = {
                x: sum(x in pair and not set(pair).isdisjoint(block) for pair in wanted)
                for x in levels
                if x not in block and levels[x] <= room
            }
            if not any(gains.values()):
                break
            block.append(max(gains, key=lambda x: (gains[x], -levels[x])))
        blocks.append(block)
        wanted = [pair for pair in wanted if not set(pair) <= set(block)]
    return [*blocks, *([x] for x in levels if not any(x in block for block in blocks))]


def is_on_one_side(cube: Cube, column: str, noise: Noise) -> bool:
    """Whether its value all but says which side a row is on, as a week's number does."""
    sizes = by_side(cube.by([column]), noise)[:, :, 0, Field.UNITS]
    shares = sizes / np.maximum(sizes.sum(axis=0), 1)
    return bool(shares.min(axis=1).sum() < 1 - _NEARLY_ALL)


def follows_the_time(sample: Sample, column: str, time: str) -> bool:
    """Whether each day has one value of it, as it has one weekday."""
    days = sample[time].times
    days = days // 86_400 if sample[time].is_date else days
    pairs = np.column_stack([days, sample[column].codes])[~np.isnan(days)]
    count = len(np.unique(pairs[:, 0]))
    return len(pairs) >= 3 * count > 3 and len(np.unique(pairs, axis=0)) == count


def restates_the_outcome(cube: Cube, column: str, measure: Measure) -> bool:
    """Whether its values are ranges of the outcome. A plan that has one price is not that."""
    if measure.function in {"count", "ratio"}:
        return False
    labels, codes = cube.codes([column])
    sums, has_cases = cube.sums, cube.sums.cases > 0
    low, high = np.full(len(labels), np.inf), np.full(len(labels), -np.inf)
    np.minimum.at(low, codes[has_cases], sums.minimum[has_cases])
    np.maximum.at(high, codes[has_cases], sums.maximum[has_cases])
    if {*sums.minimum, *sums.maximum} <= {0, 1}:
        y, x = np.bincount(codes, sums.y), np.bincount(codes, sums.x)
        within = np.divide(y * (x - y), x, out=np.zeros(len(x)), where=x > 0).sum()
        return bool(within < (1 - _NEARLY_ALL) * y.sum() * (1 - y.sum() / x.sum()))
    order = np.argsort(low)[: np.isfinite(low).sum()]
    gaps = low[order][1:] - high[order][:-1]
    if len(order) < 2 or (gaps < 0).any() or low[order[0]] == high[order[-1]]:
        return False
    widths = (high - low)[order]
    if not widths.any():
        return all(x is None or number_of_label(x) is not None for (x,) in labels)
    return bool(np.median(gaps) < 0.1 * np.median(widths))  # Bands abut, and stores do not.

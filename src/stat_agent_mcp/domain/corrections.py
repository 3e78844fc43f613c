"""Adjusting p-values for how many there are."""

from collections.abc import Sequence
from functools import lru_cache

from stat_agent_mcp.domain.libraries import multitest, stats


def holm(p_values: Sequence[float]) -> list[float]:
    return list(_holm(tuple(map(float, p_values))))


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    return [float(p) for p in stats.false_discovery_control(p_values)] if p_values else []


@lru_cache(maxsize=64)
def _holm(p_values: tuple[float, ...]) -> Sequence[float]:
    """Called as seldom as can be, since statsmodels ends it with a full garbage collection."""
    if len(p_values) < 2:
        return p_values
    return [float(p) for p in multitest.multipletests(p_values, method="holm")[1]]

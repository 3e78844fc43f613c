"""A ratio of odds or hazards: its interval, and how it is written."""

import math

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures.arguments import Side
from stat_agent_mcp.domain.procedures.inference import interval


def log_interval(log_ratio: float, error: float, alpha: float, side: Side, method: str) -> Interval:
    def ends(tail: float) -> tuple[float, float]:
        margin = stats.norm.isf(tail) * error
        with np.errstate(over="ignore"):
            return np.exp(log_ratio - margin), np.exp(log_ratio + margin)

    return interval(ends, alpha, side, method, bounds=(0, math.inf))


def written(ratio: float) -> str:
    """1.003, where three digits would say 1."""
    return wording.apart(ratio, 1)[0] if abs(ratio - 1) < 0.01 else wording.plain(ratio)

"""A ratio of odds or hazards: its interval, and the words for it."""

import math

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.findings import Finding, Interval
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.procedures.arguments import Side
from stat_agent_mcp.domain.procedures.inference import interval


def log_interval(log_ratio: float, error: float, alpha: float, side: Side, method: str) -> Interval:
    def ends(tail: float) -> tuple[float, float]:
        margin = stats.norm.isf(tail) * error
        with np.errstate(over="ignore"):
            return np.exp(log_ratio - margin), np.exp(log_ratio + margin)

    return interval(ends, alpha, side, method, bounds=(0, math.inf))


def verdict(finding: Finding, alpha: float, *, higher: str, lower: str, subject: str) -> str:
    """The p-value is a score test's and the interval is Wald's, so near alpha they may disagree."""
    is_clear, ends = finding.p_value < alpha, finding.confidence_interval
    if ends and wording.excludes(ends, 1) != is_clear:
        return f"The evidence of a difference {subject} is borderline"
    if not is_clear:
        return f"No clear difference {subject}"
    return lower if finding.estimate is not None and finding.estimate < 1 else higher


def times(finding: Finding, alpha: float, reference: str) -> str:
    """Such as "1.4 times that in 'A' (95% interval 1.1 to 1.8; p = 0.01)"."""
    ends = finding.confidence_interval
    figures = [f"{wording.level(ends)} {wording.range_of_values(ends, _ratio)}"] if ends else []
    figures.append(wording.p_in_words(finding.p_value, alpha))
    return f"{_ratio(finding.estimate or 0)} times {reference} ({'; '.join(figures)})"


def _ratio(ratio: float) -> str:
    """1.003, where three digits would say 1."""
    return wording.apart(ratio, 1)[0]

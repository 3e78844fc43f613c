"""Slips in a call, and spreads that a pooled test assumes away."""

import math
from collections.abc import Iterator, Sequence

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.clusters import MATERIAL_DESIGN_EFFECT
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.names import is_like_an_id
from stat_agent_mcp.domain.summarising.summaries import Moments
from stat_agent_mcp.domain.values import quoted, rounded


def identifiers_as_outcomes(columns: Sequence[str]) -> Iterator[str]:
    for column in filter(is_like_an_id, columns):
        yield f"Column {quoted(column)} is named like an id, and ids are rarely amounts to compare."


def lax_alpha(alpha: float) -> Iterator[str]:
    if alpha >= 0.5:
        yield f"alpha is {alpha:g}. For {alpha:.0%} confidence, pass alpha={1 - alpha:.3g} instead."


def unequal_variances(groups: Sequence[Moments], better: str) -> Iterator[Caveat]:
    calm, wild = min(groups, key=lambda g: g.variance), max(groups, key=lambda g: g.variance)
    ratio = wild.variance / calm.variance if calm.variance else math.inf
    chance = stats.f.sf(ratio, wild.n - 1, calm.n - 1) * len(groups) * (len(groups) - 1)
    # Pooling forgives unequal variances only between groups of about the same size.
    is_balanced = max(g.n for g in groups) < 2 * min(g.n for g in groups)
    if ratio > (2 if is_balanced else 1.3) and chance < 0.01:
        pooled = sum(g.comoments[0, 0] for g in groups) / sum(g.n - 1 for g in groups)
        error = (calm.variance / calm.n + wild.variance / wild.n) / (
            pooled / calm.n + pooled / wild.n
        )
        misleads = not 1 / MATERIAL_DESIGN_EFFECT < error < MATERIAL_DESIGN_EFFECT
        yield Caveat(
            f"The groups have unequal variances (standard deviations from "
            f"{rounded(calm.standard_deviation)} to {rounded(wild.standard_deviation)}), which "
            f"this test assumes away. Use {better}.",
            "the test assumes equal spreads, and the groups' are not" if misleads else None,
            "unequal_variances",
            {"test_id": better},
        )

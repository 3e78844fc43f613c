"""A covariate that some cases lack, and the signs that it is not from before the experiment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from stat_agent_mcp.domain.experiments.effects import effect_of
from stat_agent_mcp.domain.libraries import np, stats
from stat_agent_mcp.domain.summarising.summaries import Moments


def pooled(*groups: Moments | None) -> Moments | None:
    present = [group for group in groups if group]
    return reduce(Moments.pooled_with, present) if present else None


def filled(complete: Sequence[Moments | None], lacking: Sequence[Moments | None]) -> list[Moments]:
    """Each arm's cases, where those that lack the covariate take its mean over these arms."""
    known = pooled(*complete)
    origin, offset = (known.origin[-1], known.offset[-1]) if known else (0.0, 0.0)

    def with_the_mean(group: Moments) -> Moments:
        return replace(
            group,
            origin=np.append(group.origin, origin),
            offset=np.append(group.offset, offset),
            comoments=np.pad(group.comoments, (0, 1)),
            minimum=np.append(group.minimum, origin + offset),
            maximum=np.append(group.maximum, origin + offset),
        )

    arms = (pooled(a, b and with_the_mean(b)) for a, b in zip(complete, lacking, strict=True))
    return [arm for arm in arms if arm]


def chance_of_imbalance(control: Moments | None, treatment: Moments | None) -> float:
    """The p-value of a difference in the covariate, among the cases that have one."""
    arms = [arm.of(-1) for arm in (control, treatment) if arm and arm.n > 1]
    if len(arms) < 2 or all(arm.is_constant for arm in arms):
        return 1.0
    return effect_of(*arms, ratio=False, cuped=False).p_value


def chance_of_uneven_gaps(lacking: Sequence[int], sizes: Sequence[int]) -> float:
    """Exact, since one gap in a small arm would convince a chi-square test."""
    having = [size - gaps for gaps, size in zip(lacking, sizes, strict=True)]
    return float(stats.fisher_exact([lacking, having]).pvalue) if any(lacking) else 1.0

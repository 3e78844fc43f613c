"""What a plan starts from: the metric as it is today."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.planning import Design, MeanDesign, ProportionDesign
from stat_agent_mcp.domain.procedures.proportions import success_among
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import CountsOf, MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedMoments
from stat_agent_mcp.domain.values import Scalar, quoted, to_json

_FEWEST_TO_TRUST = 30


@dataclass(frozen=True)
class Baseline:
    """A proportion has a mean alone, and an amount at least a standard deviation."""

    mean: float | None
    standard_deviation: float | None = None
    success_value: Scalar | None = None
    warnings: Sequence[str] = ()

    def design(self, alpha: float) -> Design:
        if self.standard_deviation is not None:
            return MeanDesign(alpha, self.standard_deviation)
        assert self.mean is not None
        return ProportionDesign(alpha, self.mean)


def need_for(metric: str, column: str) -> Need[Any]:
    if metric == "mean":
        return MomentsOf(numbers=(column,))
    return CountsOf(categories=(column,), binary=True)


def observed(
    need: Need[Any], summary: Any, glimpse: Glimpse, success_value: Scalar | None
) -> Baseline:
    if isinstance(need, MomentsOf):
        return _amount(need, summary, glimpse)
    return _rate(need.columns[0], summary, success_value)


def _amount(need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse) -> Baseline:
    [column], moments = need.numbers, summary[()]
    if moments.is_constant:
        raise _no_variation(column, "standard_deviation")
    remedy = "a plan whose where leaves them out"
    warnings = [
        *unreliable_means(need, summary, glimpse, [quoted(column)], remedy),
        *_rough(moments.n, "rows", "standard deviation"),
    ]
    return Baseline(moments.mean, moments.standard_deviation, warnings=warnings)


def _rate(column: str, counts: Counts, success_value: Scalar | None) -> Baseline:
    labels = [label for (label,) in counts]
    if len(labels) == 1:
        raise _no_variation(column, "baseline")
    if success_value is None and set(labels) == {0, 1}:
        success_value = 1
    success = success_among(labels, success_value, column)
    warnings = _rough(min(counts.values()), "rows with the rarer outcome", "baseline")
    return Baseline(counts[success,] / sum(counts.values()), None, to_json(success), warnings)


def _rough(count: int, things: str, figure: str) -> list[str]:
    warning = (
        f"The {figure} rests on only {count} {things}, so the plan is rough. Try it again with a "
        f"less favourable {figure}."
    )
    return [warning] if count < _FEWEST_TO_TRUST else []


def _no_variation(column: str, argument: str) -> StatError:
    return StatError(
        Code.DEGENERATE_DATA,
        f"Column {quoted(column)} has one value in all the rows included, so no plan follows from "
        f"it. Widen where, or give {argument} in place of a table.",
    )

"""What plans and charts share: they describe rows, and test nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.checks.question import Outcome, Question
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments

_NEARLY_ALL = 0.9


def question_of(need: Need[object], outcome: str) -> Question:
    """Neither a plan nor a chart takes units, counts or weights, so nothing is a remedy."""
    return Question(
        outcomes=(Outcome(outcome, outcome not in need.numbers),),
        categories=(need.by,) if need.by else (),
        groups=need.groups,
        used=need.columns,
        remedy=lambda *_: None,
    )


def of_rows(structure: Sequence[Caveat], has_errors: bool = True) -> list[Caveat]:
    """Rows that depend on each other spoil a standard error, and not a picture of the values."""
    return [x for x in structure if has_errors or x.code in ("counts_not_rows", "weights_ignored")]


def extreme_values(
    need: MomentsOf, summary: GroupedMoments, glimpse: Glimpse, subjects: Sequence[str], advice: str
) -> Iterator[Remark]:
    """Skewed values are still described truly. One that is nearly all the variance misleads."""
    groups = (group.of(i) for group in summary.values() for i in range(len(subjects)))
    misleads = any(map(_rests_on_one_value, groups))
    remarks: Iterator[Remark] = unreliable_means(need, summary, glimpse, subjects, advice)
    for remark in remarks:
        if isinstance(remark, Caveat):
            doubt = remark.doubt if misleads and remark.code == "outliers" else None
            is_filter = set(remark.changes or ()) == {"where"}
            yield replace(remark, doubt=doubt, changes=remark.changes if is_filter else None)
        else:
            yield remark


def _rests_on_one_value(group: Moments) -> bool:
    farthest = max(abs(group.means_above(end)[0]) for end in (group.minimum, group.maximum))
    squares = group.comoments[0, 0] * (group.n - 1) / group.n
    return bool(farthest**2 > _NEARLY_ALL * squares > 0)

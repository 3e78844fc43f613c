"""What plans and charts share: they describe rows, and test nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.checks.question import Outcome, Question
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments
from stat_agent_mcp.domain.summarising.tabulation import Sums
from stat_agent_mcp.domain.values import quoted

_NEARLY_ALL = 0.9


def question_of(need: Need[object], outcome: str) -> Question:
    """Neither a plan nor a chart takes units, counts or weights, so nothing is a remedy."""
    return Question(
        outcomes=(Outcome(outcome, outcome not in need.numbers or bool(need.successes)),),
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


def outliers_in_cells(column: str, sums: Sums, sample: Sample) -> Iterator[Remark]:
    """Of a mean or total whose sums have no units or weights. The cells are judged as one."""
    sums = sums.at(sums.cases > 0)
    if not len(sums.cases):
        return
    mean = sums.y.sum() / sums.cases.sum()
    squares = sums.ee.sum() + sums.cases @ (sums.ratio - mean) ** 2
    origin, offset, low, high = np.array([[mean], [0], [sums.minimum.min()], [sums.maximum.max()]])
    whole = Moments(round(sums.cases.sum()), origin, offset, np.array([[squares]]), low, high)
    need, subject = MomentsOf(numbers=(column,)), [quoted(column)]
    for remark in unreliable_means(need, {(): whole}, sample.cells, subject, "the median"):
        if isinstance(remark, Caveat) and remark.doubt:
            yield remark if _rests_on_one_value(whole) else replace(remark, doubt=None)


def _rests_on_one_value(group: Moments) -> bool:
    farthest = max(abs(group.means_above(end)[0]) for end in (group.minimum, group.maximum))
    squares = group.comoments[0, 0] * (group.n - 1) / group.n
    return bool(farthest**2 > _NEARLY_ALL * squares > 0)

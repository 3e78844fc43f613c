"""A test's summary: the answer first, then the values, the range and the p-value."""

from collections.abc import Callable
from dataclasses import dataclass

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.findings import Finding, Interval
from stat_agent_mcp.domain.procedures.arguments import Side
from stat_agent_mcp.domain.values import quoted


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The parts of a summary of an estimate that has a direction."""

    claim: Callable[[str], str]
    """The finding as a clause, given "higher" or "lower"."""
    topic: str
    """What may be unclear, such as "difference in 'spend'"."""
    values: str
    null: float = 0
    written: wording.Written = wording.plain
    is_difference: bool = True
    measure: str = ""
    """What the interval is of, where that is not plain from the values."""

    def of(self, finding: Finding, alpha: float, side: Side) -> str:
        """A test and its interval use different approximations, so near alpha they can disagree."""
        interval, is_significant = finding.confidence_interval, finding.p_value < alpha
        p_is, estimate = wording.p_in_words(finding.p_value, alpha), finding.estimate
        is_higher = side == "greater" or (
            side != "less" and (estimate is None or estimate > self.null)
        )
        claim = self.claim("higher" if is_higher else "lower")
        if interval and wording.excludes(interval, self.null) != is_significant:
            return (
                f"The {self.topic} is borderline: {self.values}. The test gives {p_is}, but its "
                f"{self._ranged(interval, side)}, {'allows' if is_significant else 'excludes'} "
                "no effect at all. Do not count on either."
            )
        if is_significant:
            span = f"{self._ranged(interval, side)}; " if interval else ""
            return f"{claim[0].upper()}{claim[1:]}: {self.values} ({span}{p_is})."
        opening = self.topic if side == "two_sided" else f"sign that {claim}"
        if not interval:
            return f"No clear {opening}: {self.values} ({p_is}), which does not rule one out."
        fitting = f"{self.measure} of anything" if self.measure else "anything"
        span = f"from {self._span(interval, side)}"
        if (
            side != "two_sided"
            and (end := interval.upper if side == "less" else interval.lower) is not None
        ):
            text = (
                wording.higher_or_lower(end, self.written)
                if self.is_difference
                else self.written(end)
            )
            span = f"{'up' if side == 'less' else 'down'} to {text}"
        return f"No clear {opening}: {self.values}. The data fit {fitting} {span} ({p_is})."

    def _ranged(self, interval: Interval, side: Side) -> str:
        subject = f" for {self.measure}" if self.measure else ""
        return f"{wording.level(interval)}{subject}, {self._span(interval, side)}"

    def _span(self, interval: Interval, side: Side) -> str:
        """A one-sided interval's far end is only the limit of the scale, such as 100%."""
        far = {"less": {"lower": None}, "greater": {"upper": None}}.get(side, {})
        spanned = wording.range_of_differences if self.is_difference else wording.range_of_values
        return spanned(interval.model_copy(update=far), self.written)


def two_values(finding: Finding, first: str, second: str, kind: str = "") -> str:
    """Such as "a mean of 51.3 in 'B' against 52.5 in 'A'"."""
    a, b = (quoted(group.group_value) for group in finding.group_summaries[:2])
    return f"{kind}{first} in {a} against {second} in {b}"


def means(finding: Finding) -> str:
    first, second = wording.apart(*(group.mean or 0 for group in finding.group_summaries[:2]))
    return two_values(finding, first, second, "a mean of ")


def rates(finding: Finding) -> str:
    shares = (group.proportion or 0 for group in finding.group_summaries[:2])
    return two_values(finding, *wording.percents(*shares))


def of_several(finding: Finding, alpha: float, subject: str, among: str, values: str) -> str:
    """For a test with no direction. `subject` differs `among` something."""
    p_is = wording.p_in_words(finding.p_value, alpha)
    pairs = [x for x in finding.comparisons if x.adjusted_p_value < alpha]
    if finding.p_value >= alpha:
        opening = f"No clear difference in {subject} {among}: {values} ({p_is})."
        ends = [x.confidence_interval for x in finding.comparisons if x.confidence_interval]
        if pairs:
            return f"{opening} One pair or more stands out all the same: see comparisons."
        if widest := max((abs(e or 0) for x in ends for e in (x.lower, x.upper)), default=0):
            return f"{opening} The data fit gaps of up to {wording.plain(widest)}."
        return f"{opening} That does not rule one out."
    opening = f"{subject[0].upper()}{subject[1:]} differs {among}: {values} ({p_is})."
    if len(finding.comparisons) < 2:
        return opening
    if not pairs:
        return f"{opening} No single pair is clearly apart."
    clearest = min(pairs, key=lambda x: (x.adjusted_p_value, -abs(x.estimate)))
    direction = "above" if clearest.estimate > 0 else "below"
    first, second = quoted(clearest.first), quoted(clearest.second)
    return f"{opening} Most clearly, {first} is {direction} {second}."


def extremes(finding: Finding, values: list[float], kind: str, as_rates: bool = False) -> str:
    """Such as "the mean runs from 4.66 in 'a' to 5.53 in 'c'"."""
    order = sorted(range(len(values)), key=values.__getitem__)
    low, high = (quoted(finding.group_summaries[i].group_value) for i in (order[0], order[-1]))
    least, most = (wording.percents if as_rates else wording.apart)(min(values), max(values))
    return f"{kind} runs from {least} in {low} to {most} in {high}"

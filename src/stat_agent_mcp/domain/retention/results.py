"""What is said of retention, in whichever form the rows came."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain.charts.specifications import Chart
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.values import Scalar, quoted
from stat_agent_mcp.domain.wire.models import Model
from stat_agent_mcp.domain.wording import p_in_words, percent, percents, plain


class Retention(Model):
    """Null where the horizon has not been observed yet."""

    horizon: int | float
    estimate: float | None
    confidence_interval: Interval | None


class RetentionGroup(Model):
    group_value: Scalar | None
    sample_size: int
    events: int | None
    median: float | None
    retention: list[Retention]

    @property
    def name(self) -> str:
        return "All" if self.group_value is None else str(self.group_value)


@dataclass(frozen=True)
class Findings:
    groups: Sequence[RetentionGroup]
    p_value: float | None
    chart: Chart
    remarks: Sequence[Remark]
    state: str
    """What those who are retained are, with {} for the horizon."""
    unit: str = ""
    """What follows a median."""

    def summary(self, alpha: float) -> str:
        """At the longest horizon that at least half of the groups have reached."""
        columns = zip(*(group.retention for group in self.groups), strict=True)
        reached = [sum(x.estimate is not None for x in column) for column in columns]
        fitting = [at for at, count in enumerate(reached) if count and 2 * count >= max(reached)]
        if not fitting:
            return "No one has been followed for as long as the horizons. Give shorter ones."
        longest = max(fitting, key=lambda at: self.groups[0].retention[at].horizon)
        known = [
            (x, own) for x in self.groups if (own := x.retention[longest]).estimate is not None
        ]
        low, high = (end(known, key=lambda x: x[1].estimate or 0) for end in (min, max))
        state = self.state.format(plain(low[1].horizon, 6))
        if len(known) == 1:
            return " ".join([self._of_one(*low, state), *self._verdict(alpha, ".")])
        least, most = percents(low[1].estimate or 0, high[1].estimate or 0)
        shares = (
            f"from {least} of {quoted(low[0].group_value)} to {most} of "
            f"{quoted(high[0].group_value)} {state}"
        )
        if low is high:
            shares = f"{most} of each {state}"
        if self.p_value is None:
            return f"Too few stayed or left to test a difference between the groups: {shares}."
        return "".join(self._verdict(alpha, f": {shares}."))

    def _verdict(self, alpha: float, ending: str) -> Iterator[str]:
        if self.p_value is not None:
            is_clear, chance = self.p_value < alpha, p_in_words(self.p_value, alpha)
            verdict = "Retention differs" if is_clear else "No clear difference in retention"
            yield f"{verdict} between the {len(self.groups)} groups ({chance}){ending}"

    def _of_one(self, group: RetentionGroup, found: Retention, state: str) -> str:
        ends = found.confidence_interval
        of = "" if len(self.groups) == 1 else f" of {quoted(group.group_value)}"
        interval = f" ({' to '.join(percents(ends.lower or 0, ends.upper or 0))})" if ends else ""
        median = (
            "" if group.median is None else f" Half had left by {plain(group.median)}{self.unit}."
        )
        return f"{percent(found.estimate or 0)}{of} {state}{interval}.{median}"


def as_given(horizon: float) -> int | float:
    return int(horizon) if float(horizon).is_integer() else horizon

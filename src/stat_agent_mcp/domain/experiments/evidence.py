"""What has been read of an experiment, wherever its metrics came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.vetting import OnInvalid
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.experiments.effects import Effect
from stat_agent_mcp.domain.experiments.exposures import Calendar
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.results import EventAccount, MetricAccount
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.summaries import Counts, Key
from stat_agent_mcp.domain.values import Label


class Comparable(Protocol):
    """One metric's summary, for keys that start with the arm."""

    @property
    def metric(self) -> Metric: ...

    @property
    def is_proportion(self) -> bool: ...

    def account(self) -> MetricAccount: ...

    def vetted(
        self, on_invalid: OnInvalid, glimpse: Glimpse, unit: str | None = None
    ) -> list[Remark]:
        """The remarks about the metric as a whole, or a refusal to test it."""

    def effect(self, control: Key, treatment: Key) -> Effect: ...

    def cautions(self, control: Key, treatment: Key) -> Iterable[Remark]: ...

    def covariate_doubts(self, control: Key, treatment: Key, chance: float) -> Iterable[Caveat]: ...


@dataclass(frozen=True)
class Breakdown:
    """By arm, or by arm and one more column."""

    sizes: Counts
    """Of units."""
    metrics: Sequence[Comparable] = ()


@dataclass(frozen=True)
class Preparation:
    """What was found on the way to a metric's summary."""

    sample: Glimpse = field(default_factory=dict)
    """Random rows of those that were summarised, with all of a unit's or none."""
    remarks: Sequence[Remark] = ()
    refusal: StatError | None = None
    rows: RowAccount | None = None
    """Of the experiment's table, where the summary is of another."""
    events: EventAccount | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    arms: Sequence[Label]
    """All that occur."""
    whole: Breakdown
    by_segment: Breakdown | None = None
    by_period: Breakdown | None = None
    """By when units were exposed. It has metrics only if the split moved, or for a chart."""
    calendar: Calendar | None = None
    prepared: Mapping[str, Preparation]
    """By each metric's label."""
    crossed_units: int = 0
    crossed_rows: int = 0
    immature_units: int | None = None

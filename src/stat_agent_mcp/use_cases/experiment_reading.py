"""Reading an experiment's metrics, each from the rows that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.experiments import totals
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.evidence import Breakdown, Comparable
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.metrics import MeasuredMetric
from stat_agent_mcp.domain.experiments.quantiles import QuantileMetric
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.summarising.measures import Measure, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.summarising.unit_quantiles import CapOf, QuantileSpreadOf
from stat_agent_mcp.ports.repository import Summaries


@dataclass(frozen=True)
class Cases:
    """Rows with an arm. Metrics of the same cases share one scan."""

    selection: Selection
    unit: str | None
    zeroed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feed:
    metric: Metric
    cases: Cases
    measure: Measure


@dataclass
class MetricReader:
    data: Summaries
    experiment: Experiment
    base: Cases
    """What the arms' sizes are counted in."""
    feeds: Sequence[Feed]
    summaries: list[Any] = field(default_factory=list)
    """All that has been read, for the receipt."""
    remarks: dict[str, list[Remark]] = field(default_factory=dict)
    """By each metric's label."""

    def __post_init__(self) -> None:
        self.feeds = [*map(self._capped, self.feeds)]

    def breakdown(
        self, *categories: str, quantiles: bool = True
    ) -> tuple[Breakdown, Summarised[Measurements]]:
        """With the read of the base."""
        means = [feed for feed in self.feeds if not feed.metric.quantile]
        found: dict[str, Comparable] = {}
        reads = {}
        for cases in dict.fromkeys([self.base, *(feed.cases for feed in means)]):
            own = [feed for feed in means if feed.cases == cases]
            need = MeasuresOf(
                **self._rows(cases), categories=categories, measures=tuple(x.measure for x in own)
            )
            reads[cases] = self._read(cases, need)
            for feed, part, measured in zip(
                own, need.parts, reads[cases].summary.measured, strict=True
            ):
                metric = MeasuredMetric(feed.metric, part, measured, by_unit=bool(cases.unit))
                found[feed.metric.label] = (
                    self._of_totals(metric) if feed.metric.trials_column else metric
                )
        for feed in self.feeds:
            if quantiles and (quantile := feed.metric.quantile):
                rows, numbers = self._rows(feed.cases), feed.measure.numbers
                spread = QuantileSpreadOf(
                    **rows, categories=categories, numbers=numbers, quantile=quantile
                )
                read = self._read(feed.cases, spread)
                found[feed.metric.label] = QuantileMetric(feed.metric, spread, read)
        metrics = [found[x.label] for x in self.experiment.metrics if x.label in found]
        sizes = reads[self.base].summary.sizes
        if self.experiment.has_totals:
            # Fewer trials, such as orders beside visitors, may depend on the treatment.
            counted = (x.outcomes for x in metrics if isinstance(x, MeasuredMetric))
            trials = [{key: group.n for key, group in own.items()} for own in counted]
            sizes = max(trials, key=lambda own: sum(own.values()))
        return Breakdown(sizes, metrics), reads[self.base]

    def _capped(self, feed: Feed) -> Feed:
        if not (quantile := feed.metric.cap_quantile):
            return feed
        need = CapOf(**self._rows(feed.cases), numbers=feed.measure.outcomes, quantile=quantile)
        cap = self.data.summarise(feed.cases.selection, need).summary
        return replace(feed, measure=replace(feed.measure, cap=cap))

    def _of_totals(self, metric: MeasuredMetric) -> MeasuredMetric:
        given, measured = metric.metric, metric.measured
        self.remarks.setdefault(given.label, [*totals.overdispersion(given, measured)])
        measure = replace(metric.measure, numbers=metric.measure.numbers[:1], terms=())
        return replace(metric, measure=measure, measured=totals.as_units(given, measured))

    def _rows(self, cases: Cases) -> dict[str, Any]:
        arms = self.experiment.need()
        return {"by": arms.by, "groups": arms.groups, "unit": cases.unit, "zeroed": cases.zeroed}

    def _read(self, cases: Cases, need: Need[S]) -> Summarised[S]:
        read = self.data.summarise(cases.selection, need)
        self.summaries.append(read.summary)
        return read

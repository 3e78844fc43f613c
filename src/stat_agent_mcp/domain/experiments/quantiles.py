"""A metric that is a quantile of the rows, with errors that allow for their units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.missingness import uneven_missingness
from stat_agent_mcp.domain.checks.vetting import OnInvalid, vet
from stat_agent_mcp.domain.errors import insufficient_observations
from stat_agent_mcp.domain.experiments.effects import Arm, Effect, require_noise
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.metrics import COMFORTABLE
from stat_agent_mcp.domain.experiments.results import MetricAccount
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.summarising.unit_quantiles import (
    ERRORS_APART,
    QuantileSpread,
    QuantileSpreadOf,
)
from stat_agent_mcp.domain.values import quoted


@dataclass(frozen=True)
class QuantileMetric:
    metric: Metric
    need: QuantileSpreadOf
    read: Summarised[dict[Key, QuantileSpread]]

    @property
    def is_proportion(self) -> bool:
        return False

    def account(self) -> MetricAccount:
        account = self.read.census.account
        return MetricAccount(name=self.metric.label, kind="quantile", **dict(account))

    def vetted(
        self, on_invalid: OnInvalid, glimpse: Glimpse, unit: str | None = None
    ) -> list[Remark]:
        if self.metric.table:  # Its events have been vetted, and are accounted for.
            return []
        census = replace(self.read.census, spellings={})
        # The other invalid rows are of units in several arms, of which there is word elsewhere.
        crossed = max(0, census.account.invalid_rows_excluded - self._invalid_cells)
        census = replace(census, account=census.account.moved(-crossed, "invalid_rows_excluded"))
        units = sum(x.share.units for x in self.read.summary.values()) if self.need.unit else None
        return [
            *vet(replace(self.need, by=None), census, on_invalid),
            *uneven_missingness(census.tallies, self.need.by or "", units=units),
        ]

    def effect(self, control: Key, treatment: Key) -> Effect:
        arms = [self._arm(control), self._arm(treatment)]
        require_noise(arms, "Within the arms, it does not vary")
        return Effect(arms[0], arms[1], arms[1].mean - arms[0].mean, None)

    def cautions(self, control: Key, treatment: Key) -> Iterator[Remark]:
        spreads = [self.read.summary[key] for key in (control, treatment)]
        tail = min(self.need.quantile, 1 - self.need.quantile)
        if any(
            x.share.units < COMFORTABLE or x.share.n * tail / x.share.design_effect < 10
            for x in spreads
        ):
            text = "Few units lie beyond its quantile in an arm, so its figures are rough."
            yield Caveat(text, code="small_counts")
        if any(x.step for x in spreads):
            yield (
                "Many rows share the value at its quantile, which therefore moves in steps. The "
                "share of rows above a set value would show a smaller change."
            )

    def covariate_doubts(self, control: Key, treatment: Key, chance: float) -> list[Caveat]:
        return []

    @property
    def _invalid_cells(self) -> int:
        return sum(cells.invalid for cells in self.read.census.numbers.values())

    def _arm(self, key: Key) -> Arm:
        spread = self.read.summary.get(key)
        if spread is None or spread.ends is None or spread.share.units < 2:
            raise insufficient_observations(
                f"Arm {quoted(key[0])} has too few {'units' if self.need.unit else 'rows'} to "
                f"bound its {self.need.quantile:g} quantile. Choose one nearer the median, or "
                "collect more data."
            )
        below, above = spread.value - spread.ends[0], spread.ends[1] - spread.value
        error = (below + above) / 2 / ERRORS_APART
        if spread.step:  # Half of an interval that spans one step would make that step a finding.
            error = max(max(below, above) / ERRORS_APART, spread.step / math.sqrt(12))
        return Arm(spread.share.units, spread.value, error**2 * spread.share.units)

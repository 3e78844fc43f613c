"""One metric's moments: whether they can be tested, and what to warn of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks import outliers
from stat_agent_mcp.domain.checks.vetting import OnInvalid, vet
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations
from stat_agent_mcp.domain.experiments.design import Metric
from stat_agent_mcp.domain.experiments.effects import Effect, effect_of
from stat_agent_mcp.domain.experiments.results import MetricAccount
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Rollup
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key, Moments, out_of_range
from stat_agent_mcp.domain.values import listed, quoted

_FEWEST_COUNT, _COMFORTABLE = 5, 30
_IMBALANCE = 0.001


@dataclass(frozen=True)
class MeasuredMetric:
    metric: Metric
    measure: Measure
    measured: Measured
    by_unit: bool

    @cached_property
    def moments(self) -> GroupedMoments:
        """Over the metric, its denominator and its covariate."""
        if self.measured.moments is None:
            raise out_of_range()
        variables = list(range(len(self.measure.numbers)))
        if self._covariate_repeats:
            variables[-1] = self._position("min", self.measure.numbers[-1])
        return {key: group.over(variables) for key, group in self.measured.moments.items()}

    @property
    def is_proportion(self) -> bool:
        """Whether it is 0 or 1 for every row or unit."""
        groups = (self.measured.moments or {}).values()
        return not self.metric.denominator_column and all(map(_is_zero_or_one, groups))

    def account(self) -> MetricAccount:
        account = self.measured.census.account
        if self.by_unit and self.measured.moments is not None:
            rows = self._position("count", self.metric.column)
            kept = sum(round(g.n * g.means[rows]) for g in self.measured.moments.values())
            account = without_crossed(account, account.rows_included - kept)
        is_rate = self.metric.success_value is not None and self.is_proportion
        return MetricAccount(
            name=self.metric.label,
            kind="ratio" if self.metric.denominator_column else "proportion" if is_rate else "mean",
            **dict(account),
        )

    def vetted(self, on_invalid: OnInvalid, glimpse: Glimpse) -> list[str]:
        """The warnings about the metric as a whole, or a refusal to test it."""
        # The labels have been vetted once, for all the metrics.
        census = replace(self.measured.census, spellings={})
        warnings = vet(replace(self.measure, by=None), census, on_invalid)
        if self.measure.success is not None:
            warnings += self._success_warnings(glimpse[self.metric.column])
        elif not self.by_unit:
            robust = "mann_whitney_u_test in run_test"
            subject = [quoted(self.metric.column)]
            warnings += outliers.unreliable_means(
                self.measure, self.moments, glimpse, subject, robust
            )
        if self._covariate_repeats:
            warnings.append(
                "Its covariate repeats on a unit's rows, so it was taken once per unit."
            )
        elif self.measure.covariate and self._has_repeated_units:
            warnings.append(
                "Its covariate varies within some unit, so it was summed per unit. If it is meant "
                "to repeat a unit's own value, that biases the estimate: make it constant."
            )
        return warnings

    def effect(self, control: Key, treatment: Key) -> Effect:
        arms = [self._testable(key) for key in (control, treatment)]
        metric = self.metric
        return effect_of(
            *arms, ratio=bool(metric.denominator_column), cuped=bool(metric.covariate_column)
        )

    def cautions(self, control: Key, treatment: Key) -> Iterator[str]:
        arms = [self.moments[control], self.moments[treatment]]
        if min(map(self._effective_size, arms)) < _COMFORTABLE:
            yield f"An arm has under {_COMFORTABLE} {self._counted}, so its figures are rough."
        if self.metric.covariate_column:
            covariates = [arm.of(len(self.measure.numbers) - 1) for arm in arms]
            if all(covariate.is_constant for covariate in covariates):
                yield "Its covariate does not vary within the arms, so it removes no noise."
            elif effect_of(*covariates, ratio=False, cuped=False).p_value < _IMBALANCE:
                yield (
                    "Its covariate differs between the arms. If the treatment can affect it, the "
                    "estimate is biased: use one from before the experiment."
                )

    def _testable(self, key: Key) -> Moments:
        group = self.moments.get(key)
        size, fewest = (
            self._effective_size(group) if group else 0,
            _FEWEST_COUNT if self.is_proportion else 2,
        )
        if group is None or size < fewest:
            advice = (
                "Use fisher_exact_test in run_test."
                if group and self.is_proportion
                else "Widen where."
            )
            raise insufficient_observations(
                f"Arm {quoted(key[0])} has only {size} {self._counted}, and {fewest} are needed. "
                f"{advice}"
            )
        return group

    def _effective_size(self, group: Moments) -> int:
        return round(group.n * min(group.mean, 1 - group.mean)) if self.is_proportion else group.n

    @property
    def _counted(self) -> str:
        return (
            "successes or failures"
            if self.is_proportion
            else f"usable {'units' if self.by_unit else 'rows'}"
        )

    def _success_warnings(self, cells: Sequence[object]) -> Iterator[str]:
        seen = {values.label_of(cell) for cell in cells if not values.is_missing_number(cell)}
        others = sorted(seen - {self.measure.success}, key=values.label_order)
        most = max((group.maximum[0] for group in self.moments.values()), default=1)
        if not most:
            raise StatError(
                Code.INVALID_SUCCESS_VALUE,
                f"success_value {quoted(self.metric.success_value)} never occurs in "
                f"{quoted(self.metric.column)}, whose values include {listed(others)}.",
            )
        if len(others) > 1:
            yield f"Every other value counts as a failure, such as {listed(others, most=5)}."
        if most > 1 and not self.metric.denominator_column:
            yield (
                f"A unit has up to {most:,.0f} successes, so this is a count per unit, not a rate."
            )

    @property
    def _covariate_repeats(self) -> bool:
        """Summing a unit's own attribute would multiply it by rows, which treatment can change."""
        if not (self.by_unit and (covariate := self.measure.covariate)):
            return False
        spread, groups = self._position("range", covariate), (self.measured.moments or {}).values()
        return self._has_repeated_units and not any(group.maximum[spread] for group in groups)

    @property
    def _has_repeated_units(self) -> bool:
        rows, groups = self._position("count", self.metric.column), self.measured.moments or {}
        return self.by_unit and any(group.maximum[rows] > 1 for group in groups.values())

    def _position(self, function: Literal["count", "min", "range"], column: str) -> int:
        return self.measure.rollups.index(Rollup(function, column))


def without_crossed(account: RowAccount, rows: int) -> RowAccount:
    """The rows of units that are in several arms count as invalid."""
    changes = {
        "invalid_rows_excluded": account.invalid_rows_excluded + rows,
        "rows_included": account.rows_included - rows,
    }
    return account.model_copy(update=changes)


def _is_zero_or_one(group: Moments) -> bool:
    """Between 0 and 1, a variance reaches mean (1 - mean) only if all values lie at the ends."""
    is_within = group.minimum[0] >= 0 and group.maximum[0] <= 1
    return bool(
        is_within
        and abs(group.comoments[0, 0] - group.n * group.mean * (1 - group.mean)) < 1e-9 * group.n
    )

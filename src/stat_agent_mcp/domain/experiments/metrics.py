"""One metric's moments: whether they can be tested, and what to warn of."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.missingness import uneven_missingness
from stat_agent_mcp.domain.checks.outliers import unreliable_means
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.checks.vetting import OnInvalid, vet
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations
from stat_agent_mcp.domain.experiments import covariates
from stat_agent_mcp.domain.experiments.effects import Effect, effect_of
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.results import MetricAccount
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Rollup
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key, Moments, out_of_range
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.domain.wording import apart, percent

_FEWEST_COUNT, COMFORTABLE = 5, 30
RARE_CHANCE = 0.001
"""A check of the design speaks only of what chance would give less often than this."""


@dataclass(frozen=True)
class MeasuredMetric:
    metric: Metric
    measure: Measure
    measured: Measured
    by_unit: bool

    @cached_property
    def moments(self) -> GroupedMoments:
        """Over the metric, its denominator and its covariate, of the cases that have them all."""
        if self.measured.moments is None:
            raise out_of_range()
        variables = list(range(len(self.measure.numbers)))
        if self._covariate_is_constant:
            variables[-1] = self._position("min", self.measure.numbers[-1])
        return {key: group.over(variables) for key, group in self.measured.moments.items()}

    @cached_property
    def outcomes(self) -> GroupedMoments:
        """Of every case, over the metric, its denominator and, for a unit, its number of rows."""
        own = self.measure.without_covariate
        variables = list(range(len(own.numbers)))
        variables += [self._position("count", self._column)] if self.by_unit else []
        groups = {key: x.over(variables) for key, x in (self.measured.moments or {}).items()}
        for key, lacking in self.measured.lacking.items():
            groups[key] = groups[key].pooled_with(lacking) if key in groups else lacking
        return groups

    @cached_property
    def is_proportion(self) -> bool:
        """Whether it is 0 or 1 for every row or unit."""
        groups = self.outcomes.values()
        return not self.metric.denominator_column and all(map(_is_zero_or_one, groups))

    def account(self) -> MetricAccount:
        account = self.measured.census.account
        if self.by_unit and self.measured.moments is not None:
            kept = sum(round(group.n * group.means[-1]) for group in self.outcomes.values())
            account = without_crossed(account, account.rows_included - kept)
        metric = self.metric
        is_rate = metric.success_value is not None and self.is_proportion
        is_rate = is_rate or metric.function == "any" or bool(metric.trials_column)
        return MetricAccount(
            name=metric.label,
            kind="ratio" if metric.denominator_column else "proportion" if is_rate else "mean",
            cap=self.measure.cap,
            **dict(account),
        )

    def vetted(
        self, on_invalid: OnInvalid, glimpse: Glimpse, unit: str | None = None
    ) -> list[Remark]:
        """`glimpse` is a random sample, which has all of a `unit`'s rows or none."""
        # The labels have been vetted once, for all the metrics.
        census = replace(self.measured.census, spellings={})
        remarks: list[Remark] = [*vet(replace(self.measure, by=None), census, on_invalid)]
        if self.measured.moments is None:
            raise out_of_range()
        if self.measure.success is not None:
            remarks += self._success_warnings(glimpse[self._column])
        elif self.outcomes and not self.metric.trials_column:
            remarks += self._extreme_values(self._cases(glimpse, unit))
        units = sum(group.n for group in self.outcomes.values()) if self.by_unit else None
        remarks += uneven_missingness(
            self.measured.census.tallies, self.measure.by or "", units=units
        )
        return [*remarks, *self._covariate_warnings()]

    def effect(self, control: Key, treatment: Key) -> Effect:
        keys, is_cuped = (control, treatment), bool(self.measure.covariate)
        complete, arms = [*map(self.moments.get, keys)], [*map(self._testable, keys)]
        if is_cuped:
            variables = list(range(len(self.measure.outcomes)))
            lacking = [x and x.over(variables) for x in map(self.measured.lacking.get, keys)]
            arms = covariates.filled(complete, lacking)
        return effect_of(*arms, ratio=bool(self.metric.denominator_column), cuped=is_cuped)

    def cautions(self, control: Key, treatment: Key) -> Iterator[Remark]:
        keys = control, treatment
        if min(self._effective_size(self.outcomes[key]) for key in keys) < COMFORTABLE:
            text = f"An arm has under {COMFORTABLE} {self._counted}, so its figures are rough."
            yield Caveat(text, code="small_counts")
        if self.by_unit and not self.metric.denominator_column:
            yield from self._more_rows_per_unit(*keys)
        known = (self.moments[key].of(-1) for key in keys if key in self.moments)
        if self.measure.covariate and all(covariate.is_constant for covariate in known):
            yield "Its covariate does not vary within the arms, so it removes no noise."

    def covariate_doubts(self, control: Key, treatment: Key, chance: float) -> Iterator[Caveat]:
        """What was measured beforehand differs between the arms by chance alone."""
        if not self.measure.covariate:
            return
        keys, column = (control, treatment), quoted(self.metric.covariate_column)
        sizes, gaps = [self.outcomes[key].n for key in keys], [*map(self._gaps, keys)]
        if covariates.chance_of_uneven_gaps(gaps, sizes) < chance:
            shares = [
                f"{percent(n / size)} of {quoted(key[0])}"
                for n, size, key in zip(gaps, sizes, keys, strict=True)
            ]
            yield Caveat(
                f"Its covariate is missing for {' and '.join(shares)}. Either the treatment "
                "affects who has one, or the arms hold different kinds of unit. Check that, and "
                "read it out without covariate_column.",
                doubt=f"the covariate {column} is missing more often in one arm than another",
                code="missing_covariate",
            )
        if covariates.chance_of_imbalance(*map(self.moments.get, keys)) < chance:
            effect, is_ratio = self.effect(*keys), bool(self.metric.denominator_column)
            plain = effect_of(*(self.outcomes[key] for key in keys), ratio=is_ratio, cuped=False)
            error = math.hypot(effect.control.error, effect.treatment.error)
            text = (
                "Its covariate differs between the arms. If the treatment can affect it, the "
                "estimate is biased: use one from before the experiment."
            )
            doubt = f"the covariate {column} differs between the arms, and moves the estimate"
            if not self.metric.covariate_column:
                text = (
                    "The arms already differed before exposure. Check the assignment, and that "
                    "exposure is logged before the treatment can act."
                )
                doubt = f"the arms already differed in {quoted(self.metric.label)} before exposure"
            yield Caveat(
                text,
                doubt=doubt if abs(effect.estimate - plain.estimate) > error else None,
                code="imbalanced_covariate",
            )

    def _more_rows_per_unit(self, control: Key, treatment: Key) -> Iterator[Caveat]:
        """A total can rise while each row's value falls, as a rating's may."""
        arms = self.outcomes[control], self.outcomes[treatment]
        (before, few), (after, many) = (arm.means[[0, -1]] for arm in arms)
        error = math.sqrt(sum(arm.of(-1).variance / arm.n for arm in arms))
        if abs(many - few) > 3.3 * error and (after - before) * (after / many - before / few) < 0:
            rows, means = apart(few, many), apart(before / few, after / many)
            yield Caveat(
                f"Its total per unit moves only because a unit has {rows[1]} rows in "
                f"{quoted(treatment[0])} against {rows[0]}. The mean per row went the other way, "
                f"from {means[0]} to {means[1]}. If that is the question, as for a rating, it "
                "needs a test of each unit's mean.",
                code="uneven_rows_per_unit",
            )

    def _cases(self, glimpse: Glimpse, unit: str | None) -> Glimpse:
        """The sample as it is averaged: with any zeros, and summed by unit."""
        glimpse = glimpse | {
            column: [0 if values.is_missing_number(cell) else cell for cell in glimpse[column]]
            for column in self.metric.zeroed
        }
        if not (unit and self.by_unit):
            return glimpse
        return Sample(glimpse, 0).by_unit(unit, [self._column], self.measure.labels, "sum")

    def _extreme_values(self, glimpse: Glimpse) -> Iterator[Remark]:
        """Outliers and skew of what is averaged: a row's value, or a unit's total."""
        column, is_of_events = self._column, bool(self.metric.table)
        subject = f"{quoted(self.metric.label)} per unit" if is_of_events else quoted(column)
        need = replace(self.measure.without_covariate, success=None)
        if self.by_unit:
            need, subject = replace(need, numbers=(column,)), f"{subject} per unit"
        variables = list(range(len(need.numbers)))
        groups = {key: group.over(variables) for key, group in self.outcomes.items()}
        # A filter would also drop the rows that lack a value.
        can_filter = not (self.by_unit or is_of_events or self.metric.zeroed)
        return unreliable_means(need, groups, glimpse, [subject], can_filter=can_filter)

    def _covariate_warnings(self) -> Iterator[str]:
        if gaps := sum(map(self._gaps, self.outcomes)):
            cases = sum(group.n for group in self.outcomes.values())
            yield (
                f"Its covariate is missing for {gaps:,} of {cases:,} "
                f"{self._cases_name}, and was filled in with its mean over the "
                "two arms compared."
            )
        if self.measure.covariate and self.moments and self._has_repeated_units:
            yield (
                "Its covariate has one value for each unit, so it was taken once per unit."
                if self._covariate_is_constant
                else "Its covariate varies within some unit, so it was summed per unit. If it is "
                "meant to repeat a unit's own value, that biases the estimate: make it constant."
            )

    def _gaps(self, key: Key) -> int:
        return self.measured.lacking[key].n if key in self.measured.lacking else 0

    def _testable(self, key: Key) -> Moments:
        group = self.outcomes.get(key)
        size, fewest = (
            self._effective_size(group) if group else 0,
            _FEWEST_COUNT if self.is_proportion else 2,
        )
        if group is None or size < fewest:
            raise insufficient_observations(
                f"Arm {quoted(key[0])} has only {size} {self._counted}, and {fewest} are needed. "
                "Widen where, or collect more data."
            )
        return group

    def _effective_size(self, group: Moments) -> int:
        return round(group.n * min(group.mean, 1 - group.mean)) if self.is_proportion else group.n

    @property
    def _counted(self) -> str:
        return "successes or failures" if self.is_proportion else f"usable {self._cases_name}"

    @property
    def _cases_name(self) -> str:
        return "units" if self.by_unit or self.metric.table else "rows"

    @property
    def _column(self) -> str:
        return self.measure.numbers[0]

    def _success_warnings(self, cells: Sequence[object]) -> Iterator[str]:
        seen = {values.label_of(cell) for cell in cells if not values.is_missing_number(cell)}
        others = sorted(seen - {self.measure.success}, key=values.label_order)
        most = max((group.maximum[0] for group in self.outcomes.values()), default=1)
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
    def _covariate_is_constant(self) -> bool:
        """Summing a unit's own attribute would multiply it by rows, which treatment can change."""
        if not (self.by_unit and (covariate := self.measure.covariate)):
            return False
        spread, groups = self._position("range", covariate), (self.measured.moments or {}).values()
        return not any(group.maximum[spread] for group in groups)

    @property
    def _has_repeated_units(self) -> bool:
        return self.by_unit and any(group.maximum[-1] > 1 for group in self.outcomes.values())

    def _position(self, function: Literal["count", "min", "range"], column: str) -> int:
        return self.measure.rollups.index(Rollup(function, column))


def without_crossed(account: RowAccount, rows: int) -> RowAccount:
    """The rows of units that are in several arms count as invalid."""
    return account.moved(rows, "invalid_rows_excluded")


def _is_zero_or_one(group: Moments) -> bool:
    """Between 0 and 1, a variance reaches mean (1 - mean) only if all values lie at the ends."""
    is_within = group.minimum[0] >= 0 and group.maximum[0] <= 1
    return bool(
        is_within
        and abs(group.comoments[0, 0] - group.n * group.mean * (1 - group.mean)) < 1e-9 * group.n
    )

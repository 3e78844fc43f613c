"""The power of a two-sided test of two equal groups, and the baseline that it starts from.

Both tails count towards the power, as in R's power.t.test and power.prop.test with strict=TRUE.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.vetting import OnInvalid, vet
from stat_agent_mcp.domain.describing import extreme_values
from stat_agent_mcp.domain.errors import StatError, degenerate_data, invalid_request
from stat_agent_mcp.domain.experiments.covariates import filled
from stat_agent_mcp.domain.libraries import np, optimize, stats
from stat_agent_mcp.domain.procedures.proportions import success_among
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import CountsOf, MomentsOf, Need
from stat_agent_mcp.domain.summarising.summaries import Counts, GroupedMoments, out_of_range
from stat_agent_mcp.domain.values import Scalar, label_of, quoted, rounded, to_json
from stat_agent_mcp.domain.wording import apart, counted, percent, percents, plain, points

SMALLEST_GROUP, LARGEST_GROUP = 2, 10**12
SMALLEST_ALPHA = 1e-12
"""Far below this, the quantiles of t lose their accuracy."""
_FEWEST_EXPECTED = 10
_NEAR_CERTAIN = 0.999
_SURE_SHIFT = 1e4
"""In standard errors. The noncentral t cannot be computed much further out."""
_FEWEST_TO_TRUST = 30


@dataclass(frozen=True)
class PowerAnalysis(ABC):
    alpha: float

    @abstractmethod
    def power(self, effect: float, size: int) -> float: ...

    @abstractmethod
    def largest_effect(self, size: int) -> float:
        """The end of the range in which to look for an effect."""

    def doubts(self, effect: float, size: int) -> Iterator[Remark]:
        return iter(())

    def solved(
        self, effect: float | None, power: float | None, size: int | None
    ) -> tuple[float, float, int]:
        """All three, from any two."""
        if effect is None:
            assert power is not None
            assert size is not None
            return self._effect_for(power, size), power, size
        if size is None:
            assert power is not None
            return effect, power, self._size_for(effect, power)
        return effect, self.power(effect, size), size

    def _size_for(self, effect: float, power: float) -> int:
        """The fewest units in each group that reach the power."""
        enough = SMALLEST_GROUP
        while self.power(effect, enough) < power:
            if enough == LARGEST_GROUP:
                raise invalid_request(
                    f"A minimum_effect of {effect:g} would take more than {LARGEST_GROUP:,} per "
                    "group. Check that it is in the metric's own units, or plan for a larger one."
                )
            enough = min(2 * enough, LARGEST_GROUP)
        sizes = range(SMALLEST_GROUP, enough + 1)
        return sizes[bisect_left(sizes, power, key=lambda size: self.power(effect, size))]

    def _effect_for(self, power: float, size: int) -> float:
        """The smallest increase that is found with the power."""
        largest = self.largest_effect(size)
        if self.power(largest, size) < power:
            raise invalid_request(
                f"With {size:,} per group, no possible increase reaches a power of {power:g}. "
                "Raise sample_size_per_group or lower power; for a decrease, give a negative "
                "minimum_effect and leave power out."
            )
        share = optimize.brentq(lambda x: self.power(x * largest, size) - power, 0, 1, xtol=1e-20)
        return float(share * largest)


@dataclass(frozen=True)
class MeanPower(PowerAnalysis):
    standard_deviation: float

    def power(self, effect: float, size: int) -> float:
        df = 2.0 * (size - 1)
        shift = min(math.sqrt(size / 2) * abs(effect) / self.standard_deviation, _SURE_SHIFT)
        critical = stats.t.isf(self.alpha / 2, df)
        return min(1.0, float(stats.nct.sf(critical, df, [shift, -shift]).sum()))

    def largest_effect(self, size: int) -> float:
        return _SURE_SHIFT * self.standard_deviation / math.sqrt(size / 2)


@dataclass(frozen=True)
class ProportionPower(PowerAnalysis):
    baseline: float
    remaining: float = 1
    """The share of the variance that is left after any adjustment."""

    def power(self, effect: float, size: int) -> float:
        first, second = self.baseline, self._treated(effect)
        pooled = (first + second) / 2
        critical = stats.norm.isf(self.alpha / 2) * math.sqrt(2 * pooled * (1 - pooled))
        spread = math.sqrt(first * (1 - first) + second * (1 - second))
        shift = math.sqrt(size / self.remaining) * effect
        return float(stats.norm.sf([critical - shift, critical + shift], scale=spread).sum())

    def largest_effect(self, size: int) -> float:
        return 1 - self.baseline

    def doubts(self, effect: float, size: int) -> Iterator[Remark]:
        rates = self.baseline, self._treated(effect)
        if (fewest := size * min(min(rate, 1 - rate) for rate in rates)) < _FEWEST_EXPECTED:
            yield Caveat(
                f"One group expects only {fewest:.2g} of the rarer outcome, so the normal "
                "approximation behind this plan is rough. Plan for more.",
                code="small_counts",
            )

    def _treated(self, effect: float) -> float:
        if not 0 <= (treated := self.baseline + effect) <= 1:
            raise invalid_request(
                f"baseline plus minimum_effect is {rounded(treated)}, which is no proportion. The "
                "effect is absolute: from 10% to 12% is 0.02, and a decrease is negative."
            )
        return treated


def in_one_sentence(
    effect: float,
    power: float,
    size: int,
    alpha: float,
    solved_for: str = "power",
    baseline: "Baseline | None" = None,
    arms: int = 2,
) -> str:
    """It opens with the figure that was asked for."""
    chance = "over 99.9%" if power > _NEAR_CERTAIN else percent(power)
    groups = f"{size:,} in each of {'two' if arms == 2 else arms} groups"
    change, level = _change(effect, baseline or Baseline(None)), f"at the {alpha:g} level"
    level += f" divided among {arms - 1} treatments" if arms > 2 else ""
    if solved_for == "sample_size_per_group":
        return (
            f"You need {groups}, {arms * size:,} in all. The chance of detecting {change} is then "
            f"{chance}, {level}."
        )
    if solved_for == "minimum_effect":
        return (
            f"You can detect {change} with {groups}. The chance of doing so is {chance}, {level}, "
            "and less for a smaller change."
        )
    return f"The chance is {chance} of detecting {change} with {groups}, {level}."


def _change(effect: float, baseline: "Baseline") -> str:
    is_rate = baseline.mean is not None and baseline.standard_deviation is None
    change = (
        f"a {'rise' if effect > 0 else 'fall'} of {(points if is_rate else plain)(abs(effect))}"
    )
    if baseline.mean is None:
        return change
    before, after = (percents if is_rate else apart)(baseline.mean, baseline.mean + effect)
    return f"{change} (from {before} to {after})"


def further_sentences(baseline: "Baseline", days: int | None) -> Iterator[str]:
    if days:
        yield f"Enrolling them takes {counted(days, 'day')}."
    if baseline.variance_reduction is not None:
        yield (
            f"This counts on the covariate, which removes {baseline.variance_reduction:.0%} of the "
            "variance, so give it in the readout too."
        )


def short_run(days: int | None) -> Iterator[str]:
    if days and days < 7:
        yield "People differ by weekday, so run it for a whole week even so."


def low_power(power: float) -> Iterator[str]:
    if power < 0.5:
        yield (
            "This experiment would more likely miss the effect than find it, and an effect that "
            "it did find would be overstated. Plan for a power of 0.8 or more."
        )


@dataclass(frozen=True)
class Baseline:
    """A proportion has a mean alone, and an amount at least a standard deviation."""

    mean: float | None
    standard_deviation: float | None = None
    success_value: Scalar | None = None
    warnings: Sequence[Remark] = ()
    variance_reduction: float | None = None

    def power_analysis(self, alpha: float) -> PowerAnalysis:
        remaining = 1 - (self.variance_reduction or 0)
        if self.standard_deviation is not None:
            return MeanPower(alpha, self.standard_deviation * math.sqrt(remaining))
        assert self.mean is not None
        return ProportionPower(alpha, self.mean, remaining)

    def share(self, relative_effect: float) -> float:
        """That effect in the metric's own units."""
        if not self.mean:
            raise degenerate_data("The mean is 0, so it has no share. Give minimum_effect instead.")
        effect = relative_effect * abs(self.mean)
        if self.standard_deviation is None and not 0 <= self.mean + effect <= 1:
            raise invalid_request(
                f"A relative_effect of {relative_effect:g} takes the rate to "
                f"{rounded(self.mean + effect)}, which is no proportion. 3% is 0.03."
            )
        return effect

    def adjusted(self, measure: Measure, measured: Measured, on_invalid: OnInvalid) -> "Baseline":
        """A missing covariate takes the mean, as it does in a readout."""
        warnings, name = vet(measure, measured.census, on_invalid), quoted(measure.covariate)
        if measured.moments is None:
            raise out_of_range()
        [both] = filled([measured.moments.get(())], [measured.lacking.get(())])
        if not both.comoments.diagonal().all():
            raise degenerate_data(f"Column {name} does not vary. Leave out covariate_column.")
        spreads = np.sqrt(both.comoments.diagonal())
        explained = float(both.comoments[0, 1] / spreads[0] / spreads[1]) ** 2
        if explained > _NEAR_CERTAIN:
            raise degenerate_data(
                f"Column {name} predicts the outcome all but exactly, so it cannot be from "
                "before. Choose another covariate_column."
            )
        return replace(self, variance_reduction=explained, warnings=[*self.warnings, *warnings])


def cuped_need(
    metric: str, column: str, success_value: Scalar | None, covariate: str
) -> MeasuresOf:
    success = None if metric == "mean" else label_of(1 if success_value is None else success_value)
    measure = Measure(numbers=(column, covariate), success=success, covariate=covariate)
    return MeasuresOf(measures=(measure,))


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
    remedy = "a plan whose where leaves out any values that are errors"
    warnings = [
        *extreme_values(need, summary, glimpse, [quoted(column)], remedy),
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


def _rough(count: int, things: str, figure: str) -> list[Remark]:
    warning = (
        f"The {figure} rests on only {count} {things}, so the plan is rough. Try it again with a "
        f"less favourable {figure}."
    )
    return [Caveat(warning, code="small_counts")] if count < _FEWEST_TO_TRUST else []


def _no_variation(column: str, argument: str) -> StatError:
    return degenerate_data(
        f"Column {quoted(column)} has one value in all the rows included, so no plan follows from "
        f"it. Widen where, or give {argument} in place of a table."
    )

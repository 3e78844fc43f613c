"""Signs that a series does not follow the model, so that its answer may mislead."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.series import questions
from stat_agent_mcp.domain.series.questions import Estimate, Series
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.wording import counted

_BASELINE_ALPHA, _POOR_COVERAGE, _FEWEST_TO_SCORE = 0.02, 0.5, 4


@dataclass(frozen=True)
class Doubts:
    measure: Measure
    periods: Periods
    series: Series
    alpha: float

    def of_a_step(self, excess: Array, event: int, without: float) -> Iterator[Remark]:
        """A spike or a slow rise bends the fitted baseline, so that the past no longer leads to it.

        `excess` is each period's value less that baseline.
        """
        after = event + np.flatnonzero(~np.isnan(excess[event:]))
        past = Series(excess, self.series.period, self.series.noisiness).without(slice(event, None))
        if not questions.has_noise(past):
            return
        ahead = questions.predicted(past, after, _BASELINE_ALPHA)
        if not ahead.lower.mean() <= 0 <= ahead.upper.mean():
            alone, fitted = self.measure.levels(without + ahead.value.mean(), without)
            yield Caveat(
                "The estimate is of one lasting step, but this looks like a change that builds up "
                f"or fades: the {self.periods.name}s before the event lead to about {alone}, and "
                f"the fit assumes {fitted}. See the chart, or ask for anomalies with since.",
                "what followed the event is not one lasting step",
                "not_a_step",
            )

    def of_wild_last_periods(self, known: Sequence[int]) -> Iterator[Remark]:
        """A forecast leaves out wild periods, which at the end may be the new normal."""
        wild = questions.wild_periods(self.series)
        if run := sum(1 for _ in takewhile(wild.__getitem__, reversed(known))):
            yield Caveat(
                f"The last {run} {self.periods.name}(s), from {self.periods.label(known[-run])}, "
                "lie far "
                "from the usual pattern, and the forecast leaves them out. It holds only if the "
                "series goes back to how it was.",
                "the latest periods broke with the pattern that it extends" if run > 1 else None,
                "recent_break",
            )

    def of_placebos(
        self, real: Estimate, placebos: Sequence[tuple[int, Estimate]]
    ) -> Iterator[Remark]:
        if not placebos:
            yield "The history is too short to try placebo dates."
        if found := [(at, x) for at, x in placebos if x.p_value < self.alpha / len(placebos)]:
            rivals = [x for _, x in found if abs(x.value) >= abs(real.value) / 2]
            is_doubtful = real.p_value < self.alpha and len(rivals) > 1
            yield Caveat(
                f"The same test finds a change at {len(found)} of {len(placebos)} earlier dates, "
                f"such as {self.periods.label(found[0][0])}. If nothing happened then, the series "
                "shifts by "
                "itself: compare it with groups that the event did not touch.",
                "the series made similar shifts before the event" if is_doubtful else None,
                "placebo_effects",
            )

    def of_a_backtest(self, tested: questions.Backtest | None) -> Iterator[Remark]:
        if tested is None:
            yield "The history is too short to try the forecast on periods that are known."
            return
        if tested.error > tested.naive_error:
            yield (
                f"On the last {counted(tested.periods, self.periods.name)}, simply repeating "
                "earlier values would have come closer than this method."
            )
        if tested.coverage < _POOR_COVERAGE and tested.periods >= _FEWEST_TO_SCORE:
            yield Caveat(
                f"Tried on the last {tested.periods} {self.periods.name}s, its ranges held only "
                f"{tested.coverage:.0%} of the values. Something changed lately: keep to the time "
                "since then with where.",
                "the same method missed most of the latest periods",
                "poor_backtest",
            )

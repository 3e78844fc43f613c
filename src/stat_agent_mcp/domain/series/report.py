"""A series' answers as a reply's fields, sentences and chart, and the histories that it refuses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from stat_agent_mcp.domain.charts.specifications import Lines, Path
from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.errors import degenerate_data, insufficient_observations, invalid_request
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import Periods
from stat_agent_mcp.domain.series import questions
from stat_agent_mcp.domain.series.doubts import Doubts
from stat_agent_mcp.domain.series.questions import Estimate, Expectation, Series
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import Scalar, listed
from stat_agent_mcp.domain.wire.models import Figure, Model
from stat_agent_mcp.domain.wording import (
    counted,
    higher_or_lower,
    p_in_words,
    percent,
    range_of_differences,
)

_METHOD, _MOST_NAMED = "gls_mixture", 3


class Placebo(Model):
    event_time: Scalar
    estimate: float
    p_value: float


class Forecast(Model):
    period: Scalar
    value: Figure
    lower: Figure
    upper: Figure


class Anomaly(Forecast):
    """`lower` and `upper` bound the values that would have been ordinary."""

    expected: Figure


class Backtest(Model):
    periods: int
    mean_absolute_error: float
    naive_mean_absolute_error: float
    coverage: float


@dataclass(frozen=True)
class Answer:
    summary: str
    fields: dict[str, Any]
    chart: Lines
    remarks: Sequence[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class Subject:
    """One measure in each period."""

    measure: Measure
    periods: Periods
    series: Series
    alpha: float

    def trend(self) -> Answer:
        self._require_history(self.series, "A trend")
        found, line = questions.trend(self.series, self.alpha)
        mean, fields = float(np.nanmean(self.series.values)), self._fields(found)
        written, each = self.measure.difference, f"each {self.periods.name}"
        ends = range_of_differences(fields["confidence_interval"], written)
        figures = f"{ends}; {p_in_words(found.p_value, self.alpha)}"
        summary = (
            f"No clear trend in the {self._name}: {each} it is anything from {ends} "
            f"({p_in_words(found.p_value, self.alpha)})."
        )
        if fields["significant"]:
            way = "rising" if found.value > 0 else "falling"
            summary = (
                f"The {self._name} is {way} by {written(abs(found.value))} {each} ({figures})."
            )
        fields["relative_lift"] = found.value / abs(mean) if mean else None
        fitted = Path("Trend", self.periods.starts, line.tolist(), style="dashed")
        return Answer(summary, fields, self._chart("Trend", fitted))

    def impact(self, event: int, control: Array | None) -> Answer:
        series = self.series
        known = series if control is None else series.without(np.isnan(control))
        self._require_history(known.without(slice(event, None)), "An impact", " before event_time")
        if not (
            is_after := ~np.isnan(known.values) & (np.arange(len(known.values)) >= event)
        ).any():
            raise insufficient_observations(
                f"No whole {self.periods.name} has a value from event_time on; the last is "
                f"{self._at(int(np.flatnonzero(~np.isnan(known.values))[-1]))}. Check event_time, "
                "or wait for more data."
            )
        when = self._at(event)
        found = questions.impact(series, event, self.alpha, control)
        placebos = questions.placebos(series, event, self.alpha, control)
        estimate, actual = found.estimate, float(series.values[is_after].mean())
        without, fields = actual - estimate.value, self._fields(estimate)
        lift = estimate.value / abs(without) if without else None
        fields["relative_lift"] = lift
        fields["placebos"] = [
            Placebo(event_time=self._at(at), estimate=x.value, p_value=x.p_value)
            for at, x in placebos
        ]
        levels, written = self.measure.levels(actual, without), self.measure.difference
        basis = "its past" if control is None else "its past and the other groups"
        against = (
            f"averaged {levels[0]} a {self.periods.name}, where {basis} would suggest {levels[1]}"
        )
        ends = range_of_differences(fields["confidence_interval"], written)
        chance = p_in_words(estimate.p_value, self.alpha)
        summary = (
            f"No clear impact from {when} on: the {self._name} {against}. The data fit anything "
            f"from {ends} ({chance})."
        )
        if fields["significant"]:
            size = (
                higher_or_lower(lift, percent) if lift else higher_or_lower(estimate.value, written)
            )
            summary = (
                f"From {when} on, the {self._name} was {size} than expected: it {against} ({ends}; "
                f"{chance}). Anything else that changed then is part of that."
            )
        expected = Path(
            "Without the event", self.periods.starts, found.expected.tolist(), style="dashed"
        )
        chart = self._chart("Impact", expected, event=self.periods.starts[event])
        doubts = [
            *self._doubts.of_a_step(known.values - found.expected, event, without),
            *self._doubts.of_placebos(estimate, placebos),
        ]
        return Answer(summary, fields, chart, doubts)

    def anomalies(self, since: int, empty: Sequence[int]) -> Answer:
        """`empty` are the periods that lack the rows which others of their kind have."""
        values = self.series.values
        self._require_history(self.series, "Finding unusual periods")
        if np.isnan(values[since:]).all():
            raise insufficient_observations(
                f"No whole {self.periods.name} has a value from since on; the last is "
                f"{self._at(int(np.flatnonzero(~np.isnan(values))[-1]))}. Give an earlier since, "
                "or a shorter period."
            )
        usual = questions.usual_range(self.series, since, self.alpha)
        own = values[usual.periods]
        odd: list[int] = np.flatnonzero((own < usual.lower) | (own > usual.upper)).tolist()
        found = [
            Anomaly(
                **self._range(usual, at, self.periods) | {"value": own[at]},
                expected=usual.value[at],
            )
            for at in odd
        ]
        reach = np.maximum(usual.upper - usual.lower, 1e-300)
        worst = sorted(odd, key=lambda at: -abs(own[at] - usual.value[at]) / reach[at])
        name, count = self.periods.name, len(own)
        if worst:
            said = "; ".join(self._against(usual, at) for at in worst[:_MOST_NAMED])
            more = ", most of all" if len(worst) > _MOST_NAMED else ""
            summary = (
                f"The {self._name} was unusual in {len(worst):,} of {counted(count, name)}{more}: "
                f"{said}."
            )
        else:
            summary = (
                f"Nothing unusual in the {self._name} over the {counted(count, name)} judged. The "
                f"last was {self._against(usual, count - 1)}."
            )
        if unjudged := [self._at(at) for at in empty if at >= since and np.isnan(values[at])]:
            summary += (
                f" {len(unjudged):,} {name}(s) have no rows and were not judged, which may itself "
                f"be unusual: {listed(unjudged, most=_MOST_NAMED)}."
            )
        times = [self.periods.starts[at] for at in usual.periods]
        band = list(zip(usual.lower, usual.upper, strict=True))
        paths = [Path("Ordinary range", times, usual.value.tolist(), band, "dashed")]
        paths += [
            Path("Unusual", [times[at] for at in odd], own[odd].tolist(), style="marks")
        ] * bool(found)
        earlier, remarks = int((~np.isnan(values[:since])).sum()), []
        if 0 < earlier < max(questions.history_needed(self.series.period), 2 * count):
            remarks.append(
                f"There is too little history before since to judge {counted(count, name)} by, so "
                "each was compared with those around it, and a lasting shift shows at its start "
                "or not at all. For that, ask question 'impact'."
            )
        chart = self._chart("Unusual periods", *paths)
        return Answer(summary, {"anomalies": found}, chart, remarks)

    def forecast(self, horizon: int) -> Answer:
        """It starts after the last period that has a value."""
        known = np.flatnonzero(~np.isnan(self.series.values))
        self._require_history(self.series, "A forecast")
        if horizon > len(known):
            raise invalid_request(
                f"{len(known):,} {self.periods.name}s of history cannot carry a forecast of "
                f"{horizon:,}. Give a horizon of at most {len(known):,}, or a longer history."
            )
        ahead = range(known[-1] + 1, known[-1] + 1 + horizon)
        calendar = self.periods.extended(horizon)
        found = questions.forecast(self.series, ahead, self.alpha)
        is_open = questions.is_open(self.series, found.periods)
        tested = questions.backtest(self.series, horizon, self.alpha)
        rows = [Forecast(**self._range(found, at, calendar)) for at in range(horizon)]
        fields: dict[str, Any] = {"forecast": rows}
        if tested:
            fields["backtest"] = Backtest(**dict(zip(Backtest.model_fields, tested, strict=True)))
        said, opened = [], np.flatnonzero(is_open).tolist()
        if not opened:
            raise invalid_request(
                f"The {self.periods.name}s ahead are of a kind that never has rows, as weekends "
                "may be. Give a longer horizon."
            )
        for at in dict.fromkeys([opened[0], opened[-1]]):
            value, lower, upper = self.measure.levels(
                found.value[at], found.lower[at], found.upper[at]
            )
            said.append(f"{value} for {rows[at].period} ({lower} to {upper})")
        summary = (
            f"If things go on as they have, the {self._name} will be about {', and '.join(said)}, "
            f"with {100 * (1 - self.alpha):g}% ranges."
        )
        band = list(zip(found.lower, found.upper, strict=True))
        path = Path("Forecast", [calendar.starts[at] for at in ahead], found.value.tolist(), band)
        remarks = [
            *self._doubts.of_wild_last_periods(known.tolist()),
            *self._doubts.of_a_backtest(tested),
        ]
        if not is_open.all():
            remarks.append(
                f"{horizon - len(opened)} of the {self.periods.name}s ahead are of a kind that "
                f"never has rows, and are {'0' if self.series.is_count else 'null'}."
            )
        return Answer(summary, fields, self._chart("Forecast", path), remarks)

    @property
    def _doubts(self) -> Doubts:
        return Doubts(self.measure, self.periods, self.series, self.alpha)

    @property
    def _name(self) -> str:
        return self.measure.described()

    def _at(self, place: int) -> Scalar:
        return self.periods.label(place)

    def _fields(self, found: Estimate) -> dict[str, Any]:
        ends = Interval(lower=found.lower, upper=found.upper, level=1 - self.alpha, method=_METHOD)
        return {
            "estimate": found.value,
            "confidence_interval": ends,
            "p_value": found.p_value,
            "significant": found.p_value < self.alpha,
        }

    def _range(self, found: Expectation, at: int, calendar: Periods) -> dict[str, Any]:
        figures = {"value": found.value[at], "lower": found.lower[at], "upper": found.upper[at]}
        return {"period": calendar.label(found.periods[at]), **figures}

    def _against(self, usual: Expectation, at: int) -> str:
        place = usual.periods[at]
        value, lower, upper = self.measure.levels(
            self.series.values[place], usual.lower[at], usual.upper[at]
        )
        return f"{value} for {self._at(place)}, where {lower} to {upper} would be ordinary"

    def _require_history(self, series: Series, subject: str, where: str = "") -> None:
        count, name = int((~np.isnan(series.values)).sum()), self.periods.name
        if count < (needed := questions.history_needed(series.period)):
            raise insufficient_observations(
                f"{subject} needs {needed} {name}s with a value{where}, to tell the trend and any "
                f"cycle from noise, and there are {count}. Widen where, choose a shorter period, "
                "or wait for more data."
            )
        if not questions.has_noise(series):
            raise degenerate_data(
                f"The {self._name} is constant{where}, or follows its trend and cycle exactly, "
                "which leaves no noise to judge by. Check function and outcome_column."
            )

    def _chart(self, question: str, *paths: Path, event: Any = None) -> Lines:
        name, periods = self.measure.described(str), self.periods
        observed = Path("Observed", periods.starts, self.series.values.tolist())
        return Lines(
            title=f"{question}: {name} by {periods.name}",
            x_label=periods.column,
            y_label=name,
            series=[observed, *paths],
            event=event,
            as_percent=self.measure.function == "rate",
            note=f"The band is at {100 * (1 - self.alpha):g}%."
            if any(x.band for x in paths)
            else "",
        )

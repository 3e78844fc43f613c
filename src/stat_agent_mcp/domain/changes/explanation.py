"""What is said of a change: its figures, its sentences and its waterfall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain.changes.contrasts import Measured, Totals
from stat_agent_mcp.domain.changes.drivers import Kind
from stat_agent_mcp.domain.charts.specifications import ForestRow, Waterfall
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.procedures.inference import t_interval
from stat_agent_mcp.domain.values import Scalar, listed, quoted
from stat_agent_mcp.domain.wire.models import Figure, Model
from stat_agent_mcp.domain.wording import p_in_words, percents, range_of_differences

_MOST_NAMED, _ABOUT_ALL = 2, 1.2


class Dimension(Model):
    column: str
    mix_effect: float
    rate_effect: float


class Driver(Model):
    """Its shares, values and contribution leave out the rows of any driver found before it."""

    segment: dict[str, Scalar | None]
    kind: Kind
    contribution: float
    confidence_interval: Interval
    adjusted_p_value: float
    before_share: float
    after_share: float
    before_value: Figure
    after_value: Figure
    rest_before_value: Figure
    rest_after_value: Figure

    @property
    def name(self) -> str:
        return " and ".join(
            f"{quoted(x)} is {_written(label)}" for x, label in self.segment.items()
        )


def _written(label: Scalar | None) -> str:
    return "missing" if label is None else quoted(label)


def interval_of(found: Measured, alpha: float, method: str, scale: float = 1) -> Interval | None:
    value, error, df = (float(x[0]) for x in found)
    if np.isnan(error) or not df > 0:
        return None
    return t_interval(scale * value, scale * error, df, alpha, "two_sided", method)


def figures_of(measure: Measure, kind: Kind, t: Totals) -> dict[str, float]:
    """For the mix of a total, the values are the totals themselves, and else they are per row."""
    with np.errstate(all="ignore"):
        own, rest = (
            (t.y, t.rest_y)
            if measure.is_total and kind == "mix"
            else (t.y / t.x, t.rest_y / t.rest_x)
        )
    parts = {"{}_share": t.share, "{}_value": own, "rest_{}_value": rest}
    return {
        x.format(side): float(y[at, 0])
        for x, y in parts.items()
        for at, side in enumerate(("before", "after"))
    }


@dataclass(frozen=True)
class Explanation:
    measure: Measure
    sides: tuple[str, str]
    """Their names."""
    before: float
    after: float
    interval: Interval | None
    p_value: float | None
    alpha: float
    dimensions: Sequence[Dimension]
    drivers: Sequence[Driver]
    tried: int
    rest_has_changed: bool | None
    """Outside the drivers' rows, if that could be tested."""

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def is_clear(self) -> bool:
        return self.p_value is not None and self.p_value < self.alpha

    def summary(self) -> str:
        said = [self._opening()]
        said += (self._driver(x) for x in self.drivers[:_MOST_NAMED])
        if more := len(self.drivers[_MOST_NAMED:]):
            said.append(f"See drivers for {more} more.")
        return " ".join([*said, *self._closing()])

    def waterfall(self) -> Waterfall:
        def step(x: Driver) -> ForestRow:
            name = ", ".join(
                f"{column} = {'missing' if y is None else y}" for column, y in x.segment.items()
            )
            ends = x.confidence_interval
            return ForestRow(f"{name} ({x.kind})", x.contribution, ends.lower, ends.upper)

        rest = self.change - sum(x.contribution for x in self.drivers)
        label = "Everything else" if self.drivers else "No one segment"
        name = self.measure.described(str)
        return Waterfall(
            title=f"What moved the {name}",
            axis_label=name,
            start=ForestRow(self.sides[0], self.before, None, None),
            steps=[*map(step, self.drivers), ForestRow(label, rest, None, None)],
            end=ForestRow(self.sides[1], self.after, None, None),
            as_percent=self.measure.function == "rate",
            note="mix: the segment's share moved. rate: it changed unlike the rest. Lines are "
            f"{100 * (1 - self.alpha):g}% intervals that allow for the search."
            * bool(self.drivers),
        )

    def _opening(self) -> str:
        before, after = self.measure.levels(self.before, self.after)
        subject = f"The {self.measure.described()}"
        if self.interval is None or self.p_value is None:
            return (
                f"{subject} went from {before} to {after}. There are too few rows, or too little "
                "variation, to tell whether that is more than noise."
            )
        ends = range_of_differences(self.interval, self.measure.difference)
        chance = p_in_words(self.p_value, self.alpha)
        if self.is_clear:
            way = "rose" if self.change > 0 else "fell"
            return (
                f"{subject} {way} from {before} to {after}, which is more than noise ({ends}; "
                f"{chance})."
            )
        return (
            f"{subject} went from {before} to {after}, which may be noise: the data fit anything "
            f"from {ends} ({chance})."
        )

    def _driver(self, x: Driver) -> str:
        levels = [
            y or 0.0
            for y in (x.before_value, x.after_value, x.rest_before_value, x.rest_after_value)
        ]
        a, b, c, d = self.measure.levels(*levels)
        rows = (
            quoted(self.measure.denominator_column)
            if self.measure.denominator_column
            else "the rows"
        )
        if is_about_levels := x.kind == "rate" or self.measure.is_total:
            each = " a row" if x.kind == "rate" and self.measure.is_total else ""
            way = "went" if a == b else "rose" if levels[1] > levels[0] else "fell"
            cause = f"Where {x.name}, it {way} from {a} to {b}{each}, against {c} to {d} elsewhere"
        else:
            before, after = percents(x.before_share, x.after_share)
            way = "grew" if x.after_share > x.before_share else "shrank"
            own, rest = self.measure.levels(
                _mean(x.before_value, x.after_value), _mean(x.rest_before_value, x.rest_after_value)
            )
            cause = (
                f"The part where {x.name} {way} from {before} to {after} of {rows}, and it has "
                f"{own} against {rest} elsewhere"
            )
        size = self.measure.difference(abs(x.contribution))
        share = x.contribution / self.change if self.is_clear else 0
        effect = f"that by itself makes a {'rise' if x.contribution > 0 else 'fall'} of {size}"
        if 0 < share <= _ABOUT_ALL:
            part = f"{share:.0%}" if share <= 1 else "all"
            effect = f"that accounts for {part} of the change"
        elif is_about_levels and abs(levels[1] - levels[0]) < abs(levels[3] - levels[2]):
            way = "lower" if x.contribution > 0 else "higher"
            effect = f"had it moved like the rest, the whole would be {size} {way}"
        return f"{cause}; {effect} ({p_in_words(x.adjusted_p_value, self.alpha, 'adjusted p')})."

    def _closing(self) -> Iterator[str]:
        if self.drivers:
            if self.rest_has_changed is not None:
                state = "changed too" if self.rest_has_changed else "show no clear change"
                yield f"The other rows {state}."
            yield "This says where the change lies, and not what caused it."
        elif not self.tried:
            yield (
                "No segment could be tested." if self.dimensions else "No column could be searched."
            )
        elif self.is_clear:
            yield (
                f"No segment stands out: as far as the data shows, the change is the same across "
                f"{listed([x.column for x in self.dimensions], most=8)}."
            )
        else:
            yield "No segment stands out either."


def _mean(*values: float | None) -> float:
    return float(np.mean([x for x in values if x is not None] or [0]))

"""The search for a segment that accounts for a change, corrected for how many were tried."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from stat_agent_mcp.domain.changes.contrasts import (
    FEWEST_UNITS,
    BetweenDays,
    Field,
    Figure,
    Noise,
    Segments,
    Totals,
    by_side,
    measured,
    totals_of,
)
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import Segment

Kind = Literal["mix", "rate"]
_PAIR_PENALTY = 3.0
"""In squared errors. There are many more pairs, so one must fit better to be preferred."""


@dataclass(frozen=True)
class Candidate:
    segment: Segment
    kind: Kind
    sums: Segments
    """Its own alone."""
    p_value: float
    score: float


@dataclass(frozen=True)
class Search:
    measure: Measure

    def change(self, t: Totals) -> Any:
        """Of the segment alone."""
        values = t.y if self.measure.is_total else t.y / t.x
        return values[1] - values[0]

    def contribution(self, kind: Kind) -> Figure:
        """What of the change would go, had the segment kept its share or moved like the rest."""
        return self._of_mix if kind == "mix" else self._of_rate

    def candidates(
        self, groupings: Iterable[tuple[Sequence[str], Segments]], noise: Noise, alpha: float
    ) -> tuple[list[Candidate], Counter[int]]:
        """Those with a p-value under alpha, best first, and the tests by number of columns."""
        found, tried = [], Counter[int]()
        for columns, segments in groupings:
            for kind, is_tested, p_values, scores in self.tested(segments, noise):
                tried[len(columns)] += int(is_tested.sum())
                scores = scores - _PAIR_PENALTY * (len(columns) - 1)
                for at in np.flatnonzero(is_tested & (p_values < alpha)):
                    segment = tuple(zip(columns, segments.labels[at], strict=True))
                    own = Segments([segments.labels[at]], segments.parts[[at]])
                    found.append(Candidate(segment, kind, own, p_values[at], scores[at]))
        return sorted(found, key=lambda x: -x.score), +tried

    def tested(self, segments: Segments, noise: Noise) -> Iterator[tuple[Kind, Any, Array, Array]]:
        """For each kind: which segments can be tested, their p-values and their scores."""
        sums, of = by_side(segments, noise), partial(measured, segments=segments, noise=noise)
        units, t = sums[..., Field.UNITS], totals_of(sums)
        fewest = 1 if isinstance(noise, BetweenDays) else FEWEST_UNITS
        with np.errstate(all="ignore"):
            tests = [of(_shift), *([] if self.measure.is_total else [of(_gap)])]
            # A segment and its complement tie. The one to name is that which grew, or moved more.
            moved = [abs(np.log(x[1] / x[0])) for x in (t.x, t.rest_x)]
            is_named = moved[0] > moved[1] if self.measure.is_total else tests[0].value > 0
            score = 1 / sum(1 / x.t**2 for x in tests) * (1 + 1e-6 * is_named)
            is_tested = (units.sum(axis=1) >= 2 * fewest).all(axis=1) & (units[:, :, 1] > 0).all(
                axis=1
            )
            is_tested &= ~np.isnan(tests[0].error)
            mix = is_tested, np.max([x.p_value for x in tests], axis=0), score
            tests = [of(excess) for excess in self._excesses()]
            is_named = abs(np.diff(t.level, axis=0)[0]) > abs(np.diff(t.rest_level, axis=0)[0])
            agrees = np.ptp([np.sign(x.t) for x in tests], axis=0) == 0
            score = np.min([x.t**2 for x in tests], axis=0) * (1 + 1e-6 * is_named)
            p_values = np.where(agrees, np.max([x.p_value for x in tests], axis=0), 1)
        yield "mix", *mix
        if self.measure.function != "count":
            yield "rate", (units >= fewest).all(axis=(1, 2)), p_values, score

    def retested(self, candidate: Candidate, sums: Segments, noise: Noise) -> Candidate:
        [p_values] = (x[2] for x in self.tested(sums, noise) if x[0] == candidate.kind)
        return replace(candidate, sums=sums, p_value=float(p_values[0]))

    def _excesses(self) -> list[Figure]:
        """A change is the same everywhere if it is so in points, in proportion or in odds."""
        is_rate = self.measure.function == "rate"
        return [_in_points, _in_proportion, *([_in_odds] if is_rate else [])]

    def _of_mix(self, t: Totals) -> Any:
        if self.measure.is_total:
            return (t.x[1] - t.x[0] * t.rest_x[1] / t.rest_x[0]) * t.level.mean(axis=0)
        return _shift(t) * _gap(t)

    def _of_rate(self, t: Totals) -> Any:
        if self.measure.is_total:
            return t.x.mean(axis=0) * _in_proportion(t)
        return t.share.mean(axis=0) * _in_points(t)


def _shift(t: Totals) -> Any:
    return t.share[1] - t.share[0]


def _gap(t: Totals) -> Any:
    return (t.level - t.rest_level).mean(axis=0)


def _in_points(t: Totals) -> Any:
    return (t.level[1] - t.level[0]) - (t.rest_level[1] - t.rest_level[0])


def _in_proportion(t: Totals) -> Any:
    """Only what is positive throughout has a proportion."""
    (before, after), (rest_before, rest_after) = t.level, t.rest_level
    is_positive = (before.real >= 0) & (rest_before.real > 0) & (rest_after.real >= 0)
    return np.where(is_positive, after - before * rest_after / rest_before, _in_points(t))


def _in_odds(t: Totals) -> Any:
    (before, after), (rest_before, rest_after) = t.level, t.rest_level
    successes = before * rest_after * (1 - rest_before)
    both = successes + (1 - before) * rest_before * (1 - rest_after)
    return np.where(both.real > 0, after - successes / both, _in_points(t))


def mix_and_rate(measure: Measure, sums: Array) -> tuple[float, float]:
    """Kitagawa's split of the change, from one column's sums by segment and side."""
    t = totals_of(sums)
    with np.errstate(all="ignore"):
        weights = t.x if measure.is_total else t.share
        levels = np.nan_to_num(t.level, posinf=0, neginf=0)
        whole = (t.y if measure.is_total else t.y / t.x.sum(axis=1, keepdims=True)).sum(axis=1)
    mix = float((weights[1] - weights[0]) @ levels.mean(axis=0))
    # By difference, since a segment may have a numerator and no denominator.
    return mix, float(whole[1] - whole[0]) - mix

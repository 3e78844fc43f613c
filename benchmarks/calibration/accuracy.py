"""Judging a design's false positives, power and coverage."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.calibration import calling
from benchmarks.calibration.rates import ALPHA, Line, Rate, generator, out_of_bounds

HEADINGS = ["Row", "Data; effect", "False positives", "Power", "Reference", "Coverage"]
POWER_GAP = 0.03
"""How far power may be from a library's on the same rows, whose method may differ a little."""


@dataclass(frozen=True)
class Answer:
    p_value: float
    estimates: tuple = ()
    intervals: tuple = ()

    def __post_init__(self):
        ends = [end for x in self.intervals for end in ((x.lower, x.upper) if x else (None,))]
        for figure in (self.p_value, *self.estimates, *ends):
            if figure is None or not math.isfinite(figure):
                raise ValueError(f"a p-value, estimate or interval is {figure}")

    def covers(self, truths):
        if not self.intervals:
            return False
        return all(x.lower <= t <= x.upper for x, t in zip(self.intervals, truths, strict=True))


def estimated(found):
    return Answer(found.p_value, (found.estimate,), (found.confidence_interval,))


def tested(found):
    return Answer(found.p_value)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One thing that a result says, and what it should say."""

    name: str = ""
    read: Callable = estimated
    placebo: Callable | None = None
    """Reads a term or arm with no effect, from the same result as the real one."""
    reference: Callable | tuple[float, float] | None = None
    """A library's p-value for the rows, or the least and most power that theory gives."""
    truths: tuple[float, ...] = ()
    """What the intervals should cover, under the effect."""
    level: float = 1 - ALPHA
    least: float = 1
    """The least share of its nominal error that the method should make. Under 1 if discrete."""


@dataclass(frozen=True)
class Design:
    name: str
    description: str
    draw: Callable
    """Columns, from a generator and the size of the effect."""
    effect: float
    arguments: dict
    claims: list[Claim]
    null_runs: int = 1000
    effect_runs: int = 400

    def judged(self):
        errors = []
        nulls = self._runs("null", 0, self.null_runs, errors)
        effects = self._runs("effect", self.effect, self.effect_runs, errors)
        return [self._line(claim, nulls, effects, list(errors)) for claim in self.claims]

    def _runs(self, stream, effect, count, errors):
        rng = generator(self.name, stream)
        tables = (self.draw(rng, effect) for _ in range(count))
        return [(x, _attempt(errors, calling.figures, x, self.arguments)) for x in tables]

    def _line(self, claim, nulls, effects, errors):
        def answers(read, runs):
            return [result and _attempt(errors, read, result) for _, result in runs]

        null = answers(claim.placebo, effects) if claim.placebo else answers(claim.read, nulls)
        real = answers(claim.read, effects)
        false = Rate.expected(_findings(null), claim.least * ALPHA, ALPHA)
        power, reference = _power(claim, _findings(real), [table for table, _ in effects])
        coverage = None
        if claim.truths:
            covered = [bool(answer and answer.covers(claim.truths)) for answer in real]
            coverage = Rate.expected(covered, claim.level, 1 - claim.least * (1 - claim.level))
        name = f"{self.name} {claim.name}".strip()
        faults = out_of_bounds(
            name, {"false positives": false, "power": power, "coverage": coverage}
        )
        if errors:
            faults.append(f"{name}: {len(errors)} run(s) gave no answer, such as {errors[0]}")
        label = f"`{self.name}` {claim.name}".strip() + (" †" if claim.least < 1 else "")
        description = self.description if claim is self.claims[0] else ""
        cells = [label, description, false, power or "", reference, coverage or ""]
        return Line([*map(str, cells)], faults)


def _attempt(errors, function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:  # A refusal and a crash both fail the row, and the run goes on.
        errors.append(repr(error))
        return None


def _findings(answers):
    return [bool(answer and answer.p_value < ALPHA) for answer in answers]


def _power(claim, findings, tables):
    if not findings:
        return None, ""
    if callable(claim.reference):
        theirs = sum(claim.reference(table) < ALPHA for table in tables) / len(tables)
        rate = Rate(sum(findings), len(findings), theirs - POWER_GAP, theirs + POWER_GAP)
        return rate, f"{theirs:.1%}"
    ends = " to ".join(dict.fromkeys(f"{end:.1%}" for end in claim.reference))
    return Rate.expected(findings, *claim.reference), f"{ends} (theory)"

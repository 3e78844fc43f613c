"""Judging how often a concern is missed where it is due, or raised where it is not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.calibration import calling
from benchmarks.calibration.rates import Line, Rate, generator, out_of_bounds

MOST_WRONG, MOST_FALSE_OVERALL = 0.1, 0.01
WHOLE, SAMPLED = "whole", "sampled"
RUNS = {WHOLE: 40, SAMPLED: 20}
ROWS = {WHOLE: 600, SAMPLED: 3000}
HARD_LIMITS = {WHOLE: 10_000, SAMPLED: 1000}
"""The checks' sample is no larger than the hard limit."""

HEALTHY_HEADINGS = ["Row", "Data", "Whole", "Sampled", "Raised"]
FAULTY_HEADINGS = ["Row", "Data", "Must be serious", "Whole", "Sampled"]
CODE_HEADINGS = ["Code", "Serious, whole", "Serious, sampled", "Mild, whole", "Mild, sampled"]


@dataclass(frozen=True)
class HealthyLine(Line):
    seen: dict
    """For each size, each run's concerns."""


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    draw: Callable
    """Columns, from a generator and about how many rows are wanted."""
    arguments: dict
    sizes: tuple[str, ...] = (WHOLE, SAMPLED)

    def runs(self, size):
        """Each run's columns and arguments, as the product gets them."""
        rng = generator(self.name, size)
        for _ in range(RUNS[size]):
            yield disguised(rng, self.draw(rng, ROWS[size]), self.arguments)

    def observed(self):
        """For each size, each run's concerns as (code, serious), and a fault if any run failed."""
        seen, errors = {size: [] for size in self.sizes}, []
        for size in self.sizes:
            for columns, arguments in self.runs(size):
                try:
                    concerns = calling.analysed(columns, arguments, HARD_LIMITS[size]).concerns
                except Exception as error:  # A refusal and a crash both fail the row.
                    concerns = []
                    errors.append(repr(error))
                seen[size].append({(x.code, x.serious) for x in concerns})
        return seen, [f"{self.name}: {len(errors)} run(s) failed, such as {x}" for x in errors[:1]]


class Healthy(Scenario):
    def judged(self):
        seen, faults = self.observed()
        rates = _rates(seen, lambda run: any(serious for _, serious in run))
        codes = {code for runs in seen.values() for run in runs for code, serious in run if serious}
        raised = ", ".join(f"`{code}`" for code in sorted(codes))
        cells = [f"`{self.name}`", self.description, *_cells(rates), raised]
        faults += out_of_bounds(f"{self.name}, false concerns", rates)
        return [HealthyLine(cells, faults, seen)]


@dataclass(frozen=True)
class Faulty(Scenario):
    """Its name starts with the code that is due."""

    serious: bool = True
    also_counts: tuple[str, ...] = ()

    @property
    def code(self):
        return self.name.split("/")[0]

    def judged(self):
        seen, faults = self.observed()
        due = {(x, s) for x in (self.code, *self.also_counts) for s in (True, self.serious)}
        rates = _rates(seen, due.isdisjoint)
        cells = [f"`{self.name}`", self.description, "yes" if self.serious else "no"]
        faults += out_of_bounds(f"{self.name}, missed concerns", rates)
        return [Line([*cells, *_cells(rates)], faults)]


def by_code(lines, codes):
    """Over all the healthy tables. A mild concern may well be true of one, so it has no bound."""
    runs = {size: [run for line in lines for run in line.seen.get(size, ())] for size in ROWS}
    raised = {code for own in runs.values() for run in own for code, _ in run}
    for code in sorted({*codes, *raised}):
        serious, mild = (
            {
                size: Rate(sum((code, is_serious) in run for run in own), len(own), 0, most)
                for size, own in runs.items()
            }
            for is_serious, most in ((True, MOST_FALSE_OVERALL), (False, 1))
        )
        cells = [f"`{code}`", *_cells(serious), *_cells(mild)]
        yield Line(cells, out_of_bounds(f"{code}, false over all healthy tables", serious))


def disguised(rng, columns, arguments):
    """With the rows and columns shuffled, and the columns named `c0`, `c1` and so on."""
    names = {name: f"c{i}" for i, name in enumerate(rng.permutation(list(columns)).tolist())}
    order = rng.permutation(len(next(iter(columns.values()))))

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(item) for key, item in value.items()}
        return [*map(renamed, value)] if isinstance(value, list) else names.get(value, value)

    return {new: np.asarray(columns[old])[order] for old, new in names.items()}, renamed(arguments)


def _rates(seen, is_wrong):
    return {
        size: Rate(sum(map(is_wrong, runs)), len(runs), 0, MOST_WRONG)
        for size, runs in seen.items()
    }


def _cells(rates):
    return [str(rates.get(size, "")) for size in ROWS]

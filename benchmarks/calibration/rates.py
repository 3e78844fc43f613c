"""A measured rate with the bounds that it must keep, and the seeded draws behind it."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

SEED, ALPHA = 0, 0.05
BAD_LUCK = 0.0004
"""The chance that a sound method breaks one bound: about 3.4 standard errors."""


def generator(*names):
    """Each row has its own stream, so it gives the same figures when it is run alone."""
    return np.random.default_rng([SEED, *" ".join(names).encode()])


@dataclass(frozen=True)
class Rate:
    count: int
    runs: int
    lowest: float = 0
    highest: float = 1

    @classmethod
    def expected(cls, outcomes, low, high):
        """Bounded by what chance allows, if the true rate is from `low` to `high`."""
        runs = len(outcomes)
        fewest, most = stats.binom.ppf(BAD_LUCK, runs, low), stats.binom.isf(BAD_LUCK, runs, high)
        return cls(sum(outcomes), runs, fewest / runs, most / runs)

    @property
    def value(self):
        return self.count / self.runs

    @property
    def holds(self):
        return self.lowest <= self.value <= self.highest

    @property
    def bounds(self):
        return f"{100 * self.lowest:.1f} to {100 * self.highest:.1f}"

    def __str__(self):
        return f"{self.value:.1%}" if self.holds else f"**{self.value:.1%}**"


@dataclass(frozen=True)
class Line:
    """A row of a printed table, and why it fails, if it does."""

    cells: list[str]
    faults: list[str]


def out_of_bounds(name, rates):
    return [
        f"{name}: {what} {rate.value:.1%}, outside {rate.bounds}"
        for what, rate in rates.items()
        if rate and not rate.holds
    ]

"""Judging whether a column's values are units with several rows each, from the values alone.

A unit's rows are alike, but so are those that share an age or a country. So three things are
asked in turn: are the rows alike, is the column laid out as units are, and is it no measurement?
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stat_agent_mcp.domain.checks.clusters import MATERIAL_DESIGN_EFFECT, Clusters
from stat_agent_mcp.domain.checks.residuals import Residuals, orthonormal, within
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.libraries import np, special

_MATERIAL_WHEN_NESTED = 1.25
"""Less will do where the groups do not cross the column, which leaves little doubt of it."""
FEWEST_UNITS, _MANY_UNITS = 4, 15
_SMALL_UNIT, _MODEST_UNIT = 30, 100
NESTED, _PARTLY_NESTED = 0.95, 0.2
_SURE, _PROBABLE, _LIKELY, _PLAUSIBLE = 0.001, 0.01, 0.05, 0.15


@dataclass(frozen=True)
class Candidate:
    column: SampledColumn
    clusters: Clusters
    fit: Residuals
    sample: Sample
    is_fixed_effect: bool = False

    @cached_property
    def is_unit(self) -> bool:
        return self._is_alike and self._is_laid_out_as_units and not self._is_measurement

    @property
    def is_assigned_unit(self) -> bool:
        """A unit by design, whether or not these rows show that its rows are alike."""
        is_many = self.clusters.count >= _MANY_UNITS and self.clusters.size <= _MODEST_UNIT
        return is_many and self._was_assigned and not self._is_measurement

    @cached_property
    def is_serious(self) -> bool:
        if not self.is_unit:  # A sample of a large table holds too few pairs to clear it.
            spare = self.clusters.n - self.clusters.count
            possible = 1 + (self.clusters.size - 1) * (self._likeness + 2 * math.sqrt(2 / spare))
            is_thin = self.sample.share < 1 and self.clusters.size <= _SMALL_UNIT
            return is_thin and possible >= MATERIAL_DESIGN_EFFECT
        # An effect that varies between countries does not spoil an experiment on their users.
        if self.nesting < _PARTLY_NESTED and self._waves is None:
            return False
        return self.design_effect >= (
            _MATERIAL_WHEN_NESTED if self.is_nested else MATERIAL_DESIGN_EFFECT
        )

    @property
    def design_effect(self) -> float:
        """How many times too small the variance is: by Moulton's formula, the scores, or drift."""
        shared = max(self.nesting * self._likeness, self._score_likeness)
        return max(1 + (self.clusters.size - 1) * shared, (1 + self._drift) / (1 - self._drift))

    @cached_property
    def nesting(self) -> float:
        """How far the rows of one cluster share a group, or a predictor's value."""
        if not self.fit.compares:
            return 1
        terms = [*self.fit.terms.T, *self.fit.basis.T[1:]]
        shared = (x for x in terms if self.clusters.chance(x) < _PROBABLE / len(terms))
        return max(map(self.clusters.correlation, shared), default=0)

    @property
    def is_nested(self) -> bool:
        fewest = max(FEWEST_UNITS, 2 * self.fit.levels)
        return self.fit.compares and self.clusters.count >= fewest and self.nesting > NESTED

    @property
    def is_crossed(self) -> bool:
        """Whether a cluster has rows in several groups."""
        return self.fit.levels > 1 and abs(within(self.fit.terms, self.clusters.codes)).max() > 1e-9

    # Are its rows alike?

    @property
    def _is_alike(self) -> bool:
        """Weaker evidence will do where something else points to units."""
        spanned = sum(self.clusters.correlation(x) > NESTED for x in self.fit.terms.T)
        chance = self.clusters.chance(self.fit.errors, 1 + spanned * self.fit.compares)
        if chance < _SURE or self._drift:
            return True
        if chance < _LIKELY:
            return self._was_assigned or self._score_likeness > 0
        return self._score_likeness > 0 and self._waves is not None

    @cached_property
    def _likeness(self) -> float:
        return self.clusters.correlation(self.fit.errors)

    @cached_property
    def _score_likeness(self) -> float:
        """It also shows units that differ in their slopes, which `_likeness` does not."""
        scores = (x for x in self.fit.scores.T if x.any())
        real = (x for x in scores if self.clusters.chance(x) < _SURE / self.fit.terms.shape[1])
        return max(map(self.clusters.pair_correlation, real), default=0)

    @cached_property
    def _drift(self) -> float:
        """What a fixed effect leaves: the autocorrelation of residuals, times that of a term."""
        if not self.is_fixed_effect or self._waves is None:
            return 0
        order = np.lexsort((self._waves, self.clusters.codes))
        follows = np.diff(self.clusters.codes[order]) == 0
        columns = np.column_stack([self.fit.errors, self.fit.terms])[order]
        lagged = (columns[1:] * columns[:-1])[follows].sum(axis=0) / (columns**2).sum(axis=0)
        is_real = special.ndtr(-lagged[0] * math.sqrt(follows.sum())) < _SURE / 10
        return float(lagged[0] * max(0, lagged[1:].max())) if is_real else 0

    # Is it laid out as units are?

    @property
    def _is_laid_out_as_units(self) -> bool:
        count, size = self.clusters.count, self.clusters.size
        if self.is_nested or self.column.is_date:
            return self.is_nested
        is_small = size <= _SMALL_UNIT or size <= count / self.sample.share
        is_shared = self.fit.compares and self.nesting >= _PARTLY_NESTED
        if count >= _MANY_UNITS and (is_small or is_shared):
            return True
        is_designed = not self.fit.compares and not np.ptp(self.clusters.sizes)
        return count > FEWEST_UNITS and (is_designed or self._waves is not None)

    @cached_property
    def _waves(self) -> Any:
        """In a panel: each row's place along the column that tells a cluster's rows apart."""
        clusters, rows = self.clusters, self.fit.rows
        largest = rows[clusters.codes == clusters.sizes.argmax()]
        for other in self.sample.besides([self.column.name]):
            if np.bincount(other.codes[largest] + 1).max() > 1:  # A quick way past most columns.
                continue
            waves = other.codes[rows] + 1
            sizes = np.bincount(waves)
            expected_ties = clusters.pairs / 2 * (sizes @ (sizes - 1)) / len(rows) ** 2
            places = len(np.unique(clusters.codes * len(sizes) + waves))
            if expected_ties >= 5 and places == len(rows):
                is_ordered = other.is_date or other.is_numeric
                return other.times[rows] if is_ordered else other.labels[0][rows]
        return None

    @cached_property
    def _was_assigned(self) -> bool:
        """Whether whole clusters were put in groups, and not by cutting a scale into bands."""
        if not self.is_nested or not self.column.is_numeric:
            return self.is_nested
        order = np.argsort(self.column.numbers[self.fit.rows])
        changes = (abs(np.diff(self.fit.terms[order], axis=0)) > 1e-9).any(axis=1).sum()
        return bool(1 < self.fit.levels < changes / 2) or self._waves is not None

    # Is it a measurement, or derived from one?

    @cached_property
    def _is_measurement(self) -> bool:
        if self._drift:
            return False
        if not self.column.is_numeric:
            return self._is_band
        sizes = self.clusters.sizes
        is_heaped = sizes.std() > sizes.mean()  # As years of schooling are, at 12.
        if (self._has_tails or (is_heaped and self._is_followed_by_a_term)) and self._waves is None:
            return True
        is_sorted_panel = self.fit.compares and min(self.nesting, self._likeness) > 0.5
        return self._has_smooth_outcome and not (is_sorted_panel and self._waves is not None)

    @property
    def _has_tails(self) -> bool:
        """Whether its lowest and its highest values are both rare, as those of a score are."""
        fifths = np.histogram(self._places, 5, (0, 1))[0]
        return self.clusters.count >= _MANY_UNITS and bool(fifths[::4].max() < fifths.max() / 4)

    @property
    def _is_band(self) -> bool:
        """Whether its values are ranges of the outcome or of a predictor, which never overlap."""
        clusters, fit = self.clusters, self.fit
        for scale in (fit.outcome, *fit.terms.T):
            inside = (scale.min() < scale) & (scale < scale.max())  # Extremes were clipped to ties.
            runs = np.count_nonzero(np.diff(clusters.codes[inside][np.argsort(scale[inside])])) + 1
            is_scale = len(np.unique(scale.round(9))) > 2 * clusters.count
            if is_scale and runs <= 1.2 * clusters.count and clusters.size > _SMALL_UNIT / 3:
                return True
        return False

    @cached_property
    def _places(self) -> Any:
        numbers = np.nan_to_num(self.column.numbers[self.fit.rows])
        return np.unique(numbers, return_inverse=True)[1] / self.clusters.count

    @property
    def _is_followed_by_a_term(self) -> bool:
        centred = self._places - self._places.mean()
        return self.fit.compares and abs(centred @ self.fit.terms).max() > 0.3 * np.linalg.norm(
            centred
        )

    @property
    def _has_smooth_outcome(self) -> bool:
        """Whether a curve along the column's numbers accounts for much of the likeness."""
        clusters, errors = self.clusters, self.fit.errors
        if (spare := clusters.count - self.fit.levels) < 2:
            return False
        powers = np.column_stack([self._places**k for k in range(1, min(3, 1 + spare // 6) + 1)])
        curve = orthonormal(self.fit.unexplained(powers))
        if not (terms := curve.shape[1]):
            return True
        smooth = float(((curve.T @ errors) ** 2).sum())
        rough = clusters.between(rest := errors - curve @ (curve.T @ errors))
        noise = (rest @ rest - rough) / (clusters.n - clusters.count) * (spare - terms)
        ratio = smooth / terms / max(rough / (spare - terms), 1e-300)
        # Groups that are bands of a short scale, such as years of schooling, leave little to test.
        is_cut = self.is_nested and not self._was_assigned and clusters.count < _MANY_UNITS
        is_trend = special.fdtrc(terms, spare - terms, ratio) < (
            _PLAUSIBLE if is_cut else _PROBABLE
        )
        # Ids often run in order of enrolment, so a trend counts for less in assigned ones.
        return bool(is_trend and smooth > (rough - noise) * (3 if self._was_assigned else 0.5))

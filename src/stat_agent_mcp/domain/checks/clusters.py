"""Finding a column whose values are units with several rows each, from the values alone.

A unit's rows are alike, but so are those that share an age or a country. What sets a unit apart
is that the groups do not cross it, that there are many small ones, or that they form a panel; and
that its numbers are mere names, so that the outcome does not rise or fall along them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.question import Question
from stat_agent_mcp.domain.checks.residuals import Residuals, orthonormal, within
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.names import may_name_a_unit
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wording import plain

MATERIAL_DESIGN_EFFECT = 1.5
"""A variance this much too small turns a 5% error rate into 11%."""
_MATERIAL_WHEN_NESTED = 1.25
"""Less will do where the groups do not cross the column, which leaves little doubt of it."""
_FEWEST_UNITS, _MANY_UNITS = 4, 15
_SMALL_UNIT, _MODEST_UNIT = 30, 100
_NESTED, _PARTLY_NESTED = 0.95, 0.2
_SURE, _LIKELY = 0.001, 0.05


class Clusters:
    """Some rows, by the value that they share. A row without one is a cluster of its own."""

    def __init__(self, codes: Any, share: float = 1) -> None:
        alone = -1 - np.arange(len(codes))
        self.codes = np.unique(np.where(codes < 0, alone, codes), return_inverse=True)[1]
        self.sizes, self.n = np.bincount(self.codes), len(codes)
        self.count, self.pairs = len(self.sizes), float(self.sizes @ (self.sizes - 1))
        self.size = 1 + self.pairs / self.n / share
        """The rows of the average row's cluster, in the whole table."""

    def correlation(self, centred: Array) -> float:
        """The intraclass correlation, which is 1 where no cluster varies."""
        inside = centred @ centred - self.between(centred)
        return float(1 - inside / (self.n - self.count) / (centred @ centred / (self.n - 1)))

    def between(self, centred: Array) -> float:
        return float(np.bincount(self.codes, centred) ** 2 @ (1 / self.sizes))

    def pair_correlation(self, centred: Array) -> float:
        products = (np.bincount(self.codes, centred) ** 2).sum() - centred @ centred
        return float(products / self.pairs / (centred @ centred / self.n))

    def chance(self, centred: Array, fitted: int = 1) -> float:
        """That unrelated rows would be so alike. F errs on few pairs, and z on few clusters."""
        between, df = self.between(centred), (self.count - fitted, self.n - self.count)
        inside = max(float(centred @ centred) - between, 1e-300)
        if df[0] < 1:
            return 1
        z = self.pair_correlation(centred) * math.sqrt(self.pairs / 2)
        return float(max(special.fdtrc(*df, between / df[0] / (inside / df[1])), special.ndtr(-z)))


@dataclass(frozen=True)
class Candidate:
    column: SampledColumn
    clusters: Clusters
    fit: Residuals
    sample: Sample

    @cached_property
    def nesting(self) -> float:
        """How far the rows of one cluster share a group, or a predictor's value."""
        if not self.fit.compares:
            return 1
        terms = [*self.fit.terms.T, *self.fit.basis.T[1:]]
        shared = (x for x in terms if self.clusters.chance(x) < 5 * _SURE / len(terms) * 2)
        return max(map(self.clusters.correlation, shared), default=0)

    @property
    def is_crossed(self) -> bool:
        """Whether a cluster has rows in several groups."""
        return self.fit.levels > 1 and abs(within(self.fit.terms, self.clusters.codes)).max() > 1e-9

    @cached_property
    def likeness(self) -> float:
        return self.clusters.correlation(self.fit.errors)

    @cached_property
    def chance(self) -> float:
        spanned = sum(self.clusters.correlation(x) > _NESTED for x in self.fit.terms.T)
        return self.clusters.chance(self.fit.errors, 1 + spanned * self.fit.compares)

    @cached_property
    def score_likeness(self) -> float:
        """It also shows units that differ in their slopes, which `likeness` does not."""
        scores = (x for x in self.fit.scores.T if x.any())
        real = (x for x in scores if self.clusters.chance(x) < _SURE / self.fit.terms.shape[1])
        return max(map(self.clusters.pair_correlation, real), default=0)

    @property
    def design_effect(self) -> float:
        """How many times too small the variance is, by Moulton's formula or by the scores."""
        return 1 + (self.clusters.size - 1) * max(self.nesting * self.likeness, self.score_likeness)

    @property
    def is_nested(self) -> bool:
        fewest = max(_FEWEST_UNITS, 2 * self.fit.levels)
        return self.fit.compares and self.clusters.count >= fewest and self.nesting > _NESTED

    @cached_property
    def is_panel(self) -> bool:
        """Whether another column, such as a wave, tells each cluster's rows apart."""
        clusters, rows = self.clusters, self.fit.rows
        for other in self.sample.besides([self.column.name]):
            waves = other.codes[rows] + 1
            sizes = np.bincount(waves)
            expected_ties = clusters.pairs / 2 * (sizes @ (sizes - 1)) / len(rows) ** 2
            pairs = clusters.codes * len(sizes) + waves
            if expected_ties >= 5 and len(np.unique(pairs)) == len(rows):
                return True
        return False

    @property
    def was_assigned(self) -> bool:
        """Whether whole clusters were put in groups, and not by cutting a scale into bands."""
        if not self.is_nested:
            return False
        if not self.column.is_numeric:
            return True
        order = np.argsort(self.column.numbers[self.fit.rows])
        changes = (abs(np.diff(self.fit.terms[order], axis=0)) > 1e-9).any(axis=1).sum()
        return bool(self.fit.levels > 1 and changes > 2 * self.fit.levels) or self.is_panel

    @property
    def is_shaped_like_units(self) -> bool:
        count, size = self.clusters.count, self.clusters.size
        if self.column.is_date:
            return self.is_nested
        if self.is_nested:
            return True
        is_small = size <= _SMALL_UNIT or size <= count / self.sample.share
        is_shared = self.fit.compares and self.nesting >= _PARTLY_NESTED
        if count >= _MANY_UNITS and (is_small or is_shared):
            return True
        is_designed = not self.fit.compares and not np.ptp(self.clusters.sizes)
        return count > _FEWEST_UNITS and (is_designed or self.is_panel)

    @property
    def is_measurement(self) -> bool:
        """Whether a smooth curve along the column's numbers accounts for the likeness."""
        clusters, errors = self.clusters, self.fit.errors
        spare = clusters.count - self.fit.levels
        if not self.column.is_numeric or spare < 2:
            return False
        is_heaped = clusters.sizes.std() > clusters.sizes.mean()  # As years of schooling are at 12.
        if is_heaped and self.follows_its_numbers and not self.is_panel:
            return True
        numbers = np.nan_to_num(self.column.numbers[self.fit.rows])
        place = np.unique(numbers, return_inverse=True)[1] / clusters.count
        powers = np.column_stack([place**k for k in range(1, min(3, 1 + spare // 6) + 1)])
        curve = orthonormal(self.fit.unexplained(powers))
        if not (terms := curve.shape[1]):
            return True
        smooth = float(((curve.T @ errors) ** 2).sum())
        rough = clusters.between(rest := errors - curve @ (curve.T @ errors))
        noise = (rest @ rest - rough) / (clusters.n - clusters.count) * (spare - terms)
        ratio = smooth / terms / max(rough / (spare - terms), 1e-300)
        is_trend = special.fdtrc(terms, spare - terms, ratio) < _LIKELY / 5
        is_sorted_panel = (
            self.fit.compares and min(self.nesting, self.likeness) > 0.5 and self.is_panel
        )
        # Ids often run in order of enrolment, so a trend counts for less in assigned ones.
        is_mostly_smooth = smooth > (rough - noise) * (3 if self.was_assigned else 0.5)
        return bool(is_trend and is_mostly_smooth and not is_sorted_panel)

    @property
    def follows_its_numbers(self) -> bool:
        """Whether the groups, or a predictor, rise or fall along the column."""
        place = np.unique(self.column.numbers[self.fit.rows], return_inverse=True)[1] * 1.0
        place -= place.mean()
        return bool(
            self.fit.compares and abs(place @ self.fit.terms).max() > 0.3 * np.linalg.norm(place)
        )

    @cached_property
    def is_unit(self) -> bool:
        is_alike = self.chance < _SURE or (self.chance < _LIKELY and self.was_assigned)
        is_alike = is_alike or (
            self.score_likeness > 0 and (self.chance < _LIKELY or self.is_panel)
        )
        return is_alike and self.is_shaped_like_units and not self.is_measurement

    @property
    def is_assigned_unit(self) -> bool:
        """A unit by design, whether or not these rows show that its rows are alike."""
        is_many = self.clusters.count >= _MANY_UNITS and self.clusters.size <= _MODEST_UNIT
        return is_many and self.was_assigned and not self.is_measurement

    @property
    def is_serious(self) -> bool:
        if self.is_unit:
            return self.design_effect >= (
                _MATERIAL_WHEN_NESTED if self.is_nested else MATERIAL_DESIGN_EFFECT
            )
        # A sample of a large table holds few pairs from one unit, too few to clear it.
        possible = self.likeness + 2 * math.sqrt(2 / (self.clusters.n - self.clusters.count))
        is_open = 1 + (self.clusters.size - 1) * possible >= MATERIAL_DESIGN_EFFECT
        return self.sample.share < 1 and is_open


def repeated_units(
    sample: Sample, question: Question, fits: Sequence[Residuals], columns: Sequence[SampledColumn]
) -> Iterator[Caveat]:
    found = [x for fit in fits for x in _candidates(sample, question, fit, columns)]
    if units := [x for x in found if x.is_unit or x.is_assigned_unit]:
        units = [x for x in units if x.is_serious] or units
        units = [x for x in units if x.is_nested] or units
        # What is constant for a user, such as a birthday, marks nearly the same clusters.
        worst = max(x.design_effect for x in units)
        rivals = (x for x in units if x.design_effect >= 0.8 * worst)
        yield _caveat(max(rivals, key=lambda x: (x.clusters.count, x.column.name)), question)
    elif named := [x for x in found if _is_named_as_units(x)]:
        column = named[0].column.name
        changes = question.remedy("unit", column, named[0].is_crossed)
        yield Caveat(
            f"Column {quoted(column)} repeats, though these rows give no sign that this makes the "
            f"p-value too small. If each value is one person or unit: {_advice(changes).lower()}",
            code="repeated_units",
            changes=changes,
        )


def _candidates(
    sample: Sample, question: Question, fit: Residuals, columns: Sequence[SampledColumn]
) -> Iterator[Candidate]:
    units = Clusters(sample[question.unit].codes[fit.rows]) if question.unit else None
    if units and not (rolled_up := _of_units(fit, units)):
        return
    for column in columns:
        if column.is_numeric and not column.is_whole:
            continue
        own = fit
        if units and rolled_up:  # Only a coarser unit can matter, such as the school of a pupil.
            if abs(within(column.codes[fit.rows, None] * 1.0, units.codes)).max() > 1e-6:
                continue
            own = rolled_up
        share = 1 if units and sample.share < 1 and units.pairs else sample.share
        clusters = Clusters(column.codes[own.rows], share)
        if clusters.count >= _FEWEST_UNITS and clusters.pairs:
            yield Candidate(column, clusters, own, sample)


def _of_units(fit: Residuals, units: Clusters) -> Residuals | None:
    """The fit on the units' means, where the comparison lies mainly between units."""
    terms = fit.terms if fit.compares else fit.terms[:, :0]
    between = [x for x in terms.T if units.between(x) > 0.5]
    if fit.compares and not between:
        return None
    means = np.column_stack(
        [np.bincount(units.codes, x) / units.sizes for x in (*between, fit.outcome)]
    )
    firsts = fit.rows[np.unique(units.codes, return_index=True)[1]]
    return Residuals.fitted(firsts, means[:, :-1] * len(firsts) ** 0.5, means[:, -1], fit.levels)


def _is_named_as_units(found: Candidate) -> bool:
    return may_name_a_unit(found.column.name) and found.clusters.size <= found.clusters.count


def _advice(changes: Mapping[str, object] | None) -> str:
    argument = next(iter(changes or ()), None)
    return f"Pass it as {argument}." if argument else "Give this analysis one row per unit."


def _caveat(found: Candidate, question: Question) -> Caveat:
    name, effect = quoted(found.column.name), found.design_effect
    changes = question.remedy("unit", found.column.name, found.is_crossed)
    seen = f"Column {name} repeats, with about {plain(found.clusters.size, 2)} rows for each value"
    fix = _advice(changes)
    if not found.is_serious:
        effect_is = "That does not make the p-value much too small here, but may make it too large."
        if found.nesting > _NESTED:
            effect_is = "Those rows are not much alike, so that changes little here."
        return Caveat(f"{seen}. {effect_is} {fix}", None, "repeated_units", changes)
    how_far = f"about {math.sqrt(effect):.1f} times as wide" if found.is_unit else "wider"
    return Caveat(
        f"{seen}, so the rows are not independent. The p-value is too small, and the interval "
        f"should be {how_far}. {fix}",
        f"rows that share a value of {name} are not independent",
        "repeated_units",
        changes,
    )

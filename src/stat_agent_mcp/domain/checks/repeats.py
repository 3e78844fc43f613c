"""Choosing the column whose repeats matter most, and saying what to do about them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.clusters import Clusters
from stat_agent_mcp.domain.checks.question import Question
from stat_agent_mcp.domain.checks.residuals import Residuals, within
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.checks.units import FEWEST_UNITS, NESTED, Candidate
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.names import may_name_a_unit
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wording import plain


def repeated_units(
    sample: Sample, question: Question, fits: Sequence[Residuals], columns: Sequence[SampledColumn]
) -> Iterator[Caveat]:
    def candidates(unit: str | None) -> list[Candidate]:
        asked, others = replace(question, unit=unit), [x for x in columns if x.name != unit]
        return [x for fit in fits for x in _candidates(sample, asked, fit, others)]

    found = candidates(question.unit)
    if unit := _finest(found):
        # A pupil's class may lie within a school, which is then the unit.
        while unit.is_serious and (coarser := _finest(candidates(unit.column.name))):
            if not coarser.is_serious or coarser.clusters.count >= unit.clusters.count:
                break
            unit = next((x for x in found if x.column is coarser.column and x.is_unit), coarser)
        yield _caveat(unit, question)
    elif named := [x for x in found if _is_named_as_units(x)]:
        column = named[0].column.name
        changes = question.remedy("unit", column, named[0].is_crossed)
        yield Caveat(
            f"Column {quoted(column)} repeats, though these rows give no sign that this matters. "
            f"If each value is one person or unit: {_advice(changes).lower()}",
            code="repeated_units",
            changes=changes,
        )


def _finest(found: Sequence[Candidate]) -> Candidate | None:
    """What is constant for a user, such as an age, marks clusters of several users."""
    units = [x for x in found if x.is_unit or x.is_assigned_unit]
    units = [x for x in units if x.is_serious] or units
    if nested := [x for x in units if x.is_nested]:
        return max(nested, key=lambda x: (x.clusters.count, x.column.name))
    worst = max((x.design_effect for x in units), default=0)
    rivals = (x for x in units if x.design_effect >= 0.5 * worst)
    return max(rivals, key=lambda x: (x.clusters.count, x.column.name), default=None)


def _candidates(
    sample: Sample, question: Question, fit: Residuals, columns: Sequence[SampledColumn]
) -> Iterator[Candidate]:
    units = Clusters(sample[question.unit].codes[fit.rows]) if question.unit else None
    if units and not (rolled_up := _of_units(fit, units)):
        return
    for column in columns:
        if column.distinct < FEWEST_UNITS or (column.is_numeric and not column.is_whole):
            continue
        own = fit
        if units and rolled_up:  # Only a coarser unit can matter, such as the school of a pupil.
            if abs(within(column.codes[fit.rows, None] * 1.0, units.codes)).max() > 1e-6:
                continue
            own = rolled_up
        share = 1 if units and sample.share < 1 and units.pairs else sample.share
        clusters = Clusters(column.codes[own.rows], share)
        if clusters.count >= FEWEST_UNITS and clusters.pairs:
            yield Candidate(
                column, clusters, own, sample, column.name in question.controls and not units
            )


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
        effect_is = "That does not make the result look much too sure here, but may blur it."
        if found.nesting > NESTED:
            effect_is = "Those rows are not much alike, so that changes little here."
        return Caveat(f"{seen}. {effect_is} {fix}", None, "repeated_units", changes)
    how_far = f"about {math.sqrt(effect):.1f} times as wide" if found.is_unit else "wider"
    return Caveat(
        f"{seen}, so the rows are not independent. The result looks surer than it is: an "
        f"interval should be {how_far}. {fix}",
        f"rows that share a value of {name} are not independent",
        "repeated_units",
        changes,
    )

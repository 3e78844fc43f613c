"""Running a test on rows that are not one observation each: units, counts and weights."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.question import Outcome, Question, Role
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.errors import StatError, invalid_request
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.procedures.base import Procedure, Summarise
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.summarising.needs import SAMPLE_ROWS, MomentsOf, Need, Summarised
from stat_agent_mcp.domain.summarising.totals import Totals, TotalsOf
from stat_agent_mcp.domain.summarising.units import UnitMeansOf
from stat_agent_mcp.domain.values import Label, quoted

_VARIANTS = {"student_t_test", "one_way_anova", "fisher_exact_test"}
"""These ask the same question as their `instead`, with the same arguments."""
_FEW_UNITS, _TOO_FEW_UNITS = 30, 10


class _CrossedUnitsError(Exception):
    pass


def need_of(test: Procedure) -> Need[Any]:
    """Every column that the test reads, or a refusal if it has no sound form for them."""
    for role in ("unit", "count", "weight"):
        if getattr(test, f"{role}_column") and not _allows(test, role):
            raise invalid_request(
                f"{test.test_id} has no sound form with {role}_column. Use {test.instead}."
            )
    need = test.need()
    if test.weight_column or (test.unit_column and not _is_of_amounts(need)):
        return _totals_need(test)
    return _with_counts_and_units(test, need)


def read(test: Procedure, summarise: Summarise) -> Summarised[Any]:
    def summarised(need: Need[Any]) -> Summarised[Any]:
        found = summarise(_with_counts_and_units(test, need))
        if found.census.crossed_units:
            raise _CrossedUnitsError(found.census.crossed_units)
        return found

    if isinstance(need := need_of(test), TotalsOf):
        return summarise(need)
    try:
        return test.read(summarised)
    except _CrossedUnitsError as crossed:
        if test.totals_need() is None:
            raise invalid_request(
                f"{crossed.args[0]:,} unit(s) of {quoted(test.unit_column)} have rows in several "
                f"groups, which {test.test_id} cannot allow for. Use {test.instead}."
            ) from None
        found = summarise(replace(_totals_need(test), of_unit_means=True))
        return replace(found, census=replace(found.census, crossed_units=crossed.args[0]))


def conclude(test: Procedure, found: Summarised[Any]) -> Finding:
    if isinstance(found.summary, Totals):
        return test.conclude_by_design(Linearised(found.summary))
    try:
        return test.conclude(found)
    except StatError as error:
        if not test.unit_column:
            raise
        each = f"Each value of {quoted(test.unit_column)} counts as one row, its mean."
        raise StatError(error.code, f"{error.message} {each}") from error


def remarks(
    test: Procedure, found: Summarised[Any], sample: Sample, summarise: Summarise
) -> Iterator[Remark]:
    """The test's own checks, on a sample of what it takes for observations, and the design's."""
    unit, census, need = quoted(test.unit_column), found.census, test.need()
    sample = sample.expanded(test.count_column, SAMPLE_ROWS) if test.count_column else sample
    if not isinstance(found.summary, Totals):
        cells = sample.cells
        if test.unit_column:
            cells = sample.by_unit(test.unit_column, need.numbers, need.labels, "mean")
        yield from test.diagnose(found, cells)
    elif isinstance(need, MomentsOf):  # Totals do not show an outlier.
        yield from test.diagnose(summarise(replace(need, count=test.count_column)), sample.cells)
    if census.crossed_units:
        yield (
            f"{census.crossed_units:,} unit(s) of {unit} have rows in several groups. Each gave "
            "its mean to each group, and the errors allow for that. If every unit was meant to be "
            "in one group, check the assignment."
        )
    if isinstance(found.summary, Totals):
        yield from _few_units(found.summary, compares=bool(need.by and need.columns[1:]))


def summary(test: Procedure, finding: Finding, found: Summarised[Any]) -> str:
    unit, is_averaged = (
        quoted(test.unit_column),
        _is_of_amounts(test.need()) and not test.weight_column,
    )
    basis = [f"The figures are weighted by {quoted(test.weight_column)}."] * bool(
        test.weight_column
    )
    if test.unit_column:
        how = "each counting once, by its mean" if is_averaged else "whose rows go together"
        basis.append(f"This is from {found.census.units:,} values of {unit}, {how}.")
    return " ".join([test.summary(finding), *basis])


def _few_units(totals: Totals, compares: bool) -> Iterator[Caveat]:
    """Errors by design come from the scatter between a group's units, which a few do not show."""
    sizes: dict[Label, int] = {}
    for key, units in totals.units.items() if compares else ():
        sizes[key[0]] = max(units, sizes.get(key[0], 0))
    group = min(sizes, key=sizes.__getitem__, default=None)
    advice = "so errors that allow for units or weights tend to be too small."
    if group is not None and sizes[group] < _TOO_FEW_UNITS:
        seen = f"{quoted(group)} has only about {sizes[group]} independent units"
        doubt = seen if sizes[group] < _TOO_FEW_UNITS / 2 else None
        yield Caveat(f"Group {seen}, {advice}", doubt, "few_treated_clusters")
    if (count := totals.unit_count) < _FEW_UNITS:
        seen = f"only {count} independent units"
        doubt = f"it rests on {seen}" if count < _TOO_FEW_UNITS else None
        yield Caveat(f"There are {seen}, {advice}", doubt, "few_clusters")


def assumptions(test: Procedure) -> list[str]:
    own = [x for x in test.guide.assumptions if not (test.unit_column and "independent" in x)]
    said = {
        f"The values of {quoted(test.unit_column)} are independent units.": test.unit_column,
        f"Each row stands for {quoted(test.count_column)} independent cases.": test.count_column,
        "The weights are sampling weights, with no allowance for strata.": test.weight_column,
    }
    return [*(text for text, applies in said.items() if applies), *own]


def question_of(test: Procedure) -> Question:
    """The test's columns, in the roles that the checks of rows know."""
    need, given = test.need(), dict(test)
    outcome, second = given.get("outcome_column"), given.get("second_column")
    compared = (need.by,) if need.by and outcome else ()  # With no outcome, groups are counted.
    column = outcome or need.columns[0]
    is_amount, role = column in need.numbers, test.second_is
    return Question(
        outcomes=(Outcome(column, not is_amount, minus=second if role == "paired" else None),),
        categories=compared,
        groups=need.groups if compared else None,
        numbers=(second,) if second and role == "correlated" else (),
        controls=(second,) if second and role == "strata" else (),
        used=need.columns,
        unit=test.unit_column,
        count=test.count_column,
        weight=test.weight_column,
        remedy=partial(_remedy, test),
    )


def _remedy(test: Procedure, role: Role, column: str, is_crossed: bool) -> Mapping[str, str] | None:
    """Units that cross the groups take the same form as weights do."""
    if _allows(test, "weight" if is_crossed else role):
        return {f"{role}_column": column}
    asks_the_same = test.test_id in _VARIANTS
    return {f"{role}_column": column, "test_id": test.instead} if asks_the_same else None


def _allows(test: Procedure, role: str) -> bool:
    need, has_design = test.need(), test.totals_need() is not None
    if role == "count":
        return "count" in need.takes
    return has_design or (role == "unit" and _is_of_amounts(need))


def _is_of_amounts(need: Need[Any]) -> bool:
    return bool(need.numbers) and not need.categories


def _with_counts_and_units(test: Procedure, need: Need[Any]) -> Need[Any]:
    need = replace(need, count=test.count_column) if test.count_column else need
    return UnitMeansOf.of(need, test.unit_column) if test.unit_column else need


def _totals_need(test: Procedure) -> TotalsOf:
    need = test.totals_need()
    assert need
    return replace(need, unit=test.unit_column, count=test.count_column, weight=test.weight_column)

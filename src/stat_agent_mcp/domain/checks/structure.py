"""What kind of rows these are. The checks that every analysis shares, on one random sample."""

from collections.abc import Iterator

from stat_agent_mcp.domain.checks.allocation import uneven_allocation
from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.multipliers import (
    counts_not_rows,
    declared_weight_ignored,
    weights_ignored,
)
from stat_agent_mcp.domain.checks.question import Question
from stat_agent_mcp.domain.checks.repeats import repeated_units
from stat_agent_mcp.domain.checks.residuals import Residuals
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.checks.series import serial_dependence
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.summarising.needs import SAMPLE_ROWS
from stat_agent_mcp.domain.tables import Kind, Table

MOST_OTHER_COLUMNS = 100


def columns_to_sample(table: Table, question: Question) -> tuple[str, ...]:
    """Past the limit, declared decimals are left out first, being least often units."""
    others = [
        column
        for column in table.columns
        if column.name not in question.columns
        and not (is_secret(column.name) or column.ambiguity or column.kind is Kind.BYTES)
    ]
    others.sort(key=lambda column: (column.name != table.case_weight, column.kind is Kind.REAL))
    return *question.columns, *(column.name for column in others[:MOST_OTHER_COLUMNS])


def structure_of(
    sample: Sample, question: Question, case_weight: str | None = None
) -> list[Caveat]:
    if sample.size < 2:
        return []
    if case_weight in sample.cells and case_weight not in question.columns:
        weights = sample[case_weight]
        if not (question.count or question.weight) and np.nanmax(abs(weights.numbers - 1)) > 0:
            return [declared_weight_ignored(weights, question)]
    with np.errstate(all="ignore"):
        return list(_caveats(sample, question))


def _caveats(sample: Sample, question: Question) -> Iterator[Caveat]:
    skipped = [x for x in question.columns if x not in question.controls]
    if question.count:  # Once rows are repeated, whatever tells them apart would pass for a unit.
        skipped += [x.name for x in sample.besides(skipped) if x.distinct > sample.size / 2]
        sample = sample.expanded(question.count, SAMPLE_ROWS)
    elif not question.weight and (tally := list(counts_not_rows(sample, question))):
        yield from tally  # The other checks would take its rows for cases too.
        return
    fits = [
        fit for x in question.outcomes if sample.size and (fit := Residuals.of(sample, question, x))
    ]
    if not question.weight:
        yield from weights_ignored(sample, question, fits)
    # A fixed effect takes out a unit's level but not its drift, and a time may be a predictor.
    unused = sample.besides(skipped)
    times = [
        *sample.besides(question.columns),
        *(sample[x] for x in (*question.numbers, question.unit) if x),
    ]
    units = list(repeated_units(sample, question, fits, unused))
    is_clustered = any(caveat.doubt for caveat in units)
    series = dict(
        serial_dependence(sample, fits, times, counters=not is_clustered and not question.unit)
    )
    if series and units:  # Periods that are alike are also clusters, which is the same fault.
        rest = [column for column in unused if column.name not in series]
        units = list(repeated_units(sample, question, fits, rest))
    yield from (*series.values(), *units)
    if not series and not is_clustered and len(question.categories) == 1:
        yield from uneven_allocation(fits, sample.besides(question.columns))

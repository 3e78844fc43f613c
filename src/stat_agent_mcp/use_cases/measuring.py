"""What the tools for everyday questions do alike: set a time axis, tabulate, and vet both."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.question import Outcome, Question, Role
from stat_agent_mcp.domain.checks.vetting import OnInvalid, spelling_warnings, vet
from stat_agent_mcp.domain.errors import Code, StatError, insufficient_observations, invalid_request
from stat_agent_mcp.domain.experiments.exposures import vet_times
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.instants import DAY
from stat_agent_mcp.domain.measuring.measures import Measure
from stat_agent_mcp.domain.measuring.periods import PERIODS, Periods, grain_of, suited
from stat_agent_mcp.domain.summarising.axes import AlongAxis, Scale
from stat_agent_mcp.domain.summarising.cohorts import LogCensus, LogCensusOf
from stat_agent_mcp.domain.summarising.needs import CountsOf, MomentsOf, Need, Summarised
from stat_agent_mcp.domain.summarising.tabulation import Tabulation, TabulationOf
from stat_agent_mcp.domain.timeline import Period, has_offsets
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.ports.repository import Summaries
from stat_agent_mcp.use_cases.examining import Examination

_NOTABLE_NULL_SHARE = 0.2


class Measuring:
    """The columns that it is asked about must have been admitted."""

    def __init__(self, rows: Examination[Summaries], on_invalid: OnInvalid) -> None:
        self.rows, self.on_invalid = rows, on_invalid
        self.glimpse = rows.glimpse  # Each later read replaces that of the rows.

    @classmethod
    def admitting(
        cls, rows: Examination[Summaries], on_invalid: OnInvalid, *columns: str | None
    ) -> "Measuring":
        rows.admit(Need(categories=tuple(dict.fromkeys(filter(None, columns)))))
        return cls(rows, on_invalid)

    def resolved(self, measure: Measure) -> Measure:
        """With its success value, as its column spells that."""
        if measure.function != "rate":
            return measure
        measure = measure.with_success(self.glimpse[measure.column or ""])
        asked = Filter(column=measure.column, op="eq", value=measure.success_value)
        return replace(
            measure, success_value=self.rows.naming(asked, measure.column, "value").value
        )

    def scale(self, column: str) -> Scale:
        """In SQLite and in text files, a declared type binds no cell."""
        cells = [x for x in self.glimpse[column] if not values.is_missing_number(x)]
        numbers = sum(values.number_of(x) is not None for x in cells)
        is_numeric = 2 * numbers > len(cells) or self.rows.table.column(column).kind.is_numeric
        if has_offsets(cells):
            self.rows.warnings.append(
                f"The times in {quoted(column)} have offsets, and are in UTC here."
            )
        return Scale(column, of_times=not is_numeric)

    def span(self, column: str) -> LogCensus:
        """Of a column of times, all of which can be read or are to be left out."""
        found = self.rows.summarise(LogCensusOf(time=column)).summary
        times, table = found.kinds[0].times, self.rows.table.name
        self.rows.warnings += vet_times(times, column, table, self.on_invalid)
        return found

    def periods(self, scale: Scale, period: Period | None, most: int) -> Periods | None:
        """None for numbers, whose periods are known only once they have been read."""
        column = scale.column
        if not scale.of_times:
            if period and not (period == "year" and self._holds_years(column)):
                raise invalid_request(
                    f"period applies to dates, and {quoted(column)} holds numbers. Leave it out."
                )
            return None
        span = self.span(column)
        if span.earliest is None or span.latest is None:
            raise insufficient_observations(
                f"No row has a time in {quoted(column)}. Choose another column, or widen where."
            )
        period = period or suited(self.grain(column), span.earliest, span.latest, most)
        return Periods.spanning(column, period, span.earliest, span.latest)

    def grain(self, column: str) -> Period:
        return grain_of(self.glimpse[column])

    def grain_length(self, scale: Scale) -> float:
        """What one time stands for: a date for its day, and a timestamp for no less."""
        days = {"year": 366, "quarter": 92, "month": 31, "week": 7}
        return DAY * days.get(self.grain(scale.column), 1) if scale.of_times else 1

    def require_as_coarse_as_the_data(self, periods: Periods) -> None:
        grain = self.grain(periods.column)
        if periods.period and PERIODS.index(periods.period) < PERIODS.index(grain):
            raise invalid_request(
                f"{quoted(periods.column)} has at most one time in each {grain}, so most "
                f"{periods.period}s would be empty. Give period '{grain}'."
            )

    def tabulate(self, need: TabulationOf, measures: Sequence[Measure]) -> Summarised[Tabulation]:
        """`measures` are those of the need's first quantities."""
        read = self.rows.summarise(need)
        self.vet_places(need, read)
        self.rows.warnings += spelling_warnings(Need(), read.census)
        for measure, found in zip(measures, read.summary.quantities, strict=False):
            own, whole = found.account, read.census.account
            if own.invalid_rows_excluded > whole.invalid_rows_excluded:
                self._vet_numbers(CountsOf(numbers=measure.quantity.amounts))
            lacking = (own.null_rows_excluded - whole.null_rows_excluded) / whole.rows_included
            if lacking >= _NOTABLE_NULL_SHARE and not measure.is_total:
                self.rows.warnings.append(
                    f"{lacking:.0%} of the rows have no value for the {measure.described()}. If "
                    "values are not missing at random, it is biased."
                )
            if measure.function == "rate" and not found.sums.y.any():
                self._require_a_known_success(measure)
        return read

    def vet_places(self, need: AlongAxis[object], read: Summarised[Any]) -> None:
        account = read.census.account
        self.rows.warnings += read.extraction.warnings()
        if account.invalid_rows_excluded:
            of_numbers = isinstance(need.axis, Scale) and not need.axis.of_times
            numbers = (need.axis.column,) if need.axis and of_numbers else ()
            self._vet_numbers(MomentsOf(numbers=numbers, count=need.count, weight=need.weight))
        if not account.rows_examined:
            raise insufficient_observations(
                "There are no rows: the table is empty, or none passes where. Check the filters."
            )
        if not account.rows_included:
            raise insufficient_observations(
                f"None of the {account.rows_examined:,} rows examined is usable: "
                f"{account.null_rows_excluded:,} lack a value, {account.invalid_rows_excluded:,} "
                f"are invalid and {account.unselected_group_rows_excluded:,} lie outside the times "
                "or groups asked for. Check those, or widen where."
            )

    def structure(
        self,
        outcomes: Sequence[Outcome],
        need: AlongAxis[object],
        read: Summarised[Any],
        codes: Collection[str],
        used: Sequence[str] = (),
    ) -> list[Caveat]:
        """The checks of rows that raise these codes."""

        def remedy(role: Role, column: str, is_crossed: bool) -> dict[str, object] | None:
            return {f"{role}_column": column} if role == "unit" or role in need.takes else None

        question = Question(
            outcomes=tuple(dict.fromkeys(outcomes)),
            used=(*need.columns, *used),
            unit=need.unit,
            count=need.count,
            weight=need.weight,
            remedy=remedy,
        )
        return [x for x in self.rows.understand(question, read) if x.code in codes]

    def _vet_numbers(self, need: Need[object]) -> None:
        """A tabulation counts invalid cells, and only this scan can say what they are."""
        if need.numeric_columns:
            census = self.rows.summarise(need).census
            said = vet(need, census, self.on_invalid)
            self.rows.warnings += [x for x in said if x not in self.rows.warnings]

    def _require_a_known_success(self, measure: Measure) -> None:
        """A yes/no column may well have no yes. Any other value that never occurs is a slip."""
        cells = self.glimpse[measure.column or ""]
        seen = {values.label_of(x) for x in cells if not values.is_missing_number(x)}
        if measure.quantity.success not in seen and not seen | {measure.quantity.success} <= {0, 1}:
            raise StatError(
                Code.INVALID_SUCCESS_VALUE,
                f"success_value {quoted(measure.success_value)} never occurs in "
                f"{quoted(measure.column)}, whose values include "
                f"{listed(sorted(seen, key=values.label_order))}.",
            )

    def _holds_years(self, column: str) -> bool:
        numbers = (values.number_of(x) for x in self.glimpse[column])
        return all(x is None or (x.is_integer() and 1000 <= x < 3000) for x in numbers)


def outcomes_of(measures: Sequence[Measure]) -> Iterator[Outcome]:
    return (Outcome(x.column, not x.quantity.is_amount) for x in measures if x.column)

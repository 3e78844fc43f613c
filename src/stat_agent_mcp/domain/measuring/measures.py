"""A measure: how a caller names it, what it asks of the rows, and its value and interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.libraries import np, proportion, special, stats
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import Quantity, Sums, Tabulated
from stat_agent_mcp.domain.values import Scalar, label_of, listed, quoted
from stat_agent_mcp.domain.wire.models import Name
from stat_agent_mcp.domain.wording import apart, percents, plain, points

Additive = Literal["count", "sum", "mean", "rate", "ratio"]
"""The functions that follow from sums, so that a whole is made of its parts."""
Function = Literal[
    "count", "count_distinct", "sum", "mean", "rate", "ratio", "median", "quantile", "minimum",
    "maximum", "standard_deviation",
]  # fmt: skip

UnitColumn = Annotated[
    Name | None, Field(description="What is independent, such as a user id, if rows repeat it.")
]
CountColumn = Annotated[Name | None, Field(description="Each row stands for this many.")]
WeightColumn = Annotated[Name | None, Field(description="Sampling weights.")]

_ONLY_FOR = {"success_value": "rate", "denominator_column": "ratio", "quantile": "quantile"}
_YES_WORDS = ("yes", "y", "t")
_NAMES = {
    "count": "number of {}", "count_distinct": "number of distinct {}", "sum": "total {}",
    "standard_deviation": "standard deviation of {}", "rate": "rate of {}",
}  # fmt: skip


@dataclass(frozen=True)
class Measure:
    function: Function
    column: str | None = None
    success_value: Scalar | None = None
    denominator_column: str | None = None
    quantile: float | None = None

    def checked(self, column_argument: str) -> Self:
        """For a request's validator."""
        for argument, function in _ONLY_FOR.items():
            is_given = getattr(self, argument) is not None
            if is_given and function != self.function:
                raise ValueError(f"{argument} applies only to function {function}; leave it out")
            if not is_given and function == self.function != "rate":
                raise ValueError(f"function {function} needs {argument}")
        if self.column is None and self.function != "count":
            raise ValueError(f"function {self.function} needs {column_argument}")
        return self

    def with_success(self, cells: Sequence[object]) -> Self:
        """Where a rate names none: 1, true or yes, if a glimpse shows a column of that kind."""
        if self.function != "rate" or self.success_value is not None:
            return self
        if (success := success_in(cells)) is None:
            seen = {label_of(x) for x in cells if not values.is_missing_number(x)}
            if any(isinstance(x, float) and not x.is_integer() for x in seen):
                raise StatError(
                    Code.INVALID_SUCCESS_VALUE,
                    "A rate is the share of rows with one success_value, and "
                    f"{quoted(self.column)} "
                    "holds amounts. Use function mean, or ratio with denominator_column.",
                )
            raise StatError(
                Code.INVALID_SUCCESS_VALUE,
                f"Say in success_value which value of {quoted(self.column)} to count. Its values "
                f"include {listed(sorted(seen, key=values.label_order))}.",
            )
        return replace(self, success_value=success)

    @property
    def quantity(self) -> Quantity:
        return Quantity(
            self.column,
            is_amount=self.function not in {"count", "count_distinct", "rate"},
            success=None if self.success_value is None else label_of(self.success_value),
            denominator=self.denominator_column,
            quantile=0.5 if self.function == "median" else self.quantile,
            counts_distinct=self.function == "count_distinct",
        )

    @property
    def is_count(self) -> bool:
        """Then a period without rows has the value 0."""
        return self.function in {"count", "count_distinct"}

    @property
    def is_total(self) -> bool:
        return self.function in {"count", "sum"}

    @property
    def has_interval(self) -> bool:
        return self.function in {"mean", "rate", "ratio", "median", "quantile"}

    def described(self, written: Callable[[object], str] = quoted) -> str:
        """Such as "total 'revenue'"."""
        column = written(self.column) if self.column else "rows"
        if self.function == "ratio":
            return f"{column} per {written(self.denominator_column)}"
        if self.function == "quantile":
            return f"{self.quantile:g} quantile of {column}"
        if self.function == "rate" and label_of(self.success_value) != 1:
            column = f"{column} = {written(self.success_value)}"
        return _NAMES.get(self.function, f"{self.function} {{}}").format(column)

    def levels(self, *numbers: float) -> list[str]:
        return (percents if self.function == "rate" else apart)(*numbers)

    def difference(self, number: float) -> str:
        return (points if self.function == "rate" else plain)(number)

    def values(self, found: Tabulated) -> Array:
        """For each cell, and NaN where it has none."""
        sums = found.sums
        if self.is_count:
            return sums.x if found.distinct is None else found.distinct
        own = {"sum": sums.y, "minimum": sums.minimum, "maximum": sums.maximum}
        if self.function in own:
            return np.where(sums.cases > 0, own[self.function], np.nan)
        if found.quantiles is not None:
            return np.where(sums.cases > 0, found.quantiles[:, 0], np.nan)
        if self.function == "standard_deviation":
            return standard_deviations(sums)
        return np.where(sums.x != 0, sums.ratio, np.nan)

    def intervals(self, found: Tabulated, alpha: float, *, by_design: bool) -> Array:
        """Two ends for each cell, which are not finite where its rows give none."""
        sums = found.sums
        if found.quantiles is not None:
            return found.quantiles[:, 1:]
        with np.errstate(all="ignore"):
            value, df = sums.ratio, np.where(sums.units > 1, sums.units - 1, np.nan)
            reach = stats.t.isf(alpha / 2, df) * np.sqrt(sums.ee * sums.units / df) / abs(sums.x)
            sides = np.outer(np.where(reach > 0, reach, np.nan), [-1, 1])
            if self.function != "rate":
                return np.asarray(value[:, None] + sides)
            size = sums.x**2 / sums.xx  # Kish's, which without a design is the cases.
            wilson = np.column_stack(
                proportion.proportion_confint(value * size, size, alpha, "wilson")
            )
            logit = special.logit(value)[:, None] + sides / (value * (1 - value))[:, None]
        return np.where(by_design & np.isfinite(logit), special.expit(logit), wilson.clip(0, 1))


def standard_deviations(sums: Sums) -> Array:
    """Of sums that were read without units or weights."""
    return np.sqrt(sums.ee / np.where(sums.cases > 1, sums.cases - 1, np.nan))


def success_in(cells: Sequence[object]) -> Scalar | None:
    """The value that means yes, where the cells are all 0 and 1 or all words for yes and no."""
    present = {x for x in cells if not values.is_missing_number(x)}
    if {label_of(x) for x in present} <= {0, 1}:
        return 1
    yes = [x for x in present if isinstance(x, str) and x.strip().lower() in _YES_WORDS]
    return yes[0] if len(yes) == 1 and all(map(values.is_truth_word, present)) else None

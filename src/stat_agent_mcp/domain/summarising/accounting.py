"""Where each examined row went."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from stat_agent_mcp.domain.errors import connection_failure
from stat_agent_mcp.domain.values import Label
from stat_agent_mcp.domain.wire.models import Model

Spellings = dict[str, dict[Label, set[object]]]
"""For each column read as labels: how each label was stored, such as 1 as 1, 1.0 and 'true'."""


MOST_TALLIED_LABELS = 100


class Tally(NamedTuple):
    """The cases that have one label, and those of them that were included."""

    examined: int
    included: int


Tallies = dict[str, dict[Label, Tally]]


def tallies_of(columns: Sequence[str], cells: Iterable[tuple[Sequence[Any], int, int]]) -> Tallies:
    """From each key's examined and included cases. In a key, a missing label is None."""
    tallies: Tallies = {column: {} for column in columns}
    for key, examined, included in cells:
        for column, label in zip(columns, key, strict=True):
            if label is not None and examined:
                so_far = tallies[column].get(label, Tally(0, 0))
                tallies[column][label] = Tally(so_far[0] + examined, so_far[1] + included)
    return {column: x for column, x in tallies.items() if len(x) <= MOST_TALLIED_LABELS}


class RowAccount(Model):
    """A row falls in the first class that fits: null, unselected, invalid, included."""

    rows_examined: int
    null_rows_excluded: int
    unselected_group_rows_excluded: int
    invalid_rows_excluded: int
    rows_included: int

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        classes = (
            self.null_rows_excluded,
            self.unselected_group_rows_excluded,
            self.invalid_rows_excluded,
            self.rows_included,
        )
        if min(classes) < 0 or sum(classes) != self.rows_examined:
            raise ValueError("every examined row must fall in exactly one class")
        return self

    def moved(self, rows: int, to: str) -> Self:
        """With so many of the included rows in another class."""
        changes = {to: getattr(self, to) + rows, "rows_included": self.rows_included - rows}
        return self.model_copy(update=changes)

    @property
    def includes_every_row(self) -> bool:
        return self.rows_included == self.rows_examined


@dataclass(frozen=True)
class NumberCensus:
    """What a column that is read as numbers held, over all examined rows."""

    numbers: int
    spelled_as_text: int
    invalid: int
    invalid_example: str | None = None


@dataclass(frozen=True)
class Census:
    """What a read saw on its way to a summary."""

    account: RowAccount
    numbers: dict[str, NumberCensus] = field(default_factory=dict)
    spellings: Spellings = field(default_factory=dict)
    tallies: Tallies = field(default_factory=dict)
    """For each column of a few labels, over the rows of the chosen groups."""

    counted: int | None = None
    """Where rows have counts or weights: how many cases the included ones stand for."""
    units: int | None = None
    """Where rows were rolled up or clustered: how many units the included ones make."""
    crossed_units: int = 0
    """Those of them that have rows in several groups."""

    @property
    def cases(self) -> int:
        """How many observations a test has: units, counted cases, or else rows."""
        return next(
            x for x in (self.units, self.counted, self.account.rows_included) if x is not None
        )

    @classmethod
    def of_every_row(cls, rows: int) -> Self:
        excluded = dict.fromkeys(RowAccount.model_fields, 0)
        return cls(RowAccount(**excluded | {"rows_examined": rows, "rows_included": rows}))

    def with_null_rows(self, rows: int) -> Self:
        """Adds, as null rows, those that were set aside before the read for lacking a unit."""
        more = {x: getattr(self.account, x) + rows for x in ("rows_examined", "null_rows_excluded")}
        return replace(self, account=self.account.model_copy(update=more))

    def including_only(self, rows: int) -> Self:
        """The other included rows are of units in several groups, and count as invalid."""
        others = self.account.rows_included - rows
        return replace(self, account=self.account.moved(others, "invalid_rows_excluded"))

    def require_unchanged(self, rows_seen: float) -> None:
        """A later statement must count the very rows that this read included."""
        require_same_rows(self.account.rows_included, rows_seen)


def require_same_rows(expected: object, seen: object) -> None:
    """Refuses where two statements disagree about the rows. Compare counts, never weights."""
    if seen != expected:
        raise connection_failure(
            "The rows changed between two statements. Try again; a view or query must not depend "
            "on chance or the clock."
        )

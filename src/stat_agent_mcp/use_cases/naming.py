"""Which of a column's labels the values that a caller names stand for.

A value means its own spelling wherever the column has that. Failing that, "2.10" means a 2.1 that
is stored as a number, and 2.5 means the text '2.50' if the column spells it in no other way.
"""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from stat_agent_mcp.domain.durations import in_seconds
from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.filters import Filter, NumeralsOf, moment_of
from stat_agent_mcp.domain.limits import Scope
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.summarising.needs import CountsOf
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.values import Alias, Label, Numeral, Scalar, alias, label_of, quoted
from stat_agent_mcp.ports.repository import Summaries


class Matched(NamedTuple):
    values: list[Scalar]
    """As the caller wrote them, but with `label_of` giving the column's label."""
    warnings: list[str]


def matched(
    data: Summaries, selection: Selection, column: Column, named: Sequence[Scalar]
) -> Matched:
    """The whole column decides, whichever rows are selected."""
    if column.kind is Kind.DURATION:
        named = [in_seconds(value) for value in named]
    elif column.kind.is_numeric:
        _refuse_clocks(column, named)
    labels = [label_of(value) for value in named]
    meant = {} if is_secret(column.name) else dict(_meanings(data, selection, column, labels))
    return Matched(
        [alias(x, meant[own]) if own in meant else x for x, own in zip(named, labels, strict=True)],
        [
            f"In {quoted(column.name)}, {quoted(own)} was taken to mean {quoted(label)}, the only "
            "spelling of that number there."
            for own, label in meant.items()
            if isinstance(label, Numeral)
        ],
    )


def _refuse_clocks(column: Column, named: Sequence[Scalar]) -> None:
    """A file's durations are plain numbers here, so their own spelling would match no row."""
    for value in named:
        if ":" in str(value) and isinstance(seconds := in_seconds(value), Alias):
            raise invalid_request(
                f"Column {quoted(column.name)} holds numbers, and {quoted(value)} is not one. If "
                f"they are seconds, give {seconds.label!s}."
            )


def _meanings(
    data: Summaries, selection: Selection, column: Column, labels: Sequence[Label]
) -> Iterator[tuple[Label, Label]]:
    """Each label that stands for another."""
    numerals = [x for x in labels if isinstance(x, Numeral)]
    if column.kind.is_numeric:
        yield from ((x, x.number) for x in numerals)
        return
    numbers = [x for x in labels if isinstance(x, int | float) and not isinstance(x, bool)]
    moments = {x: moment for x in labels if (moment := moment_of(x))}
    if not (numerals or numbers or (moments and column.kind is Kind.TIMESTAMP)):
        return
    cells = data.glimpse(selection, [column.name])[column.name]
    if any(isinstance(cell, dt.datetime) for cell in cells):
        yield from ((x, label_of(moment)) for x, moment in moments.items())
    seen = set(map(label_of, cells))
    numbers = [x for x in numbers if x not in seen]
    numerals = [x for x in numerals if x not in seen and column.kind is not Kind.TEXT]
    yield from _other_spellings(_Spellings(data, selection, column.name), numbers, numerals)


class _Spellings(NamedTuple):
    """Looks through a whole column. Each look is a scan, so none is made for nothing."""

    data: Summaries
    selection: Selection
    column: str

    def of(self, kind: type[Filter], numbers: Iterable[float]) -> dict[Label, set[object]]:
        if not (wanted := list(dict.fromkeys(numbers))):
            return {}
        condition = kind.model_construct(column=self.column, op="in", values=[*wanted])
        scope = Scope("all", self.selection.scope.hard_limit)
        rows = Selection(self.selection.table, scope, (condition,))
        return self.data.summarise(rows, CountsOf(by=self.column)).census.spellings[self.column]


def _other_spellings(
    spellings: _Spellings, numbers: Collection[float], numerals: Collection[Numeral]
) -> Iterator[tuple[Label, Label]]:
    found = spellings.of(NumeralsOf, [*numbers, *(x.number for x in numerals)])
    by_number: dict[float, list[Numeral]] = {}
    for label in found:
        if isinstance(label, Numeral):
            by_number.setdefault(label.number, []).append(label)
    spelled = [x for x in numbers if len(by_number.get(x, ())) == 1]
    absent = [x for x in numerals if x not in found]
    plain = spellings.of(Filter, [*spelled, *(x.number for x in absent)])
    yield from ((x, by_number[x][0]) for x in spelled if x not in plain)
    for numeral in absent:
        if not all(isinstance(cell, str) for cell in plain.get(numeral.number, ())):
            yield numeral, numeral.number

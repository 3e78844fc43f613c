"""The shapes of the statements that the repository sends."""

import datetime as dt
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal, Self

from stat_agent_mcp.domain.summarising.needs import MAX_CELLS

TRUE, FALSE, NULL = "TRUE", "FALSE", "NULL"

Function = Literal["count", "sum", "min", "max"]


def when(condition: str, then: str, otherwise: str = NULL) -> str:
    if condition == TRUE or then == otherwise:
        return then
    if condition == FALSE:
        return otherwise
    return (
        f"CASE WHEN {condition} THEN {then}{'' if otherwise == NULL else f' ELSE {otherwise}'} END"
    )


def all_of(conditions: Iterable[str]) -> str:
    return _joined(conditions, "AND", neutral=TRUE, decisive=FALSE)


def any_of(conditions: Iterable[str]) -> str:
    return _joined(conditions, "OR", neutral=FALSE, decisive=TRUE)


def unless(condition: str) -> str:
    """True where the condition is false or NULL."""
    return {TRUE: FALSE, FALSE: TRUE}.get(condition, f"NOT COALESCE({condition}, FALSE)")


def _joined(conditions: Iterable[str], word: str, *, neutral: str, decisive: str) -> str:
    kept = [condition for condition in dict.fromkeys(conditions) if condition != neutral]
    if decisive in kept:
        return decisive
    return f"({f' {word} '.join(kept)})" if kept else neutral


@dataclass(frozen=True)
class Relation:
    """Something to select from, and the conditions on its rows."""

    source: str
    conditions: tuple[str, ...] = ()

    def where(self, condition: str) -> Self:
        return replace(self, conditions=(*self.conditions, condition))

    def select(self, expressions: Iterable[str], tail: str = "") -> str:
        condition = all_of(self.conditions)
        where = "" if condition == TRUE else f" WHERE {condition}"
        return f"SELECT {', '.join(expressions) or '1'} FROM {self.source}{where} {tail}".rstrip()


def nested(statement: str) -> Relation:
    return Relation(f"({statement}) AS r")


@dataclass
class Aggregation:
    """A GROUP BY under construction. Asking twice for the same thing computes it once."""

    relation: Relation
    keys: Sequence[str]
    likely_keys: Sequence[Sequence[object]] = ()
    """Keys seen in a few rows, which an engine may use to go faster."""
    fence: str = ""
    """A clause that makes the engine compute the inputs once per row."""
    inputs: dict[str, str] = field(default_factory=dict)
    aggregates: list[tuple[Function, str]] = field(default_factory=list)

    def input(self, expression: str) -> str:
        """A name for an expression over the relation's columns."""
        return self.inputs.setdefault(expression, f"v{len(self.inputs)}")

    def add(self, function: Function, argument: str) -> int:
        """Ask for an aggregate over inputs; returns its position after the keys."""
        if (function, argument) not in self.aggregates:
            self.aggregates.append((function, argument))
        return self.aggregates.index((function, argument))

    def sql(self) -> str:
        keys = {f"k{position}": key for position, key in enumerate(self.keys)}
        named = keys | {name: expression for expression, name in self.inputs.items()}
        rows = self.relation.select((f"{x} AS {name}" for name, x in named.items()), self.fence)
        return nested(rows).select(
            [*keys, *(f"{function}({argument})" for function, argument in self.aggregates)],
            f"GROUP BY {', '.join(keys)} LIMIT {MAX_CELLS + 1}" if keys else "",
        )


SEAL = "\0"

_DECODERS: dict[str, Callable[[str], object]] = {
    "bytes": bytes.fromhex,
    "Decimal": Decimal,
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
}


def bound(value: object) -> str:
    kind = type(value).__name__
    if kind in _DECODERS:
        value = [kind, value.hex() if isinstance(value, bytes) else str(value)]
    return f"{SEAL}{json.dumps(value)}{SEAL}"


def render(
    sql: str, placeholder: Callable[[int, object], str], verbatim: Callable[[str], str]
) -> tuple[str, list[object]]:
    """The statement with numbered placeholders, from 1, and the values that they stand for."""
    parts = sql.split(SEAL)
    values = {token: _unsealed(token) for token in parts[1::2]}
    marks = {token: placeholder(n, value) for n, (token, value) in enumerate(values.items(), 1)}
    parts[::2] = [verbatim(text) for text in parts[::2]]
    parts[1::2] = [marks[token] for token in parts[1::2]]
    return "".join(parts), list(values.values())


def _unsealed(token: str) -> object:
    value = json.loads(token)
    return _DECODERS[value[0]](value[1]) if isinstance(value, list) else value

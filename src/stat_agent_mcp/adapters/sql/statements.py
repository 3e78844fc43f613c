"""SQL as plain strings, which can be nested and repeated freely. See ADR 5.

A value, TRUE or FALSE sits in a string as a token between two seals, until `Dialect.render` turns
it into a bound parameter or the engine's own spelling. The seal is the NUL character, which JSON
escapes and which no identifier or caller's SQL may hold.
"""

import datetime as dt
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal, Self

SEAL = "\0"
TRUE, FALSE, NULL = f"{SEAL}TRUE{SEAL}", f"{SEAL}FALSE{SEAL}", "NULL"
OPEN, CLOSE = f"{SEAL}OPEN{SEAL}", f"{SEAL}CLOSE{SEAL}"
"""The brackets of a subquery that depends on nothing outside it."""

Function = Literal["count", "sum", "min", "max"]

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


def unbound(token: str) -> object:
    value = json.loads(token.strip(SEAL))
    return _DECODERS[value[0]](value[1]) if isinstance(value, list) else value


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
    return {TRUE: FALSE, FALSE: TRUE}.get(condition, f"NOT COALESCE({condition}, {FALSE})")


def position_of(conditions: Iterable[str]) -> str:
    """The position, from 0, of the first condition that holds, or NULL."""
    return f"CASE {' '.join(f'WHEN {x} THEN {i}' for i, x in enumerate(conditions))} END"


def lookup(name: str, edges: Sequence[str], answers: Sequence[str]) -> str:
    """A binary search in nested CASEs. Dividing by a width could round 0.3 into the wrong bin."""
    if not edges:
        return answers[0]
    middle = len(edges) // 2
    below = lookup(name, edges[:middle], answers[: middle + 1])
    above = lookup(name, edges[middle + 1 :], answers[middle + 1 :])
    return when(f"{name} < {edges[middle]}", below, above)


def named(prefix: str, expressions: Iterable[str]) -> dict[str, str]:
    """The expressions by numbered names, such as x0 and x1."""
    return {f"{prefix}{position}": x for position, x in enumerate(expressions)}


def aliased(expressions: Mapping[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for name, expression in expressions.items()]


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
    return Relation(f"{OPEN}{statement}{CLOSE} AS r")


@dataclass
class Aggregation:
    """A GROUP BY under construction. Asking twice for the same thing computes it once."""

    relation: Relation
    keys: Sequence[str]
    limit: str
    """The clause that caps the number of groups."""
    likely_keys: Sequence[Sequence[object]] = ()
    """Keys seen in a few rows, which an engine may use to go faster."""
    optimization_fence: str = ""
    """The dialect's, where an input is costly enough to be computed only once for each row."""
    inputs: dict[str, str] = field(default_factory=dict)
    aggregates: list[tuple[Function, str]] = field(default_factory=list)
    shown_keys: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """For some keys, the SQL that gives one back. It runs for each group, not for each row."""

    shared: dict[str, str] = field(default_factory=dict)
    fence_of_shared: str = ""

    def input(self, expression: str) -> str:
        """A name for an expression over the relation's columns."""
        return self.inputs.setdefault(expression, f"v{len(self.inputs)}")

    def share(self, expression: str, fence: str) -> str:
        """A name for an expression over inputs, which many aggregates use and none repeats."""
        self.fence_of_shared = fence
        return self.shared.setdefault(expression, f"d{len(self.shared)}")

    def add(self, function: Function, argument: str) -> int:
        """Ask for an aggregate over inputs; returns its position after the keys."""
        if (function, argument) not in self.aggregates:
            self.aggregates.append((function, argument))
        return self.aggregates.index((function, argument))

    def sql(self) -> str:
        keys = named("k", self.keys)
        inputs = {name: expression for expression, name in self.inputs.items()}
        rows = self.relation.select(aliased(keys | inputs), self.optimization_fence)
        if self.shared:
            shared = aliased({name: expression for expression, name in self.shared.items()})
            rows = nested(rows).select(["r.*", *shared], self.fence_of_shared)
        shown = (self.shown_keys.get(key, str)(name) for name, key in keys.items())
        return nested(rows).select(
            [*shown, *(f"{function}({argument})" for function, argument in self.aggregates)],
            f"GROUP BY {', '.join(keys)} {self.limit}" if keys else "",
        )

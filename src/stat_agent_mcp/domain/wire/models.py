"""Base classes for what crosses the wire, the argument types that hosts send, and their checks."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.names import suggest
from stat_agent_mcp.domain.values import Scalar, to_json

MAX_TEXT_ARGUMENT = 1000

T = TypeVar("T")
_MOST_FAULTS = 5


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Arguments(Model):
    """What a caller sends. Null stands for an argument that was left out."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        accepted = cls.argument_names()
        return {k: v for k, v in given.items() if v is not None or k not in accepted}

    @classmethod
    def flat_model(cls) -> type[BaseModel]:
        """A model with one field for every argument that may be sent."""
        return cls

    @classmethod
    def argument_names(cls) -> list[str]:
        return list(cls.flat_model().model_fields)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _parsed_if_text(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("must be a list, in square brackets") from None


def storable(text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise ValueError("must be valid Unicode without a NUL character")
    return text


def _scalar(value: object) -> Scalar:
    if not isinstance(value, Scalar) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("must be text, a finite number, true or false")
    if len(str(value)) > (MAX_TEXT_ARGUMENT if isinstance(value, str) else 300):
        raise ValueError(f"is too long; text may have {MAX_TEXT_ARGUMENT} characters")
    return storable(value) if isinstance(value, str) else value


def _finite_or_none(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value)


def _is_none(value: object) -> bool:
    return value is None


Integer = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Probability = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_not_boolean)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_ARGUMENT), AfterValidator(storable)]
Many = Annotated[list[T], BeforeValidator(_parsed_if_text)]

Value = Annotated[
    Scalar,
    PlainValidator(_scalar),
    WithJsonSchema({"type": "string"}, mode="validation"),
    WithJsonSchema({"type": ["string", "number", "boolean"]}, mode="serialization"),
]
"""A data value: declared as a string, because hosts reject unions, and taken as any scalar."""

Figure = Annotated[float | None, BeforeValidator(_finite_or_none)]
"""A computed number, null where it is unbounded or undefined."""

Sparse = Annotated[T | None, Field(exclude_if=_is_none)]
"""A reply field that is left out where it does not apply."""


A = TypeVar("A", bound=Arguments)


def parse(model: type[A], given: Mapping[str, object], taker: str, also: Iterable[str] = ()) -> A:
    """`taker` is the tool or test meant, and `also` the arguments it takes besides the model's."""
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        known = [*model.argument_names(), *also]
        faults = [_sentence(fault, known, taker) for fault in error.errors()[:_MOST_FAULTS]]
        raise invalid_request(" ".join(faults)) from None


def _sentence(fault: ErrorDetails, known: list[str], taker: str) -> str:
    argument = ".".join(str(to_json(part)) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        hint = suggest(argument, known) if len(fault["loc"]) == 1 else ""
        return f"{taker} takes no argument {argument}. {hint}".strip()
    if fault["type"] == "missing":
        return f"{taker} needs the argument {argument}."
    reason = fault["msg"].removeprefix("Value error, ").replace(" after validation", "")
    return f"{argument}: {reason}." if argument else f"{reason}."

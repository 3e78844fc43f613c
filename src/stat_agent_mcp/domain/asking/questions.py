"""A question in plain language, and how much a text has to do with it."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from stat_agent_mcp.domain.wire.models import storable

Question = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2000),
    AfterValidator(storable),
    Field(description="The question, in any language."),
]

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PLURAL_ENDING = re.compile(r"(?<=\w\w)(ies|es|s|e|y)$")


def stems(text: str) -> list[str]:
    """Its words, such that `Categories` meets `product_category`."""
    return [_PLURAL_ENDING.sub("", x) for x in _WORD.findall(_HUMP.sub(" ", text).casefold())]


def overlap(name: str, wanted: set[str]) -> float:
    """The share of a name's words that are wanted."""
    words = set(stems(name))
    return len(words & wanted) / (len(words) or 1)


def mentions(text: str, phrase: str) -> bool:
    words = " ".join(stems(phrase))
    return bool(words) and f" {words} " in f" {' '.join(stems(text))} "

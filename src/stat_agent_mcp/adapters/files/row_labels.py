"""Whether a first cell with nothing beside it could still name a row."""

import re
from collections.abc import Callable

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.staging import cell_names, cleaned

_ROWS_TO_COMPARE = 2000
_MOST_WORDS = 7
_LINKS = {"and", "&", "of", "the", "de", "del", "da", "du", "la", "van", "von", "der", "upon"}
_DIGITS = re.compile("[0-9]+")
_NAME_WORD = re.compile(r"\(?[^\W\d_][^\d:=]*")


def like_the_rest(conversion: Conversion, width: int, rows: str) -> Callable[[str], bool]:
    """True of `Dose 3` beside `Dose 1`, and of `Isle of Man` in a column of names."""
    first, *others = cell_names(width)
    found = conversion.fetch(
        f"SELECT {cleaned(first)} FROM (FROM {rows} LIMIT {_ROWS_TO_COMPARE}) "
        f"WHERE trim(concat({', '.join(others)})) <> ''"
    )
    labels = [label for (label,) in found if label]
    shapes = {_DIGITS.sub("0", label) for label in labels}
    names = set(filter(_is_name, labels))
    are_names = len(names) * 2 > len(labels)
    return lambda text: _DIGITS.sub("0", text) in shapes or (are_names and _is_name(text))


def _is_name(text: str) -> bool:
    words = text.split()
    return len(words) <= _MOST_WORDS and all(
        word in _LINKS or (_NAME_WORD.fullmatch(word) and not word.islower()) for word in words
    )

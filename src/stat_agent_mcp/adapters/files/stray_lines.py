"""Lines that hold one cell and are no row: a log message, a heading, a note under the table."""

import re
from typing import NamedTuple

from stat_agent_mcp.adapters.files.conversion import Conversion, literal
from stat_agent_mcp.adapters.files.extra_rows import MOST_TOTALS, is_phrase
from stat_agent_mcp.adapters.files.row_labels import like_the_rest
from stat_agent_mcp.adapters.files.staging import cell_names, cleaned
from stat_agent_mcp.domain.values import is_missing_word

_WORD = re.compile(r"[^\W\d_]{2}|[-=_*]{3}|=")
_MARKER = re.compile("error|warning|timeout|end|eof|notes?|continued", re.IGNORECASE)
_CELLS_TO_TRY_FIRST = 4
_MOSTLY = 0.9


class Strays(NamedTuple):
    certain: dict[int, str]
    doubtful: list[str]
    """Each would be a group of its own, with nothing else in its row."""


def stray_lines(conversion: Conversion, width: int, rows: str, unseparated: set[int]) -> Strays:
    """`Bern` alone may be a row whose other cells are missing, so it must also be out of place."""
    if width == 1:
        return Strays({}, [])
    first, *others = cell_names(width)
    is_quickly_lone = " AND ".join(f"{x} IS NULL" for x in others[:_CELLS_TO_TRY_FIRST])
    is_lone = f"if({is_quickly_lone}, trim(concat({', '.join(others)})) = '', false)"
    found = conversion.fetch(
        f"SELECT position, {cleaned(first)} FROM {rows} WHERE {is_lone} "
        f"AND try_cast({first} AS DOUBLE) IS NULL AND {first} IS NOT NULL LIMIT {MOST_TOTALS + 1}"
    )
    lone = {n: x for n, x in found if x and _WORD.search(x) and not is_missing_word(x)}
    if not lone or len(found) > MOST_TOTALS:
        return Strays({}, [])
    texts = ", ".join(map(literal, set(lone.values())))
    [(count, distinct, figures, phrases, last, known)] = conversion.fetch(
        "SELECT count(x), count(DISTINCT x), count_if(regexp_matches(x, '^[-+$€£]?[0-9]')), "
        f"count_if(contains(x, ' ')), max(position), list(DISTINCT x) FILTER (x IN ({texts})) "
        f"FROM (SELECT position, {cleaned(first)} AS x FROM {rows} WHERE NOT {is_lone})"
    )
    if not count:
        return Strays({}, [])
    lone = {n: text for n, text in lone.items() if text not in (known or ())}
    is_category, is_wordy = distinct * 2 <= count, phrases * 2 > count
    is_usual = like_the_rest(conversion, width, rows)
    lone = {n: x for n, x in lone.items() if not is_usual(x) or _MARKER.fullmatch(x)}
    is_noted = any(is_phrase(text) for n, text in lone.items() if n > last)

    def is_stray(position: int, text: str) -> bool:
        if figures >= _MOSTLY * count and not text[0].isdigit():
            return True
        if _MARKER.fullmatch(text) and (is_category or position in unseparated):
            return True
        if is_phrase(text) and (is_category or not is_wordy):
            return True
        if position > last and is_noted and not is_wordy:
            return True
        return is_category and (position in unseparated or (position > last and width > 2))

    certain = {n: text for n, text in sorted(lone.items()) if is_stray(n, text)}
    return Strays(certain, [x for n, x in lone.items() if is_category and n not in certain])

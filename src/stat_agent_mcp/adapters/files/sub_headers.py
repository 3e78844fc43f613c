"""The second and third header rows of survey exports, and rows of units."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from stat_agent_mcp.adapters.files.conversion import Conversion, column_names
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.values import is_missing_word, number_of

Row = Sequence[str]

_ANSWER_TYPES = {"Response", "Open-Ended Response"}
_RESPONDENT = re.compile("respondent[ _]?id", re.IGNORECASE)
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_FIGURE = re.compile(r"[-+$€£]?[0-9][0-9.,:/ %-]*")
_FEWEST_ROWS = 3


def count(header: Row, body: Sequence[Row]) -> int:
    """How many rows beneath the header belong to it."""
    for number, row in enumerate(body[:2], 1):
        if any(map(_IMPORT_ID.match, row)):
            return number
    return int(are_answer_types(header, body) or _describes_the_columns(header, body))


def are_answer_types(header: Row, body: Sequence[Row]) -> bool:
    """SurveyMonkey's second row, which gives each question's options or the word Response."""
    if not body or not any(body[0]) or sum(map(bool, header)) < 2:
        return False
    row, rest = body[0], body[1:]
    if _RESPONDENT.fullmatch(header[0]) and not row[0] and all(x[0] for x in rest if any(x)):
        return all(
            number_of(x) is None for x, y in zip(row, header, strict=False) if y and x
        ) or bool(_ANSWER_TYPES.intersection(row))
    typed = [n for n, x in enumerate(row) if x in _ANSWER_TYPES and x not in _column(rest, n)]
    is_under_a_question = any(header[n].endswith("?") for n in typed if n < len(header))
    return len(typed) > 1 or is_under_a_question


def read(conversion: Conversion, header: Row, rows: Sequence[Row]) -> list[str]:
    """The columns' names. The questions' wording stays, in those or in the comments."""
    below = [*rows[0], *[""] * len(header)][: len(header)]
    if are_answer_types(header, rows):
        names = column_names(conversion, _joined(header, below))
    else:
        names = column_names(conversion, header)
        conversion.comments |= {
            name: text
            for name, text in zip(names, below, strict=True)
            if text and text != name and not (_IMPORT_ID.match(text) or is_secret(name))
        }
    texts = conversion.shown([" ".join(filter(None, row)) for row in rows])
    conversion.warn(f"Skipped as part of the header, and kept in names or comments: {texts}.")
    return names


def _joined(header: Row, below: Row) -> list[str]:
    """A question with several columns is written above the first of them only."""
    names, question = [], ""
    for own, option in zip(header, below, strict=True):
        question = own or (question if option else "")
        is_option = option and option not in _ANSWER_TYPES
        names.append(" - ".join(filter(None, (question, option))) if is_option else question)
    return names


def _describes_the_columns(header: Row, body: Sequence[Row]) -> bool:
    """Words that never recur, of which several stand above figures, ask, or repeat the name."""
    if len(body) <= _FEWEST_ROWS or list(body[0]) == list(header):
        return False
    row, rest = body[0], body[1:]
    elsewhere = {cell for other in rest for cell in other}
    cells = [(n, x, name) for n, (x, name) in enumerate(zip_longest(row, header)) if x]
    if any(x in elsewhere or is_missing_word(x) or _FIGURE.fullmatch(x) for _, x, _ in cells):
        return False
    telling = {x for n, x, name in cells if _is_telling(x, name or "", _column(rest, n))}
    return len(telling) > 1


def _is_telling(cell: str, name: str, column: Sequence[str]) -> bool:
    if cell.replace(" ", "").casefold() == name.replace(" ", "").casefold():
        return True
    if cell.endswith("?"):
        return not any(other.endswith("?") for other in column)
    has_figures = len(column) >= _FEWEST_ROWS and all(map(_FIGURE.fullmatch, column))
    return has_figures and not re.search("[0-9]", cell[:2])  # <0.1 is a measurement.


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [x for row in rows if index < len(row) and (x := row[index]) and not is_missing_word(x)]

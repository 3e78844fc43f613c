"""The second and third header rows of survey exports, and rows of units."""

import re
from collections import Counter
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
_QUESTION_CODE = re.compile("Q(ID)?[0-9][0-9_.]*")
_RULE = re.compile("[-=]+")
_NO_MEASUREMENT = re.compile(
    "absent|ill|sick|excused|missing|unknown|none|refused|declined|pending|withdrawn|failed|error"
    r"|dn[fsq]|tb[acd]|n\.[ad]\.|nd|bdl|(not|no|below|did not) .*",
    re.IGNORECASE,
)
_FEWEST_ROWS, _FEWEST_ANSWERS, _FEWEST_WORDS = 3, 8, 3


def count(header: Row, body: Sequence[Row]) -> int:
    """How many rows beneath the header belong to it."""
    for number, row in enumerate(body[:2], 1):
        if any(map(_IMPORT_ID.match, row)):
            return number
    if body and all(map(_RULE.fullmatch, body[0])) and any(len(x) > 2 for x in body[0]):
        return 1  # A database's command line underlines the names.
    return int(are_answer_types(header, body) or _describes_the_columns(header, body))


def heads_a_survey(row: Row, below: Sequence[Row]) -> bool:
    """Whether the rows beneath prove it the header, however like a title it looks."""
    ids = max((sum(bool(_IMPORT_ID.match(x)) for x in other) for other in below[:2]), default=0)
    return 1 < ids <= sum(map(bool, row)) or are_answer_types(row, below)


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
    if _FIGURE.fullmatch(row[0]):
        return False
    has_no_id = not row[0] and len(_column(rest, 0)) == sum(map(any, rest)) >= _FEWEST_ROWS
    is_untyped = has_no_id and any(x and not y for x, y in zip(row, header, strict=False))
    if is_untyped and _describes_the_columns(header, body):
        return True
    return len(typed) > 1 or is_under_a_question or (bool(typed) and has_no_id)


def read(conversion: Conversion, header: Row, body: Sequence[Row]) -> list[str]:
    """The columns' names. The questions' wording stays, in those or in the comments."""
    rows = body[: count(header, body)]
    below = [*rows[0], *[""] * len(header)][: len(header)]
    if are_answer_types(header, body):
        names = column_names(conversion, _joined(header, below))
    else:
        names = column_names(conversion, header)
        conversion.comments |= {
            name: text
            for name, text in zip(names, below, strict=True)
            if text not in ("", name)
            and not (_IMPORT_ID.match(text) or _RULE.fullmatch(text) or is_secret(name))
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
    row, rest = body[0], [other for other in body[1:] if any(other)]
    elsewhere = {cell for other in rest for cell in other}
    cells = [(n, x, name or "") for n, (x, name) in enumerate(zip_longest(row, header)) if x]
    if any(
        is_missing_word(x) or _FIGURE.fullmatch(x) or (x in elsewhere and not _repeats(x, name))
        for _, x, name in cells
    ):
        return False
    blanks = [_column(rest, n) for n, x in enumerate(row) if not x]
    has_a_hole = any(len(x) == len(rest) >= _FEWEST_ROWS for x in blanks)
    has_no_id = any(len(set(x)) == len(rest) >= _FEWEST_ANSWERS for x in blanks)
    telling = [x for n, x, name in cells if _is_telling(x, name, _column(rest, n), has_no_id)]
    return len(set(telling)) > 1 or (has_a_hole and 0 < len(telling) == len(cells))


def _is_telling(cell: str, name: str, column: Sequence[str], has_no_id: bool) -> bool:
    if _repeats(cell, name):
        return cell not in column
    if cell.endswith("?"):
        return not any(other.endswith("?") for other in column)
    if _NO_MEASUREMENT.fullmatch(cell):
        return False
    if len(column) >= _FEWEST_ROWS and all(map(_FIGURE.fullmatch, column)):
        return not re.search("[0-9]", cell[:2])  # <0.1 is a measurement.
    if len(column) < _FEWEST_ANSWERS or min(Counter(column).values()) < 2:
        return False
    is_sentence = len(cell.split()) >= _FEWEST_WORDS and len(cell) > max(map(len, column))
    return has_no_id or is_sentence or bool(_QUESTION_CODE.fullmatch(name))


def _repeats(cell: str, name: str) -> bool:
    return cell.replace(" ", "").casefold() == name.replace(" ", "").casefold()


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [x for row in rows if index < len(row) and (x := row[index]) and not is_missing_word(x)]

"""Which character parts the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

_SEPARATORS = ("\t", ";", "|", ",")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_LONE_NUMBER = re.compile(r"-?[0-9.]+(,[0-9]+)?|NA|")
_COMMENT = re.compile(r"#[ #=-]|#\s*$")
_REGULAR_SHARE = 0.8


def declared_separator(line: str) -> str | None:
    """The separator that Excel's `sep=;` line names."""
    match = _DECLARATION.fullmatch(line.strip("\r\n "))
    return match[1] if match else None


def likely_separator(lines: Sequence[str], *, may_be_spaces: bool) -> str:
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not _COMMENT.match(line)] or lines
    if _is_one_column_of_decimal_commas(lines):
        return ";"
    best = max(_SEPARATORS, key=lambda separator: _fit(lines, separator))
    if best != "," and _is_one_column_of_lists(lines, best):
        return ","
    if _fit(lines, best)[0] * 2 > len(lines):
        return best
    is_from_r = bool(lines) and '" "' in lines[0]
    if (may_be_spaces or is_from_r) and _is_split_by_spaces([line.strip() for line in lines]):
        return " "
    return best if _fit(lines, best)[0] > 1 or _fit(lines[:1], best)[0] else ","


def _fit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows the separator splits, and how many of those it splits alike."""
    if separator == ",":
        lines = [_DECIMAL_COMMA.sub("", x) if re.search("[;\t|]", x) else x for x in lines]
    widths: Counter[int] = Counter()
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += len(row) > 1
    except csv.Error:
        return 0, 0
    return widths.total(), max(widths.values(), default=0)


def _is_split_by_spaces(lines: Sequence[str]) -> bool:
    """Whether spaces give rows of one width, apart from R's header, which omits the row names."""
    rows = lines[1:] if lines and '" "' in lines[0] else lines
    return _fit(rows, " ")[1] == len(rows)


def _is_one_column_of_decimal_commas(lines: Sequence[str]) -> bool:
    return (
        any("," in line for line in lines)
        and not any(separator in lines[0] for separator in _SEPARATORS)
        and all(_LONE_NUMBER.fullmatch(line.strip()) for line in lines[1:])
    )


def _is_one_column_of_lists(lines: Sequence[str], separator: str) -> bool:
    """Answers such as `price;slow` under a header of one cell, and not a table under a title."""
    rows = [line.strip().split(separator) for line in lines]
    split = [n for n, row in enumerate(rows) if len(row) > 1]
    if not split or not split[0] or any('"' in lines[n] for n in split):
        return False
    is_answer = any(
        [cell] in rows[1:] for cell in rows[split[0]] if not _LONE_NUMBER.fullmatch(cell)
    )
    widths = Counter(map(len, rows[split[0] : split[-1] + 1]))
    is_irregular = max(widths.values()) < _REGULAR_SHARE * widths.total()
    recurs = any(cell in rows[n] for cell in rows[split[0]] if cell for n in split[1:])
    moves = any(
        cell in rows[n][:place] + rows[n][place + 1 :]
        for place, cell in enumerate(rows[split[0]])
        for n in split[1:]
        if cell
    )
    is_all_words = not any(re.search("[0-9]", lines[n]) for n in split)
    is_list = is_all_words and split[0] == 1 and (is_irregular or moves)
    return is_answer or is_list or (is_irregular and recurs)

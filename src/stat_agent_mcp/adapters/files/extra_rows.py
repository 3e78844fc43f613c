"""Finding rows that may be no observations: footers, repeated headers and totals."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from stat_agent_mcp.adapters.files.conversion import Conversion, literal
from stat_agent_mcp.adapters.files.row_labels import like_the_rest
from stat_agent_mcp.adapters.files.staging import cell_names, trimmed
from stat_agent_mcp.adapters.files.survey import is_missing_word
from stat_agent_mcp.domain.values import PADDING

MOST_TOTALS = 1000
_TAIL_ROWS = 30
_LONGEST_LABEL = 200
_TELLING_COLUMNS = 10
_ROUNDING = 1e-3
_FEWEST_ADDENDS = 3

_TOTAL = (
    "(grand |sub[- ]?|sous[- ])?totals?|total général|totale|totaal|totalt|sum|summe|suma|soma"
    "|gesamt(summe|ergebnis)?|zwischensumme|insgesamt|razem|итого|всего|[合总總小][计計]"
)
_LABEL = f"({_TOTAL})([ :(][^\x1f]{{0,40}})?|[^\x1f]{{1,40}} (sub)?total:?"
_PLAIN_TOTAL = re.compile(f"({_TOTAL}):?", re.IGNORECASE)
_SUMMARY = re.compile(
    f"({_TOTAL}|overall|mean|average|avg|median|count|s\\.?d\\.?):?", re.IGNORECASE
)
_REMARK = re.compile(
    r"((sources?|notes?|exported|generated|printed|created)\b.*|.*:)", re.IGNORECASE
)
_NOTE = re.compile(r"[*©†]|(sources?|notes?):", re.IGNORECASE)
# `New York` alone in a row may be data, so a footer needs a third word, a figure or a colon.
_PHRASE = re.compile(
    r"[#*©].*|[-=_`]{3,}|[nN] ?= ?\d.*|(?=.*[^\W\d_]{2})(.*[:=].*|(?=.*\d).* .*|.* .* .*)",
    re.DOTALL,
)

Numbers = Sequence[float | None]


@dataclass(frozen=True)
class TotalLabel:
    """A cell that reads like the heading of a total, and the first rows that hold it."""

    text: str
    count: int
    positions: list[int]

    @property
    def is_plain(self) -> bool:
        return is_plain_total(self.text)

    @property
    def is_grand(self) -> bool:
        """It need not add up, since a count of distinct users does not."""
        return self.count == 1 and self.text.lower().rstrip(":") == "grand total"


def is_plain_total(text: str) -> bool:
    return bool(_PLAIN_TOTAL.fullmatch(text))


def is_phrase(text: str) -> bool:
    return bool(_PHRASE.fullmatch(text) or _REMARK.fullmatch(text))


def footers(conversion: Conversion, width: int, rows: str) -> dict[int, str]:
    """The remarks and summaries that end the table."""
    tail = f"SELECT position FROM {rows} ORDER BY 1 DESC LIMIT {_TAIL_ROWS}"
    query = f"FROM {rows} WHERE position >= (SELECT min(position) FROM ({tail})) ORDER BY 1 DESC"
    found: dict[int, str] = {}
    for position, *row in conversion.fetch(query):
        filled = _filled(row)
        if not any(
            _ends_table(conversion, n, cell, len(filled), width) for n, cell in filled.items()
        ):
            break
        is_lone = width > 1 and filled.keys() == {0} and is_phrase(filled[0])
        is_lone = is_lone and not (_REMARK.fullmatch(filled[0]) or _SUMMARY.fullmatch(filled[0]))
        if is_lone and like_the_rest(conversion, width, rows)(filled[0]):
            break
        found[position] = " ".join(filled.values())
    return dict(sorted(found.items()))


def repeated_headers(conversion: Conversion, names: Sequence[str], rows: str) -> list[int]:
    if len(names) == 1:
        return []
    cells, header = ", ".join(cell_names(len(names))), ", ".join(map(literal, names))
    same = f"c0 = {literal(names[0])} AND [{cells}] = [{header}]"
    return [
        position for (position,) in conversion.fetch(f"SELECT position FROM {rows} WHERE {same}")
    ]


def other_header(conversion: Conversion, numbers: dict[str, str], rows: str) -> str | None:
    """A row with a word in each of several columns of numbers, such as one that gives units."""
    if len(numbers) < 2:
        return None
    is_wordy = " AND ".join(
        f"{cell} IS NOT NULL AND {number} IS NULL AND NOT {is_missing_word(cell)}"
        for cell, number in list(numbers.items())[:_TELLING_COLUMNS]
    )
    found = conversion.fetch(f"SELECT * EXCLUDE position FROM {rows} WHERE {is_wordy} LIMIT 1")
    return " ".join(_filled(found[0]).values()) if found else None


def total_labels(conversion: Conversion, columns: Sequence[str], rows: str) -> list[TotalLabel]:
    if not columns:
        return []
    short = ", ".join(f"if(strlen({cell}) <= {_LONGEST_LABEL}, {cell}, '')" for cell in columns)
    line = f"concat_ws(chr(31), '', {short}, '')"
    pattern = literal(f"(?i)\x1f *({_LABEL}) *\x1f")
    label, positions = f"regexp_extract({line}, {pattern}, 1)", f"min(position, {MOST_TOTALS})"
    found = conversion.fetch(
        f"SELECT trim({label}), count(*), {positions} FROM {rows} "
        f"WHERE regexp_matches({line}, {pattern}) GROUP BY 1 ORDER BY 3 LIMIT {MOST_TOTALS}"
    )
    return [TotalLabel(*row) for row in found]


def unlabelled(conversion: Conversion, first_cell: str, rows: str) -> list[int]:
    """The rows whose first cell is blank, if they are few enough to be totals."""
    query = f"SELECT position FROM {rows} WHERE {first_cell} IS NULL LIMIT {MOST_TOTALS + 1}"
    found = [position for (position,) in conversion.fetch(query)]
    return found if len(found) <= MOST_TOTALS else []


def _filled(row: Sequence[str | None]) -> dict[int, str]:
    cells = ((cell or "").strip(PADDING) for cell in row)
    return {index: cell for index, cell in enumerate(cells) if cell}


def _ends_table(conversion: Conversion, index: int, cell: str, filled: int, width: int) -> bool:
    is_lone_phrase = filled == 1 < width and _PHRASE.fullmatch(cell)
    is_remark = index == 0 and filled <= 2 and (is_lone_phrase or _REMARK.fullmatch(cell))
    is_remark = is_remark or (filled == 1 < width and _NOTE.match(cell))
    is_summary = _PLAIN_TOTAL.fullmatch(cell) or (index == 0 and _SUMMARY.fullmatch(cell))
    if not (is_remark or is_summary):
        return False
    # What recurs in its column is a category, such as a rating of "Average".
    uses = conversion.fetch(
        f"SELECT count(*) FROM cells WHERE {trimmed(f'c{index}')} = {literal(cell)}"
    )
    return bool(uses[0][0] == 1)


def adding_up(
    conversion: Conversion, numbers: Sequence[str], rows: str, suspects: Collection[int]
) -> set[int]:
    """The suspects that sum a run of rows just above them, just below them, or the whole table."""
    if not numbers or not suspects:
        return set()
    order = sorted(suspects)
    marks = f"(SELECT unnest({order}::BIGINT[]) AS mark)"
    sums = ", ".join(f"sum({number})" for number in numbers)
    found = conversion.fetch(
        f"SELECT coalesce(mark, -1), position IS NOT DISTINCT FROM mark, {sums} "
        f"FROM {rows} ASOF LEFT JOIN {marks} ON position >= mark GROUP BY ALL"
    )
    own = {mark: values for mark, is_own, *values in found if is_own}
    below = {mark: values for mark, is_own, *values in found if not is_own}
    whole = [sum(value or 0 for value in column) for column in zip(*below.values(), strict=True)]
    return {
        mark
        for previous, mark in zip([-1, *order], order, strict=False)
        if any(
            _agree(own[mark], run) for run in (below.get(previous), below.get(mark), whole) if run
        )
    }


def sums_the_rest(conversion: Conversion, numbers: Sequence[str], rows: str, last: int) -> bool:
    """Whether each number of the last row is its column's sum. Without a label, all must be."""
    if not numbers:
        return False
    [own] = conversion.fetch(f"SELECT {', '.join(numbers)} FROM {rows} WHERE position = {last}")
    for number, value in zip(numbers, own, strict=True):
        if value is not None:
            [(total, addends)] = conversion.fetch(
                f"SELECT sum(x), count(nullif(x, 0)) "
                f"FROM (SELECT {number} AS x FROM {rows} WHERE position < {last})"
            )
            if addends < _FEWEST_ADDENDS or not math.isclose(value, total, rel_tol=_ROUNDING):
                return False
    return any(own)


def _agree(own: Numbers, sums: Numbers) -> bool:
    """Half is enough, since a totals row may also hold a year or an average."""
    pairs = [(value, total or 0) for value, total in zip(own, sums, strict=True) if value]
    agreeing = sum(math.isclose(value, total, rel_tol=_ROUNDING) for value, total in pairs)
    return 0 < agreeing * 2 >= len(pairs)

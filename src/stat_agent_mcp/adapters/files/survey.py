"""A survey of how every cell is spelled. No type is ever judged from a sample."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import compress

from stat_agent_mcp.adapters.files.conversion import Conversion, literal
from stat_agent_mcp.adapters.files.staging import cell_names, cleaned
from stat_agent_mcp.domain.values import BOOLEAN_WORDS, MISSING_WORDS


class Spelling(IntEnum):
    WHOLE = auto()
    LONG = auto()  # Whole, with more digits than a double holds.
    CODE = auto()  # 00123, or too long for any integer type.
    SPACED = auto()  # 1 250
    POINT = auto()  # 1.25
    POINT_GROUPED = auto()  # 1,250.5
    POINT_OR_THOUSANDS = auto()  # 1.250
    COMMA = auto()  # 1,25
    COMMA_GROUPED = auto()  # 1.250,5
    COMMA_OR_THOUSANDS = auto()  # 1,250
    ISO_DATE = auto()
    ISO_MOMENT = auto()
    ISO_OFFSET = auto()  # 2024-01-31 09:30:00 -0400
    OTHER_DATE = auto()
    CLOCK = auto()  # 09:30:00, which may be a time of day.
    SHORT_CLOCK = auto()  # 00:02:35
    DURATION = auto()  # 25:30:00, or 1 day, 1:30:00
    BOOLEAN = auto()
    MISSING = auto()
    WORD = auto()


NUMBERS = frozenset(spelling for spelling in Spelling if spelling <= Spelling.COMMA_OR_THOUSANDS)
GAPS = " '’\u00a0\u202f\u2009"
CURRENCIES = "$€£¥₹"

_SHORT_COLUMN = 20_000
_LONGEST_NUMBER = 100
_EXPONENT = "([eE][+-]?[0-9]{1,3})?"
_LEAD = "[1-9][0-9]{0,2}"
_NUMBER_PATTERNS = {
    Spelling.WHOLE: "0|[1-9][0-9]{0,14}",
    Spelling.POINT_OR_THOUSANDS: rf"{_LEAD}\.[0-9]{{3}}",
    Spelling.POINT: rf"((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+){_EXPONENT}|"
    "[1-9][0-9]*[eE][+-][0-9]{1,3}",
    Spelling.COMMA_OR_THOUSANDS: f"{_LEAD},[0-9]{{3}}",
    Spelling.COMMA: f"[0-9]*,[0-9]+{_EXPONENT}",
    Spelling.SPACED: f"{_LEAD}([{GAPS}][0-9]{{3}}){{1,4}}",
    Spelling.POINT_GROUPED: rf"{_LEAD}(,[0-9]{{2}})*([,{GAPS}][0-9]{{3}}){{1,4}}(\.[0-9]+)?",
    Spelling.COMMA_GROUPED: rf"{_LEAD}([.{GAPS}][0-9]{{3}}){{1,4}}(,[0-9]+)?",
}
_ISO_TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6}0*)?(Z|\+00(:?00)?)?)?"
_ISO = f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({_ISO_TIME})?"
OFFSET = r" ?(Z|UTC|GMT|([+-])([01][0-9]):?([0-5][0-9])?)"
_ISO_OFFSET = (
    rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ][0-9]{{2}}:[0-9]{{2}}(:[0-9.]{{2,12}})?{OFFSET}"
)
DURATION = r"(?:(-?[0-9]{1,9}) days?,? \+?)?(-?)([0-9]{1,9}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)"
ONE_DECIMAL, PADDED_DECIMAL, HUNDREDTHS = r"\.[1-9]$", r"\.[1-9]0$", r"\.0[0-9]"
_FRACTIONS = (ONE_DECIMAL, PADDED_DECIMAL, HUNDREDTHS)
_OTHER_DATE = (
    "([0-9]{1,4}[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} [0-9]{1,2}, )[0-9]{1,4}"
    "( [0-9]{1,2}:[0-9]{2}(:[0-9]{2})?( [AP]M)?)?"
)
_UNIT = rf"^([-+−(]?)[{CURRENCIES}][ \x{{a0}}]?|[ \x{{a0}}\x{{202f}}]?[%{CURRENCIES}](\)?)$"


@dataclass
class ColumnSurvey:
    """What one column holds."""

    counts: Counter[Spelling] = field(default_factory=Counter)
    examples: dict[Spelling, str] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)
    """The currency or percent sign of each number, which is empty for one that has none."""
    symbol_example: str | None = None
    """A number with a unit or an unusual minus, such as $5, −5, (5.00) or 5.00-."""
    is_untidy: bool = False
    """Whether any cell is padded, or spells an accent as a character of its own."""
    fractions: set[str] = field(default_factory=set)
    """Which of the patterns for 2.1, 2.10 and 2.05 occur, since they tell versions from amounts."""

    @property
    def spellings(self) -> set[Spelling]:
        return set(self.counts) - {Spelling.MISSING}

    @property
    def share_of_numbers(self) -> float:
        present = self.counts.total() - self.counts[Spelling.MISSING]
        return sum(self.counts[spelling] for spelling in NUMBERS) / (present or 1)

    def example(self, spellings: set[Spelling] | frozenset[Spelling]) -> str:
        return self.examples[min(spellings & self.spellings)]


def survey(conversion: Conversion, width: int, rows: str) -> list[ColumnSurvey]:
    columns = [ColumnSurvey() for _ in range(width)]
    batches = _batches(conversion, width, rows)
    found = [row for batch in batches for row in conversion.fetch(_survey(batch))]
    for index, code, unit, is_untidy, count, example, *has_fractions in found:
        column, spelling = columns[index], Spelling(abs(code))
        column.counts[spelling] += count
        column.examples.setdefault(spelling, example)
        column.is_untidy |= is_untidy
        column.fractions.update(compress(_FRACTIONS, has_fractions))
        if spelling in NUMBERS:
            column.units.add(unit)
            column.symbol_example = example if code < 0 else column.symbol_example
    return columns


def without_symbols(cell: str) -> str:
    """SQL for a number without its unit, and with a plain minus."""
    bare = rf"replace(regexp_replace({cell}, {literal(_UNIT)}, '\1\2'), '−', '-')"
    return rf"regexp_replace({bare}, '^\(([0-9].*[.,].*)\)$|^([0-9].*[.,].*)-$', '-\1\2')"


def number_spelling(cell: str, otherwise: str = "NULL") -> str:
    cases = " ".join(
        f"WHEN {_matches(cell, f'[+-]?({pattern})')} THEN {spelling}"
        for spelling, pattern in _NUMBER_PATTERNS.items()
    )
    fits = f"{_matches(cell, '[+-]?[1-9][0-9]*')} AND try_cast({cell} AS BIGINT) IS NOT NULL"
    return (
        f"CASE {cases} WHEN {_matches(cell, '[+-]?[0-9]+')} "
        f"THEN if({fits}, {Spelling.LONG}, {Spelling.CODE}) ELSE {otherwise} END"
    )


def is_spelled_as(cell: str, family: set[Spelling]) -> str:
    """SQL that holds only for an unpadded cell of these spellings. It is quicker than a survey."""
    if family == {Spelling.WHOLE, Spelling.LONG}:
        return f"CAST(try_cast({cell} AS BIGINT) AS VARCHAR) = {cell}"
    if family == {Spelling.BOOLEAN}:
        return _is_among(cell, tuple(BOOLEAN_WORDS))
    if family == {Spelling.ISO_DATE}:
        return f"strlen({cell}) = 10 AND CAST(try_cast({cell} AS DATE) AS VARCHAR) = {cell}"
    if Spelling.ISO_MOMENT in family:
        is_real = f"try_cast({cell} AS TIMESTAMP) IS NOT NULL"
        return f"strlen({cell}) <= {_LONGEST_NUMBER} AND {_matches(cell, _ISO)} AND {is_real}"
    patterns = (
        ["[0-9]+"] if Spelling.CODE in family else [_NUMBER_PATTERNS[x] for x in sorted(family)]
    )
    number = _matches(cell, f"[+-]?({'|'.join(patterns)})")
    return f"strlen({cell}) <= {_LONGEST_NUMBER} AND {number}" if family else "false"


def is_no_number(cell: str) -> str:
    return f"if({cell} BETWEEN 'A' AND '~', true, abs({_spelling(cell)}) > {max(NUMBERS)})"


def is_missing_word(cell: str) -> str:
    return _is_among(cell, MISSING_WORDS)


def _batches(conversion: Conversion, width: int, rows: str) -> list[str]:
    """Long columns are quicker one by one. Short ones are stacked, to compile each pattern once."""
    names = cell_names(width)
    if conversion.fetch("SELECT count(*) FROM cells")[0][0] > _SHORT_COLUMN:
        return [f"SELECT {n} AS index, {name} AS raw FROM {rows}" for n, name in enumerate(names)]
    cells = ", ".join(names)
    return [f"SELECT unnest(range({width})) AS index, unnest([{cells}]) AS raw FROM {rows}"]


def _survey(batch: str) -> str:
    cells = f"SELECT index, raw, {cleaned('raw')} AS cell FROM ({batch}) WHERE raw IS NOT NULL"
    unit = f"if(code < 0, regexp_extract(cell, '[%{CURRENCIES}]'), '')"
    fractions = ", ".join(
        f"bool_or(if(code = {Spelling.POINT}, regexp_matches(cell, '{x}'), false))"
        for x in _FRACTIONS
    )
    return (
        f"SELECT index, code, {unit}, raw IS DISTINCT FROM cell, count(*), min(cell), {fractions} "
        f"FROM (SELECT *, {_spelling('cell')} AS code FROM ({cells})) GROUP BY ALL ORDER BY ALL"
    )


def _spelling(cell: str) -> str:
    """SQL for a cell's spelling, negated for a number with symbols. Cheap tests come first."""
    word = (
        f"CASE WHEN {is_missing_word(cell)} THEN {Spelling.MISSING} "
        f"WHEN {_is_among(cell, tuple(BOOLEAN_WORDS))} THEN {Spelling.BOOLEAN} "
        f"WHEN {_matches(cell, _OTHER_DATE)} THEN {Spelling.OTHER_DATE} ELSE {Spelling.WORD} END"
    )
    iso = (
        f"CASE WHEN try_cast({cell} AS TIMESTAMP) IS NULL THEN {Spelling.WORD} "
        f"WHEN strlen({cell}) = 10 THEN {Spelling.ISO_DATE} ELSE {Spelling.ISO_MOMENT} END"
    )
    offset = (
        f"if(try_cast(regexp_replace({cell}, '{OFFSET}$', '') AS TIMESTAMP) IS NULL, "
        f"{Spelling.WORD}, {Spelling.ISO_OFFSET})"
    )
    timed = (
        f"CASE WHEN NOT contains({cell}, ':') THEN NULL "
        f"WHEN {_matches(cell, _ISO_OFFSET)} THEN {offset} "
        f"WHEN NOT {_matches(cell, DURATION)} THEN NULL "
        f"WHEN {_matches(cell, '00?:.*')} THEN {Spelling.SHORT_CLOCK} "
        f"WHEN {_matches(cell, '([01]?[0-9]|2[0-3]):.*|24:00:00')} THEN {Spelling.CLOCK} "
        f"ELSE {Spelling.DURATION} END"
    )
    with_symbols = f"coalesce({timed}, -({number_spelling(without_symbols(cell))}), {word})"
    return (
        f"CASE WHEN {cell} IS NULL THEN {Spelling.MISSING} "
        f"WHEN strlen({cell}) > {_LONGEST_NUMBER} THEN {Spelling.WORD} "
        f"WHEN {cell} BETWEEN 'A' AND '~' THEN {word} "
        f"WHEN strlen({cell}) >= 10 AND {_matches(cell, _ISO)} THEN {iso} "
        f"ELSE {number_spelling(cell, with_symbols)} END"
    )


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def _is_among(cell: str, words: tuple[str, ...]) -> str:
    longest = max(map(len, words))
    return f"(strlen({cell}) <= {longest} AND lower({cell}) IN ({', '.join(map(literal, words))}))"

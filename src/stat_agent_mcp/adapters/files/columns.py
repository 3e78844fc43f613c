"""Giving each staged column its type, and writing the table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stat_agent_mcp.adapters.files import time_casts, versions
from stat_agent_mcp.adapters.files.cast import Cast
from stat_agent_mcp.adapters.files.conversion import Conversion, identifier, literal
from stat_agent_mcp.adapters.files.staging import cell_names, cleaned
from stat_agent_mcp.adapters.files.survey import (
    GAPS,
    NUMBERS,
    ColumnSurvey,
    Spelling,
    is_missing_word,
    number_spelling,
    survey,
    without_symbols,
)
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.values import listed, quoted

# Measurements may be mostly words, such as "below limit", and their numbers must still be right.
_FEWEST_NUMBERS = 0.1

_PROOF = {
    ".": {Spelling.POINT, Spelling.POINT_GROUPED},
    ",": {Spelling.COMMA, Spelling.COMMA_GROUPED},
}
_DOUBTFUL = {Spelling.POINT_OR_THOUSANDS, Spelling.COMMA_OR_THOUSANDS}
_PLAIN = {Spelling.WHOLE, Spelling.LONG, Spelling.CODE, Spelling.POINT, Spelling.POINT_OR_THOUSANDS}
_FRACTIONS = {
    ".": _PROOF["."] | {Spelling.POINT_OR_THOUSANDS},
    ",": _PROOF[","] | {Spelling.COMMA_OR_THOUSANDS},
}
_MARK_NOTES = {
    ".": "with a point as the decimal mark, and any comma or space as a thousands mark",
    ",": "with a comma as the decimal mark, and any point or space as a thousands mark",
}


def choose_casts(conversion: Conversion, width: int, rows: str) -> list[Cast]:
    return casts_from_survey(conversion, survey(conversion, width, rows), rows)


def casts_from_survey(
    conversion: Conversion, columns: Sequence[ColumnSurvey], rows: str
) -> list[Cast]:
    marks = proven_marks([column for column in columns if column.share_of_numbers >= 0.5])
    casts = []
    for name, cell, column in zip(conversion.names, cell_names(len(columns)), columns, strict=True):
        cell = cleaned(cell) if column.is_untidy else cell
        cast = _cast(conversion, name, cell, column, marks, rows)
        casts.append(replace(cast, has_words=Spelling.WORD in column.spellings))
    return casts


def write_columns(
    conversion: Conversion, names: Sequence[str], casts: Sequence[Cast], rows: str
) -> Path:
    named = dict(zip(names, casts, strict=True))
    _report(conversion, named)
    # The names are given last, so that a user's column `c0` is not taken for the staged `c0`.
    typed = f"SELECT {', '.join(cast.expression for cast in casts)} FROM {rows}"
    conversion.write(f"FROM ({typed}) AS typed({', '.join(map(identifier, names))})")
    return conversion.target


def _cast(
    conversion: Conversion, name: str, cell: str, column: ColumnSurvey, marks: set[str], rows: str
) -> Cast:
    if versions.are_versions(conversion, name, cell, column, rows):
        note = "as text, so that the likes of 2.1 and 2.10 stay apart"
        return Cast(cell, f"try_cast({cell} AS DOUBLE)", {"type": "VARCHAR"}, note)
    if column.share_of_numbers >= _FEWEST_NUMBERS:
        return number_cast(cell, column, marks, conversion.reading.get("separator"))
    if column.spellings and column.spellings <= time_casts.DATES:
        return time_casts.date_cast(conversion, cell, column, rows)
    if column.spellings and column.spellings <= time_casts.CLOCKS:
        return time_casts.duration_cast(cell, column, name)
    if column.spellings == {Spelling.BOOLEAN}:
        return Cast(f"try_cast({cell} AS BOOLEAN)", rule={"type": "BOOLEAN"})
    note = "with spaces around text removed and accents joined to their letters"
    return Cast(cell, note=note if column.is_untidy else None)


def _report(conversion: Conversion, casts: dict[str, Cast]) -> None:
    noted: defaultdict[str, list[str]] = defaultdict(list)
    for name, cast in casts.items():
        if cast.note:
            noted[cast.note].append(name)
        if cast.refusal:
            reason = "could be read in two ways." if is_secret(name) else cast.refusal
            conversion.refusals[name] = f"Column {quoted(name)} {reason}"
    for note, names in noted.items():
        conversion.warn(f"Read {listed(names, 5)} {note}.")
    conversion.reading["columns"] = list(casts)
    if rules := {name: cast.rule for name, cast in casts.items() if cast.rule}:
        conversion.reading["rules"] = rules


def proven_marks(columns: Sequence[ColumnSurvey]) -> set[str]:
    """The decimal marks that some number leaves no doubt about."""
    spellings = {spelling for column in columns for spelling in column.spellings}
    return {mark for mark, proof in _PROOF.items() if proof & spellings}


def number_cast(
    cell: str, column: ColumnSurvey, file_marks: set[str], separator: str | None
) -> Cast:
    mark = _decimal_mark(column, file_marks, separator)
    if mark is None:
        return Cast(cell, refusal=_two_readings(column))
    if len(column.units - {""}) > 1 or {"%", ""} <= column.units:
        units = listed(sorted(unit or "none" for unit in column.units))
        return Cast(cell, refusal=f"mixes the units {units}. Convert its values to one unit.")
    if mark == "." and column.spellings & NUMBERS <= _PLAIN and column.symbol_example is None:
        is_assumed = separator != "," and bool(column.spellings & _DOUBTFUL)
        is_assumed &= separator == ";" or not file_marks
        note = _MARK_NOTES[mark] if is_assumed and not proven_marks([column]) else None
        return Cast(_typed_number(cell, column, mark), f"try_cast({cell} AS DOUBLE)", note=note)
    plain = _plain_number(cell, column, mark)
    signs = ", without currency or percent signs, and with brackets as a minus"
    note = _MARK_NOTES[mark] + (signs if column.symbol_example else "")
    number = f"try_cast({plain} AS DOUBLE)"
    return Cast(_typed_number(plain, column, mark), number, {"decimal": mark}, note)


def _decimal_mark(column: ColumnSurvey, file_marks: set[str], separator: str | None) -> str | None:
    """The column's own numbers decide, then those of the other columns, then the separator."""
    marks, doubtful = proven_marks([column]), column.spellings & _DOUBTFUL
    if separator == "," and Spelling.POINT_OR_THOUSANDS in doubtful:
        marks |= set() if Spelling.COMMA_GROUPED in column.spellings else {"."}
    if not marks and doubtful:
        is_usual = separator == "," or (
            separator != ";" and doubtful == {Spelling.POINT_OR_THOUSANDS}
        )
        marks = file_marks or ({"."} if is_usual else {".", ","})
    return None if len(marks) > 1 else next(iter(marks), ".")


def _two_readings(column: ColumnSurvey) -> str:
    fix = (
        "Write its numbers with a decimal point and no thousands marks, in a comma-separated file."
    )
    if proven_marks([column]):
        examples = [column.example(spellings) for spellings in _FRACTIONS.values()]
        return f"mixes decimal points and decimal commas, as in {listed(examples)}. {fix}"
    example = quoted(column.example(_DOUBTFUL))
    return f"is ambiguous: the mark in {example} may be a decimal mark or a thousands mark. {fix}"


def _plain_number(cell: str, column: ColumnSurvey, mark: str) -> str:
    """SQL for the cell with any number spelled as a program would, and any word left alone."""
    bare = without_symbols(cell) if column.symbol_example else cell
    thousands = GAPS + ("," if mark == "." else ".")
    plain = f"replace(regexp_replace({bare}, {literal(f'[{thousands}]')}, '', 'g'), ',', '.')"
    if column.spellings <= NUMBERS:
        return plain
    return f"if({number_spelling(bare)} IS NULL, {cell}, {plain})"


def _typed_number(cell: str, column: ColumnSurvey, mark: str) -> str:
    has_fractions = bool(column.spellings & _FRACTIONS[mark])
    would_lose_digits = Spelling.CODE in column.spellings or (
        has_fractions and Spelling.LONG in column.spellings
    )
    if would_lose_digits or not column.spellings <= NUMBERS:
        return cell
    if Spelling.MISSING in column.counts:
        cell = f"if({is_missing_word(cell)}, NULL, {cell})"
    return f"CAST({cell} AS {'DOUBLE' if has_fractions else 'BIGINT'})"
